"""The options of every command that reads people's files."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError

if TYPE_CHECKING:
    from ..formats.sheets import Dialect

Exclude = Annotated[list[str] | None, typer.Option(metavar="ID", help="Leave out an observer. Repeatable.")]
Column = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="ROLE=TITLE", help="Say which column is which, as observer=Subj. Repeatable."),
]
Unit = Annotated[
    str | None, typer.Option(help="For a file that names none: like mW/m2/nm or W/sr/m2/nm, or percent or fraction.")
]
Separator = Annotated[str | None, typer.Option(metavar="NAME", help="comma, semicolon, tab, space or bar.")]
Decimal = Annotated[str | None, typer.Option(metavar="NAME", help="The decimal mark: point or comma.")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="Read only this sheet of a workbook.")]
_MARKS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " ", "bar": "|", "point": ".", "dot": "."}


def dialect_of(separator: str | None, decimal: str | None, sheet: str | None) -> "Dialect":
    """Turn --separator, --decimal and --sheet into a table's dialect."""
    from ..formats.sheets import Dialect

    return Dialect(_mark_named(separator), _mark_named(decimal), sheet)


def columns_of(options: Sequence[str] | None) -> dict[str, str]:
    """Turn each --column ROLE=TITLE into an entry of a dictionary."""
    columns = {}
    for option in options or ():
        role, _, title = (part.strip() for part in option.partition("="))
        if not role or not title:
            raise InputError(f"--column {option}: give a role and a column's title, as in --column observer=Subj.")
        if role in columns:
            raise InputError(f"--column names two columns for the {role}. Keep one.")
        columns[role] = title
    return columns


def _mark_named(name: str | None) -> str | None:
    if name is None:
        return None
    return _MARKS.get(name.casefold(), name)


def expand_paths(files: Sequence[Path]) -> list[Path]:
    """Expand ~ and *, which Windows shells leave as they are. A pattern that matches nothing is kept."""
    paths = []
    for file in files:
        path = file.expanduser()
        if path.exists() or not path.name:
            paths.append(path)
        else:
            paths += sorted(path.parent.glob(path.name)) or [path]
    return paths
