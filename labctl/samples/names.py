"""Samples' names: finding one, a numbered series, and a list in a file."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from unicodedata import normalize

from ..errors import InputError
from ..messages.status_text import printable

MOST_NAMES = 10_000
"""Of one tray."""


def tidied(name: str) -> str:
    """Names that look the same are the same, whatever spaces and accents a program wrote."""
    return " ".join(normalize("NFC", printable(name)).split())


def found_in(names: Collection[str], name: str) -> str:
    """In any letter case, unless that leaves it in doubt."""
    if name in names:
        return name
    if len(alike := [each for each in names if each.casefold() == tidied(name).casefold()]) == 1:
        return alike[0]
    near = alike or get_close_matches(name[:100], names, n=1)
    advice = f"Did you mean {near[0]!r}?" if near else "`labctl samples list` names them all."
    raise InputError(f"There is no sample {name[:100]!r}. {advice}")


def matching(names: Collection[str], pattern: str) -> list[str]:
    """Only * is special, since a glaze may be named "blue [2]?"."""
    if "*" not in pattern or pattern in names:
        return [found_in(names, pattern)]
    escaped = re.sub(r"[\[?]", r"[\g<0>]", pattern.casefold())
    if not (found := [name for name in names if fnmatchcase(name.casefold(), escaped)]):
        raise InputError(f"No sample matches {pattern[:100]!r}. `labctl samples list` names them all.")
    return found


def series(words: str) -> list[str]:
    """ "cyan-08..10" and "cyan-08..cyan-10" are cyan-08, cyan-09 and cyan-10."""
    match = re.fullmatch(r"(.*?)(\d{1,9})\.\.(?:\1)?(\d{1,9})", words.strip())
    if not match or not 0 <= int(match[3]) - int(match[2]) < MOST_NAMES:
        raise InputError(f"{words!r} is no series. Write it like cyan-01..70: rising, and of up to {MOST_NAMES:,}.")
    return [f"{match[1]}{number:0{len(match[2])}}" for number in range(int(match[2]), int(match[3]) + 1)]


def read_names(path: Path) -> list[str]:
    """A table's `name` column, or a name a line."""
    if not (names := _names_in(path)):
        raise InputError(f"{path.name} holds no names. Give one a line, or a table with a `name` column.")
    return names


def _names_in(path: Path) -> list[str]:
    from ..formats.headings import first_of, heading
    from ..formats.sheets import cells_of, read_sheets
    from ..formats.spectra_table import NAME_KEYS
    from ..formats.tables import HEADER_WITHIN_LINES, NoTableError, read_table

    keys = [
        key for key in (*NAME_KEYS, "names", "samples", "glaze", "glazes") if key not in ("condition", "lamp", "light")
    ]
    sheets = read_sheets(path, limit_mb=10, most_rows=MOST_NAMES)
    for sheet in sheets:
        sheet.check_rows("\t")
    rows = [cells_of(record) for sheet in sheets for _, record in sheet.records("\t")]
    lone = [line for line, cells in enumerate(rows[:HEADER_WITHIN_LINES]) if heading(" ".join(cells)) in keys]
    if not lone:
        try:
            # Not between spaces, where the first of "sample 1" and "sample 2" would pass for a header.
            table = read_table(
                path, lambda cells: bool(first_of(keys, [*map(heading, cells)])), "names", either_way=False
            )
        except NoTableError:
            pass
        else:
            if table.separator != " ":
                return [name for name in table.texts(first_of(keys, table.header)) if name]
    rows = [cells for cells in rows[lone[0] + 1 if lone else 0 :] if not cells[0].startswith("# ")]
    if len(sheets) > 1 or any(
        len(cells) > 1 or re.search("[;,|]", cells[0].rstrip(";,")) for cells in rows if not lone
    ):
        raise InputError(f"{path.name} seems to have several columns or sheets. Put the title `name` over the names.")
    return [name for cells in rows if (name := cells[0].rstrip(";,").strip())]
