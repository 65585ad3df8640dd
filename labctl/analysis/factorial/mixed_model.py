"""Conditions' means from a table with gaps, and tests on them in which the observer is the unit.

The means are by generalised least squares, with a random offset for each observer. That model only sets the weights.
Errors come from how the observers differ, by a sandwich estimate, so they hold when observers have slopes of their own.

Observer i has the precision matrix N_i, the means have the covariance M = (sum N_i)^-1, and contrasts C have the
influences u_i = C' M N_i r_i, where r_i is the observer's residuals. With B_i = C' M N_i M C, a residual keeps only

    k_i = 1 - trace(C' M N_i M N_i M C) / trace(B_i)

of its variance, so the covariance of the contrasts is estimated as sum u_i u_i' / k_i, and the error has
(sum trace B_i)^2 / sum (trace B_i^2 / k_i) degrees of freedom. With no gaps k_i is 1 - 1/n, and these are exactly
the paired t-test and the classical repeated-measures ANOVA.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, stdtr, stdtrit

from ...spectrum import Floats
from ..effects import additive_effects
from .results import FactorEffect

_MOST_VARIANCE_RATIO = 100  # more would change little, and cost precision
_ROUNDING = 1e-7


class ContrastEstimate(NamedTuple):
    """A weighted sum of the means, with Student's 95% interval and test. These are None if it has no known error."""

    value: float
    low: float | None = None
    high: float | None = None
    t: float | None = None
    df: float | None = None
    p: float | None = None


class MixedModel:
    """The fit to a table of observers by conditions, with NaN for gaps. No row or column may be empty."""

    def __init__(self, table: Floats) -> None:
        self._rated = np.isfinite(table).astype(float)
        ratio = _variance_ratio(table)
        self._shrinkage = ratio / (1 + ratio * self._rated.sum(axis=1))
        precision = np.diag(self._rated.sum(axis=0)) - (self._rated.T * self._shrinkage) @ self._rated
        self._covariance = np.linalg.inv(precision)
        centre = np.nanmean(table)
        centred = np.nan_to_num(table - centre)
        deviations = self._covariance @ self._weigh(centred).sum(axis=0)
        self.means: Floats = centre + deviations
        self._weighted_residuals = self._weigh(centred - deviations)
        self._least_error = _ROUNDING * np.abs(centred).max() + np.spacing(abs(centre))

    def estimate(self, weights: Floats) -> ContrastEstimate:
        """Estimate one weighted sum of the conditions' means."""
        value = float(weights @ self.means)
        loadings = self._covariance @ weights
        on_ratings = self._weigh(loadings)
        shares = on_ratings @ loadings
        fitted_shares = ((on_ratings @ self._covariance) * on_ratings).sum(axis=1)
        influences, df = self._influences(loadings[:, None], shares, fitted_shares, shares**2)
        error = float(np.linalg.norm(influences))
        if df is None or error <= self._least_error:
            return ContrastEstimate(value)
        half_width = float(error * stdtrit(df, 0.975))
        t = value / error
        return ContrastEstimate(value, value - half_width, value + half_width, t, df, float(2 * stdtr(df, -abs(t))))

    def test(self, name: str, contrasts: Floats) -> FactorEffect:
        """Test that all the contrasts, which are columns, are zero."""
        df_effect = contrasts.shape[1]
        scale = np.linalg.cholesky(contrasts.T @ self._covariance @ contrasts)
        whitened = np.linalg.solve(scale, contrasts.T).T
        loadings = self._covariance @ whitened
        gram = loadings @ loadings.T
        shares = self._rated @ np.diag(gram) - self._shrinkage * ((self._rated @ gram) * self._rated).sum(axis=1)
        fitted_shares = self._traces(self._covariance, gram)
        influences, df_error = self._influences(loadings, shares, fitted_shares, self._traces(gram, gram))
        covariance = influences.T @ influences
        error_squares = np.trace(covariance)
        if df_error is None or np.sqrt(error_squares) <= self._least_error:
            return FactorEffect(factor=name, df_effect=df_effect)
        f = np.square(self.means @ whitened).sum() / error_squares
        epsilon = min(error_squares**2 / np.square(covariance).sum() / df_effect, 1)
        return FactorEffect(
            factor=name,
            f=f,
            df_effect=df_effect,
            df_error=df_error,
            epsilon=epsilon,
            p=fdtrc(epsilon * df_effect, epsilon * df_error, f),
            p_uncorrected=fdtrc(df_effect, df_error, f),
            eta_squared=f * df_effect / (f * df_effect + df_error),
        )

    def _weigh(self, values: Floats) -> Floats:
        """Multiply a row of values by each observer's precision matrix, or each observer's own row by theirs."""
        own = self._rated * values
        return np.asarray(own - self._rated * (self._shrinkage * own.sum(axis=1))[:, None])

    def _traces(self, first: Floats, second: Floats) -> Floats:
        """Compute trace(N_i first N_i second) for each observer, without making any N_i."""
        first_sums = (self._rated @ first) * self._rated
        second_sums = (self._rated @ second) * self._rated
        products = ((self._rated @ (first * second)) * self._rated).sum(axis=1)
        crossed = (first_sums * second_sums).sum(axis=1)
        totals = first_sums.sum(axis=1) * second_sums.sum(axis=1)
        return np.asarray(products - 2 * self._shrinkage * crossed + self._shrinkage**2 * totals)

    def _influences(
        self, loadings: Floats, shares: Floats, fitted_shares: Floats, squared_shares: Floats
    ) -> tuple[Floats, float | None]:
        """Give the observers' corrected influences, and the degrees of freedom: None if one observer decides all."""
        matters = shares > _ROUNDING * shares.sum()
        kept = np.maximum(1 - fitted_shares[matters] / shares[matters], _ROUNDING**2)
        influences = self._weighted_residuals[matters] @ loadings / np.sqrt(kept)[:, None]
        df = round(float(shares.sum() ** 2 / (squared_shares[matters] / kept).sum()), 6)
        return influences, df if df >= 1 else None


def _variance_ratio(table: Floats) -> float:
    """Estimate the variance of the observers' offsets over that of the residuals."""
    observer, condition = np.nonzero(np.isfinite(table))
    values = table[observer, condition]
    scores, offsets = additive_effects(values, condition, observer)
    residual_squares = np.square(values - scores[condition] - offsets[observer]).sum()
    freedom = len(values) - len(scores) - len(offsets) + 1
    offset_squares = offsets.var() * freedom
    if freedom < 1 or offset_squares >= _MOST_VARIANCE_RATIO * residual_squares:
        return _MOST_VARIANCE_RATIO
    return float(offset_squares / residual_squares)
