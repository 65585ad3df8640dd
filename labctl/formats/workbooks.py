"""Excel workbooks, in and out."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError

SIGNATURES = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
"""Of .xlsx and .ods, and of .xls."""
MOST_CELLS = 10_000_000
"""Of all the sheets that are read."""
_MOST_ROWS = 1_048_576
_END_OF_SHARED_TEXT = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>")
_USE_OF_SHARED_TEXT = re.compile(rb"""t=["']s["'][^<>]{0,200}>\s*<(?:\w+:)?v>(\d{1,9})<""")
_SHORT_TEXT = 200  # bytes


def read(path: Path, content: bytes, sheet: str | None, limit_mb: int) -> dict[str, str]:
    """Each visible sheet, or the named one, as text: a line for each row, with tabs between its cells."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        if content.startswith(SIGNATURES[0]):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                if _is_over(archive, limit_mb * 1_000_000):
                    raise InputError(f"{path.name} is over the limit of {limit_mb} MB once unzipped. Save it as CSV.")
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
            names = [s.name for s in sheets if (s.name == sheet if sheet else s.visible == SheetVisibleEnum.Visible)]
            if sheet and not names:
                raise InputError(f"{path.name} has no sheet {sheet!r}. Name one of: {', '.join(book.sheet_names)}.")
            return _texts(path, (book.get_sheet_by_name(name, load_merged_cells=False) for name in names))
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InputError(
            f"{path.name} cannot be read as a workbook ({error}). Save it again, with no password, or as CSV."
        ) from None


def _is_over(archive: zipfile.ZipFile, limit_bytes: int) -> bool:
    """A text is stored once, and counts for each cell that shows it."""
    if (size := sum(member.file_size for member in archive.infolist())) > limit_bytes:
        return True
    names = archive.namelist()
    shared = b"".join(archive.read(name) for name in names if name.lower().endswith("sharedstrings.xml"))
    texts = _END_OF_SHARED_TEXT.split(re.sub(rb"^<\?xml[^>]*>\s*<[^>]*>", b"", shared))
    long = {n: len(text) for n, text in enumerate(texts) if len(text) > _SHORT_TEXT}
    for name in names if long else ():
        size += sum(long.get(int(use[1]), 0) for use in _USE_OF_SHARED_TEXT.finditer(archive.read(name)))
    return size > limit_bytes


def _texts(path: Path, sheets: Iterable[Any]) -> dict[str, str]:
    texts, cells = {}, 0
    for sheet in sheets:
        last_row, last_column = sheet.end or (0, 0)
        if (cells := cells + (last_row + 1) * (last_column + 1)) > MOST_CELLS:
            raise InputError(
                f"{path.name} spans over {MOST_CELLS:,} cells, and sheet {sheet.name!r} runs to row {last_row + 1} and "
                f"column {last_column + 1}. Clear any stray cell, or save it as CSV."
            )
        above, _ = sheet.start or (0, 0)  # so that a line's number is its row's
        texts[sheet.name] = "\n" * above + "\n".join(map(_line, sheet.to_python(preserve_errors=True)))
    return texts


def _line(row: list[Any]) -> str:
    return "" if row.count("") == len(row) else "\t".join(map(_cell, row))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return " ".join(str(getattr(value, "value", value)).replace("\t", " ").splitlines())  # an error has a value


def write(path: Path, titles: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Text is stored as text, so nothing becomes a formula, a date or a number. None and NaN are left empty."""
    from xlsxwriter import Workbook

    with path.open("wb") as file, Workbook(file, {"constant_memory": True}) as book:
        sheet, as_text = book.add_worksheet(), book.add_format({"num_format": "@"})  # even once it is edited
        sheet.freeze_panes(1, 0)
        for column, title in enumerate(titles):
            sheet.write_string(0, column, title, as_text)
        for number, row in enumerate(rows, 1):
            if number == _MOST_ROWS:
                raise InputError(f"A workbook holds at most {_MOST_ROWS:,} rows. Name a .csv file.")
            for column, value in enumerate(row):
                if isinstance(value, str):
                    if value:
                        sheet.write_string(number, column, value, as_text)
                elif value is not None and value == value:
                    sheet.write(number, column, value)
