"""Ratings as the sum of a condition's score, an observer's offset and an exhibit's."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsmr

from ..spectrum import Floats, Ints
from .ratings import Ratings, means


class Effects(NamedTuple):
    """The terms of: rating = score[condition] + offset[observer] + offset[exhibit] + residual."""

    scores: Floats
    observer_offsets: Floats
    exhibit_offsets: Floats


def additive_effects(values: Floats, case: Ints, *factors: Ints) -> list[Floats]:
    """Fit value = effect[case] + an offset for each factor, by least squares. Every index from 0 on must occur.

    Return the cases' effects, and then each factor's offsets. The offsets are solved first, with each case's mean
    taken out of both sides. Of the solutions, this has the smallest offsets, which so average zero in each group
    that shares no case.
    """
    design = sparse.hstack([_indicators(factor) for factor in factors], format="csr")
    in_case = _indicators(case)
    case_averager = sparse.diags_array(1 / np.bincount(case)) @ in_case.T

    def centre_in_cases(column: Floats) -> Floats:
        return np.asarray(column - in_case @ (case_averager @ column))

    centred_design = sparse.linalg.LinearOperator(
        design.shape,
        matvec=lambda x: centre_in_cases(design @ x),
        rmatvec=lambda y: design.T @ centre_in_cases(y),
    )
    most_iterations = 10 * design.shape[1] + 100
    offsets = lsmr(centred_design, centre_in_cases(values), atol=1e-12, btol=1e-12, maxiter=most_iterations)[0]
    case_effects = means(case, values - design @ offsets, int(case.max()) + 1)
    factor_ends = np.cumsum([factor.max() + 1 for factor in factors])
    return [case_effects, *np.split(offsets, factor_ends[:-1])]


def _indicators(level: Ints) -> sparse.csr_array:
    """Make a matrix with a row for each value, and a 1 in the column of its level."""
    return sparse.csr_array((np.ones(len(level)), (np.arange(len(level)), level)))


def effects(cells: Ratings) -> Effects:
    """Estimate each condition's score, and the offsets of observers and of exhibits.

    With complete data a score is the plain mean. With gaps, a harsh observer cannot pull down just what they saw.
    """
    return Effects(*additive_effects(cells.rating, cells.condition, cells.observer, cells.exhibit))


def by_observer(cells: Ratings, fitted: Effects) -> Floats:
    """Tabulate ratings as condition by observer, averaged over exhibits less their offsets. A gap is NaN."""
    shape = len(cells.conditions), len(cells.observers)
    places = np.ravel_multi_index((cells.condition, cells.observer), shape)
    adjusted = cells.rating - fitted.exhibit_offsets[cells.exhibit]
    return means(places, adjusted, shape[0] * shape[1]).reshape(shape)
