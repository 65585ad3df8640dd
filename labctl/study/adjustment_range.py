"""The range that observers steer a light through, in the method of adjustment."""

import numpy as np

from ..light.axes import LUX
from ..settings import Settings
from ..spectrum import Floats
from .conditions import Range

STEPS_BY_AXES = {1: 41, 2: 21}


class AdjustmentRange(Settings):
    """The offsets from each condition that an observer can set."""

    axes: list[str]
    """The first is steered by left and right, and any second by down and up."""
    ends: list[Range]
    steps: int

    @classmethod
    def of(cls, vary: dict[str, list[float]], steps: int | None) -> "AdjustmentRange":
        return cls(axes=list(vary), ends=list(vary.values()), steps=steps or STEPS_BY_AXES[len(vary)])

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.steps,) * len(self.axes)

    @property
    def levels(self) -> dict[str, Floats]:
        """By axis, the offsets in equal steps. Those of lux are equal ratios."""
        levels = {}
        for axis, (low, high) in zip(self.axes, self.ends, strict=True):
            spaced = np.geomspace if axis == LUX else np.linspace
            levels[axis] = spaced(low, high, self.steps)
        return levels

    def step_size(self, axis: str) -> float:
        """Give the difference between two neighbouring levels or, for lux, that of their logarithms."""
        first, second, *_ = self.levels[axis]
        return float(np.log(second / first) if axis == LUX else second - first)

    @property
    def highest_lux_ratio(self) -> float:
        return float(self.levels[LUX][-1]) if LUX in self.axes else 1
