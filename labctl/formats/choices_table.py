"""Choices in a table: `observer`, `first`, `second` and `chosen`, or a matrix of counts."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..settings import label_key, name_unknown
from ..spectrum import Floats
from .choices_answers import Verdict, read_verdicts, texts_in
from .choices_headings import NEEDED_COLUMNS, ROLES, ChoiceKeys, choice_keys
from .choices_matrix import find_matrices, read_matrix
from .column_roles import NeededColumns, advice_on_columns, check_roles
from .headings import heading
from .sheets import Dialect
from .tables import NoTableError, Table, is_true, log, read_table

MOST_CHOICES = 1_000_000
_OWN_SCALE = "choice"
"""The scale of the choices among labctl's own exported trials."""
_WANTED = "the columns observer, first, second and chosen, nor is it a matrix of counts with named rows and columns"


@dataclass(frozen=True)
class ChoiceTable:
    """A table's choices. Each list has an entry for every row, which is empty for an observer or exhibit not given."""

    observer: list[str]
    first: list[str]
    second: list[str]
    chose_first: list[bool]
    exhibit: list[str]
    count: Floats
    simulated: bool
    notes: list[str]


def read_choice_table(file: Path, dialect: Dialect, scale: str | None = None) -> ChoiceTable:
    """Read a table of choices. If they answer several questions, `scale` picks one."""
    check_roles(dialect.columns, ROLES)
    given_roles = [heading(role) for role in dialect.columns]

    def is_header(cells: list[str]) -> bool:
        return choice_keys([heading(cell) for cell in cells], given_roles) is not None

    try:
        table = read_table(file, is_header, _WANTED, dialect, most_rows=MOST_CHOICES, needed=NEEDED_COLUMNS)
    except NoTableError:
        matrices = list(find_matrices(file, dialect))
        if not matrices:
            raise
        if len(matrices) > 1:
            raise InputError(f"{file.name} has a matrix on several sheets. Hide all but one.") from None
        table = matrices[0]
    if table.mixes_simulated_and_real:
        raise InputError(f"{table.sheet.name} mixes simulated and real choices. Give each kind its own file.")
    keys = choice_keys(table.header, given_roles)
    choices = _choices_in_rows(table, keys, scale) if keys else _choices_in_matrix(table)
    if not choices.first:
        raise InputError(f"{table.sheet.name} holds no choices to analyse. Check that it is the right file.")
    return choices


def _choices_in_matrix(table: Table) -> ChoiceTable:
    """Make a row of each count, with the winner first."""
    names, counts = read_matrix(table)
    winners, losers = np.nonzero(counts)
    unnamed = [""] * len(winners)
    notes = ["The matrix is read as how often each row's condition was chosen over each column's."]
    totals = (counts + counts.T)[winners, losers]
    if np.isin(totals, (99, 100, 101)).all():
        notes.append("Each pair adds up to about 100. If these are percentages, the intervals are wrong: give counts.")
    return ChoiceTable(
        observer=unnamed,
        first=[names[winner] for winner in winners],
        second=[names[loser] for loser in losers],
        chose_first=[True] * len(winners),
        exhibit=unnamed,
        count=counts[winners, losers],
        simulated=table.is_simulated,
        notes=notes,
    )


def _choices_in_rows(table: Table, keys: ChoiceKeys, scale: str | None) -> ChoiceTable:
    """Read the rows that hold a choice on one scale, and count the others."""
    table.check_unique([keys.observer, keys.first, keys.second, keys.answer, keys.exhibit, keys.scale, keys.frequency])
    if not keys.observer:
        refuse_unnamed_observers(table, [*keys, "loser"], _needed_with(keys))
    asked = _rows_of_scale(table, keys, scale)
    is_left_out = left_out_marks(table)
    standing = [row for row in asked if not is_left_out[row]]
    counts = _counts(table, keys)
    verdicts = {}
    left_out = Counter({"Trials marked as left out": len(asked) - len(standing)})
    for row, verdict in zip(standing, read_verdicts(table, keys, standing), strict=True):
        if verdict not in (Verdict.FIRST, Verdict.SECOND):
            left_out[verdict.value] += round(counts[row])
        elif counts[row]:
            verdicts[row] = verdict
    rows = list(verdicts)
    conditions = table.labels(required_labels(table, keys.first, rows) + required_labels(table, keys.second, rows))
    _log_roles(table, keys)
    return ChoiceTable(
        observer=table.labels(required_labels(table, keys.observer, rows)),
        first=conditions[: len(rows)],
        second=conditions[len(rows) :],
        chose_first=[verdict is Verdict.FIRST for verdict in verdicts.values()],
        exhibit=table.labels(texts_in(table, keys.exhibit, rows)),
        count=counts[rows],
        simulated=table.is_simulated,
        notes=[f"{kind}, which are not in the scores: {count:,}." for kind, count in left_out.items() if count],
    )


