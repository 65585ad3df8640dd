"""The statistics of agreement, on plain arrays."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..spectrum import Floats
from .effects import additive
from .ratings import means

_TINY = 1e-18


class Agreement(NamedTuple):
    """The variances are estimates, which chance can make negative."""

    alpha: float | None
    icc2_1: float | None
    icc2_k: float | None
    raters: float
    """The k of those: the harmonic mean of the raters a case."""
    case_variance: float
    rater_variance: float
    residual_variance: float


def separate_groups(table: Floats) -> int:
    """Of raters who share no case with the rest."""
    (case, rater), size = np.nonzero(np.isfinite(table)), sum(table.shape)
    links = sparse.coo_array((np.ones(len(case)), (case, len(table) + rater)), shape=(size, size))
    return int(connected_components(links, directed=False)[0])


def agreement(table: Floats) -> Agreement | None:
    """Of cases (rows) by raters (columns), with NaN for gaps. None if there is too little to say.

    The variances are by Henderson's third method, which is the two-way ANOVA when there is no gap.
    """
    is_rated = np.isfinite(table)
    table = table[is_rated.any(axis=1)][:, is_rated.any(axis=0)]
    (case, rater), (cases, raters) = np.nonzero(np.isfinite(table)), table.shape
    if min(cases, raters) < 2:
        return None
    values = table[case, rater]
    groups = separate_groups(table)
    if (freedom := len(values) - cases - raters + groups) < 1:
        return None
    by_case, by_rater = additive(values, case, rater)
    left = np.square(values - by_case[case] - by_rater[rater]).sum()
    within_raters, within_cases = (
        np.square(values - means(index, values, count)[index]).sum()
        for index, count in [(rater, raters), (case, cases)]
    )
    if within_raters - left <= 1e-12 * (values @ values):
        return None
    residual, k = left / freedom, 1 / np.mean(1 / np.bincount(case))
    of_cases = (within_raters - left - (cases - groups) * residual) / (len(values) - raters)
    of_raters = (within_cases - left - (raters - groups) * residual) / (len(values) - cases)
    totals = of_cases + np.array([residual / k, of_raters + residual, (of_raters + residual) / k])
    # Over a total below 0, pure noise would come out as better than perfect agreement.
    alpha, icc2_1, icc2_k = (float(of_cases / total) if total > 0 else None for total in totals)
    return Agreement(alpha, icc2_1, icc2_k, *map(float, (k, of_cases, of_raters, residual)))


def correlation(first: Floats, second: Floats) -> float | None:
    """Pearson's, over the places where both have a value."""
    both = np.isfinite(first) & np.isfinite(second)
    if both.sum() < 3:
        return None
    a, b = (each[both] - each[both].mean() for each in (first, second))
    return float(np.clip(a @ b / np.sqrt((a @ a) * (b @ b)), -1, 1)) if min(a @ a, b @ b) > _TINY else None


def stress(first: Floats, second: Floats) -> float | None:
    """100 sqrt(sum (a - F b)^2 / sum (F b)^2) with F = sum a^2 / sum a b, which comes to this."""
    both = np.isfinite(first) & np.isfinite(second)
    a, b = first[both], second[both]
    if len(a) < 2 or min(a @ a, b @ b) < _TINY:
        return None
    return float(100 * np.sqrt(np.maximum(1 - (a @ b) ** 2 / (a @ a) / (b @ b), 0)))
