"""A palette for other programs: as a table, and in GIMP's format, which Inkscape and Krita read too."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import check_new, replacing
from ..messages.status_text import printable

Row = Mapping[str, Any]
_TITLES = {"rgb": ("red", "green", "blue"), "hsv": ("hue_deg", "saturation", "value"), "lab": ("L", "a", "b")}


def check_name(path: Path) -> None:
    """Refuse a file that exists, or whose extension is no palette format's."""
    if path.suffix.casefold() not in (".csv", ".xlsx", ".json", ".gpl"):
        raise InputError(f"{path.name}: end the name with .csv, .xlsx, .json or, for GIMP, .gpl.")
    check_new(path)


def as_row(colour: Row) -> dict[str, Any]:
    """Give each of a colour's coordinates a column, so that the table also reads as samples."""
    row: dict[str, Any] = {}
    for key, value in colour.items():
        if key in _TITLES:
            row.update(zip(_TITLES[key], value, strict=True))
        else:
            row[key] = value
    return row


def write_rows(path: Path, rows: Sequence[Row]) -> None:
    from .tables import write_table

    write_table(path, list(rows[0]), (list(row.values()) for row in rows))


def write_gimp(path: Path, colours: Sequence[Row]) -> None:
    """Write a .gpl file, with each colour's share in its name."""
    lines = ["GIMP Palette", f"Name: {printable(path.stem)}", f"Columns: {min(len(colours), 10)}", "#"]
    for colour in colours:
        red, green, blue = colour["rgb"]
        lines.append(f"{red:3} {green:3} {blue:3}\t{colour['name']} ({colour['ratio']:.1%})")
    with replacing(path) as draft:
        draft.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")
