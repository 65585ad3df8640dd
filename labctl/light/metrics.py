"""`labctl.metrics`: the colorimetry of one spectrum or a batch."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError
from ..settings import name_unknown
from ..spectrum import GRID_NM, WITH_ULTRAVIOLET_NM, Floats, as_arrays, is_noise, on_grid, parse_unit
from . import cri, effects, tables, tm30, white

_CHUNK = 128  # spectra whose intermediate arrays stay in the processor's cache
_FADED = 0.02  # of the peak; a spectrum that ends above it goes on beyond what was measured
_UNDEFINED_REASONS = np.array(
    [
        "",
        "the light is dark",
        f"the light is coloured, over {white.LARGEST_DUV} in Duv from white",
        "the CCT is outside {}-{} K".format(*white.CCT_RANGE_K),
        "the light is so warm that a hue bin holds no sample",
        "the efficacy needs 380-780 nm, and the spectrum is cut off before it fades",
    ],
    dtype=object,
)


@dataclass(frozen=True)
class Metrics(tm30.Rendition):
    """The colorimetry of each spectrum. A value is NaN where the unit does not give it, or `undefined` says why."""

    lux: Floats
    luminance_cd_m2: Floats
    x: Floats
    y: Floats
    u_prime: Floats
    v_prime: Floats
    cct_k: Floats
    duv: Floats
    ra: Floats
    r9: Floats
    efficacy_lm_w: Floats
    """Of the radiation within 380-780 nm."""
    melanopic_edi_lux: Floats
    melanopic_ratio: Floats
    """Melanopic EDI for each lux."""
    damage_w_m2: Floats
    damage_mw_lm: Floats
    damage_is_lower_bound: NDArray[np.bool_]
    """True unless the spectrum reaches down to 300 nm."""
    undefined: NDArray[np.object_]

    def rows(self) -> Iterator[dict[str, Any]]:
        """Give each spectrum's values as JSON has them, with None for NaN."""
        is_batch = np.ndim(self.x) > 0
        columns = {}
        for name, values in vars(self).items():
            column = np.asarray(values)
            columns[name] = _json_cells(column if is_batch else column[None])
        return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _json_cells(column: NDArray[Any]) -> list[Any]:
    """Turn a column into Python values. NaN becomes None, and so does a list that is all NaN."""
    is_nan = column != column  # np.isnan refuses the column of text
    cells = column.astype(object)
    cells[is_nan] = None
    is_empty = is_nan.reshape(len(column), -1).all(axis=1)
    return [None if empty else cell for cell, empty in zip(cells.tolist(), is_empty, strict=True)]


def metrics(
    wavelengths_nm: ArrayLike, spectra: ArrayLike, unit: str | None = "W/m2/nm", material: str = "paint"
) -> Metrics:
    """Take one spectrum, for single values, or a 2-D batch with a spectrum a row, for arrays.

    With `unit=None` the spectra are relative. `material` chooses the damage function.
    """
    source_nm, values = as_arrays(wavelengths_nm, spectra)
    if values.ndim > 2 or not values.size:
        raise InputError(f"The spectra have shape {values.shape}. Give one spectrum, or a 2-D batch of them.")
    if material not in effects.MATERIALS:
        raise InputError(name_unknown("material", material, effects.MATERIALS))
    if values.ndim == 1:
        columns = _measure(source_nm, values[None], unit, material)
        return Metrics(**{name: column[0] for name, column in columns.items()})
    return Metrics(**_measure_in_chunks(source_nm, values, unit, material))


def _measure_in_chunks(source_nm: Floats, values: Floats, unit: str | None, material: str) -> dict[str, NDArray[Any]]:
    """Measure a batch of any size, and refuse a row that is not finite."""
    columns: dict[str, NDArray[Any]] = {}
    for start in range(0, len(values), _CHUNK):
        rows = slice(start, start + _CHUNK)
        is_finite = np.isfinite(values[rows]).all(axis=1)
        if not is_finite.all():
            raise InputError(f"Row {start + is_finite.argmin()} holds NaN or an infinite value. Correct or remove it.")
        for name, chunk in _measure(source_nm, values[rows], unit, material).items():
            if name not in columns:
                columns[name] = np.empty((len(values), *chunk.shape[1:]), chunk.dtype)
            columns[name][rows] = chunk
    return columns


@cache
def _si_factors(unit: str | None) -> tuple[float, float]:
    """Give the factors to SI irradiance and to SI radiance, with NaN for a quantity that the unit does not give."""
    if unit is None:
        return np.nan, np.nan
    quantity, factor = parse_unit(unit)
    if quantity == "irradiance":
        return factor, np.nan
    return np.nan, factor


