"""Tables as people and spreadsheets save them, with their titles along a row or down the first column."""

import csv
import logging
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files import read_bytes, replacing
from ..settings import label_key
from ..spectrum import LARGEST_NUMBER, Floats, are_readings
from . import workbooks
from .column_roles import NeededColumns, advice_on_columns, has_titles, likely_titles, with_roles
from .headings import heading
from .number_cells import decimal_mark_of
from .sheets import (
    ANY_DIALECT,
    LIMIT_MB,
    MOST_LINES,
    SEPARATORS,
    Dialect,
    OpenQuoteError,
    Record,
    Sheet,
    all_cells_of,
    cell_at,
    cells_of,
    decode,
    read_sheets,
)
from .table_body import body_of
from .transposed import columns_as_records, first_column, rows_and_remarks

log = logging.getLogger("labctl.formats")
"""Says how each file was read, and what was passed over."""
HEADER_WITHIN_LINES = 400
_AS_ASCII = str.maketrans("\N{MINUS SIGN}\N{FULLWIDTH HYPHEN-MINUS}\N{FULLWIDTH FULL STOP}", "--.")
_BLOCK_CELLS = 500_000
"""How many cells become numbers in one step. A fault is then sought in one block, and not in the whole table."""
_NEAR_AN_EDGE = 50  # columns
_NEEDS_GUARD = r"'*(?:\s*[=+@\-＝＋＠－]|[\t\r]|#(?:[ #]|$))"  # noqa: RUF001
"""What a spreadsheet would take for a formula, or labctl for a comment. In a text file it gets a leading '."""

HeaderTest = Callable[[list[str]], bool]
"""Says whether some cells are the titles of the table that is wanted."""


class NoTableError(InputError):
    """The file has no header of the kind that was wanted."""


