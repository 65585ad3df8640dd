"""The one way in for spectra, in any format. The content says which, and not the extension."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..spectrum import GRID_NM, Floats, Reflectance, on_grid, reflectance_on
from . import cgats, cxf, markup, meters, ocean, qtx, tm27
from .sheets import ANY_DIALECT, MOST_LINES, Dialect, Sheet, read_sheets
from .spectra import Found, Spectra
from .spectra_layout import find_spectra
from .spectra_table import weights_of
from .tables import NoTableError, log, naming
from .units import FRACTION, PERCENT, REFLECTANCE, Unit, agreed, given_unit

MOST_SAMPLES = 100_000
_TEXT_FORMATS = [
    (cgats.is_cgats, cgats.read_cgats),
    (qtx.is_qtx, qtx.read_qtx),
    (meters.is_sekonic, meters.read_sekonic),
    (ocean.is_ocean, ocean.read_ocean),
]
_SURELY_A_FRACTION = 1.2
_SHARPEST = 0.3
_LOOKED_OVER = 1000
_BRIGHTEST = 3
"""Of a fluorescent surface, as a fraction."""


def read_spectra(
    path: str | os.PathLike[str],
    unit: str | None = None,
    *,
    separator: str | None = None,
    decimal_mark: str | None = None,
    sheet: str | None = None,
) -> Spectra:
    """Every spectrum in a file. `unit` is like "mW/m2/nm", "percent" or "fraction", for a file that names none."""
    file = Path(path).expanduser()
    batches = read_batches(file, unit, Dialect(separator, decimal_mark, sheet))
    with naming(file):
        return joined(batches)


def read_batches(
    path: Path, unit: str | None = None, dialect: Dialect = ANY_DIALECT, *, reflectances: bool = False
) -> list[Spectra]:
    """In the file's order, split where the wavelengths, the unit or the conditions change."""
    given = given_unit(unit)
    found = find_all(path, dialect, MOST_SAMPLES if reflectances else MOST_LINES)
    with naming(path):
        units = [agreed(each, given) for each in _stated_units(found, given)]
        if reflectances:
            if lights := [each for each in units if each.kind not in (None, "reflectance")]:
                raise InputError(f"it says {lights[0].words}, and so holds lights. Give reflectances.")
            for each in (each for each, stated in zip(found, units, strict=True) if not stated.kind):
                _refuse_lights(each.spectra)
            units = [each if each.kind else REFLECTANCE for each in units]
        if unscaled := [each.spectra for each, unit in zip(found, units, strict=True) if unit == REFLECTANCE]:
            scale = _scale_of(max(each.values.max() for each in unscaled))
            units = [scale if each == REFLECTANCE else each for each in units]
        return [in_si(each.spectra, unit) for each, unit in zip(found, units, strict=True)]


def _refuse_lights(spectra: Spectra) -> None:
    """A file that names no unit may hold lamps, which only their narrow peaks give away."""
    order, at_nm = spectra.wavelength_nm.argsort(), np.arange(380, 781, 5)
    values = np.array(
        [np.interp(at_nm, spectra.wavelength_nm[order], row[order]) for row in spectra.values[:_LOOKED_OVER]]
    )
    above_20_nm_either_side = (values[:, 4:-4] - np.maximum(values[:, :-8], values[:, 8:])).max(axis=1)
    if above_20_nm_either_side.max() > _SHARPEST * abs(values.max()):
        raise InputError(
            f"{spectra.names[above_20_nm_either_side.argmax()]!r} has a narrow peak, as a lamp has and few surfaces "
            "do. If these are reflectances, give their unit, as fraction or percent."
        )


def _stated_units(found: list[Found], given: Unit) -> list[Unit]:
    """Under a heading of percent, Excel shows 50% and stores 0.5."""
    in_percent = [each.spectra for each in found if each.unit == PERCENT and each.spectra.read_as.startswith("a table")]
    if not in_percent or max(each.values.max() for each in in_percent) > _SURELY_A_FRACTION:
        return [each.unit for each in found]
    if given not in (PERCENT, FRACTION):
        raise InputError(
            "it says percent, and no value is over 1.2, as when Excel formats fractions as percentages. "
            "Give the unit as fraction or, for blacks, as percent."
        )
    return [REFLECTANCE if each.unit == PERCENT else each.unit for each in found]


