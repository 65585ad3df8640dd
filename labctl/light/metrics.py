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
_REASONS = np.array(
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
    """A value is NaN where the unit does not give it, or where `undefined` says why."""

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
        """Each spectrum's values as JSON has them, with None for NaN."""
        columns = {}
        for name, each in vars(self).items():
            values = np.asarray(each)[() if np.ndim(self.x) else None]
            cells, is_nan = values.astype(object), values != values
            cells[is_nan] = None
            is_empty = is_nan.reshape(len(values), -1).all(axis=1)
            columns[name] = [None if empty else cell for cell, empty in zip(cells.tolist(), is_empty, strict=True)]
        return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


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
        return Metrics(**{name: each[0] for name, each in _measure(source_nm, values[None], unit, material).items()})
    columns: dict[str, Any] = {}
    for start in range(0, len(values), _CHUNK):
        if not (is_finite := np.isfinite(values[start : start + _CHUNK]).all(axis=1)).all():
            raise InputError(f"Row {start + is_finite.argmin()} holds NaN or an infinite value. Correct or remove it.")
        for name, chunk in _measure(source_nm, values[start : start + _CHUNK], unit, material).items():
            if not start:
                columns[name] = np.empty((len(values), *chunk.shape[1:]), chunk.dtype)
            columns[name][start : start + _CHUNK] = chunk
    return Metrics(**columns)


@cache
def _scales(unit: str | None) -> tuple[float, float]:
    """What turns the values into SI irradiance, and into SI radiance."""
    quantity, factor = parse_unit(unit) if unit is not None else (None, np.nan)
    return (factor, np.nan) if quantity == "irradiance" else (np.nan, factor)


@cache
def _integrands(material: str) -> Floats:
    """Wavelength from 300 nm by X, Y, Z, visible power, melanopic power and damage."""
    seen = np.column_stack([tables.matching_functions(2), np.ones(GRID_NM.size), effects.melanopic_sensitivity()])
    seen = np.pad(seen, ((WITH_ULTRAVIOLET_NM.size - GRID_NM.size, 0), (0, 0)))
    return np.column_stack([seen, effects.damage_sensitivity(WITH_ULTRAVIOLET_NM, material)])


def _measure(source_nm: Floats, values: Floats, unit: str | None, material: str) -> dict[str, NDArray[Any]]:
    first, last = source_nm.argmin(), source_nm.argmax()
    resampled = on_grid(source_nm, values, WITH_ULTRAVIOLET_NM if source_nm[first] < GRID_NM[0] else GRID_NM)
    spectra, (to_irradiance, to_radiance) = resampled[:, -GRID_NM.size :], _scales(unit)
    x, y, z, power, melanopic, damage = (resampled @ _integrands(material)[-resampled.shape[1] :]).T
    lumens, is_dark = tables.LUMENS_PER_WATT * y, (y <= 0) | is_noise(spectra)
    cut_ends = [end for end in (first, last) if GRID_NM[0] < source_nm[end] < GRID_NM[-1]]
    is_cut = (values[:, cut_ends] > _FADED * values.max(axis=1, keepdims=True)).any(axis=1) if cut_ends else False
    edi = melanopic / effects.MELANOPIC_W_PER_D65_LUMEN
    with np.errstate(all="ignore"):  # such rows are masked
        unless_dark, uv = np.where(is_dark, np.nan, 1), white.uv(spectra)
        cct_k, duv = white.nearest_planckian(uv)
        is_white = white.is_white(cct_k, duv) & ~is_dark
        indices = cri.special_indices(spectra, cct_k)
        of_whites = {"cct_k": cct_k, "duv": duv, "ra": indices[:, :8].sum(axis=1) / 8, "r9": indices[:, 8]}
        of_whites |= vars(tm30.rendition(spectra, cct_k))
        # The first reason that holds, or the empty one.
        holds = [is_dark, np.abs(duv) > white.LARGEST_DUV, ~is_white, np.isnan(of_whites["rg"]), is_cut | is_dark]
        reasons = _REASONS[np.array([is_dark & False, *holds]).argmax(axis=0)]
        if not is_white.all():
            for column in of_whites.values():
                column[~is_white] = np.nan
        return of_whites | {
            "lux": to_irradiance * lumens,
            "luminance_cd_m2": to_radiance * lumens,
            "x": unless_dark * x / (x + y + z),
            "y": unless_dark * y / (x + y + z),
            "u_prime": unless_dark * uv[:, 0],
            "v_prime": unless_dark * uv[:, 1] * white.UV_TO_PRIME[1],
            "efficacy_lm_w": np.where(is_cut, np.nan, unless_dark * lumens / power),
            "melanopic_edi_lux": to_irradiance * edi,
            "melanopic_ratio": unless_dark * edi / lumens,
            "damage_w_m2": to_irradiance * damage,
            "damage_mw_lm": unless_dark * 1000 * damage / lumens,
            "damage_is_lower_bound": np.full(len(values), source_nm[first] > WITH_ULTRAVIOLET_NM[0]),
            "undefined": reasons,
        }
