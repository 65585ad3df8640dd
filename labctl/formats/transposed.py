"""A table whose titles run down its first column, turned into records."""

from itertools import zip_longest

from .number_cells import has_number
from .sheets import Record, Sheet, cell_at
from .table_body import is_comment, short_row_error


def first_column(records: list[Record]) -> list[str]:
    return [cell_at(record, 0) for _, record in records]


def _width_of(rows: list[Record]) -> int:
    """Count the cells of the longest row, up to its last one that is not empty."""
    return max((record.rstrip().count("\t") for _, record in rows), default=0) + 1


def rows_and_remarks(sheet: Sheet, separator: str) -> tuple[list[Record], list[Record]]:
    """Tell the rows of a transposed table from its comments, and from the caption above it."""
    rows = []
    remarks = []
    for line, record in sheet.records(separator):
        if is_comment(sheet, record, width=0):
            remarks.append((line, record))
        else:
            rows.append((line, record))
    width = _width_of(rows)
    while rows and _is_caption(rows[0][1], width):
        remarks.append(rows.pop(0))
    return rows, remarks


def _is_caption(record: str, width: int) -> bool:
    is_short = record.count("\t") + 1 < width or "\t" not in record.rstrip()
    after_first_cell = record.partition("\t")[2]
    return is_short and not has_number(after_first_cell)


def columns_as_records(sheet: Sheet, rows: list[Record]) -> list[Record]:
    """Make a record of each column after the first, which holds the titles."""
    width = _width_of(rows)
    for line, record in rows:
        cell_count = record.count("\t") + 1
        if cell_count < width:
            raise short_row_error(sheet, line, cell_count, width)
    cells_by_row = [record.split("\t") for _, record in rows]
    columns = ["\t".join(cells) for cells in zip_longest(*cells_by_row, fillvalue="")]
    return [(number, column) for number, column in enumerate(columns[1:], 2) if column.strip()]
