"""How well observers agree, and the scores that their ratings give."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..spectrum import Floats, Ints
from .pool import Ratings


class Agreement(NamedTuple):
    alpha: float
    icc2_1: float
    icc2_k: float
    standard_error: float
    """Of a case's mean over the raters: no model can be expected to come closer than this."""


def agreement(table: Floats) -> Agreement | None:
    """Two-way ANOVA of cases (rows) by raters (columns). None if there is too little to say."""
    cases, raters = table.shape
    if cases < 2 or raters < 2:
        return None
    by_case, by_rater = table.mean(axis=1), table.mean(axis=0)
    between_cases, between_raters = raters * by_case.var(ddof=1), cases * by_rater.var(ddof=1)
    residual = np.square(table - by_case[:, None] - by_rater + table.mean()).sum() / ((cases - 1) * (raters - 1))
    if between_cases < 1e-12:
        return None
    bias = (between_raters - residual) / cases
    return Agreement(
        alpha=float(1 - residual / between_cases),
        icc2_1=float((between_cases - residual) / (between_cases + (raters - 1) * residual + raters * bias)),
        icc2_k=float((between_cases - residual) / (between_cases + bias)),
        standard_error=float(np.sqrt(residual / raters)),
    )


def cube(ratings: Ratings, *, repeats: bool = False) -> Floats:
    """Condition by observer by exhibit, of first presentations or of repeats. NaN where there is none.

    An observer's visits are averaged.
    """
    sums, counts = np.zeros((2, len(ratings.conditions), len(ratings.observers), len(ratings.exhibits)))
    rows = ratings.is_repeat == repeats
    cells = ratings.condition[rows], ratings.observer[rows], ratings.exhibit[rows]
    np.add.at(sums, cells, ratings.rating[rows])
    np.add.at(counts, cells, 1)
    return np.asarray(sums / np.where(counts, counts, np.nan))


def by_observer(ratings: Ratings) -> Floats:
    """Condition by observer, averaged over exhibits, for the observers who rated every condition."""
    values = cube(ratings)
    return np.asarray(np.nanmean(values[:, np.isfinite(values).any(axis=2).all(axis=0)], axis=2))


def repeatability(ratings: Ratings) -> float | None:
    """The SD of one rating, from the hidden repeats."""
    differences = (cube(ratings) - cube(ratings, repeats=True)).ravel()
    differences = differences[np.isfinite(differences)]
    return float(np.sqrt(np.mean(differences**2) / 2)) if differences.size else None


def scores(ratings: Ratings) -> Floats:
    """Each condition's mean first rating, estimated jointly with the observers' and exhibits' offsets.

    With complete data this is the plain mean. With gaps, a harsh observer cannot pull down just what they saw.
    """
    first = cube(ratings)
    first = np.where(np.isfinite(first), first, cube(ratings, repeats=True))  # a repeat stands in for a miss
    places = np.nonzero(np.isfinite(first))

    def indicators(index: Ints, count: int) -> sparse.csr_array:
        return sparse.csr_array((np.ones(len(index)), (np.arange(len(index)), index)), shape=(len(index), count))

    design = sparse.hstack([indicators(index, count) for index, count in zip(places, first.shape, strict=True)])
    # The slight ridge on the offsets makes them average zero.
    ridge = np.diag(np.repeat([0, 1e-6, 1e-6], first.shape))
    effects = np.linalg.solve((design.T @ design).toarray() + ridge, design.T @ first[places])
    return np.asarray(effects[: len(first)], dtype=float)
