"""What a design does with the freedom that its target leaves."""

from functools import cache

import numpy as np

from ..spectrum import GRID_NM, Floats
from . import effects, tm30, white
from .solver import Residuals
from .targets import Target, departures

_BAND_NM = 5


@cache
def _penalties(aim: str) -> Floats:
    """Wavelength by penalty. At a given illuminance, the least power is the highest efficacy."""
    if aim == "smoothness":  # the steps between bands, which are wide enough to hold little noise
        bands = np.arange(GRID_NM.size)[:, None] // _BAND_NM == np.arange(GRID_NM.size // _BAND_NM)
        return np.asarray(np.diff(bands.astype(float), axis=1))
    return (effects.damage_sensitivity() if aim == "damage" else np.ones(GRID_NM.size))[:, None]


def ideal(target: Target) -> Floats:
    """A spectrum to start from, at the target's illuminance."""
    if target.spectrum is not None:
        shape = np.array(target.spectrum)
    else:
        shape = tm30.reference_illuminant(np.array([target.nominal_k or 5500]))[0]
    return np.asarray(shape * target.lux / white.lux(shape))


def shortfall(target: Target, typical: Floats) -> Residuals:
    """Residuals that shrink as the aim is better met, of norm near 1 for the `typical` spectrum."""
    if target.spectrum is not None:
        wanted = ideal(target)
        scale = np.linalg.norm(departures(typical, wanted)) + 0.05
        return lambda spectra: departures(spectra, wanted) / scale
    if target.aim == "fidelity":
        return _infidelity
    penalties = _penalties(target.aim)
    penalties = penalties / (np.linalg.norm(typical @ penalties) + 1e-300)
    return lambda spectra: spectra @ penalties


def _infidelity(spectra: Floats) -> Floats:
    shifts = np.subtract(*tm30.sample_pairs(spectra, white.cct_duv(spectra)[0]))
    # Rf falls with the mean distance, not the mean square: these residuals' squares sum to that mean.
    roots = shifts / (np.square(shifts).sum(axis=1, keepdims=True) + 1e-6) ** 0.25 / shifts.shape[2] ** 0.5
    return np.asarray(roots.reshape(len(spectra), -1))
