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
    if path.suffix.casefold() not in (".csv", ".xlsx", ".json", ".gpl"):
        raise InputError(f"{path.name}: end the name with .csv, .xlsx, .json or, for GIMP, .gpl.")
    check_new(path)


def as_row(colour: Row) -> dict[str, Any]:
    """With a column for each coordinate, so that the table also reads as samples."""
    row: dict[str, Any] = {}
    for key, value in colour.items():
        row |= zip(_TITLES[key], value, strict=True) if key in _TITLES else {key: value}
    return row


def write_rows(path: Path, rows: Sequence[Row]) -> None:
    from .tables import write_table

    write_table(path, [*rows[0]], ([*row.values()] for row in rows))


def write_gimp(path: Path, colours: Sequence[Row]) -> None:
    lines = ["GIMP Palette", f"Name: {printable(path.stem)}", f"Columns: {min(len(colours), 10)}", "#"]
    lines += ["{:3} {:3} {:3}\t{} ({:.1%})".format(*each["rgb"], each["name"], each["ratio"]) for each in colours]
    with replacing(path) as draft:
        draft.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")
