"""The secondary objective, or aim: what a design optimises among the spectra that meet its target."""

from functools import cache, lru_cache

import numpy as np

from ..spectrum import GRID_NM, Floats, reflectance_on
from . import effects, tm30, white
from .exhibit import Exhibit, colour_shifts
from .solver import Residuals
from .targets import AIMED_NM, MOST_AIMED_COLOURS, AimedColours, Target, departures
from .typical import choose_typical, coordinates, nearest

_BAND_NM = 5
"""Smoothness is judged between bands, which are wide enough to hold little noise."""
_ROUNDING_SHIFT = 0.02
"""In CAM02-UCS: about what rounding the drives does to a colour."""
_COLOURED_LIGHT_START_K = 5500


@cache
def _penalties(aim: str) -> Floats:
    """Build the matrix, wavelength by penalty, that turns a spectrum into the penalties of a linear aim."""
    if aim == "smoothness":
        band_of_wavelength = np.arange(GRID_NM.size) // _BAND_NM
        is_in_band = band_of_wavelength[:, None] == np.arange(GRID_NM.size // _BAND_NM)
        return np.asarray(np.diff(is_in_band.astype(float), axis=1))
    if aim == "damage":
        return effects.damage_sensitivity()[:, None]
    return np.ones(GRID_NM.size)[:, None]  # at a given illuminance, the least power is the highest efficacy


def ideal(target: Target) -> Floats:
    """Give a spectrum to start from, at the target's illuminance: the one to match, or the reference illuminant."""
    if target.spectrum is not None:
        shape = np.array(target.spectrum)
    else:
        cct_k = target.nominal_k or _COLOURED_LIGHT_START_K
        shape = tm30.reference_illuminant(np.array([cct_k]))[0]
    return np.asarray(shape * target.lux / white.lux(shape))


def shortfall(target: Target, typical: Floats) -> Residuals:
    """Build residuals that shrink as the aim is better met, with a norm near 1 for the `typical` spectrum."""
    if target.spectrum is not None:
        wanted = ideal(target)
        scale = np.linalg.norm(departures(typical, wanted)) + 0.05
        return lambda spectra: departures(spectra, wanted) / scale
    if target.aim == "fidelity":
        return _fidelity_shortfall(target.exhibit)
    penalties = _penalties(target.aim)
    penalties = penalties / (np.linalg.norm(typical @ penalties) + 1e-300)
    return lambda spectra: spectra @ penalties


def _fidelity_shortfall(exhibit: AimedColours | None) -> Residuals:
    """Build residuals from the colour shifts of the exhibit or, with none, of TM-30's samples.

    Rf falls with the mean length of the shifts, not their mean square, so the residuals' squares sum to that mean.
    """
    cone_weights: Floats | None = None
    shares: Floats | float = 1 / tm30.SAMPLES
    if exhibit:
        cone_weights, shares = _cone_weights_and_shares(exhibit)

    def residuals(spectra: Floats) -> Floats:
        cct_k, _ = white.cct_duv(spectra)
        if cone_weights is None:
            test, reference = tm30.sample_pairs(spectra, cct_k)
            shifts = test - reference
        else:
            shifts = colour_shifts(spectra, cct_k, cone_weights)
        squared_lengths = np.square(shifts).sum(axis=1, keepdims=True)
        roots = shifts / (squared_lengths + 1e-6) ** 0.25 * shares**0.5
        return np.asarray(roots.reshape(len(spectra), -1))

    return residuals


def shortfall_near(exhibit: AimedColours, light: Floats) -> Residuals:
    """Weight the exhibit's shifts so that, near this light, their squares' sum changes as their mean length does.

    Unlike the roots of `shortfall`, these stay linear where a few pigments let the shifts all but vanish.
    """
    cone_weights, shares = _cone_weights_and_shares(exhibit)

    def shifts(spectra: Floats) -> Floats:
        cct_k, _ = white.cct_duv(spectra)
        return colour_shifts(spectra, cct_k, cone_weights)

    lengths = np.linalg.norm(shifts(light[None]), axis=1)
    scale = np.sqrt(shares / 2 / (lengths + _ROUNDING_SHIFT))
    return lambda spectra: (scale * shifts(spectra)).reshape(len(spectra), -1)


def appearance_of(exhibit: AimedColours | None) -> Residuals:
    """Build the function that gives the CAM02-UCS of the exhibit's colours or, with none, of TM-30's samples.

    An exhibit's colours are scaled so that together they count as much as TM-30's.
    """
    if exhibit is None:
        return lambda spectra: tm30.sample_appearance(spectra).reshape(len(spectra), -1)
    cone_weights, shares = _cone_weights_and_shares(exhibit)
    scale = np.sqrt(tm30.SAMPLES * shares)
    return lambda spectra: (scale * tm30.appearance(spectra, cone_weights)).reshape(len(spectra), -1)


@lru_cache(4)
def _cone_weights_and_shares(exhibit: AimedColours) -> tuple[Floats, Floats]:
    reflectances = reflectance_on(GRID_NM, AIMED_NM, np.array(exhibit.reflectances))
    weights = np.array(exhibit.weights)
    return tm30.cone_weights(reflectances), weights / weights.sum()


@lru_cache(1)
def aimed_colours(exhibit: Exhibit) -> AimedColours:
    """Reduce an exhibit to what a target can carry: all of its colours or, if they are too many, the typical ones."""
    reflectances = exhibit.on_grid
    weights = exhibit.weights
    if len(weights) > MOST_AIMED_COLOURS:
        points = coordinates(reflectances)
        rows = choose_typical(MOST_AIMED_COLOURS, points, weights, seed=0)
        _, nearest_typical = nearest(points, points[rows])
        reflectances = reflectances[rows]
        weights = np.bincount(nearest_typical, weights).astype(float)
    thinned = reflectances[:, np.isin(GRID_NM, AIMED_NM)].round(5)
    return AimedColours(reflectances=tuple(map(tuple, thinned.tolist())), weights=tuple(weights.tolist()))
