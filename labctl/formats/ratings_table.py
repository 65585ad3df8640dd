"""Ratings in a table: `observer`, `condition` and `rating`, a column for each scale, or a grid."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..spectrum import Floats, Ints
from .column_roles import Columns, NeededColumns, check_roles
from .headings import heading
from .number_cells import is_unanswered
from .ratings_ends import ends_in_title, exported_ends, widest
from .ratings_factors import (
    EXPORTED_FACTOR,
    Levels,
    advice_on_conditions,
    factor_keys,
    is_balanced,
    own_keys,
    read_conditions,
    refuse_hidden_factor,
    unknown_columns,
)
from .ratings_grid import check_column_ranges, grid_cells, is_grid_header
from .ratings_headings import AVERAGES, CONDITION_KEYS, OBSERVER_KEYS, Ends, RatingCell, RoleKeys, role_keys
from .ratings_wide import find_scale_columns
from .sheets import Dialect
from .stray_ratings import stray_value
from .tables import NoTableError, Table, log, read_table

_ROLES = ("observer", "condition", "rating", "scale", "exhibit", "repeat")
_WANTED = "the columns observer, condition and rating"

Labels = dict[str, list[str]]
"""By role, such as observer, a text for each row or for each rating."""


@dataclass(frozen=True)
class RatingTable:
    """A table's ratings. Each list has an entry for every one, which is empty for an exhibit or a scale not given."""

    observer: list[str]
    condition: list[str]
    rating: Floats
    exhibit: list[str]
    scale: list[str]
    simulated: bool
    skipped_lines: list[int]
    """Those with no rating, and those that `labctl export --all` marks as left out."""
    read_as: str
    is_repeat: list[bool] | None = None
    """Only where a `kind` column says so, as labctl's own exports do."""
    ends: Ends | None = None
    """Those that the table states for all its ratings."""
    scale_ends: dict[str, Ends] = field(default_factory=dict)
    """Those that it states for each of several scales."""
    levels: Levels = field(default_factory=dict)
    """Each condition's, of the factors that were asked for."""
    remarks: list[str] = field(default_factory=list)
    """On which columns were taken for what."""
    cell_of: Callable[[int], str] = field(default=lambda rating: f"Rating {rating + 1}", repr=False, compare=False)
    """Names the file's cell that holds a rating."""

    def ends_of(self, scale: str) -> Ends | None:
        return self.scale_ends.get(scale, self.ends)

    def check_on_scale(self, rows: Ints, ends: Ends | None) -> None:
        """Refuse a value among one scale's ratings that is off that scale, or seems to be no rating."""
        ends = ends or self.ends
        if ends:
            self._check_within(rows, *ends)
        else:
            self._check_for_strays(rows)

    def _check_within(self, rows: Ints, low: float, high: float) -> None:
        ratings = self.rating[rows]
        beyond = rows[(ratings < low) | (ratings > high)]
        if beyond.size:
            row = beyond[0]
            raise InputError(
                f"{self.cell_of(row)}: {self.rating[row]:g} is beyond the scale's ends, {low:g} and "
                f"{high:g}. If it stands for a missing answer, empty the cell. If not, correct it or the ends."
            )

    def _check_for_strays(self, rows: Ints) -> None:
        """Refuse a value far from the others, such as 99 for a missing answer."""
        ratings = self.rating[rows]
        stray = stray_value(ratings)
        if stray is None:
            return
        stray_rows = rows[ratings == stray]
        others = ratings[ratings != stray]
        more = f", like {len(stray_rows) - 1} more," if len(stray_rows) > 1 else ""
        raise InputError(
            f"{self.cell_of(stray_rows[0])}: {stray:g}{more} is far from the other ratings, which run from "
            f"{others.min():g} to {others.max():g}. If it stands for a missing answer, empty the cell. "
            "If it is a rating, give the scale's ends with --ends."
        )

    def notes(self) -> list[str]:
        """Say what the table has that is not analysed."""
        if not self.skipped_lines:
            return self.remarks
        return [*self.remarks, f"Cells with no rating, or marked as left out: {len(self.skipped_lines):,}."]


class _Answers(NamedTuple):
    """The ratings that a table's cells hold, with the row, the column and the labels of each."""

    ratings: list[float]
    rows: list[int]
    columns: list[int]
    labels: Labels
    skipped_lines: list[int]


def read_ratings(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    decimal_mark: str | None = None,
    sheet: str | None = None,
    ends: Ends | None = None,
    factors: Sequence[str] = (),
    columns: Columns | None = None,
) -> RatingTable:
    """Read a table of ratings. Without the scale's `ends`, a value far from the others is refused."""
    dialect = Dialect(separator, decimal_mark, sheet, columns or {})
    table = read_unchecked_ratings(Path(path).expanduser(), dialect, factors)
    scale = np.array(table.scale)
    for name in dict.fromkeys(table.scale):
        table.check_on_scale(np.flatnonzero(scale == name), ends or table.ends_of(name))
    return replace(table, ends=ends or table.ends)


