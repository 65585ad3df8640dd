"""Weighted k-means and fuzzy c-means, and the elbow."""

import numpy as np

from ...spectrum import Floats, Ints
from .histogram import Cloud

_STARTS = 4
_TRIALS = 4
_MOST_STEPS = 300
_SETTLED = 1e-4
"""The move of the centres, squared, over the variance of the points: scikit-learn's rule."""
_FUZZY_SETTLED = 1e-3


def partition(cloud: Cloud, count: int, seed: int, starts: int = _STARTS) -> Ints:
    """Each point's cluster, by the best of several starts in CIELAB. There are fewer if fewer points differ."""
    coarse = cloud.coarse.in_lab
    centres = lloyd(cloud.in_lab, _best(coarse, seeds(coarse, count, seed, starts))[0])
    return renumbered(nearest_centre(cloud.in_lab, centres))


def renumbered(labels: Ints) -> Ints:
    """So that no number is unused."""
    return np.asarray(np.cumsum(np.bincount(labels) > 0)[labels] - 1)


def squared_errors(cloud: Cloud, most: int, seed: int) -> Floats:
    """The mean squared distance from the own centre, with 1 to `most` centres in RGB."""
    coarse = cloud.coarse
    starts = seeds(coarse, most, seed)
    within_bins = cloud.mean_of((cloud.points**2).sum(axis=1)) - coarse.mean_of((coarse.points**2).sum(axis=1))
    errors = [_best(coarse, starts[:, :count])[1] for count in range(1, most + 1)]
    return np.maximum(np.minimum.accumulate(errors) + within_bins, 0)


def elbow(errors: Floats) -> int:
    """The count that lies farthest below the chord, with both axes scaled to 0..1."""
    chord = np.linspace(errors[0], errors[-1], len(errors))
    return int((chord - errors).argmax()) + 1


def seeds(cloud: Cloud, count: int, seed: int, starts: int = _STARTS) -> Floats:
    """Start by centre by channel, from greedy k-means++. The first few centres are such a start too."""
    rng, squares, each = np.random.default_rng(seed), _Squares(cloud), np.arange(starts)
    chances, nearest = np.tile(cloud.weights, (starts, 1)), np.full((starts, 1, 1), np.inf, np.float32)
    chosen: list[Ints] = []
    for _ in range(min(count, len(cloud))):
        totals = chances.cumsum(axis=1)
        trials = np.array([np.searchsorted(row, rng.random(_TRIALS if chosen else 1) * row[-1]) for row in totals])
        after = np.minimum(nearest, squares.to(cloud.points[trials]))
        best = (after @ cloud.weights).argmin(axis=1)
        chosen.append(trials[each, best])
        nearest = after[each, best, None]
        chances = np.maximum(nearest[:, 0], 1e-6) * cloud.weights
        chances[each, chosen] = 0
    return cloud.points.take(np.transpose(chosen), axis=0)


def lloyd(cloud: Cloud, centres: Floats) -> Floats:
    """From one start, or from a stack of them at once."""
    squares = _Squares(cloud)
    for _ in range(_MOST_STEPS):
        found = squares.to(centres)
        members = np.equal(found, found.min(axis=-2, keepdims=True), out=found, casting="unsafe")
        before, centres = centres, squares.means(members, centres)
        if ((centres - before) ** 2).sum(axis=(-2, -1)).max() <= _SETTLED * squares.variance:
            break
    return centres


def nearest_centre(cloud: Cloud, centres: Floats) -> Ints:
    return np.asarray(_Squares(cloud).to(centres).argmin(axis=0))


def fuzzy_cmeans(cloud: Cloud, centres: Floats) -> Floats:
    """With a fuzziness of 2. A point's largest membership is that of its nearest centre."""
    for points in (cloud.coarse, cloud):
        squares = _Squares(points)
        for _ in range(_MOST_STEPS):
            memberships = 1 / np.maximum(squares.to(centres), 1e-6)  # a point on a centre belongs wholly to it
            memberships /= memberships.sum(axis=0)
            before, centres = centres, squares.means(memberships**2, centres)
            if np.abs(centres - before).max() < _FUZZY_SETTLED:
                break
    return centres


def _best(cloud: Cloud, starts: Floats) -> tuple[Floats, float]:
    centres = lloyd(cloud, starts)
    errors = _Squares(cloud).to(centres).min(axis=1) @ cloud.weights / cloud.weights.sum()
    return centres[errors.argmin()], float(errors.min())


class _Squares:
    """Squared distances and weighted means, each as one product in single precision."""

    def __init__(self, cloud: Cloud) -> None:
        self._origin = cloud.weights @ cloud.points / cloud.weights.sum()
        points = cloud.points.T - self._origin[:, None]
        self._terms = np.vstack([points, np.ones(len(cloud)), (points**2).sum(axis=0)], dtype=np.float32)
        self._weighted = (self._terms[:4] * cloud.weights.astype(np.float32)).T
        self.variance = cloud.mean_of(self._terms[4]) / 3

    def to(self, centres: Floats) -> Floats:
        """Centre by point."""
        centres = centres - self._origin
        factors = np.ones((*centres.shape[:-1], 5), np.float32)
        factors[..., :3], factors[..., 3] = -2 * centres, (centres * centres).sum(axis=-1)
        return np.asarray(factors @ self._terms)

    def means(self, members: Floats, if_empty: Floats) -> Floats:
        sums = (members @ self._weighted).astype(float)
        return np.where(sums[..., 3:] > 0, sums[..., :3] / np.maximum(sums[..., 3:], 1e-30) + self._origin, if_empty)
