"""Ratings in a wide table: a row for each observer and condition, and a column for each scale."""

from collections.abc import Sequence
from typing import NamedTuple

from ..errors import InputError
from .column_roles import listed_titles, option_text
from .headings import heading
from .number_cells import is_numeric_column
from .ratings_factors import is_fixed_by
from .ratings_headings import NO_SCALE, OCCASIONS, Ends, RoleKeys, is_other_than_ratings, name_and_ends
from .tables import Table

MOST_SCALES = 200
_MOST_TITLES_LISTED = 12


class ScaleColumns(NamedTuple):
    """The columns of a wide table that hold ratings."""

    names: dict[int, str]
    """Each column's scale. A table's only such column has no name, like one headed rating."""
    ends: dict[str, Ends]
    """By scale, where a title like "cool-warm (1-7)" gives them."""
    notes: list[str]


class _Column(NamedTuple):
    """A column that plays no role, and the scale that it would be."""

    place: int
    title: str
    name: str
    ends: Ends | None


def find_scale_columns(table: Table, keys: RoleKeys, conditions: list[str], wanted: str | None) -> ScaleColumns:
    """Choose the columns of ratings among those that play no role. That of a `wanted` scale always is one."""
    free = _free_columns(table, keys)
    wanted_key = heading(wanted) if wanted else None
    groupings = [table.texts(keys["observer"]), conditions]
    chosen = []
    passed_over = []
    for column in free:
        key = heading(column.name)
        if key == wanted_key or _holds_ratings(key, table.column(column.place), groupings):
            chosen.append(column)
        else:
            passed_over.append(column.title)
    _check_chosen(table, keys, chosen, free)
    notes = _notes_on_others(passed_over)
    if len(chosen) == 1 and heading(chosen[0].name) != wanted_key:
        notes.insert(0, f"Column {chosen[0].title!r} is taken for the ratings.")
        chosen = [chosen[0]._replace(name="")]
    names = {column.place: column.name for column in chosen}
    return ScaleColumns(names, {column.name: column.ends for column in chosen if column.ends}, notes)


def _free_columns(table: Table, keys: RoleKeys) -> list[_Column]:
    taken = {"", "simulated", *keys.values()}
    titles = {place: table.unguarded(table.titles[place]) for place, key in enumerate(table.header) if key not in taken}
    if len(titles) > MOST_SCALES:
        raise InputError(f"{table.sheet.name} has over {MOST_SCALES} columns, the limit for scales. Split it.")
    return [_Column(place, title, *name_and_ends(title)) for place, title in titles.items()]


def _check_chosen(table: Table, keys: RoleKeys, chosen: list[_Column], free: list[_Column]) -> None:
    """Refuse a table with no ratings, or with several columns that could hold those of one scale."""
    if not chosen or (keys["scale"] and len(chosen) > 1):
        option = option_text("--column", f"rating={free[0].title if len(free) == 1 else 'TITLE'}")
        raise InputError(
            f"{table.sheet.name} has no column named rating. {listed_titles(table.titles)} Say which it is: {option}"
        )
    if len({heading(column.name) for column in chosen}) < len(chosen):
        raise InputError(f"{table.sheet.name} has two columns for one scale. Keep one.")


def _holds_ratings(key: str, cells: list[str], groupings: Sequence[list[str]]) -> bool:
    """Judge a column by its heading and its cells. One that describes the observer or the light holds no ratings."""
    if NO_SCALE.fullmatch(key) or is_other_than_ratings(key) or key in OCCASIONS or not is_numeric_column(cells):
        return False
    return not any(is_fixed_by(labels, cells) for labels in groupings)


def _notes_on_others(titles: list[str]) -> list[str]:
    if not titles:
        return []
    listed = ", ".join(titles[:_MOST_TITLES_LISTED])
    return [f"These columns are not taken for scales: {listed}. To analyse one, name it with --scale."]
