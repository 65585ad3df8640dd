"""Simulated observers who tell a changed light from its standard. Their truths are invented, and fit no one.

An observer notices a change of size `x` with the probability 1 - 2^-(x / threshold)^2, which is a Weibull function
that is half-way up at the threshold. Otherwise, and in a lapse, they guess, with a leaning to the second light.
"""

import numpy as np

from labctl.job.simulation import Viewing
from labctl.light.axes import LUX, Standard, no_offset
from labctl.light.ladder import size_of
from labctl.spectrum import Floats
from labctl.trials.seeds import seeded

from .adjusters import NEUTRAL

SECOND_SHARE = 0.55
"""Of guesses."""
_THRESHOLDS = {"u_prime": 0.0015, "v_prime": 0.002, "x": 0.002, "y": 0.002, "duv": 0.0015, LUX: 0.08, "rf": 3, "rg": 2}
"""At 200 lx. That of lux is of its logarithm."""
_SHIFT_THRESHOLD = 0.02
_MIRED_THRESHOLD = 5
_LUX_EXPONENT = -0.2
_OBSERVER_LOG_SD = 0.2
_SLOPE = 2
_LAPSES = 0.04


def true_threshold(axis: str, standard: Floats) -> float:
    """Give the size of the change from this light that observers' thresholds scatter about. Dim light needs more."""
    lux, cct_k = Standard(NEUTRAL, standard).values(standard[None], [LUX, "cct_k"])[0]
    at_200_lx = _MIRED_THRESHOLD * cct_k**2 / 1e6 if axis == "cct_k" else _THRESHOLDS.get(axis, _SHIFT_THRESHOLD)
    return float(at_200_lx * (lux / 200) ** _LUX_EXPONENT)


class SimulatedDetector:
    """One observer, who knows which way the study changes its lights, but not which light is the changed one."""

    def __init__(self, seed: int, observer_id: str) -> None:
        self._rng = seeded(seed, "detector", observer_id)
        self.threshold_ratio = float(self._rng.lognormal(0, _OBSERVER_LOG_SD))
        """Of their own thresholds to the true ones."""

    def choose(self, viewing: Viewing) -> int:
        """Choose 1 or 2, by the axis on which the two true lights differ most plainly."""
        first, second = (light.irradiance for light in viewing.lights)
        axes = list(viewing.vary)
        offsets = Standard(NEUTRAL, first).offsets(second[None], axes)[0]
        sizes = [
            size_of(axis, offset) / true_threshold(axis, first) for axis, offset in zip(axes, offsets, strict=True)
        ]
        plainest = int(np.argmax(sizes))
        noticed = 1 - 2 ** -((sizes[plainest] / self.threshold_ratio) ** _SLOPE)
        if self._rng.random() >= noticed * (1 - _LAPSES):
            return 2 if self._rng.random() < SECOND_SHARE else 1
        axis = axes[plainest]
        goes_up = viewing.vary[axis][0] > no_offset(axis)
        return 2 if (offsets[plainest] > no_offset(axis)) == goes_up else 1
