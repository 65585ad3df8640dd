"""Ratings in a table: `observer`, `condition` and `rating`, or a grid of observers by conditions."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from ..errors import InputError
from ..spectrum import Floats, Ints
from .headings import heading
from .number_cells import is_unanswered
from .ratings_grid import check_column_ranges, grid_cells, is_grid_header
from .ratings_headings import AVERAGES, RatingCell, RoleKeys, role_keys
from .sheets import Dialect
from .stray_ratings import stray_value
from .tables import NoTableError, Table, log, read_table

_OCCASIONS = (
    "repeat", "rep", "repetition", "replicate", "presentation", "session", "visit", "day", "run", "block", "round",
    "trial", "date", "time", "kind", "showing", "swapped",
)  # fmt: skip
"""The first words of the headings under which true repeats may differ."""
_RANGE = re.compile(r"[(\[]\s*(-?\d+)\s*(?:-|to|\.\.)\s*\+?(\d+)\s*[)\]]")

# A column is taken for a hidden factor if many rows share their labels, and its few levels about double their variety.
_MOST_DISTINCT_SHARE = 0.75
_MOST_LEVELS = 50
_FEWEST_ROWS_PER_LEVEL = 4
_NEARLY_DOUBLE = 1.9

Ends = tuple[float, float]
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
    cell_of: Callable[[int], str] = field(default=lambda rating: f"Rating {rating + 1}", repr=False, compare=False)
    """Names the file's cell that holds a rating."""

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
            return []
        return [f"Cells with no rating, or marked as left out: {len(self.skipped_lines):,}."]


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
) -> RatingTable:
    """Read a table of ratings. Without the scale's `ends`, a value far from the others is refused."""
    table = read_unchecked_ratings(Path(path).expanduser(), Dialect(separator, decimal_mark, sheet))
    scale = np.array(table.scale)
    for name in dict.fromkeys(table.scale):
        table.check_on_scale(np.flatnonzero(scale == name), ends)
    return replace(table, ends=ends or table.ends)


def read_unchecked_ratings(file: Path, dialect: Dialect) -> RatingTable:
    """Read a table of ratings, for a caller that checks them against their scales."""
    wanted = "the columns observer, condition and rating"
    try:
        table = read_table(file, _is_long_header, wanted, dialect)
    except NoTableError:
        table = read_table(file, is_grid_header, wanted, dialect, either_way=False)
    keys = role_keys(table.header)
    row_labels = {role: table.texts(key) for role, key in keys.items() if role != "rating"}
    if keys["rating"]:
        column = table.header.index(keys["rating"])
        return ratings_in(table, keys, row_labels, (RatingCell(row, column, {}) for row in range(len(table.records))))
    ratings = ratings_in(table, keys, row_labels, grid_cells(table, keys))
    check_column_ranges(table, ratings.condition if keys["observer"] else ratings.observer, ratings.rating)
    return ratings


def _is_long_header(cells: list[str]) -> bool:
    """Recognise the header of a table with a row for each rating."""
    keys = role_keys([heading(cell) for cell in cells])
    return all(keys[role] for role in ("observer", "condition", "rating"))


def ratings_in(table: Table, keys: RoleKeys, row_labels: Labels, cells: Iterable[RatingCell]) -> RatingTable:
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
        log.warning("%s: %d are unrated or marked as left out, from %s on.", table.path.name, len(skipped), first)
    labels = {role: as_first_spelt(table, texts) for role, texts in labels.items()}
    if keys["rating"]:
        _log_roles(table, keys)
        _refuse_averages(table, labels)
        _refuse_hidden_factor(table, keys, labels, rows)

    def cell_of(rating: int) -> str:
        line, _ = table.records[rows[rating]]
        return table.cell(line, columns[rating])

    return RatingTable(
        **labels,
        rating=np.array(ratings),
        simulated=table.is_simulated,
        skipped_lines=skipped,
        read_as=table.read_as,
        is_repeat=_repeat_marks(table, rows),
        ends=_stated_ends(table, keys),
        cell_of=cell_of,
    )


