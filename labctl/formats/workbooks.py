"""Excel workbooks, in and out."""

import io
import json
import subprocess
import sys
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError

SIGNATURES = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
"""Of .xlsx, .xlsb and .ods, and of .xls."""
MOST_CELLS = 10_000_000
"""Of all the sheets that are read."""
OUT_OF_MEMORY = 77
"""The exit status of a reading process that reached its limit."""
MEMORY_MB = 350
LONGEST_READ_S = 60
_MEMORY_PER_UNZIPPED = 3  # what a sheet that is full of numbers needs
_MOST_ROWS = 1_048_576


def read(path: Path, content: bytes, sheet: str | None, limit_mb: int) -> dict[str, str]:
    """Return each visible sheet, or the named one, as text: a line for each row, with tabs between its cells."""
    too_large = f"{path.name} is over the limit of {limit_mb} MB once unzipped. Save it as CSV."
    unzipped_mb = _unzipped_bytes(path, content) / 1e6
    if unzipped_mb > limit_mb:
        raise InputError(too_large)
    memory_mb = max(MEMORY_MB, round(_MEMORY_PER_UNZIPPED * unzipped_mb))
    texts = _read_in_process(path, content, str(sheet or ""), memory_mb)
    if sum(map(len, texts.values())) > limit_mb * 1e6:  # a text is stored once, however many cells show it
        raise InputError(too_large)
    return texts


def _unzipped_bytes(path: Path, content: bytes) -> int:
    if not content.startswith(SIGNATURES[0]):
        return len(content)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise _unreadable_error(path, str(error)) from None


def _read_in_process(path: Path, content: bytes, sheet: str, memory_mb: int) -> dict[str, str]:
    """Turn the workbook into text in another process, whose time and memory can be bounded."""
    command = [sys.executable, "-P", "-m", "labctl.formats.workbook_process", path.name, sheet, str(memory_mb)]
    try:
        process = subprocess.run(command, input=content, capture_output=True, timeout=LONGEST_READ_S, check=False)
    except subprocess.TimeoutExpired:
        raise InputError(f"{path.name} takes over {LONGEST_READ_S} s to read. Save it as CSV.") from None
    if process.returncode == OUT_OF_MEMORY:
        raise InputError(
            f"{path.name} needs over {memory_mb} MB of memory to read, as when a cell lies far from the others or is "
            "repeated very often. Press Ctrl+End on each sheet, hidden ones too, and clear any stray cell. "
            "Or save the table as CSV."
        )
    if process.returncode:
        last_line = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise _unreadable_error(path, last_line.split(": ", 1)[-1])  # without the exception's name
    reply = json.loads(process.stdout)
    if "refusal" in reply:
        raise InputError(reply["refusal"])
    return dict(reply["texts"])


def _unreadable_error(path: Path, reason: str) -> InputError:
    return InputError(
        f"{path.name} cannot be read as a workbook ({reason}). Save it again, with no password, or as CSV."
    )


def write(path: Path, titles: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write one sheet. Text is stored as text, so nothing becomes a formula, a date or a number.

    None and NaN are left empty.
    """
    from xlsxwriter import Workbook

    with path.open("wb") as file, Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        as_text = book.add_format({"num_format": "@"})  # even once it is edited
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
                elif value is not None and value == value:  # NaN, of any type, differs from itself
                    sheet.write(number, column, value)
