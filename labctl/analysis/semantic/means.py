"""From one scale's ratings to a mean for each colour or pair."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ...formats.semantic_table import TWO_COLUMNS
from ...spectrum import Floats, Ints
from ..effects import effects
from ..ratings import Ratings
from ..reliability import Reliability, reliability
from .scales import ScoredScale
from .stimuli import PLUS, SampleNames

MOST_STIMULI = 5000


class MeanRatings(NamedTuple):
    """One scale's ratings, reduced to a row for each stimulus."""

    scale: ScoredScale
    ratings: Ratings
    """With a condition for each stimulus."""
    stimuli: Ints
    scores: Floats
    sampling_variances: Floats
    reliability: Reliability | None


def mean_ratings(ratings: Ratings, scale: ScoredScale, library: SampleNames, ordered: bool) -> MeanRatings:
    """Score each stimulus. Its spellings are one condition, and so are a pair's two orders, unless it has roles."""
    _check_on_scale(ratings, scale)
    pairs = np.array(library.stimuli(ratings.conditions))
    stimuli, places = np.unique(pairs if ordered else np.sort(pairs), axis=0, return_inverse=True)
    if len(stimuli) > MOST_STIMULI:
        raise InputError(f"{len(stimuli):,} rated stimuli are over the limit of {MOST_STIMULI:,}. Fit a part of them.")
    labels = [library.label(*each) for each in stimuli]
    merged = replace(ratings, conditions=labels, condition=places.ravel()[ratings.condition])
    if not any(merged.observers):
        cells, _ = merged.cells()
        return MeanRatings(scale, merged, stimuli, effects(cells).scores, np.zeros(len(labels)), None)
    figures = reliability(merged, (scale.low, scale.high) if scale.bounded else None)
    scores, observers = np.array([(each.score, each.observers) for each in figures.by_condition]).T
    return MeanRatings(scale, merged, stimuli, scores, figures.variances.get("residual", 0) / observers, figures)


def _check_on_scale(ratings: Ratings, scale: ScoredScale) -> None:
    is_on_scale = (scale.low <= ratings.rating) & (ratings.rating <= scale.high)
    if not is_on_scale.all():
        row = np.flatnonzero(~is_on_scale)[0]
        condition = ratings.conditions[ratings.condition[row]].replace(TWO_COLUMNS, PLUS)
        raise InputError(
            f"{condition!r} has {ratings.rating[row]:g} on {scale.name}, which runs "
            f"from {scale.low:g} to {scale.high:g}. Correct the rating, or give the scale's ends with --ends."
        )
