"""The axes along which an experiment moves a light away from a standard, while all else about it is held.

An offset is a difference from the standard, in the axis's own unit. For lux it is a ratio.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..settings import name_unknown
from ..spectrum import Floats
from . import tm30
from .targets import COLOUR_AND_LUX, SHIFT, Goal, Target, Tolerance

LUX = "lux"
_COLOUR_PAIRS = (("u_prime", "v_prime"), ("x", "y"), ("cct_k", "duv"))
COLOUR_AXES = tuple(axis for pair in _COLOUR_PAIRS for axis in pair)
_SHIFTS = tuple(f"{SHIFT}{hue_bin}" for hue_bin in range(1, tm30.HUE_BINS + 1))
AXES = (*COLOUR_AXES, LUX, "rf", "rg", *_SHIFTS)
_OF_WHITES_ONLY = ("cct_k", "duv", "rf", "rg", *_SHIFTS)


def axes_problem(axes: Sequence[str], target: Target) -> str:
    """Say why a light of this target cannot be moved along these axes together. The text is empty if it can."""
    for axis in axes:
        if axis not in AXES:
            return name_unknown("axis", axis, AXES)
        if axis in _OF_WHITES_ONLY and target.nominal_k is None:
            return f"this colour is not a white, so it has no {axis}. Vary u_prime, v_prime, x, y or lux."
    colour_axes = [axis for axis in axes if axis in COLOUR_AXES]
    if not any(set(colour_axes) <= set(pair) for pair in _COLOUR_PAIRS):
        return f"{' and '.join(colour_axes)} do not go together. Use u_prime and v_prime, x and y, or cct_k and duv."
    return ""


def no_offset(axis: str) -> float:
    """Give the offset at which a light is the standard itself."""
    return 1.0 if axis == LUX else 0.0


def tolerance_of(quantity: str, centre: float, tolerance: Tolerance) -> float:
    """Give how far from this centre a quantity may be."""
    if quantity == LUX:
        return centre * tolerance.lux_percent / 100
    if quantity in _SHIFTS:
        return tolerance.chroma_shift
    if quantity in ("cct_k", "duv", "rf", "rg"):
        return float(getattr(tolerance, quantity))
    return tolerance.uv


@dataclass(frozen=True)
class Standard:
    """A light that others are moved away from. Offsets count from its spectrum, and not from its target."""

    target: Target
    spectrum: Floats

    def values(self, spectra: Floats, quantities: Sequence[str]) -> Floats:
        """Measure spectra, as spectrum by quantity. The hue bins are the standard's, so that no value jumps."""
        return self.target.within(Tolerance()).values(spectra, quantities)

    def offsets(self, spectra: Floats, axes: Sequence[str]) -> Floats:
        """Measure how far each spectrum is from the standard, as spectrum by axis."""
        values = self.values(np.vstack([self.spectrum, spectra]), axes)
        offsets = values[1:] - values[0]
        if LUX in axes:
            column = axes.index(LUX)
            offsets[:, column] = values[1:, column] / values[0, column]
        return np.asarray(offsets)

    def goal(self, offsets: Mapping[str, float], tolerance: Tolerance) -> Goal:
        """Make the goal of this light moved by these offsets. It holds the colour, lux, and what the target holds."""
        own = self.target.within(tolerance)
        colour = next((pair for pair in _COLOUR_PAIRS if offsets.keys() & pair), own.names[:2])
        names = tuple(dict.fromkeys([*colour, LUX, *own.names[COLOUR_AND_LUX:], *offsets]))
        centres = self.values(self.spectrum[None], names)[0]
        for axis, offset in offsets.items():
            index = names.index(axis)
            centres[index] = centres[index] * offset if axis == LUX else centres[index] + offset
        widths = np.array([tolerance_of(name, centre, tolerance) for name, centre in zip(names, centres, strict=True)])
        return replace(own, names=names, centres=centres, widths=widths)
