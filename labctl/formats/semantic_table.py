"""Ratings of colours, or of pairs, on several scales: each observer's or their means, with or without the colours."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..spectrum import Floats
from .headings import first_of, heading, wavelength_in
from .ratings_table import KEYS, SUMMARIES, Cells, RatingTable, ratings_in, read_unchecked_ratings
from .sheets import Dialect
from .spectra_table import is_grid
from .tables import NUMBER, Table, log, read_table

TWO_COLUMNS = "\t"
"""Joins a pair's names where each has a column. No name can hold it, as one can hold a plus."""
_THINGS = ("sample", "glaze", "colour", "color", "釉色", "颜色")
_NAMES = ["condition", "stimulus", "pair", "name", *(t + end for t in _THINGS for end in ("_name", "name", ""))]
_NAMES += ["label", "combination", *(f"{each}_id" for each in ("condition", "stimulus", *_THINGS))]
_SIDES = [("1", "2"), ("a", "b"), ("first", "second"), ("left", "right")]
_ROLES = [("body", "trim"), ("background", "foreground"), ("main", "accent")]
_PAIRS = [
    (form.format(thing, first), form.format(thing, second))
    for thing in ("name", "stimulus", *_THINGS)
    for first, second in _SIDES
    for form in ("{0}_{1}", "{0}{1}", "{1}_{0}")
] + _SIDES[2:]
_RATINGS = [*KEYS["rating"], "mean_rating", "mean_score", "mean", "average", "value", "response"]
_NO_SCALE = re.compile(
    r"(.*_)?(sd|std|stdev|se|sem|ci|var|id|index|no|number|count|hex|time|rt|ms)(_.*)?|.*(number|index)|"
    r"(cie_?|s?rgb_|lch_)?([xyzuvrgbch]|chroma|hue|hab)(_?(ab|star|deg|angle))?_?\d?|(d|delta_?|δ)[elabch](_?(ab|\d+))?|"
    r"|n|raters|observers|total|sum|mean|average|median|age|sex|gender|group|date|timestamp|duration(_s)?|session|visit|"
    r"trial|block|order|run|repeat|kind|notes?|simulated|left_out"
)
_LAB = re.compile(r"(?:colou?r|glaze|sample)?_?([12]?)_?(?:cie_?)?(?:lab_)?([lab])(?:_?star)?_?([12]?)(?:_d65)?")
_VISIBLE_NM = (340, 830)
_AN_ID = re.compile(r"(.*_)?(id|no)|.*(index|number)")
_AN_OBSERVER = re.compile(r"(p|s|o|r|obs|observer|rater|subject|participant|judge)?_?\d+")
_WITH_ENDS = re.compile(r"(.*?)\s*[(\[]\s*([-+−]?\d+(?:\.\d+)?)\s*(?:-|–|\.\.+|~|to)\s*([-+−]?\d+(?:\.\d+)?)\s*[)\]]")  # noqa: RUF001


@dataclass(frozen=True)
class SemanticTable:
    ratings: RatingTable
    """Means have empty observers. A scale's label may give its ends: see `name_and_ends`."""
    colours: dict[str, Floats] = field(default_factory=dict)
    """CIELAB by name, where the table has it."""
    named: bool = True
    """False where it has colours and no names, so that they are numbered."""
    roles: tuple[str, str] | None = None
    """Where the two names' columns are headed by them."""
    ends: tuple[float, float] | None = None
    """Where the one column of ratings is headed by them."""


def name_and_ends(label: str) -> tuple[str, tuple[float, float] | None]:
    """As in "cold-warm (1-5)"."""
    if match := _WITH_ENDS.fullmatch(label[:200]):
        low, high = (float(end.replace("\N{MINUS SIGN}", "-")) for end in match.group(2, 3))
        if low < high:
            return match[1] or "rating", (low, high)
    return label or "rating", None


