"""The standards' tables on our grid, from colour-science, which is imported only to fill the cache."""

import re
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..spectrum import GRID_NM, Floats, on_grid
from .table_cache import disk_cached

ObserverDeg = Literal[2, 10]
LUMENS_PER_WATT = 683.0
_OBSERVERS = {2: "CIE 1931 2 Degree Standard Observer", 10: "CIE 1964 10 Degree Standard Observer"}


@cache
@disk_cached
def matching_functions(observer_deg: ObserverDeg) -> Floats:
    """Load a standard observer's colour matching functions, as wavelength by X, Y, Z."""
    import colour

    return np.array(colour.MSDS_CMFS[_OBSERVERS[observer_deg]][GRID_NM])


@disk_cached
def planckian_uv(cct_k: Floats, observer_deg: ObserverDeg) -> Floats:
    """Compute the CIE 1960 uv of a black body at each temperature."""
    import colour

    functions = colour.MSDS_CMFS[_OBSERVERS[observer_deg]].copy().trim(colour.SPECTRAL_SHAPE_DEFAULT)
    return np.array(colour.temperature.CCT_to_uv_Planck1900(cct_k, functions))


@cache
@disk_cached
def evaluation_samples() -> Floats:
    """Load TM-30's 99 reflectances, one a row."""
    import colour

    return np.array(colour.quality.cfi2017.load_TCS_CIE2017(colour.SpectralShape(380, 780, 1)).values.T)


@cache
@disk_cached
def daylight_components() -> Floats:
    """Load S0, S1 and S2 of the CIE daylight series."""
    import colour

    components = colour.colorimetry.SDS_BASIS_FUNCTIONS_CIE_ILLUMINANT_D_SERIES
    shape = colour.SpectralShape(380, 780, 1)
    return np.array([components[name].copy().align(shape).values for name in ("S0", "S1", "S2")])


@cache
@disk_cached
def cri_samples() -> Floats:
    """Load the first nine reflectances of CIE 13.3, one a row."""
    import colour

    samples = colour.quality.SDS_TCS["CIE 1995"]
    shape = colour.SpectralShape(380, 780, 1)
    return np.array([samples[f"TCS{number:02}"].copy().align(shape).values for number in range(1, 10)])


def illuminant_named(words: str) -> str | None:
    """Spell an illuminant's name as colour-science does, so that f2 is FL2. Gives None for an unknown one."""
    names: dict[str, str] = {name.casefold(): name for name in _illuminant_names().tolist()}
    return names.get(re.sub(r"^f(?=\d)", "fl", words.casefold()))


@cache
@disk_cached
def _illuminant_names() -> NDArray[np.str_]:
    import colour

    return np.array([name for name in colour.SDS_ILLUMINANTS if not name.startswith("ISO")])


@cache
@disk_cached
def illuminant(name: str) -> Floats:
    """Load one of the CIE's illuminants, in relative units."""
    import colour

    return on_grid(colour.SDS_ILLUMINANTS[name].wavelengths, colour.SDS_ILLUMINANTS[name].values)


@cache
@disk_cached
def cone_matrices() -> Floats:
    """Load CIECAM02's two matrices: from XYZ to sharpened cones, and from those to Hunt-Pointer-Estevez cones."""
    import colour

    sharpen = np.array(colour.adaptation.CAT_CAT02)
    return np.array([sharpen, colour.appearance.hunt.MATRIX_XYZ_TO_HPE @ np.linalg.inv(sharpen)])
