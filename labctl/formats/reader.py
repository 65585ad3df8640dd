"""The one way in for spectra, in any format. The content says which, and not the extension."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..spectrum import GRID_NM, Reflectance, on_grid, reflectance_on
from . import cgats, cxf, markup, meters, ocean, qtx, tm27
from .sheets import ANY_DIALECT, MOST_LINES, Dialect, Sheet, read_sheets
from .spectra import RawSpectra, Spectra
from .spectra_layout import find_spectra
from .spectra_table import weights_of
from .tables import NoTableError, log, naming_file
from .units import FRACTION, PERCENT, REFLECTANCE, Unit, given_unit, reconcile_units

MOST_SAMPLES = 100_000
_TEXT_FORMATS = [
    (cgats.is_cgats, cgats.read_cgats),
    (qtx.is_qtx, qtx.read_qtx),
    (meters.is_sekonic, meters.read_sekonic),
    (ocean.is_ocean, ocean.read_ocean),
]
_SURELY_A_FRACTION = 1.2
"""Reflectances that go no higher are not percentages."""
_HIGHEST_REFLECTANCE = 3
"""Of a fluorescent surface, as a fraction."""
_SHARPEST_PEAK = 0.3
"""How far a surface's reflectance may stand above its value 20 nm to either side, as a share of the highest."""
_SPECTRA_CHECKED_FOR_PEAKS = 1000


def read_spectra(
    path: str | os.PathLike[str],
    unit: str | None = None,
    *,
    separator: str | None = None,
    decimal_mark: str | None = None,
    sheet: str | None = None,
) -> Spectra:
    """Read every spectrum in a file. `unit` is like "mW/m2/nm", "percent" or "fraction", for a file that names none."""
    file = Path(path).expanduser()
    batches = read_batches(file, unit, Dialect(separator, decimal_mark, sheet))
    with naming_file(file):
        return join_batches(batches)


def read_batches(
    path: Path, unit: str | None = None, dialect: Dialect = ANY_DIALECT, *, reflectances: bool = False
) -> list[Spectra]:
    """Read a file's spectra in its order, split where the wavelengths, the unit or the conditions change."""
    given = given_unit(unit)
    batches = read_raw_spectra(path, dialect, MOST_SAMPLES if reflectances else MOST_LINES)
    with naming_file(path):
        units = [reconcile_units(stated, given) for stated in _trusted_units(batches, given)]
        if reflectances:
            units = _as_reflectance_units(batches, units)
        units = _with_reflectance_scale(batches, units)
        return [to_si(batch.spectra, unit) for batch, unit in zip(batches, units, strict=True)]


def read_reflectances(path: Path, unit: str | None = None, dialect: Dialect = ANY_DIALECT) -> list[Reflectance]:
    batches = read_batches(path, unit, dialect, reflectances=True)
    return [reflectance for batch in batches for reflectance in batch.reflectances()]


def read_raw_spectra(path: Path, dialect: Dialect = ANY_DIALECT, most_rows: int = MOST_LINES) -> list[RawSpectra]:
    """Read the spectra on all of a file's sheets, and leave their values as the file has them."""
    batches = []
    for sheet in read_sheets(path, dialect, most_rows=most_rows):
        batches += _read_sheet(sheet)
    if not batches:
        raise NoTableError(
            f"{path.name} holds no spectrum, and has no header with wavelengths in nm, along a row or down a column. "
            "Export the spectral data too, as a table, TM-27, CGATS, CxF3 or QTX."
        )
    return batches


def _read_sheet(sheet: Sheet) -> list[RawSpectra]:
    """Recognise a sheet's format, and read it."""
    if markup.is_xml(sheet):
        root = markup.parse(sheet)
        return cxf.read_cxf(sheet, root) if root.tag == "CxF" else tm27.read_tm27(sheet, root)
    for is_of_format, read in _TEXT_FORMATS:
        if is_of_format(sheet):
            return read(sheet)
    table = find_spectra(sheet)
    if table is None:
        return []
    return meters.read_uprtek(table) if meters.is_uprtek(table) else table.batches()


def _trusted_units(batches: list[RawSpectra], given: Unit) -> list[Unit]:
    """List the units that the file states, but doubt percent over small values: Excel shows 50% and stores 0.5."""
    stated = [batch.unit for batch in batches]
    in_percent = [spectra for spectra, unit in batches if unit == PERCENT and spectra.read_as.startswith("a table")]
    if not in_percent or _highest_value(in_percent) > _SURELY_A_FRACTION:
        return stated
    if given not in (PERCENT, FRACTION):
        raise InputError(
            "it says percent, and no value is over 1.2, as when Excel formats fractions as percentages. "
            "Give the unit as fraction or, for blacks, as percent."
        )
    return [REFLECTANCE if unit == PERCENT else unit for unit in stated]


def _highest_value(batches: list[Spectra]) -> float:
    return float(max(batch.values.max() for batch in batches))