def read_semantic_table(
    path: str | os.PathLike[str],
    scales: Sequence[str] = (),
    roles: tuple[str, str] | None = None,
    *,
    separator: str | None = None,
    decimal_mark: str | None = None,
    sheet: str | None = None,
) -> SemanticTable:
    """`scales` name the columns to take, where each scale has one. `roles` may head the two columns of names."""
    file, with_roles = Path(path).expanduser(), [(heading(roles[0]), heading(roles[1]))] if roles else _ROLES

    def name_keys(header: list[str]) -> list[str]:
        pair = next((each for each in [*with_roles, *_ROLES, *_PAIRS] if each[0] in header and each[1] in header), None)
        return [*pair] if pair else [key] if (key := first_of(_NAMES, header)) else []

    def is_header(cells: list[str]) -> bool:
        header = [*map(heading, cells)]
        has_labels = name_keys(header) or _lab_columns(cells) or first_of(KEYS["observer"], header)
        return sum(map(bool, header)) > 1 and bool(has_labels)

    wanted = "a column of conditions, two of names such as first and second, or L, a and b"
    table = read_table(file, is_header, wanted, Dialect(separator, decimal_mark, sheet))
    names, labs = name_keys(table.header), _lab_columns(table.titles)
    if not names and not labs:  # an observer a row, and a condition a column
        return SemanticTable(read_unchecked_ratings(file, Dialect(separator, decimal_mark, sheet)))
    keys = {role: first_of(KEYS[role], table.header) for role in ("observer", "exhibit", "scale")}
    texts = {role: table.texts(key) for role, key in keys.items()}
    if {"scale_low", "scale_high"} <= {*table.header}:  # as `labctl export` writes them, like the roles below
        ranges = table.numbers([table.header.index(key) for key in ("scale_low", "scale_high")]).tolist()
        texts["scale"] = [
            f"{name} ({low:g} to {high:g})" for name, (low, high) in zip(texts["scale"], ranges, strict=True)
        ]
    keys |= dict(zip(("first", "second") if names[1:] else ("condition",), names, strict=False))
    taken = {*(c for c, key in enumerate(table.header) if key and key in keys.values()), *np.ravel(labs).tolist()}
    if is_named := bool(names) and len(names) >= len(labs):
        columns = [*map(table.texts, names)]
    elif is_named := len(labs) == 1 and 0 not in taken and _has_names(table):
        columns, taken = [table.column(0)], taken | {0}
    rows = [row for row, label in enumerate(table.column(0)) if heading(label) not in SUMMARIES]
    if len(rows) < len(table.records):
        log.warning("%s: %d rows of means or totals are left out.", file.name, len(table.records) - len(rows))
    colours: dict[str, Floats] = {}
    if labs:
        columns, colours = _colours(table, labs, rows, columns if is_named else None)
    texts["condition"] = [each[0] and TWO_COLUMNS.join(each).rstrip() for each in zip(*columns, strict=True)]
    by_column, rating = _rating_columns(table, keys, taken, scales)
    cells: Cells = ((row, column, labels) for row in rows for column, labels in by_column.items())
    found = ratings_in(table, keys | {"rating": rating}, texts, cells)
    headed = names if len(names) == 2 and (names[0], names[1]) in _ROLES else table.texts("roles")[0].split(" + ")
    ends = name_and_ends(table.titles[min(by_column)])[1] if rating else None
    return SemanticTable(found, colours, is_named, (headed[0], headed[1]) if len(headed) == 2 else None, ends)


def _lab_columns(titles: list[str]) -> list[list[int]]:
    """Those of L, a and b, for one colour or for two: as L1, "L* 2" or "colour 1 L"."""
    found = [_LAB.fullmatch(heading(title)) for title in titles]
    keys = [each[2] + each[1] + each[3] if each else "" for each in found]
    for suffixes in (["1", "2"], [""]):
        if all(axis + suffix in keys for suffix in suffixes for axis in "lab"):
            if twice := [key for suffix in suffixes for axis in "lab" if keys.count(key := axis + suffix) > 1]:
                raise InputError(f"Two columns are headed {twice[0]}. Head a pair's L1, a1, b1, L2, a2 and b2.")
            return [[keys.index(axis + suffix) for axis in "lab"] for suffix in suffixes]
    return []


