"""Choices as a square matrix of counts: how often the row's condition was chosen over the column's."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..settings import label_key
from ..spectrum import Floats
from .headings import heading
from .number_cells import is_numeric_column, is_unanswered
from .ratings_headings import SUMMARIES
from .sheets import Dialect, cell_at, cells_of, read_sheets
from .tables import Table, head_of, table_under

_MOST_COUNT = 1e9
_NOT_CONDITIONS = ("", "simulated", *SUMMARIES)


def find_matrices(file: Path, dialect: Dialect) -> Iterator[Table]:
    """Yield each sheet's table whose rows are named like its columns."""
    for sheet in read_sheets(file, dialect):
        for separator in sheet.separators:
            index = _header_index([record for _, record in head_of(sheet, separator)])
            if index is not None:
                yield table_under(sheet, separator, index)
                break


def _header_index(records: list[str]) -> int | None:
    """Find the record that names one of the next two, so that a slip in one name does not hide the matrix."""
    for index, record in enumerate(records):
        names = {label_key(title) for title in cells_of(record)[1:] if title}
        if len(names) >= 2 and any(label_key(cell_at(row, 0)) in names for row in records[index + 1 : index + 3]):
            return index
    return None


def read_matrix(table: Table) -> tuple[list[str], Floats]:
    """Read the conditions, and the counts in their order. The diagonal is not read."""
    names = table.column(0)
    columns = _columns_in_order(table, names)
    counts = np.zeros((len(names), len(names)))
    for row, (line, cells) in enumerate(table.rows):
        for place, column in enumerate(columns):
            if place == row:
                continue
            is_empty = is_unanswered(cells[column]) or cells[column] == "-"
            counts[row, place] = np.nan if is_empty else table.number(line, column, cells[column])

    faults = {
        "is empty, though its pair was compared. Give every count, with 0 for none": np.isnan(counts) & (counts.T > 0),
        "is no count. Give how often the row was chosen over the column, not a share of the choices": (
            (counts < 0) | (counts > _MOST_COUNT) | (counts % 0.5 > 0)  # a tie may count a half for each
        ),
    }
    for fault, is_faulty in faults.items():
        if is_faulty.any():
            row, place = np.argwhere(is_faulty)[0]
            line, _ = table.records[row]
            raise InputError(f"{table.cell(line, columns[place])} {fault}.")
    return names, np.nan_to_num(counts)


def _columns_in_order(table: Table, names: list[str]) -> list[int]:
    """Find each row's column, and refuse a table that is not square."""
    row_keys = [label_key(name) for name in names]
    if len(row_keys) < 2:
        raise InputError(f"{table.sheet.name} looks like a matrix of counts, but has one row. Give each condition one.")
    columns = [
        (label_key(table.unguarded(title)), column)
        for column, title in enumerate(table.titles)
        if column and (label_key(table.unguarded(title)) in row_keys or _holds_counts(table, column))
    ]
    by_key = dict(columns)
    unmatched = set(row_keys) ^ set(by_key)
    if unmatched or not len(row_keys) == len(columns) == len(by_key):
        fault = f"{min(unmatched)!r} lacks a row or a column" if unmatched else "a name is there twice"
        raise InputError(
            f"{table.sheet.name} looks like a matrix of counts, but {fault}. Give each condition a row and a column."
        )
    return [by_key[key] for key in row_keys]


def _holds_counts(table: Table, column: int) -> bool:
    return heading(table.titles[column]) not in _NOT_CONDITIONS and is_numeric_column(table.column(column))
