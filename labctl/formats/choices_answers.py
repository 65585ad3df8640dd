"""What the cells of a column of choices mean: the winner's name, its side, or a flag. One meaning must fit them all."""

import re
from collections.abc import Mapping
from enum import Enum
from functools import lru_cache

from ..errors import InputError
from ..settings import label_key
from .choices_headings import ChoiceKeys
from .column_roles import option_text
from .headings import heading
from .number_cells import is_unanswered
from .tables import Table


class Verdict(Enum):
    FIRST = "first"
    SECOND = "second"
    TIE = "Ties"
    BLANK = "Trials with no answer"
    EITHER = "Null trials whose answer names no side"


def _meaning(first: str, second: str, tie: str = "") -> dict[str, Verdict]:
    words = {Verdict.FIRST: first, Verdict.SECOND: second, Verdict.TIE: tie}
    return {word: verdict for verdict, text in words.items() for word in text.split()}


TRUE_WORDS = "1 true t yes y wahr vrai 是"
FALSE_WORDS = "0 false f no n falsch faux 否"
_SIDES = _meaning("first 1 1st left l a 左", "second 2 2nd right r b 右")
_FLAGS = {
    "chose_first": _meaning(TRUE_WORDS, FALSE_WORDS, "0.5 0,5"),
    "chose_second": _meaning(FALSE_WORDS, TRUE_WORDS, "0.5 0,5"),
}
_TIES = ("tie", "tied", "draw", "equal", "same", "both", "neither", "none", "no preference", "=", "相同")
_NO_FRACTION = re.compile(r"(?<=\d)(\.0+|,00?)?(e\+0+)?$")

Verdicts = list[Verdict | None]
"""For each row, with None for a cell that does not fit."""


@lru_cache(10_000)
def _key(cell: str) -> str:
    """Give the key by which cells are compared. Programs write 2 as 2.0, or as 2.000e+00."""
    return _NO_FRACTION.sub("", label_key(cell))


def _no_choice(cell: str) -> Verdict | None:
    if is_unanswered(cell):
        return Verdict.BLANK
    return Verdict.TIE if _key(cell) in _TIES else None


def _by_words(cells: list[str], words: Mapping[str, Verdict]) -> Verdicts:
    verdicts = {cell: words.get(_key(cell)) or words.get(heading(cell)) or _no_choice(cell) for cell in set(cells)}
    return [verdicts[cell] for cell in cells]


def _by_name(cell: str, first: str, second: str) -> Verdict | None:
    if cell and _key(cell) == _key(first):
        return Verdict.EITHER if _key(cell) == _key(second) else Verdict.FIRST
    if cell and _key(cell) == _key(second):
        return Verdict.SECOND
    return _no_choice(cell)


def read_verdicts(table: Table, keys: ChoiceKeys, rows: list[int]) -> list[Verdict]:
    """Read the answers in some rows. Refuse a column that has no one meaning, or two that disagree."""
    cells, firsts, seconds = (texts_in(table, key, rows) for key in (keys.answer, keys.first, keys.second))
    readings = []
    if keys.answer_role in _FLAGS:
        readings.append(_by_words(cells, _FLAGS[keys.answer_role]))
    if keys.answer_role in ("chosen", "chosen_name"):
        readings.append(_with_null_sides(table, rows, list(map(_by_name, cells, firsts, seconds))))
    if keys.answer_role in ("chosen", "chosen_side"):
        readings.append(_by_words(cells, _SIDES | {keys.first: Verdict.FIRST, keys.second: Verdict.SECOND}))
    column = table.header.index(keys.answer)
    whole = [reading for reading in readings if None not in reading]
    if keys.answer_role == "chosen":
        _refuse_two_meanings(table, keys, cells, whole)
    if not whole:
        place = min(readings, key=lambda reading: reading.count(None)).index(None)
        line, _ = table.records[rows[place]]
        wanted = "1 nor 0" if keys.answer_role in _FLAGS else f"{firsts[place]!r} nor {seconds[place]!r}"
        raise InputError(
            f"{table.cell(line, column)}: {cells[place][:30]!r} is neither {wanted}. Write every choice in one way: "
            "as the winner's name, as left or right, or as 1 or 2. Write tie for a tie, and leave a miss empty."
        )
    return [verdict for verdict in whole[0] if verdict]


def texts_in(table: Table, key: str, rows: list[int]) -> list[str]:
    texts = table.texts(key)
    return [texts[row] for row in rows]


def _with_null_sides(table: Table, rows: list[int], by_name: Verdicts) -> Verdicts:
    """Take a null trial's side from the `rating` of labctl's own export, since a name cannot tell it."""
    sides = _by_words(texts_in(table, "rating", rows), _SIDES)
    return [
        side if verdict is Verdict.EITHER and side in (Verdict.FIRST, Verdict.SECOND) else verdict
        for verdict, side in zip(by_name, sides, strict=True)
    ]


def _refuse_two_meanings(table: Table, keys: ChoiceKeys, cells: list[str], whole: list[Verdicts]) -> None:
    """Refuse 0 and 1, which may be a flag or an index, and conditions that are named like the sides."""
    title = table.titles[table.header.index(keys.answer)]
    given = {_key(cell) for cell in cells if not _no_choice(cell)}

    def option(role: str) -> str:
        return option_text("--column", f"{role}={title}")

    if given & set(FALSE_WORDS.split()) and given <= set(_FLAGS["chose_first"]) and not (whole and given - {"0", "1"}):
        as_names = f" If it is the winner's name, add {option('chosen_name')}" if whole else ""
        raise InputError(
            f"{table.sheet.name}: column {title!r} has 0 and 1, or the like, which do not say which side won. If 1 "
            f"means the first, add {option('chose_first')}. If the second, add {option('chose_second')}.{as_names}"
        )
    # A and B are plainly names, unless they head the columns too.
    side_words = {"1", "2", "left", "right", "first", "second", *keys.first.split("_"), *keys.second.split("_")}
    if len(whole) == 2 and whole[0] != whole[1] and given <= side_words:
        raise InputError(
            f"{table.sheet.name}: {' and '.join(sorted(given))} in column {title!r} may be conditions or sides. "
            f"For the winner's name, add {option('chosen_name')}. For its side, add {option('chosen_side')}."
        )
