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
"""The step that TM-30 asks for. On wider steps, a lamp with narrow peaks can be far off."""
WIDEST_STEP_NM = 25
_LEAST_REFLECTANCE_RANGE_NM = (420, 680)
UNITS: dict[Quantity, str] = {"irradiance": "W/(m2 nm)", "radiance": "W/(sr m2 nm)"}
_WATTS = {"w": 1.0, "mw": 1e-3, "uw": 1e-6, "nw": 1e-9}
_SQUARE_METRES = {"m2": 1.0, "cm2": 1e-4}
_NANOMETRES = {"nm": 1.0, "um": 1e3}
_UNIT_SPELLINGS = (
    ("milli", "m"),
    ("micro", "u"),
    ("watts?", "w"),
    ("sqm", "m2"),
    ("steradian|str", "sr"),
    (r"per|[\^{}]|-1|-(?=2)", ""),  # all but the watts is a divisor, so signs of division can go
)
"""Patterns in a unit's text, and what replaces each, in this order."""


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
    """The measuring mode, in the instrument's own words."""
    name: str = ""
    warning: str = ""
    geometry: str = ""
    """Like d/8 or 45/0."""


def parse_unit(unit: str) -> tuple[Quantity, float]:
    """Give the quantity of a unit such as "mW/m2/nm" or "W/(sr m2 nm)", and the factor that makes it SI."""
    symbols = _symbols_in(unit)
    if symbols and symbols[0] in _WATTS:
        watts = _WATTS[symbols[0]]
        divisors = sorted(symbols[1:])
        for area, band in product(_SQUARE_METRES, _NANOMETRES):
            factor = watts / _SQUARE_METRES[area] / _NANOMETRES[band]
            if divisors == sorted([area, band]):
                return "irradiance", factor
            if divisors == sorted([area, band, "sr"]):
                return "radiance", factor
    raise InputError(f"{unit!r} is not a known unit. Write it like W/m2/nm, mW/m2/nm, uW/cm2/nm or W/sr/m2/nm.")


def _symbols_in(unit: str) -> list[str]:
    """Split a unit into symbols, like ["mw", "m2", "nm"]. A letter or digit that is part of none is listed alone."""
    text = normalize("NFKC", unit).casefold()
    text = text.replace("\N{GREEK SMALL LETTER MU}", "u").replace("\N{MINUS SIGN}", "-")
    for spelling, symbol in _UNIT_SPELLINGS:
        text = re.sub(spelling, symbol, text)
    return re.findall(r"[mun]?w|c?m2|[nu]m|sr|[^\W_]", text)


def are_readings(values: Floats) -> bool:
    """Say whether every value could be a reading: none is NaN, or as large as LARGEST_NUMBER."""
    return bool(values.min(initial=0) > -LARGEST_NUMBER and values.max(initial=0) < LARGEST_NUMBER)


def is_noise(spectra: Floats) -> NDArray[np.bool_]:
    """Say of each spectrum whether it is dark: zero, or scattered about zero."""
    negative_sum = np.minimum(spectra, 0).sum(axis=-1)
    return np.asarray(spectra.sum(axis=-1) <= -2 * negative_sum)


def as_arrays(wavelength_nm: ArrayLike, values: ArrayLike) -> tuple[Floats, Floats]:
    """Convert a user's wavelengths and spectra to arrays of floats, and check that their shapes agree."""
    try:
        source_nm = np.asarray(wavelength_nm, dtype=float)
        spectra = np.asarray(values, dtype=float)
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
    source_nm = source_nm[order]
    spectra = spectra[..., order]
    _check_coverage(source_nm)
    is_on_whole_nanometres = (np.diff(source_nm) == 1).all() and source_nm[0] % 1 == 0
    if is_on_whole_nanometres:
        return _crop_and_pad(source_nm, spectra, grid_nm)
    return _interpolate(source_nm, spectra, grid_nm)


def _crop_and_pad(source_nm: Floats, spectra: Floats, grid_nm: Floats) -> Floats:
    indices = (grid_nm - source_nm[0]).astype(int)
    is_measured = (indices >= 0) & (indices < source_nm.size)
    return np.where(is_measured, spectra.take(indices, axis=-1, mode="clip"), 0.0)


def _interpolate(source_nm: Floats, spectra: Floats, grid_nm: Floats) -> Floats:
    """Resample by a monotone cubic through the measured values."""
    from scipy.interpolate import PchipInterpolator

    with np.errstate(over="ignore"):  # slopes too slight to invert rightly give a flat curve
        curve = PchipInterpolator(source_nm, spectra, axis=-1)
    if np.diff(source_nm).min() >= 1:
        return np.asarray(np.nan_to_num(curve(grid_nm, extrapolate=False)))
    # Point samples of a finer spectrum could miss a line, so average over each nanometre.
    edges_nm = np.append(grid_nm - 0.5, grid_nm[-1] + 0.5)
    edges_nm = np.clip(edges_nm, source_nm[0], source_nm[-1])
    integral = curve.antiderivative()
    return np.asarray(np.diff(integral(edges_nm), axis=-1))


def reflectance_on(grid_nm: Floats, wavelength_nm: Floats, values: Floats) -> Floats:
    """Resample reflectances from rising wavelengths. Beyond their range the nearest value stands, as CIE 15 asks."""
    from scipy.interpolate import PchipInterpolator

    _check_coverage(wavelength_nm, _LEAST_REFLECTANCE_RANGE_NM)
    within_range_nm = np.clip(grid_nm, wavelength_nm[0], wavelength_nm[-1])
    with np.errstate(over="ignore"):
        curve = PchipInterpolator(wavelength_nm, values, axis=-1)
        return np.asarray(curve(within_range_nm))


def _check_coverage(source_nm: Floats, least_range_nm: tuple[int, int] = LEAST_RANGE_NM) -> None:
    """Refuse sorted wavelengths that fall short of the range, repeat, or leave a gap in it."""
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
