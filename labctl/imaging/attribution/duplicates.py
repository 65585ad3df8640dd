"""Finding one picture twice, though it was resized, recompressed, recoloured, trimmed, mirrored or turned.

A picture's layout is the low end of its cosine transform, in grey. Layouts find likely pairs and align them. Their
detail must then agree all over, since two fans or robes on a white ground have one layout.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy.ndimage import gaussian_filter

from .spaces import Array

_SIDE = 96
_ORDERS = np.arange(10)
_TRIMS = list(product((0, 0.05, 0.1), repeat=2))
"""The shares that may have been cut from the two ends of one axis."""
_INSET = 0.08  # frames and mounts look alike
_TILE_PX = 8
_TILES = 9  # along each side
_SLIP_PX = 2
# Correlations.
_LAYOUTS_ALIKE = 0.8
_DETAILS_ALIKE = 0.75

_LEAST_COSINES = 4
_FAINTEST = 1.5  # in grey levels
_MOST_TRIED = 6
_AT_ONCE = 16


def thumbnail(image: Image.Image) -> Array:
    """Reduce an image to the small grey square that `copies` compares."""
    return np.asarray(image.convert("L").resize((_SIDE, _SIDE), Image.Resampling.BICUBIC))


def copies(thumbnails: Array, others: Array) -> Iterator[tuple[int, int]]:
    """Yield the pairs of rows in which a thumbnail, perhaps trimmed, is the other."""
    orientations = [np.rot90(face, turns, (1, 2)) for face in (others, others[:, ::-1]) for turns in range(4)]
    untrimmed = _cosines(0, 0)[None]
    other_layouts = np.concatenate([_layouts(oriented, untrimmed)[:, 0] for oriented in orientations])
    windows = np.array([_cosines(before, after) for before, after in _TRIMS])
    for start in range(0, len(thumbnails), _AT_ONCE):
        for row, layouts in enumerate(_layouts(thumbnails[start : start + _AT_ONCE], windows), start):
            correlations = (layouts @ other_layouts.T).reshape(-1, len(others))
            for other in _confirmed(thumbnails[row], orientations, correlations):
                yield row, other


def _confirmed(grey: Array, orientations: list[Array], correlations: Array) -> Iterator[int]:
    """Yield the rows of the others whose layout is like this thumbnail's, and whose detail then agrees.

    `correlations` is alignment by other. An alignment is a trim down, a trim across, and an orientation.
    """
    best = correlations.max(axis=0)
    likely = min(_MOST_TRIED, np.count_nonzero(best > _LAYOUTS_ALIKE))
    alignments = (len(_TRIMS), len(_TRIMS), len(orientations))
    for other in np.argsort(-best)[:likely]:
        down, across, orientation = np.unravel_index(correlations[:, other].argmax(), alignments)
        own_detail = _detail(grey, _TRIMS[down], _TRIMS[across])
        other_detail = _detail(orientations[orientation][other])
        if _agreement(own_detail, other_detail) > _DETAILS_ALIKE:
            yield int(other)


def _cosines(before: float, after: float) -> Array:
    """Integrate each order's cosine over each pixel, in a window that need not end between pixels."""
    edges = (np.linspace(0, 1, _SIDE + 1) - before) / (1 - before - after)
    edges = np.clip((edges - _INSET) / (1 - 2 * _INSET), 0, 1)
    return np.diff(edges * np.sinc(_ORDERS[:, None] * edges)).astype(np.float32)


def _layouts(thumbnails: Array, windows: Array) -> Array:
    """Compute each thumbnail's layout, of unit length, for each pair of windows.

    It is zero for a plain or striped field, which any other would match.
    """
    spectra = np.einsum("aiy,nyx,bjx->nabij", windows, thumbnails.astype(np.float32), windows, optimize=True)
    spectra *= np.hypot(_ORDERS[:, None], _ORDERS)  # or light above and dark below would outweigh all else
    spectra = spectra.reshape(len(thumbnails), len(windows) ** 2, -1)
    layouts = spectra / np.maximum(np.linalg.norm(spectra, axis=-1, keepdims=True), _FAINTEST)
    # If n cosines share a layout equally, their fourth powers sum to 1/n.
    has_enough_cosines = _LEAST_COSINES * (layouts**4).sum(axis=-1, keepdims=True) < 1
    return np.where(has_enough_cosines, layouts, 0)


def _detail(grey: Array, down: tuple[float, ...] = (0, 0), across: tuple[float, ...] = (0, 0)) -> Array:
    """Trim a thumbnail and keep its fine detail, over the tiles and a rim that they can slip into."""
    left, top, right, bottom = _SIDE * np.array([across[0], down[0], 1 - across[1], 1 - down[1]])
    side = _TILE_PX * (_TILES + 1)
    image = Image.fromarray(np.ascontiguousarray(grey, np.float32))
    values = np.asarray(image.resize((side, side), Image.Resampling.BICUBIC, (left, top, right, bottom)))
    band_passed = np.asarray(gaussian_filter(values, 0.7) - gaussian_filter(values, 2))
    margin = _TILE_PX // 2 - _SLIP_PX
    return band_passed[margin:-margin, margin:-margin]


def _agreement(one: Array, other: Array) -> float:
    """Give the correlation that three quarters of the tiles reach, each at its best slip. Blank tiles do not count."""
    side = _TILE_PX * _TILES
    tiled = (_TILES, _TILE_PX, _TILES, _TILE_PX)
    slipped = sliding_window_view(one, (side, side)).reshape(-1, *tiled)
    tiles = other[_SLIP_PX:-_SLIP_PX, _SLIP_PX:-_SLIP_PX].reshape(tiled)
    norms = _tile_norms(tiles)
    slipped_norms = _tile_norms(slipped)
    correlations = ((slipped * tiles).sum(axis=(2, 4)) / norms / slipped_norms).max(axis=0)
    unslipped_norms = slipped_norms[len(slipped) // 2]
    is_drawn = np.maximum(norms, unslipped_norms) > _FAINTEST * _TILE_PX
    if not is_drawn.any():
        return 0
    return float(np.percentile(correlations[is_drawn], 25))


def _tile_norms(tiles: Array) -> Array:
    return np.asarray(np.sqrt((tiles**2).sum(axis=(-3, -1))) + 1e-6)
