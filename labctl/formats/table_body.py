"""The lines under a table's titles: its rows, told apart from comments, units, repeated titles and a total."""

import logging
import re
from typing import NamedTuple

from ..errors import InputError
from .number_cells import has_number
from .sheets import Record, Sheet, all_cells_of, cells_of
from .workbooks import MOST_CELLS

_log = logging.getLogger(__name__)
_TOTAL = re.compile(r"\s*(totals?|sum|合计|总计):?\s*\t", re.IGNORECASE)
_UNIT = re.compile(r"|-|%|k|lx|lux|nm|counts?|a\.? ?u\.?|units?|单位|[(\[].*[)\]]|[mµμu]?w\b.*nm\S*", re.IGNORECASE)


class TableBody(NamedTuple):
    records: list[Record]
    """Each has as many cells as there are titles."""
    units: list[str]
    """For each column, from a row under the titles."""
    comments: list[Record]


class _ShortRow(NamedTuple):
    line: int
    cell_count: int


def body_of(sheet: Sheet, titles: list[str], lines: list[Record]) -> TableBody:
    """Pick out a table's rows, and bring each to the titles' width. Refuse one that may have lost a number."""
    width = len(titles)
    records = []
    comments = []
    for line, record in lines:
        if is_comment(sheet, record, width):
            comments.append((line, record))
        elif not _repeats_titles(record, titles):
            records.append((line, record))
    short_rows = _fit_to_width(sheet, records, width)
    _warn_of_rows_in_comments(sheet, comments, width)

    units = [""] * width
    if records and all(_UNIT.fullmatch(cell) for cell in all_cells_of(records[0][1])):
        _, unit_row = records.pop(0)
        units = all_cells_of(unit_row)
    if len(records) > 1 and _TOTAL.match(records[-1][1]):
        total_line, _ = records.pop()
        _log.warning("%s: line %d is taken to be a total, and is left out.", sheet.name, total_line)
    if records:
        _check_short_rows(sheet, records, short_rows, width)
    return TableBody(records, units, comments)


def is_comment(sheet: Sheet, record: str, width: int) -> bool:
    """Tell a comment from a row. A whole row that starts with "#1" is a lamp of that name, as is any in a workbook."""
    if not record.startswith("#"):
        return False
    cell_count = len(cells_of(record))
    if 2 * cell_count <= width:
        return True
    starts_like_a_comment = record[1:2] in ("", " ", "#")
    return starts_like_a_comment and (cell_count == 1 or not sheet.dialect.sheet)


def short_row_error(sheet: Sheet, line: int, cell_count: int, width: int) -> InputError:
    """Word the refusal of a row that has too few cells."""
    return InputError(
        f"{sheet.name}, line {line} is short, with {cell_count} of {width} cells. Complete it, with a separator for "
        "each empty cell. If it is a remark, start it with '# '."
    )


def _repeats_titles(record: str, titles: list[str]) -> bool:
    return bool(titles[0]) and record.startswith(titles[0]) and cells_of(record) == titles


def _fit_to_width(sheet: Sheet, records: list[Record], width: int) -> list[_ShortRow]:
    """Pad or trim each record in place to `width` cells, and return those that were short."""
    short_rows = []
    spare_cells = MOST_CELLS + len(sheet.text)
    for index, (line, record) in enumerate(records):
        cell_count = record.count("\t") + 1
        if cell_count == width:
            continue
        if cell_count < width:
            short_rows.append(_ShortRow(line, cell_count))
            spare_cells -= width - cell_count
            if spare_cells < 0:  # padding them all would take gigabytes
                raise short_row_error(sheet, *short_rows[0], width)
        else:
            record = record.rstrip()
            cell_count = record.count("\t") + 1
            if cell_count > width:
                raise InputError(
                    f"{sheet.name}, line {line} has {cell_count} cells under a header of {width}. Title every column. "
                    "If its numbers have decimal commas, separate the columns with semicolons."
                )
        records[index] = (line, record + "\t" * (width - cell_count))
    return short_rows


def _warn_of_rows_in_comments(sheet: Sheet, comments: list[Record], width: int) -> None:
    lines = [line for line, record in comments if record.count("\t") + 1 == width and has_number(record)]
    if lines and width > 1:
        _log.warning(
            "%s: %d rows start with '# ', from line %d on, and are left out.", sheet.name, len(lines), lines[0]
        )


def _check_short_rows(sheet: Sheet, records: list[Record], short_rows: list[_ShortRow], width: int) -> None:
    """Refuse the shortest row if others have numbers beyond its end. A row may leave out a last remark."""
    first_line, last_line = records[0][0], records[-1][0]
    kept = [row for row in short_rows if first_line <= row.line <= last_line]
    if not kept:
        return
    shortest = min(kept, key=lambda row: row.cell_count)
    for _, record in records:
        beyond_its_end = record.split("\t", shortest.cell_count)[shortest.cell_count]
        if has_number(beyond_its_end):
            raise short_row_error(sheet, *shortest, width)
