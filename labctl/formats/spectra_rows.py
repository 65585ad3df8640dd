"""Spectra one a row, under a header of wavelengths."""

import re

import numpy as np

from ..errors import InputError
from .headings import first_of
from .sheets import Record, cells_of
from .spectra_table import (
    FEWEST_WAVELENGTHS,
    NAME_KEYS,
    UNIT_KEYS,
    Metadata,
    SpectraTable,
    check_distinct,
    is_grid,
    metadata_in,
    values_in,
    wavelengths_among,
)
from .tables import Table

_MISTYPED_WAVELENGTH = re.compile(r"\d\w{2,3}|[a-z]+ \d{3}|nan|inf|n/?a|#.*[!?a]|", re.IGNORECASE)
_BRACKETED = re.compile(r"[^(\[]*+(.+[)\]])")

TextColumns = dict[int, list[str]]
"""The cells of each column before or after the wavelengths."""


def find_wavelength_row(records: list[Record]) -> int | None:
    """Find the index of the first record that is a header of wavelengths."""
    for index, (_, record) in enumerate(records):
        titles = cells_of(record)
        if len(titles) >= FEWEST_WAVELENGTHS and is_grid(list(wavelengths_among(titles).values())):
            return index
    return None


def spectra_in_rows(table: Table) -> SpectraTable:
    """Read a spectrum from each of a table's rows."""
    nm_by_column = wavelengths_among(table.titles)
    if not nm_by_column or not table.records:
        raise InputError(f"{table.sheet.name} holds no spectra. Give a column for each wavelength, headed like 380.")
    columns = list(nm_by_column)
    texts = table.columns_outside(columns[0], columns[-1])
    _check_header(table, nm_by_column, texts)

    metadata: Metadata = {}
    for column, cells in texts.items():
        if table.header[column]:
            metadata.setdefault(table.header[column], cells)
    names = _names(table, texts, first_wavelength_column=columns[0])

    # A row's own unit may stand in brackets by its name, and all the rows' in the titles or under them.
    shared_words = _units_of_columns(table, columns)
    if columns[0] > 0:
        shared_words.append(table.titles[0])
    values, percent_sign = values_in(table, columns)
    shared_label = " ; ".join([*shared_words, percent_sign])
    if "unit" in metadata:
        labels = [shared_label] * len(names)
    else:
        labels = [f"{_bracketed(name)} ; {shared_label}" for name in names]

    metadata = metadata_in(table.remarks, len(names)) | metadata
    return SpectraTable(table, np.array(list(nm_by_column.values())), values, names, labels, metadata)


def _names(table: Table, texts: TextColumns, first_wavelength_column: int) -> list[str]:
    """Name each row by its column of names, or else by whatever stands before its values."""
    if key := first_of(NAME_KEYS, table.header):
        names = list(texts[table.header.index(key)])
    else:
        not_names = ("simulated", *UNIT_KEYS)
        parts = [texts[column] for column in range(first_wavelength_column) if table.header[column] not in not_names]
        names = [" ".join(cells).strip() for cells in zip(*parts, strict=True)]
        names = names or [""] * len(table.records)
    if len(names) == 1:
        return names
    return [name or table.where(line) for name, (line, _) in zip(names, table.records, strict=True)]


def _units_of_columns(table: Table, columns: list[int]) -> list[str]:
    """List the one unit that the wavelengths' columns have in or under their titles, if they have any."""
    units = {f"{table.units[column]} {_bracketed(table.titles[column])}".strip() for column in columns}
    units.discard("")
    if len(units) > 1:
        raise InputError(f"{table.sheet.name} gives its wavelengths' columns different units. Give them all one.")
    return list(units)


def _bracketed(text: str) -> str:
    found = _BRACKETED.match(text)
    return found[1] if found else ""


def _check_header(table: Table, nm_by_column: dict[int, float], texts: TextColumns) -> None:
    """Refuse a repeated wavelength, another title among the wavelengths, or a mistyped one at either end of them."""
    first, last = min(nm_by_column), max(nm_by_column)
    for column in range(max(first - 1, 1), min(last + 2, len(table.titles))):
        if column in nm_by_column:
            continue
        title = table.titles[column]
        if first < column < last or (_MISTYPED_WAVELENGTH.fullmatch(title) and any(texts[column])):
            raise InputError(
                f"{table.sheet.name}: {_place_of_title(table, column)} lies among the wavelengths, and is headed "
                f"{title[:30]!r}. Head it like 380, or move it."
            )
    check_distinct(table.sheet, list(nm_by_column.values()), lambda index: _place_of_title(table, first + index))


def _place_of_title(table: Table, column: int) -> str:
    if table.title_lines:
        return f"line {table.title_lines[column]}"
    return f"line {table.header_line}, column {column + 1}"