def _colours(
    table: Table, labs: list[list[int]], rows: list[int], names: list[list[str]] | None
) -> tuple[list[list[str]], dict[str, Floats]]:
    """Each side's names, and what each name is. Without names, equal numbers are one sample."""
    some, numbers, colours = (
        replace(table, records=[table.records[row] for row in rows]),
        dict[bytes, int](),
        dict[str, Floats](),
    )
    columns = names or [[""] * len(table.records) for _ in labs]
    for row, (line, _), *sides in zip(rows, some.records, *map(some.numbers, labs), strict=True):
        for column, lab in zip(columns, sides, strict=False):
            if not names:
                column[row] = f"colour-{numbers.setdefault((lab + 0.0).tobytes(), len(numbers) + 1)}"
            if column[row] and not np.array_equal(colours.setdefault(column[row], lab), lab):
                raise InputError(f"{table.place(line)} gives {column[row]!r} a second colour. Give each name one.")
    return columns, colours


def _has_names(table: Table) -> bool:
    """In its first column."""
    cells = table.column(0)
    return not _is_numeric(cells) or (bool(_AN_ID.fullmatch(table.header[0])) and len({*cells}) == len(cells))


def _is_numeric(cells: list[str]) -> bool:
    """By most of them, so that a slip in one cell is refused and does not hide its column."""
    given = [cell for cell in cells[:1000] if cell not in ("", "NA")]
    return 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in given) > len(given)


def _rating_columns(
    table: Table, keys: dict[str, str], taken: set[int], wanted: Sequence[str]
) -> tuple[dict[int, dict[str, str]], str]:
    """The labels that each one's title gives and, in a table with a row for each rating, that column's heading."""
    titles = {c: table.unguarded(title) for c, title in enumerate(table.titles) if c not in taken}
    bare = {c: heading(name_and_ends(title)[0]) if title else "" for c, title in titles.items()}
    at_nm = {c: nm for c in titles if _VISIBLE_NM[0] <= (nm := wavelength_in(titles[c]) or 0) <= _VISIBLE_NM[1]}
    reflectances = at_nm if is_grid([*at_nm.values()]) else {}
    numeric = [c for c in titles if c not in reflectances and _is_numeric(table.column(c))]
    if not keys["observer"] and len(found := [c for c in numeric if _AN_OBSERVER.fullmatch(bare[c])]) > 1:
        log.info("%s: each of %d columns is taken as one observer.", table.sheet.name, len(found))
        return {c: {"observer": titles[c]} for c in found}, ""
    columns = [c for c in numeric if bare[c] in map(heading, wanted) or not _NO_SCALE.fullmatch(bare[c])]
    rating = next((c for key in _RATINGS for c in titles if bare[c] == key), None)
    if rating is not None and (keys["scale"] or bare[rating] in KEYS["rating"] or not columns):
        return {rating: {} if keys["scale"] else {"scale": titles[rating]}}, table.header[rating]
    if keys["scale"] or not columns:
        raise InputError(
            f"{table.sheet.name} has no column of ratings. Head one rating, or give each scale a column of numbers."
        )
    if len({bare[c] for c in columns}) < len(columns):
        raise InputError(f"{table.sheet.name} has two columns for one scale. Keep one.")
    if passed_over := [
        titles[c] for c in titles if c not in [*columns, *reflectances] and bare[c] not in ("", "simulated")
    ]:
        log.info("%s: these are not taken for scales: %s.", table.sheet.name, ", ".join(passed_over[:12]))
    return {c: {"scale": titles[c]} for c in columns}, ""
