"""Spectra with their units, and the one place that resamples them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Quantity = Literal["irradiance", "radiance"]

GRID_NM: Floats = np.arange(380.0, 781.0)
"""The grid of all calculations. Its step is 1 nm, so a sum over it is an integral."""
LEAST_RANGE_NM = (400, 700)
WIDEST_STEP_NM = 20
UNITS: dict[Quantity, str] = {"irradiance": "W/(m2 nm)", "radiance": "W/(sr m2 nm)"}


@dataclass(frozen=True)
class Spectrum:
    """A reading on the instrument's own grid."""

    wavelength_nm: Floats
    values: Floats
    quantity: Quantity

    @property
    def unit(self) -> str:
        return UNITS[self.quantity]


def on_grid(wavelength_nm: ArrayLike, values: ArrayLike) -> Floats:
    """Resample along the last axis to GRID_NM, with zeros beyond the measured range, as CIE 224 asks.

    Interpolation is linear: it cannot overshoot, and it keeps the power of a narrow line.
    """
    source_nm, spectra = np.asarray(wavelength_nm, dtype=float), np.asarray(values, dtype=float)
    if source_nm.ndim != 1 or spectra.shape[-1:] != source_nm.shape or not source_nm.size:
        raise InputError(
            f"The spectra have shape {spectra.shape} and the wavelengths {source_nm.shape}. "
            "Give one spectrum a row, with one value for each wavelength."
        )
    if not (np.isfinite(source_nm).all() and np.isfinite(spectra).all()):
        raise InputError("A spectrum holds NaN or an infinite value. Remove that wavelength or spectrum.")
    if np.array_equal(source_nm, GRID_NM):
        return spectra
    order = np.argsort(source_nm)
    source_nm, spectra = source_nm[order], spectra[..., order]
    _check_coverage(source_nm)
    if np.diff(source_nm).min() >= 1:
        return _interpolate(source_nm, spectra, GRID_NM) * _covered(source_nm)
    # Point samples of a finer spectrum could miss a line, so average over each nanometre.
    edges_nm = np.clip(np.append(GRID_NM - 0.5, GRID_NM[-1] + 0.5), source_nm[0], source_nm[-1])
    fine_nm = np.union1d(source_nm, edges_nm)
    fine = _interpolate(source_nm, spectra, fine_nm)
    areas = np.diff(fine_nm) * (fine[..., 1:] + fine[..., :-1]) / 2
    running = np.insert(np.cumsum(areas, axis=-1), 0, 0, axis=-1)
    return np.diff(running[..., np.searchsorted(fine_nm, edges_nm)], axis=-1)


def _covered(source_nm: Floats) -> NDArray[np.bool_]:
    return np.asarray((source_nm[0] <= GRID_NM) & (source_nm[-1] >= GRID_NM))


def _interpolate(source_nm: Floats, spectra: Floats, at_nm: Floats) -> Floats:
    position = np.interp(at_nm, source_nm, np.arange(source_nm.size))
    below = np.minimum(position.astype(int), source_nm.size - 2)
    share = position - below
    return np.asarray(spectra[..., below] * (1 - share) + spectra[..., below + 1] * share)


def _check_coverage(source_nm: Floats) -> None:
    first_nm, last_nm = LEAST_RANGE_NM
    if source_nm[0] > first_nm or source_nm[-1] < last_nm:
        raise InputError(
            f"The wavelengths run from {source_nm[0]:g} to {source_nm[-1]:g}. "
            f"Give them in nm, covering at least {first_nm}-{last_nm}."
        )
    steps_nm = np.diff(source_nm)
    if not steps_nm.all():
        raise InputError(f"Wavelength {source_nm[steps_nm.argmin()]:g} nm appears twice. Keep one of the two.")
    gaps = (steps_nm > WIDEST_STEP_NM) & (source_nm[1:] > first_nm) & (source_nm[:-1] < last_nm)
    if gaps.any():
        raise InputError(
            f"There is a gap after {source_nm[gaps.argmax()]:g} nm. Give a value at least every {WIDEST_STEP_NM} nm."
        )
