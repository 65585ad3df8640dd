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
from .spectra import CONDITION_KEYS, RawSpectra, Spectra
from .tables import Table, is_true, log, naming_file, write_table
from .units import BARE_PERCENT, FRACTION, PERCENT, REFLECTANCE, RELATIVE, UNSTATED, Unit, stated_unit

NAME_KEYS = ("name", "sample_name", "condition", "sample", "lamp", "light", "label", "title", "sample_id", "id")
UNIT_KEYS = ("unit", "units", "quantity", "y_unit", "y_units")
SHORTEST_LIKELY_NM = 100
LONGEST_LIKELY_NM = 3000
FEWEST_WAVELENGTHS = 8
_WIDEST_USUAL_STEP_NM = 50
_WEIGHT_KEY = "colour_weight"  # a plain "weight" may be a sample's mass
_AFTER_KEY = re.compile(r"(?<!\s)\s*[\t:=\uff1a]\s*")
_NUMBERING = re.compile(r"(?<=[^\W\d]{2})([ _]?\d)\d+\b")
_UNIT_IN_NAME = re.compile(r"(?<!\s)\s*[(\[\uff08](%|\w?W\b.*nm.*)[)\]\uff09]$", re.IGNORECASE)
_CLOSING_BRACKETS = (")", "]", "\uff09")

Metadata = dict[str, Iterable[str]]
"""By heading, a text for each spectrum."""


@dataclass(frozen=True)
class _SameForAll:
    """One text for every spectrum. Lists would grow as the remarks times the spectra."""

    text: str
    count: int

    def __iter__(self) -> Iterator[str]:
        return repeat(self.text, self.count)


@dataclass(frozen=True)
class SpectraTable:
    """A table's spectra, one a row, with the words that go with them."""

    table: Table
    wavelength_nm: Floats
    values: Floats
    names: list[str]
    """Empty where the table gives none."""
    labels: list[str]
    """The words that may give each spectrum's unit."""
    metadata: Metadata
    """What the other columns or rows say of each spectrum."""

    def batches(self, units: Sequence[Unit] | None = None, source: str = "a table") -> list[RawSpectra]:
        """Split the spectra where the unit or the conditions change. Without `units`, the table's words give them."""
        remarks = self._remarks()
        names = self._final_names()
        simulated = self._is_simulated()
        weights = self._weights(names)
        units = units or self._units(remarks)
        unstated = _SameForAll("", len(self.values))
        conditions = zip(*(self.metadata.get(key, unstated) for key in CONDITION_KEYS), strict=True)

        batches = []
        start = 0
        for (unit, stated), group in groupby(zip(units, conditions, strict=True)):
            end = start + sum(1 for _ in group)
            spectra = Spectra(
                names[start:end],
                self.wavelength_nm,
                self.values[start:end],
                read_as=f"{source} {self.table.layout}",
                simulated=simulated,
                conditions={key: value for key, value in zip(CONDITION_KEYS, stated, strict=True) if value},
                remarks=remarks,
                weights=None if weights is None else weights[start:end],
            )
            batches.append(RawSpectra(spectra, unit))
            start = end
        return batches

    def _remarks(self) -> str:
        remarks = "\n".join(record for _, record in self.table.remarks)
        return remarks.replace("\t", " ") if self.table.separator == " " else remarks

    def _final_names(self) -> list[str]:
        """Take any unit off each name, and name a spectrum that has none after its file."""
        stem = self.table.path.stem
        if self.table.sheet.dialect.sheet:
            stem += f" {self.table.sheet.dialect.sheet}"
        names = []
        for number, name in enumerate(self.names, 1):
            if name.endswith(_CLOSING_BRACKETS):
                name = _UNIT_IN_NAME.sub("", name)
            names.append(name or default_name(stem, number, len(self.values)))
        return names

    def _is_simulated(self) -> bool:
        marks = {is_true(cell) for cell in set(self.metadata.get("simulated", ()))}
        if len(marks) > 1:
            name = self.table.path.name
            log.warning("%s marks only some of its spectra as simulated, so all count as simulated.", name)
        return any(marks)

    def _weights(self, names: list[str]) -> Floats | None:
        """Read each reflectance's weight in an exhibit, if the table has them."""
        key = first_of([_WEIGHT_KEY, "color_weight"], list(self.metadata))
        if not key:
            return None
        weights = []
        for name, cell in zip(names, self.metadata[key], strict=True):
            try:
                weights.append(self.table.number(0, 0, cell))
            except InputError:
                raise InputError(
                    f"{self.table.sheet.name}: the {key} of {name!r} is {cell[:30]!r}. Give a plain number above 0."
                ) from None
        return np.array(weights)

    def _units(self, remarks: str) -> list[Unit]:
        """Find each spectrum's unit in its label, in a column of units or in the remarks."""
        unit_columns = [self.metadata[key] for key in UNIT_KEYS if key in self.metadata]
        labels = [" ; ".join(words) for words in zip(self.labels, *unit_columns, strict=True)]
        with naming_file(self.table.path):
            units = _stated_units(labels, remarks)
        if {"l", "a", "b"} <= self.metadata.keys():
            units = [REFLECTANCE if unit == UNSTATED else unit for unit in units]
        if BARE_PERCENT in units:  # of a perfect white or, if each reaches just 100, of its own peak
            meant = RELATIVE if (self.values.max(axis=1) == 100).all() else PERCENT
            units = [meant if unit == BARE_PERCENT else unit for unit in units]
        return units


