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


def is_spelt_out(colour: str) -> bool:
    return bool(re.fullmatch(_HEX_OR_TRIPLE, colour.strip()))


def lab_given(colour: Colour) -> Floats:
    try:
        if isinstance(colour, str) and colour.strip().startswith("#"):
            given = srgb_to_lab(np.array([*bytes.fromhex(colour.strip()[1:])]) / 255)
        else:
            given = np.array(colour.split(",") if isinstance(colour, str) else colour, dtype=float).reshape(3)
    except (TypeError, ValueError):
        given = np.full(3, np.nan)
    if not (0 <= given[0] <= 150 and np.abs(given[1:]).max() <= 250):
        raise InputError(f"{colour!r:.60} is no colour. Give L*, a* and b*, like 50,-10,5, or sRGB like #7fa99b.")
    return given


def formula_named(name: str) -> Callable[[Floats, Floats], Floats]:
    if name.casefold() not in _FORMULAS:
        raise InputError(f"There is no formula {name[:30]!r}. Give de00 or de76.")
    return _FORMULAS[name.casefold()]


def parts_of(first: Floats, second: Floats) -> dict[str, Floats]:
    """CIE 15's. The hue's difference is positive anticlockwise, from red towards yellow."""
    dl, da, db = np.moveaxis(second - first, -1, 0)
    one, other = (lab[..., 1] + 1j * lab[..., 2] for lab in (first, second))
    dh = 2 * np.sqrt(np.abs(one * other)) * np.sin(np.angle(other * one.conj()) / 2)
    parts = {"dl": dl, "da": da, "db": db, "dc": np.abs(other) - np.abs(one), "dh": dh}
    return {key: formula(first, second) for key, formula in _FORMULAS.items()} | parts
