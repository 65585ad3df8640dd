"""Simulated observers. Each answers the question that is asked, and scatters about the truth in a way of their own."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import expit

from labctl.instruments import CabinetName
from labctl.job.simulation import Viewing
from labctl.spectrum import GRID_NM, Floats
from labctl.trials.questions import Choice, Scale
from labctl.trials.seeds import seeded

from .adjusters import SimulatedAdjuster
from .detectors import SimulatedDetector
from .impressions import ColourRater
from .settings import BenchSettings
from .truths import SIDE_BIAS, true_similarity, true_strength, true_strength_of_sample
from .words import SIMILARITY, points_to_first, sense_of

_RESPONSE_TIME_RANGE = (0.2, 0.7)
"""As shares of the response window."""
_CHOICE_TASTE_SD = 0.25
_CHOICE_TRIAL_SD = np.sqrt(1 - 2 * _CHOICE_TASTE_SD**2)
"""With the tastes for both options, a difference then has an SD of 1 over observers, as Thurstone's z has."""


@cache
def _effect(seed: int, *labels: str) -> float:
    """Draw a standard normal effect that is always the same for these labels."""
    return seeded(seed, *labels).normal()


def _strengths(viewing: Viewing) -> list[float]:
    """Give the true strength of each sample or light, left to right or first to last."""
    if viewing.samples:
        return [true_strength_of_sample(viewing.question, sample.lab) for sample in viewing.samples]
    return [true_strength(viewing.question, light.irradiance) for light in viewing.lights]


def _names(viewing: Viewing) -> list[str]:
    return [option.name for option in viewing.samples or viewing.lights]


class SimulatedRater:
    """One observer, with an offset and a gain of their own, and a taste for each condition."""

    def __init__(self, observer_id: str, settings: BenchSettings, look: Callable[[CabinetName], Floats]) -> None:
        flat = np.ones(GRID_NM.size)
        true_similarity(flat, flat)  # loads the tables now, in the caller's thread, and not on the loop
        self._observer_id = observer_id
        self._seed = settings.seed
        self._spreads = settings.raters
        self._look = look
        self._rng = seeded(settings.seed, "observer", observer_id)
        self._offset = self._rng.normal(0, self._spreads.offset)
        self._gain = self._rng.normal(1, self._spreads.gain)
        self._colour_rater = ColourRater(settings.seed, observer_id)
        self._adjuster = SimulatedAdjuster(settings.seed, observer_id)
        self._detector = SimulatedDetector(settings.seed, observer_id)
        self._tastes: dict[str, float] = {}

    def look(self, cabinet: CabinetName) -> Floats:
        return self._look(cabinet)

    async def respond(self, viewing: Viewing) -> tuple[float, float]:
        """Return the rating, or 1 or 2 for a choice, and the seconds taken to give it."""
        answer: float
        match viewing.question:
            case Choice() if viewing.vary:
                answer = self._detector.choose(viewing)
            case Choice():
                answer = self._choose(viewing)
            case Scale() as scale:
                answer = self._rate(scale, viewing)
        return answer, viewing.window_s * self._rng.uniform(*_RESPONSE_TIME_RANGE)

    async def steer(self, viewing: Viewing) -> tuple[int, ...]:
        return self._adjuster.steer(viewing)

    def _choose(self, viewing: Viewing) -> int:
        """Choose 1 or 2 by Thurstone's model."""
        tastes = [self._own_effect("taste", viewing.question.name, name) for name in _names(viewing)]
        first, second = np.add(_strengths(viewing), _CHOICE_TASTE_SD * np.array(tastes))
        lead_of_second = second - first + SIDE_BIAS + self._rng.normal(0, _CHOICE_TRIAL_SD)
        return 2 if lead_of_second > 0 else 1

    def _rate(self, scale: Scale, viewing: Viewing) -> float:
        """Rate in the way that the scale and the number of lights or samples call for."""
        is_pair = len(_names(viewing)) == 2
        attribute, sign = sense_of(scale)
        if is_pair and scale.names_sides:
            share = self._rate_against_other(scale, viewing, 0 if points_to_first(scale) else 1)
        elif viewing.samples:
            share = self._colour_rater.rate_on(scale, [sample.lab for sample in viewing.samples])
        elif not is_pair:
            taste = self._own_effect("taste", scale.name, viewing.condition)
            share = self._rate_strength(scale, _strengths(viewing)[0], taste)
        elif attribute == SIMILARITY:
            similarity = self._rate_similarity(viewing)
            share = similarity if sign > 0 else 1 - similarity
        else:
            share = self._rate_against_other(scale, viewing, 0 if _names(viewing)[0] == viewing.condition else 1)
        return scale.nearest(scale.low + share * (scale.high - scale.low))

    def _rate_against_other(self, scale: Scale, viewing: Viewing, judged: int) -> float:
        """Rate the option with this index against the other, from 0 to 1 along the scale."""
        strengths = _strengths(viewing)
        tastes = [self._own_effect("taste", scale.name, name) for name in _names(viewing)]
        other = 1 - judged
        return self._rate_strength(scale, strengths[judged] - strengths[other], tastes[judged] - tastes[other])

    def _rate_strength(self, scale: Scale, strength: float, taste: float) -> float:
        """Turn a true strength into this observer's rating, from 0 to 1 along the scale."""
        spreads = self._spreads
        offset = spreads.offset * self._own_effect("offset", scale.name)
        return self._scatter(10 * float(expit(strength)), offset, spreads.observer_by_condition * taste)

    def _rate_similarity(self, viewing: Viewing) -> float:
        """Rate how alike two lights are, from 0 to 1."""
        spreads = self._spreads
        condition_effect = _effect(self._seed, "condition", viewing.condition)
        exhibit_effect = _effect(self._seed, "exhibit", viewing.exhibit, viewing.condition)
        shared_score = (
            true_similarity(viewing.lights[0].irradiance, viewing.lights[1].irradiance)
            + spreads.unexplained * condition_effect
            + spreads.exhibit_by_condition * exhibit_effect
        )
        # Drawn at every trial, though only a condition's first is kept. A seed's ratings depend on that.
        drawn_taste = self._rng.normal(0, spreads.observer_by_condition)
        taste = self._tastes.setdefault(viewing.condition, drawn_taste)
        return self._scatter(shared_score, self._offset, taste)

    def _scatter(self, shared_score: float, offset: float, taste: float) -> float:
        """Add this observer's habits and this trial's noise to a score on 0-10, and give the result from 0 to 1."""
        score = 5 + self._gain * (shared_score - 5) + offset + taste + self._rng.normal(0, self._spreads.trial)
        return round(min(max(score / 10, 0), 1), 3)

    def _own_effect(self, *labels: str) -> float:
        return _effect(self._seed, "observer", self._observer_id, *labels)
