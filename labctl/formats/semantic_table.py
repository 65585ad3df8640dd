"""Ratings of colours, or of pairs, on several scales: each observer's or their means, with or without the colours."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..errors import InputError
from ..spectrum import Floats
from .column_roles import Columns, check_roles, with_roles
from .headings import first_of, heading, wavelength_in
from .number_cells import is_numeric_column
from .ratings_headings import (
    EXHIBIT_KEYS,
    NO_SCALE,
    OBSERVER_KEYS,
    RATING_KEYS,
    SCALE_KEYS,
    SUMMARIES,
    RatingCell,
    RoleKeys,
    name_and_ends,
)
from .ratings_table import Labels, RatingTable, ratings_in, read_unchecked_ratings
from .semantic_stimuli import (
    NAME_KEYS,
    ROLES,
    NameColumns,
    find_lab_columns,
    find_name_keys,
    first_column_has_names,
    read_colours,
)
from .sheets import Dialect
from .spectra_table import is_grid
from .tables import Table, log, read_table

TWO_COLUMNS = "\t"
"""Joins a pair's names where each has a column. No name can hold it, as one can hold a plus."""
_VALUE_KEYS = [*RATING_KEYS, "mean_rating", "mean_score", "mean", "average", "value", "response"]
_COLUMN_ROLES = ("observer", "condition", "first", "second", "rating", "scale", "exhibit", "L", "a", "b")
_NEEDED = {"condition": NAME_KEYS}
_SHORTEST_VISIBLE_NM = 340
_LONGEST_VISIBLE_NM = 830
_MOST_TITLES_LOGGED = 12
_HALF_GRADE = re.compile(r"([1-5]) ?[-–/~] ?([1-5])")  # noqa: RUF001
_AN_OBSERVER = re.compile(r"(p|s|o|r|obs|observer|rater|subject|participant|judge)?_?\d+")

_RatingColumns = dict[int, dict[str, str]]
"""For each column of ratings, the label that its title gives, by role."""


@dataclass(frozen=True)
class SemanticTable:
    """A table's ratings, with what it says of the colours that were rated."""

    ratings: RatingTable
    """Means have empty observers. A scale's label may give its ends: see `name_and_ends`."""
    colours: dict[str, Floats] = field(default_factory=dict)
    """CIELAB by name, where the table has it."""
    named: bool = True
    """False where it has colours and no names, so that they are numbered."""
    roles: tuple[str, str] | None = None
    """Where the two names' columns are headed by them."""
    ends: tuple[float, float] | None = None
    """Where the one column of ratings is headed by them."""


def read_semantic_table(
    path: str | os.PathLike[str],
    scales: Sequence[str] = (),
    roles: tuple[str, str] | None = None,
    *,
    separator: str | None = None,
    decimal_mark: str | None = None,
    sheet: str | None = None,
    columns: Columns | None = None,
    are_grades: bool = False,
) -> SemanticTable:
    """Read ratings of colours or of pairs, and the colours too if the table has them.

    `scales` name the columns to take, where each scale has one. `roles` may head the two columns of names.
    `are_grades` lets a rating be written as a grey scale's half grades are, like 4-5.
    """
    file = Path(path).expanduser()
    dialect = Dialect(separator, decimal_mark, sheet, columns or {})
    check_roles(dialect.columns, (*_COLUMN_ROLES, *(roles or ())))
    wanted = "a column of conditions, two of names such as first and second, or L, a and b"
    table = read_table(file, lambda cells: _is_header(cells, roles), wanted, dialect, needed=_NEEDED)
    name_keys = find_name_keys(table.header, roles)
    lab_columns = find_lab_columns(with_roles(table.titles, dialect.columns))
    if not name_keys and not lab_columns:  # an observer a row, and a condition a column
        return SemanticTable(read_unchecked_ratings(file, dialect))
    return _read_rows(table, name_keys, lab_columns, scales, are_grades)


def _is_header(cells: list[str], roles: tuple[str, str] | None) -> bool:
    header = [heading(cell) for cell in cells]
    has_labels = find_name_keys(header, roles) or find_lab_columns(cells) or first_of(OBSERVER_KEYS, header)
    titled = [key for key in header if key]
    return len(titled) > 1 and bool(has_labels)