def read_unchecked_ratings(
    file: Path, dialect: Dialect, factors: Sequence[str] = (), wanted_scale: str | None = None
) -> RatingTable:
    """Read a table of ratings in any layout, for a caller that checks them against their scales."""
    check_roles(dialect.columns, (*_ROLES, *factors))
    factor_headings = factor_keys(factors, dialect.columns)
    table = _find_table(file, dialect, factor_headings)
    if not table.records:
        raise InputError(f"{table.sheet.name} holds no ratings to analyse. Check that it is the right file.")
    factor_headings = own_keys(factor_headings, table.header)
    keys = _keys_with_factors(table, factor_headings)
    if keys["rating"] and not keys["condition"] and not factors:
        raise InputError(f"{table.sheet.name} has no column named condition. {advice_on_conditions(table, keys)}")
    conditions = read_conditions(table, keys["condition"], factor_headings)
    row_labels = {role: table.texts(keys[role]) for role in ("observer", "exhibit", "scale")}
    row_labels["condition"] = conditions.names
    if keys["rating"]:
        column = table.header.index(keys["rating"])
        ratings = ratings_in(
            table, keys, row_labels, (RatingCell(row, column, {}) for row in range(len(table.records)))
        )
    elif keys["observer"] and (keys["condition"] or factors):
        ratings = _read_wide(table, keys, row_labels, wanted_scale)
    else:
        ratings = ratings_in(table, keys, row_labels, grid_cells(table, keys))
        check_column_ranges(table, ratings.condition if keys["observer"] else ratings.observer, ratings.rating)
    return replace(ratings, levels=conditions.levels)


def _find_table(file: Path, dialect: Dialect, factors: dict[str, str]) -> Table:
    """Find the table that has a row for each rating, or else one in another layout."""
    keys = factors.values()
    with suppress(NoTableError):
        return read_table(file, partial(_is_long_header, factor_keys=keys), _WANTED, dialect)
    of_conditions: NeededColumns = {factor: [key] for factor, key in factors.items()} or {"condition": CONDITION_KEYS}
    needed = {"observer": OBSERVER_KEYS, **of_conditions}
    return read_table(
        file, partial(_is_other_header, factor_keys=keys), _WANTED, dialect, either_way=False, needed=needed
    )


def _keys_with_factors(table: Table, factors: dict[str, str]) -> RoleKeys:
    """Find the heading for each role and each factor. Exhibits that are a factor's levels make conditions."""
    keys = role_keys(table.header)
    for factor, key in factors.items():
        if key in (keys["observer"], keys["rating"], keys["scale"]):
            raise InputError(f"--factor {factor} names the column of observers, ratings or scales. Leave it out.")
        if key == keys["exhibit"]:
            keys["exhibit"] = ""
    return keys | {f"factor {factor}": key for factor, key in factors.items()}


def _read_wide(table: Table, keys: RoleKeys, row_labels: Labels, wanted_scale: str | None) -> RatingTable:
    """Read a table that has a column for each scale."""
    scales = find_scale_columns(table, keys, row_labels["condition"], wanted_scale)
    titled = {column: {"scale": name} if name else {} for column, name in scales.names.items()}
    cells = (RatingCell(row, column, labels) for row in range(len(table.records)) for column, labels in titled.items())
    ratings = ratings_in(table, keys, row_labels, cells, is_wide=True)
    return replace(ratings, ends=scales.ends.get(""), scale_ends=scales.ends, remarks=scales.notes)


def _is_long_header(cells: list[str], factor_keys: Collection[str]) -> bool:
    """Recognise the header of a table with a row for each rating."""
    header = [heading(cell) for cell in cells]
    keys = role_keys(header)
    needed = [keys["observer"], keys["rating"], *(factor_keys or [keys["condition"]])]
    titles = {*header, *(key.removeprefix(EXPORTED_FACTOR) for key in header)}
    return all(key and key in titles for key in needed)


def _is_other_header(cells: list[str], factor_keys: Collection[str]) -> bool:
    """Recognise the header of a grid, of a wide table, or of a long one whose conditions are yet to be named."""
    header = [heading(cell) for cell in cells]
    keys = role_keys(header)
    if len(cells) <= 2 or not set(factor_keys) <= set(header):
        return False
    has_row_labels = keys["observer"] and (keys["rating"] or keys["condition"] or factor_keys)
    return bool(has_row_labels) or is_grid_header(cells, factor_keys)


