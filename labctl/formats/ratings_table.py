"""Ratings in a table: `observer`, `condition` and `rating`, or a grid of observers by conditions."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from unicodedata import normalize

import numpy as np

from ..errors import InputError
from ..spectrum import Floats, Ints
from .headings import first_of, heading
from .sheets import Dialect
from .spectra_table import is_grid, likely_nm
from .stray_ratings import stray_value
from .tables import NoTableError, Table, is_true, log, read_table

_words = str.split
KEYS = {
    "observer": _words("observer observer_id participant participant_id subject subject_id rater judge"),
    "condition": _words("condition condition_id light lamp illuminant light_source stimulus sample target"),
    "rating": _words("rating score"),
    "exhibit": _words("exhibit painting artwork object scene"),
    "scale": _words("scale question attribute"),
}
_OCCASIONS = _words("repeat rep repetition replicate presentation session visit day run block round trial date time")
_NOT_RATINGS = ["", *_words("age sex gender group date time session visit trial id index no number note duration")]
_NOT_RATINGS += _words("timestamp simulated cct duv rf rg ra cri lux")
_AVERAGES = _words("mean average avg median 平均 平均值")
SUMMARIES = _AVERAGES + _words("sd std stdev total sum 合计 标准差")
_MOST_LEVELS = 50
_UNANSWERED = ("", "NA")
"""The second is R's."""
_RANGE = re.compile(r"[(\[]\s*(-?\d+)\s*(?:-|to|\.\.)\s*\+?(\d+)\s*[)\]]")
Ends = tuple[float, float]
Cells = Iterator[tuple[int, int, dict[str, str]]]
"""Each rating's row and column, and the labels that the column's title gives."""


@dataclass(frozen=True)
class RatingTable:
    """Each list has an entry for every rating. An exhibit or a scale that the table does not give is empty."""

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
        ratings, ends = self.rating[rows], ends or self.ends
        if ends:
            for row in rows[(ratings < ends[0]) | (ratings > ends[1])]:
                raise InputError(
                    f"{self.cell_of(row)}: {self.rating[row]:g} is beyond the scale's ends, {ends[0]:g} and "
                    f"{ends[1]:g}. If it stands for a missing answer, empty the cell. If not, correct it or the ends."
                )
        elif (stray := stray_value(ratings)) is not None:
            strays, others = rows[ratings == stray], ratings[ratings != stray]
            more = f", like {len(strays) - 1} more," if len(strays) > 1 else ""
            raise InputError(
                f"{self.cell_of(strays[0])}: {stray:g}{more} is far from the other ratings, which run from "
                f"{others.min():g} to {others.max():g}. If it stands for a missing answer, empty the cell. "
                "If it is a rating, give the scale's ends with --ends."
            )

    def notes(self) -> list[str]:
        """Say what the table has that is not analysed."""
        if not self.skipped_lines:
            return []
        return [f"Cells with no rating, or marked as left out: {len(self.skipped_lines):,}."]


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
        table = read_table(file, lambda cells: all([*_keys([*map(heading, cells)]).values()][:3]), wanted, dialect)
    except NoTableError:
        table = read_table(file, _heads_a_grid, wanted, dialect, either_way=False)
    keys = _keys(table.header)
    texts = {role: table.texts(key) for role, key in keys.items() if role != "rating"}
    found = ratings_in(table, keys, texts, _rating_cells(table, keys))
    if not keys["rating"]:
        _check_ranges(table, found.condition if keys["observer"] else found.observer, found.rating)
    return found


def ratings_in(table: Table, keys: dict[str, str], texts: dict[str, list[str]], places: Cells) -> RatingTable:
    """`keys` are the headings that play each part, and `texts` each row's labels. Means have no observer's."""
    table.check_unique(keys.values())
    if len({is_true(mark) for mark in table.texts("simulated")}) > 1:
        raise InputError(f"{table.sheet.name} mixes simulated and real ratings. Give each kind its own file.")
    needed = ("observer", "condition") if keys["observer"] else ("condition",)
    labels: dict[str, list[str]] = {role: [] for role in texts}
    ratings, rows, columns, skipped, left_out = [], [], [], [], table.texts("left_out")
    for row, column, titled in places:
        line, cells = table.rows[row]
        if left_out[row] or cells[column] in _UNANSWERED:
            skipped.append(line)
            continue
        ratings.append(table.number(line, column, cells[column]))
        rows.append(row)
        columns.append(column)
        for role, found in labels.items():
            found.append(titled.get(role, texts[role][row]))
            if not found[-1] and role in needed:
                raise InputError(f"{table.place(line)} has a rating and no {role}. Fill in every row.")
    if not ratings:
        raise InputError(f"{table.sheet.name} holds no ratings to analyse. Check that it is the right file.")
    if skipped:
        name, first = table.path.name, table.where(skipped[0])
        log.warning("%s: %d are unrated or marked as left out, from %s on.", name, len(skipped), first)
    labels = {role: _as_first_spelt(table, found) for role, found in labels.items()}
    if keys["rating"]:
        _check_long(table, keys, labels, rows)
    kinds = table.texts("kind")
    return RatingTable(
        **labels,
        rating=np.array(ratings),
        simulated=table.is_simulated,
        skipped_lines=skipped,
        read_as=table.read_as,
        is_repeat=[kinds[row] == "repeat" for row in rows]
        if {kinds[row] for row in rows} in ({"trial"}, {"trial", "repeat"})
        else None,
        ends=_stated_ends(table, keys),
        cell_of=lambda rating: table.cell(table.rows[rows[rating]][0], columns[rating]),
    )


