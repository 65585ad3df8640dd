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

    A monotone cubic cannot overshoot, keeps a narrow line's power, and blurs less than straight lines do.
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
    from scipy.interpolate import PchipInterpolator

    with np.errstate(over="ignore"):  # slopes too slight to invert rightly give a flat curve
        curve = PchipInterpolator(source_nm, spectra, axis=-1)
    if np.diff(source_nm).min() >= 1:
        return np.asarray(np.nan_to_num(curve(GRID_NM, extrapolate=False)))
    # Point samples of a finer spectrum could miss a line, so average over each nanometre.
    edges_nm = np.clip(np.append(GRID_NM - 0.5, GRID_NM[-1] + 0.5), source_nm[0], source_nm[-1])
    return np.asarray(np.diff(curve.antiderivative()(edges_nm), axis=-1))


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
