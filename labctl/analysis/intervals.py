"""95% intervals for conditions' scores. The observer is the unit, so they hold for three observers as for thirty."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..spectrum import Floats
from .effects import Effects
from .ratings import Ratings

_NEARLY_NONE = 1e-30  # a variance, for observers who agree exactly


class Intervals(NamedTuple):
    """By condition, with NaN for one that a single observer rated."""

    standard_errors: Floats
    half_widths: Floats


def intervals(cells: Ratings, table: Floats, found: Effects) -> Intervals:
    """Compute Student's intervals. `table` is condition by observer, with NaN for gaps.

    With no gap this is the usual interval of the observers' means. With gaps, a score's error has three parts:
    that of the condition's own raters, that of their offsets, and the level of the whole panel.
    """
    observers = table.shape[1]
    raters = np.isfinite(table).sum(axis=1).astype(float)
    raters[raters < 2] = np.nan
    if np.isnan(raters).all():
        return Intervals(raters, raters)
    residuals = np.nan_to_num(table - found.observer_offsets - found.scores[:, None])
    own = residuals / np.sqrt(raters * (raters - 1))[:, None]
    panel = found.observer_offsets / np.sqrt(observers * (observers - 1))
    pooled = np.square(residuals).sum() / np.nansum(raters - 1)
    # Where only some observers rated a condition, the errors in their offsets do not cancel.
    rated_by_each = max(np.isfinite(table).sum() / observers, 2)
    of_offsets = pooled * (1 / raters - 1 / observers) * 2 / (rated_by_each - 1)
    variances = np.maximum(np.square(own + panel).sum(axis=1) + of_offsets, _rounding_variances(cells))
    # Satterthwaite's degrees of freedom. Its weights are pooled, since a few raters' own would be a lottery.
    usual_own = pooled / raters + _NEARLY_NONE
    of_panel = panel @ panel
    freedom = (usual_own + of_panel) ** 2 / (usual_own**2 / (raters - 1) + of_panel**2 / (observers - 1))
    errors = np.sqrt(variances)
    return Intervals(errors, errors * stdtrit(np.minimum(freedom, observers - 1), 0.975))


def _rounding_variances(cells: Ratings) -> Floats:
    """Give the least variance of each score. On a scale of whole steps, a few observers often agree by chance."""
    steps = np.diff(np.unique(cells.rating))
    step = steps.min() if steps.size else 0
    return np.asarray(step**2 / 12 / np.bincount(cells.condition))
