"""What a design does with the freedom that its target leaves."""

from functools import cache, lru_cache

import numpy as np

from ..spectrum import GRID_NM, Floats, reflectance_on
from . import effects, tm30, white
from .exhibit import Exhibit, colour_shifts
from .solver import Residuals
from .targets import AIMED_NM, MOST_AIMED_COLOURS, AimedColours, Target, departures
from .typical import at_most, coordinates, nearest

_BAND_NM = 5
_SHIFT_OF_A_STEP = 0.02
"""In CAM02-UCS: about what rounding the drives does to a colour."""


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
        return _infidelity(target.exhibit)
    penalties = _penalties(target.aim)
    penalties = penalties / (np.linalg.norm(typical @ penalties) + 1e-300)
    return lambda spectra: spectra @ penalties


def _infidelity(exhibit: AimedColours | None) -> Residuals:
    cone_weights, shares = _prepared(exhibit) if exhibit else (None, 1 / tm30.SAMPLES)

    def residuals(spectra: Floats) -> Floats:
        cct_k = white.cct_duv(spectra)[0]
        if cone_weights is None:
            shifts = np.subtract(*tm30.sample_pairs(spectra, cct_k))
        else:
            shifts = colour_shifts(spectra, cct_k, cone_weights)
        # Rf falls with the mean distance, not the mean square: these residuals' squares sum to that mean.
        roots = shifts / (np.square(shifts).sum(axis=1, keepdims=True) + 1e-6) ** 0.25 * shares**0.5
        return np.asarray(roots.reshape(len(spectra), -1))

    return residuals


def shortfall_near(exhibit: AimedColours, light: Floats) -> Residuals:
    """The exhibit's shifts, weighted so that near this light their squares' sum changes as their mean length does.

    Unlike the roots of `shortfall`, these stay linear where a few pigments let the shifts all but vanish.
    """
    cone_weights, shares = _prepared(exhibit)

    def shifts(spectra: Floats) -> Floats:
        return colour_shifts(spectra, white.cct_duv(spectra)[0], cone_weights)

    scale = np.sqrt(shares / 2 / (np.linalg.norm(shifts(light[None]), axis=1) + _SHIFT_OF_A_STEP))
    return lambda spectra: (scale * shifts(spectra)).reshape(len(spectra), -1)


def looks(exhibit: AimedColours | None) -> Residuals:
    """How the colours that fidelity is sought for appear. Together, an exhibit's count as much as TM-30's."""
    if exhibit is None:
        return lambda spectra: tm30.sample_appearance(spectra).reshape(len(spectra), -1)
    cone_weights, shares = _prepared(exhibit)
    scale = np.sqrt(tm30.SAMPLES * shares)
    return lambda spectra: (scale * tm30.appearance(spectra, cone_weights)).reshape(len(spectra), -1)


@lru_cache(4)
def _prepared(exhibit: AimedColours) -> tuple[Floats, Floats]:
    """The cone weights, and each colour's share."""
    weights = np.array(exhibit.weights)
    return tm30.cone_weights(reflectance_on(GRID_NM, AIMED_NM, np.array(exhibit.reflectances))), weights / weights.sum()


@lru_cache(1)
def aimed_colours(exhibit: Exhibit) -> AimedColours:
    """All of its colours or, if they are too many, the typical ones."""
    reflectances, weights = exhibit.on_grid, exhibit.weights
    if len(weights) > MOST_AIMED_COLOURS:
        points = coordinates(reflectances)
        rows = at_most(MOST_AIMED_COLOURS, points, weights, seed=0)
        reflectances, weights = reflectances[rows], np.bincount(nearest(points, points[rows])[1], weights).astype(float)
    thinned = reflectances[:, np.isin(GRID_NM, AIMED_NM)].round(5)
    return AimedColours(reflectances=tuple(map(tuple, thinned.tolist())), weights=tuple(weights.tolist()))
