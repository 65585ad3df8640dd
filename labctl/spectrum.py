"""Spectra with their units, and the one place that resamples them."""

import re
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Annotated, Literal
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import PlainSerializer, PlainValidator

from .errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Array = Annotated[Floats, PlainValidator(partial(np.asarray, dtype=float)), PlainSerializer(np.ndarray.tolist)]
"""Floats as a field of a stored value."""
Quantity = Literal["irradiance", "radiance"]

GRID_NM: Floats = np.arange(380.0, 781.0)
"""The grid of all calculations. Its step is 1 nm, so a sum over it is an integral."""
WITH_ULTRAVIOLET_NM: Floats = np.arange(300.0, 781.0)
LARGEST_NUMBER = 1e30
"""Instruments write 9.9e37 or 3.4e38 where they have no value, and sums of far larger numbers overflow."""
LEAST_RANGE_NM = (400, 700)
FINE_STEP_NM = 5
"""What TM-30 asks for. On wider steps, a lamp with narrow peaks can be far off."""
WIDEST_STEP_NM = 25
_LEAST_REFLECTANCE_RANGE_NM = (420, 680)
UNITS: dict[Quantity, str] = {"irradiance": "W/(m2 nm)", "radiance": "W/(sr m2 nm)"}
_WATTS = {"w": 1.0, "mw": 1e-3, "uw": 1e-6, "nw": 1e-9}
_SQUARE_METRES = {"m2": 1.0, "cm2": 1e-4}
_NANOMETRES = {"nm": 1.0, "um": 1e3}


@dataclass(frozen=True)
class Spectrum:
    """A reading on the instrument's own grid."""

    wavelength_nm: Floats
    values: Floats
    quantity: Quantity

    @property
    def unit(self) -> str:
        return UNITS[self.quantity]


@dataclass(frozen=True)
class Reflectance:
    """Fractions, on the instrument's own grid. A condition that is not known is empty."""

    wavelength_nm: Floats
    values: Floats
    specular: str = ""
    """SCI or SCE."""
    aperture: str = ""
    uv: str = ""
    mode: str = ""
    """In the instrument's own words."""
    name: str = ""
    warning: str = ""
    geometry: str = ""
    """Like d/8 or 45/0."""


def parse_unit(unit: str) -> tuple[Quantity, float]:
    """The quantity of a unit such as "mW/m2/nm" or "W/(sr m2 nm)", and the factor that makes it SI."""
    plain = normalize("NFKC", unit).casefold().replace("\N{GREEK SMALL LETTER MU}", "u").replace("\N{MINUS SIGN}", "-")
    for word, symbol in [
        ("milli", "m"),
        ("micro", "u"),
        ("watts?", "w"),
        ("sqm", "m2"),
        ("steradian|str", "sr"),
        (r"per|[\^{}]|-1|-(?=2)", ""),
    ]:
        plain = re.sub(word, symbol, plain)
    power, *rest = re.findall(r"[mun]?w|c?m2|[nu]m|sr|[^\W_]", plain) or [""]
    for (area, square_metres), (band, nanometres) in product(_SQUARE_METRES.items(), _NANOMETRES.items()):
        if power in _WATTS and sorted(rest) in ([area, band], sorted([area, band, "sr"])):
            return "radiance" if "sr" in rest else "irradiance", _WATTS[power] / square_metres / nanometres
    raise InputError(f"{unit!r} is not a known unit. Write it like W/m2/nm, mW/m2/nm, uW/cm2/nm or W/sr/m2/nm.")


def are_readings(values: Floats) -> bool:
    """False for NaN too."""
    return bool(values.min(initial=0) > -LARGEST_NUMBER and values.max(initial=0) < LARGEST_NUMBER)


def is_noise(spectra: Floats) -> NDArray[np.bool_]:
    """Whether each spectrum is dark: zero, or scattered about zero."""
    return np.asarray(spectra.sum(axis=-1) <= -2 * np.minimum(spectra, 0).sum(axis=-1))


def as_arrays(wavelength_nm: ArrayLike, values: ArrayLike) -> tuple[Floats, Floats]:
    try:
        source_nm, spectra = np.asarray(wavelength_nm, dtype=float), np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The wavelengths and spectra should be arrays of numbers: {error}") from error
    if source_nm.ndim != 1 or spectra.shape[-1:] != source_nm.shape or not source_nm.size:
        raise InputError(
            f"The spectra have shape {spectra.shape} and the wavelengths {source_nm.shape}. "
            "Give one spectrum a row, with one value for each wavelength."
        )
    return source_nm, spectra


def on_grid(wavelength_nm: ArrayLike, values: ArrayLike, grid_nm: Floats = GRID_NM) -> Floats:
    """Resample along the last axis to a 1 nm grid, with zeros beyond the measured range, as CIE 224 asks.

    A monotone cubic cannot overshoot, keeps a narrow line's power, and blurs less than straight lines do.
    """
    source_nm, spectra = as_arrays(wavelength_nm, values)
    if not (np.isfinite(source_nm).all() and np.isfinite(spectra).all()):
        raise InputError("A spectrum holds NaN or an infinite value. Remove that wavelength or spectrum.")
    if np.array_equal(source_nm, grid_nm):
        return spectra
    order = np.argsort(source_nm)
    source_nm, spectra = source_nm[order], spectra[..., order]
    _check_coverage(source_nm)
    if (np.diff(source_nm) == 1).all() and not source_nm[0] % 1:
        places = (grid_nm - source_nm[0]).astype(int)
        return np.where((places >= 0) & (places < source_nm.size), spectra.take(places, axis=-1, mode="clip"), 0.0)
    from scipy.interpolate import PchipInterpolator

    with np.errstate(over="ignore"):  # slopes too slight to invert rightly give a flat curve
        curve = PchipInterpolator(source_nm, spectra, axis=-1)
    if np.diff(source_nm).min() >= 1:
        return np.asarray(np.nan_to_num(curve(grid_nm, extrapolate=False)))
    # Point samples of a finer spectrum could miss a line, so average over each nanometre.
    edges_nm = np.clip(np.append(grid_nm - 0.5, grid_nm[-1] + 0.5), source_nm[0], source_nm[-1])
    return np.asarray(np.diff(curve.antiderivative()(edges_nm), axis=-1))


def reflectance_on(grid_nm: Floats, wavelength_nm: Floats, values: Floats) -> Floats:
    """From rising wavelengths. Beyond what was measured, the nearest value stands, as CIE 15 asks."""
    from scipy.interpolate import PchipInterpolator

    _check_coverage(wavelength_nm, _LEAST_REFLECTANCE_RANGE_NM)
    with np.errstate(over="ignore"):
        return np.asarray(PchipInterpolator(wavelength_nm, values, axis=-1)(np.clip(grid_nm, *wavelength_nm[[0, -1]])))


def _check_coverage(source_nm: Floats, least_range_nm: tuple[int, int] = LEAST_RANGE_NM) -> None:
    first_nm, last_nm = least_range_nm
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
