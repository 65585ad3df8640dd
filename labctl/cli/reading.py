"""The options of every command that reads people's files."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ..formats.sheets import Dialect

Exclude = Annotated[list[str] | None, typer.Option(metavar="ID", help="Leave out an observer. Repeatable.")]
Unit = Annotated[
    str | None, typer.Option(help="For a file that names none: like mW/m2/nm or W/sr/m2/nm, or percent or fraction.")
]
Separator = Annotated[str | None, typer.Option(metavar="NAME", help="comma, semicolon, tab, space or bar.")]
Decimal = Annotated[str | None, typer.Option(metavar="NAME", help="The decimal mark: point or comma.")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="Read only this sheet of a workbook.")]
_MARKS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " ", "bar": "|", "point": ".", "dot": "."}


def dialect_of(separator: str | None, decimal: str | None, sheet: str | None) -> "Dialect":
    from ..formats.sheets import Dialect

    separator, decimal = (words and _MARKS.get(words.casefold(), words) for words in (separator, decimal))
    return Dialect(separator, decimal, sheet)


def expanded(files: Sequence[Path]) -> list[Path]:
    """Windows shells leave ~ and * as they are."""
    files = [file.expanduser() for file in files]
    return [each for f in files for each in ([f] if f.exists() or not f.name else sorted(f.parent.glob(f.name)) or [f])]