def read_reflectances(path: Path, unit: str | None = None, dialect: Dialect = ANY_DIALECT) -> list[Reflectance]:
    return [each for batch in read_batches(path, unit, dialect, reflectances=True) for each in batch.reflectances()]


def find_all(path: Path, dialect: Dialect = ANY_DIALECT, most_rows: int = MOST_LINES) -> list[Found]:
    found = [each for sheet in read_sheets(path, dialect, most_rows=most_rows) for each in _found_in(sheet)]
    if not found:
        raise NoTableError(
            f"{path.name} holds no spectrum, and has no header with wavelengths in nm, along a row or down a column. "
            "Export the spectral data too, as a table, TM-27, CGATS, CxF3 or QTX."
        )
    return found


def _found_in(sheet: Sheet) -> list[Found]:
    if markup.is_xml(sheet):
        root = markup.parse(sheet)
        return (cxf.read_cxf if root.tag == "CxF" else tm27.read_tm27)(sheet, root)
    for is_of_format, read in _TEXT_FORMATS:
        if is_of_format(sheet):
            return read(sheet)
    if not (table := find_spectra(sheet)):
        return []
    return meters.read_uprtek(table) if meters.is_uprtek(table) else table.found()


def _scale_of(highest: float) -> Unit:
    """For reflectances that give none. A reflectance is a fraction, unless it is too large to be one."""
    if _SURELY_A_FRACTION < highest <= _BRIGHTEST:
        raise InputError(
            f"its reflectances reach {highest:g}, as a fluorescent white's fractions or a black's percentages may. "
            "Give the unit as percent or fraction."
        )
    return FRACTION if highest <= _SURELY_A_FRACTION else PERCENT


def in_si(spectra: Spectra, unit: Unit) -> Spectra:
    """With rising wavelengths."""
    at_nm, values = spectra.wavelength_nm, spectra.values
    if (np.diff(at_nm) <= 0).any():
        at_nm, values = np.sort(at_nm), values[:, np.argsort(at_nm)]
        if not (steps_nm := np.diff(at_nm)).all():
            raise InputError(f"{at_nm[steps_nm.argmin()]:g} nm appears twice in {spectra.names[0]!r}. Export it again.")
    if not (unit.kind and unit.factor):
        return replace(spectra, wavelength_nm=at_nm, values=values, read_as=f"{spectra.read_as}, with no unit")
    values = values if unit.factor == 1 else values * unit.factor
    if unit.kind == "reflectance" and values.max() > _BRIGHTEST:
        raise InputError(f"as {unit.words}, its reflectances reach {values.max():.0%}. Correct the unit.")
    read_as = f"{spectra.read_as}, in {unit.words}"
    return replace(spectra, wavelength_nm=at_nm, values=values, read_as=read_as, kind=unit.kind)


def on_one_grid(batches: Sequence[Spectra]) -> list[Spectra]:
    """As they are, if they share their wavelengths, or else on 380-780 nm at 1 nm."""
    if all(np.array_equal(each.wavelength_nm, batches[0].wavelength_nm) for each in batches):
        return [*batches]

    log.warning("The spectra have different wavelengths, so all are resampled to 380-780 nm at 1 nm.")

    def resampled(each: Spectra) -> Floats:
        if each.kind == "reflectance":
            return reflectance_on(GRID_NM, each.wavelength_nm, each.values)
        return on_grid(each.wavelength_nm, each.values)

    return [replace(each, wavelength_nm=GRID_NM, values=resampled(each)) for each in batches]


def joined(batches: Sequence[Spectra]) -> Spectra:
    if len(kinds := {each.kind for each in batches}) > 1:
        raise InputError(f"it mixes {' and '.join(sorted(kinds))} spectra. Give each kind its own file.")
    first, *others = batches = on_one_grid(batches)
    if not others:
        return first
    return replace(
        first,
        names=[name for each in batches for name in each.names],
        values=np.concatenate([each.values for each in batches]),
        simulated=any(each.simulated for each in batches),
        weights=weights_of(batches),
        conditions={k: v for k, v in first.conditions.items() if all(each.conditions.get(k) == v for each in others)},
    )
