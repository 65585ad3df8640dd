"""What a fit of thresholds gives. Levels are in the axis's unit, and intervals are 95%."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel
from scipy.special import ndtr

from ...spectrum import Floats
from ..paired.results import SideBias
from .axes import LevelAxis

NoThreshold = Literal["", "below_range", "above_range", "flat", "one_level", "below_chance", "not_monotone", "bad_fit"]


class PsychometricFunction(BaseModel):
    """A cumulative normal between two asymptotes."""

    axis: LevelAxis
    middle: float
    spread: float
    """Like `middle`, in positions on the axis. It is negative if the function falls along them."""
    floor: float
    lapse: float

    def chance(self, levels: ArrayLike) -> Floats:
        """Give the probability of a correct answer, or of a yes."""
        rise = ndtr((self.axis.positions(levels) - self.middle) / self.spread)
        return np.asarray(self.floor + (1 - self.floor - self.lapse) * rise)


class Threshold(BaseModel):
    """One observer's threshold on one condition. Its figures are None if the trials do not show where it is."""

    observer: str
    condition: str
    axis: str
    threshold: float | None = None
    """Half-way up the function."""
    low: float | None = None
    high: float | None = None
    jnd: float | None = None
    """Half the way from a quarter to three quarters up."""
    jnd_low: float | None = None
    jnd_high: float | None = None
    problem: NoThreshold = ""
    trials: int
    tested: tuple[float, float]
    """The lowest and the highest level."""
    fit_p: float | None = None
    """Of Pearson's test of the function, if the trials are enough for it."""
    function: PsychometricFunction | None = None


class MeanThreshold(BaseModel):
    """A condition's threshold, averaged on the fitted axis over the observers who have one."""

    condition: str
    axis: str
    level_axis: LevelAxis
    observers: int
    threshold: float | None
    low: float | None
    high: float | None
    jnd: float | None
    """The observers' median."""


class ThresholdFit(BaseModel):
    """The thresholds of an experiment."""

    simulated: bool
    guess: float
    trials: int
    findings: list[str]
    thresholds: list[Threshold]
    means: list[MeanThreshold]
    null_bias: SideBias | None
    """Toward the first interval or the left, from the null trials."""
    notes: list[str]
