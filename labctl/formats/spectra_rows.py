"""Spectra one a row, under a header of wavelengths."""

import re

import numpy as np

from ..errors import InputError
from ..spectrum import Floats
from .headings import first_of
from .large_tables import read_regular
from .sheets import Record, Sheet, cells_of
from .spectra_table import (
    FEWEST_WAVELENGTHS,
    NAME_KEYS,
    UNIT_KEYS,
    Facts,
    SpectraTable,
    check_distinct,
    facts_in,
    is_grid,
    likely_nm,
    values_in,
)
from .tables import Table, table_under

_SPOILT_WAVELENGTH = re.compile(r"\d\w{2,3}|[a-z]+ \d{3}|nan|inf|n/?a|#.*[!?a]|", re.IGNORECASE)
_BRACKETED = re.compile(r"[^(\[]*+(.+[)\]])")


def find_rows(sheet: Sheet, separator: str, head: list[Record], within: int) -> SpectraTable | None:
    """The header is among the first records, `within` in number."""
    for index, (_, record) in enumerate(head[:within]):
        titles = cells_of(record)
        if len(titles) >= FEWEST_WAVELENGTHS and is_grid([*(at_nm := _wavelengths(titles)).values()]):
            sheet.check_rows(separator)
            regular = read_regular(sheet, separator, head, index, [*at_nm])
            return spectra_in_rows(*regular) if regular else spectra_in_rows(table_under(sheet, separator, index))
    return None


def _wavelengths(titles: list[str]) -> dict[int, float]:
    return {column: nm for column, title in enumerate(titles) if (nm := likely_nm(title))}


def spectra_in_rows(table: Table, numbers: Floats | None = None) -> SpectraTable:
    """`numbers` are the wavelengths' columns, if they have been read."""
    at_nm = _wavelengths(table.titles)
    if not at_nm or not table.records:
        raise InputError(f"{table.sheet.name} holds no spectra. Give a column for each wavelength, headed like 380.")
    _check_header(table, at_nm)
    facts: Facts = {key: table.column(c) for c, key in reversed([*enumerate(table.header)]) if key and c not in at_nm}
    if key := first_of(NAME_KEYS, table.header):
        names = [*facts[key]]
    else:
        named = [table.column(c) for c in range(min(at_nm)) if table.header[c] not in ("simulated", *UNIT_KEYS)]
        names = [" ".join(cells).strip() for cells in zip(*named, strict=True)] or [""] * len(table.records)
    if len(names) > 1:
        names = [name or table.where(line) for name, (line, _) in zip(names, table.records, strict=True)]
    # A row's own unit may stand in brackets by its name, and all the rows' in the titles or under them.
    of_columns = {f"{table.units[column]} {_bracketed(table.titles[column])}".strip() for column in at_nm} - {""}
    if len(of_columns) > 1:
        raise InputError(f"{table.sheet.name} gives its wavelengths' columns different units. Give them all one.")
    values, mark = values_in(table, [*at_nm]) if numbers is None else (numbers, "")
    of_all = " ; ".join([*of_columns, *table.titles[: min(*at_nm, 1)], mark])
    labels = [of_all if "unit" in facts else f"{_bracketed(name)} ; {of_all}" for name in names]
    facts = facts_in(table.remarks, len(names)) | facts
    return SpectraTable(table, np.array([*at_nm.values()]), values, names, labels, facts)


def _bracketed(text: str) -> str:
    return found[1] if (found := _BRACKETED.match(text)) else ""


def _check_header(table: Table, at_nm: dict[int, float]) -> None:
    def place(column: int) -> str:
        if table.title_lines:
            return f"line {table.title_lines[column]}"
        return f"line {table.header_line}, column {column + 1}"

    first, last = min(at_nm), max(at_nm)
    for column in range(max(first - 1, 1), min(last + 2, len(table.titles))):
        if column not in at_nm and (
            first < column < last or (_SPOILT_WAVELENGTH.fullmatch(table.titles[column]) and any(table.column(column)))
        ):
            raise InputError(
                f"{table.sheet.name}: {place(column)} lies among the wavelengths, and is headed "
                f"{table.titles[column][:30]!r}. Head it like 380, or move it."
            )
    check_distinct(table.sheet, [*at_nm.values()], lambda index: place(first + index))