def _as_reflectance_units(batches: list[RawSpectra], units: list[Unit]) -> list[Unit]:
    """Take spectra of no stated kind for reflectances, and refuse lights."""
    for unit in units:
        if unit.kind not in (None, "reflectance"):
            raise InputError(f"it says {unit.words}, and so holds lights. Give reflectances.")
    for batch, unit in zip(batches, units, strict=True):
        if not unit.kind:
            _refuse_narrow_peaks(batch.spectra)
    return [unit if unit.kind else REFLECTANCE for unit in units]


def _refuse_narrow_peaks(spectra: Spectra) -> None:
    """Refuse what seem to be lamps. In a file that names no unit, only their narrow peaks give them away."""
    order = spectra.wavelength_nm.argsort()
    every_5_nm = np.arange(380, 781, 5)
    checked = spectra.values[:_SPECTRA_CHECKED_FOR_PEAKS]
    values = np.array([np.interp(every_5_nm, spectra.wavelength_nm[order], row[order]) for row in checked])
    higher_side_20_nm_away = np.maximum(values[:, :-8], values[:, 8:])
    peak_heights = (values[:, 4:-4] - higher_side_20_nm_away).max(axis=1)
    if peak_heights.max() > _SHARPEST_PEAK * abs(values.max()):
        raise InputError(
            f"{spectra.names[peak_heights.argmax()]!r} has a narrow peak, as a lamp has and few surfaces "
            "do. If these are reflectances, give their unit, as fraction or percent."
        )


def _with_reflectance_scale(batches: list[RawSpectra], units: list[Unit]) -> list[Unit]:
    """Take reflectances that state no scale for fractions, or for percentages if they are too large to be that."""
    unscaled = [batch.spectra for batch, unit in zip(batches, units, strict=True) if unit == REFLECTANCE]
    if not unscaled:
        return units
    highest = _highest_value(unscaled)
    if _SURELY_A_FRACTION < highest <= _HIGHEST_REFLECTANCE:
        raise InputError(
            f"its reflectances reach {highest:g}, as a fluorescent white's fractions or a black's percentages may. "
            "Give the unit as percent or fraction."
        )
    scale = FRACTION if highest <= _SURELY_A_FRACTION else PERCENT
    return [scale if unit == REFLECTANCE else unit for unit in units]


def to_si(spectra: Spectra, unit: Unit) -> Spectra:
    """Convert spectra from `unit` to SI, or to fractions, and put their wavelengths in rising order."""
    spectra = _with_rising_wavelengths(spectra)
    if not (unit.kind and unit.factor):
        return replace(spectra, read_as=f"{spectra.read_as}, with no unit")
    values = spectra.values if unit.factor == 1 else spectra.values * unit.factor
    if unit.kind == "reflectance" and values.max() > _HIGHEST_REFLECTANCE:
        raise InputError(f"as {unit.words}, its reflectances reach {values.max():.0%}. Correct the unit.")
    return replace(spectra, values=values, read_as=f"{spectra.read_as}, in {unit.words}", kind=unit.kind)


def _with_rising_wavelengths(spectra: Spectra) -> Spectra:
    if not (np.diff(spectra.wavelength_nm) <= 0).any():
        return spectra
    order = np.argsort(spectra.wavelength_nm)
    rising_nm = spectra.wavelength_nm[order]
    steps_nm = np.diff(rising_nm)
    if not steps_nm.all():
        raise InputError(f"{rising_nm[steps_nm.argmin()]:g} nm appears twice in {spectra.names[0]!r}. Export it again.")
    return replace(spectra, wavelength_nm=rising_nm, values=spectra.values[:, order])


def on_one_grid(batches: Sequence[Spectra]) -> list[Spectra]:
    """Resample the batches to 380-780 nm at 1 nm, unless they already share their wavelengths."""
    if all(np.array_equal(batch.wavelength_nm, batches[0].wavelength_nm) for batch in batches):
        return list(batches)
    log.warning("The spectra have different wavelengths, so all are resampled to 380-780 nm at 1 nm.")
    return [_resample(batch) for batch in batches]


def _resample(batch: Spectra) -> Spectra:
    if batch.kind == "reflectance":
        values = reflectance_on(GRID_NM, batch.wavelength_nm, batch.values)
    else:
        values = on_grid(batch.wavelength_nm, batch.values)
    return replace(batch, wavelength_nm=GRID_NM, values=values)


def join_batches(batches: Sequence[Spectra]) -> Spectra:
    """Join batches of one kind on one grid, with the conditions that they all share."""
    kinds = {batch.kind for batch in batches}
    if len(kinds) > 1:
        raise InputError(f"it mixes {' and '.join(sorted(kinds))} spectra. Give each kind its own file.")
    batches = on_one_grid(batches)
    first, *others = batches
    if not others:
        return first
    shared_conditions = {
        key: value
        for key, value in first.conditions.items()
        if all(batch.conditions.get(key) == value for batch in others)
    }
    return replace(
        first,
        names=[name for batch in batches for name in batch.names],
        values=np.concatenate([batch.values for batch in batches]),
        simulated=any(batch.simulated for batch in batches),
        weights=weights_of(batches),
        conditions=shared_conditions,
    )
