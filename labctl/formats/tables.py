"""Tables as people and spreadsheets save them, either way round."""

import csv
import logging
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files import read_bytes, replacing
from ..spectrum import LARGEST_NUMBER, Floats, are_readings
from . import workbooks
from .headings import heading
from .sheets import (
    ANY_DIALECT,
    LIMIT_MB,
    MOST_LINES,
    SEPARATORS,
    Dialect,
    OpenQuoteError,
    Record,
    Sheet,
    cells_of,
    decoded,
    read_sheets,
)

__all__ = ["NUMBER", "NoTableError", "Table", "heading", "log", "naming", "read_table", "read_text", "write_table"]

log = logging.getLogger("labctl.formats")
"""Says how each file was read, and what was passed over."""
HEADER_WITHIN_LINES = 400
NUMBER = re.compile(r"\W?((?=[.,]?\d)\d*+[.,]?\d*+(e\W?\d+)?\s?%?|nan|inf)", re.IGNORECASE)
_MAY_BE_THOUSANDS = re.compile(r"\W?[1-9]\d{0,2}\D\d{3}")
_AS_ASCII = str.maketrans("\N{MINUS SIGN}\N{FULLWIDTH HYPHEN-MINUS}\N{FULLWIDTH FULL STOP}", "--.")
_TOTAL = re.compile(r"\s*(totals?|sum|合计|总计):?\s*\t", re.IGNORECASE)
_MARKS_COUNTED = 200
_NEAR_AN_EDGE = 50  # columns
_UNIT = re.compile(r"|-|%|k|lx|lux|nm|counts?|a\.? ?u\.?|units?|单位|[(\[].*[)\]]|[mµμu]?w\b.*nm\S*", re.IGNORECASE)
_NEEDS_GUARD = r"'*(?:\s*[=+@\-＝＋＠－]|[\t\r]|#(?:[ #]|$))"  # noqa: RUF001
"""What a spreadsheet would take for a formula, or labctl for a comment."""


class NoTableError(InputError):
    """The file has no header of the kind that was wanted."""


@dataclass(frozen=True)
class Table:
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
        return [heading(title) for title in self.titles]

    @cached_property
    def rows(self) -> list[tuple[int, list[str]]]:
        """Each row's line number, and as many cells as there are titles."""
        return [(line, [cell.strip() for cell in record.split("\t")]) for line, record in self.records]

    @property
    def is_simulated(self) -> bool:
        return any(map(is_true, set(self.texts("simulated"))))

    @property
    def read_as(self) -> str:
        return f"a table {self.layout}"

    @property
    def layout(self) -> str:
        sheet, mark = self.sheet.dialect.sheet, {".": "points", ",": "commas"}[self.decimal_mark]
        return f"on sheet {sheet!r}" if sheet else f"with {SEPARATORS[self.separator]} and decimal {mark}"

    def where(self, line: int) -> str:
        return f"{'column' if self.title_lines else 'line'} {line}"

    def place(self, line: int) -> str:
        return f"{self.sheet.name}, {self.where(line)}"

    def cell(self, line: int, column: int) -> str:
        """Name a cell as the user sees it, even if the table was read the other way round."""
        if self.title_lines:
            return f"{self.sheet.name}, line {self.title_lines[column]}, column {line}"
        return f"{self.sheet.name}, line {line}, column {self.titles[column] or column + 1!r}"

    def number(self, line: int, column: int, cell: str) -> float:
        try:
            if "_" in cell or (self.decimal_mark == "," and "." in cell):
                raise ValueError
            value = float(cell.replace(self.decimal_mark, ".").translate(_AS_ASCII))
        except ValueError:
            value = math.nan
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
        """Row by column."""
        records: Iterable[str] = (record for _, record in self.records)
        if self.decimal_mark == ",":
            records = (record.replace(".", "?").replace(",", ".") for record in records)
        if self.records:
            with suppress(ValueError):  # numpy is many times quicker, but cannot say where a fault lies
                values = np.loadtxt(records, delimiter="\t", comments=None, usecols=columns, ndmin=2)
                if are_readings(values):
                    return values
        found = np.empty((len(self.records), len(columns)))
        for row, (line, record) in zip(found, self.records, strict=True):
            cells = record.split("\t")
            row[:] = [self.number(line, column, cells[column].strip()) for column in columns]
        return found

    def unguarded(self, cell: str) -> str:
        """Less the guard that `write_table` puts before a formula in a text file."""
        is_guarded = cell.startswith("'") and not self.sheet.dialect.sheet and re.match(_NEEDS_GUARD, cell[1:])
        return cell[1:] if is_guarded else cell

    def column(self, column: int) -> list[str]:
        after = len(self.titles) - column
        if min(column, after) > _NEAR_AN_EDGE:  # or each of many columns would split every row anew
            return [self.unguarded(cells[column]) for _, cells in self.rows]
        if column < after:
            return [self.unguarded(record.split("\t", column + 1)[column].strip()) for _, record in self.records]
        return [self.unguarded(record.rsplit("\t", after)[-after].strip()) for _, record in self.records]

    def texts(self, key: str) -> list[str]:
        """A column's cells, or empty ones if it is absent."""
        return self.column(self.header.index(key)) if key and key in self.header else [""] * len(self.records)

    def check_unique(self, keys: Iterable[str]) -> None:
        if twice := [key for key in keys if key and self.header.count(key) > 1]:
            raise InputError(f"{self.sheet.name} has two columns named {twice[0]}. Keep one.")


