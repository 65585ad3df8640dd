"""What light does besides being seen: it sets the body's clock, and it fades exhibits."""

from functools import cache

import numpy as np

from ..spectrum import GRID_NM, Floats
from .table_cache import disk_cached

MELANOPIC_W_PER_D65_LUMEN = 1.3262e-3
"""From CIE S 026:2018, as is the action spectrum: 380-700 nm at 5 nm, then 780 nm."""
_MELANOPIC = """
0.000918 0.001667 0.003094 0.005880 0.01143 0.02281 0.04616 0.07948 0.1372 0.1871 0.2539 0.3207 0.4016 0.4740 0.5537
0.6297 0.7080 0.7852 0.8603 0.9177 0.9656 0.9906 1 0.9920 0.9660 0.9223 0.8629 0.7852 0.6996 0.6094 0.5193 0.4325
0.3517 0.2791 0.2157 0.1621 0.1185 0.08435 0.05870 0.04001 0.02687 0.01786 0.01179 0.007734 0.005067 0.003318 0.002177
0.001433 9.473e-4 6.276e-4 4.180e-4 2.798e-4 1.883e-4 1.273e-4 8.658e-5 5.919e-5 4.069e-5 2.813e-5 1.955e-5 1.365e-5
9.576e-6 6.754e-6 4.788e-6 3.408e-6 2.438e-6 2.053e-8
"""

MATERIALS = {"paint": 0.0115, "textile": 0.0100, "rag-paper": 0.0125, "low-grade-paper": 0.038}
"""CIE 157's fall of damage with wavelength, per nm. Oil paint and watercolour share a figure."""


@cache
@disk_cached
def melanopic_sensitivity() -> Floats:
    """Interpolate the melanopic action spectrum onto the grid, in its logarithms."""
    from scipy.interpolate import PchipInterpolator

    logarithms = np.log(np.array(_MELANOPIC.split(), dtype=float))
    curve = PchipInterpolator([*range(380, 701, 5), 780], logarithms)
    return np.asarray(np.exp(curve(GRID_NM)))


def damage_sensitivity(wavelength_nm: Floats = GRID_NM, material: str = "paint") -> Floats:
    """Give CIE 157's relative spectral responsivity, which is 1 at 300 nm."""
    return np.exp(-MATERIALS[material] * (wavelength_nm - 300))
