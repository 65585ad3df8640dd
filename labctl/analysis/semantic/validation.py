"""Judging the forward model on stimuli, and on samples, that it has not seen."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve

from ...spectrum import Floats
from ..gaussian_process import inverse_of
from .process import RatedPoints

_STIMULI_REFITTED = 400  # in all; a small study's weights depend more on each stimulus, and so get more folds
_MOST_FOLDS = 10


class HeldOutPredictions(NamedTuple):
    """Standardised predictions, for each stimulus."""

    alone: Floats
    """Predicted from all the other stimuli."""
    variances: Floats
    with_samples: Floats
    """Predicted from the stimuli that share no sample with it."""


def held_out(points: RatedPoints) -> HeldOutPredictions:
    """Predict each stimulus without it, and without every stimulus that shares a sample with it.

    This is exact, from the inverse covariance P: the errors at held-out rows h are (P_hh)^-1 (P y)_h, and the
    variance of a single one is 1 / P_hh. The kernel's weights come from folds that leave the stimulus out too.
    """
    count = len(points.y)
    order = np.random.default_rng(0).permutation(count)
    folds = min(max(_STIMULI_REFITTED // count, 2), _MOST_FOLDS)
    alone, variances, with_samples = np.empty((3, count))
    for unseen in np.array_split(order, folds):
        weights = points.subset(np.setdiff1d(order, unseen)).most_probable_weights()
        inverse = inverse_of(points.factor(weights))
        coefficients = inverse @ points.y
        variances[unseen] = 1 / inverse.diagonal()[unseen]
        alone[unseen] = (points.y - coefficients / inverse.diagonal())[unseen]
        if points.features.paired:
            for row in unseen:
                with_samples[row] = _predict_without_its_samples(points, row, inverse, coefficients)
        else:
            with_samples[unseen] = alone[unseen]
        del inverse  # before the next is made
    return HeldOutPredictions(alone, variances, with_samples)


def _predict_without_its_samples(points: RatedPoints, row: int, inverse: Floats, coefficients: Floats) -> float:
    first, second = points.stimuli[row]
    sharing = np.flatnonzero(((points.stimuli == first) | (points.stimuli == second)).any(axis=1))
    errors = solve(inverse[np.ix_(sharing, sharing)], coefficients[sharing], assume_a="pos", check_finite=False)
    return float(points.y[row] - errors[np.searchsorted(sharing, row)])
