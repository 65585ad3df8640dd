"""A designer's mask, in which each flat colour is a region, and painting it anew."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from ..errors import InputError
from ..formats.images import Bytes, read_image

# Labels of pixels that lie in no region.
BACKGROUND = -1
OUTLINE = -2
_UNKNOWN = -3

MAX_REGIONS = 64
_LONGEST_SIDE = 1600
_SAME = 12
"""How far, in any channel, JPEG noise takes a pixel from its flat colour."""
_TINT = 90
"""How far, in any channel, JPEG tints the rim of a patch."""
_FLAT_SHARE = 0.6
"""Of a colour's pixels, the share that must lie at flat spots for it to be no tint."""
_DARK = 110
_SMALLEST_SHARE = 1e-4
_INK = (40, 40, 40)
_WHITE = (255, 255, 255)
_LUMA = np.array([0.3, 0.59, 0.11], np.float32)

Labels = NDArray[np.int16]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Regions:
    """The regions of a mask."""

    labels: Labels
    """Height x width: each pixel's region, from 0 for the largest, or BACKGROUND or OUTLINE."""
    shares: NDArray[np.float64]
    """Of the regions' whole area, falling."""
    mask_rgb: Bytes
    """The colour that marks each region in the mask."""

    def __len__(self) -> int:
        return len(self.shares)


def read_regions(path: Path | str) -> Regions:
    """Read a mask, shrunk to 1,600 pixels, and find its regions.

    Patches of one colour are one region, as two sleeves are. Transparency, and white that reaches the border, are
    background. Thin dark lines are outlines.
    """
    picture = read_image(path, longest_side=_LONGEST_SIDE)
    planes = np.ascontiguousarray(np.moveaxis(picture.rgb, -1, 0), np.int16)
    clear = np.zeros(planes.shape[1:], bool) if picture.alpha is None else picture.alpha < 128
    white = planes.min(axis=0) >= 255 - _SAME
    background = clear | (white & ~_holes(white | clear))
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
    # OUTLINE and BACKGROUND are negative, so as indices they find themselves at the end.
    numbers = np.array([*np.argsort(order), OUTLINE, BACKGROUND], np.int16)
    return Regions(numbers[labels], areas[order] / areas.sum(), colours[order])


def paint(regions: Regions, colours_rgb: ArrayLike) -> Bytes:
    """Paint the regions on white, as height x width x 3.

    Region 0 takes the first colour, of 0 to 255. Too few colours are used in turn.
    """
    colours = np.rint(np.clip(np.asarray(colours_rgb, float).reshape(-1, 3), 0, 255))
    by_region = colours[np.arange(len(regions)) % len(colours)]
    table = np.vstack([by_region, _INK, _WHITE]).astype(np.uint8)  # the last two are OUTLINE's and BACKGROUND's
    return np.take(table, regions.labels, axis=0)


def _holes(mask: Mask) -> Mask:
    """Mark the parts that do not reach the border."""
    parts, _ = ndimage.label(np.pad(mask, 1, constant_values=True))
    holes: Mask = mask & (parts[1:-1, 1:-1] != parts[0, 0])
    return holes


def _mark_flat_colours(planes: NDArray[np.int16], labels: Labels) -> Bytes:
    """Label the commonest colour of the flat patches, go on with the rest, and give the colours that were labelled."""
    width = 2 * max(1, round(max(labels.shape) / 300)) + 1
    least_pixels = max(1, _SMALLEST_SHARE * labels.size)
    flat = _flat_pixels(planes, width) & (labels == _UNKNOWN)
    colours: list[ArrayLike] = []
    for _ in range(4 * MAX_REGIONS):
        if flat.sum() < least_pixels:
            break
        colour = _commonest_colour(planes[:, flat])
        apart = np.abs(planes - colour[:, None, None]).max(axis=0)
        near = (apart <= _SAME) & (labels == _UNKNOWN)
        core = flat & (apart <= _SAME // 3)
        # JPEG tints the rim of a patch. A tint has a few flat spots, and a region of a like colour is mostly flat.
        is_like_known = np.abs(np.array([*colours, _WHITE]) - colour).max(axis=1).min() < _TINT
        is_tint = is_like_known and (ndimage.maximum_filter(core, width) & near).sum() < _FLAT_SHARE * near.sum()
        if core.sum() >= least_pixels and not is_tint:
            labels[_patches(near, core, least_pixels)] = len(colours)
            colours.append(colour)
        flat &= apart > _SAME
    return np.array(colours, np.uint8)


def _flat_pixels(planes: NDArray[np.int16], width: int) -> Mask:
    """Mark the pixels in an even patch of this width. A dark patch needs twice that, or is an outline."""
    in_broad_patch = _spread(planes, width) <= _SAME
    in_piping = _spread(planes, 3) == 0
    is_light = planes.max(axis=0) > _DARK
    in_dark_patch: Mask = ndimage.minimum_filter(in_broad_patch, width)
    return np.asarray(np.where(is_light, in_broad_patch | in_piping, in_dark_patch))


def _commonest_colour(pixels: NDArray[np.int16]) -> NDArray[np.int16]:
    """Give the median of the fullest bin, of 32 in each channel, from pixels as channel by pixel."""
    bins = np.ravel_multi_index(tuple(pixels >> 3), (32, 32, 32))
    fullest = np.bincount(bins).argmax()
    return np.asarray(np.quantile(pixels[:, bins == fullest], 0.5, axis=1, method="lower"))


def _patches(near: Mask, core: Mask, least_pixels: float) -> Mask:
    """Mark a colour's patches. A blend along an edge can be near the colour by chance, but is thin or short."""
    parts, _ = ndimage.label(ndimage.binary_opening(near, np.ones((2, 2))))
    is_large = np.bincount(parts.ravel()) >= least_pixels
    has_core = np.bincount(parts.ravel(), core.ravel()) > 0
    is_patch = is_large | has_core
    return np.asarray((is_patch[parts] & (parts > 0)) | core)


def _spread(planes: NDArray[np.int16], width: int) -> NDArray[np.int16]:
    """Give the range of levels around each pixel, in the channel where it is largest."""
    window = (1, width, width)
    return np.asarray((ndimage.maximum_filter(planes, window) - ndimage.minimum_filter(planes, window)).max(axis=0))


def _with_edges(labels: Labels, luma: NDArray[np.floating], region_luma: NDArray[np.floating]) -> Labels:
    """Join each unlabelled pixel to its nearest region, or to the outline if no blend of those around is as dark."""
    unknown = labels == _UNKNOWN
    nearest = ndimage.distance_transform_edt(unknown, return_distances=False, return_indices=True)
    filled: Labels = labels[tuple(nearest)]
    darkest = ndimage.minimum_filter(np.append(region_luma, 255)[filled], 5)
    filled[unknown & (luma < 0.6 * darkest)] = OUTLINE
    return filled
