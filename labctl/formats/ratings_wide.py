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


def find_scale_columns(table: Table, keys: RoleKeys, conditions: list[str], wanted: str | None) -> ScaleColumns:
    """Choose the columns of ratings among those that play no role. That of a `wanted` scale always is."""
    free = [column for column, key in enumerate(table.header) if key and key not in keys.values()]
    if len(free) > MOST_SCALES:
        raise InputError(f"{table.sheet.name} has over {MOST_SCALES} columns, the limit for scales. Split it.")
    titles = {column: table.unguarded(table.titles[column]) for column in free}
    scales = {column: name_and_ends(title) for column, title in titles.items()}
    groupings = [table.texts(keys["observer"]), conditions]
    chosen = [
        column
        for column, (name, _) in scales.items()
        if heading(name) == heading(wanted or "") or _holds_ratings(heading(name), table.column(column), groupings)
    ]
    if not chosen or (keys["scale"] and len(chosen) > 1):
        option = option_text("--column", f"rating={titles[free[0]] if len(free) == 1 else 'TITLE'}")
        raise InputError(
            f"{table.sheet.name} has no column named rating. {listed_titles(table.titles)} Say which it is: {option}"
        )
    if len({heading(scales[column][0]) for column in chosen}) < len(chosen):
        raise InputError(f"{table.sheet.name} has two columns for one scale. Keep one.")
    is_named = len(chosen) > 1 or heading(scales[chosen[0]][0]) == heading(wanted or "")
    names = {column: scales[column][0] if is_named else "" for column in chosen}
    ends = {name: stated for column, name in names.items() if (stated := scales[column][1])}
    passed_over = [titles[column] for column in free if column not in chosen and table.header[column] != "simulated"]
    return ScaleColumns(names, ends, _notes(titles[chosen[0]] if not is_named else "", passed_over))


def _holds_ratings(key: str, cells: list[str], groupings: Sequence[list[str]]) -> bool:
    """Judge a column by its heading and its cells. One that describes the observer or the light holds no ratings."""
    if NO_SCALE.fullmatch(key) or is_other_than_ratings(key) or key in OCCASIONS or not is_numeric_column(cells):
        return False
    return not any(is_fixed_by(labels, cells) for labels in groupings)


def _notes(only_title: str, passed_over: list[str]) -> list[str]:
    notes = []
    if only_title:
        notes.append(f"Column {only_title!r} is taken for the ratings.")
    if passed_over:
        listed = ", ".join(passed_over[:_MOST_TITLES_LISTED])
        notes.append(f"These columns are not taken for scales: {listed}. To analyse one, name it with --scale.")
    return notes