def _read_rows(
    table: Table, name_keys: list[str], lab_columns: list[list[int]], scales: Sequence[str], are_grades: bool
) -> SemanticTable:
    """Read a table in which each row is about one colour or one pair."""
    keys = _role_keys(table.header, name_keys)
    row_labels = _row_labels(table, keys)
    taken = {column for column, key in enumerate(table.header) if key and key in keys.values()}
    taken.update(*lab_columns)

    names = _given_names(table, name_keys, lab_columns, taken)
    is_named = names is not None
    if is_named and not name_keys:
        taken.add(0)
    rows = _rows_without_summaries(table)
    names, colours = read_colours(table, lab_columns, rows, names)
    row_labels["condition"] = _conditions(names)

    if are_grades:
        table = _with_half_grades_as_numbers(table, taken)
    rating_columns, keys["rating"] = _find_rating_columns(table, keys, taken, scales)
    cells = (RatingCell(row, column, titled) for row in rows for column, titled in rating_columns.items())
    ratings = ratings_in(table, keys, row_labels, cells)
    ends = None
    if keys["rating"]:
        _, ends = name_and_ends(table.titles[min(rating_columns)])
    return SemanticTable(ratings, colours, is_named, _stated_roles(table, name_keys), ends)


def _with_half_grades_as_numbers(table: Table, label_columns: set[int]) -> Table:
    """Write each cell like 4-5 as 4.5, except in the columns of labels."""
    records = []
    for line, cells in table.rows:
        written = [
            cell if column in label_columns else _as_number(cell, table.decimal_mark)
            for column, cell in enumerate(cells)
        ]
        records.append((line, "\t".join(written)))
    return replace(table, records=records)


def _as_number(cell: str, decimal_mark: str) -> str:
    match = _HALF_GRADE.fullmatch(cell)
    if match and abs(int(match[1]) - int(match[2])) == 1:
        return f"{min(match.groups())}{decimal_mark}5"
    return cell


def _role_keys(header: list[str], name_keys: list[str]) -> RoleKeys:
    """Find the heading for each role but the rating's."""
    keys = {
        "observer": first_of(OBSERVER_KEYS, header),
        "exhibit": first_of(EXHIBIT_KEYS, header),
        "scale": first_of(SCALE_KEYS, header),
    }
    if len(name_keys) == 2:
        keys["first"], keys["second"] = name_keys
    elif name_keys:
        keys["condition"] = name_keys[0]
    return keys


def _row_labels(table: Table, keys: RoleKeys) -> Labels:
    """Read each row's observer, exhibit and scale. The ends that `labctl export` writes go into the scale's label."""
    labels = {role: table.texts(keys[role]) for role in ("observer", "exhibit", "scale")}
    if "scale_low" in table.header and "scale_high" in table.header:
        ends = table.numbers([table.header.index("scale_low"), table.header.index("scale_high")]).tolist()
        labels["scale"] = [
            f"{name} ({low:g} to {high:g})" for name, (low, high) in zip(labels["scale"], ends, strict=True)
        ]
    return labels


def _given_names(
    table: Table, name_keys: list[str], lab_columns: list[list[int]], taken: set[int]
) -> NameColumns | None:
    """Read the names under their headings, or else from the first column. Return None unless each colour has one."""
    if name_keys and len(name_keys) >= len(lab_columns):
        return [table.texts(key) for key in name_keys]
    if len(lab_columns) == 1 and 0 not in taken and first_column_has_names(table):
        return [table.column(0)]
    return None


def _rows_without_summaries(table: Table) -> list[int]:
    rows = [row for row, label in enumerate(table.column(0)) if heading(label) not in SUMMARIES]
    if len(rows) < len(table.records):
        log.warning("%s: %d rows of means or totals are left out.", table.path.name, len(table.records) - len(rows))
    return rows


def _conditions(names: NameColumns) -> list[str]:
    """Join each row's names into one label, which is empty if the first name is."""
    return [TWO_COLUMNS.join(row).rstrip() if row[0] else "" for row in zip(*names, strict=True)]


