"""The statistics of agreement, on plain arrays."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..spectrum import Floats
from .effects import additive_effects
from .ratings import means

NO_VARIATION = 1e-18
"""A variance or a sum of squares this small is only rounding."""
_ROUNDING_SHARE = 1e-12  # of the ratings' own sum of squares


class Agreement(NamedTuple):
    """How well raters agree. The variances are estimates, which chance can make negative."""

    alpha: float | None
    icc2_1: float | None
    icc2_k: float | None
    raters: float
    """The k of those: the harmonic mean of the number of raters of each case."""
    case_variance: float
    rater_variance: float
    residual_variance: float


def count_separate_groups(table: Floats) -> int:
    """Count the groups of raters who share no case with the rest, in a table of cases by raters."""
    case, rater = np.nonzero(np.isfinite(table))
    nodes = sum(table.shape)
    links = sparse.coo_array((np.ones(len(case)), (case, len(table) + rater)), shape=(nodes, nodes))
    count, _ = connected_components(links, directed=False)
    return int(count)


def agreement(table: Floats) -> Agreement | None:
    """Measure agreement in a table of cases (rows) by raters (columns), with NaN for gaps.

    Return None if there is too little to say. The variances of cases (c), raters (r) and the residual (e) are by
    Henderson's third method, which is the two-way ANOVA when there is no gap. With k raters to a case:

        alpha    = c / (c + e / k)
        ICC(2,1) = c / (c + r + e)
        ICC(2,k) = c / (c + (r + e) / k)
    """
    is_rated = np.isfinite(table)
    table = table[is_rated.any(axis=1)][:, is_rated.any(axis=0)]
    cases, raters = table.shape
    if min(cases, raters) < 2:
        return None
    case, rater = np.nonzero(np.isfinite(table))
    values = table[case, rater]
    groups = count_separate_groups(table)
    residual_freedom = len(values) - cases - raters + groups
    if residual_freedom < 1:
        return None

    case_effects, rater_effects = additive_effects(values, case, rater)
    residual_squares = np.square(values - case_effects[case] - rater_effects[rater]).sum()
    # Each factor's sum of squares is what it explains beyond the other factor.
    case_squares = np.square(values - means(rater, values, raters)[rater]).sum() - residual_squares
    rater_squares = np.square(values - means(case, values, cases)[case]).sum() - residual_squares
    if case_squares <= _ROUNDING_SHARE * (values @ values):
        return None

    residual_variance = residual_squares / residual_freedom
    case_variance = (case_squares - (cases - groups) * residual_variance) / (len(values) - raters)
    rater_variance = (rater_squares - (raters - groups) * residual_variance) / (len(values) - cases)
    k = 1 / np.mean(1 / np.bincount(case))
    return Agreement(
        alpha=_signal_share(case_variance, residual_variance / k),
        icc2_1=_signal_share(case_variance, rater_variance + residual_variance),
        icc2_k=_signal_share(case_variance, (rater_variance + residual_variance) / k),
        raters=float(k),
        case_variance=float(case_variance),
        rater_variance=float(rater_variance),
        residual_variance=float(residual_variance),
    )


def _signal_share(signal_variance: float, noise_variance: float) -> float | None:
    total = signal_variance + noise_variance
    # Over a total below 0, pure noise would come out as better than perfect agreement.
    return float(signal_variance / total) if total > 0 else None


def correlation(first: Floats, second: Floats) -> float | None:
    """Compute Pearson's r over the places where both have a value. Return None if they are too few or constant."""
    both = np.isfinite(first) & np.isfinite(second)
    if both.sum() < 3:
        return None
    a = first[both] - first[both].mean()
    b = second[both] - second[both].mean()
    if min(a @ a, b @ b) > NO_VARIATION:
        return float(np.clip(a @ b / np.sqrt((a @ a) * (b @ b)), -1, 1))
    return None


def stress(first: Floats, second: Floats) -> float | None:
    """Compute the standardised residual sum of squares (STRESS) between two sets of ratings, a and b.

    It is 100 sqrt(sum (a - F b)^2 / sum (F b)^2) with F = sum a^2 / sum a b,
    which comes to 100 sqrt(1 - (sum a b)^2 / (sum a^2 sum b^2)).
    """
    both = np.isfinite(first) & np.isfinite(second)
    a = first[both]
    b = second[both]
    if len(a) < 2 or min(a @ a, b @ b) < NO_VARIATION:
        return None
    return float(100 * np.sqrt(np.maximum(1 - (a @ b) ** 2 / (a @ a) / (b @ b), 0)))
