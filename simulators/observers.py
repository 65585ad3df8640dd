"""Simulated observers, who compare washes of paint under the lights that the scene really emits, or rate samples."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from labctl.instruments import CabinetName
from labctl.job.simulation import Viewing
from labctl.light.tm30 import appearance, cone_weights
from labctl.spectrum import GRID_NM, Floats
from labctl.trials.questions import Choice
from labctl.trials.seeds import seeded

from .glazes import absorption_band, absorption_edge
from .impressions import ColourRater
from .settings import BenchSettings

# The mean CAM02-UCS difference that is rated mid-scale, and the logistic's width.
_MID_SCALE_DIFFERENCE = 2.0
_LOGISTIC_WIDTH = 0.9
_WASH_DEPTHS_AND_INKS = ((0.25, 0), (0.5, 0.3), (0.8, 0.8))
_RESPONSE_TIME_RANGE = (0.2, 0.7)
"""As shares of the response window."""


def washes() -> Floats:
    """Make thin washes of six invented pigments on warm paper, one reflectance a row."""
    edge = partial(absorption_edge, GRID_NM)
    band = partial(absorption_band, GRID_NM)
    absorbances = np.array(
        [
            edge(500, 12),  # yellow
            edge(555, 28),  # ochre
            edge(592, 9),  # red
            band(535, 50),  # lake
            band(640, 85),  # blue
            band(720, 110) + edge(455, 20),  # green
        ]
    )
    paper = 0.8 - 0.25 * edge(440, 35)
    return np.vstack([paper * np.exp(-absorbances * depth - ink) for depth, ink in _WASH_DEPTHS_AND_INKS])


@cache
def _wash_weights() -> Floats:
    return cone_weights(washes())


@cache
def _shared_effect(seed: int, *labels: str) -> float:
    """Draw a standard normal effect that is the same for every observer."""
    return seeded(seed, *labels).normal()


def true_score(test: Floats, reference: Floats) -> float:
    """Compute the similarity on 0-10 that raters scatter about."""
    under_test, under_reference = appearance(np.array([test, reference]), _wash_weights())
    difference = np.linalg.norm(under_test - under_reference, axis=0).mean()
    return float(10 / (1 + np.exp((difference - _MID_SCALE_DIFFERENCE) / _LOGISTIC_WIDTH)))


class SimulatedRater:
    """One observer, with an offset and a gain of their own, and a taste for each condition."""

    def __init__(self, observer_id: str, settings: BenchSettings, look: Callable[[CabinetName], Floats]) -> None:
        _wash_weights()  # now, in the caller's thread, and not on the loop at the first trial
        self._seed = settings.seed
        self._spreads = settings.raters
        self._look = look
        self._rng = seeded(settings.seed, "observer", observer_id)
        self._offset = self._rng.normal(0, self._spreads.offset)
        self._gain = self._rng.normal(1, self._spreads.gain)
        self._colour_rater = ColourRater(settings.seed, observer_id)
        self._tastes: dict[str, float] = {}

    def look(self, cabinet: CabinetName) -> Floats:
        return self._look(cabinet)

    async def respond(self, question: Viewing) -> tuple[float, float]:
        """Return the rating and the seconds taken to give it."""
        scale = question.question
        if isinstance(scale, Choice):
            return float(self._rng.integers(1, 3)), question.window_s / 2
        if question.samples:
            share = self._colour_rater.rate_on(scale, [sample.lab for sample in question.samples])
        else:
            share = self._rate_similarity(question)
        rating = scale.nearest(scale.low + share * (scale.high - scale.low))
        response_time_s = question.window_s * self._rng.uniform(*_RESPONSE_TIME_RANGE)
        return rating, response_time_s

    def _rate_similarity(self, question: Viewing) -> float:
        """Compare the two cabinets, from 0 to 1 along the scale."""
        spreads = self._spreads
        condition_effect = _shared_effect(self._seed, "condition", question.condition)
        exhibit_effect = _shared_effect(self._seed, "exhibit", question.exhibit, question.condition)
        shared_score = (
            true_score(question.lights[0].irradiance, question.lights[-1].irradiance)
            + spreads.unexplained * condition_effect
            + spreads.exhibit_by_condition * exhibit_effect
        )
        # Drawn at every trial, though only a condition's first is kept. A seed's ratings depend on that.
        drawn_taste = self._rng.normal(0, spreads.observer_by_condition)
        taste = self._tastes.setdefault(question.condition, drawn_taste)
        score = 5 + self._gain * (shared_score - 5) + self._offset + taste + self._rng.normal(0, spreads.trial)
        return round(min(max(score / 10, 0), 1), 3)
