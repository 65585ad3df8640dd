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
_LIP = 0.07
_FOOT = 0.89
_TRIMS = ((0, 0.335), (0.365, 0.378), (0.825, 1))
"""The depths that take the second glaze: neck, a line on the shoulder, and foot."""
_TILT = 0.16
"""How much of a circle's depth shows, seen from a little above."""
_LIGHT = np.array([-0.45, 0.5, 0.74])
_GAMMA = 2.2


class _Layers(NamedTuple):
    """What each pixel takes, in linear light, of the two glazes, of the ground, and of the window's reflection."""

    body: Floats
    trim: Floats
    ground: Floats
    gloss: Floats


def vessel(colours_rgb: ArrayLike, height: int, ground_rgb: ArrayLike) -> Bytes:
    """Render the vase as height x width x 3. The body takes the first colour, of 0 to 255, and the trim the last."""
    glazes = (np.asarray(colours_rgb, float).reshape(-1, 3) / 255) ** _GAMMA
    ground = (np.asarray(ground_rgb) / 255) ** _GAMMA
    sources = np.array([glazes[0], glazes[-1], ground, np.ones(3)])
    linear = (np.dstack(_layers(height)) @ sources).clip(0, 1)
    return np.asarray(np.rint(255 * linear ** (1 / _GAMMA)), np.uint8)


def _profile(depths: Floats) -> tuple[Floats, Floats]:
    """Give the vase's radius and its slope at these depths, from the polygon with its corners rounded."""
    fine = np.linspace(0, 1, 1001)
    window = np.hanning(181) / np.hanning(181).sum()
    polygon = np.interp(fine, *_PROFILE.T)
    radii = np.convolve(np.pad(polygon, 90, "edge"), window, "valid")
    return np.interp(depths, fine, radii), np.interp(depths, fine, np.gradient(radii, fine))


@lru_cache(maxsize=4)
def _layers(height: int) -> _Layers:
    """Render the layers on a finer grid and average them down, which smooths the edges.

    `x` runs from the vase's axis and `y` down from the top, both as shares of the picture's height.
    """
    width = round(ASPECT * height)
    fineness = 3 if height < 200 else 2
    y, from_left = (np.indices((height * fineness, width * fineness)) + 0.5) / (height * fineness)
    x = from_left - width / height / 2
    depth = _wall_depth(x, y)
    radius, slope = _profile(depth)
    (lip_radius, foot_radius), _ = _profile(np.array([_LIP, _FOOT]))
    from_mouth = np.hypot(x, (y - _LIP) / _TILT) / lip_radius

    is_wall = (np.abs(x) < radius) & (depth >= _LIP) & (depth <= _FOOT)
    is_top = from_mouth < 1
    is_at_trim_depth = np.any([(top <= depth) & (depth < bottom) for top, bottom in _TRIMS], axis=0)
    is_trim = is_top | (is_wall & is_at_trim_depth)

    wall_shade, wall_gloss = _light_on_wall((x / radius).clip(-1, 1), slope)
    inside_shade = 0.16 + 0.3 * (x / lip_radius + 1) ** 2 / 4
    top_shade = np.where(from_mouth > 0.84, 1.05, inside_shade)  # the rim is bright
    shade = np.where(is_top, top_shade, wall_shade)
    layers = _Layers(
        body=np.where(is_wall & ~is_trim, shade, 0),
        trim=np.where(is_trim, shade, 0),
        ground=np.where(is_wall | is_top, 0, 1 - _shadow(x, y, foot_radius)),
        gloss=np.where(is_wall & ~is_top, wall_gloss, 0),
    )
    return _Layers(*(layer.reshape(height, fineness, width, fineness).mean(axis=(1, 3)) for layer in layers))


def _wall_depth(x: Floats, y: Floats) -> Floats:
    """Find the depth of the ring of wall that each point shows. A ring's near side hangs lower than its centre."""
    radius, _ = _profile(y[:, :1])
    near_side_y = y + _TILT * np.sqrt(np.maximum(radius**2 - x**2, 0))
    depths = y[:, 0]
    return np.column_stack([np.interp(depths, column, depths) for column in np.maximum.accumulate(near_side_y).T])


def _light_on_wall(across: Floats, slope: Floats) -> tuple[Floats, Floats]:
    """Give the wall's diffuse shade and its gloss. `across` runs from -1 at its left edge to 1 at its right."""
    normals = np.dstack([across, slope, np.sqrt(1 - across**2)]) / np.hypot(1, slope)[..., None]
    facing_light = ((normals @ _LIGHT + 0.2) / 1.2).clip(0)
    shade = 0.26 + 0.82 * facing_light**1.3 + 0.1 * across.clip(0) ** 4
    window = np.exp(-(((across + 0.45) / 0.07) ** 2) - ((normals[..., 1] - 0.3) / 0.3) ** 2)
    grazing = (1 - normals[..., 2]) ** 3
    return shade, 0.36 * window + 0.06 * grazing


def _shadow(x: Floats, y: Floats, foot_radius: float) -> Floats:
    """Give the share of light that the ground loses: to a soft shadow, and to a tight one around the foot."""
    soft = 0.45 * np.exp(-(((x - 0.05) / 0.16) ** 2 + ((y - _FOOT) / 0.036) ** 2))
    tight = 0.4 * np.exp(-((np.hypot(x, (y - _FOOT) / _TILT / 1.2) / foot_radius / 1.08) ** 8))
    return np.asarray(soft + tight)
