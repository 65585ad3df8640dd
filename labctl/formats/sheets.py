"""A user's file as text, and text as records. A workbook's sheets become text too, so one set of readers serves all."""

import csv
import locale
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from bs4 import UnicodeDammit

from ..errors import InputError
from ..files import read_bytes
from . import workbooks

LIMIT_MB = 200
MOST_LINES = 3_000_000
"""Empty ones too, of which Excel may save a million."""
LONGEST_LINE = 5_000_000  # characters
_OTHER_ROWS = 1000
"""Room for titles and remarks, in a count of rows that is made before they are told apart."""
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
"""In the order in which they are tried: the last two also occur within cells."""
_ENCODINGS = ["utf-8", "gb2312", locale.getencoding(), "windows-1252", "gb18030"]
"""Excel saves CSV in the system's own. GB2312 is GBK's common part, for which Western text seldom passes."""
_SAMPLE_CHARACTERS = 1_000_000
_DIRECTIVE = re.compile(r"^(sep|decimal)=(\W)\W*?$", re.IGNORECASE | re.MULTILINE)
_DIRECTIVES_WITHIN_CHARACTERS = 30
_ENDS_IN_OPEN_QUOTE = re.compile(r'(?:^|[\t;|,]) *"[^"]*(?:""[^"]*)*$')

Record = tuple[int, str]
"""A line's number, and its cells, unquoted and between tabs. One string takes far less memory than a list of cells."""


class OpenQuoteError(InputError):
    """A quote is not closed, or only seems so under the wrong separator."""


@dataclass(frozen=True)
class Dialect:
    """How a table is written. What is left as None is worked out from the file."""

    separator: str | None = None
    decimal_mark: str | None = None
    sheet: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)
    """By role, such as observer, the title of the column that plays it."""

    def __post_init__(self) -> None:
        if self.separator not in (None, *SEPARATORS):
            raise InputError(f"{self.separator!r} is not a separator. Give one of , ; | or a tab or a space.")
        if self.decimal_mark not in (None, ".", ","):
            raise InputError(f"{self.decimal_mark!r} is not a decimal mark. Give a point or a comma.")

    def as_options(self) -> dict[str, Any]:
        """Give the keyword arguments that every public reader takes."""
        return {"separator": self.separator, "decimal_mark": self.decimal_mark, "sheet": self.sheet}


ANY_DIALECT = Dialect()


@dataclass(frozen=True)
class Sheet:
    """The text of a file, or of one sheet of a workbook."""

    path: Path
    text: str
    dialect: Dialect = ANY_DIALECT
    """Its `sheet` is None for a text file."""
    most_rows: int = MOST_LINES
    """The limit for the kind of table that is wanted."""

    @property
    def name(self) -> str:
        """What messages call it."""
        if self.dialect.sheet:
            return f"{self.path.name}, sheet {self.dialect.sheet!r}"
        return self.path.name

    @property
    def separators(self) -> list[str]:
        """The separators that it may have."""
        if self.dialect.separator:
            return [self.dialect.separator]
        sample = self.text[:_SAMPLE_CHARACTERS]
        return [separator for separator in SEPARATORS if separator in sample]

    def check_rows(self, separator: str) -> None:
        """Refuse a table that is far too long, before its rows take any memory. Its reader makes the exact count."""
        most = self.most_rows + _OTHER_ROWS
        if self.text.count("\n") >= most and any(islice(self.records(separator), most, None)):
            raise InputError(f"{self.name} is over the limit of {self.most_rows:,} rows for such a table. Split it.")

    def records(self, separator: str) -> Iterator[Record]:
        """Yield each record that is not empty. One with a quoted line break runs over several lines."""
        lines = enumerate(_lines(self.text), 1)
        for number, line in lines:
            if not line:
                continue
            if len(line) > LONGEST_LINE:
                raise InputError(
                    f"{self.name}, line {number} is over the limit of {LONGEST_LINE:,} characters. "
                    "Check that it is the right file."
                )
            try:
                record = self._with_tabs(line, lines, separator)
            except csv.Error:
                raise OpenQuoteError(
                    f"{self.name}, line {number} opens a quote that is not closed. Close it."
                ) from None
            if record and not record.isspace():
                yield number, record

    def _with_tabs(self, line: str, later_lines: Iterator[tuple[int, str]], separator: str) -> str:
        """Put tabs between a line's cells, and nowhere else."""
        if separator != "\t" and "\t" in line:
            line = line.replace("\t", " ")
        if separator == " ":
            line = " ".join(line.split())
        if '"' in line and self.dialect.sheet is None:
            return _unquote(line, later_lines, separator)
        return line.replace(separator, "\t")


def _lines(text: str) -> Iterator[str]:
    """Yield the lines lazily, since most separators are tried on the first few alone."""
    start = 0
    end = text.find("\n")
    while end >= 0:
        yield text[start:end].removesuffix("\r")
        start = end + 1
        end = text.find("\n", start)
    yield text[start:]


def _unquote(line: str, later_lines: Iterator[tuple[int, str]], separator: str) -> str:
    """Make a record of a line that has quotes. If one is left open, take later lines until it closes."""
    if line.count('"') % 2 and _ENDS_IN_OPEN_QUOTE.search(line):
        lines = chain([line], (later for _, later in later_lines))
        return _parse_csv_row((f"{each}\n" for each in lines), separator, strict=True)
    end = line.find(separator, line.rfind('"'))
    if end < 0:
        end = len(line)
    # The numbers after a quoted name need no parser.
    return _parse_csv_row([line[:end]], separator, strict=False) + line[end:].replace(separator, "\t")


def _parse_csv_row(lines: Iterable[str], separator: str, *, strict: bool) -> str:
    cells = next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict))
    return "\t".join(cell.replace("\t", " ").replace("\n", " ") for cell in cells)


def cells_of(record: str) -> list[str]:
    """Split a record into its cells, without the empty ones at its end."""
    return all_cells_of(record.rstrip())


def all_cells_of(record: str) -> list[str]:
    """Split a record into its cells, empty ones too."""
    return [cell.strip() for cell in record.split("\t")]


def cell_at(record: str, column: int) -> str:
    """Return one cell of a record, or an empty text if the record is too short."""
    cells = record.split("\t", column + 1)
    return cells[column].strip() if column < len(cells) else ""


def decode(content: bytes) -> str:
    return UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup or ""


def read_sheets(
    path: Path, dialect: Dialect = ANY_DIALECT, limit_mb: int = LIMIT_MB, most_rows: int = MOST_LINES
) -> list[Sheet]:
    """Read a text file as one sheet, or a workbook as several.

    The content says which it is, since meters give text files a workbook's extension.
    """
    content = read_bytes(path, limit_mb)
    if content.startswith(workbooks.SIGNATURES):
        texts = workbooks.read(path, content, dialect.sheet, limit_mb)
        with_tabs = replace(dialect, separator="\t")
        return [Sheet(path, text, replace(with_tabs, sheet=name), most_rows) for name, text in texts.items()]
    text = decode(content)
    if "\n" not in text[:_SAMPLE_CHARACTERS]:  # as Excel on a Mac saves it
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MOST_LINES:
        raise InputError(f"{path.name} is over the limit of {MOST_LINES:,} lines. Split it, or remove its empty lines.")
    stated = {key.lower(): value for key, value in _DIRECTIVE.findall(text[:_DIRECTIVES_WITHIN_CHARACTERS])}
    separator = dialect.separator or stated.get("sep")
    decimal_mark = dialect.decimal_mark or stated.get("decimal")
    return [Sheet(path, text, Dialect(separator, decimal_mark, None, dialect.columns), most_rows)]
