"""Spectra one a column, beside a column of wavelengths, with or without titles, units and a footer."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .headings import first_of, heading, is_wavelength_title, wavelength_in
from .sheets import Record, Sheet, cells_of
from .spectra_table import (
    FEWEST_WAVELENGTHS,
    LIKELY_NM,
    UNIT_KEYS,
    Facts,
    SpectraTable,
    check_distinct,
    facts_in,
    is_grid,
    likely_nm,
    values_in,
)
from .tables import NUMBER, Table, log, table_of

_NOT_SPECTRA = (
    "index",
    "id",
    "no",
    "pixel",
    "pixels",
    "row",
    "note",
    "notes",
    "remark",
    "remarks",
    "comment",
    "comments",
)
_LEADING_COLUMNS = 4
"""The wavelengths are among them, unless they are titled within the first lines."""
_TITLE_WITHIN_LINES = 5
_WAVELENGTH = re.compile("[Ww]avelength|WAVELENGTH|波长")


class WavelengthColumn(NamedTuple):
    column: int
    start: int
    """The index of its first record."""
    is_titled: bool


def wavelength_column(head: list[Record]) -> WavelengthColumn | None:
    named = [
        text.count("\t", 0, m.start()) for _, text in head[:_TITLE_WITHIN_LINES] if (m := _WAVELENGTH.search(text))
    ]
    candidates = []
    for column in sorted({*range(_LEADING_COLUMNS), *named}):
        cells = [_cell(record, column) for _, record in head]
        at_nm = {row: nm for row, cell in enumerate(cells) if (nm := likely_nm(cell))}
        start = next((row for row in at_nm if "\t" in head[row][1].strip()), None)
        if start is not None and is_grid([*at_nm.values()]):
            is_titled = any(map(is_wavelength_title, cells[:start]))
            if is_titled or sum(map(str.isdecimal, cells[:start])) < FEWEST_WAVELENGTHS:  # or it numbers the rows
                candidates.append(WavelengthColumn(column, start, is_titled))
    return max(candidates, key=lambda each: each.is_titled, default=None)


def _cell(record: str, column: int) -> str:
    return "".join(record.split("\t", column + 1)[column : column + 1]).strip()


def spectra_in_columns(sheet: Sheet, separator: str, at: int, start: int) -> SpectraTable:
    table = _table(sheet, separator, at, start)
    at_nm = [_wavelength(table, line, at, _cell(record, at)) for line, record in table.records]
    check_distinct(sheet, at_nm, lambda index: f"line {table.records[index][0]}")
    columns = _columns_of_spectra(table, at)
    values, mark = values_in(table, columns)
    # A row as wide as the table says something of each spectrum, and its unit is not the others'.
    facts, labels, remarks = Facts(), [[table.titles[column], mark] for column in columns], []
    for line, record in table.remarks:
        cells = [cell.strip() for cell in record.split("\t")]
        key = heading(cells[at]) if len(cells) > max(at, columns[-1]) else None
        is_under_titles = table.header_line and table.header_line < line < table.records[0][0]
        is_of_each = sum(map(bool, cells)) > min(len(columns), 2)  # a workbook pads "Unit, W/m2/nm" to its width
        if (key in UNIT_KEYS and is_of_each) or (key is not None and is_under_titles and _starts_units(key)):
            for label, column in zip(labels, columns, strict=True):
                label.append(cells[column])
            continue
        remarks.append((line, record))
        if key:
            facts[key] = [cells[column] for column in columns]
    if not all(names := [*facts.get(first_of(["name", "sample_name"], [*facts]), [""])]):
        names = [table.titles[column] for column in columns]
    facts = facts_in(remarks, len(names)) | facts
    table = replace(table, remarks=remarks)
    return SpectraTable(
        table, np.array(at_nm), values.T, [*map(table.unguarded, names)], [*map(" ; ".join, labels)], facts
    )


def _starts_units(key: str) -> bool:
    return not key or is_wavelength_title(key)


def _table(sheet: Sheet, separator: str, at: int, start: int) -> Table:
    def is_data(record: Record) -> bool:
        """A row whose wavelength is mistyped is one too, and so is named and not passed over."""
        cell, beside = _cell(record[1], at), _cell(record[1], at + 1) or _cell(record[1], 0) * (at > 0)
        return bool(likely_nm(cell) or (re.match(r"\W?\d|nan$", cell, re.IGNORECASE) and NUMBER.fullmatch(beside)))

    records = [*sheet.records(separator)]
    while start and is_data(records[start - 1]) and "\t" in records[start - 1][1].rstrip():
        start -= 1
    end = next(index for index in range(len(records), 0, -1) if is_data(records[index - 1]))
    width = len(cells_of(records[start][1]))
    above = [cells_of(record if at else re.sub(r"^#\s?", "", record)) for _, record in records[:start]]
    title_row = _title_row(above, at, width, separator)
    titles = [""] * width if title_row is None else above[title_row]
    if separator != ",":  # where a decimal comma cannot be the cause
        titles = titles + [""] * (width - len(titles))
    elif title_row is None and "." not in sheet.text and re.search(r",0\d", sheet.text):
        raise InputError(f"{sheet.name} seems to have decimal commas. If so, separate the columns with semicolons.")
    remarks = [record for index, record in enumerate(records) if index != title_row and not start <= index < end]
    table = table_of(sheet, separator, titles, records[start:end], remarks)
    return replace(table, header_line=0 if title_row is None else records[title_row][0])


def _title_row(above: list[list[str]], at: int, width: int, separator: str) -> int | None:
    """The one that names the wavelengths, or else the last, if it fits and is not the last of some named numbers."""
    fitting = [i for i, row in enumerate(above) if len(row) > max(at, 1) and (separator != " " or len(row) == width)]
    if titled := [index for index in fitting if is_wavelength_title(above[index][at])]:
        return titled[-2] if titled[-1] - 1 in titled else titled[-1]  # "nm" may start a row of units
    if not fitting or fitting[-1] < len(above) - 1 or len(above[-1]) < width:
        return None
    is_one_of_many = width == at + 2 or len(above) - 2 in fitting
    return None if above[-1][at] and is_one_of_many and NUMBER.fullmatch(above[-1][-1]) else fitting[-1]


def _wavelength(table: Table, line: int, column: int, cell: str) -> float:
    if (nm := wavelength_in(cell) or table.number(line, column, cell)) < LIKELY_NM[0]:
        raise InputError(f"{table.place(line)}: {cell!r} is not a wavelength in nm. Correct or remove the row.")
    return nm


def _columns_of_spectra(table: Table, at: int) -> list[int]:
    """A column with no number at all holds remarks, and an untitled one before the wavelengths numbers the rows."""
    columns, first = [], table.records[0][1].split("\t")
    for column, (title, key) in enumerate(zip(table.titles, table.header, strict=True)):
        if column == at or key in _NOT_SPECTRA or (column < at and key in ("", "unnamed_0")):
            continue
        if is_wavelength_title(title):
            if table.column(column) != table.column(at):
                raise InputError(
                    f"{table.sheet.name} has two different columns of wavelengths. Give each its own file."
                )
        elif NUMBER.fullmatch(first[column].strip()) or any(map(NUMBER.fullmatch, table.column(column))):
            columns.append(column)
        elif title:
            log.info("%s: column %r has no number, and is left out.", table.sheet.name, title)
    if not columns:
        raise InputError(f"{table.sheet.name} has wavelengths, and no column of numbers beside them. Add the values.")
    return columns
