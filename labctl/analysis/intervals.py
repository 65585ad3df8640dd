"""95% intervals for conditions' scores. The observer is the unit, so they hold for three observers as for thirty."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..spectrum import Floats
from .effects import Effects
from .ratings import Ratings

_LEAST_VARIANCE = 1e-30  # for observers who agree exactly


class Intervals(NamedTuple):
    """The uncertainty of each condition's score, with NaN for one that a single observer rated."""

    standard_errors: Floats
    half_widths: Floats


def intervals(cells: Ratings, table: Floats, fitted: Effects) -> Intervals:
    """Compute Student's intervals. `table` is condition by observer, with NaN for gaps.

    With no gap this is the usual interval of the observers' means. With gaps, a score's error has three parts:
    that of the condition's own raters, that of their offsets, and the level of the whole panel. For n raters out of
    N observers, the first and the last together have the variance

        sum over observers of (residual / sqrt(n (n - 1)) + offset / sqrt(N (N - 1)))^2
    """
    observers = table.shape[1]
    raters = np.isfinite(table).sum(axis=1).astype(float)
    raters[raters < 2] = np.nan
    if np.isnan(raters).all():
        return Intervals(raters, raters)
    residuals = np.nan_to_num(table - fitted.observer_offsets - fitted.scores[:, None])
    own_terms = residuals / np.sqrt(raters * (raters - 1))[:, None]
    panel_terms = fitted.observer_offsets / np.sqrt(observers * (observers - 1))
    pooled_variance = np.square(residuals).sum() / np.nansum(raters - 1)
    # Where only some observers rated a condition, the errors in their offsets do not cancel.
    conditions_each = max(np.isfinite(table).sum() / observers, 2)
    offset_variances = pooled_variance * (1 / raters - 1 / observers) * 2 / (conditions_each - 1)
    variances = np.square(own_terms + panel_terms).sum(axis=1) + offset_variances
    errors = np.sqrt(np.maximum(variances, _rounding_variances(cells)))
    # The own part is pooled here, since that of a few raters would depend too much on chance.
    own_variances = pooled_variance / raters + _LEAST_VARIANCE
    freedom = _satterthwaite(own_variances, raters - 1, panel_terms @ panel_terms, observers - 1)
    return Intervals(errors, errors * stdtrit(np.minimum(freedom, observers - 1), 0.975))


def _satterthwaite(own: Floats, own_freedom: Floats, panel: Floats, panel_freedom: int) -> Floats:
    """Compute Satterthwaite's degrees of freedom for the sum of two estimated variances."""
    return np.asarray((own + panel) ** 2 / (own**2 / own_freedom + panel**2 / panel_freedom))


def _rounding_variances(cells: Ratings) -> Floats:
    """Give the least variance of each score, which is step^2 / 12 over its number of ratings.

    On a scale of whole steps, a few observers often agree by chance.
    """
    steps = np.diff(np.unique(cells.rating))
    step = steps.min() if steps.size else 0
    return np.asarray(step**2 / 12 / np.bincount(cells.condition))
