"""The colours of surfaces."""

import numpy as np
from numpy.typing import ArrayLike

from ..spectrum import GRID_NM, Floats, Reflectance, reflectance_on
from . import tables, white

_SAMPLES = [4, 14, 20, 30, 41, 51, 59, 68, 76, 80, 89, 95]
"""Of TM-30's, once around the hues."""
_DIMMED = 0.7


def swatches(spectrum: ArrayLike) -> list[str]:
    """A few surfaces in sRGB, for an eye that is adapted to the light."""
    return srgb(_DIMMED * tables.evaluation_samples()[_SAMPLES], np.asarray(spectrum, dtype=float))


def srgb(reflectances: Floats, light: Floats) -> list[str]:
    """As #rrggbb, clipped to the gamut."""
    import colour

    functions = tables.matching_functions(2)
    xyz = (reflectances * light) @ functions / (light @ functions[:, 1])
    rgb = np.clip(colour.XYZ_to_sRGB(xyz, white.xy(light)), 0, 1)
    return [f"#{bytes(row).hex()}" for row in np.round(255 * rgb).astype(np.uint8)]


def tristimulus(
    wavelength_nm: Floats, reflectances: Floats, illuminant: str = "D65", observer_deg: tables.ObserverDeg = 10
) -> tuple[Floats, Floats]:
    """XYZ, with 100 for the Y of a perfect white, and CIELAB."""
    import colour

    weights = tables.illuminant(illuminant)[:, None] * tables.matching_functions(observer_deg)
    white_xyz = weights.sum(axis=0)
    xyz = reflectance_on(GRID_NM, wavelength_nm, reflectances) @ weights / white_xyz[1]
    return 100 * xyz, colour.XYZ_to_Lab(xyz, colour.XYZ_to_xy(white_xyz))


def cielab(reflectance: Reflectance) -> list[float]:
    """Under D65, for the 10-degree observer."""
    return [*map(float, tristimulus(reflectance.wavelength_nm, reflectance.values)[1])]