def _stated_ends(table: Table, keys: dict[str, str]) -> Ends | None:
    """Find the scale's ends in a heading like "Rating (1-7)", or in the columns of labctl's own export."""
    if keys["rating"] in table.header and (stated := _RANGE.search(table.titles[table.header.index(keys["rating"])])):
        low, high = sorted(map(float, stated.groups()))
        return low, high
    if {"scale_low", "scale_high"} <= {*table.header}:
        with suppress(InputError):
            lows, highs = table.numbers([table.header.index("scale_low"), table.header.index("scale_high")]).T
            return float(lows.min()), float(highs.max())
    return None


def _check_long(table: Table, keys: dict[str, str], labels: dict[str, list[str]], rows: list[int]) -> None:
    """Rows that look like repeats may differ in a factor whose heading is not known."""
    if renamed := [f"{key} is the {role}" for role, key in keys.items() if key not in ("", role)]:
        log.info("%s: %s.", table.sheet.name, ", ".join(renamed))
    if summaries := {
        label for role in ("observer", "condition") for label in {*labels[role]} if heading(label) in _AVERAGES
    }:
        raise InputError(f"{table.sheet.name} has rows for {min(summaries)!r} among its ratings. Remove them.")
    cells = [*zip(*labels.values(), strict=True)]
    if (count := len(set(cells))) > 0.75 * len(cells) or (keys["exhibit"] and "kind" in table.header):
        return
    for column, key in enumerate(table.header):
        if (
            key
            and key not in keys.values()
            and key.partition("_")[0] not in (*_OCCASIONS, "kind", "showing", "swapped")
        ):
            texts = table.column(column)
            levels = [texts[row] for row in rows]
            if (
                len({*levels}) <= min(_MOST_LEVELS, len(cells) / 4)
                and len({*zip(cells, levels, strict=True)}) > 1.9 * count
            ):
                raise InputError(
                    f"{table.sheet.name}: many rows differ only in {table.titles[column]!r}. "
                    "Head that column exhibit, scale, condition or repeat, whichever it is."
                )


def _check_ranges(table: Table, columns: list[str], ratings: Floats) -> None:
    """A grid's column may hold an age or a CCT under any heading."""
    values, is_in = np.abs(ratings), np.array(columns) == (title := columns[np.abs(ratings).argmax()])
    if not is_in.all() and np.median(values[is_in]) > max(1.5 * values[~is_in].max(), 12):
        raise InputError(
            f"{table.sheet.name}: column {title!r} is far beyond the others, and so seems to hold no ratings. "
            "Remove it or, if it does, give each rating a row of its own."
        )


def _as_first_spelt(table: Table, labels: list[str]) -> list[str]:
    """P01 and p01 are one observer, as they are in a study."""
    firsts: dict[str, str] = {}
    spelt = {
        label: firsts.setdefault(normalize("NFKC", label).casefold().rstrip("."), label)
        for label in dict.fromkeys(labels)
    }
    for label, first in spelt.items():
        if label != first:
            log.warning("%s: %r is taken to be %r.", table.sheet.name, label, first)
    return [spelt[label] for label in labels]


def _keys(header: list[str]) -> dict[str, str]:
    """The heading that plays each part, or an empty one. A rating's may give its range, as in "Rating (0-10)"."""
    ranged = [key for key in header if key.rstrip("_0123456789") in KEYS["rating"]]
    keys = {role: first_of(names, header) for role, names in KEYS.items()}
    return keys | {"rating": keys["rating"] or (ranged[0] if len(ranged) == 1 else "")}


def _heads_a_grid(cells: list[str]) -> bool:
    keys = _keys(header := [*map(heading, cells)])
    is_first = next(filter(None, header), None) in (keys["observer"], keys["condition"])
    if is_grid([nm for cell in cells if (nm := likely_nm(cell))]):  # spectra, given by mistake
        return False
    return len(cells) > 2 and is_first and not keys["rating"] and bool(keys["observer"]) != bool(keys["condition"])


def _rating_cells(table: Table, keys: dict[str, str]) -> Cells:
    if keys["rating"]:
        yield from ((row, table.header.index(keys["rating"]), {}) for row in range(len(table.rows)))
        return
    seen: dict[tuple[str, ...], int] = {}
    for (line, _), *labels in zip(table.rows, *map(table.texts, keys.values()), strict=True):
        if seen.setdefault(tuple(labels), line) != line:  # so it is a long table, whose headings are not known
            raise InputError(
                f"{table.place(line)} repeats {table.where(seen[tuple(labels)])}, so this is no grid of observers by "
                "conditions. Head its columns observer, condition and rating."
            )
    role = "condition" if keys["observer"] else "observer"
    others = [c for c, key in enumerate(table.header) if key not in keys.values() or not key]
    columns = [c for c in others if not _is_among(table.header[c], _NOT_RATINGS + SUMMARIES)]
    if passed_over := [
        table.titles[c] for c in others if c not in columns and table.header[c] not in ("", "simulated")
    ]:
        log.warning("%s: these are not taken for ratings: %s.", table.sheet.name, ", ".join(passed_over))
    if len({table.titles[column] for column in columns}) < len(columns):
        raise InputError(f"{table.sheet.name} has two columns for one {role}. Give each rating a row of its own.")
    log.info("%s: each of %d columns is taken as one %s.", table.sheet.name, len(columns), role)
    for row, label in enumerate(table.texts(keys["observer"] or keys["condition"])):
        if _is_among(heading(label), SUMMARIES):
            log.warning("%s: row %r is not taken for ratings.", table.sheet.name, label)
        else:
            yield from ((row, column, {role: table.unguarded(table.titles[column])}) for column in columns)


def _is_among(key: str, words: list[str]) -> bool:
    """By its first word. With a number, as in "Group 1" or "Rf 90", it is a name."""
    return key.partition("_")[0] in words and not any(map(str.isdigit, key))