def is_true(cell: str) -> bool:
    return cell.casefold() not in ("", "0", "false", "no", "f", "falsch", "faux", "否")


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Say which file an error is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error


def read_text(path: Path) -> str:
    return decoded(read_bytes(path, LIMIT_MB))


def read_table(
    path: Path,
    is_header: Callable[[list[str]], bool],
    wanted: str,
    dialect: Dialect = ANY_DIALECT,
    limit_mb: int = LIMIT_MB,
    *,
    either_way: bool = True,
    most_rows: int = MOST_LINES,
) -> Table:
    """The file's one table with such a header, along a row or down the first column."""
    sheets = read_sheets(path, dialect, limit_mb, most_rows)
    tables = [
        table for sheet in sheets if (table := _across(sheet, is_header) or (either_way and _down(sheet, is_header)))
    ]
    if not tables:
        raise NoTableError(f"{path.name} has no header with {wanted}. Add one, and save it as CSV or .xlsx.")
    if len(tables) > 1:
        raise InputError(
            f"{path.name} has such a table {tables[0].layout} and {tables[1].layout}. "
            "Put all the rows on one sheet, or hide the others."
        )
    log.info("%s: read as %s.", path.name, tables[0].read_as)
    return tables[0]


def head_of(sheet: Sheet, separator: str) -> list[Record]:
    """The first records. Under a wrong separator a quote may seem open, and under the right one it is named later."""
    head = []
    with suppress(OpenQuoteError):
        for record in islice(sheet.records(separator), HEADER_WITHIN_LINES):
            head.append(record)
    return head


def _across(sheet: Sheet, is_header: Callable[[list[str]], bool]) -> Table | None:
    for separator in sheet.separators:
        for index, (_, record) in enumerate(head_of(sheet, separator)):
            if is_header(cells_of(record)):
                return table_under(sheet, separator, index)
    return None


def table_under(sheet: Sheet, separator: str, header_index: int) -> Table:
    sheet.check_rows(separator)
    records = [*sheet.records(separator)]
    line, header = records[header_index]
    table = table_of(sheet, separator, cells_of(header), records[header_index + 1 :], records[:header_index])
    return replace(table, header_line=line)


def _down(sheet: Sheet, is_header: Callable[[list[str]], bool]) -> Table | None:
    for separator in sheet.separators:
        if not is_header([cells_of(record, 1)[0] for _, record in head_of(sheet, separator)]):
            continue
        rows, remarks = list[Record](), list[Record]()
        for line, record in sheet.records(separator):
            (remarks if _is_comment(sheet, record, 0) else rows).append((line, record))
        width = max((record.rstrip().count("\t") for _, record in rows), default=0)
        while rows and (rows[0][1].count("\t") < width or "\t" not in rows[0][1].rstrip()):  # a title
            if _has_number(rows[0][1].partition("\t")[2]):
                break
            remarks.append(rows.pop(0))
        if not is_header(titles := [cells_of(record, 1)[0] for _, record in rows]):
            continue
        for line, record in rows:
            if record.count("\t") < width:
                raise _short(sheet, line, record.count("\t") + 1, width + 1)
        _, *columns = map("\t".join, zip_longest(*(record.split("\t") for _, record in rows), fillvalue=""))
        records = [(number, column) for number, column in enumerate(columns, 2) if column.strip()]
        return table_of(sheet, separator, titles, records, remarks, [line for line, _ in rows])
    return None


