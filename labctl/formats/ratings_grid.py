"""Ratings in a grid: a row for each observer and a column for each condition, or the other way round."""

from collections.abc import Collection, Iterator

import numpy as np

from ..errors import InputError
from ..spectrum import Floats
from .column_roles import advice_on_columns
from .headings import heading
from .ratings_factors import advice_on_conditions
from .ratings_headings import OBSERVER_KEYS, RatingCell, RoleKeys, is_other_than_ratings, is_summary, role_keys
from .spectra_table import is_grid, wavelengths_among
from .tables import Table, log

_FAR_BEYOND = 1.5
"""How many times the highest of all other ratings a column's median must be, to seem to hold something else."""
_HIGHEST_USUAL_RATING = 12


def is_grid_header(cells: list[str], factor_keys: Collection[str]) -> bool:
    """Recognise a header that starts with either the observer or the condition, and has no column named rating."""
    if is_grid(list(wavelengths_among(cells).values())):  # spectra, given by mistake
        return False
    header = [heading(cell) for cell in cells]
    keys = role_keys(header)
    has_conditions = bool(keys["condition"] or factor_keys)
    if len(cells) <= 2 or keys["rating"] or bool(keys["observer"]) == has_conditions:
        return False
    first_key = next(key for key in header if key)
    return first_key in (keys["observer"], keys["condition"], *factor_keys)


def grid_cells(table: Table, keys: RoleKeys) -> Iterator[RatingCell]:
    """Yield the cells that hold ratings, row by row. `keys` has the factors' headings too."""
    _check_rows_differ(table, keys)
    column_role = "condition" if keys["observer"] else "observer"
    columns = _columns_of_ratings(table, keys, column_role)
    first_key = next(key for key in table.header if key)
    for row, label in enumerate(table.texts(first_key)):
        if is_summary(heading(label)):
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
                f"conditions. {_advice(table, keys)}"
            )
        first_lines[labels] = line


def _advice(table: Table, keys: RoleKeys) -> str:
    """Show the options that name the column which a table lacks, if it is no grid."""
    if keys["observer"]:
        return advice_on_conditions(table, keys)
    present = {role: [key] for role, key in keys.items() if key}
    return advice_on_columns(table.titles, table.sheet.dialect.columns, {"observer": OBSERVER_KEYS} | present)


def _columns_of_ratings(table: Table, keys: RoleKeys, column_role: str) -> list[int]:
    """List the columns that hold ratings, and name those that are passed over, such as age."""
    columns = []
    passed_over = []
    for column, key in enumerate(table.header):
        if key in keys.values():
            continue
        if not is_other_than_ratings(key):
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
