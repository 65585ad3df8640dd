"""Ratings in a grid: a row for each observer and a column for each condition, or the other way round."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..errors import InputError
from ..spectrum import Floats
from .headings import heading
from .ratings_headings import SUMMARIES, RatingCell, RoleKeys, role_keys
from .spectra_table import is_grid, wavelengths_among
from .tables import Table, log

_NOT_RATINGS = (
    "", "age", "sex", "gender", "group", "date", "time", "session", "visit", "trial", "id", "index", "no", "number",
    "note", "duration", "timestamp", "simulated", "cct", "duv", "rf", "rg", "ra", "cri", "lux", *SUMMARIES,
)  # fmt: skip
_FAR_BEYOND = 1.5
"""How many times the highest of all other ratings a column's median must be, to seem to hold something else."""
_HIGHEST_USUAL_RATING = 12


def is_grid_header(cells: list[str]) -> bool:
    """Recognise a header that starts with either the observer or the condition, and has no column named rating."""
    if is_grid(list(wavelengths_among(cells).values())):  # spectra, given by mistake
        return False
    header = [heading(cell) for cell in cells]
    keys = role_keys(header)
    if len(cells) <= 2 or keys["rating"] or bool(keys["observer"]) == bool(keys["condition"]):
        return False
    first_key = next(key for key in header if key)
    return first_key in (keys["observer"], keys["condition"])


def grid_cells(table: Table, keys: RoleKeys) -> Iterator[RatingCell]:
    """Yield the cells that hold ratings, row by row."""
    _check_rows_differ(table, keys)
    column_role = "condition" if keys["observer"] else "observer"
    columns = _columns_of_ratings(table, keys, column_role)
    for row, label in enumerate(table.texts(keys["observer"] or keys["condition"])):
        if _starts_with_one_of(heading(label), SUMMARIES):
            log.warning("%s: row %r is not taken for ratings.", table.sheet.name, label)
            continue
        for column in columns:
            yield RatingCell(row, column, {column_role: table.unguarded(table.titles[column])})


def _check_rows_differ(table: Table, keys: RoleKeys) -> None:
    """Refuse rows with the same labels. The table then has a row for each rating, under headings that are not known."""
    first_lines: dict[tuple[str, ...], int] = {}
    labels_by_row = zip(*(table.texts(key) for key in keys.values()), strict=True)
    for (line, _), labels in zip(table.records, labels_by_row, strict=True):
        if labels in first_lines:
            raise InputError(
                f"{table.place(line)} repeats {table.where(first_lines[labels])}, so this is no grid of observers by "
                "conditions. Head its columns observer, condition and rating."
            )
        first_lines[labels] = line


def _columns_of_ratings(table: Table, keys: RoleKeys, column_role: str) -> list[int]:
    """List the columns that hold ratings, and name those that are passed over, such as age."""
    columns = []
    passed_over = []
    for column, key in enumerate(table.header):
        if key in keys.values():
            continue
        if not _starts_with_one_of(key, _NOT_RATINGS):
            columns.append(column)
        elif key not in ("", "simulated"):
            passed_over.append(table.titles[column])
    if passed_over:
        log.warning("%s: these are not taken for ratings: %s.", table.sheet.name, ", ".join(passed_over))
    if len({table.titles[column] for column in columns}) < len(columns):
        raise InputError(
            f"{table.sheet.name} has two columns for one {column_role}. Give each rating a row of its own."
        )
    log.info("%s: each of %d columns is taken as one %s.", table.sheet.name, len(columns), column_role)
    return columns


def _starts_with_one_of(key: str, words: Sequence[str]) -> bool:
    """Judge a heading by its first word. With a number, as in "Group 1" or "Rf 90", it is a name."""
    return key.partition("_")[0] in words and not any(character.isdigit() for character in key)


def check_column_ranges(table: Table, titles: list[str], ratings: Floats) -> None:
    """Refuse a column far beyond the others, such as an age or a CCT. `titles` has each rating's column's."""
    sizes = np.abs(ratings)
    title = titles[sizes.argmax()]
    is_in_column = np.array(titles) == title
    if is_in_column.all():
        return
    if np.median(sizes[is_in_column]) > max(_FAR_BEYOND * sizes[~is_in_column].max(), _HIGHEST_USUAL_RATING):
        raise InputError(
            f"{table.sheet.name}: column {title!r} is far beyond the others, and so seems to hold no ratings. "
            "Remove it or, if it does, give each rating a row of its own."
        )
