"""The precision of Thurstone scores, from the information that each compared pair gives."""

from math import comb

import numpy as np
from scipy.special import ndtri

from ...spectrum import Floats
from ..paired.links import THURSTONE
from ..paired.results import ChoiceFit
from .outlook import Outlook, Sampling, noise_and_assumed

_USUAL_NOISE = {"spread_of_scores": 0.7, "between_sd": 0.25}
_USUAL_PRECISION = 0.2
_MOST_SCORES = 60
"""More conditions are planned as this many, with as many trials for each."""
_FEWEST_CHOICES_EACH = 20


def choices_outlook(found: ChoiceFit | None, conditions: int, trials: int, *, are_paired: bool) -> Outlook:
    """Plan the choices between so many conditions or, unless they `are_paired`, between each and a standard."""
    measured = {}
    if found and found.choices >= _FEWEST_CHOICES_EACH * conditions:
        scores = found.plain_scores or found.scores
        variance = np.var([each.score for each in scores], ddof=1) - np.mean(
            [each.standard_error**2 for each in scores]
        )
        measured["spread_of_scores"] = float(np.sqrt(np.maximum(variance, 0)))
    noise, assumed = noise_and_assumed(_USUAL_NOISE, measured)
    if are_paired:
        lengths = {trials, *(min(rounds * conditions, comb(conditions, 2) * rounds) for rounds in (2, 4, 8))}
        procedures = ["fixed", "active"]
    else:
        lengths = {trials, conditions, 4 * conditions, 8 * conditions}
        procedures = ["fixed"]
    samplings = []
    for procedure in procedures:
        of_one_trial = _variance_of_one_trial(procedure, conditions, noise["spread_of_scores"], are_paired)
        for length in sorted(lengths):
            samplings.append(Sampling(procedure, length, of_one_trial / length + noise["between_sd"] ** 2))
    return Outlook("Thurstone score", "z", _USUAL_PRECISION, noise, assumed, samplings)


def _variance_of_one_trial(procedure: str, conditions: int, spread: float, are_paired: bool) -> float:
    """Give a score's mean variance times the number of trials, for scores at the quantiles of a normal."""
    count = min(conditions, _MOST_SCORES)
    scores = spread * ndtri((np.arange(count) + 0.5) / count)
    if not are_paired:
        return float(conditions * np.mean(1 / _information(scores)))
    information = _information(scores[:, None] - scores) * (1 - np.eye(count))
    shares = information if procedure == "active" else 1 - np.eye(count)  # it prefers the pairs that tell most
    weights = information * shares / (shares.sum() / 2)
    covariance = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True)
    return float(covariance.diagonal().mean() * conditions / count)


def _information(difference: Floats) -> Floats:
    """Compute Fisher's information of one choice about the difference between two scores."""
    return THURSTONE.slope(difference) * THURSTONE.slope(-difference)
