"""Spectra one a column, beside a column of wavelengths, with or without titles, units and a footer."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .headings import first_of, heading, is_wavelength_title, wavelength_in
from .number_cells import NUMBER
from .sheets import Record, Sheet, all_cells_of, cell_at, cells_of
from .spectra_table import (
    FEWEST_WAVELENGTHS,
    SHORTEST_LIKELY_NM,
    UNIT_KEYS,
    Metadata,
    SpectraTable,
    check_distinct,
    is_grid,
    likely_nm,
    metadata_in,
    values_in,
    wavelengths_among,
)
from .tables import Table, log, table_of

_NUMBERING_KEYS = ("index", "id", "no", "pixel", "pixels", "row")
_REMARK_KEYS = ("note", "notes", "remark", "remarks", "comment", "comments")
_LEADING_COLUMNS = 4
"""The wavelengths are among them, unless they are titled within the first lines."""
_TITLE_WITHIN_LINES = 5
_WAVELENGTH_WORD = re.compile("[Ww]avelength|WAVELENGTH|波长")
_STARTS_LIKE_A_NUMBER = re.compile(r"\W?\d|nan$", re.IGNORECASE)


class WavelengthColumn(NamedTuple):
    """Where a sheet's wavelengths run down."""

    number: int
    """From 0."""
    first_record: int
    is_titled: bool


class _SortedRemarks(NamedTuple):
    """The lines around a table, by what they say."""

    unit_rows: list[list[str]]
    """The cells of each row that gives each spectrum its own unit, which is then not the others'."""
    others: list[Record]
    metadata: Metadata
    """From those of the others that are as wide as the table, and so say something of each spectrum."""


def find_wavelength_column(head: list[Record]) -> WavelengthColumn | None:
    """Find the first column of wavelengths, and prefer one that is titled as such."""
    columns = set(range(_LEADING_COLUMNS))
    for _, record in head[:_TITLE_WITHIN_LINES]:
        if word := _WAVELENGTH_WORD.search(record):
            columns.add(record.count("\t", 0, word.start()))
    candidates = []
    for column in sorted(columns):
        if candidate := _as_wavelength_column(head, column):
            candidates.append(candidate)
    return max(candidates, key=lambda candidate: candidate.is_titled, default=None)


def _as_wavelength_column(head: list[Record], column: int) -> WavelengthColumn | None:
    """Describe a column if it holds wavelengths with something beside them."""
    cells = [cell_at(record, column) for _, record in head]
    nm_by_row = wavelengths_among(cells)
    first_record = next((row for row in nm_by_row if "\t" in head[row][1].strip()), None)
    if first_record is None or not is_grid(list(nm_by_row.values())):
        return None
    above = cells[:first_record]
    is_titled = any(is_wavelength_title(cell) for cell in above)
    numbers_the_rows = sum(cell.isdecimal() for cell in above) >= FEWEST_WAVELENGTHS
    if numbers_the_rows and not is_titled:
        return None
    return WavelengthColumn(column, first_record, is_titled)


def spectra_in_columns(sheet: Sheet, separator: str, wavelengths: WavelengthColumn) -> SpectraTable:
    """Read a spectrum from each column of numbers beside the wavelengths."""
    nm_column = wavelengths.number
    table = _read_table(sheet, separator, nm_column, wavelengths.first_record)
    wavelength_nm = [_wavelength_nm(table, line, nm_column, record) for line, record in table.records]
    check_distinct(sheet, wavelength_nm, lambda index: f"line {table.records[index][0]}")
    columns = _columns_of_spectra(table, nm_column)
    values, percent_sign = values_in(table, columns)

    remarks = _sort_remarks(table, nm_column, columns)
    labels = []
    for column in columns:
        units = [cells[column] for cells in remarks.unit_rows]
        labels.append(" ; ".join([table.titles[column], percent_sign, *units]))
    name_key = first_of(["name", "sample_name"], list(remarks.metadata))
    names = list(remarks.metadata.get(name_key, []))
    if not names or not all(names):
        names = [table.titles[column] for column in columns]
    return SpectraTable(
        table=replace(table, remarks=remarks.others),
        wavelength_nm=np.array(wavelength_nm),
        values=values.T,
        names=[table.unguarded(name) for name in names],
        labels=labels,
        metadata=metadata_in(remarks.others, len(names)) | remarks.metadata,
    )


def _sort_remarks(table: Table, nm_column: int, columns: list[int]) -> _SortedRemarks:
    """Sort the lines around a table. One that is as wide as the table has its heading over the wavelengths."""
    remarks = _SortedRemarks(unit_rows=[], others=[], metadata={})
    for line, record in table.remarks:
        cells = all_cells_of(record)
        if len(cells) <= max(nm_column, columns[-1]):
            remarks.others.append((line, record))
            continue
        key = heading(cells[nm_column])
        if _is_unit_row(table, line, key, cells, len(columns)):
            remarks.unit_rows.append(cells)
            continue
        remarks.others.append((line, record))
        if key:
            remarks.metadata[key] = [cells[column] for column in columns]
    return remarks