def _read_answers(
    table: Table, row_labels: Labels, cells: Iterable[RatingCell], needed_roles: tuple[str, ...]
) -> _Answers:
    """Convert each cell that is answered and not left out, and refuse one that lacks a needed label."""
    answers = _Answers(ratings=[], rows=[], columns=[], labels={role: [] for role in row_labels}, skipped_lines=[])
    left_out = table.texts("left_out")
    for row, column, titled in cells:
        line, texts = table.rows[row]
        if left_out[row] or is_unanswered(texts[column]):
            answers.skipped_lines.append(line)
            continue
        answers.ratings.append(table.number(line, column, texts[column]))
        answers.rows.append(row)
        answers.columns.append(column)
        for role, labels in answers.labels.items():
            label = titled.get(role, row_labels[role][row])
            if not label and role in needed_roles:
                raise InputError(f"{table.place(line)} has a rating and no {role}. Fill in every row.")
            labels.append(label)
    return answers


def _repeat_marks(table: Table, rows: list[int]) -> list[bool] | None:
    """Say which ratings are hidden repeats, if a `kind` column is like that of labctl's own exports."""
    all_kinds = table.texts("kind")
    kinds = [all_kinds[row] for row in rows]
    if set(kinds) not in ({"trial"}, {"trial", "repeat"}):
        return None
    return [kind == "repeat" for kind in kinds]


def _stated_ends(table: Table, keys: RoleKeys) -> Ends | None:
    """Find the scale's ends in a heading like "Rating (1-7)", or in the columns of labctl's own export."""
    if keys["rating"] in table.header:
        title = table.titles[table.header.index(keys["rating"])]
        if stated := _RANGE.search(title):
            low, high = sorted(float(end) for end in stated.groups())
            return low, high
    if "scale_low" not in table.header or "scale_high" not in table.header:
        return None
    try:
        lows, highs = table.numbers([table.header.index("scale_low"), table.header.index("scale_high")]).T
    except InputError:
        return None
    return float(lows.min()), float(highs.max())


def _log_roles(table: Table, keys: RoleKeys) -> None:
    if renamed := [f"{key} is the {role}" for role, key in keys.items() if key not in ("", role)]:
        log.info("%s: %s.", table.sheet.name, ", ".join(renamed))


def _refuse_averages(table: Table, labels: Labels) -> None:
    names = {*labels["observer"], *labels["condition"]}
    if averages := [name for name in names if heading(name) in AVERAGES]:
        raise InputError(f"{table.sheet.name} has rows for {min(averages)!r} among its ratings. Remove them.")


def _refuse_hidden_factor(table: Table, keys: RoleKeys, labels: Labels, rows: list[int]) -> None:
    """Refuse rows that look like repeats, but differ in a factor whose heading is not known."""
    combinations = list(zip(*labels.values(), strict=True))
    distinct = len(set(combinations))
    is_own_export = keys["exhibit"] and "kind" in table.header
    if distinct > _MOST_DISTINCT_SHARE * len(rows) or is_own_export:
        return
    most_levels = min(_MOST_LEVELS, len(rows) / _FEWEST_ROWS_PER_LEVEL)
    for column in _unknown_columns(table, keys):
        texts = table.column(column)
        levels = [texts[row] for row in rows]
        if len(set(levels)) > most_levels:
            continue
        distinct_with_levels = len(set(zip(combinations, levels, strict=True)))
        if distinct_with_levels > _NEARLY_DOUBLE * distinct:
            raise InputError(
                f"{table.sheet.name}: many rows differ only in {table.titles[column]!r}. "
                "Head that column exhibit, scale, condition or repeat, whichever it is."
            )


def _unknown_columns(table: Table, keys: RoleKeys) -> list[int]:
    """List the titled columns that neither play a role nor say when a rating was given."""
    return [
        column
        for column, key in enumerate(table.header)
        if key and key not in keys.values() and key.partition("_")[0] not in _OCCASIONS
    ]


def as_first_spelt(table: Table, labels: list[str]) -> list[str]:
    """Spell each label as it first appears. P01 and p01 are one observer, as they are in a study."""
    first_spellings: dict[str, str] = {}
    respelt = {}
    for label in dict.fromkeys(labels):
        key = normalize("NFKC", label).casefold().rstrip(".")
        respelt[label] = first_spellings.setdefault(key, label)
        if respelt[label] != label:
            log.warning("%s: %r is taken to be %r.", table.sheet.name, label, respelt[label])
    return [respelt[label] for label in labels]
