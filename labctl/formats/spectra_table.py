"""A table of spectra, whichever way round it was, and the table that labctl writes."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby, repeat
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..spectrum import Floats
from .headings import first_of, heading, wavelength_in
from .sheets import Record, Sheet
from .spectra import Found, Spectra
from .tables import Table, is_true, log, naming, write_table
from .units import FRACTION, PERCENT, REFLECTANCE, RELATIVE, SOME_PERCENT, UNSTATED, Unit, stated_unit

NAME_KEYS = ("name", "sample_name", "condition", "sample", "lamp", "light", "label", "title", "sample_id", "id")
UNIT_KEYS = ("unit", "units", "quantity", "y_unit", "y_units")
LIKELY_NM = (100, 3000)
FEWEST_WAVELENGTHS = 8
_WIDEST_USUAL_STEP_NM = 50
_CONDITION_KEYS = ("specular", "geometry", "aperture", "uv")
_WEIGHT_KEY = "colour_weight"  # a plain "weight" may be a sample's mass
_AFTER_KEY = re.compile(r"(?<!\s)\s*[\t:=\uff1a]\s*")
_NUMBERING = re.compile(r"(?<=[^\W\d]{2})([ _]?\d)\d+\b")
_UNIT_IN_NAME = re.compile(r"(?<!\s)\s*[(\[\uff08](%|\w?W\b.*nm.*)[)\]\uff09]$", re.IGNORECASE)

Facts = dict[str, Iterable[str]]


@dataclass(frozen=True)
class _OfAll:
    """One text for every spectrum. Lists would grow as the remarks times the spectra."""

    text: str
    count: int

    def __iter__(self) -> Iterator[str]:
        return repeat(self.text, self.count)


@dataclass(frozen=True)
class SpectraTable:
    table: Table
    wavelength_nm: Floats
    values: Floats
    names: list[str]
    """Empty where the table gives none."""
    labels: list[str]
    """The words that may give each spectrum's unit."""
    facts: Facts
    """By heading, what the other columns or rows say of each spectrum."""

    def found(self, units: Sequence[Unit] | None = None, source: str = "a table") -> list[Found]:
        """Split where the unit or the conditions change."""
        table, count = self.table, len(self.values)
        remarks = "\n".join(record for _, record in table.remarks)
        if table.separator == " ":
            remarks = remarks.replace("\t", " ")
        stem = table.path.stem + f" {table.sheet.dialect.sheet}" * bool(table.sheet.dialect.sheet)
        names = [_UNIT_IN_NAME.sub("", name) if name.endswith((")", "]", "\uff09")) else name for name in self.names]
        names = [name or stem + f" {number}" * (count > 1) for number, name in enumerate(names, 1)]
        simulated = any(marks := {*map(is_true, {*self.facts.get("simulated", ())})})
        if len(marks) > 1:
            log.warning("%s marks only some of its spectra as simulated, so all count as simulated.", table.path.name)
        conditions = zip(*(self.facts.get(key, [""] * count) for key in _CONDITION_KEYS), strict=True)
        found, start, weights = [], 0, self._weights(names)
        for (unit, stated), group in groupby(zip(units or self._units(remarks), conditions, strict=True)):
            rows = slice(start, start := start + len([*group]))
            known = {key: value for key, value in zip(_CONDITION_KEYS, stated, strict=True) if value}
            spectra = Spectra(names[rows], self.wavelength_nm, self.values[rows], f"{source} {table.layout}")
            spectra = spectra if weights is None else replace(spectra, weights=weights[rows])
            found.append(Found(replace(spectra, simulated=simulated, conditions=known, remarks=remarks), unit))
        return found

    def _weights(self, names: list[str]) -> Floats | None:
        if not (key := first_of([_WEIGHT_KEY, "color_weight"], [*self.facts])):
            return None
        weights = []
        for name, cell in zip(names, self.facts[key], strict=True):
            try:
                weights.append(self.table.number(0, 0, cell))
            except InputError:
                raise InputError(
                    f"{self.table.sheet.name}: the {key} of {name!r} is {cell[:30]!r}. Give a plain number above 0."
                ) from None
        return np.array(weights)

    def _units(self, remarks: str) -> list[Unit]:
        labels = [*zip(self.labels, *(self.facts[key] for key in UNIT_KEYS if key in self.facts), strict=True)]
        stated = cache(lambda label: stated_unit(label, remarks))
        with naming(self.table.path):  # "lamp 12" says what "lamp 1" does, and is not searched again
            by_label = {each: stated(_NUMBERING.sub(r"\1", " ; ".join(each))) for each in dict.fromkeys(labels)}
        units = [by_label[each] for each in labels]
        if {"l", "a", "b"} <= self.facts.keys():
            units = [REFLECTANCE if unit == UNSTATED else unit for unit in units]
        if SOME_PERCENT in by_label.values():  # of a perfect white or, if each reaches just 100, of its own peak
            meant = RELATIVE if (self.values.max(axis=1) == 100).all() else PERCENT
            units = [meant if unit == SOME_PERCENT else unit for unit in units]
        return units


