"""The few measured colours that stand for an exhibit's many, and how near TM-30's samples lie to them."""

from bisect import bisect_left
from functools import cache

import numpy as np
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from ..spectrum import Floats, Ints
from . import tables, tm30
from .targets import MOST_AIMED_COLOURS

_SURFACES_AT_ONCE = 500
_MOST_STARTS = 10
_POINTS_OVER_ALL_STARTS = 10_000


def coordinates(reflectances: Floats) -> Floats:
    """Compute a row of J', a' and b' for each: CAM02-UCS under D65, in TM-30's viewing conditions."""
    daylight = tables.illuminant("D65")[None]
    parts = np.array_split(reflectances, len(reflectances) // _SURFACES_AT_ONCE + 1)
    return np.concatenate([tm30.appearance(daylight, tm30.cone_weights(part))[0].T for part in parts])


def nearest(points: Floats, among: Floats) -> tuple[Floats, Ints]:
    """Find each point's distance from the nearest of the others, and that one's row."""
    distances, rows = KDTree(among).query(points)
    return distances, rows


def share_within(distances: Floats, weights: Floats, within: float) -> float:
    """Give the share of the weight whose distance is at most `within`."""
    return float(weights[distances <= within].sum() / weights.sum())


def choose_typical(count: int, points: Floats, weights: Floats, seed: int) -> Ints:
    """Choose the rows of the typical points: that many, unless fewer differ."""
    return _Distinct(points, weights).typical(count, seed)


def fewest_typical(points: Floats, weights: Floats, within: float, share: float, seed: int) -> Ints:
    """Choose the fewest typical points that leave `share` of the weight `within` of one, or else the most allowed."""
    distinct = _Distinct(points, weights)
    most = min(len(distinct.rows), MOST_AIMED_COLOURS)

    @cache
    def typical_rows(count: int) -> Ints:
        return distinct.typical(count, seed)

    def suffices(count: int) -> bool:
        distances, _ = nearest(points, points[typical_rows(count)])
        return share_within(distances, weights, within) >= share

    least_sufficient = bisect_left(range(most), True, lo=1, key=suffices)
    return typical_rows(least_sufficient)


class _Distinct:
    """The points without repeats, which k-means cannot part, and sorted, so that a file's order changes nothing."""

    def __init__(self, points: Floats, weights: Floats) -> None:
        self.points, self.rows, places = np.unique(points.round(4), axis=0, return_index=True, return_inverse=True)
        self.weights = np.bincount(places.ravel(), weights / weights.mean())

    def typical(self, count: int, seed: int) -> Ints:
        """Choose the member nearest each cluster's centre, since no paint has the average of several reflectances."""
        if count >= len(self.rows):
            return self.rows
        from sklearn.cluster import KMeans

        starts = min(max(_POINTS_OVER_ALL_STARTS // len(self.rows), 1), _MOST_STARTS)
        with threadpool_limits(1):  # with more, the order of sums varies, and with it the result
            found = KMeans(count, n_init=starts, random_state=seed).fit(self.points, sample_weight=self.weights)
        from_centre = np.linalg.norm(self.points - found.cluster_centers_[found.labels_], axis=1)
        # Two members of equal weight are equally central. Rounding keeps that tie from turning on the last bit.
        central_first = np.argsort(from_centre.round(7), stable=True)
        _, first_of_cluster = np.unique(found.labels_[central_first], return_index=True)
        return np.asarray(self.rows[central_first[first_of_cluster]])
