"""What a plan needs to know of one kind of answer, and the number of observers that follows from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

MOST_OBSERVERS = 999


class Sampling(NamedTuple):
    """A procedure with so many trials, and the variance that one observer then adds to a condition's mean."""

    procedure: str
    trials: int
    """Of one observer, over all conditions."""
    variance: float


@dataclass(frozen=True)
class Outlook:
    """The ways of sampling one kind of answer."""

    measure: str
    """What each condition gets, in words."""
    unit: str
    """Of a precision. For "%", the variances are of natural logarithms."""
    usual_precision: float
    noise: dict[str, float]
    """The figures that the variances rest on."""
    assumed: list[str]
    """Those of them that no answers gave."""
    samplings: list[Sampling]

    def precision(self, variance: float, observers: int) -> float:
        """Give the half-width that Student's 95% interval of a mean is expected to have."""
        half_width = stdtrit(observers - 1, 0.975) * np.sqrt(variance / observers)
        return float(100 * np.expm1(half_width) if self.unit == "%" else half_width)

    def observers_for(self, variance: float, precision: float) -> int | None:
        """Find the fewest observers who give a precision. It is None if that takes too many."""
        enough = (count for count in range(2, MOST_OBSERVERS + 1) if self.precision(variance, count) <= precision)
        return next(enough, None)


def noise_and_assumed(usual: Mapping[str, float], measured: Mapping[str, float]) -> tuple[dict[str, float], list[str]]:
    """Take each figure as measured, or else as usual. Name the latter."""
    return {**usual, **measured}, [name for name in usual if name not in measured]
