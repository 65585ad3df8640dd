"""Drives for one light, on the measured, non-linear, integer-stepped lamp."""

import numpy as np

from ..spectrum import Floats, Ints
from . import tm30, white
from .lamp import Lamp
from .solver import bounded_fit, descend, to_integers
from .targets import Target, Tolerance, departures

HEADROOM = 0.9
"""The share of full drive that a design may use. Tuning needs the rest, when a channel fades."""

# Weights against a miss of one tolerance. They set the order in which spare freedom is spent.
_PER_TINT_UV = 1 / 0.002
_PER_DEPARTURE_FROM_PARTNER = 0.3
_PER_DEPARTURE_FROM_ANCHOR = 5.0


def imitate(lamp: Lamp, spectrum: Floats, upper: float) -> Floats:
    """The drives whose light is nearest to the spectrum, wavelength by wavelength."""
    half = lamp.max_drive / 2
    per_drive = lamp.channel_spectra(np.full(len(lamp.gains), half)) / half / spectrum.max()
    start = bounded_fit(per_drive.T, (spectrum - lamp.stray) / spectrum.max(), upper)
    return descend(lamp, lambda spectra: 100 * departures(spectra, spectrum), start, upper)


def settle(lamp: Lamp, target: Target, tolerance: Tolerance, anchor: Floats, start: Floats, upper: float) -> Ints:
    """Integer drives that meet the target with the least change to the anchor spectrum."""

    def residuals(spectra: Floats) -> Floats:
        stay = _PER_DEPARTURE_FROM_ANCHOR * departures(spectra, anchor)
        return np.hstack([target.misses(spectra, tolerance), stay])

    return to_integers(lamp, residuals, descend(lamp, residuals, start, upper))


def most_faithful(lamp: Lamp, target: Target, tolerance: Tolerance) -> Ints:
    """The target's white at the highest Rf."""

    def residuals(spectra: Floats) -> Floats:
        shifts = np.subtract(*tm30.sample_pairs(spectra, white.cct_duv(spectra)[0]))
        # Rf falls with the mean distance, not the mean square: these residuals' squares sum to that mean.
        roots = shifts / (np.square(shifts).sum(axis=1, keepdims=True) + 1e-6) ** 0.25 / shifts.shape[2] ** 0.5
        return np.hstack([target.misses(spectra, tolerance), roots.reshape(len(spectra), -1)])

    ideal = tm30.reference_illuminant(np.array([target.cct_k]))[0]
    upper = HEADROOM * lamp.max_drive
    start = imitate(lamp, ideal * target.lux / white.lux(ideal), upper)
    drives = descend(lamp, residuals, start, upper, enough=1e-5)
    return settle(lamp, target, tolerance, lamp.spectrum(drives), drives, upper)


def beside(lamp: Lamp, target: Target, tolerance: Tolerance, partner: Floats, start: Floats) -> Ints:
    """Meet the target; then match the partner's white in a large field; then resemble its spectrum."""

    def residuals(spectra: Floats) -> Floats:
        tint = _PER_TINT_UV * target.tints(spectra, partner)
        likeness = _PER_DEPARTURE_FROM_PARTNER * departures(spectra, partner)
        return np.hstack([target.misses(spectra, tolerance), tint, likeness])

    upper = HEADROOM * lamp.max_drive
    drives = descend(lamp, residuals, start, upper)
    return settle(lamp, target, tolerance, lamp.spectrum(drives), drives, upper)


def remedy(lamp: Lamp, drives: Ints) -> str:
    """What to try when these drives are the best there are, and still miss."""
    if drives.max() >= HEADROOM * lamp.max_drive - 2:
        return "A channel is at its limit: lower lights.lux, or bring the lamp closer and calibrate again."
    if drives.max() < 150:
        return (
            "The drive steps are too coarse: raise lights.lux, or dim the lamp with a neutral filter "
            "and calibrate again."
        )
    return "Calibrate again, or change the target or [tolerance] in study.toml."
