"""Colour differences, and conversions among CIELAB, sRGB and HSV. The last axis is a colour; the rest broadcast.

All of labctl uses these. They need only numpy: colour-science, against which they are tested, takes a second to import.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..spectrum import Floats

# sRGB's primaries and white, from IEC 61966-2-1.
_PRIMARIES_XYZ = np.array([[0.64, 0.30, 0.15], [0.33, 0.60, 0.06], [0.03, 0.10, 0.79]])
_WHITE_XYZ = np.array([0.3127, 0.3290, 0.3583]) / 0.3290
_RGB_TO_XYZ = _PRIMARIES_XYZ * np.linalg.solve(_PRIMARIES_XYZ, _WHITE_XYZ)
# Relative XYZ is X, Y and Z, each over the white's.
_RELATIVE_XYZ_TO_RGB = np.linalg.inv(_RGB_TO_XYZ) * _WHITE_XYZ
_RGB_TO_RELATIVE_XYZ = np.linalg.inv(_RELATIVE_XYZ_TO_RGB)
_ROUNDED_RGB_TO_RELATIVE_XYZ = _RGB_TO_XYZ.round(4) / _WHITE_XYZ[:, None]
_HALF_A_LEVEL = 0.5 / 255


def delta_e76(lab1: ArrayLike, lab2: ArrayLike) -> Floats:
    """Compute the Euclidean distance in CIELAB."""
    step = np.subtract(lab1, lab2, dtype=float)
    return np.asarray(np.sqrt(np.einsum("...i,...i", step, step)))


def delta_e00(lab1: ArrayLike, lab2: ArrayLike) -> Floats:
    """Compute CIEDE2000, with the three parametric factors at 1."""
    l1, a1, b1 = _components(lab1)
    l2, a2, b2 = _components(lab2)
    a_stretch = 1.5 - _chroma_weight((_chroma(a1, b1) + _chroma(a2, b2)) / 2) / 2
    c1, h1 = _chroma_and_hue(a_stretch * a1, b1)
    c2, h2 = _chroma_and_hue(a_stretch * a2, b2)

    # Exactly opposite hues must not be pushed over half a turn by rounding.
    wraps = np.abs(h2 - h1) > np.pi + 1e-12
    mean_hue = ((h1 + h2) / 2 + np.pi * wraps) % (2 * np.pi)
    mean_chroma = (c1 + c2) / 2
    from_grey = ((l1 + l2) / 2 - 50) ** 2
    t = 1 - 0.17 * np.cos(mean_hue - np.radians(30)) + 0.24 * np.cos(2 * mean_hue)
    t += 0.32 * np.cos(3 * mean_hue + np.radians(6)) - 0.20 * np.cos(4 * mean_hue - np.radians(63))

    in_lightness = (l2 - l1) / (1 + 0.015 * from_grey / np.sqrt(20 + from_grey))
    in_chroma = (c2 - c1) / (1 + 0.045 * mean_chroma)
    in_hue = np.where(wraps, -2, 2) * np.sqrt(c1 * c2) * np.sin((h2 - h1) / 2) / (1 + 0.015 * mean_chroma * t)
    blueness = np.exp(-(((np.degrees(mean_hue) - 275) / 25) ** 2))
    rotation = -2 * _chroma_weight(mean_chroma) * np.sin(np.pi / 3 * blueness)
    return np.asarray(np.sqrt(in_lightness**2 + in_chroma**2 + in_hue**2 + rotation * in_chroma * in_hue))


def _components(colours: ArrayLike) -> Floats:
    """Move the last axis to the front, so that it can be unpacked."""
    return np.moveaxis(np.asarray(colours, dtype=float), -1, 0)


def _chroma(a: Floats, b: Floats) -> Floats:
    return np.sqrt(a * a + b * b)


def _chroma_and_hue(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    return _chroma(a, b), np.arctan2(b, a) % (2 * np.pi)


def _chroma_weight(chroma: Floats) -> Floats:
    """Give CIEDE2000's factor that rises from 0 for a grey to 1 for a vivid colour."""
    cubed = chroma * chroma * chroma
    seventh = cubed * cubed * chroma
    return np.sqrt(seventh / (seventh + 25.0**7))


def xyz_to_lab(relative: Floats) -> Floats:
    """Convert X, Y and Z, each over the white's, to CIELAB."""
    roots = np.where(relative > (6 / 29) ** 3, np.cbrt(relative), relative * 841 / 108 + 4 / 29)
    x, y, z = np.moveaxis(roots, -1, 0)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=-1)


def srgb_to_lab(rgb: ArrayLike, *, rounded_matrix: bool = False) -> Floats:
    """Convert sRGB of 0..1 to CIELAB under D65.

    The exact matrix keeps greys neutral, and inverts `lab_to_srgb`. `rounded_matrix` takes it to four decimals, as the
    standard prints it and colour-science uses it. Saved attribution models hold features that were computed so.
    """
    encoded = np.asarray(rgb, dtype=float)
    linear = np.where(encoded > 0.04045, ((encoded + 0.055) / 1.055) ** 2.4, encoded / 12.92)
    matrix = _ROUNDED_RGB_TO_RELATIVE_XYZ if rounded_matrix else _RGB_TO_RELATIVE_XYZ
    return xyz_to_lab(linear @ matrix.T)


def encode_srgb(linear: NDArray[np.floating]) -> Floats:
    """Apply sRGB's transfer curve (IEC 61966-2-1) to linear values."""
    return np.where(linear > 0.0031308, 1.055 * np.abs(linear) ** (1 / 2.4) - 0.055, 12.92 * linear)


def lab_to_srgb(lab: ArrayLike) -> tuple[Floats, NDArray[np.bool_]]:
    """Convert CIELAB under D65 to sRGB, clipped to 0..1, and tell which colours lay outside the gamut."""
    lightness, a, b = _components(lab)
    y = (lightness + 16) / 116
    roots = np.stack([y + a / 500, y, y - b / 200], axis=-1)
    relative_xyz = np.where(roots > 6 / 29, roots**3, (roots - 4 / 29) * 108 / 841)
    linear = relative_xyz @ _RELATIVE_XYZ_TO_RGB.T
    rgb = encode_srgb(linear)
    is_outside = (np.abs(rgb - 0.5) > 0.5 + _HALF_A_LEVEL).any(axis=-1)
    return rgb.clip(0, 1), np.asarray(is_outside)


def lab_to_hex(lab: ArrayLike) -> list[str]:
    """Write each colour as #rrggbb, clipped to the gamut."""
    rgb, _ = lab_to_srgb(lab)
    levels = np.round(255 * rgb).astype(np.uint8).reshape(-1, 3)
    return [f"#{bytes(row).hex()}" for row in levels]


def srgb_to_hsv(rgb: ArrayLike) -> Floats:
    """Convert sRGB of 0..1 to hue, saturation and value of 0..1. This is `colorsys.rgb_to_hsv`, on arrays."""
    red, green, blue = _components(rgb)
    value = np.maximum(np.maximum(red, green), blue)
    span = value - np.minimum(np.minimum(red, green), blue)
    is_grey = span == 0
    with np.errstate(invalid="ignore"):  # a grey has no hue, and black no saturation
        saturation = span / value
        red_lack, green_lack, blue_lack = ((value - channel) / span for channel in (red, green, blue))
        sixths = np.select(
            [is_grey, red == value, green == value],
            [0, blue_lack - green_lack, 2 + red_lack - blue_lack],
            default=4 + green_lack - red_lack,
        )
    return np.stack([sixths / 6 % 1, np.where(is_grey, 0, saturation), value], axis=-1)
