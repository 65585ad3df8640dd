"""The few measured colours that stand for an exhibit's many, and how near TM-30's samples lie to them."""

from bisect import bisect_left
from functools import cache

import numpy as np
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from ..spectrum import Floats, Ints
from . import tables, tm30
from .targets import MOST_AIMED_COLOURS

_MOST_STARTS = 10
_POINTS_OVER_ALL_STARTS = 10_000


def coordinates(reflectances: Floats) -> Floats:
    """A row of J', a' and b' for each: CAM02-UCS under D65, in TM-30's viewing conditions."""
    daylight, parts = tables.illuminant("D65")[None], np.array_split(reflectances, len(reflectances) // 500 + 1)
    return np.concatenate([tm30.appearance(daylight, tm30.cone_weights(part))[0].T for part in parts])


def nearest(points: Floats, among: Floats) -> tuple[Floats, Ints]:
    """Each point's distance from the nearest of the others, and that one's row."""
    distances, rows = KDTree(among).query(points)
    return distances, rows


def share_within(distances: Floats, weights: Floats, within: float) -> float:
    return float(weights[distances <= within].sum() / weights.sum())


def at_most(count: int, points: Floats, weights: Floats, seed: int) -> Ints:
    """The rows of the typical points: that many, unless fewer differ."""
    return _Distinct(points, weights).typical(count, seed)


def fewest(points: Floats, weights: Floats, within: float, share: float, seed: int) -> Ints:
    """The rows of typical points that leave `share` of the weight `within` of one, or else as many as are allowed."""
    distinct = _Distinct(points, weights)
    most, typical = min(len(distinct.rows), MOST_AIMED_COLOURS), cache(distinct.typical)

    def suffices(count: int) -> bool:
        return share_within(nearest(points, points[typical(count, seed)])[0], weights, within) >= share

    return typical(bisect_left(range(most), True, lo=1, key=suffices), seed)


class _Distinct:
    """The points without repeats, which k-means cannot part, and sorted, so that a file's order changes nothing."""

    def __init__(self, points: Floats, weights: Floats) -> None:
        self.points, self.rows, places = np.unique(points.round(4), axis=0, return_index=True, return_inverse=True)
        self.weights = np.bincount(places.ravel(), weights / weights.mean())

    def typical(self, count: int, seed: int) -> Ints:
        """Of each cluster, the member nearest its centre, since no paint has the average of several reflectances."""
        if count >= len(self.rows):
            return self.rows
        from sklearn.cluster import KMeans

        starts = min(max(_POINTS_OVER_ALL_STARTS // len(self.rows), 1), _MOST_STARTS)
        with threadpool_limits(1):  # with more, the order of sums varies, and with it the result
            found = KMeans(count, n_init=starts, random_state=seed).fit(self.points, sample_weight=self.weights)
        # Two members of equal weight are equally central. Rounding keeps that tie from turning on the last bit.
        order = np.argsort(
            np.linalg.norm(self.points - found.cluster_centers_[found.labels_], axis=1).round(7), stable=True
        )
        return np.asarray(self.rows[order[np.unique(found.labels_[order], return_index=True)[1]]])