def likely_nm(cell: str) -> float | None:
    found = wavelength_in(cell)
    return found if found and LIKELY_NM[0] <= found <= LIKELY_NM[1] else None


def is_grid(found_nm: Sequence[float]) -> bool:
    distinct = np.unique(found_nm)
    return len(distinct) >= FEWEST_WAVELENGTHS and bool(np.median(np.diff(distinct)) <= _WIDEST_USUAL_STEP_NM)


def check_distinct(sheet: Sheet, at_nm: Sequence[float], place: Callable[[int], str]) -> None:
    first: dict[float, int] = {}
    for index, nm in enumerate(at_nm):
        if first.setdefault(nm, index) != index:
            raise InputError(
                f"{sheet.name}: {nm:g} nm appears twice, in {place(first[nm])} and {place(index)}. Keep one."
            )


def facts_in(remarks: Sequence[Record], count: int) -> Facts:
    """Lines such as "Unit: mW/m2/nm", which hold for every spectrum."""
    pairs = (_AFTER_KEY.split(record.strip("# \t"), maxsplit=1) for _, record in remarks)
    return {key: _OfAll(pair[1], count) for pair in pairs if len(pair) == 2 and (key := heading(pair[0]))}


def values_in(table: Table, columns: list[int]) -> tuple[Floats, str]:
    """With a % if every cell has one, as Excel saves percentages."""
    if all("%" in record for _, record in table.records) and all(
        cells[column].endswith("%") for _, cells in table.rows for column in columns
    ):
        return replace(table, records=[(n, text.replace("%", "")) for n, text in table.records]).numbers(columns), "%"
    return table.numbers(columns), ""


def weights_of(batches: Sequence[Spectra]) -> Floats | None:
    """None unless some have weights, and then 1 for each spectrum that has none."""
    if all(each.weights is None for each in batches):
        return None
    return np.concatenate([np.ones(len(each.names)) if each.weights is None else each.weights for each in batches])


def write_spectra(path: Path, batches: Sequence[Spectra]) -> None:
    """A spectrum a row, each with its unit. All share their wavelengths."""
    units = {"reflectance": f"reflectance {FRACTION.words}", "relative": RELATIVE.words}
    keys = [key for key in _CONDITION_KEYS if any(each.conditions.get(key) for each in batches)]
    rows = (
        [name, each.simulated, each.unit or units[each.kind], *map(each.conditions.get, keys), *values.tolist()]
        for each in batches
        for name, values in zip(each.names, each.values, strict=True)
    )
    titles = ["name", "simulated", "unit", *keys, *(f"{nm:.10g}" for nm in batches[0].wavelength_nm)]
    if (weights := weights_of(batches)) is not None:
        titles.insert(1, _WEIGHT_KEY)
        rows = ([name, weight, *rest] for (name, *rest), weight in zip(rows, weights.tolist(), strict=True))
    write_table(path, titles, rows)