def _stated_roles(table: Table, name_keys: list[str]) -> tuple[str, str] | None:
    """Find the roles in the headings of the names, or in the column that `labctl export` writes."""
    roles = name_keys if tuple(name_keys) in ROLES else table.texts("roles")[0].split(" + ")
    return (roles[0], roles[1]) if len(roles) == 2 else None


def _find_rating_columns(
    table: Table, keys: RoleKeys, taken: set[int], wanted_scales: Sequence[str]
) -> tuple[_RatingColumns, str]:
    """Find the ratings: in a column for each observer, in one column, or in a column for each scale.

    With them comes the heading of the one column, or else an empty text.
    """
    titles = _free_titles(table, taken)
    bare_keys = {column: _heading_without_ends(title) for column, title in titles.items()}
    numeric = [column for column in titles if is_numeric_column(table.column(column))]

    observers = [column for column in numeric if _AN_OBSERVER.fullmatch(bare_keys[column])]
    if len(observers) > 1 and not keys["observer"]:
        log.info("%s: each of %d columns is taken as one observer.", table.sheet.name, len(observers))
        return {column: {"observer": titles[column]} for column in observers}, ""

    scales = [column for column in numeric if _may_be_a_scale(bare_keys[column], wanted_scales)]
    column = _find_only_rating_column(bare_keys, keys, scales)
    if column is not None:
        titled = {} if keys["scale"] else {"scale": titles[column]}
        return {column: titled}, table.header[column]

    _check_scale_columns(table, keys, scales, bare_keys)
    return {column: {"scale": titles[column]} for column in scales}, ""


def _free_titles(table: Table, taken: set[int]) -> dict[int, str]:
    """Return the title of each column that is neither taken nor part of a reflectance."""
    all_titles = with_roles(table.titles, table.sheet.dialect.columns)
    titles = {column: table.unguarded(title) for column, title in enumerate(all_titles) if column not in taken}
    visible_nm = {}
    for column, title in titles.items():
        nm = wavelength_in(title)
        if nm and _SHORTEST_VISIBLE_NM <= nm <= _LONGEST_VISIBLE_NM:
            visible_nm[column] = nm
    if is_grid(list(visible_nm.values())):
        return {column: title for column, title in titles.items() if column not in visible_nm}
    return titles


def _heading_without_ends(title: str) -> str:
    """Reduce a title like "cold-warm (1-5)" to cold_warm."""
    if not title:
        return ""
    name, _ = name_and_ends(title)
    return heading(name)


def _may_be_a_scale(key: str, wanted_scales: Sequence[str]) -> bool:
    return key in map(heading, wanted_scales) or not NO_SCALE.fullmatch(key)


def _find_only_rating_column(bare_keys: dict[int, str], keys: RoleKeys, scales: list[int]) -> int | None:
    """Find the column that holds every rating. One headed like "mean" may instead sum up the columns of scales."""
    key = first_of(_VALUE_KEYS, list(bare_keys.values()))
    if key and (key in RATING_KEYS or keys["scale"] or not scales):
        return next(column for column, bare_key in bare_keys.items() if bare_key == key)
    return None


def _check_scale_columns(table: Table, keys: RoleKeys, scales: list[int], bare_keys: dict[int, str]) -> None:
    """Check that each scale has one column, and name the columns that are passed over."""
    if keys["scale"] or not scales:
        raise InputError(
            f"{table.sheet.name} has no column of ratings. Name it with --column rating=TITLE, or give each scale a "
            "column of numbers."
        )
    if len({bare_keys[column] for column in scales}) < len(scales):
        raise InputError(f"{table.sheet.name} has two columns for one scale. Keep one.")
    passed_over = [
        table.unguarded(table.titles[column])
        for column, key in bare_keys.items()
        if column not in scales and key not in ("", "simulated")
    ]
    if passed_over:
        named = ", ".join(passed_over[:_MOST_TITLES_LOGGED])
        log.info("%s: these are not taken for scales: %s.", table.sheet.name, named)
