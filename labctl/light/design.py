"""Drives for one light, on the measured, non-linear, integer-stepped lamp."""

import numpy as np

from ..spectrum import Floats, Ints
from . import tm30, white
from .lamp import Lamp
from .solver import Residuals, bounded_fit, descend, to_integers
from .targets import Target, Tolerance, departures

HEADROOM = 0.9
"""The share of full drive that a design may use. Tuning needs the rest, when a channel fades."""

# Weights against a miss of one tolerance. They set the order in which spare freedom is spent.
_PER_TINT_UV = 1 / 0.002
_PER_DEPARTURE_FROM_PARTNER = 0.3
_PER_DEPARTURE_FROM_ANCHOR = 5.0
_PER_NUDGE = 20.0
_PER_COLOUR_SHIFT = 0.4


def imitate(lamp: Lamp, spectrum: Floats, upper: float) -> Floats:
    """The drives whose light is nearest to the spectrum, wavelength by wavelength."""
    half = lamp.max_drive / 2
    per_drive = lamp.channel_spectra(np.full(len(lamp.gains), half)) / half / spectrum.max()
    start = bounded_fit(per_drive.T, (spectrum - lamp.stray) / spectrum.max(), upper)
    return descend(lamp, lambda spectra: 100 * departures(spectra, spectrum), start, upper)


def _holding(target: Target, tolerance: Tolerance, anchor: Floats, per_departure: float) -> Residuals:
    def residuals(spectra: Floats) -> Floats:
        rows = [target.misses(spectra, tolerance), per_departure * departures(spectra, anchor)]
        if target.rf is None:  # no target guards this light's Rf, so its colours must stay as they are
            looks = tm30.sample_appearance(np.vstack([anchor, spectra]))
            rows.append(_PER_COLOUR_SHIFT * (looks[1:] - looks[0]).reshape(len(spectra), -1))
        return np.hstack(rows)

    return residuals


def settle(lamp: Lamp, target: Target, tolerance: Tolerance, anchor: Floats, start: Floats, upper: float) -> Ints:
    """Integer drives that meet the target with the least change to the anchor spectrum."""
    residuals = _holding(target, tolerance, anchor, _PER_DEPARTURE_FROM_ANCHOR)
    return to_integers(lamp, residuals, descend(lamp, residuals, start, upper))


def nudge(lamp: Lamp, target: Target, tolerance: Tolerance, drives: Ints) -> Ints:
    """The smallest step from these drives that meets the target. It is never worse than staying put."""
    residuals, here = _holding(target, tolerance, lamp.spectrum(drives), _PER_NUDGE), drives.astype(float)
    options = [to_integers(lamp, residuals, start) for start in (here, descend(lamp, residuals, here, lamp.max_drive))]
    return min(options, key=lambda option: float(np.linalg.norm(residuals(lamp.spectrum(option)[None]))))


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


def has_room(lamp: Lamp, target: Target, tolerance: Tolerance, drives: Ints) -> bool:
    """Whether the lamp can go on past the target. At the very edge of its reach, tuning could not correct."""
    place = np.array([target.rf, target.rg])
    for rf_side in (1, -1):
        rf, rg = np.add(place, [rf_side * tolerance.rf, np.sign(place[1] - 100) * tolerance.rg])
        beyond = target.model_copy(update={"rf": rf, "rg": rg})
        residuals = _holding(beyond, tolerance, lamp.spectrum(drives), _PER_DEPARTURE_FROM_ANCHOR)
        reached = descend(lamp, residuals, drives.astype(float), lamp.max_drive, enough=0.1)
        if np.abs(beyond.misses(lamp.without_jumps().spectrum(reached)[None], tolerance)).max() > 0.5:
            return False
    return True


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
