"""Drives for a ladder's steps, as close together as its lamp can set them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..spectrum import Floats, Ints
from .axes import Standard, no_offset
from .design import HEADROOM
from .ladder import LadderGoals, finest_size, level_of, most_steps, size_of, spaced_levels
from .lamp import Lamp
from .lattice import nearest_whole_drives
from .moving import least_change, staying_near
from .solver import cost, to_drives
from .targets import Goal, Target, Tolerance

_MARGIN = 0.7
"""The share of a step's tolerances that its design may use up. Tuning needs the rest."""
_NARROWINGS = (1, 0.5, 0.25)
_GAPS = (1, 1.5, 2, 3, 4, 6, 10, 15, 25, 40)
"""The least gaps between steps that are tried, as multiples of the finest."""
_HALVINGS = 6


def best_rounding(lamp: Lamp, goal: Goal, shares: Floats, ideal: Floats) -> Ints:
    """Find whole drives near these shares that meet the goal, and are otherwise most like the ideal spectrum."""
    for narrowing in _NARROWINGS:
        residuals = staying_near(replace(goal, widths=goal.widths * narrowing), ideal)
        options = [
            nearest_whole_drives(lamp, residuals, lamp.drives_for(shares)),
            to_drives(lamp, residuals, shares, lamp.limits()),  # it copes with a channel that jumps on
        ]
        drives = options[np.argmin([cost(residuals, lamp.spectrum(option)) for option in options])]
        if goal.worst_miss(lamp.spectrum(drives)) <= _MARGIN:
            break
    return drives


@dataclass(frozen=True)
class LadderDesigner:
    """A standard on its lamp, and one axis."""

    lamp: Lamp
    target: Target
    drives: Ints
    axis: str
    tolerance: Tolerance

    def design(self, ends: Sequence[float], steps: int) -> dict[float, Ints]:
        """Give each level's drives, from the smallest change. Refuse what the lamp cannot set, and say what it can."""
        nearest, farthest = sorted(ends, key=lambda end: size_of(self.axis, end))
        if not self._reaches(farthest):
            raise InputError(
                f"{farthest:g} is beyond the lamp, which goes to about {self._reach(farthest):g} with all else held. "
                "Narrow that range."
            )
        for levels in self._ever_coarser(nearest, farthest, steps):
            found = self._steps(levels)
            if not found:
                continue
            if len(levels) == steps and np.isclose(levels[0], nearest, rtol=1e-5, atol=0):
                return found
            low, high = sorted([levels[0], farthest])
            raise InputError(
                f"the lamp cannot set {steps} steps from {nearest:g} to {farthest:g}, which are finer than its drives. "
                f"It can set [{low:g}, {high:g}] with steps = {len(levels)}. A neutral filter on it gives finer steps."
            )
        raise InputError(
            "the lamp's drives are too coarse to change this and nothing else. Put a neutral filter on the lamp and "
            "calibrate again, or widen that range and [tolerance]."
        )

    @property
    def _standard(self) -> Standard:
        return Standard(self.target, self.lamp.spectrum(self.drives))

    def _ever_coarser(self, nearest: float, farthest: float, steps: int) -> Iterator[tuple[float, ...]]:
        """Yield levels with ever wider gaps. They begin farther out, or are fewer, only once they must."""
        levels: tuple[float, ...] = ()
        for multiple in _GAPS:
            gap = multiple * finest_size(self.axis, self.target)
            if not most_steps(self.axis, [nearest, farthest], gap):
                nearest = self._as_typed(level_of(self.axis, gap, farthest))
            count = min(steps, most_steps(self.axis, [nearest, farthest], gap))
            if count < 2 or gap > size_of(self.axis, farthest):
                return
            wider = spaced_levels(self.axis, [nearest, farthest], count, gap)
            if wider != levels:
                yield wider
            levels = wider

    def _steps(self, levels: tuple[float, ...]) -> dict[float, Ints]:
        """Design each step from the standard. The result is empty if one of them misses its goal."""
        goals = LadderGoals(self._standard, self.axis, levels, self.tolerance)
        found = {}
        for index, level in enumerate(levels):
            goal = goals.goal(index)
            found[level] = best_rounding(self.lamp, goal, *least_change(self.lamp, goal, self.drives))
            if goal.worst_miss(self.lamp.spectrum(found[level])) > _MARGIN:
                return {}
        return found

    def _reaches(self, level: float) -> bool:
        """Say whether the lamp has the gamut for a level, with room to tune it."""
        goal = LadderGoals(self._standard, self.axis, (level,), self.tolerance).goal(0)
        _, spectrum = least_change(self.lamp, goal, self.drives, headroom=(1 + HEADROOM) / 2)
        return goal.worst_miss(spectrum) <= _MARGIN / 2

    def _reach(self, beyond: float) -> float:
        """Find the farthest level that the lamp reaches on the way to this one."""
        inside = 0.0
        outside = size_of(self.axis, beyond)
        for _ in range(_HALVINGS):
            middle = (inside + outside) / 2
            if self._reaches(level_of(self.axis, middle, beyond)):
                inside = middle
            else:
                outside = middle
        return self._as_typed(level_of(self.axis, 0.95 * inside, beyond))  # so that it cannot be rounded out of reach

    def _as_typed(self, level: float) -> float:
        """Round a level's change to two digits."""
        unchanged = no_offset(self.axis)
        return unchanged + float(f"{level - unchanged:.2g}")
