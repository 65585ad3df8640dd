"""An invented library of 310 glazes. No reflectance here was measured: only the families and their sizes are real."""

import numpy as np
from numpy.typing import ArrayLike

from labctl.spectrum import Floats
from labctl.study.schedule import seeded

_FAMILIES = {"cyan": 70, "yellow": 70, "black": 50, "red": 60, "multi": 60}
_NAMES = tuple(f"{family}-{number:02}" for family, size in _FAMILIES.items() for number in range(1, size + 1))
_SEED = 310
_GLOSS = 0.04
"""What the glassy surface reflects, whatever lies beneath."""


def glaze_names() -> list[str]:
    return list(_NAMES)


def glaze_reflectance(name: str, wavelength_nm: ArrayLike, spot: int = 0) -> Floats | None:
    """The reflectance, from 0 to 1, at one spot of a glaze; None for a name that the library lacks."""
    if name not in _NAMES:
        return None
    family, wavelength_nm = name.split("-")[0], np.asarray(wavelength_nm, dtype=float)
    recipe, here = seeded(_SEED, name), seeded(_SEED, name, str(spot))
    if family == "multi":
        # Two glazes that ran into each other, in a share that differs from spot to spot.
        first, second = recipe.choice(["cyan", "yellow", "black", "red", "blue", "blue", "green"], 2, replace=False)
        share = here.uniform(0.15, 0.85)
        beneath = share * _beneath(first, wavelength_nm, recipe) + (1 - share) * _beneath(second, wavelength_nm, recipe)
    else:
        beneath = _beneath(family, wavelength_nm, recipe) ** here.normal(1, 0.008)  # the coat's thickness varies
    return np.asarray(_GLOSS + (1 - _GLOSS) * beneath)


def _beneath(family: str, wavelength_nm: Floats, recipe: np.random.Generator) -> Floats:
    """A white body seen through a coat of colourants."""

    def below(edge_nm: float, softness_nm: float) -> Floats:
        return np.asarray(1 / (1 + np.exp((wavelength_nm - edge_nm) / softness_nm)))

    def around(centre_nm: float, width_nm: float) -> Floats:
        return np.asarray(np.exp(-(((wavelength_nm - centre_nm) / width_nm) ** 2)))

    strength, tint, shift, grey = recipe.uniform(size=4)
    iron = below(430 + 40 * shift, 30)
    match family:
        case "cyan":
            absorbance = (0.1 + 1.1 * strength**2) * around(680, 120) + 0.9 * tint**2 * iron + 1.5 * grey**2
        case "yellow":
            absorbance = (0.15 + 2.6 * strength**1.5) * below(460 + 50 * shift, 16 + 22 * tint) + 1.3 * grey**2
        case "red":
            copper = below(575 + 30 * shift, 14 + 14 * tint) * (1 - 0.4 * tint * below(470, 25))
            absorbance = (0.5 + 3 * strength) * copper + 1.9 * grey**1.5
        case "blue":
            absorbance = (1 + 2.5 * strength) * around(570 + 50 * shift, 85) + 1.4 * grey
        case "green":
            absorbance = (0.8 + 1.4 * strength) * (around(670, 95) + iron) + 1.2 * grey
        case _:
            absorbance = 2.6 + 2.2 * grey + 1.6 * strength * (tint - 0.35) * (2 * below(540 + 50 * shift, 50) - 1)
    return np.asarray(0.86 * np.exp(-absorbance - 0.4 * below(390, 18)))
