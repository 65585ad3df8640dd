"""A ladder: lights that lie ever farther from a standard along one axis. Here are its levels and their tolerances.

A level is a step's offset from the standard: a signed difference or, for lux, a ratio. Its size is how far that is
from no change, which for lux is the size of the ratio's natural logarithm.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..spectrum import Floats
from .axes import LUX, Standard
from .targets import Goal, Target, Tolerance

_FINEST = {"u_prime": 1e-4, "v_prime": 1e-4, "duv": 1e-4, "x": 1.5e-4, "y": 1.5e-4, LUX: 0.004, "rf": 0.2, "rg": 0.2}
"""Sizes that a good spectroradiometer tells apart in a few readings. Those of colour are all about equal."""
_FINEST_MIRED = 0.3
_FINEST_SHIFT = 0.002
_SHARE_OF_GAP = 0.4
"""Two neighbours that are each within this share of the gap between them are still in order."""
_SHARE_OF_SIZE = 1 / 3
_AS_TYPED = 0.95
"""An end that is rounded to two digits may fall this far short of the gap that it stands for."""


def size_of(axis: str, level: float) -> float:
    return abs(math.log(level) if axis == LUX else level)


def level_of(axis: str, size: float, like: float) -> float:
    """Give the level of this size that is on the same side of the standard as another."""
    if axis == LUX:
        return math.exp(math.copysign(size, like - 1))
    return math.copysign(size, like)


def finest_size(quantity: str, target: Target) -> float:
    """Give the least change in a quantity that a ladder may rest on, however fine its lamp is."""
    if quantity == "cct_k":
        return _FINEST_MIRED * (target.nominal_k or 0) ** 2 / 1e6
    return _FINEST.get(quantity, _FINEST_SHIFT)


def most_steps(axis: str, ends: Sequence[float], gap: float) -> int:
    """Count the steps that fit between these ends, if none is within `gap` of another or of the standard."""
    smallest, largest = sorted(size_of(axis, end) for end in ends)
    if smallest < _AS_TYPED * gap:
        return 0
    return 1 + int((largest - smallest) / gap + 1e-6)


def spaced_levels(axis: str, ends: Sequence[float], steps: int, gap: float) -> tuple[float, ...]:
    """Space levels geometrically from the smallest change to the largest, but evenly where that is finer than `gap`."""
    smallest, largest = sorted(size_of(axis, end) for end in ends)
    sizes = np.geomspace(smallest, largest, steps)
    for even in range(1, steps - 1):
        if sizes[even] - sizes[even - 1] >= gap:
            break
        sizes[even:] = np.geomspace(sizes[even - 1] + gap, largest, steps - even)
    return tuple(float(f"{level_of(axis, size, ends[0]):.6g}") for size in sizes)


@dataclass(frozen=True)
class LadderGoals:
    """What each step of a ladder must meet, counted from its standard's spectrum."""

    standard: Standard
    axis: str
    levels: tuple[float, ...]
    tolerance: Tolerance

    def goal(self, index: int) -> Goal:
        """Make a step's goal. The nearer its neighbours are, the more closely it is held, in every quantity."""
        goal = self.standard.goal({self.axis: self.levels[index]}, self.tolerance)
        sizes = [0, *(size_of(self.axis, level) for level in self.levels)]
        gap = np.diff(sizes)[index : index + 2].min()
        per_size = np.where(goal.holds(LUX), goal.centres, 1)
        finest: Floats = per_size * [finest_size(name, self.standard.target) for name in goal.names]
        along = goal.names.index(self.axis)
        room = min(gap, _SHARE_OF_SIZE * sizes[index + 1]) * per_size[along] / finest[along]
        # Half the study's tolerance, so that any two steps are within the whole of it.
        widths = np.maximum(np.minimum(room * finest, goal.widths / 2), finest)
        widths[along] = min(_SHARE_OF_GAP * gap * per_size[along], max(goal.widths[along], finest[along]))
        return replace(goal, widths=widths)
