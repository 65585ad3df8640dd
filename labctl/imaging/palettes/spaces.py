"""sRGB of 0 to 255 as CIELAB, HSV and hex, and distances between such colours."""

import numpy as np
from numpy.typing import ArrayLike

from ...light.differences import delta_e00, srgb_to_hsv, srgb_to_lab
from ...light.distances import squared_distances
from ...spectrum import Floats


def cielab(rgb: ArrayLike) -> Floats:
    """Convert to CIELAB under D65, for the 2-degree observer."""
    return srgb_to_lab(np.asarray(rgb, float) / 255)


def hsv(rgb: Floats) -> Floats:
    """Convert to rows of hue in degrees, and saturation and value of 0 to 1."""
    return np.asarray(srgb_to_hsv(rgb / 255) * [360, 1, 1])


def hex_code(rgb: ArrayLike) -> str:
    return f"#{np.rint(rgb).astype(np.uint8).tobytes().hex()}"


def differences(rgb: Floats, other_rgb: Floats) -> Floats:
    """Give the CIEDE2000 of each of the first from each of the others."""
    return delta_e00(cielab(rgb)[:, None], cielab(other_rgb)[None])


def distances(points: Floats, others: Floats) -> Floats:
    """Give the Euclidean distance of each of the first from each of the others."""
    return np.asarray(np.sqrt(np.maximum(squared_distances(points, others), 0)))
