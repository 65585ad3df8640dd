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
    """For each stimulus, standardised."""

    alone: Floats
    """Predicted from all the other stimuli."""
    variances: Floats
    with_samples: Floats
    """Predicted from the stimuli that share no sample with it."""


def held_out(points: RatedPoints) -> HeldOutPredictions:
    """Exact, from the inverse covariance. The kernel's weights come from folds that leave the stimulus out too."""
    count = len(points.y)
    order, found = np.random.default_rng(0).permutation(count), HeldOutPredictions(*np.empty((3, count)))
    for unseen in np.array_split(order, min(max(_STIMULI_REFITTED // count, 2), _MOST_FOLDS)):
        weights = points.some(np.setdiff1d(order, unseen)).most_probable_weights()
        inverse = inverse_of(points.factor(weights))
        solved = inverse @ points.y
        found.variances[unseen] = 1 / inverse.diagonal()[unseen]
        found.alone[unseen] = found.with_samples[unseen] = (points.y - solved / inverse.diagonal())[unseen]
        for row in unseen if points.features.paired else []:
            first, second = points.stimuli[row]
            kin = np.flatnonzero(((points.stimuli == first) | (points.stimuli == second)).any(axis=1))
            misses = solve(inverse[np.ix_(kin, kin)], solved[kin], assume_a="pos", check_finite=False)
            found.with_samples[row] = points.y[row] - misses[np.searchsorted(kin, row)]
        del inverse  # before the next is made
    return found
