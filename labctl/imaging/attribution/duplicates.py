"""Finds one picture twice, though it was resized, recompressed, recoloured, trimmed, mirrored or turned.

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

_SIDE, _ORDERS = 96, np.arange(10)
_TRIMS = list(product((0, 0.05, 0.1), repeat=2))
_INSET = 0.08  # frames and mounts look alike
_TILE, _TILES, _SLIP = 8, 9, 2
_LAYOUTS_ALIKE, _DETAILS_ALIKE = 0.8, 0.75  # correlations
_LEAST_COSINES = 4
_FAINTEST = 1.5  # in grey levels
_MOST_TRIED = 6
_AT_ONCE = 16


def thumbnail(image: Image.Image) -> Array:
    return np.asarray(image.convert("L").resize((_SIDE, _SIDE), Image.Resampling.BICUBIC))


def copies(thumbnails: Array, others: Array) -> Iterator[tuple[int, int]]:
    """The pairs of rows in which a thumbnail, perhaps trimmed, is the other."""
    turned = [np.rot90(side, turns, (1, 2)) for side in (others, others[:, ::-1]) for turns in range(4)]
    wholes = np.concatenate([_layouts(each, _cosines(0, 0)[None])[:, 0] for each in turned])
    windows = np.array([_cosines(*trims) for trims in _TRIMS])
    for start in range(0, len(thumbnails), _AT_ONCE):
        for row, layouts in enumerate(_layouts(thumbnails[start : start + _AT_ONCE], windows), start):
            alike = (layouts @ wholes.T).reshape(-1, len(others))
            best = alike.max(axis=0)
            for other in np.argsort(-best)[: min(_MOST_TRIED, np.count_nonzero(best > _LAYOUTS_ALIKE))]:
                down, across, turn = np.unravel_index(alike[:, other].argmax(), (len(_TRIMS), len(_TRIMS), len(turned)))
                details = _detail(thumbnails[row], _TRIMS[down], _TRIMS[across]), _detail(turned[turn][other])
                if _agreement(*details) > _DETAILS_ALIKE:
                    yield row, int(other)


def _cosines(before: float, after: float) -> Array:
    """Each order's integral over each pixel, in a window that need not end between pixels."""
    edges = (np.linspace(0, 1, _SIDE + 1) - before) / (1 - before - after)
    edges = np.clip((edges - _INSET) / (1 - 2 * _INSET), 0, 1)
    return np.diff(edges * np.sinc(_ORDERS[:, None] * edges)).astype(np.float32)


def _layouts(thumbnails: Array, windows: Array) -> Array:
    """Of unit length, for each pair of windows. Zero for a plain or striped field, which any other would match."""
    spectra = np.einsum("aiy,nyx,bjx->nabij", windows, thumbnails.astype(np.float32), windows, optimize=True)
    spectra *= np.hypot(_ORDERS[:, None], _ORDERS)  # or light above and dark below would outweigh all else
    spectra = spectra.reshape(len(thumbnails), len(windows) ** 2, -1)
    layouts = spectra / np.maximum(np.linalg.norm(spectra, axis=-1, keepdims=True), _FAINTEST)
    return np.where(_LEAST_COSINES * (layouts**4).sum(axis=-1, keepdims=True) < 1, layouts, 0)


def _detail(grey: Array, down: tuple[float, ...] = (0, 0), across: tuple[float, ...] = (0, 0)) -> Array:
    left, top, right, bottom = _SIDE * np.array([across[0], down[0], 1 - across[1], 1 - down[1]])
    side = _TILE * (_TILES + 1)
    image = Image.fromarray(np.ascontiguousarray(grey, np.float32))
    values = np.asarray(image.resize((side, side), Image.Resampling.BICUBIC, (left, top, right, bottom)))
    margin = _TILE // 2 - _SLIP
    return np.asarray(gaussian_filter(values, 0.7) - gaussian_filter(values, 2))[margin:-margin, margin:-margin]


def _agreement(one: Array, other: Array) -> float:
    """The correlation that three quarters of the tiles reach, each at its best slip. Blank tiles do not count."""
    slipped = sliding_window_view(one, (_TILE * _TILES,) * 2).reshape(-1, _TILES, _TILE, _TILES, _TILE)
    tiles = other[_SLIP:-_SLIP, _SLIP:-_SLIP].reshape(_TILES, _TILE, _TILES, _TILE)
    norms, slipped_norms = (np.sqrt((each**2).sum(axis=(-3, -1))) + 1e-6 for each in (tiles, slipped))
    correlations = ((slipped * tiles).sum(axis=(2, 4)) / norms / slipped_norms).max(axis=0)
    drawn = np.maximum(norms, slipped_norms[len(slipped) // 2]) > _FAINTEST * _TILE
    return float(np.percentile(correlations[drawn], 25)) if drawn.any() else 0
