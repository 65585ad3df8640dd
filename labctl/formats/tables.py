"""Text tables as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from ..errors import InputError
from ..files import read_bytes

LIMIT_MB = 50
_SEPARATORS = ",;\t| "
_HEADER_WITHIN_LINES = 100


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    """In lower case."""
    rows: list[tuple[int, list[str]]]
    """Each row's line number, and as many cells as the header has."""
    decimal_mark: str

    def number(self, line: int, column: int, cell: str) -> float:
        try:
            if self.decimal_mark == "," and "." in cell:
                raise ValueError
            value = float(cell.replace(self.decimal_mark, ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(
                f"{self.path.name}, line {line}, column {self.header[column]!r}: {cell[:30]!r} is not a number. "
                f"Write every number like 1234{self.decimal_mark}5, with no unit or thousands separator."
            )
        return value


def read_table(path: Path, required: Sequence[str]) -> Table:
    """The header is the first line that has the required columns, and it settles the separator."""
    text = str(from_bytes(read_bytes(path, LIMIT_MB)).best() or "").removeprefix("\N{BOM}")
    lines = io.StringIO(text, newline=None).readlines()
    try:
        for index, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
            for separator in _SEPARATORS:
                header = [cell.casefold() for cell in next(_split([line], separator))[1]]
                if set(required) <= set(header):
                    return _table(path, header, lines, index + 1, separator)
    except csv.Error as error:
        raise InputError(f"{path.name} is not a text table ({error}). Save it as CSV.") from error
    raise InputError(f"{path.name} has no header with the columns {', '.join(required)}. Save it as CSV with one.")


def _split(lines: Sequence[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        yield reader.line_num, cells


def _table(path: Path, header: list[str], lines: list[str], header_line: int, separator: str) -> Table:
    rows = []
    for line, cells in _split(lines[header_line:], separator):
        if not cells or cells[0].startswith("#") or [cell.casefold() for cell in cells] == header:
            continue
        if len(cells) > len(header):
            raise InputError(
                f"{path.name}, line {header_line + line} has {len(cells)} cells under a header of {len(header)}. "
                "If its numbers have decimal commas, separate the columns with semicolons."
            )
        rows.append((header_line + line, cells + [""] * (len(header) - len(cells))))
    has_commas = any(re.fullmatch(r"\W?\d+,\d+([eE]\W?\d+)?", cell) for _, cells in rows for cell in cells)
    return Table(path, header, rows, "," if has_commas else ".")
