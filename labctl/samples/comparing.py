"""Colours as users give them, and the parts of a difference."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from ..errors import InputError
from ..light.differences import delta_e00, delta_e76, srgb_to_lab
from ..spectrum import Floats

Colour = str | Sequence[float] | Floats
_FORMULAS = {"de00": delta_e00, "de76": delta_e76}
_HEX_OR_TRIPLE = r"#[0-9a-fA-F]{6}|[-+. \d]+(,[-+. \d]+)+"
_MOST_LIGHTNESS = 150
_MOST_A_OR_B = 250


def is_spelt_out(colour: str) -> bool:
    """Say whether text is a colour's numbers, as opposed to a sample's name."""
    return bool(re.fullmatch(_HEX_OR_TRIPLE, colour.strip()))


def parse_lab(colour: Colour) -> Floats:
    """Give the CIELAB of three numbers, of text like "50,-10,5", or of sRGB like "#7fa99b"."""
    try:
        lab = _as_lab(colour)
    except (TypeError, ValueError):
        lab = np.full(3, np.nan)
    if not (0 <= lab[0] <= _MOST_LIGHTNESS and np.abs(lab[1:]).max() <= _MOST_A_OR_B):
        raise InputError(f"{colour!r:.60} is no colour. Give L*, a* and b*, like 50,-10,5, or sRGB like #7fa99b.")
    return lab


def _as_lab(colour: Colour) -> Floats:
    if not isinstance(colour, str):
        return np.array(colour, dtype=float).reshape(3)
    if colour.strip().startswith("#"):
        channels = list(bytes.fromhex(colour.strip()[1:]))
        return srgb_to_lab(np.array(channels) / 255)
    return np.array(colour.split(","), dtype=float).reshape(3)


def formula_named(name: str) -> Callable[[Floats, Floats], Floats]:
    if name.casefold() not in _FORMULAS:
        raise InputError(f"There is no formula {name[:30]!r}. Give de00 or de76.")
    return _FORMULAS[name.casefold()]


def difference_parts(first: Floats, second: Floats) -> dict[str, Floats]:
    """Give the second CIELAB less the first, by both formulas and in CIE 15's parts.

    The hue's difference is positive anticlockwise, from red towards yellow.
    """
    dl, da, db = np.moveaxis(second - first, -1, 0)
    # As a complex number, a* + ib* has the chroma for its modulus and the hue for its angle.
    first_ab = first[..., 1] + 1j * first[..., 2]
    second_ab = second[..., 1] + 1j * second[..., 2]
    dc = np.abs(second_ab) - np.abs(first_ab)
    hue_change_rad = np.angle(second_ab * first_ab.conj())
    dh = 2 * np.sqrt(np.abs(first_ab * second_ab)) * np.sin(hue_change_rad / 2)
    totals = {key: formula(first, second) for key, formula in _FORMULAS.items()}
    return totals | {"dl": dl, "da": da, "db": db, "dc": dc, "dh": dh}
