"""Euclidean distances between two sets of points, in any space."""

import numpy as np

from ..spectrum import Floats


def squared_distances(points: Floats, others: Floats) -> Floats:
    """Give the squared distance of each row of `points` from each row of `others`.

    One matrix product does the work, which with many columns is far faster than scipy's `cdist`.
    Rounding can leave a zero slightly negative, so clip the result before taking its root.
    """
    return np.asarray(np.square(points).sum(axis=1)[:, None] + np.square(others).sum(axis=1) - 2 * points @ others.T)
