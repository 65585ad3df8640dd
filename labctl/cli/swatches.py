"""Colours in a terminal."""

import sys
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, TextIO

from ..messages.status_text import printable
from .app import SIMULATED

if TYPE_CHECKING:
    from rich.color import ColorSystem


@cache
def _colours_of(stream: TextIO) -> "ColorSystem | None":
    """Sixteen colours would mislead more than none."""
    from rich.color import ColorSystem
    from rich.console import Console

    console = Console(file=stream)
    systems = {"truecolor": ColorSystem.TRUECOLOR, "256": ColorSystem.EIGHT_BIT}
    return None if console.no_color else systems.get(console.color_system or "")


def swatch(srgb: str | None, stream: TextIO) -> str:
    """With a space after it. Empty where the stream is no colour terminal."""
    if (system := _colours_of(stream)) is None:
        return ""
    from rich.style import Style

    return Style(bgcolor=srgb).render("    ", color_system=system) + " "


def show_swatched(rows: Sequence[Mapping[str, Any]], title: str, columns: Mapping[str, str], *srgb_keys: str) -> None:
    """A table, with each row's `note` after it. `columns` gives the formats; empty ones are left out."""
    from rich.cells import cell_len

    specs = {key: spec for key, spec in columns.items() if any(row[key] not in (None, "") for row in rows)}
    table = [[*specs]]
    table += [["-" if row[k] is None else printable(format(row[k], spec)) for k, spec in specs.items()] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    lines = [f"{SIMULATED} " * any(row["simulated"] for row in rows) + printable(title)]
    for cells, row in zip(table, [{}, *rows], strict=True):
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True)]
        aligned = [
            pad + cell if spec else cell + pad for cell, pad, spec in zip(cells, pads, specs.values(), strict=True)
        ]
        swatches = "".join(swatch(row.get(key), sys.stdout) for key in srgb_keys)
        lines.append((swatches + "  ".join([*aligned, printable(row.get("note", ""))])).rstrip())
    print("\n".join(lines))
