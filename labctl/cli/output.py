"""How every command prints: results on standard output, and all else on standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..messages.status_text import printable

if TYPE_CHECKING:
    from rich.progress import Progress

AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
SIMULATED = "[SIMULATED]"
_COLUMN_TITLES = {
    "luminance_cd_m2": "cd/m2",
    "efficacy_lm_w": "lm/W",
    "melanopic_edi_lux": "mel.EDI",
    "damage_mw_lm": "damage mW/lm",
    "spectral_error": "mismatch",
}


def tell(text: str) -> None:
    """Print progress, a prompt or a warning on standard error."""
    print(text, file=sys.stderr, flush=True)


def warn(text: str) -> None:
    tell(f"Warning: {printable(text)}")


def simulated_mark(is_simulated: object) -> str:
    """Return the prefix for a line about simulated data, or nothing for real data."""
    return f"{SIMULATED} " if is_simulated else ""


def json_path(path: Path | None) -> str | None:
    return str(path) if path else None


def show_json(result: object) -> None:
    print(json.dumps(result), flush=True)


def show_lines(lines: Iterable[str], *, is_simulated: bool = False) -> None:
    print(simulated_mark(is_simulated) + "\n".join(map(printable, lines)), flush=True)


def show(result: Mapping[str, Any], as_json: bool, lines: Iterable[str]) -> None:
    """Print a command's result as JSON, or else the lines that describe it."""
    if as_json:
        show_json(result)
    else:
        show_lines(lines, is_simulated=bool(result.get("simulated")))


def show_rows(rows: Sequence[Mapping[str, Any]], columns: Mapping[str, str], note_key: str = "note") -> None:
    """Print a table of named rows, each with its note below it.

    `columns` gives each key's format. A column with no values is left out, and one with no format is aligned left.
    """
    formats = {key: spec for key, spec in columns.items() if any(row[key] is not None for row in rows)}
    table = [["name", *(_COLUMN_TITLES.get(key, key) for key in formats)]]
    for row in rows:
        cells = [cell_text(row[key], spec) for key, spec in formats.items()]
        table.append([printable(row["name"]), *cells])
    heading, *body = aligned_lines(table, [False, *map(bool, formats.values())])

    lines = []
    if any(row.get("simulated") for row in rows):
        lines.append(SIMULATED)
    lines.append(heading.rstrip())
    for line, row in zip(body, rows, strict=True):
        lines.append(line.rstrip())
        if row.get(note_key):
            lines.append(f"    {row[note_key]}")
    print("\n".join(lines))


def cell_text(value: object, spec: str) -> str:
    return "-" if value is None else format(value, spec)


def aligned_lines(table: Sequence[Sequence[str]], aligns_right: Sequence[bool]) -> list[str]:
    """Pad a table's cells into columns, and return a line for each row."""
    from rich.cells import cell_len  # a Chinese character is two cells wide

    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    lines = []
    for row in table:
        cells = []
        for cell, width, is_right in zip(row, widths, aligns_right, strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if is_right else cell + padding)
        lines.append("  ".join(cells))
    return lines


def progress_bars(*, transient: bool = False) -> "Progress":
    """Make progress bars on standard error. Transient ones vanish at the end, and are drawn only on a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(16),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[label]}", markup=False),
        console=Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True),
        redirect_stdout=False,
        transient=transient,
        disable=transient and not sys.stderr.isatty(),
    )


@contextmanager
def progress_bar(title: str, label: str = "") -> Iterator[Callable[[int, int], None]]:
    """Show one transient bar, and yield the function that moves it to `done` of `total`."""
    with progress_bars(transient=True) as bars:
        task = bars.add_task(title, total=None, label=label)
        yield lambda done, total: bars.update(task, completed=done, total=total)