def _stated_units(labels: list[str], remarks: str) -> list[Unit]:
    """Find the unit that each label states. "lamp 12" says what "lamp 1" does, and is not searched again."""
    search = cache(stated_unit)
    unit_by_label = {label: search(_NUMBERING.sub(r"\1", label), remarks) for label in dict.fromkeys(labels)}
    return [unit_by_label[label] for label in labels]


def default_name(stem: str, number: int, count: int) -> str:
    """Name a spectrum after its file, and number it if it is one of several."""
    return f"{stem} {number}" if count > 1 else stem


def likely_nm(cell: str) -> float | None:
    """Return the wavelength that a cell gives, if it is one that a spectrum is likely to have."""
    nm = wavelength_in(cell)
    if nm is not None and SHORTEST_LIKELY_NM <= nm <= LONGEST_LIKELY_NM:
        return nm
    return None


def wavelengths_among(cells: Sequence[str]) -> dict[int, float]:
    """Return the likely wavelengths among some cells, by each cell's index."""
    nm_by_index = {}
    for index, cell in enumerate(cells):
        if nm := likely_nm(cell):
            nm_by_index[index] = nm
    return nm_by_index


def is_grid(wavelength_nm: Sequence[float]) -> bool:
    """Say whether wavelengths are many enough, and close enough together, to be a spectrum's."""
    distinct = np.unique(wavelength_nm)
    return len(distinct) >= FEWEST_WAVELENGTHS and bool(np.median(np.diff(distinct)) <= _WIDEST_USUAL_STEP_NM)


def check_distinct(sheet: Sheet, wavelength_nm: Sequence[float], place: Callable[[int], str]) -> None:
    """Refuse a wavelength that appears twice. `place` says where the one of each index is in the file."""
    first_index: dict[float, int] = {}
    for index, nm in enumerate(wavelength_nm):
        if nm in first_index:
            raise InputError(
                f"{sheet.name}: {nm:g} nm appears twice, in {place(first_index[nm])} and {place(index)}. Keep one."
            )
        first_index[nm] = index


def metadata_in(remarks: Sequence[Record], count: int) -> Metadata:
    """Read lines such as "Unit: mW/m2/nm", which hold for each of `count` spectra."""
    metadata: Metadata = {}
    for _, record in remarks:
        title, *value = _AFTER_KEY.split(record.strip("# \t"), maxsplit=1)
        if value and heading(title):
            metadata[heading(title)] = _SameForAll(value[0], count)
    return metadata


def values_in(table: Table, columns: list[int]) -> tuple[Floats, str]:
    """Convert the columns to numbers. With them comes "%" if every cell has one, as Excel saves percentages."""
    if not all(_has_percentages(record, columns) for _, record in table.records):
        return table.numbers(columns), ""
    records = [(line, record.replace("%", "")) for line, record in table.records]
    return replace(table, records=records).numbers(columns), "%"


def _has_percentages(record: str, columns: list[int]) -> bool:
    cells = record.split("\t")
    return all(cells[column].rstrip().endswith("%") for column in columns)


def weights_of(batches: Sequence[Spectra]) -> Floats | None:
    """Join the batches' weights, with 1 for each spectrum that has none. Return None if none has any."""
    if all(batch.weights is None for batch in batches):
        return None
    return np.concatenate([np.ones(len(batch.names)) if batch.weights is None else batch.weights for batch in batches])


def write_spectra(path: Path, batches: Sequence[Spectra]) -> None:
    """Write a spectrum a row, each with its unit. All must share their wavelengths."""
    condition_keys = [key for key in CONDITION_KEYS if any(batch.conditions.get(key) for batch in batches)]
    wavelengths = [f"{nm:.10g}" for nm in batches[0].wavelength_nm]
    titles = ["name", "simulated", "unit", *condition_keys, *wavelengths]
    rows = _rows(batches, condition_keys)
    weights = weights_of(batches)
    if weights is not None:
        titles.insert(1, _WEIGHT_KEY)
        rows = ([name, weight, *rest] for (name, *rest), weight in zip(rows, weights.tolist(), strict=True))
    write_table(path, titles, rows)


def _rows(batches: Sequence[Spectra], condition_keys: list[str]) -> Iterator[list[object]]:
    unit_by_kind = {"reflectance": f"reflectance {FRACTION.words}", "relative": RELATIVE.words}
    for batch in batches:
        unit = batch.unit or unit_by_kind[batch.kind]
        conditions = [batch.conditions.get(key) for key in condition_keys]
        for name, values in zip(batch.names, batch.values, strict=True):
            yield [name, batch.simulated, unit, *conditions, *values.tolist()]
