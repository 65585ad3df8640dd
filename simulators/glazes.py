"""An invented library of 310 glazes. No reflectance here was measured: only the families and their sizes are real."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from labctl.spectrum import Floats
from labctl.trials.seeds import seeded

_FAMILIES = {"cyan": 70, "yellow": 70, "black": 50, "red": 60, "multi": 60}
_NAMES = tuple(f"{family}-{number:02}" for family, size in _FAMILIES.items() for number in range(1, size + 1))
_MULTI_INGREDIENTS = ("cyan", "yellow", "black", "red", "blue", "blue", "green")
_SEED = 310
GLOSS = 0.04
"""What the glassy surface reflects, whatever lies beneath."""


def absorption_edge(wavelength_nm: Floats, edge_nm: float, softness_nm: float) -> Floats:
    """Return a logistic step, from 1 below the edge to 0 above it."""
    return np.asarray(1 / (1 + np.exp((wavelength_nm - edge_nm) / softness_nm)))


def absorption_band(wavelength_nm: Floats, centre_nm: float, width_nm: float) -> Floats:
    """Return a Gaussian that is 1 at its centre."""
    return np.asarray(np.exp(-(((wavelength_nm - centre_nm) / width_nm) ** 2)))


def glaze_names() -> list[str]:
    return list(_NAMES)


def glaze_reflectance(name: str, wavelength_nm: ArrayLike, spot: int = 0) -> Floats | None:
    """Compute the reflectance, from 0 to 1, at one spot of a glaze. Return None for a name that the library lacks."""
    if name not in _NAMES:
        return None
    wavelength_nm = np.asarray(wavelength_nm, dtype=float)
    family = name.split("-")[0]
    recipe_rng = seeded(_SEED, name)
    spot_rng = seeded(_SEED, name, str(spot))
    if family == "multi":
        # Two glazes that ran into each other, in a share that differs from spot to spot.
        first_family, second_family = recipe_rng.choice(_MULTI_INGREDIENTS, 2, replace=False)
        first = _body_reflectance(first_family, wavelength_nm, recipe_rng)
        second = _body_reflectance(second_family, wavelength_nm, recipe_rng)
        share = spot_rng.uniform(0.15, 0.85)
        body = share * first + (1 - share) * second
    else:
        thickness = spot_rng.normal(1, 0.008)
        body = _body_reflectance(family, wavelength_nm, recipe_rng) ** thickness
    return np.asarray(GLOSS + (1 - GLOSS) * body)


def _body_reflectance(family: str, wavelength_nm: Floats, recipe_rng: np.random.Generator) -> Floats:
    """Draw a coat of the family's colourants, and return the reflectance of a white body seen through it."""
    edge = partial(absorption_edge, wavelength_nm)
    band = partial(absorption_band, wavelength_nm)
    strength, tint, shift, grey = recipe_rng.uniform(size=4)
    iron = edge(430 + 40 * shift, 30)
    match family:
        case "cyan":
            absorbance = (0.1 + 1.1 * strength**2) * band(680, 120) + 0.9 * tint**2 * iron + 1.5 * grey**2
        case "yellow":
            absorbance = (0.15 + 2.6 * strength**1.5) * edge(460 + 50 * shift, 16 + 22 * tint) + 1.3 * grey**2
        case "red":
            copper = edge(575 + 30 * shift, 14 + 14 * tint) * (1 - 0.4 * tint * edge(470, 25))
            absorbance = (0.5 + 3 * strength) * copper + 1.9 * grey**1.5
        case "blue":
            absorbance = (1 + 2.5 * strength) * band(570 + 50 * shift, 85) + 1.4 * grey
        case "green":
            absorbance = (0.8 + 1.4 * strength) * (band(670, 95) + iron) + 1.2 * grey
        case _:  # black
            absorbance = 2.6 + 2.2 * grey + 1.6 * strength * (tint - 0.35) * (2 * edge(540 + 50 * shift, 50) - 1)
    return np.asarray(0.86 * np.exp(-absorbance - 0.4 * edge(390, 18)))
