"""Threshold answers in a table: `observer`, `condition`, `level`, and `correct`, alone or with `total`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..spectrum import Floats
from .choices_answers import FALSE_WORDS, TRUE_WORDS
from .choices_table import left_out_marks, refuse_unnamed_observers, required_labels
from .column_roles import check_roles
from .headings import first_of, heading
from .number_cells import is_unanswered
from .ratings_headings import CONDITION_KEYS, OBSERVER_KEYS, OCCASIONS
from .sheets import Dialect
from .tables import Table, log, read_table

MOST_ROWS = 1_000_000
_MOST_TRIALS_A_ROW = 1_000_000
_KEYS = {
    "observer": OBSERVER_KEYS,
    "condition": ("condition", "standard", *(key for key in CONDITION_KEYS if key not in ("stimulus", "target"))),
    "level": ("level", "stimulus_level", "stim_level", "intensity", "contrast", "strength", "difference", "delta"),
    "correct": (
        "correct", "n_correct", "ncorrect", "num_correct", "is_correct", "corr", "hits", "yes", "n_yes", "response",
    ),
    "total": ("total", "n_total", "ntotal", "n_trials", "ntrials", "num_trials", "out_of"),
    "axis": ("axis",),
}  # fmt: skip
_NEEDED = {role: _KEYS[role] for role in ("observer", "level", "correct")}
_MAY_BE_TOTALS = ("trials", "n")
"""Or else they number the trials."""
_OWN_COLUMNS = {"against", "axis", "kind", "rating"}
"""By these a table is known for labctl's own exported trials."""
_WORDS = dict.fromkeys([*TRUE_WORDS.split(), "correct", "hit"], 1.0)
_WORDS |= dict.fromkeys([*FALSE_WORDS.split(), "incorrect", "wrong", "miss"], 0.0)


class ResponseRow(NamedTuple):
    """One trial, or several at one level. A label that the source does not give is empty."""

    observer: str
    condition: str
    axis: str
    level: float
    correct: float
    total: float


class NullTrial(NamedTuple):
    """A choice between a light and itself."""

    observer: str
    chose_first: bool


@dataclass(frozen=True)
class ResponseTable:
    rows: list[ResponseRow]
    nulls: list[NullTrial]
    is_of_ladders: bool
    simulated: bool
    notes: list[str]


def read_response_table(file: Path, dialect: Dialect) -> ResponseTable:
    """Read the rows that hold an answer, and count the others."""
    check_roles(dialect.columns, _KEYS)
    wanted = "the columns observer, condition, level and correct"
    whole = read_table(file, _is_header, wanted, dialect, most_rows=MOST_ROWS, needed=_NEEDED)
    if whole.mixes_simulated_and_real:
        raise InputError(f"{whole.sheet.name} mixes simulated and real answers. Give each kind its own file.")
    keys = _role_keys(whole.header)
    whole.check_unique(keys.values())
    is_own = _OWN_COLUMNS.issubset(whole.header)
    standing = _where(whole, [not mark for mark in left_out_marks(whole)])
    table = _where(standing, [not is_unanswered(cell) for cell in standing.texts(keys["correct"])])
    if not table.records:
        raise InputError(f"{whole.sheet.name} holds no answers to analyse. Check that it is the right file.")
    if is_own:
        rows = _rows(table, keys | {"condition": "against"})
        return ResponseTable(rows, _null_trials(standing), True, whole.is_simulated, [])
    rows = _rows(table, keys)
    left_out = {
        "Rows marked as left out": len(whole.records) - len(standing.records),
        "Rows with no answer": len(standing.records) - len(table.records),
    }
    notes = [f"{kind}, which are not in the fit: {count:,}." for kind, count in left_out.items() if count]
    return ResponseTable(rows, [], False, whole.is_simulated, [*notes, *_notes_on_columns(table, keys)])


def _is_header(cells: list[str]) -> bool:
    keys = _role_keys([heading(cell) for cell in cells])
    return bool(keys["level"] and keys["correct"])


def _role_keys(header: list[str]) -> dict[str, str]:
    """Find the heading that plays each role, or else an empty text. A level's may give its unit: "Level (lx)"."""
    keys = {role: first_of(names, header) for role, names in _KEYS.items()}
    with_a_unit = [key for key in header if key.partition("_")[0] in _KEYS["level"]]
    if not keys["level"] and len(with_a_unit) == 1:
        keys["level"] = with_a_unit[0]
    return keys