def _is_unit_row(table: Table, line: int, key: str, cells: list[str], spectrum_count: int) -> bool:
    """Recognise a row of units by its heading, or by its place between the titles and the values."""
    if key in UNIT_KEYS:
        filled = [cell for cell in cells if cell]
        return len(filled) > min(spectrum_count, 2)  # a workbook pads "Unit, W/m2/nm" to its width
    is_under_titles = 0 < table.header_line < line < table.records[0][0]
    return is_under_titles and (not key or is_wavelength_title(key))


def _read_table(sheet: Sheet, separator: str, nm_column: int, first_record: int) -> Table:
    """Read the rows of values as a table, and all else but its titles as remarks."""
    records = list(sheet.records(separator))
    start, end = _span_of_values(records, nm_column, first_record)
    width = len(cells_of(records[start][1]))
    above = [record for _, record in records[:start]]
    if nm_column == 0:  # numpy writes its header as a comment
        above = [re.sub(r"^#\s?", "", record) for record in above]
    title_row = _find_title_row([cells_of(record) for record in above], nm_column, width, separator)

    if title_row is None:
        if separator == "," and "." not in sheet.text and re.search(r",0\d", sheet.text):
            raise InputError(f"{sheet.name} seems to have decimal commas. If so, separate the columns with semicolons.")
        titles = [""] * width
        header_line = 0
    else:
        titles = cells_of(above[title_row])
        header_line = records[title_row][0]
        if separator != ",":  # where decimal commas cannot be why the rows are wider
            titles += [""] * (width - len(titles))
    remarks = [record for record in records[:start] if record[0] != header_line] + records[end:]
    table = table_of(sheet, separator, titles, records[start:end], remarks)
    return replace(table, header_line=header_line)


def _span_of_values(records: list[Record], nm_column: int, first_record: int) -> tuple[int, int]:
    """Find the index of the first row of values, and the index after the last."""
    start = first_record
    while start > 0:
        _, before = records[start - 1]
        if not _is_row_of_values(before, nm_column) or "\t" not in before.rstrip():
            break
        start -= 1
    end = len(records)
    while not _is_row_of_values(records[end - 1][1], nm_column):
        end -= 1
    return start, end


def _is_row_of_values(record: str, nm_column: int) -> bool:
    """Recognise a row of values even if its wavelength is mistyped, so that it is named and not passed over."""
    cell = cell_at(record, nm_column)
    if likely_nm(cell):
        return True
    beside = cell_at(record, nm_column + 1)
    if not beside and nm_column > 0:
        beside = cell_at(record, 0)
    return bool(_STARTS_LIKE_A_NUMBER.match(cell) and NUMBER.fullmatch(beside))


def _find_title_row(above: list[list[str]], nm_column: int, width: int, separator: str) -> int | None:
    """Find the row that names the wavelengths, or else the last above the values, if it can be their titles."""
    fitting = [index for index, cells in enumerate(above) if _could_be_titles(cells, nm_column, width, separator)]
    titled = [index for index in fitting if is_wavelength_title(above[index][nm_column])]
    if titled:
        return titled[-2] if titled[-1] - 1 in titled else titled[-1]  # "nm" may start a row of units
    last = len(above) - 1
    if last not in fitting or len(above[last]) < width:
        return None
    # A line like "Integration time, 100" is the last of some settings.
    is_named_number = above[last][nm_column] and NUMBER.fullmatch(above[last][-1])
    if is_named_number and (width == nm_column + 2 or last - 1 in fitting):
        return None
    return last


def _could_be_titles(cells: list[str], nm_column: int, width: int, separator: str) -> bool:
    """Say whether a row reaches the wavelengths. Between spaces any sentence would, so there it must fit exactly."""
    return len(cells) > max(nm_column, 1) and (separator != " " or len(cells) == width)


def _wavelength_nm(table: Table, line: int, nm_column: int, record: str) -> float:
    cell = cell_at(record, nm_column)
    nm = wavelength_in(cell) or table.number(line, nm_column, cell)
    if nm < SHORTEST_LIKELY_NM:
        raise InputError(f"{table.place(line)}: {cell!r} is not a wavelength in nm. Correct or remove the row.")
    return nm


def _columns_of_spectra(table: Table, nm_column: int) -> list[int]:
    """List the columns that hold spectra. One with no number at all holds remarks."""
    columns = []
    first_row = all_cells_of(table.records[0][1])
    for column, title in enumerate(table.titles):
        if _is_never_a_spectrum(table.header[column], column, nm_column):
            continue
        if is_wavelength_title(title):
            if table.column(column) != table.column(nm_column):
                raise InputError(
                    f"{table.sheet.name} has two different columns of wavelengths. Give each its own file."
                )
        elif NUMBER.fullmatch(first_row[column]) or any(map(NUMBER.fullmatch, table.column(column))):
            columns.append(column)
        elif title:
            log.info("%s: column %r has no number, and is left out.", table.sheet.name, title)
    if not columns:
        raise InputError(f"{table.sheet.name} has wavelengths, and no column of numbers beside them. Add the values.")
    return columns


def _is_never_a_spectrum(key: str, column: int, nm_column: int) -> bool:
    if column == nm_column or key in _NUMBERING_KEYS or key in _REMARK_KEYS:
        return True
    return column < nm_column and key in ("", "unnamed_0")  # as R and pandas number the rows
