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
_LEAST_APART_DE00 = 2
"""Unless a number of colours was asked for, there are fewer until no two are nearer than this."""


@dataclass(frozen=True)
class Stability:
    """How much the palette changes when its images are resampled."""

    resamples: int
    mean_de00: float
    """Between a colour and its match in the palette of a resample, over colours and resamples."""
    worst_de00: float
    by_colour_de00: list[float]
    """Each colour's mean. None for one that no resample had a match for."""
    t_test_images: int
    t_test_p: dict[str, float | None]
    """The paper's test, in R, G, B, H, S and V. A large p is no evidence that two palettes agree."""


def pool_colours(images: Sequence[Swatches]) -> Cloud:
    """Pool the images' colours. Each weighs its share of its image, so that images count equally."""
    return Cloud(np.vstack([image.rgb for image in images]), np.concatenate([image.ratios for image in images]))


def combine(images: Sequence[Swatches], count: int | None, seed: int) -> tuple[Swatches, list[Ints]]:
    """Cluster the images' colours into the collection's, and give the row that each of an image's colours joined."""
    if len(images) == 1:
        return images[0], [np.arange(len(images[0].rgb))]
    began_s = time.perf_counter()
    cloud = pool_colours(images)
    rgb, labels = _cluster(cloud, count or USUAL_COLOURS, seed)
    while count is None and _has_near_duplicates(rgb):
        rgb, labels = _cluster(cloud, len(rgb) - 1, seed)
    figures = quality(cloud, rgb, labels, time.perf_counter() - began_s)
    joined = np.split(labels, np.cumsum([len(image.rgb) for image in images])[:-1])
    ordered = np.zeros((len(rgb), len(rgb)))
    for image, rows in zip(images, joined, strict=True):
        np.add.at(ordered, np.ix_(rows, rows), np.triu(image.adjacent))
    adjacent = shares_of_pairs(ordered + ordered.T - np.diag(ordered.diagonal()))
    return Swatches(rgb, ratios_of(cloud, labels), adjacent, figures), joined


def _has_near_duplicates(rgb: Floats) -> bool:
    pairs = np.triu_indices(len(rgb), 1)
    return bool((differences(rgb, rgb)[pairs] < _LEAST_APART_DE00).any())


def stability(images: Sequence[Swatches], rgb: Floats, resamples: int, seed: int) -> Stability:
    """Measure how far the palette's colours move when it is made from resamples of the images.

    Each resample draws as many images, with replacement. Its colours are matched one to one with the palette's.
    """
    from scipy.optimize import linear_sum_assignment

    def palette_of(rows: Ints) -> Floats:
        colours, _ = _cluster(pool_colours([images[row] for row in rows]), len(rgb), seed)
        return colours

    rng = np.random.default_rng(seed)
    shifts = np.empty((resamples, len(rgb)))
    for shift in shifts:
        apart = differences(rgb, palette_of(rng.integers(len(images), size=len(images))))
        own, matches = linear_sum_assignment(apart)
        shift[:] = apart.min(axis=1)  # for those left over, where a resample has fewer colours
        shift[own] = apart[own, matches]
    subset = PAPER_SUBSET if len(images) > PAPER_SUBSET else (len(images) + 1) // 2
    return Stability(
        resamples=resamples,
        mean_de00=float(shifts.mean()),
        worst_de00=float(shifts.max()),
        by_colour_de00=shifts.mean(axis=0).tolist(),
        t_test_images=subset,
        t_test_p=t_test(rgb, palette_of(rng.choice(len(images), subset, replace=False))),
    )


def t_test(rgb: Floats, other_rgb: Floats) -> dict[str, float | None]:
    """Give p of Student's two-sided, two-sample test in each channel, or None where neither palette varies."""
    from scipy.special import stdtr

    first = np.hstack([rgb, hsv(rgb)])
    second = np.hstack([other_rgb, hsv(other_rgb)])
    freedom = len(first) + len(second) - 2
    squares = len(first) * first.var(axis=0) + len(second) * second.var(axis=0)
    standard_errors = np.sqrt(squares / max(freedom, 1) * (1 / len(first) + 1 / len(second)))
    mean_differences = first.mean(axis=0) - second.mean(axis=0)
    p_values = {}
    for channel, difference, error in zip("RGBHSV", mean_differences, standard_errors, strict=True):
        p_values[channel] = float(2 * stdtr(freedom, -abs(difference) / error)) if error > 1e-9 else None
    return p_values


def _cluster(cloud: Cloud, count: int, seed: int) -> tuple[Floats, Ints]:
    """Cluster the colours after merging repeats and sorting the rest, so that the files' order changes nothing."""
    points, places = np.unique(cloud.points, axis=0, return_inverse=True)
    distinct = Cloud(points, np.bincount(places.ravel(), cloud.weights).astype(float))
    rgb, labels = cluster(distinct, count, seed, _FLOOR_VARIANCE, _STARTS)
    return rgb, labels[places.ravel()]