def _where(table: Table, kept: list[bool]) -> Table:
    return replace(table, records=[record for record, is_kept in zip(table.records, kept, strict=True) if is_kept])


def _rows(table: Table, keys: dict[str, str]) -> list[ResponseRow]:
    """Read a table in which every row has an answer."""
    if not keys["observer"]:
        refuse_unnamed_observers(table, [*keys.values(), *_MAY_BE_TOTALS], _NEEDED)
    every_row = list(range(len(table.records)))
    labels = [table.labels(required_labels(table, keys[role], every_row)) for role in ("observer", "condition", "axis")]
    level = table.numbers([table.header.index(keys["level"])])[:, 0]
    correct = _answers(table, table.header.index(keys["correct"]))
    total = _totals(table, keys, correct)
    titles = [table.titles[table.header.index(keys[role])] for role in ("level", "correct")]
    if [heading(title) for title in titles] != ["level", "correct"]:
        log.info("%s: the level is %s, and the answer is %s.", table.sheet.name, *titles)
    rows = map(ResponseRow._make, zip(*labels, level.tolist(), correct.tolist(), total.tolist(), strict=True))
    return [row for row in rows if row.total]


def _answers(table: Table, column: int) -> Floats:
    """Read counts, or words for right and wrong."""
    cells = table.column(column)
    meanings: dict[str, float] = {}
    for (line, _), cell in zip(table.records, cells, strict=True):
        if cell not in meanings:
            word = cell.casefold()
            meanings[cell] = _WORDS[word] if word in _WORDS else table.number(line, column, cell)
    return np.array([meanings[cell] for cell in cells])


def _totals(table: Table, keys: dict[str, str], correct: Floats) -> Floats:
    """Read how many trials each row stands for, and refuse counts that cannot be."""
    key = keys["total"]
    if not key and correct.max() > 1:
        key = first_of(_MAY_BE_TOTALS, table.header)
    if not key:
        advice = "Write 1 or 0. For counts, add a column total, or name it with --column total=TITLE."
        _refuse_any(table, keys["correct"], ~np.isin(correct, (0, 1)), f"is neither right nor wrong. {advice}")
        return np.ones(len(correct))
    total = table.numbers([table.header.index(key)])[:, 0]
    is_no_count = (total < 0) | (total > _MOST_TRIALS_A_ROW) | (total % 1 > 0)
    _refuse_any(table, key, is_no_count, "is no count of trials. Correct it.")
    is_no_count = (correct < 0) | (correct > total) | (correct % 1 > 0)
    _refuse_any(table, keys["correct"], is_no_count, "is no count from 0 to the total. Give counts, and not shares.")
    if not total.any():
        raise InputError(f"{table.sheet.name} has a total of 0 in every row. Check that column.")
    return total


def _refuse_any(table: Table, key: str, is_faulty: np.ndarray, problem: str) -> None:
    if is_faulty.any():
        row = int(is_faulty.argmax())
        line, _ = table.records[row]
        raise InputError(f"{table.cell(line, table.header.index(key))}: {table.texts(key)[row][:30]} {problem}")


def _notes_on_columns(table: Table, keys: dict[str, str]) -> Iterator[str]:
    """Name a column that may hold the conditions, if the table has no column that is known to."""
    if keys["condition"]:
        return
    for column, key in enumerate(table.header):
        is_unused = key and key not in (*keys.values(), *_MAY_BE_TOTALS, *OCCASIONS)
        if is_unused and 1 < len(set(table.column(column))) <= len(table.records) / 2:
            title = table.titles[column]
            yield f'All rows are taken as one condition. If {title} names several, give --column "condition={title}".'
            return


def _null_trials(table: Table) -> list[NullTrial]:
    """Read the null trials of labctl's own export, whose `rating` is the interval that was chosen."""
    columns = zip(*(table.texts(key) for key in ("observer", "kind", "scale", "rating")), strict=True)
    return [
        NullTrial(observer, rating.startswith("1"))
        for observer, kind, scale, rating in columns
        if (kind, scale) == ("catch", "choice") and rating.startswith(("1", "2"))
    ]
