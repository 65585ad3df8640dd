"""A user's file as text, and text as records. A workbook's sheets become text too, so one set of readers serves all."""

import csv
import locale
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path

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
_SAMPLE = 1_000_000  # characters
_DIRECTIVE = re.compile(r"^(sep|decimal)=(\W)\W*?$", re.IGNORECASE | re.MULTILINE)
_DIRECTIVES_WITHIN = 30  # characters
_QUOTED_BREAK = re.compile(r'(?:^|[\t;|,]) *"[^"]*(?:""[^"]*)*$')

Record = tuple[int, str]
"""A line's number, and its cells, unquoted and between tabs."""


class OpenQuoteError(InputError):
    """A quote is not closed, or only seems so under the wrong separator."""


@dataclass(frozen=True)
class Dialect:
    """What is given here is not worked out from the file."""

    separator: str | None = None
    decimal_mark: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.separator not in (None, *SEPARATORS):
            raise InputError(f"{self.separator!r} is not a separator. Give one of , ; | or a tab or a space.")
        if self.decimal_mark not in (None, ".", ","):
            raise InputError(f"{self.decimal_mark!r} is not a decimal mark. Give a point or a comma.")


ANY_DIALECT = Dialect()


@dataclass(frozen=True)
class Sheet:
    path: Path
    text: str
    dialect: Dialect = ANY_DIALECT
    """Its `sheet` is None for a text file."""
    most_rows: int = MOST_LINES
    """Of the kind of table that is wanted."""

    @property
    def name(self) -> str:
        return self.path.name + (f", sheet {self.dialect.sheet!r}" if self.dialect.sheet else "")

    @property
    def separators(self) -> list[str]:
        """Those that it may have."""
        given = self.dialect.separator
        return [given] if given else [each for each in SEPARATORS if self.text.find(each, 0, _SAMPLE) >= 0]

    def check_rows(self, separator: str) -> None:
        """Refuse a table that is far too long, before its rows take any memory. Its reader makes the exact count."""
        most = self.most_rows + _OTHER_ROWS
        if self.text.count("\n") >= most and any(islice(self.records(separator), most, None)):
            raise InputError(f"{self.name} is over the limit of {self.most_rows:,} rows for such a table. Split it.")

    def records(self, separator: str) -> Iterator[Record]:
        """Without the empty ones."""
        lines = enumerate(_lines(self.text), 1)
        for number, line in filter(itemgetter(1), lines):
            if len(line) > LONGEST_LINE:
                raise InputError(
                    f"{self.name}, line {number} is over the limit of {LONGEST_LINE:,} characters. "
                    "Check that it is the right file."
                )
            if separator != "\t" and "\t" in line:
                line = line.replace("\t", " ")
            if separator == " ":
                line = " ".join(line.split())
            if '"' in line and self.dialect.sheet is None:
                try:
                    record = _unquoted(line, (rest for _, rest in lines), separator)
                except csv.Error:
                    raise OpenQuoteError(
                        f"{self.name}, line {number} opens a quote that is not closed. Close it."
                    ) from None
            else:
                record = line.replace(separator, "\t")
            if record and not record.isspace():
                yield number, record


def _lines(text: str) -> Iterator[str]:
    """Lazily, since most separators are tried on the first lines alone."""
    start = 0
    while (end := text.find("\n", start)) >= 0:
        yield text[start : end - (text[end - 1] == "\r" and end > start)]
        start = end + 1
    yield text[start:]


def _unquoted(line: str, rest: Iterator[str], separator: str) -> str:
    tail, runs_on = "", bool(line.count('"') % 2 and _QUOTED_BREAK.search(line))
    if not runs_on and (end := line.find(separator, line.rfind('"'))) >= 0:  # the numbers after a name need no parser
        line, tail = line[:end], line[end:]
    lines = (f"{each}\n" for each in chain([line], rest)) if runs_on else [line]
    cells = next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=runs_on))
    return "\t".join(cell.replace("\t", " ").replace("\n", " ") for cell in cells) + tail.replace(separator, "\t")


def cells_of(record: str, most: int = -1) -> list[str]:
    """Without the empty ones at its end. With `most`, only so many."""
    cells = record.rstrip().split("\t", most)
    return [cell.strip() for cell in (cells if most < 0 else cells[:most])]


def decoded(content: bytes) -> str:
    return UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup or ""


def read_sheets(
    path: Path, dialect: Dialect = ANY_DIALECT, limit_mb: int = LIMIT_MB, most_rows: int = MOST_LINES
) -> list[Sheet]:
    """The content says whether it is a workbook, since meters give text files a workbook's extension."""
    content = read_bytes(path, limit_mb)
    if content.startswith(workbooks.SIGNATURES):
        texts = workbooks.read(path, content, dialect.sheet, limit_mb)
        return [Sheet(path, text, Dialect("\t", dialect.decimal_mark, name), most_rows) for name, text in texts.items()]
    text = decoded(content)
    if "\n" not in text[:_SAMPLE]:  # as Excel on a Mac saves it
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MOST_LINES:
        raise InputError(f"{path.name} is over the limit of {MOST_LINES:,} lines. Split it, or remove its empty lines.")
    stated = {key.lower(): value for key, value in _DIRECTIVE.findall(text[:_DIRECTIVES_WITHIN])}
    separator, mark = dialect.separator or stated.get("sep"), dialect.decimal_mark or stated.get("decimal")
    return [Sheet(path, text, Dialect(separator, mark), most_rows)]
