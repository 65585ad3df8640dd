"""A designer's mask, in which each flat colour is a region, and painting it anew."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from ..errors import InputError
from ..formats.images import Bytes, read_image

BACKGROUND, OUTLINE = -1, -2
MAX_REGIONS = 64
_LONGEST_SIDE = 1600
_SAME = 12
"""How far, in any channel, JPEG noise takes a pixel from its flat colour."""
_SMALLEST_SHARE = 1e-4
_UNKNOWN = -3
_INK = (40, 40, 40)
_LUMA = np.array([0.3, 0.59, 0.11], np.float32)

Labels = NDArray[np.int16]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Regions:
    labels: Labels
    """Height x width: each pixel's region, from 0 for the largest, or BACKGROUND or OUTLINE."""
    shares: NDArray[np.float64]
    """Of the regions' whole area, falling."""
    mask_rgb: Bytes
    """The colour that marks each region in the mask."""

    def __len__(self) -> int:
        return len(self.shares)


def read_regions(path: Path | str) -> Regions:
    """Patches of one colour are one region, as two sleeves are. Transparency, and white that reaches the border, are
    background. Thin dark lines are outlines. A mask is shrunk to 1,600 pixels."""
    picture = read_image(path, longest_side=_LONGEST_SIDE)
    planes = np.ascontiguousarray(np.moveaxis(picture.rgb, -1, 0), np.int16)
    clear = np.zeros(planes.shape[1:], bool) if picture.alpha is None else picture.alpha < 128
    white = planes.min(axis=0) >= 255 - _SAME
    background = clear | ~_holes(white | clear) & white
    labels = np.where(background, BACKGROUND, _UNKNOWN).astype(np.int16)
    if background.all():
        raise InputError(f"{path} is all white or transparent. Fill each region with a flat colour of its own.")
    colours = _mark_flat_colours(planes, labels)
    if not 0 < len(colours) <= MAX_REGIONS or (labels >= 0).sum() < 0.5 * (~background).sum():
        raise InputError(
            f"{path} is not a mask of up to {MAX_REGIONS} flat colours. Fill each region with one colour, "
            "with no shading, and save it as PNG."
        )
    labels = _with_edges(labels, picture.rgb @ _LUMA, colours @ _LUMA)
    areas = np.bincount(labels[labels >= 0], minlength=len(colours))
    order = np.argsort(-areas, kind="stable")
    numbers = np.array([*np.argsort(order), OUTLINE, BACKGROUND], np.int16)
    return Regions(numbers[labels], areas[order] / areas.sum(), colours[order])


def paint(regions: Regions, colours_rgb: ArrayLike) -> Bytes:
    """Height x width x 3, on white. Region 0 takes the first colour, of 0 to 255; too few colours are used in turn."""
    colours = np.rint(np.clip(np.asarray(colours_rgb, float).reshape(-1, 3), 0, 255))
    table = np.vstack([colours[np.arange(len(regions)) % len(colours)], _INK, (255, 255, 255)]).astype(np.uint8)
    return np.take(table, regions.labels, axis=0)


def _holes(mask: Mask) -> Mask:
    """The parts that do not reach the border."""
    parts, _ = ndimage.label(np.pad(mask, 1, constant_values=True))
    holes: Mask = mask & (parts[1:-1, 1:-1] != parts[0, 0])
    return holes


def _mark_flat_colours(planes: NDArray[np.int16], labels: Labels) -> Bytes:
    """Takes the commonest colour of the flat patches, labels it, and goes on with the rest."""
    width = 2 * max(1, round(max(labels.shape) / 300)) + 1  # of the narrowest patch; outlines are thinner
    window = (1, width, width)
    spread = (ndimage.maximum_filter(planes, window) - ndimage.minimum_filter(planes, window)).max(axis=0)
    flat = (spread <= _SAME) & (labels == _UNKNOWN)
    smallest = max(1, _SMALLEST_SHARE * labels.size)
    colours: list[NDArray[np.int16]] = []
    for _ in range(4 * MAX_REGIONS):
        if flat.sum() < smallest:
            break
        pixels = planes[:, flat]
        bins = np.ravel_multi_index(tuple(pixels >> 3), (32, 32, 32))
        colour = np.median(pixels[:, bins == np.bincount(bins).argmax()], axis=1).astype(np.int16)
        near = (np.abs(planes - colour[:, None, None]).max(axis=0) <= _SAME) & (labels == _UNKNOWN)
        # A blend along an edge can match by chance, but is one pixel wide.
        patches = ndimage.binary_opening(near, np.ones((2, 2)))
        # JPEG tints the rim of a patch, which leaves flat spots in a colour that is mostly not flat.
        core = flat & (np.abs(planes - colour[:, None, None]).max(axis=0) <= _SAME // 3)
        if core.sum() >= smallest:
            labels[patches | core] = len(colours)
            colours.append(colour)
        flat &= ~near
    return np.array(colours, np.uint8)


def _with_edges(labels: Labels, luma: NDArray[np.floating], region_luma: NDArray[np.floating]) -> Labels:
    """A pixel of no flat colour joins its nearest region, unless it is darker than any blend of those around it."""
    unknown = labels == _UNKNOWN
    nearest = ndimage.distance_transform_edt(unknown, return_distances=False, return_indices=True)
    filled: Labels = labels[tuple(nearest)]
    darkest = ndimage.minimum_filter(np.append(region_luma, 255)[filled], 5)
    filled[unknown & (luma < 0.6 * darkest)] = OUTLINE
    return filled