@cache
def _integrands(material: str) -> Floats:
    """Build the matrix of wavelength from 300 nm by X, Y, Z, visible power, melanopic power and damage."""
    visible = np.column_stack([tables.matching_functions(2), np.ones(GRID_NM.size), effects.melanopic_sensitivity()])
    visible = np.pad(visible, ((WITH_ULTRAVIOLET_NM.size - GRID_NM.size, 0), (0, 0)))
    return np.column_stack([visible, effects.damage_sensitivity(WITH_ULTRAVIOLET_NM, material)])


def _measure(source_nm: Floats, values: Floats, unit: str | None, material: str) -> dict[str, NDArray[Any]]:
    """Compute every field of `Metrics` for one chunk of spectra."""
    shortest_nm = source_nm.min()
    grid_nm = WITH_ULTRAVIOLET_NM if shortest_nm < GRID_NM[0] else GRID_NM
    resampled = on_grid(source_nm, values, grid_nm)
    spectra = resampled[:, -GRID_NM.size :]
    to_irradiance, to_radiance = _si_factors(unit)
    x, y, z, power, melanopic, damage = (resampled @ _integrands(material)[-grid_nm.size :]).T
    lumens = tables.LUMENS_PER_WATT * y
    edi = melanopic / effects.MELANOPIC_W_PER_D65_LUMEN
    is_dark = (y <= 0) | is_noise(spectra)
    is_cut = _is_cut_off(source_nm, values)
    nan_if_dark = np.where(is_dark, np.nan, 1)
    with np.errstate(all="ignore"):  # such rows are masked
        uv = white.uv(spectra)
        of_whites, reasons = _measure_whites(spectra, uv, is_dark, is_cut)
        return of_whites | {
            "lux": to_irradiance * lumens,
            "luminance_cd_m2": to_radiance * lumens,
            "x": nan_if_dark * x / (x + y + z),
            "y": nan_if_dark * y / (x + y + z),
            "u_prime": nan_if_dark * uv[:, 0],
            "v_prime": nan_if_dark * uv[:, 1] * white.UV_TO_PRIME[1],
            "efficacy_lm_w": np.where(is_cut, np.nan, nan_if_dark * lumens / power),
            "melanopic_edi_lux": to_irradiance * edi,
            "melanopic_ratio": nan_if_dark * edi / lumens,
            "damage_w_m2": to_irradiance * damage,
            "damage_mw_lm": nan_if_dark * 1000 * damage / lumens,
            "damage_is_lower_bound": np.full(len(values), shortest_nm > WITH_ULTRAVIOLET_NM[0]),
            "undefined": reasons,
        }


def _is_cut_off(source_nm: Floats, values: Floats) -> NDArray[np.bool_]:
    """Tell which spectra have not faded at an end of their wavelengths that lies within 380-780 nm."""
    ends = (source_nm.argmin(), source_nm.argmax())
    visible_ends = [end for end in ends if GRID_NM[0] < source_nm[end] < GRID_NM[-1]]
    if not visible_ends:
        return np.zeros(len(values), bool)
    peaks = values.max(axis=1, keepdims=True)
    return np.asarray((values[:, visible_ends] > _FADED * peaks).any(axis=1))


def _measure_whites(
    spectra: Floats, uv: Floats, is_dark: NDArray[np.bool_], is_cut: NDArray[np.bool_]
) -> tuple[dict[str, NDArray[Any]], NDArray[np.object_]]:
    """Compute the fields that only a white has, and the reason for each spectrum's undefined values."""
    cct_k, duv = white.nearest_planckian(uv)
    is_white = white.is_white(cct_k, duv) & ~is_dark
    indices = cri.special_indices(spectra, cct_k)
    rendition = tm30.rendition(spectra, cct_k)
    columns = {"cct_k": cct_k, "duv": duv, "ra": indices[:, :8].sum(axis=1) / 8, "r9": indices[:, 8]}
    columns |= vars(rendition)

    # One row for each of the reasons. argmax picks the first that applies or, if none does, the empty one.
    never = np.zeros(len(spectra), bool)
    applies = np.array([never, is_dark, np.abs(duv) > white.LARGEST_DUV, ~is_white, np.isnan(rendition.rg), is_cut])
    reasons = _UNDEFINED_REASONS[applies.argmax(axis=0)]
    if not is_white.all():
        for column in columns.values():
            column[~is_white] = np.nan
    return columns, reasons
