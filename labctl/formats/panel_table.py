"""An expert panel's grades: a grid of experts by criteria, either way round, or `expert`, `criterion` and `rating`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..spectrum import Floats
from .headings import first_of, heading
from .sheets import ANY_DIALECT, Dialect
from .tables import NUMBER, Table, is_true, log, read_table

GRADES = ("totally acceptable", "acceptable", "neutral", "unacceptable", "totally unacceptable")
"""Scored from 5 down to 1."""
_SCORES = {heading(grade): len(GRADES) - place for place, grade in enumerate(GRADES)}
_words = str.split
_KEYS = {
    "expert": _words("expert expert_id experts observer rater judge participant reviewer 专家"),
    "criterion": _words("criterion criteria scale question indicator 指标"),
    "rating": _words("rating score grade rating_1_5 score_1_5 grade_1_5"),
}
_NOT_GRADES = ["", *_words("simulated name age sex gender date time timestamp id index no note notes comment comments")]
_NOT_GRADES += _words(
    "remark remarks email institution affiliation mean average avg median sd total sum 平均 平均值 合计"
)
_LIMIT_MB = 5


@dataclass(frozen=True)
class PanelRatings:
    criteria: list[str]
    scores: Floats
    """Expert by criterion."""
    simulated: bool = False


def read_panel(path: Path, dialect: Dialect = ANY_DIALECT) -> PanelRatings:
    wanted = "the column expert, and one for each criterion"
    table = read_table(path, _is_header, wanted, dialect, _LIMIT_MB, either_way=False)
    if len({is_true(mark) for mark in table.texts("simulated")}) > 1:
        raise InputError(f"{table.sheet.name} mixes simulated and real grades. Give each kind its own file.")
    spelt: dict[str, str] = {}
    scores: dict[tuple[str, str], float] = {}
    for line, column, cell, *names in _cells(table):
        if not all(map(heading, names)):
            raise InputError(f"{table.place(line)} names no expert, or no criterion. Fill in every row.")
        expert, criterion = (spelt.setdefault(heading(name), name) for name in names)
        if (expert, criterion) in scores:
            raise InputError(f"{table.place(line)}: {expert!r} has graded {criterion!r} before. Keep one grade.")
        scores[expert, criterion] = _score(table, line, column, cell)
    experts, criteria = ([*dict.fromkeys(pair[side] for pair in scores)] for side in (0, 1))
    if len(experts) < 2:
        raise InputError(f"{table.sheet.name} has the grades of fewer than two experts. Add the others'.")
    for expert, criterion in ((e, c) for e in experts for c in criteria if (e, c) not in scores):
        raise InputError(
            f"{table.sheet.name}: {expert!r} has not graded {criterion!r}. Add it, or leave that expert out."
        )
    return PanelRatings(criteria, np.array([[scores[e, c] for c in criteria] for e in experts]), table.is_simulated)


def _keys(header: list[str]) -> list[str]:
    return [first_of(names, header) for names in _KEYS.values()]


def _is_header(cells: list[str]) -> bool:
    return len([*filter(None, cells)]) > 1 and any(_keys([*map(heading, cells)])[:2])


def _cells(table: Table) -> Iterator[tuple[int, int, str, str, str]]:
    """Each grade's line, column and text, and its expert and criterion."""
    expert, criterion, rating = keys = _keys(table.header)
    table.check_unique(keys)
    if expert and criterion:
        if not rating:
            raise InputError(f"{table.sheet.name} has experts and criteria, and no column named rating. Add it.")
        for (line, _), *cells in zip(table.rows, *map(table.texts, (rating, expert, criterion)), strict=True):
            yield line, table.header.index(rating), cells[0], cells[1], cells[2]
        return
    columns = [column for column, key in enumerate(table.header) if key not in (expert or criterion, *_NOT_GRADES)]
    if passed_over := [key for key in table.header if key in _NOT_GRADES[2:]]:
        log.warning("%s: these are not taken for grades: %s.", table.sheet.name, ", ".join(passed_over))
    for (line, cells), label in zip(table.rows, table.texts(expert or criterion), strict=True):
        if label and heading(label) in _NOT_GRADES[1:]:
            log.warning("%s: row %r is not taken for grades.", table.sheet.name, label)
            continue
        for column in columns:
            title = table.unguarded(table.titles[column])
            yield line, column, cells[column], *((label, title) if expert else (title, label))


def _score(table: Table, line: int, column: int, cell: str) -> float:
    score = table.number(line, column, cell) if NUMBER.fullmatch(cell) or not cell else _SCORES.get(heading(cell))
    if score is None or score not in _SCORES.values():
        raise InputError(
            f"{table.place(line)}, column {table.titles[column]!r}: {cell[:30]!r} is no grade. "
            f"Give a whole number from 5 down to 1, or one of: {', '.join(GRADES)}."
        )
    return score
