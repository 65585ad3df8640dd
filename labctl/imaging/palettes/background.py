"""Telling an exhibit from what it was photographed against."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from ...formats.images import Bytes
from ...spectrum import Floats
from .histogram import BINS, Cloud, bin_numbers, histogram
from .kmeans import fuzzy_cmeans, nearest_centre, seeds
from .pixels import Mask
from .spaces import distances

CLUSTERS = 3
_THUMBNAIL_SIDE = 160
_CALM_STEP = 4
"""Between neighbours in the thumbnail, in any channel. A backdrop's shading stays under it, and an edge does not."""
_PLAIN_MOTTLE = 1
"""In levels. Paint, paper and silk have more, and a studio's backdrop less."""
_MOTTLE_PIXELS = 8
# Distances in RGB from the backdrop's mean, within which a calm part, or a bin, belongs to it.
_LIKE_PART = 40
_LIKE_BIN = 16
_RIM_PIXELS = 2
_LEAST_LEFT = 0.001
"""The share of the image that must remain as the exhibit."""


def find_background(rgb: Bytes, seed: int, *, only_plain: bool) -> Mask | None:
    """Mark the fuzzy cluster that holds over half of the border. Give None if there is none, or it leaves nothing.

    That rule alone takes a painting's sky for a backdrop, and a cream robe for part of a white one. `only_plain` asks
    for a plain area along over half of the border, and takes only the colours of that area.
    """
    thumbnail = _thumbnail(rgb) if only_plain else None
    if thumbnail and _mottle(np.asarray(thumbnail)) > _PLAIN_MOTTLE:
        return None
    numbers = bin_numbers(rgb)
    cloud, occupied = histogram(numbers, rgb)
    start = seeds(cloud.coarse, CLUSTERS, seed)[0]
    cluster_of_bin = np.zeros(BINS, np.uint8)
    cluster_of_bin[occupied] = nearest_centre(cloud, fuzzy_cmeans(cloud, start))
    clusters = cluster_of_bin.take(numbers)
    border_shares = _shares_of_border(clusters, CLUSTERS)
    if thumbnail is None:
        background = (border_shares > 0.5).take(clusters)
    else:
        # Three clusters can be more than the image has, and then part the backdrop.
        on_border = (border_shares > 0.1).take(clusters)
        area = _plain_area(thumbnail, on_border)
        if area is None:
            return None
        backdrop = _backdrop_bins(area, numbers, cloud, occupied).take(numbers)
        background = _with_rim(backdrop & on_border, on_border)
    return background if 0 < background.mean() < 1 - _LEAST_LEFT else None


def _border(plane: NDArray[Any]) -> NDArray[Any]:
    """List the pixels along the border, once round, clockwise."""
    return np.concatenate([plane[0], plane[1:-1, -1], plane[-1, ::-1], plane[-2:0:-1, 0]])


def _shares_of_border(labels: NDArray[Any], count: int) -> Floats:
    border = _border(labels)
    return np.bincount(border, minlength=count) / len(border)


def _resized(mask: Mask, shape: tuple[int, ...]) -> Mask:
    return np.asarray(Image.fromarray(mask).resize((shape[1], shape[0]), Image.Resampling.NEAREST))


def _thumbnail(rgb: Bytes) -> Image.Image:
    image = Image.fromarray(rgb)
    image.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE), Image.Resampling.BOX)
    return image


def _mottle(thumbnail: Bytes) -> float:
    """Measure how much the border typically wavers, beyond even shading and what the camera's noise explains."""

    def wavering(ring: Floats, step: int) -> float:
        between_neighbours = (np.roll(ring, step, 0) + np.roll(ring, -step, 0)) / 2
        return float(np.median(np.abs(ring - between_neighbours), axis=0).mean())

    ring = _border(thumbnail).astype(float)
    smoothed = np.mean([np.roll(ring, step, 0) for step in range(_MOTTLE_PIXELS)], axis=0)
    return wavering(smoothed, _MOTTLE_PIXELS) - wavering(ring, 1) / math.sqrt(_MOTTLE_PIXELS)


def _calm(thumbnail: Image.Image) -> Mask:
    """Mark where the thumbnail has no edge and no texture, once blurred to lose the camera's noise."""
    levels = np.asarray(thumbnail.filter(ImageFilter.BoxBlur(1)), np.int16)
    padded = np.pad(levels, ((0, 1), (0, 1), (0, 0)), "edge")
    steps = np.maximum(np.abs(padded[1:, :-1] - levels), np.abs(padded[:-1, 1:] - levels))
    return np.asarray(steps.max(axis=2) <= _CALM_STEP)


def _plain_area(thumbnail: Image.Image, allowed: Mask) -> Mask | None:
    """Mark the calm part that has most of the border, with those like it that the exhibit cuts off."""
    from scipy import ndimage

    parts, count = ndimage.label(_calm(thumbnail) & _resized(allowed, thumbnail.size[::-1]))
    border_shares = _shares_of_border(parts, count + 1)
    border_shares[0] = 0  # what is not calm
    sums = [np.bincount(parts.ravel(), channel) for channel in np.asarray(thumbnail).reshape(-1, 3).T]
    means = (sums / np.maximum(np.bincount(parts.ravel()), 1)).T
    from_main_part = distances(means, means[[border_shares.argmax()]])[:, 0]
    is_backdrop = (border_shares > 0) & (from_main_part < _LIKE_PART)
    if border_shares[is_backdrop].sum() > 0.5:
        return _resized(is_backdrop[parts], allowed.shape)
    return None


def _backdrop_bins(area: Mask, numbers: NDArray[np.int32], cloud: Cloud, occupied: NDArray[Any]) -> Mask:
    """Mark the bins that are much seen in the area, and those next to its mean, as JPEG's ripples are."""
    inside = np.bincount(numbers[area], minlength=BINS)[occupied]
    mean = np.average(cloud.points, axis=0, weights=inside, keepdims=True)
    bins = np.zeros(BINS, bool)
    bins[occupied] = (inside > cloud.weights / 4) | (distances(cloud.points, mean)[:, 0] < _LIKE_BIN)
    return bins


def _with_rim(background: Mask, allowed: Mask) -> Mask:
    """Widen the background over the pixels along its edge, which are blends and of neither side's colour."""
    from scipy import ndimage

    return np.asarray(ndimage.maximum_filter(background, 2 * _RIM_PIXELS + 1) & allowed)
