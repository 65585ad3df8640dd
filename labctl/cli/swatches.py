"""Colours in a terminal."""

import sys
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, TextIO

from ..messages.status_text import printable
from .output import aligned_lines, cell_text, simulated_mark

if TYPE_CHECKING:
    from rich.color import ColorSystem


@cache
def _colour_system_of(stream: TextIO) -> "ColorSystem | None":
    """Find which colours a stream can show. Sixteen would mislead more than none, and so count as none."""
    from rich.color import ColorSystem
    from rich.console import Console

    console = Console(file=stream)
    systems = {"truecolor": ColorSystem.TRUECOLOR, "256": ColorSystem.EIGHT_BIT}
    return None if console.no_color else systems.get(console.color_system or "")


def swatch(srgb: str | None, stream: TextIO) -> str:
    """Draw a patch of colour with a space after it, or nothing where the stream is no colour terminal."""
    system = _colour_system_of(stream)
    if system is None:
        return ""
    from rich.style import Style

    return Style(bgcolor=srgb).render("    ", color_system=system) + " "


def show_swatch_table(
    rows: Sequence[Mapping[str, Any]], title: str, columns: Mapping[str, str], *srgb_keys: str
) -> None:
    """Print a table, with each row's swatches before it and its `note` after it.

    `columns` gives each key's format. A column with no values is left out, and one with no format is aligned left.
    """
    formats = {key: spec for key, spec in columns.items() if any(row[key] not in (None, "") for row in rows)}
    table = [list(formats)]
    for row in rows:
        table.append([printable(cell_text(row[key], spec)) for key, spec in formats.items()])
    aligned = aligned_lines(table, [bool(spec) for spec in formats.values()])

    is_simulated = any(row["simulated"] for row in rows)
    lines = [simulated_mark(is_simulated) + printable(title)]
    for cells, row in zip(aligned, [{}, *rows], strict=True):  # the heading has blank swatches, and no note
        swatches = "".join(swatch(row.get(key), sys.stdout) for key in srgb_keys)
        note = printable(row.get("note", ""))
        lines.append(f"{swatches}{cells}  {note}".rstrip())
    print("\n".join(lines))
