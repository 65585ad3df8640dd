"""Scores with their uncertainty. The observer is the unit, so intervals hold for five observers as for thirty.

The covariance is a sandwich over observers, with Bell and McCaffrey's correction for each observer's leverage (CR2).
It assumes nothing about how tastes differ. Some choices leave no residual from which to learn that: unanimous ones,
and those of a condition that only one observer saw. They add their binomial information instead, and a prior adds
its precision.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtri, stdtr, stdtrit

from ...spectrum import Floats, Ints
from .choices import Choices
from .likelihood import ChoiceLikelihood, Derivatives, variance_of_difference

_LEVERAGE_TERMS = 8
_LEAST_SHARE_OF_BINOMIAL = 0.8
"""A few observers may agree exactly by chance. An interval is never narrower than this share of the binomial one."""
_NEARLY_NOTHING = 0.01


class Estimates(NamedTuple):
    """Some values, with Student's 95% intervals, and the two-sided p-values of their being 0."""

    value: Floats
    standard_error: Floats
    low: Floats
    high: Floats
    p: Floats


@dataclass(frozen=True)
class PairedScale:
    """The fitted parameters: each condition's score, and last the side bias."""

    likelihood: ChoiceLikelihood
    parameters: Floats
    far_parameters: Floats
    """The same with nearly nothing added to unanimous choices, which allow a gap of any size. Intervals reach these."""
    covariance: Floats
    binomial_covariance: Floats
    freedom: Floats
    without_observer: Floats
    """Observer by parameter: about what the fit would be without each observer."""

    def estimates(self) -> Estimates:
        """Give every parameter."""
        variances = self.covariance.diagonal(), self.binomial_covariance.diagonal()
        return _estimates(self.parameters, self.far_parameters, *variances, self.freedom)

    def differences(self, first: Ints, second: Ints) -> Estimates:
        """Give the differences between some pairs of scores."""
        return _estimates(
            value=self.parameters[first] - self.parameters[second],
            far_value=self.far_parameters[first] - self.far_parameters[second],
            variance=variance_of_difference(self.covariance, first, second),
            binomial_variance=variance_of_difference(self.binomial_covariance, first, second),
            freedom=np.minimum(self.freedom[first], self.freedom[second]),
        )


def _estimates(
    value: Floats, far_value: Floats, variance: Floats, binomial_variance: Floats, freedom: Floats
) -> Estimates:
    quantile = stdtrit(freedom, 0.975)
    least_variance = binomial_variance * np.square(_LEAST_SHARE_OF_BINOMIAL * ndtri(0.975) / quantile)
    error = np.sqrt(np.maximum(variance, least_variance).clip(min=np.finfo(float).tiny))
    half_width = error * quantile
    low = np.minimum(value, far_value) - half_width
    high = np.maximum(value, far_value) + half_width
    return Estimates(value, error, low, high, 2 * stdtr(freedom, -np.abs(value) / error))


def fit_scale(likelihood: ChoiceLikelihood) -> PairedScale:
    """Find the most likely scores, and how they would vary with another panel of observers."""
    choices = likelihood.choices
    parameters = likelihood.maximum()
    far_parameters = parameters
    if likelihood.is_unanimous.any():
        far_parameters = replace(likelihood, added=_NEARLY_NOTHING * likelihood.added, start=parameters).maximum()
    by_row = likelihood.derivatives(parameters)
    binomial = likelihood.covariance(by_row.information)
    influence, left_out_shift = _influences(likelihood, by_row, binomial)

    shares = _sum_by_observer(choices, abs(likelihood.design), by_row.information)
    is_of_one_observer = np.count_nonzero(shares, axis=0) < 2
    has_no_residual = likelihood.is_unanimous | is_of_one_observer[choices.first] | is_of_one_observer[choices.second]
    unseen = likelihood.information(np.where(has_no_residual, by_row.information, 0)) + likelihood.prior_precision
    return PairedScale(
        likelihood=likelihood,
        parameters=parameters,
        far_parameters=far_parameters,
        covariance=influence.T @ influence + binomial @ unseen @ binomial,
        binomial_covariance=binomial,
        freedom=np.where(is_of_one_observer, np.inf, _freedom(shares)),
        without_observer=parameters - left_out_shift,
    )


def _sum_by_observer(choices: Choices, design: sparse.csr_array, by_row: Floats) -> Floats:
    """Sum the design's rows, each times its value, into a table of observers by parameters."""
    rows = len(by_row)
    weights = sparse.csr_array((by_row, (choices.observer, np.arange(rows))), shape=(len(choices.observers), rows))
    return np.asarray((weights @ design).toarray())


def differences_by_row(likelihood: ChoiceLikelihood, by_observer: Floats) -> Floats:
    """Give each row's difference in score, from its own observer's row of a table of scores."""
    choices = likelihood.choices
    return np.asarray(by_observer[choices.observer, choices.first] - by_observer[choices.observer, choices.second])


def _influences(likelihood: ChoiceLikelihood, by_row: Derivatives, binomial: Floats) -> tuple[Floats, Floats]:
    """Compute each observer's pull on the parameters, times (1 - L)^(-1/2) for CR2, and times (1 - L)^(-1).

    L is the observer's leverage, a matrix. Power series in it take all observers at once, and stay finite where one
    observer alone decides a score.
    """
    choices = likelihood.choices
    term = _sum_by_observer(choices, likelihood.design, by_row.gradient) @ binomial
    influence = term.copy()
    left_out_shift = term.copy()
    coefficient = 1.0
    for power in range(1, _LEVERAGE_TERMS):
        moved = differences_by_row(likelihood, term) + term[choices.observer, -1]
        term = _sum_by_observer(choices, likelihood.design, by_row.information * moved) @ binomial
        coefficient *= 1 - 0.5 / power
        influence += coefficient * term
        left_out_shift += term
    return influence, left_out_shift


def _freedom(shares: Floats) -> Floats:
    """Give each parameter's degrees of freedom: one less than the effective number of observers who inform it."""
    squares = np.maximum(np.square(shares).sum(axis=0), np.finfo(float).tiny)
    return np.asarray(np.maximum(np.square(shares.sum(axis=0)) / squares - 1, 1))
