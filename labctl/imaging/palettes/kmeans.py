"""Weighted k-means and fuzzy c-means, and the elbow.

scikit-learn's KMeans fits as well, but it is slower on these small clouds, and importing it takes longer than a whole
`labctl palette` of one image.
"""

import numpy as np

from ...spectrum import Floats, Ints
from .histogram import Cloud

_STARTS = 4
_CANDIDATES = 4
"""For each further centre of k-means++."""
_MOST_STEPS = 300
_SETTLED = 1e-4
"""The move of the centres, squared, over the variance of the points: scikit-learn's rule."""
_FUZZY_SETTLED = 1e-3


def partition(cloud: Cloud, count: int, seed: int, starts: int = _STARTS) -> Ints:
    """Label each point with its cluster, by the best of several starts in CIELAB.

    There are fewer than `count` clusters if fewer points differ.
    """
    coarse = cloud.coarse.in_lab
    rough_centres, _ = _best_run(coarse, seeds(coarse, count, seed, starts))
    centres = lloyd(cloud.in_lab, rough_centres)
    return renumbered(nearest_centre(cloud.in_lab, centres))


def renumbered(labels: Ints) -> Ints:
    """Close up the labels, so that no number is unused."""
    is_used = np.bincount(labels) > 0
    return np.asarray(np.cumsum(is_used)[labels] - 1)


def squared_errors(cloud: Cloud, most: int, seed: int) -> Floats:
    """Give a point's mean squared distance from its own centre, with 1 to `most` centres in RGB."""
    coarse = cloud.coarse
    starts = seeds(coarse, most, seed)
    within_bins = cloud.mean_of((cloud.points**2).sum(axis=1)) - coarse.mean_of((coarse.points**2).sum(axis=1))
    errors = []
    for count in range(1, most + 1):
        _, error = _best_run(coarse, starts[:, :count])
        errors.append(error)
    return np.maximum(np.minimum.accumulate(errors) + within_bins, 0)


def elbow(errors: Floats) -> int:
    """Find the count that lies farthest below the chord, with both axes scaled to 0..1."""
    chord = np.linspace(errors[0], errors[-1], len(errors))
    return int((chord - errors).argmax()) + 1


def seeds(cloud: Cloud, count: int, seed: int, starts: int = _STARTS) -> Floats:
    """Draw starting centres by greedy k-means++, as start by centre by channel.

    The first few centres of a start are such a start too.
    """
    rng = np.random.default_rng(seed)
    products = _CloudProducts(cloud)
    every_start = np.arange(starts)
    chances = np.tile(cloud.weights, (starts, 1))
    to_nearest = np.full((starts, 1, 1), np.inf, np.float32)  # each point's squared distance from a chosen centre
    chosen: list[Ints] = []
    for _ in range(min(count, len(cloud))):
        draws = _CANDIDATES if chosen else 1
        candidates = np.array([_draw_rows(row, draws, rng) for row in chances])
        with_candidate = np.minimum(to_nearest, products.squared_distances(cloud.points[candidates]))
        best = (with_candidate @ cloud.weights).argmin(axis=1)
        chosen.append(candidates[every_start, best])
        to_nearest = with_candidate[every_start, best, None]
        chances = np.maximum(to_nearest[:, 0], 1e-6) * cloud.weights
        chances[every_start, chosen] = 0
    return cloud.points.take(np.transpose(chosen), axis=0)


def _draw_rows(chances: Floats, count: int, rng: np.random.Generator) -> Ints:
    cumulative = chances.cumsum()
    return np.asarray(np.searchsorted(cumulative, rng.random(count) * cumulative[-1]))


def lloyd(cloud: Cloud, centres: Floats) -> Floats:
    """Run k-means from one start, or from a stack of them at once, and give the centres."""
    products = _CloudProducts(cloud)
    for _ in range(_MOST_STEPS):
        squares = products.squared_distances(centres)
        # 1 at each point's nearest centre and 0 at the rest, written over the distances to save time.
        members = np.equal(squares, squares.min(axis=-2, keepdims=True), out=squares, casting="unsafe")
        before = centres
        centres = products.means(members, if_empty=before)
        largest_move = ((centres - before) ** 2).sum(axis=(-2, -1)).max()
        if largest_move <= _SETTLED * products.variance:
            break
    return centres


def nearest_centre(cloud: Cloud, centres: Floats) -> Ints:
    """Label each point with the row of its nearest centre."""
    return np.asarray(_CloudProducts(cloud).squared_distances(centres).argmin(axis=0))


def fuzzy_cmeans(cloud: Cloud, centres: Floats) -> Floats:
    """Run fuzzy c-means with a fuzziness of 2. A point's largest membership is that of its nearest centre."""
    for points in (cloud.coarse, cloud):
        products = _CloudProducts(points)
        for _ in range(_MOST_STEPS):
            # A point on a centre belongs wholly to it.
            memberships = 1 / np.maximum(products.squared_distances(centres), 1e-6)
            memberships /= memberships.sum(axis=0)
            before = centres
            centres = products.means(memberships**2, if_empty=before)
            if np.abs(centres - before).max() < _FUZZY_SETTLED:
                break
    return centres


def _best_run(cloud: Cloud, starts: Floats) -> tuple[Floats, float]:
    """Run k-means from each start, and give the best centres and their mean squared error."""
    centres = lloyd(cloud, starts)
    to_nearest = _CloudProducts(cloud).squared_distances(centres).min(axis=1)
    errors = to_nearest @ cloud.weights / cloud.weights.sum()
    return centres[errors.argmin()], float(errors.min())


class _CloudProducts:
    """A cloud, prepared so that squared distances and weighted means each take one product in single precision.

    The squared distance of a point p from a centre c is (-2c, c.c, 1) times (p, 1, p.p).
    """

    def __init__(self, cloud: Cloud) -> None:
        self._origin = cloud.weights @ cloud.points / cloud.weights.sum()
        points = cloud.points.T - self._origin[:, None]
        self._terms = np.vstack([points, np.ones(len(cloud)), (points**2).sum(axis=0)], dtype=np.float32)
        self._weighted = (self._terms[:4] * cloud.weights.astype(np.float32)).T
        self.variance = cloud.mean_of(self._terms[4]) / 3

    def squared_distances(self, centres: Floats) -> Floats:
        """Give the squared distances as centre by point."""
        centres = centres - self._origin
        factors = np.ones((*centres.shape[:-1], 5), np.float32)
        factors[..., :3] = -2 * centres
        factors[..., 3] = (centres * centres).sum(axis=-1)
        return np.asarray(factors @ self._terms)

    def means(self, members: Floats, if_empty: Floats) -> Floats:
        """Average the points for each centre, given their memberships as centre by point."""
        sums = (members @ self._weighted).astype(float)
        weights = sums[..., 3:]
        means = sums[..., :3] / np.maximum(weights, 1e-30) + self._origin
        return np.where(weights > 0, means, if_empty)
