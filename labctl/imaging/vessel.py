"""A glazed vase, turned from a profile and lit by one soft window. Its lit flank has the glaze's own colour."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..formats.images import Bytes
from ..spectrum import Floats

ASPECT = 0.75
"""The picture's width over its height."""
# From the top down: a depth and a radius, as shares of the picture's height.
_PROFILE = np.array(
    [
        (0.000, 0.200), (0.070, 0.112), (0.130, 0.068), (0.200, 0.056), (0.270, 0.078), (0.340, 0.186),
        (0.420, 0.268), (0.510, 0.290), (0.620, 0.262), (0.730, 0.200), (0.830, 0.122), (1.000, 0.140),
    ]
)  # fmt: skip
_LIP, _FOOT = 0.07, 0.89
_TRIMS = ((0, 0.335), (0.365, 0.378), (0.825, 1))
"""The depths that take the second glaze: neck, a line on the shoulder, and foot."""
_TILT = 0.16
"""How much of a circle's depth shows, seen from a little above."""
_LIGHT = np.array([-0.45, 0.5, 0.74])
_GAMMA = 2.2
_FINENESS = 3


class _Layers(NamedTuple):
    """What each pixel takes, in linear light, of the two glazes, of the ground, and of the window's reflection."""

    body: Floats
    trim: Floats
    ground: Floats
    gloss: Floats


def vessel(colours_rgb: ArrayLike, height: int, ground_rgb: ArrayLike) -> Bytes:
    """Height x width x 3. The body takes the first colour, of 0 to 255, and the trim the last."""
    glazes, layers = (np.asarray(colours_rgb, float).reshape(-1, 3) / 255) ** _GAMMA, _layers(height)
    sources = np.array([glazes[0], glazes[-1], (np.asarray(ground_rgb) / 255) ** _GAMMA, np.ones(3)])
    return np.asarray(np.rint(255 * (np.dstack(layers) @ sources).clip(0, 1) ** (1 / _GAMMA)), np.uint8)


def _profile(depths: Floats) -> tuple[Floats, Floats]:
    """The radius, and its slope, of the polygon with its corners rounded."""
    fine = np.linspace(0, 1, 1001)
    window = np.hanning(181) / np.hanning(181).sum()
    radii = np.convolve(np.pad(np.interp(fine, *_PROFILE.T), 90, "edge"), window, "valid")
    return np.interp(depths, fine, radii), np.interp(depths, fine, np.gradient(radii, fine))


@lru_cache(maxsize=4)
def _layers(height: int) -> _Layers:
    width, lip, foot = round(ASPECT * height), _LIP, _FOOT
    fineness = _FINENESS if height < 200 else 2
    rows, columns = (np.indices((height * fineness, width * fineness)) + 0.5) / (height * fineness)
    x = columns - width / height / 2
    # A ring's near side hangs lower in the picture than its centre.
    hung = rows + _TILT * np.sqrt(np.maximum(_profile(rows[:, :1])[0] ** 2 - x**2, 0))
    depth = np.column_stack([np.interp(rows[:, 0], each, rows[:, 0]) for each in np.maximum.accumulate(hung).T])
    radius, slope = _profile(depth)
    (lip_radius, foot_radius), _ = _profile(np.array([lip, foot]))
    from_mouth = np.hypot(x, (rows - lip) / _TILT) / lip_radius
    is_wall, is_top = (np.abs(x) < radius) & (lip <= depth) & (depth <= foot), from_mouth < 1
    across = (x / radius).clip(-1, 1)
    normals = np.dstack([across, slope, np.sqrt(1 - across**2)]) / np.hypot(1, slope)[..., None]
    shade = 0.26 + 0.82 * ((normals @ _LIGHT + 0.2) / 1.2).clip(0) ** 1.3 + 0.1 * across.clip(0) ** 4
    window = np.exp(-(((across + 0.45) / 0.07) ** 2) - ((normals[..., 1] - 0.3) / 0.3) ** 2)
    gloss = (0.36 * window + 0.06 * (1 - normals[..., 2]) ** 3) * (is_wall & ~is_top)
    shade = np.where(is_top, np.where(from_mouth > 0.84, 1.05, 0.16 + 0.3 * (x / lip_radius + 1) ** 2 / 4), shade)
    is_trim = is_top | (is_wall & np.any([(top <= depth) & (depth < bottom) for top, bottom in _TRIMS], axis=0))
    shadow = 0.45 * np.exp(-(((x - 0.05) / 0.16) ** 2 + ((rows - foot) / 0.036) ** 2))
    shadow += 0.4 * np.exp(-((np.hypot(x, (rows - foot) / _TILT / 1.2) / foot_radius / 1.08) ** 8))
    layers = [shade * (is_wall & ~is_trim), shade * is_trim, (1 - shadow) * ~(is_wall | is_top), gloss]
    return _Layers(*(each.reshape(height, fineness, width, fineness).mean(axis=(1, 3)) for each in layers))