def table_of(
    sheet: Sheet,
    separator: str,
    titles: list[str],
    body: list[Record],
    remarks: Sequence[Record] = (),
    title_lines: Sequence[int] = (),
) -> Table:
    """Each record is brought to the titles' width. One that may have lost a number is refused."""
    width, records, remarks, short, units = len(titles), list[Record](), [*remarks], [], [""] * len(titles)
    commented, spare_cells = [], workbooks.MOST_CELLS + len(sheet.text)
    for line, record in body:
        if _is_comment(sheet, record, width):
            if record.count("\t") + 1 == width > 1 and _has_number(record):
                commented.append(line)
            remarks.append((line, record))
            continue
        if titles[0] and record.startswith(titles[0]) and cells_of(record) == titles:
            continue
        if (count := record.count("\t") + 1) > width:
            if (count := record.rstrip().count("\t") + 1) > width:
                raise InputError(
                    f"{sheet.name}, line {line} has {count} cells under a header of {width}. Title every column. "
                    "If its numbers have decimal commas, separate the columns with semicolons."
                )
            record = record.rstrip()
        elif count < width:
            short.append((line, count))
            if (spare_cells := spare_cells - (width - count)) < 0:  # filling them all out would take gigabytes
                raise _short(sheet, *short[0], width)
        records.append((line, record + "\t" * (width - count)))
    if commented:
        log.warning(
            "%s: %d rows start with '# ', from line %d on, and are left out.", sheet.name, len(commented), commented[0]
        )
    if records and all(map(_UNIT.fullmatch, cells := [cell.strip() for cell in records[0][1].split("\t")])):
        units, records = cells, records[1:]
    records = without_total(sheet, records)
    if short and records:
        kept = (each for each in short if records[0][0] <= each[0] <= records[-1][0])
        line, count = min(kept, key=lambda each: each[1], default=(0, width))
        if count < width and any(_has_number(record.split("\t", count)[count]) for _, record in records):
            raise _short(sheet, line, count, width)
    mark = sheet.dialect.decimal_mark or decimal_mark_of(sheet, separator, records, bool(title_lines))
    return Table(sheet, separator, titles, records, mark, units, remarks, [*title_lines])


def without_total(sheet: Sheet, records: list[Record]) -> list[Record]:
    if len(records) > 1 and _TOTAL.match(records[-1][1]):
        log.warning("%s: line %d is taken to be a total, and is left out.", sheet.name, records[-1][0])
        return records[:-1]
    return records


def _short(sheet: Sheet, line: int, count: int, width: int) -> InputError:
    return InputError(
        f"{sheet.name}, line {line} is short, with {count} of {width} cells. Complete it, with a separator for each "
        "empty cell. If it is a remark, start it with '# '."
    )


def _has_number(record: str) -> bool:
    return any(NUMBER.fullmatch(cell.strip()) for cell in record.split("\t"))


def _is_comment(sheet: Sheet, record: str, columns: int) -> bool:
    """A whole row that starts with "#1" is a lamp of that name, as is any whole row of a workbook."""
    if not record.startswith("#"):
        return False
    count = len(cells_of(record))
    return 2 * count <= columns or (record[1:2] in ("", " ", "#") and (count == 1 or not sheet.dialect.sheet))


def decimal_mark_of(sheet: Sheet, separator: str, records: list[Record], is_turned: bool = False) -> str:
    """The one that most numbers have. 1,000 does not show which it is, nor does 1.000 in a land of semicolons."""
    doubtful: list[tuple[int, str]] = []

    def marks() -> Iterator[str]:
        for line, record in records:
            if "," in record or "." in record:
                for cell in map(str.strip, record.split("\t")):
                    if (mark := "," if "," in cell else "." if "." in cell else "") and NUMBER.fullmatch(cell):
                        if _MAY_BE_THOUSANDS.fullmatch(cell) and (mark == "," or separator == ";"):
                            doubtful[:] = doubtful or [(line, cell)]
                        else:
                            yield mark

    counts = Counter(islice(marks(), _MARKS_COUNTED))
    if doubtful and not counts:
        ((line, cell),) = doubtful
        raise InputError(
            f"{sheet.name}, {'column' if is_turned else 'line'} {line}: {cell!r} could be {re.sub('[.,]', '', cell)} "
            f"or a fraction. Write it without a thousands separator, or make the file's first line decimal={cell[-4]}"
        )
    if counts["."] and (separator == "," or sheet.dialect.sheet):  # where a cell like 1,5 is then a name
        return "."
    return "," if counts[","] > counts["."] else "."


def write_table(path: Path, titles: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A workbook if the name ends in .xlsx, or CSV that Excel opens with no formula. None and NaN are left empty."""

    def as_cell(value: Any) -> Any:
        if isinstance(value, str):
            return f"'{value}" if re.match(_NEEDS_GUARD, value) else value
        if isinstance(value, bool):
            return str(value).upper()  # R takes True for text
        return (f"{value:.7g}" if value == value else "") if isinstance(value, float) else value

    with replacing(path) as draft:
        if path.suffix.casefold() == ".xlsx":
            return workbooks.write(draft, titles, rows)
        with draft.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(map(as_cell, titles))
            writer.writerows(map(as_cell, row) for row in rows)
    return None
