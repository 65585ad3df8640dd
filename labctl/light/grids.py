"""The lights that an observer steers through: offsets from a standard, each with the least change of spectrum."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..instruments import Drives
from ..spectrum import Floats
from .axes import LUX, Standard
from .design import nudge
from .lamp import Lamp
from .moving import moved_drives
from .targets import Goal, Tolerance

_MOST_MISS = 2
"""In tolerances, of what is held. It is as far as a measured check lets any light be."""
_NEGLIGIBLE_LEAKAGE = 0.3
"""In tolerances."""


class PredictedLight(NamedTuple):
    drives: Drives
    spectrum: Floats


@dataclass(frozen=True)
class MovableLight:
    """A light, and the model of the lamp that gives it."""

    lamp: Lamp
    standard: Standard
    drives: Drives
    tolerance: Tolerance

    def at(self, levels: Mapping[str, Floats], position: Sequence[int]) -> PredictedLight:
        """Find the light at a position among each axis's offsets. Raise InputError if the lamp cannot give it."""
        offsets = {axis: float(levels[axis][index]) for axis, index in zip(levels, position, strict=True)}
        goal = self.standard.goal(offsets, self.tolerance)
        half_steps = _half_steps(goal, levels)
        is_moved = half_steps > 0
        aimed = replace(goal, widths=np.where(is_moved, np.minimum(goal.widths, half_steps), goal.widths))
        drives = moved_drives(self.lamp, aimed, self.drives)
        spectrum = self.lamp.spectrum(drives)

        allowed = replace(goal, widths=np.where(is_moved, half_steps, _MOST_MISS * goal.widths))
        if allowed.worst_miss(spectrum) > 1:  # a light that is over half a step off could be out of order
            place = ", ".join(f"{axis} {offset:.4g}" for axis, offset in offsets.items())
            raise InputError(f"at {place}, {_failure(goal, spectrum)}")
        return PredictedLight(tuple(drives.tolist()), spectrum)

    def steady_under(self, stray: Floats) -> PredictedLight:
        """Keep the light as it is, though this much more light strays in. Raise InputError if the lamp cannot."""
        goal = self.standard.goal({}, self.tolerance)
        lamp = self.lamp.with_stray(stray)
        drives = np.array(self.drives)
        if goal.worst_miss(lamp.spectrum(drives)) > _NEGLIGIBLE_LEAKAGE:
            drives = nudge(lamp, goal, drives)
        spectrum = lamp.spectrum(drives)
        if goal.worst_miss(spectrum) > 1:
            raise InputError(_worst_quantity(goal, spectrum))
        return PredictedLight(tuple(drives.tolist()), spectrum)


def ends_and_diagonals(shape: Sequence[int]) -> list[tuple[int, ...]]:
    """List enough of a square grid's positions to try its reach and its resolution: the corners first."""
    last = shape[0] - 1
    places = [0, last, *range(1, last)]
    if len(shape) == 1:
        return [(place,) for place in places]
    return [(place, other) for place in places for other in (place, last - place)]


def _half_steps(goal: Goal, levels: Mapping[str, Floats]) -> Floats:
    """Give half a step of each of the goal's quantities, or 0 for one that is held."""
    half_steps = np.zeros(len(goal.names))
    for axis, (first, second, *_) in levels.items():
        index = goal.names.index(axis)
        step = goal.centres[index] * (1 - first / second) if axis == LUX else second - first
        half_steps[index] = step / 2
    return half_steps


def _failure(goal: Goal, spectrum: Floats) -> str:
    if goal.worst_miss(spectrum) <= _MOST_MISS:
        return "the steps are finer than the lamp resolves. Lower procedure.steps, or widen procedure.vary."
    return (
        f"{_worst_quantity(goal, spectrum)}. Narrow procedure.vary, which is in differences from the condition, and "
        "for lux in ratios to it. Or change the condition."
    )


def _worst_quantity(goal: Goal, spectrum: Floats) -> str:
    with np.errstate(all="ignore"):
        worst = np.nan_to_num(np.abs(goal.misses(spectrum[None])[0]), nan=np.inf).argmax()
        value = goal.values(spectrum[None])[0, worst]
    return f"its nearest light has {goal.names[worst]} {value:.4g} in place of {goal.centres[worst]:.4g}"
