"""Differences between CIELAB colours, and their look on a screen. The last axis is L*, a* and b*; the rest broadcast.

They need only numpy: colour-science, against which they are tested, takes a second to import.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..spectrum import Floats

_PRIMARIES_XYZ = np.array([[0.64, 0.30, 0.15], [0.33, 0.60, 0.06], [0.03, 0.10, 0.79]])
_WHITE_XYZ = np.array([0.3127, 0.3290, 0.3583]) / 0.3290
"""These two are sRGB's, from IEC 61966-2-1."""
_RELATIVE_XYZ_TO_RGB = np.linalg.inv(_PRIMARIES_XYZ * np.linalg.solve(_PRIMARIES_XYZ, _WHITE_XYZ)) * _WHITE_XYZ
_HALF_A_LEVEL = 0.5 / 255


def delta_e76(lab1: ArrayLike, lab2: ArrayLike) -> Floats:
    step = np.subtract(lab1, lab2, dtype=float)
    return np.asarray(np.sqrt(np.einsum("...i,...i", step, step)))


def delta_e00(lab1: ArrayLike, lab2: ArrayLike) -> Floats:
    """CIEDE2000, with the three parametric factors at 1."""
    (l1, a1, b1), (l2, a2, b2) = (np.moveaxis(np.asarray(lab, dtype=float), -1, 0) for lab in (lab1, lab2))
    stretch = 1.5 - _vividness((_length(a1, b1) + _length(a2, b2)) / 2) / 2
    a1, a2 = stretch * a1, stretch * a2
    c1, c2 = _length(a1, b1), _length(a2, b2)
    h1, h2 = (np.arctan2(b, a) % (2 * np.pi) for a, b in ((a1, b1), (a2, b2)))
    # Exactly opposite hues must not be pushed over half a turn by rounding.
    wraps = np.abs(h2 - h1) > np.pi + 1e-12
    hue, chroma, from_grey = ((h1 + h2) / 2 + np.pi * wraps) % (2 * np.pi), (c1 + c2) / 2, ((l1 + l2) / 2 - 50) ** 2
    ripple = 1 - 0.17 * np.cos(hue - np.radians(30)) + 0.24 * np.cos(2 * hue)
    ripple += 0.32 * np.cos(3 * hue + np.radians(6)) - 0.20 * np.cos(4 * hue - np.radians(63))
    in_lightness = (l2 - l1) / (1 + 0.015 * from_grey / np.sqrt(20 + from_grey))
    in_chroma = (c2 - c1) / (1 + 0.045 * chroma)
    in_hue = np.where(wraps, -2, 2) * np.sqrt(c1 * c2) * np.sin((h2 - h1) / 2) / (1 + 0.015 * chroma * ripple)
    rotation = -2 * _vividness(chroma) * np.sin(np.pi / 3 * np.exp(-(((np.degrees(hue) - 275) / 25) ** 2)))
    return np.asarray(np.sqrt(in_lightness**2 + in_chroma**2 + in_hue**2 + rotation * in_chroma * in_hue))


def _length(a: Floats, b: Floats) -> Floats:
    return np.sqrt(a * a + b * b)


def _vividness(chroma: Floats) -> Floats:
    cubed = chroma * chroma * chroma
    seventh = cubed * cubed * chroma
    return np.sqrt(seventh / (seventh + 25.0**7))


def lab_to_hex(lab: ArrayLike) -> list[str]:
    """Each colour as #rrggbb, clipped to the gamut."""
    levels = np.round(255 * lab_to_srgb(lab)[0]).astype(np.uint8).reshape(-1, 3)
    return [f"#{bytes(row).hex()}" for row in levels]


def srgb_to_lab(rgb: ArrayLike) -> Floats:
    """From 0..1, to CIELAB under D65."""
    encoded = np.asarray(rgb, dtype=float)
    linear = np.where(encoded > 0.04045, ((encoded + 0.055) / 1.055) ** 2.4, encoded / 12.92)
    return xyz_to_lab(linear @ np.linalg.inv(_RELATIVE_XYZ_TO_RGB).T)


def xyz_to_lab(relative: Floats) -> Floats:
    """From X, Y and Z, each over the white's."""
    x, y, z = np.moveaxis(np.where(relative > (6 / 29) ** 3, np.cbrt(relative), relative * 841 / 108 + 4 / 29), -1, 0)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=-1)


def lab_to_srgb(lab: ArrayLike) -> tuple[Floats, NDArray[np.bool_]]:
    """From CIELAB under D65: sRGB clipped to 0..1, and for each colour whether it lay outside the gamut."""
    lightness, a, b = np.moveaxis(np.asarray(lab, dtype=float), -1, 0)
    y = (lightness + 16) / 116
    roots = np.stack([y + a / 500, y, y - b / 200], axis=-1)
    linear = np.where(roots > 6 / 29, roots**3, (roots - 4 / 29) * 108 / 841) @ _RELATIVE_XYZ_TO_RGB.T
    rgb = np.where(linear > 0.0031308, 1.055 * np.abs(linear) ** (1 / 2.4) - 0.055, 12.92 * linear)
    return rgb.clip(0, 1), np.asarray((np.abs(rgb - 0.5) > 0.5 + _HALF_A_LEVEL).any(axis=-1))