@dataclass(frozen=True)
class Table:
    """Titles and the records under them, as text."""

    sheet: Sheet
    separator: str
    titles: list[str]
    records: list[Record]
    """Each has as many cells as there are titles."""
    decimal_mark: str
    units: list[str]
    """For each column, from a row under the titles."""
    remarks: list[Record] = field(default_factory=list)
    """The lines around the table."""
    title_lines: list[int] = field(default_factory=list)
    """A line for each title if they run down the first column. A record's number is then its column's."""
    header_line: int = 0

    @property
    def path(self) -> Path:
        return self.sheet.path

    @cached_property
    def header(self) -> list[str]:
        """The titles in their standard spelling, such as cct_k. One that --column names has its role."""
        return [heading(title) for title in with_roles(self.titles, self.sheet.dialect.columns)]

    @cached_property
    def rows(self) -> list[tuple[int, list[str]]]:
        """Each row's line number, and as many cells as there are titles."""
        return [(line, all_cells_of(record)) for line, record in self.records]

    @property
    def is_simulated(self) -> bool:
        return any(is_true(mark) for mark in set(self.texts("simulated")))

    @property
    def mixes_simulated_and_real(self) -> bool:
        return len({is_true(mark) for mark in self.texts("simulated")}) > 1

    @property
    def read_as(self) -> str:
        return f"a table {self.layout}"

    @property
    def layout(self) -> str:
        """Its sheet or its dialect, in words."""
        if self.sheet.dialect.sheet:
            return f"on sheet {self.sheet.dialect.sheet!r}"
        marks = "commas" if self.decimal_mark == "," else "points"
        return f"with {SEPARATORS[self.separator]} and decimal {marks}"

    def where(self, line: int) -> str:
        """Name a record as the user sees it, such as "line 3"."""
        return f"column {line}" if self.title_lines else f"line {line}"

    def place(self, line: int) -> str:
        """Name a record with its file."""
        return f"{self.sheet.name}, {self.where(line)}"

    def cell(self, line: int, column: int) -> str:
        """Name a cell as the user sees it, even if the table was read the other way round."""
        if self.title_lines:
            return f"{self.sheet.name}, line {self.title_lines[column]}, column {line}"
        title = self.titles[column] or column + 1
        return f"{self.sheet.name}, line {line}, column {title!r}"

    def number(self, line: int, column: int, cell: str) -> float:
        """Convert one cell to a number, or refuse it and say where it is."""
        value = _to_float(cell, self.decimal_mark)
        if abs(value) < LARGEST_NUMBER:
            return value
        place = self.cell(line, column)
        if not cell:
            raise InputError(f"{place} is empty. Fill it in, or remove its row.")
        if math.isfinite(value):
            raise InputError(f"{place}: {value:g} is too large to be a reading. Correct it.")
        raise InputError(
            f"{place}: {cell[:30]!r} is not a number. "
            f"Write every number like 1234{self.decimal_mark}5, with no unit or thousands separator."
        )

    def numbers(self, columns: Sequence[int]) -> Floats:
        """Convert some columns to numbers, with a row for each record."""
        values = np.empty((len(self.records), len(columns)))
        block_rows = max(1, _BLOCK_CELLS // len(columns))
        for start in range(0, len(self.records), block_rows):
            block = slice(start, start + block_rows)
            values[block] = self._block_of_numbers(self.records[block], columns)
        return values

    def _block_of_numbers(self, records: list[Record], columns: Sequence[int]) -> Floats:
        """Convert in bulk, which is many times quicker. Only if that fails, go cell by cell to name the fault."""
        texts = [record for _, record in records]
        if self.decimal_mark == ",":
            texts = [text.replace(".", "?").replace(",", ".") for text in texts]  # a point must then fail
        with suppress(ValueError):
            values = np.loadtxt(texts, delimiter="\t", comments=None, usecols=columns, ndmin=2)
            if are_readings(values):
                return values
        rows = []
        for line, record in records:
            cells = all_cells_of(record)
            rows.append([self.number(line, column, cells[column]) for column in columns])
        return np.array(rows)

    def unguarded(self, cell: str) -> str:
        """Remove the ' that `write_table` puts before a formula in a text file."""
        if cell.startswith("'") and not self.sheet.dialect.sheet and re.match(_NEEDS_GUARD, cell[1:]):
            return cell[1:]
        return cell

    def column(self, column: int) -> list[str]:
        """Return a column's cells. Near either edge, only that end of each record is split."""
        from_end = len(self.titles) - column
        if min(column, from_end) > _NEAR_AN_EDGE:  # or each of many columns would split every row anew
            cells = [row[column] for _, row in self.rows]
        elif column < from_end:
            cells = [cell_at(record, column) for _, record in self.records]
        else:
            cells = [record.rsplit("\t", from_end)[-from_end].strip() for _, record in self.records]
        return [self.unguarded(cell) for cell in cells]

    def columns_outside(self, first: int, last: int) -> dict[int, list[str]]:
        """Return each column before `first` or after `last`, without splitting the many cells between them."""
        after = range(last + 1, len(self.titles))
        columns: dict[int, list[str]] = {column: [] for column in (*range(first), *after)}
        for _, record in self.records:
            cells = record.split("\t", first)[:first] + record.rsplit("\t", len(after))[1:]
            for column, cell in zip(columns.values(), cells, strict=True):
                column.append(self.unguarded(cell.strip()))
        return columns

    def texts(self, key: str) -> list[str]:
        """Return the cells under a heading, or empty ones if the table lacks it."""
        if key and key in self.header:
            return self.column(self.header.index(key))
        return [""] * len(self.records)

    def labels(self, texts: list[str]) -> list[str]:
        """Spell each label as it first appears. P01 and p01 are one observer, as they are in a study."""
        first_spellings: dict[str, str] = {}
        respelt = {}
        for label in dict.fromkeys(texts):
            respelt[label] = first_spellings.setdefault(label_key(label).rstrip("."), label)
            if respelt[label] != label:
                log.warning("%s: %r is taken to be %r.", self.sheet.name, label, respelt[label])
        return [respelt[label] for label in texts]

    def check_unique(self, keys: Iterable[str]) -> None:
        for key in keys:
            if key and self.header.count(key) > 1:
                raise InputError(f"{self.sheet.name} has two columns named {key}. Keep one.")


def _to_float(cell: str, decimal_mark: str) -> float:
    """Convert a cell, or return NaN if it is no number with that decimal mark."""
    if "_" in cell or (decimal_mark == "," and "." in cell):  # Python would take 1_000 for a number
        return math.nan
    try:
        return float(cell.replace(decimal_mark, ".").translate(_AS_ASCII))
    except ValueError:
        return math.nan


def is_true(cell: str) -> bool:
    return cell.casefold() not in ("", "0", "false", "no", "f", "falsch", "faux", "否")


@contextmanager
def naming_file(path: Path) -> Iterator[None]:
    """Say which file an error is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


def read_text(path: Path) -> str:
    return decode(read_bytes(path, LIMIT_MB))


def read_table(
    path: Path,
    is_header: HeaderTest,
    wanted: str,
    dialect: Dialect = ANY_DIALECT,
    limit_mb: int = LIMIT_MB,
    *,
    either_way: bool = True,
    most_rows: int = MOST_LINES,
    needed: NeededColumns | None = None,
) -> Table:
    """Read the file's one table that has such a header. `wanted` describes the header to the user.

    With `needed`, a refusal shows the --column option for each of those columns that is lacking.
    """

    def is_header_with_roles(cells: list[str]) -> bool:
        return has_titles(cells, dialect.columns) and is_header(with_roles(cells, dialect.columns))

    tables = []
    sheets = read_sheets(path, dialect, limit_mb, most_rows)
    for sheet in sheets:
        table = _find_titles_in_a_row(sheet, is_header_with_roles)
        if table is None and either_way:
            table = _find_titles_in_first_column(sheet, is_header_with_roles)
        if table is not None:
            tables.append(table)
    if not tables:
        heads = (record for sheet in sheets for mark in sheet.separators[:1] for record in head_of(sheet, mark))
        advice = advice_on_columns(likely_titles(heads), dialect.columns, needed or {})
        advice = advice or "Add one, and save it as CSV or .xlsx."
        raise NoTableError(f"{path.name} has no header with {wanted}. {advice}")
    if len(tables) > 1:
        raise InputError(
            f"{path.name} has such a table {tables[0].layout} and {tables[1].layout}. "
            "Put all the rows on one sheet, or hide the others."
        )
    log.info("%s: read as %s.", path.name, tables[0].read_as)
    return tables[0]


def head_of(sheet: Sheet, separator: str) -> list[Record]:
    """Return the records among which a header may be.

    It stops at an open quote. One may only seem open under a wrong separator, and a real one is named later.
    """
    head = []
    with suppress(OpenQuoteError):
        for record in islice(sheet.records(separator), HEADER_WITHIN_LINES):
            head.append(record)
    return head


def _find_titles_in_a_row(sheet: Sheet, is_header: HeaderTest) -> Table | None:
    for separator in sheet.separators:
        for index, (_, record) in enumerate(head_of(sheet, separator)):
            if is_header(cells_of(record)):
                return table_under(sheet, separator, index)
    return None


def table_under(sheet: Sheet, separator: str, header_index: int) -> Table:
    """Read the table whose titles are the sheet's record of that index."""
    sheet.check_rows(separator)
    records = list(sheet.records(separator))
    line, header = records[header_index]
    table = table_of(sheet, separator, cells_of(header), records[header_index + 1 :], records[:header_index])
    return replace(table, header_line=line)


def _find_titles_in_first_column(sheet: Sheet, is_header: HeaderTest) -> Table | None:
    for separator in sheet.separators:
        if not is_header(first_column(head_of(sheet, separator))):
            continue
        rows, remarks = rows_and_remarks(sheet, separator)
        titles = first_column(rows)
        if is_header(titles):
            return table_of(
                sheet, separator, titles, columns_as_records(sheet, rows), remarks, [line for line, _ in rows]
            )
    return None


def table_of(
    sheet: Sheet,
    separator: str,
    titles: list[str],
    lines: list[Record],
    remarks: Sequence[Record] = (),
    title_lines: Sequence[int] = (),
) -> Table:
    """Make a table of titles and the lines under them, and settle its decimal mark."""
    body = body_of(sheet, titles, lines)
    mark = sheet.dialect.decimal_mark or decimal_mark_of(sheet, separator, body.records, bool(title_lines))
    remarks = [*remarks, *body.comments]
    return Table(sheet, separator, titles, body.records, mark, body.units, remarks, list(title_lines))


def write_table(path: Path, titles: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a workbook if the name ends in .xlsx, or else CSV in which Excel finds no formula.

    None and NaN are left empty.
    """
    with replacing(path) as draft:
        if path.suffix.casefold() == ".xlsx":
            workbooks.write(draft, titles, rows)
        else:
            with draft.open("w", encoding="utf-8-sig", newline="") as file:
                writer = csv.writer(file)
                writer.writerow(map(_csv_cell, titles))
                writer.writerows(map(_csv_cell, row) for row in rows)


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if re.match(_NEEDS_GUARD, value) else value
    if isinstance(value, bool):
        return str(value).upper()  # R takes True for text
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.7g}"
    return value
