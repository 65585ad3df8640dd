"""Exports of Sekonic's and UPRtek's hand-held meters. They name no unit, so their own illuminance settles it.

colour-science's readers of these take one separator, decimal points and one spectrum, and drop the unit.
"""

import re
from contextlib import suppress
from dataclasses import replace

from ..errors import InputError
from ..light import white
from ..spectrum import Floats, on_grid
from .headings import first_of
from .sheets import Sheet
from .spectra import Found
from .spectra_layout import find_spectra
from .spectra_table import SpectraTable
from .tables import log
from .units import UNSTATED, Unit, given_unit

_SEKONIC_ROW = re.compile(r'^"?Spectral Data (\d+) ?\[nm\].*', re.MULTILINE | re.IGNORECASE)
_UNITS = [given_unit(words) for words in ("W/m2/nm", "mW/m2/nm", "uW/cm2/nm")]
_MOST_APART = 0.05
_LUX_PER_FOOTCANDLE = 10.7639


def is_sekonic(sheet: Sheet) -> bool:
    return bool(_SEKONIC_ROW.search(sheet.text, 0, 20_000))


def read_sekonic(sheet: Sheet) -> list[Found]:
    """It gives the spectrum at 5 nm and again at 1 nm. The longer list is read."""
    lists: list[list[re.Match[str]]] = []
    for row in _SEKONIC_ROW.finditer(sheet.text):
        if not lists or (row[1] == lists[-1][0][1] and len(lists[-1]) > 1):
            lists.append([])
        lists[-1].append(row)
    kept = {row.start() for row in max(lists, key=len)}
    text = _SEKONIC_ROW.sub(lambda row: row[0] if row.start() in kept else "", sheet.text)
    if not (table := find_spectra(replace(sheet, text=text))):
        return []
    if table.wavelength_nm.max() < max(float(row[1]) for rows in lists for row in rows):
        raise InputError(f"{sheet.name} is cut short at {table.wavelength_nm.max():g} nm. Export it again.")
    return _found(table, "a Sekonic export", "title")


def is_uprtek(table: SpectraTable) -> bool:
    return {"model_name", "serial_number"} <= table.facts.keys() and bool({"lux", "fc"} & table.facts.keys())


def read_uprtek(table: SpectraTable) -> list[Found]:
    return _found(table, "a UPRtek export", "memo")


def _found(table: SpectraTable, source: str, name_key: str) -> list[Found]:
    nothing = [""] * len(table.values)
    key = first_of(["illuminance_lx", "lux", "illuminance_fc", "fc"], [*table.facts])
    stated = table.facts.get(key, nothing)
    lux_per_stated = _LUX_PER_FOOTCANDLE if key.endswith("fc") else 1
    units = [_unit(table.wavelength_nm, *each, lux_per_stated) for each in zip(table.values, stated, strict=True)]
    if UNSTATED in units:
        log.warning(
            "%s states no illuminance that agrees with its spectrum, so it has no unit.", table.table.sheet.name
        )
    return replace(table, names=[*table.facts.get(name_key, nothing)]).found(units, source)


def _unit(wavelength_nm: Floats, values: Floats, stated: str, lux_per_stated: float) -> Unit:
    """None fits a flash, or a spectrum that was exported as a share of its peak."""
    with suppress(ValueError, InputError):
        lux, computed = float(stated.replace(",", ".")) * lux_per_stated, white.lux(on_grid(wavelength_nm, values))
        for unit in _UNITS:
            if abs(computed * (unit.factor or 0) - lux) < _MOST_APART * lux:
                return unit
    return UNSTATED
