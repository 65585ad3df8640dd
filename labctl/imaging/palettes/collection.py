"""The second clustering, of every image's colours, and how far it depends on which images there are."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...spectrum import Floats, Ints
from .histogram import Cloud
from .quality import quality
from .spaces import differences, hsv
from .swatches import Swatches, cluster, ratios_of, shares_of_pairs

USUAL_COLOURS = 10
PAPER_SUBSET = 10
_FLOOR_VARIANCE = 9
"""A few hundred points are too few for free covariances."""
_STARTS = 16
_TWINS_DE00 = 2


@dataclass(frozen=True)
class Stability:
    resamples: int
    mean_de00: float
    """Between a colour and its match in the palette of a resample, over colours and resamples."""
    worst_de00: float
    by_colour_de00: list[float]
    """Each colour's mean. None for one that no resample had a match for."""
    t_test_images: int
    t_test_p: dict[str, float | None]
    """The paper's test, in R, G, B, H, S and V. A large p is no evidence that two palettes agree."""


def pooled(images: Sequence[Swatches]) -> Cloud:
    """Each colour weighs its share of its image, so that images count equally."""
    return Cloud(np.vstack([image.rgb for image in images]), np.concatenate([image.ratios for image in images]))


def combine(images: Sequence[Swatches], count: int | None, seed: int) -> tuple[Swatches, list[Ints]]:
    """The collection's colours and, for each image's colours, the rows of those that they joined."""
    if len(images) == 1:
        return images[0], [np.arange(len(images[0].rgb))]
    began_s, cloud = time.perf_counter(), pooled(images)
    rgb, labels = _cluster(cloud, count or USUAL_COLOURS, seed)
    while count is None and (differences(rgb, rgb)[np.triu_indices(len(rgb), 1)] < _TWINS_DE00).any():
        rgb, labels = _cluster(cloud, len(rgb) - 1, seed)
    figures = quality(cloud, rgb, labels, time.perf_counter() - began_s)
    joined = np.split(labels, np.cumsum([len(image.rgb) for image in images])[:-1])
    ordered = np.zeros((len(rgb), len(rgb)))
    for image, rows in zip(images, joined, strict=True):
        np.add.at(ordered, np.ix_(rows, rows), np.triu(image.adjacent))
    adjacent = shares_of_pairs(ordered + ordered.T - np.diag(ordered.diagonal()))
    return Swatches(rgb, ratios_of(cloud, labels), adjacent, figures), joined


def stability(images: Sequence[Swatches], rgb: Floats, resamples: int, seed: int) -> Stability:
    """Each resample draws as many images, with replacement. Its colours are matched one to one with the palette's."""
    from scipy.optimize import linear_sum_assignment

    def palette_of(rows: Ints) -> Floats:
        return _cluster(pooled([images[row] for row in rows]), len(rgb), seed)[0]

    rng, shifts = np.random.default_rng(seed), np.empty((resamples, len(rgb)))
    for shift in shifts:
        apart = differences(rgb, palette_of(rng.integers(len(images), size=len(images))))
        own, matches = linear_sum_assignment(apart)
        shift[:] = apart.min(axis=1)  # for those left over, where a resample has fewer colours
        shift[own] = apart[own, matches]
    subset = PAPER_SUBSET if len(images) > PAPER_SUBSET else (len(images) + 1) // 2
    return Stability(
        resamples,
        float(shifts.mean()),
        float(shifts.max()),
        shifts.mean(axis=0).tolist(),
        subset,
        t_test(rgb, palette_of(rng.choice(len(images), subset, replace=False))),
    )


def t_test(rgb: Floats, other_rgb: Floats) -> dict[str, float | None]:
    """Student's, two-sided, on two samples. None where neither palette varies."""
    from scipy.special import stdtr

    first, second = (np.hstack([each, hsv(each)]) for each in (rgb, other_rgb))
    freedom = len(first) + len(second) - 2
    squares = len(first) * first.var(axis=0) + len(second) * second.var(axis=0)
    scales = np.sqrt(squares / max(freedom, 1) * (1 / len(first) + 1 / len(second)))
    return {
        channel: float(2 * stdtr(freedom, -abs(difference) / scale)) if scale > 1e-9 else None
        for channel, difference, scale in zip("RGBHSV", first.mean(axis=0) - second.mean(axis=0), scales, strict=True)
    }


def _cluster(cloud: Cloud, count: int, seed: int) -> tuple[Floats, Ints]:
    """Repeats are merged and the rest sorted, so that the files' order changes nothing."""
    points, places = np.unique(cloud.points, axis=0, return_inverse=True)
    distinct = Cloud(points, np.bincount(places.ravel(), cloud.weights).astype(float))
    rgb, labels = cluster(distinct, count, seed, _FLOOR_VARIANCE, _STARTS)
    return rgb, labels[places.ravel()]
