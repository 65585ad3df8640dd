"""A short cut through a large, regular table. At any irregularity it gives up, and the usual way names the line."""

import io
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..spectrum import Floats
from .sheets import Record, Sheet, cells_of
from .tables import Table, table_of, without_total

LARGE = 2_000_000  # characters
_SAMPLE_ROWS = 20
"""They settle the decimal mark."""


class _After(io.StringIO):
    """A text's lines after the first few, without the copy that StringIO would make."""

    def __init__(self, text: str, lines: int) -> None:
        super().__init__()
        self._text, self._at = text, 0
        for _ in range(lines):
            self._at = text.find("\n", self._at) + 1

    def read(self, size: int | None = -1, /) -> str:
        start, self._at = self._at, len(self._text) if size is None or size < 0 else self._at + size
        return self._text[start : self._at]


def read_regular(
    sheet: Sheet, separator: str, head: list[Record], header_index: int, numeric: Sequence[int]
) -> tuple[Table, Floats] | None:
    """The table with its `numeric` columns, which lie side by side, left empty, and their numbers."""
    (line, header), body = head[header_index], head[header_index + 1 :][:_SAMPLE_ROWS]
    if len(sheet.text) < LARGE or separator == " " or sheet.dialect.sheet or numeric[-1] - numeric[0] >= len(numeric):
        return None
    import pandas as pd

    titles = cells_of(header)
    texts = sorted({*range(len(titles))} - {*numeric})
    try:
        table = table_of(sheet, separator, titles, body, head[:header_index])
        frame = pd.read_csv(
            _After(sheet.text, line),
            sep=separator,
            decimal=table.decimal_mark,
            header=None,
            dtype={**dict.fromkeys(numeric, np.dtype(float)), **dict.fromkeys(texts, np.dtype(object))},
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (ValueError, InputError):
        return None
    columns = frame.iloc[:, numeric[0] : numeric[-1] + 1]
    if frame.shape[1] != len(titles) or not np.isfinite(values := columns.to_numpy(float)).all():
        return None
    records = []
    for number, cells in enumerate(frame[texts].to_numpy().tolist(), line + 1):
        if any("\t" in cell or "\n" in cell or cell.startswith("#") for cell in cells):
            return None
        if texts and texts[-1] == len(titles) - 1 and not cells[-1]:  # the row may be short
            return None
        records.append((number, "\t".join([*cells[: numeric[0]], "\t" * (len(numeric) - 1), *cells[numeric[0] :]])))
    records = without_total(sheet, records)
    return replace(table, records=records, header_line=line), values[: len(records)]
