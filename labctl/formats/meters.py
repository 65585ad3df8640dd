"""Exports of Sekonic's and UPRtek's hand-held meters. They name no unit, so their own illuminance settles it.

colour-science's readers of these take one separator, decimal points and one spectrum, and drop the unit.
"""

import re
from dataclasses import replace

from ..errors import InputError
from ..light import white
from ..spectrum import Floats, on_grid
from .headings import first_of
from .sheets import Sheet
from .spectra import RawSpectra
from .spectra_layout import find_spectra
from .spectra_table import SpectraTable
from .tables import log
from .units import UNSTATED, Unit, given_unit

_SEKONIC_ROW = re.compile(r'^"?Spectral Data (\d+) ?\[nm\].*', re.MULTILINE | re.IGNORECASE)
_RECOGNISED_WITHIN_CHARACTERS = 20_000
_UNITS = [given_unit(words) for words in ("W/m2/nm", "mW/m2/nm", "uW/cm2/nm")]
_RELATIVE_LUX_TOLERANCE = 0.05
_LUX_PER_FOOTCANDLE = 10.7639


def is_sekonic(sheet: Sheet) -> bool:
    return bool(_SEKONIC_ROW.search(sheet.text, 0, _RECOGNISED_WITHIN_CHARACTERS))


def read_sekonic(sheet: Sheet) -> list[RawSpectra]:
    """Read the longer of a Sekonic export's lists. It gives the spectrum at 5 nm, and again at 1 nm."""
    lists = _sekonic_lists(sheet.text)
    kept_starts = {row.start() for row in max(lists, key=len)}
    text = _SEKONIC_ROW.sub(lambda row: row[0] if row.start() in kept_starts else "", sheet.text)
    table = find_spectra(replace(sheet, text=text))
    if table is None:
        return []
    last_listed_nm = max(float(row[1]) for rows in lists for row in rows)
    if table.wavelength_nm.max() < last_listed_nm:
        raise InputError(f"{sheet.name} is cut short at {table.wavelength_nm.max():g} nm. Export it again.")
    return _batches(table, "a Sekonic export", name_key="title")


def _sekonic_lists(text: str) -> list[list[re.Match[str]]]:
    """Group the rows of spectral data. A new list starts where the first wavelength comes round again."""
    lists: list[list[re.Match[str]]] = []
    current: list[re.Match[str]] = []
    for row in _SEKONIC_ROW.finditer(text):
        if len(current) > 1 and row[1] == current[0][1]:
            lists.append(current)
            current = []
        current.append(row)
    return [*lists, current]


def is_uprtek(table: SpectraTable) -> bool:
    keys = table.metadata.keys()
    return {"model_name", "serial_number"} <= keys and ("lux" in keys or "fc" in keys)


def read_uprtek(table: SpectraTable) -> list[RawSpectra]:
    return _batches(table, "a UPRtek export", name_key="memo")


def _batches(table: SpectraTable, source: str, name_key: str) -> list[RawSpectra]:
    """Give each of a meter's spectra its name, and the unit that agrees with its illuminance."""
    blanks = [""] * len(table.values)
    key = first_of(["illuminance_lx", "lux", "illuminance_fc", "fc"], list(table.metadata))
    lux_per_stated = _LUX_PER_FOOTCANDLE if key.endswith("fc") else 1
    units = [
        _unit_that_agrees(table.wavelength_nm, values, illuminance, lux_per_stated)
        for values, illuminance in zip(table.values, table.metadata.get(key, blanks), strict=True)
    ]
    if UNSTATED in units:
        log.warning(
            "%s states no illuminance that agrees with its spectrum, so it has no unit.", table.table.sheet.name
        )
    names = list(table.metadata.get(name_key, blanks))
    return replace(table, names=names).batches(units, source)


def _unit_that_agrees(wavelength_nm: Floats, values: Floats, illuminance: str, lux_per_stated: float) -> Unit:
    """Find the unit in which a spectrum has the stated illuminance.

    None fits a flash, or a spectrum that was exported as a share of its peak.
    """
    try:
        stated_lux = float(illuminance.replace(",", ".")) * lux_per_stated
        unscaled_lux = white.lux(on_grid(wavelength_nm, values))
    except (ValueError, InputError):
        return UNSTATED
    for unit in _UNITS:
        if abs(unscaled_lux * (unit.factor or 0) - stated_lux) < _RELATIVE_LUX_TOLERANCE * stated_lux:
            return unit
    return UNSTATED
