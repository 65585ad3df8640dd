"""The colours of surfaces."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from ..spectrum import GRID_NM, Floats, reflectance_on
from . import tables
from .differences import lab_to_hex, xyz_to_lab

_SAMPLES = [4, 14, 20, 30, 41, 51, 59, 68, 76, 80, 89, 95]
"""Of TM-30's, once around the hues."""
_DIMMED = 0.7
_ADAPTED = 0.75
"""How far an eye adapts to a light's white, away from the screen's."""


def swatches(spectra: ArrayLike) -> list[list[str]]:
    """Render a few surfaces in sRGB under each light, for an eye that only partly adapts to its white and level."""
    lights = np.asarray(spectra, dtype=float)
    screen = weights_under(tables.illuminant("D65"), 2)
    levels = lights @ tables.matching_functions(2)[:, 1]
    pictures = []
    for light, share in zip(lights, levels / levels.max(), strict=True):
        weights = weights_under(light, 2)
        reflectances = _DIMMED * np.sqrt(share) * tables.evaluation_samples()[_SAMPLES]
        adapted_to = _ADAPTED * weights + (1 - _ADAPTED) * screen
        pictures.append(lab_to_hex(_adapted_lab(reflectances @ weights, adapted_to, screen)))
    return pictures


def tilted(light: ArrayLike, lux: float, u_prime: float, v_prime: float) -> Floats:
    """Give a light another colour and level by a smooth filter. It is good enough for a picture, and no more."""
    along = np.linspace(-1, 1, GRID_NM.size)
    terms = np.asarray(light) * along ** np.arange(3)[:, None]
    per_y = np.array([9 * u_prime, 4 * v_prime, 12 - 3 * u_prime - 20 * v_prime]) / (4 * v_prime)
    weights = np.linalg.solve((terms @ tables.matching_functions(2)).T, per_y * lux / tables.LUMENS_PER_WATT)
    return np.asarray(weights @ terms)


def srgb(reflectances: Floats, light: Floats) -> list[str]:
    """Render surfaces under a light as #rrggbb, adapted to the screen's white and clipped to its gamut."""
    weights = weights_under(light, 2)
    screen = weights_under(tables.illuminant("D65"), 2)
    return lab_to_hex(_adapted_lab(reflectances @ weights, weights, screen))


def tristimulus(
    wavelength_nm: Floats, reflectances: Floats, illuminant: str = "D65", observer_deg: tables.ObserverDeg = 10
) -> tuple[Floats, Floats]:
    """Compute XYZ, with 100 for the Y of a perfect white, and CIELAB."""
    weights = weights_under(tables.illuminant(illuminant), observer_deg)
    xyz = reflectance_on(GRID_NM, wavelength_nm, reflectances) @ weights
    return 100 * xyz, _lab(xyz, weights)


def weights_under(light: Floats, observer_deg: tables.ObserverDeg) -> Floats:
    """Give the weights, wavelength by X, Y and Z, under which a perfect white has a Y of 1."""
    weights = light[:, None] * tables.matching_functions(observer_deg)
    return np.asarray(weights / weights[:, 1].sum())


def _lab(xyz: Floats, weights: Floats) -> Floats:
    return xyz_to_lab(xyz / weights.sum(axis=0))


def _adapted_lab(xyz: Floats, weights: Floats, other_weights: Floats) -> Floats:
    """Give the CIELAB of the colours that, by CAT02, look the same under the other light."""
    to_cones = tables.cone_matrices()[0]
    gains = (to_cones @ other_weights.sum(axis=0)) / (to_cones @ weights.sum(axis=0))
    adapted_xyz = (gains * (xyz @ to_cones.T)) @ np.linalg.inv(to_cones).T
    return _lab(adapted_xyz, other_weights)


class ReflectanceCurve(Protocol):
    """A reflectance, with NaN where it is masked."""

    @property
    def wavelength_nm(self) -> Floats: ...

    @property
    def values(self) -> Floats: ...


def _rows_measured_alike(curves: Sequence[ReflectanceCurve]) -> list[list[int]]:
    """Group the rows that share their wavelengths and mask. Curves with no values are left out."""
    groups = defaultdict(list)
    for row, curve in enumerate(curves):
        if curve.values.size:
            key = (curve.wavelength_nm.tobytes(), np.isnan(curve.values).tobytes())
            groups[key].append(row)
    return list(groups.values())


class Surfaces:
    """Reflectances on the grid. Those that share their wavelengths and mask are resampled together."""

    def __init__(self, curves: Sequence[ReflectanceCurve]) -> None:
        self.on_grid = np.full((len(curves), GRID_NM.size), np.nan)
        self._filled = np.zeros(self.on_grid.shape, bool)
        for rows in _rows_measured_alike(curves):
            at_nm = curves[rows[0]].wavelength_nm
            values = np.array([curves[row].values for row in rows])
            known = ~np.isnan(values[0])
            self.on_grid[rows] = reflectance_on(GRID_NM, at_nm[known], values[:, known])
            self._filled[rows] = np.interp(GRID_NM, at_nm, known, left=0, right=0) < 0.5

    def lab(self, light: Floats, observer_deg: tables.ObserverDeg, adapted_to: Floats | None = None) -> Floats:
        """Compute CIELAB against the light's own white or, by CAT02, as what looks the same under another light."""
        weights = weights_under(light, observer_deg)
        xyz = self.on_grid @ weights
        if adapted_to is None:
            return _lab(xyz, weights)
        return _adapted_lab(xyz, weights, weights_under(adapted_to, observer_deg))

    def unmeasured_share(self, light: Floats, observer_deg: tables.ObserverDeg) -> Floats:
        """Give the share of the light's X + Y + Z at wavelengths where a sample was filled in from its neighbours."""
        weights = weights_under(light, observer_deg).sum(axis=1)
        return np.asarray(self._filled @ weights / weights.sum())


def cielabs(reflectances: Sequence[ReflectanceCurve]) -> Floats:
    """Compute CIELAB under D65, for the 10-degree observer."""
    return Surfaces(reflectances).lab(tables.illuminant("D65"), 10)
