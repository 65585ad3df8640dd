"""A short cut through a large, regular table. At any irregularity it gives up, and the usual way names the line."""

import io
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..spectrum import Floats, are_readings
from .sheets import Record, Sheet, cells_of
from .tables import Table, table_of, without_total

LARGE = 2_000_000  # characters
_SAMPLE_ROWS = 20
"""They settle the decimal mark."""


class _Span(io.StringIO):
    """A part of a text, without the copy that StringIO would make."""

    def __init__(self, text: str, start: int, end: int) -> None:
        super().__init__()
        self._text, self._at, self._end = text, start, end

    def read(self, size: int | None = -1, /) -> str:
        start, self._at = self._at, self._end if size is None or size < 0 else min(self._at + size, self._end)
        return self._text[start : self._at]


def read_regular(
    sheet: Sheet, separator: str, head: list[Record], header_index: int, numeric: Sequence[int]
) -> tuple[Table, Floats] | None:
    """The table with its `numeric` columns, which lie side by side, left empty, and their numbers."""
    if len(sheet.text) < LARGE or separator == " " or sheet.dialect.sheet or numeric[-1] - numeric[0] >= len(numeric):
        return None
    (line, header), sample = head[header_index], head[header_index + 1 :][:_SAMPLE_ROWS]
    try:
        table = table_of(sheet, separator, cells_of(header), sample, head[:header_index])
        # pandas' parser lets go of the interpreter. It warns of text among numbers, which is refused here anyway.
        with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor() as threads:
            first, second = threads.map(lambda half: _parse(half, table, numeric), _halves(sheet.text, line))
    except (ValueError, InputError):
        return None
    gap, ends_in_text, records = "\t" * (len(numeric) - 1), numeric[-1] < len(table.titles) - 1, []
    for number, cells in enumerate(first[0] + second[0], line + 1):
        record = "\t".join([*cells[: numeric[0]], gap, *cells[numeric[0] :]])
        may_be_short = ends_in_text and not cells[-1]
        if may_be_short or record.startswith("#") or "\n" in record or "\t" in "".join(cells):
            return None
        records.append((number, record))
    records = without_total(sheet, records)
    return replace(table, records=records, header_line=line), np.concatenate([first[1], second[1]])[: len(records)]


def _halves(text: str, lines_skipped: int) -> list[_Span]:
    start = 0
    for _ in range(lines_skipped):
        start = text.find("\n", start) + 1
    middle = text.find("\n", (start + len(text)) // 2 - 1) + 1
    return [_Span(text, start, middle), _Span(text, middle, len(text))]


def _parse(span: _Span, table: Table, numeric: Sequence[int]) -> tuple[list[list[str]], Floats]:
    """Each row's other cells, and the numbers."""
    import pandas as pd

    texts = sorted({*range(len(table.titles))} - {*numeric})
    frame = pd.read_csv(
        span,
        sep=table.separator,
        decimal=table.decimal_mark,
        header=None,
        dtype=dict.fromkeys(texts, object),
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    columns = frame.iloc[:, numeric[0] : numeric[-1] + 1]
    is_regular = frame.shape[1] == len(table.titles) and all(dtype.kind in "if" for dtype in columns.dtypes)
    if not is_regular or not are_readings(values := columns.to_numpy(float)):
        raise ValueError
    return frame[texts].to_numpy().tolist(), values
