"""An expert panel's grades: a grid of experts by criteria, either way round, or `expert`, `criterion` and `rating`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..spectrum import Floats
from .column_roles import check_roles
from .headings import first_of, heading
from .number_cells import NUMBER
from .sheets import ANY_DIALECT, Dialect
from .tables import Table, log, read_table

GRADES = ("totally acceptable", "acceptable", "neutral", "unacceptable", "totally unacceptable")
"""Scored from 5 down to 1."""
_SCORES = {heading(grade): len(GRADES) - place for place, grade in enumerate(GRADES)}
_EXPERT_KEYS = ("expert", "expert_id", "experts", "observer", "rater", "judge", "participant", "reviewer", "专家")
_CRITERION_KEYS = ("criterion", "criteria", "scale", "question", "indicator", "指标")
_GRADE_KEYS = ("rating", "score", "grade", "rating_1_5", "score_1_5", "grade_1_5")
_NOT_GRADES = (
    "name", "age", "sex", "gender", "date", "time", "timestamp", "id", "index", "no", "note", "notes", "comment",
    "comments", "remark", "remarks", "email", "institution", "affiliation", "mean", "average", "avg", "median", "sd",
    "total", "sum", "平均", "平均值", "合计",
)  # fmt: skip
_LIMIT_MB = 5


@dataclass(frozen=True)
class PanelRatings:
    """Every expert's score on every criterion."""

    criteria: list[str]
    scores: Floats
    """Expert by criterion."""
    simulated: bool = False


class _GradeCell(NamedTuple):
    line: int
    column: int
    text: str
    expert: str
    criterion: str


def read_panel(path: Path, dialect: Dialect = ANY_DIALECT) -> PanelRatings:
    """Read the grades of two or more experts, each of whom must have graded every criterion."""
    wanted = "the column expert, and one for each criterion"
    check_roles(dialect.columns, ("expert", "observer", "criterion", "rating"))
    table = read_table(path, _is_header, wanted, dialect, _LIMIT_MB, either_way=False, needed={"expert": _EXPERT_KEYS})
    if table.mixes_simulated_and_real:
        raise InputError(f"{table.sheet.name} mixes simulated and real grades. Give each kind its own file.")
    scores = _read_scores(table)
    experts = list(dict.fromkeys(expert for expert, _ in scores))
    criteria = list(dict.fromkeys(criterion for _, criterion in scores))
    if len(experts) < 2:
        raise InputError(f"{table.sheet.name} has the grades of fewer than two experts. Add the others'.")
    rows = []
    for expert in experts:
        if missing := [criterion for criterion in criteria if (expert, criterion) not in scores]:
            raise InputError(
                f"{table.sheet.name}: {expert!r} has not graded {missing[0]!r}. Add it, or leave that expert out."
            )
        rows.append([scores[expert, criterion] for criterion in criteria])
    return PanelRatings(criteria, np.array(rows), table.is_simulated)


def _is_header(cells: list[str]) -> bool:
    header = [heading(cell) for cell in cells if cell]
    return len(header) > 1 and bool(first_of((*_EXPERT_KEYS, *_CRITERION_KEYS), header))


def _read_scores(table: Table) -> dict[tuple[str, str], float]:
    """Read each score, by its expert and criterion as they are first spelt."""
    first_spellings: dict[str, str] = {}
    scores: dict[tuple[str, str], float] = {}
    for cell in _grade_cells(table):
        if not heading(cell.expert) or not heading(cell.criterion):
            raise InputError(f"{table.place(cell.line)} names no expert, or no criterion. Fill in every row.")
        expert = first_spellings.setdefault(heading(cell.expert), cell.expert)
        criterion = first_spellings.setdefault(heading(cell.criterion), cell.criterion)
        if (expert, criterion) in scores:
            raise InputError(f"{table.place(cell.line)}: {expert!r} has graded {criterion!r} before. Keep one grade.")
        scores[expert, criterion] = _score(table, cell)
    return scores


def _grade_cells(table: Table) -> Iterator[_GradeCell]:
    """Yield the cells that hold grades, from a row for each grade or from a grid."""
    expert_key = first_of(_EXPERT_KEYS, table.header)
    criterion_key = first_of(_CRITERION_KEYS, table.header)
    grade_key = first_of(_GRADE_KEYS, table.header)
    table.check_unique([expert_key, criterion_key, grade_key])
    if not expert_key or not criterion_key:
        yield from _grid_cells(table, expert_key or criterion_key, rows_are_experts=bool(expert_key))
        return
    if not grade_key:
        raise InputError(f"{table.sheet.name} has experts and criteria, and no column named rating. Add it.")
    column = table.header.index(grade_key)
    rows = zip(table.records, table.texts(grade_key), table.texts(expert_key), table.texts(criterion_key), strict=True)
    for (line, _), text, expert, criterion in rows:
        yield _GradeCell(line, column, text, expert, criterion)


def _grid_cells(table: Table, row_key: str, rows_are_experts: bool) -> Iterator[_GradeCell]:
    """Yield a grid's cells, and name the rows and columns that are passed over, such as a mean."""
    not_grades = ("simulated", *_NOT_GRADES)
    columns = [column for column, key in enumerate(table.header) if key not in ("", row_key, *not_grades)]
    if passed_over := [key for key in table.header if key in _NOT_GRADES]:
        log.warning("%s: these are not taken for grades: %s.", table.sheet.name, ", ".join(passed_over))
    for (line, cells), label in zip(table.rows, table.texts(row_key), strict=True):
        if heading(label) in not_grades:
            log.warning("%s: row %r is not taken for grades.", table.sheet.name, label)
            continue
        for column in columns:
            title = table.unguarded(table.titles[column])
            if rows_are_experts:
                yield _GradeCell(line, column, cells[column], expert=label, criterion=title)
            else:
                yield _GradeCell(line, column, cells[column], expert=title, criterion=label)


def _score(table: Table, cell: _GradeCell) -> float:
    """Convert a grade, in words or as a number, to its score."""
    score: float | None
    if not cell.text or NUMBER.fullmatch(cell.text):
        score = table.number(cell.line, cell.column, cell.text)
    else:
        score = _SCORES.get(heading(cell.text))
    if score is None or score not in _SCORES.values():
        raise InputError(
            f"{table.place(cell.line)}, column {table.titles[cell.column]!r}: {cell.text[:30]!r} is no grade. "
            f"Give a whole number from 5 down to 1, or one of: {', '.join(GRADES)}."
        )
    return score
