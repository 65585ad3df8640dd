"""What each row of a table of semantic ratings is about: one colour or a pair, by name or by CIELAB."""

import re
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..spectrum import Floats
from .headings import first_of, heading
from .number_cells import is_numeric_column
from .tables import Table

ROLES = [("body", "trim"), ("background", "foreground"), ("main", "accent")]
"""What the two colours of a pair may be, as their columns are headed."""

_THINGS = ("sample", "glaze", "colour", "color", "釉色", "颜色")
NAME_KEYS = [
    "condition",
    "stimulus",
    "pair",
    "name",
    *(thing + ending for thing in _THINGS for ending in ("_name", "name", "")),
    "label",
    "combination",
    *(f"{thing}_id" for thing in ("condition", "stimulus", *_THINGS)),
]
_SIDES_IN_WORDS = [("first", "second"), ("left", "right")]
_PAIR_KEYS = [
    (form.format(thing, first), form.format(thing, second))
    for thing in ("name", "stimulus", *_THINGS)
    for first, second in [("1", "2"), ("a", "b"), *_SIDES_IN_WORDS]
    for form in ("{0}_{1}", "{0}{1}", "{1}_{0}")
] + _SIDES_IN_WORDS
_LAB = re.compile(r"(?:colou?r|glaze|sample)?_?([12]?)_?(?:cie_?)?(?:lab_)?([lab])(?:_?star)?_?([12]?)(?:_d65)?")
_AN_ID = re.compile(r"(.*_)?(id|no)|.*(index|number)")

NameColumns = list[list[str]]
"""Each row's name, for the one colour or for each of the two."""


def find_name_keys(header: list[str], roles: tuple[str, str] | None) -> list[str]:
    """Find the headings of a pair's two names, or else of one name, or else none."""
    pairs = [*ROLES, *_PAIR_KEYS]
    if roles:
        pairs.insert(0, (heading(roles[0]), heading(roles[1])))
    for first, second in pairs:
        if first in header and second in header:
            return [first, second]
    key = first_of(NAME_KEYS, header)
    return [key] if key else []


def find_lab_columns(titles: list[str]) -> list[list[int]]:
    """Find the columns of L, a and b, for two colours or else for one: as L1, "L* 2" or "colour 1 L"."""
    keys = [_lab_key(title) for title in titles]
    for sides in (["1", "2"], [""]):
        wanted = [axis + side for side in sides for axis in "lab"]
        if not set(wanted) <= set(keys):
            continue
        for key in wanted:
            if keys.count(key) > 1:
                raise InputError(f"Two columns are headed {key}. Head a pair's L1, a1, b1, L2, a2 and b2.")
        return [[keys.index(axis + side) for axis in "lab"] for side in sides]
    return []


def _lab_key(title: str) -> str:
    """Reduce a title to its axis and side, like l2, or to an empty text if it is not CIELAB's."""
    match = _LAB.fullmatch(heading(title))
    if not match:
        return ""
    side_before, axis, side_after = match.groups()
    return f"{axis}{side_before}{side_after}"


def first_column_has_names(table: Table) -> bool:
    """Say whether the first column holds texts, or numbers that are headed as IDs and all differ."""
    cells = table.column(0)
    if not is_numeric_column(cells):
        return True
    return bool(_AN_ID.fullmatch(table.header[0])) and len(set(cells)) == len(cells)


def read_colours(
    table: Table, lab_columns: list[list[int]], rows: list[int], names: NameColumns | None
) -> tuple[NameColumns, dict[str, Floats]]:
    """Return each side's names, and each name's CIELAB, from some of a table's rows. Without names, make them up."""
    kept = replace(table, records=[table.records[row] for row in rows])
    labs_by_side = [kept.numbers(columns) for columns in lab_columns]
    names = names or _numbered_names(labs_by_side, rows, len(table.records))
    colours: dict[str, Floats] = {}
    for index, row in enumerate(rows):
        for side_names, labs in zip(names, labs_by_side, strict=False):
            name = side_names[row]
            if not name:
                continue
            colours.setdefault(name, labs[index])
            if not np.array_equal(colours[name], labs[index]):
                line, _ = table.records[row]
                raise InputError(f"{table.place(line)} gives {name!r} a second colour. Give each name one.")
    return names, colours


def _numbered_names(labs_by_side: list[Floats], rows: list[int], row_count: int) -> NameColumns:
    """Give each colour a number, in the order in which they appear. Equal coordinates are one sample."""
    names = [[""] * row_count for _ in labs_by_side]
    numbers: dict[tuple[float, ...], int] = {}
    for index, row in enumerate(rows):
        for side_names, labs in zip(names, labs_by_side, strict=True):
            number = numbers.setdefault(tuple(labs[index].tolist()), len(numbers) + 1)
            side_names[row] = f"colour-{number}"
    return names
