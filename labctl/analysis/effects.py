"""Ratings as the sum of a condition's score, an observer's offset and an exhibit's."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsmr

from ..spectrum import Floats, Ints
from .ratings import Ratings, means


class Effects(NamedTuple):
    scores: Floats
    observer_offsets: Floats
    exhibit_offsets: Floats


def additive(values: Floats, case: Ints, *factors: Ints) -> list[Floats]:
    """Least-squares effects of the cases, and then of each factor. Every index from 0 on must occur.

    Of the solutions, this has the smallest offsets, which so average zero in each group that shares no case.
    """
    cases, rows = int(case.max()) + 1, np.arange(len(values))
    design = sparse.hstack([sparse.csr_array((np.ones(len(rows)), (rows, each))) for each in factors], format="csr")
    in_case = sparse.csr_array((np.ones(len(rows)), (rows, case)))
    by_case = sparse.diags_array(1 / np.bincount(case)) @ in_case.T

    def centred(each: Floats) -> Floats:
        return np.asarray(each - in_case @ (by_case @ each))

    within = sparse.linalg.LinearOperator(design.shape, lambda x: centred(design @ x), lambda y: design.T @ centred(y))
    offsets = lsmr(within, centred(values), atol=1e-12, btol=1e-12, maxiter=10 * design.shape[1] + 100)[0]
    edges = np.cumsum([each.max() + 1 for each in factors])[:-1]
    return [means(case, values - design @ offsets, cases), *np.split(offsets, edges)]


def effects(cells: Ratings) -> Effects:
    """With complete data a score is the plain mean. With gaps, a harsh observer cannot pull down just what they saw."""
    return Effects(*additive(cells.rating, cells.condition, cells.observer, cells.exhibit))


def by_observer(cells: Ratings, found: Effects) -> Floats:
    """Condition by observer, averaged over exhibits less their offsets. NaN where there is no rating."""
    shape = len(cells.conditions), len(cells.observers)
    places = np.ravel_multi_index((cells.condition, cells.observer), shape)
    return means(places, cells.rating - found.exhibit_offsets[cells.exhibit], shape[0] * shape[1]).reshape(shape)
