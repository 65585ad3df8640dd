"""The factors of a table of ratings: those that the user names, and those that they forgot to."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ..errors import InputError
from .column_roles import Columns, listed_titles, option_text
from .headings import heading
from .number_cells import NUMBER, is_unanswered, mark_of
from .ratings_headings import OCCASIONS, RoleKeys
from .tables import Table

Level = float | str | None
"""None where a condition leaves the factor free."""
Levels = dict[str, dict[str, Level]]
"""By condition, and then by factor."""
MOST_FACTORS = 10
EXPORTED_FACTOR = "factor_"
"""Begins the title of a factor's column in labctl's own export, where `cct_k` itself is the measured value."""
_MOST_COLUMNS_JUDGED = 30
_SPACED_THOUSANDS = re.compile(r"\d{1,3}(\s\d{3})+([.,]\d+)?")

# A column is taken for a hidden factor if many rows share their labels, and its few levels about double their variety.
_MOST_DISTINCT_SHARE = 0.75
_MOST_LEVELS = 50
_FEWEST_ROWS_PER_LEVEL = 4
_NEARLY_DOUBLE = 1.9
_FEWEST_ROWS_TO_JUDGE = 3


class RowConditions(NamedTuple):
    """The condition of each of a table's rows, and the levels of each condition."""

    names: list[str]
    levels: Levels


def factor_keys(factors: Sequence[str], columns: Columns) -> dict[str, str]:
    """Give the heading of each factor's column. If --column has given that column a role, the role is its heading."""
    roles = {heading(title): heading(role) for role, title in columns.items()}
    keys = {factor: roles.get(heading(factor), heading(factor)) for factor in factors}
    if len(keys) > MOST_FACTORS:
        raise InputError(f"{len(keys)} factors are over the limit of {MOST_FACTORS}. Name fewer.")
    if len(set(keys.values()) - {""}) < len(factors):
        raise InputError("Give each --factor the title of another column.")
    return keys


def own_keys(factors: Mapping[str, str], header: Collection[str]) -> dict[str, str]:
    """Give the heading that each factor has in this table. In an export, that is the column of its levels."""
    exported = {factor: EXPORTED_FACTOR + key for factor, key in factors.items() if EXPORTED_FACTOR + key in header}
    return {**factors, **exported}


def read_conditions(table: Table, condition_key: str, factors: Mapping[str, str]) -> RowConditions:
    """Name each row's condition. Without a column of conditions, each combination of levels is one.

    A condition that comes at several levels of a factor becomes several, with the level added to each name.
    """
    if not factors:
        return RowConditions(table.texts(condition_key), {})
    table.check_unique(factors.values())
    given_names = table.labels(table.texts(condition_key))
    by_factor = [_read_levels(table, key, may_be_empty=bool(condition_key)) for key in factors.values()]
    rows = list(zip(given_names, zip(*by_factor, strict=True), strict=True))
    distinct = [(name, dict(zip(factors, levels, strict=True))) for name, levels in dict.fromkeys(rows)]
    named_factors = [factor for factor in factors if not condition_key or _varies_within_a_name(factor, distinct)]
    names = {}
    levels_by_name = {}
    for given_name, levels in distinct:
        is_unnamed = condition_key and not given_name
        name = "" if is_unnamed else _condition_name(given_name, {each: levels[each] for each in named_factors})
        names[given_name, tuple(levels.values())] = name
        levels_by_name[name] = levels
    return RowConditions([names[row] for row in rows], levels_by_name)


def _varies_within_a_name(factor: str, conditions: list[tuple[str, dict[str, Level]]]) -> bool:
    return len({(name, levels[factor]) for name, levels in conditions}) > len({name for name, _ in conditions})


def _condition_name(given_name: str, levels: Mapping[str, Level]) -> str:
    parts = [f"{factor}={_level_text(level)}" for factor, level in levels.items() if level is not None]
    return " ".join([given_name, *parts] if given_name else parts)


def _level_text(level: float | str) -> str:
    return level if isinstance(level, str) else f"{level:z.15g}"


