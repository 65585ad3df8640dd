"""Simulated observers, who compare washes of paint under the lights that the scene really emits, or rate samples."""

from collections.abc import Callable
from functools import cache

import numpy as np

from labctl.instruments import CABINETS, CabinetName
from labctl.job.simulation import Question
from labctl.light.tm30 import appearance, cone_weights
from labctl.spectrum import GRID_NM, Floats
from labctl.study.schedule import seeded
from labctl.study.stimuli import Differential

from .impressions import Rater
from .settings import BenchSettings

# The mean CAM02-UCS difference that is rated mid-scale, and the logistic's width.
_MID_SCALE_DIFFERENCE = 2.0
_WIDTH = 0.9


def washes() -> Floats:
    """Thin washes of six invented pigments on warm paper, one reflectance a row."""

    def below(edge_nm: float, softness_nm: float) -> Floats:
        return np.asarray(1 / (1 + np.exp((GRID_NM - edge_nm) / softness_nm)))

    def around(centre_nm: float, width_nm: float) -> Floats:
        return np.asarray(np.exp(-(((GRID_NM - centre_nm) / width_nm) ** 2)))

    yellow, ochre, red = below(500, 12), below(555, 28), below(592, 9)
    lake, blue, green = around(535, 50), around(640, 85), around(720, 110) + below(455, 20)
    absorbances = np.array([yellow, ochre, red, lake, blue, green])
    paper = 0.8 - 0.25 * below(440, 35)
    return np.vstack([paper * np.exp(-absorbances * depth - ink) for depth, ink in [(0.25, 0), (0.5, 0.3), (0.8, 0.8)]])


@cache
def _wash_weights() -> Floats:
    return cone_weights(washes())


@cache
def _quirk(seed: int, *labels: str) -> float:
    return seeded(seed, *labels).normal()


def true_score(test: Floats, reference: Floats) -> float:
    """The similarity on 0-10 that raters scatter about."""
    seen, ideal = appearance(np.array([test, reference]), _wash_weights())
    difference = np.linalg.norm(seen - ideal, axis=0).mean()
    return float(10 / (1 + np.exp((difference - _MID_SCALE_DIFFERENCE) / _WIDTH)))


class SimulatedRater:
    def __init__(self, observer_id: str, settings: BenchSettings, look: Callable[[CabinetName], Floats]) -> None:
        _wash_weights()  # now, in the caller's thread, and not on the loop at the first trial
        self._seed, self._raters, self._look = settings.seed, settings.raters, look
        self._rng = seeded(settings.seed, "observer", observer_id)
        self._offset = self._rng.normal(0, self._raters.offset)
        self._gain = self._rng.normal(1, self._raters.gain)
        self._rater = Rater(settings.seed, observer_id)
        self._tastes: dict[str, float] = {}

    def rate(self, question: Question) -> tuple[float, float]:
        scale = question.scale
        share = (
            self._rater.rate(scale.name, question.colours)
            if isinstance(scale, Differential)
            else self._likeness(question)
        )
        return scale.nearest(scale.low + share * (scale.high - scale.low)), question.window_s * self._rng.uniform(
            0.2, 0.7
        )

    def _likeness(self, question: Question) -> float:
        raters, rng = self._raters, self._rng
        shared = (
            true_score(*map(self._look, CABINETS))
            + raters.unexplained * _quirk(self._seed, "condition", question.condition)
            + raters.exhibit_by_condition * _quirk(self._seed, "exhibit", question.exhibit, question.condition)
        )
        taste = self._tastes.setdefault(question.condition, rng.normal(0, raters.observer_by_condition))
        score = 5 + self._gain * (shared - 5) + self._offset + taste + rng.normal(0, raters.trial)
        return round(min(max(score / 10, 0), 1), 3)
