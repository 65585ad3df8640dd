"""sRGB of 0 to 255 as CIELAB, HSV and hex, and CIEDE2000.

Tested against colour-science, whose import would take many times longer than a palette, in every worker.
"""

import colorsys
import math

import numpy as np
from numpy.typing import ArrayLike

from ...spectrum import Floats

_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
_TO_SHARES_OF_WHITE = (_TO_XYZ / _TO_XYZ.sum(axis=1, keepdims=True)).T
_TO_LAB = np.array([[0.0, 500, 0], [116, -500, 200], [0, 0, -200]])


def cielab(rgb: ArrayLike) -> Floats:
    """Under D65, for the 2-degree observer."""
    encoded = np.asarray(rgb, float) / 255
    xyz = np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4) @ _TO_SHARES_OF_WHITE
    lab: Floats = np.where(xyz > 216 / 24389, np.cbrt(xyz), xyz * 841 / 108 + 4 / 29) @ _TO_LAB - [16, 0, 0]
    return lab


def hsv(rgb: Floats) -> Floats:
    """A row for each colour: hue in degrees, and saturation and value of 0 to 1."""
    return np.array([(360 * hue, *rest) for hue, *rest in (colorsys.rgb_to_hsv(*row) for row in rgb / 255)])


def hex_code(rgb: ArrayLike) -> str:
    return f"#{np.rint(rgb).astype(np.uint8).tobytes().hex()}"


def ciede2000(lab: Floats, other: Floats) -> Floats:
    """CIE 142:2001. The two broadcast against each other."""

    def saturation(chroma: Floats) -> Floats:
        return np.sqrt(chroma**7 / (chroma**7 + 25.0**7))

    (l1, a1, b1), (l2, a2, b2) = np.moveaxis(lab, -1, 0), np.moveaxis(other, -1, 0)
    stretch = 1.5 - saturation((np.hypot(a1, b1) + np.hypot(a2, b2)) / 2) / 2
    first, second = stretch * a1 + 1j * b1, stretch * a2 + 1j * b2
    c1, c2, turn = np.abs(first), np.abs(second), np.angle(second * first.conj())
    chroma, hue, from_mid = (c1 + c2) / 2, (np.angle(first) + turn / 2) % (2 * np.pi), ((l1 + l2) / 2 - 50) ** 2
    terms = ((-0.17, 1, -30), (0.24, 2, 0), (0.32, 3, 6), (-0.2, 4, -63))
    by_hue = 1 + sum(size * np.cos(cycles * hue + math.radians(phase_deg)) for size, cycles, phase_deg in terms)
    in_lightness = (l2 - l1) / (1 + 0.015 * from_mid / np.sqrt(20 + from_mid))
    in_chroma = (c2 - c1) / (1 + 0.045 * chroma)
    in_hue = 2 * np.sqrt(c1 * c2) * np.sin(turn / 2) / (1 + 0.015 * chroma * by_hue)
    rotation = -2 * saturation(chroma) * np.sin(np.pi / 3 * np.exp(-(((np.degrees(hue) - 275) / 25) ** 2)))
    difference: Floats = np.sqrt(in_lightness**2 + in_chroma**2 + in_hue**2 + rotation * in_chroma * in_hue)
    return difference


def differences(rgb: Floats, other_rgb: Floats) -> Floats:
    """CIEDE2000 of each of the first from each of the others."""
    return ciede2000(cielab(rgb)[:, None], cielab(other_rgb)[None])


def distances(points: Floats, others: Floats) -> Floats:
    """Euclidean, of each of the first from each of the others."""
    squares = (points**2).sum(axis=1)[:, None] - 2 * points @ others.T + (others**2).sum(axis=1)
    return np.asarray(np.sqrt(np.maximum(squares, 0)))
