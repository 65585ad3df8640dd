"""Turn a workbook into text, in a process that ends itself if it takes too much memory.

calamine lays a sheet out in full, empty and repeated cells too, before it tells how large the sheet is. It cannot be
interrupted, so only a process of its own can bound it. The workbook comes on standard input, and JSON goes out.
"""

import io
import json
import os
import sys
import threading
import time
from typing import Any

import psutil
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ..errors import InputError
from .workbooks import MOST_CELLS, OUT_OF_MEMORY

_MEMORY_CHECK_INTERVAL_S = 0.005


def main(file_name: str, wanted_sheet: str, memory_mb: int) -> None:
    """Print the sheets' texts, or the reason for a refusal."""
    threading.Thread(target=_exit_above, args=[memory_mb], daemon=True).start()
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read())) as book:
            texts = _texts(book, file_name, wanted_sheet)
    except InputError as error:
        json.dump({"refusal": str(error)}, sys.stdout)
    else:
        json.dump({"texts": texts}, sys.stdout)


def _exit_above(memory_mb: int) -> None:
    """End the process once it holds more memory. Only Linux could enforce that for us."""
    process = psutil.Process()
    while process.memory_info().rss < memory_mb * 1_000_000:
        time.sleep(_MEMORY_CHECK_INTERVAL_S)
    os._exit(OUT_OF_MEMORY)


def _sheet_names(book: CalamineWorkbook, file_name: str, wanted_sheet: str) -> list[str]:
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if not wanted_sheet:
        return [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    if not any(each.name == wanted_sheet for each in sheets):
        raise InputError(f"{file_name} has no sheet {wanted_sheet!r}. Name one of: {', '.join(book.sheet_names)}.")
    return [wanted_sheet]


def _texts(book: CalamineWorkbook, file_name: str, wanted_sheet: str) -> dict[str, str]:
    """Turn each wanted sheet into text, within the limit on the cells of them all."""
    texts = {}
    cells = 0
    for name in _sheet_names(book, file_name, wanted_sheet):
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        last_row, last_column = sheet.end or (0, 0)
        cells += (last_row + 1) * (last_column + 1)
        if cells > MOST_CELLS:
            raise InputError(
                f"{file_name} spans over {MOST_CELLS:,} cells, and sheet {name!r} runs to row {last_row + 1} and "
                f"column {last_column + 1}. Clear any stray cell, or save it as CSV."
            )
        texts[name] = _text(sheet)
        del sheet  # or it would be held while the next is laid out
    return texts


def _text(sheet: CalamineSheet) -> str:
    """Give each row a line, from the first row on, so that a line's number is its row's."""
    return "\n".join(map(_line, sheet.iter_rows(preserve_errors=True)))


def _line(row: list[Any]) -> str:
    return "" if row.count("") == len(row) else "\t".join(map(_cell, row))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    text = str(getattr(value, "value", value))  # an error, like #DIV/0!, has its text as its value
    return " ".join(text.replace("\t", " ").splitlines())


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