def ratings_in(
    table: Table, keys: RoleKeys, row_labels: Labels, cells: Iterable[RatingCell], *, is_wide: bool = False
) -> RatingTable:
    """Read the ratings in some of a table's cells, each with its row's labels. A table of means has no observers."""
    table.check_unique(keys.values())
    if table.mixes_simulated_and_real:
        raise InputError(f"{table.sheet.name} mixes simulated and real ratings. Give each kind its own file.")
    needed_roles = ("observer", "condition") if keys["observer"] else ("condition",)
    ratings, rows, columns, labels, skipped = _read_answers(table, row_labels, cells, needed_roles)
    if not ratings:
        raise InputError(f"{table.sheet.name} holds no ratings to analyse. Check that it is the right file.")
    if skipped:
        first = table.where(skipped[0])
        log.warning(
            "%s: %d are unrated, choices, or marked as left out, from %s on.", table.path.name, len(skipped), first
        )
    labels = {role: table.labels(texts) for role, texts in labels.items()}
    if keys["rating"] or is_wide:
        _log_roles(table, keys)
        _refuse_averages(table, labels)
        suspects = _possible_factors(table, keys, set(columns))
        refuse_hidden_factor(table, list(zip(*labels.values(), strict=True)), rows, suspects)

    scale_ends = exported_ends(table, labels["scale"], rows)

    def cell_of(rating: int) -> str:
        line, _ = table.records[rows[rating]]
        return table.cell(line, columns[rating])

    return RatingTable(
        observer=labels["observer"],
        condition=labels["condition"],
        exhibit=labels["exhibit"],
        scale=labels["scale"],
        rating=np.array(ratings),
        simulated=table.is_simulated,
        skipped_lines=skipped,
        read_as=table.read_as,
        is_repeat=_repeat_marks(table, rows),
        ends=ends_in_title(table, keys) or widest(scale_ends.values()),
        scale_ends=scale_ends,
        cell_of=cell_of,
    )


def _read_answers(
    table: Table, row_labels: Labels, cells: Iterable[RatingCell], needed_roles: tuple[str, ...]
) -> _Answers:
    """Convert each cell that is answered and not left out, and refuse one that lacks a needed label."""
    answers = _Answers(ratings=[], rows=[], columns=[], labels={role: [] for role in row_labels}, skipped_lines=[])
    left_out = _left_out_marks(table)
    texts_of = cache(table.column)
    numbers: dict[str, float] = {}  # most scales have few values
    for row, column, titled in cells:
        line, _ = table.records[row]
        text = texts_of(column)[row]
        if left_out[row] or is_unanswered(text):
            answers.skipped_lines.append(line)
            continue
        if text not in numbers:
            numbers[text] = table.number(line, column, text)
        answers.ratings.append(numbers[text])
        answers.rows.append(row)
        answers.columns.append(column)
        for role, labels in answers.labels.items():
            label = titled.get(role, row_labels[role][row])
            if not label and role in needed_roles:
                raise InputError(f"{table.place(line)} has a rating and no {role}. Fill in every row.")
            labels.append(label)
    return answers


def _left_out_marks(table: Table) -> list[str]:
    """Give a text for each row of labctl's own export that is left out, or is a choice, whose rating is a side."""
    reasons = table.texts("left_out")
    if "scale" not in table.header:
        return reasons
    return [reason or chosen for reason, chosen in zip(reasons, table.texts("chosen"), strict=True)]


def _repeat_marks(table: Table, rows: list[int]) -> list[bool] | None:
    """Say which ratings are hidden repeats, if a `kind` column is like that of labctl's own exports."""
    all_kinds = table.texts("kind")
    kinds = [all_kinds[row] for row in rows]
    if set(kinds) not in ({"trial"}, {"trial", "repeat"}):
        return None
    return [kind == "repeat" for kind in kinds]


def _possible_factors(table: Table, keys: RoleKeys, rating_columns: set[int]) -> list[int]:
    """List the columns that may be factors which the user has not named. labctl's own export has none."""
    if keys["exhibit"] and "kind" in table.header:
        return []
    unknown = unknown_columns(table, keys.values())
    return [column for column in unknown if column not in rating_columns or is_balanced(table.column(column))]


def _log_roles(table: Table, keys: RoleKeys) -> None:
    if renamed := [f"{key} is the {role}" for role, key in keys.items() if role in _ROLES and key not in ("", role)]:
        log.info("%s: %s.", table.sheet.name, ", ".join(renamed))


def _refuse_averages(table: Table, labels: Labels) -> None:
    names = {*labels["observer"], *labels["condition"]}
    if averages := [name for name in names if heading(name) in AVERAGES]:
        raise InputError(f"{table.sheet.name} has rows for {min(averages)!r} among its ratings. Remove them.")