def _read_levels(table: Table, key: str, *, may_be_empty: bool) -> list[Level]:
    """Read a factor's column, as numbers if all its levels are numbers. 3000, 3000.0 and 3000,0 are one level."""
    column = table.header.index(key)
    cells = table.labels(table.column(column))
    levels: dict[str, Level] = {}
    for (line, _), cell in zip(table.records, cells, strict=True):
        if cell in levels:
            continue
        if is_unanswered(cell) and not may_be_empty:
            raise InputError(f"{table.cell(line, column)} has no level. Fill it in, or remove its row.")
        levels[cell] = _level_in(table, line, column, cell)
    if any(isinstance(level, str) for level in levels.values()):
        levels = {cell: None if level is None else _level_text(level) for cell, level in levels.items()}
    return [levels[cell] for cell in cells]


def _level_in(table: Table, line: int, column: int, cell: str) -> Level:
    if is_unanswered(cell):
        return None
    if _SPACED_THOUSANDS.fullmatch(cell):
        cell = "".join(cell.split())
    if not NUMBER.fullmatch(cell) or cell[0] in "<>#~" or cell.endswith("%"):
        return cell
    own_mark = mark_of(cell)
    return table.number(line, column, cell.replace(own_mark, table.decimal_mark) if own_mark else cell)


def unknown_columns(table: Table, known_keys: Collection[str]) -> list[int]:
    """List the titled columns that neither play a role nor say when a rating was given."""
    return [
        column
        for column, key in enumerate(table.header)
        if key and key not in known_keys and key.partition("_")[0] not in OCCASIONS
    ]


def is_balanced(cells: list[str]) -> bool:
    """Say whether a column has a few values, each equally often, as a factor has and ratings seldom do."""
    counts = Counter(cells)
    return 1 < len(counts) <= min(_MOST_LEVELS, len(cells) / 2) and len(set(counts.values())) == 1


def is_fixed_by(labels: list[str], cells: list[str]) -> bool:
    """Say whether each label always has the same cell, over enough rows that it can hardly be chance."""
    groups = len(set(labels))
    has_enough_rows = groups > 1 and len(labels) >= _FEWEST_ROWS_TO_JUDGE * groups
    return has_enough_rows and len(set(zip(labels, cells, strict=True))) == groups


def refuse_hidden_factor(table: Table, labels: list[tuple[str, ...]], rows: list[int], columns: list[int]) -> None:
    """Refuse ratings that look like repeats, but whose rows differ in one of these columns."""
    distinct = len(set(labels))
    if distinct > _MOST_DISTINCT_SHARE * len(rows):
        return
    most_levels = min(_MOST_LEVELS, len(rows) / _FEWEST_ROWS_PER_LEVEL)
    for column in columns:
        texts = table.column(column)
        levels = [texts[row] for row in rows]
        if len(set(levels)) > most_levels:
            continue
        if len(set(zip(labels, levels, strict=True))) > _NEARLY_DOUBLE * distinct:
            title = table.titles[column]
            raise InputError(
                f"{table.sheet.name}: many rows differ only in {title!r}. If it is a factor, give `labctl fit` "
                f"{option_text('--factor', title)}. If not, add {option_text('--column', f'exhibit={title}')}, or "
                "likewise scale or repeat, whichever it is."
            )


def advice_on_conditions(table: Table, keys: RoleKeys) -> str:
    """Show the options that would tell a table's conditions apart."""
    columns = unknown_columns(table, keys.values())
    if len(columns) > 1:
        observers = table.texts(keys["observer"])
        cells = {column: table.column(column) for column in columns[:_MOST_COLUMNS_JUDGED]}
        columns = [column for column, own in cells.items() if is_balanced(own) and not is_fixed_by(observers, own)]
    titles = [table.titles[column] for column in columns[:MOST_FACTORS]]
    as_condition = option_text("--column", f"condition={titles[0] if len(titles) == 1 else 'TITLE'}")
    as_factors = " ".join(option_text("--factor", title) for title in titles or ["TITLE"])
    return (
        f"{listed_titles(table.titles)} Say which is the condition, with {as_condition}, "
        f"or give `labctl fit` the factors, with {as_factors}"
    )
