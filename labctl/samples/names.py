"""Samples' names: finding one, a numbered series, and a list in a file."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from unicodedata import normalize

from ..errors import InputError
from ..messages.status_text import printable

MOST_NAMES = 10_000
"""Of one tray."""


def tidy_name(name: str) -> str:
    """Normalise a name's spaces and accents, so that names which look the same are the same."""
    return " ".join(normalize("NFC", printable(name)).split())


def find_name(names: Collection[str], name: str) -> str:
    """Find a name among these, in any letter case unless that leaves it in doubt. Refuse one that is not there."""
    if name in names:
        return name
    wanted = tidy_name(name).casefold()
    alike = [each for each in names if each.casefold() == wanted]
    if len(alike) == 1:
        return alike[0]
    near = alike or get_close_matches(name[:100], names, n=1)
    advice = f"Did you mean {near[0]!r}?" if near else "`labctl samples list` names them all."
    raise InputError(f"There is no sample {name[:100]!r}. {advice}")


def matching(names: Collection[str], pattern: str) -> list[str]:
    """List the names that fit a pattern. Only * is special, since a glaze may be named "blue [2]?"."""
    if "*" not in pattern or pattern in names:
        return [find_name(names, pattern)]
    escaped = re.sub(r"[\[?]", r"[\g<0>]", pattern.casefold())
    found = [name for name in names if fnmatchcase(name.casefold(), escaped)]
    if not found:
        raise InputError(f"No sample matches {pattern[:100]!r}. `labctl samples list` names them all.")
    return found


def series(words: str) -> list[str]:
    """Spell out a series: "cyan-08..10" and "cyan-08..cyan-10" are cyan-08, cyan-09 and cyan-10."""
    match = re.fullmatch(r"(.*?)(\d{1,9})\.\.(?:\1)?(\d{1,9})", words.strip())
    if not match or not 0 <= int(match[3]) - int(match[2]) < MOST_NAMES:
        raise InputError(f"{words!r} is no series. Write it like cyan-01..70: rising, and of up to {MOST_NAMES:,}.")
    prefix, first, last = match.groups()
    return [f"{prefix}{number:0{len(first)}}" for number in range(int(first), int(last) + 1)]


def read_names(path: Path) -> list[str]:
    """Read names from a table's `name` column, or from a file with one on each line."""
    names = _names_in(path)
    if not names:
        raise InputError(f"{path.name} holds no names. Give one a line, or a table with a `name` column.")
    return names


def _names_in(path: Path) -> list[str]:
    """Read a list under a lone title, or else a table's column of names, or else a list with no title."""
    from ..formats.headings import heading
    from ..formats.sheets import cells_of, read_sheets
    from ..formats.tables import HEADER_WITHIN_LINES

    titles = _titles_of_names()
    sheets = read_sheets(path, limit_mb=10, most_rows=MOST_NAMES)
    for sheet in sheets:
        sheet.check_rows("\t")
    rows = [cells_of(record) for sheet in sheets for _, record in sheet.records("\t")]
    for line, cells in enumerate(rows[:HEADER_WITHIN_LINES]):
        if heading(" ".join(cells)) in titles:
            return _names_in_list(path, rows[line + 1 :], len(sheets), has_title=True)
    names = _names_in_table(path, titles)
    if names is not None:
        return names
    return _names_in_list(path, rows, len(sheets), has_title=False)


def _titles_of_names() -> list[str]:
    from ..formats.spectra_table import NAME_KEYS

    titles = (*NAME_KEYS, "names", "samples", "glaze", "glazes")
    return [title for title in titles if title not in ("condition", "lamp", "light")]


def _names_in_table(path: Path, titles: list[str]) -> list[str] | None:
    """Read the column that has one of these titles. None if the file is no such table."""
    from ..formats.headings import first_of, heading
    from ..formats.tables import NoTableError, read_table

    def is_header(cells: Sequence[str]) -> bool:
        return bool(first_of(titles, [heading(cell) for cell in cells]))

    try:
        table = read_table(path, is_header, "names", either_way=False)
    except NoTableError:
        return None
    if table.separator == " ":  # the first of "sample 1" and "sample 2" would pass for a header
        return None
    return [name for name in table.texts(first_of(titles, table.header)) if name]


def _names_in_list(path: Path, rows: Sequence[Sequence[str]], sheet_count: int, *, has_title: bool) -> list[str]:
    """Take a name from each line but the comments. Without a title, a line that looks like a table's is refused."""
    rows = [cells for cells in rows if not cells[0].startswith("# ")]
    has_columns = not has_title and any(_has_columns(cells) for cells in rows)
    if sheet_count > 1 or has_columns:
        raise InputError(f"{path.name} seems to have several columns or sheets. Put the title `name` over the names.")
    names = [cells[0].rstrip(";,").strip() for cells in rows]
    return [name for name in names if name]


def _has_columns(cells: Sequence[str]) -> bool:
    return len(cells) > 1 or bool(re.search("[;,|]", cells[0].rstrip(";,")))