def _log_roles(table: Table, keys: ChoiceKeys) -> None:
    titles = [table.titles[table.header.index(key)] for key in (keys.first, keys.second, keys.answer)]
    if titles != ["first", "second", "chosen"]:
        log.info("%s: the pair is %s and %s, and the choice is %s.", table.sheet.name, *titles)


def refuse_unnamed_observers(table: Table, known: list[str], needed: NeededColumns) -> None:
    """Refuse a table with no observers, if a column that is not known repeats its values as theirs would."""
    for column, key in enumerate(table.header):
        if key not in known and 1 < len(set(table.column(column))) <= len(table.records) / 2:
            advice = advice_on_columns(table.titles, table.sheet.dialect.columns, needed)
            raise InputError(f"{table.sheet.name} needs a column of observers, even if there was one. {advice}")


def _needed_with(keys: ChoiceKeys) -> dict[str, list[str]]:
    found = {key: [key] for key in (keys.first, keys.second, keys.answer)}
    return {"observer": list(NEEDED_COLUMNS["observer"]), **found}


def _rows_of_scale(table: Table, keys: ChoiceKeys, wanted: str | None) -> list[int]:
    """List the rows that answer one question."""
    texts = table.texts(keys.scale)
    scales = {label_key(text): text for text in dict.fromkeys(texts)}
    if wanted is None and _OWN_SCALE in scales:
        wanted = _OWN_SCALE
    if wanted is None:
        if len(scales) > 1:
            names = ", ".join(list(scales.values())[:20])
            raise InputError(f"The choices are on {len(scales)} scales: {names}. Choose one with --scale.")
        return list(range(len(texts)))
    if label_key(wanted) not in scales:
        raise InputError(name_unknown("scale", wanted, filter(None, scales.values())))
    return [row for row, text in enumerate(texts) if label_key(text) == label_key(wanted)]


def left_out_marks(table: Table) -> list[bool]:
    """Say which rows do not count, by the columns of labctl's own trials. A null trial is unscored, but is used."""
    marks = []
    columns = (table.texts(key) for key in ("kind", "left_out", "voided", "scored"))
    for kind, left_out, voided, scored in zip(*columns, strict=True):
        is_unscored = kind == "practice" or (scored != "" and not is_true(scored) and kind != "catch")
        marks.append(left_out not in ("", "catch") or is_true(voided) or is_unscored)
    return marks


def _counts(table: Table, keys: ChoiceKeys) -> Floats:
    """Read how many choices each row stands for."""
    if not keys.frequency:
        return np.ones(len(table.records))
    column = table.header.index(keys.frequency)
    counts = table.numbers([column])[:, 0]
    faulty = np.flatnonzero((counts < 0) | (counts > MOST_CHOICES) | (counts % 1 > 0))
    if faulty.size:
        line, _ = table.records[faulty[0]]
        raise InputError(f"{table.cell(line, column)} is no count of choices. Correct it, or rename the column.")
    log.warning("%s: each row is taken as many times as %r says.", table.sheet.name, table.titles[column])
    return counts


def required_labels(table: Table, key: str, rows: list[int]) -> list[str]:
    """Read a column that every row needs, if the table has it."""
    labels = texts_in(table, key, rows)
    if key and "" in labels:
        line, _ = table.records[rows[labels.index("")]]
        raise InputError(f"{table.cell(line, table.header.index(key))} is empty. Fill in every row.")
    return labels
