"""Spectra in a table: a column for each wavelength, or a wavelength column and then a column for each spectrum."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..spectrum import Floats
from .headings import first_of, heading, is_wavelength_title, wavelength_in
from .large_tables import read_regular
from .sheets import Record, Sheet, cells_of
from .spectra import Found, Spectra
from .tables import NUMBER, Table, head_of, is_true, naming, table_of, table_under, unguarded, write_table
from .units import FRACTION, PERCENT, REFLECTANCE, RELATIVE, UNSTATED, Unit, stated_unit

NAME_KEYS = ("name", "sample_name", "condition", "sample", "lamp", "light", "label", "title", "sample_id", "id")
CONDITION_KEYS = ("specular", "aperture", "uv")
_UNIT_KEYS = ("unit", "units", "quantity", "y_unit", "y_units")
_NOT_SPECTRA = ("index", "id", "no", "pixel", "row", "note", "notes", "remark", "remarks", "comment", "comments")
_NUMBERING = re.compile(r"(?<=[^\W\d]{2})([ _]?\d)\d+\b")
_BRACKETED = re.compile(r"[(\[].*[)\]]")
_LIKELY_NM = (100, 3000)
_FEWEST_WAVELENGTHS = 8
_WIDEST_USUAL_STEP_NM = 50
_LEADING_COLUMNS = 4
"""The wavelength column is among them."""


@dataclass(frozen=True)
class SpectraTable:
    table: Table
    wavelength_nm: Floats
    values: Floats
    names: list[str]
    """Empty where the table gives none."""
    labels: list[str]
    """The words that may give each spectrum's unit."""
    facts: dict[str, list[str]]
    """By heading, what the other columns or rows say of each spectrum."""

    def found(self, units: Sequence[Unit] | None = None, source: str = "a table") -> list[Found]:
        """Split where the unit or the conditions change."""
        table, count = self.table, len(self.values)
        remarks = "\n".join(record for _, record in table.remarks)
        if table.separator == " ":
            remarks = remarks.replace("\t", " ")
        stem = table.path.stem + f" {table.sheet.dialect.sheet}" * bool(table.sheet.dialect.sheet)
        names = [name or stem + f" {number}" * (count > 1) for number, name in enumerate(self.names, 1)]
        simulated = any(map(is_true, {*self.facts.get("simulated", ())}))
        conditions = zip(*(self.facts.get(key, [""] * count) for key in CONDITION_KEYS), strict=True)
        found, start = [], 0
        for (unit, stated), group in groupby(zip(units or self._units(remarks), conditions, strict=True)):
            rows = slice(start, start := start + len([*group]))
            known = {key: value for key, value in zip(CONDITION_KEYS, stated, strict=True) if value}
            spectra = Spectra(names[rows], self.wavelength_nm, self.values[rows], f"{source} with {table.read_as}")
            found.append(Found(replace(spectra, simulated=simulated, conditions=known, remarks=remarks), unit))
        return found

    def _units(self, remarks: str) -> list[Unit]:
        labels = [*zip(self.labels, *(self.facts[key] for key in _UNIT_KEYS if key in self.facts), strict=True)]
        stated = cache(lambda label: stated_unit(label, remarks))
        with naming(self.table.path):  # "lamp 12" says what "lamp 1" does, and is not searched again
            by_label = {each: stated(_NUMBERING.sub(r"\1", " ; ".join(each))) for each in dict.fromkeys(labels)}
        units = [by_label[each] for each in labels]
        if {"l", "a", "b"} <= self.facts.keys():
            units = [REFLECTANCE if unit == UNSTATED else unit for unit in units]
        if PERCENT in units and (self.values.max(axis=1) == 100).all():  # percent of the peak
            return [RELATIVE if unit == PERCENT else unit for unit in units]
        return units


def find_spectra(sheet: Sheet) -> SpectraTable | None:
    for separator in sheet.separators:
        head = head_of(sheet, separator)
        leading = [[*cells_of(record, _LEADING_COLUMNS + 1), *[""] * _LEADING_COLUMNS] for _, record in head]
        column, start, is_titled = _wavelength_column(leading)
        # A row of readings can look like a header, and a header is where a later column seems to start.
        for index, (_, record) in enumerate(() if is_titled else head[: start + (column > 0)]):
            if _heads_wavelengths(titles := cells_of(record)):
                regular = read_regular(sheet, separator, head, index, [*_wavelength_columns(titles)])
                return across(*regular) if regular else across(table_under(sheet, separator, index))
        if start < len(head):
            return _down(sheet, separator, column, start)
    return None


def _likely_nm(cell: str) -> float | None:
    found = wavelength_in(cell)
    return found if found and _LIKELY_NM[0] <= found <= _LIKELY_NM[1] else None


def _is_grid(found: Sequence[float]) -> bool:
    distinct = np.unique(found)
    return len(distinct) >= _FEWEST_WAVELENGTHS and bool(np.median(np.diff(distinct)) <= _WIDEST_USUAL_STEP_NM)


def _heads_wavelengths(cells: list[str]) -> bool:
    return len(cells) >= _FEWEST_WAVELENGTHS and _is_grid([nm for cell in cells if (nm := _likely_nm(cell))])


def _wavelength_column(leading: list[list[str]]) -> tuple[int, int, bool]:
    """Its place, its first record, and whether its title says so. That record is past the end if there is none."""
    candidates = []
    for column in range(_LEADING_COLUMNS):
        at_nm = {row: nm for row, cells in enumerate(leading) if (nm := _likely_nm(cells[column]))}
        start = next((row for row in at_nm if any(leading[row][column + 1 :])), None)
        if start is not None and _is_grid([*at_nm.values()]):
            above = [cells[column] for cells in leading[:start]]
            is_titled = any(map(is_wavelength_title, above))
            if is_titled or sum(map(str.isdecimal, above)) < _FEWEST_WAVELENGTHS:  # or it numbers the rows
                candidates.append((column, start, is_titled))
    return max(candidates, key=lambda each: each[2], default=(0, len(leading), False))


def _wavelength_columns(titles: list[str]) -> dict[int, float]:
    return {column: nm for column, title in enumerate(titles) if (nm := _likely_nm(title))}


def across(table: Table, numbers: Floats | None = None) -> SpectraTable:
    """A spectrum a row. `numbers` are the wavelengths' columns, if they have been read."""
    at_nm = _wavelength_columns(table.titles)
    if not at_nm or not table.records:
        raise InputError(f"{table.sheet.name} holds no spectra. Give a column for each wavelength, headed like 380.")
    first, last = min(at_nm), max(at_nm)

    def place(column: int) -> str:
        if table.title_lines:
            return f"line {table.title_lines[column]}"
        return f"line {table.header_line}, column {column + 1}"

    for column, title in enumerate(table.titles):
        is_at_an_end = column in (first - 1, last + 1) and re.fullmatch(r"\d\w{2,3}|nan", title, re.IGNORECASE)
        if column not in at_nm and (first < column < last or is_at_an_end):
            raise InputError(
                f"{table.sheet.name}: {place(column)} lies among the wavelengths, and is headed {title[:30]!r}. "
                "Head it like 380, or move it."
            )
    check_distinct(table.sheet, [*at_nm.values()], lambda index: place(first + index))
    facts = {key: table.column(c) for c, key in reversed([*enumerate(table.header)]) if c not in at_nm}
    if key := first_of(NAME_KEYS, table.header):
        names = facts[key]
    else:
        named = [table.column(c) for c in range(first) if table.header[c] not in ("simulated", *_UNIT_KEYS)]
        names = [" ".join(cells).strip() for cells in zip(*named, strict=True)] or [""] * len(table.records)
    if len(names) > 1:
        names = [name or table.where(line) for name, (line, _) in zip(names, table.records, strict=True)]
    # A row's own unit may stand beside its name, and all the rows' in a title or under the titles.
    of_columns = {table.units[c] + re.sub(r"^[^(\[]*", " ", table.titles[c]) for c in at_nm}
    if len({each for each in of_columns if each.strip()}) > 1:
        raise InputError(f"{table.sheet.name} gives its wavelengths' columns different units. Give them all one.")
    of_all = " ".join([*of_columns, *table.titles[: min(first, 1)]])
    values, mark = _values(table, [*at_nm]) if numbers is None else (numbers, "")
    labels = [f"{'' if 'unit' in facts else _unit_words(name)} {of_all} {mark}" for name in names]
    return SpectraTable(
        table, np.array([*at_nm.values()]), values, names, labels, _facts(table.remarks, len(names)) | facts
    )


def _unit_words(name: str) -> str:
    """In a row's name, only what stands in brackets."""
    return found[0] if (found := _BRACKETED.search(name)) else ""


def _facts(remarks: Sequence[Record], count: int) -> dict[str, list[str]]:
    """Lines such as "Unit: mW/m2/nm", which hold for every spectrum."""
    pairs = (re.split(r"\s*[\t:=：]\s*", record.strip("# \t"), maxsplit=1) for _, record in remarks)  # noqa: RUF001
    return {heading(pair[0]): [pair[1]] * count for pair in pairs if len(pair) == 2}


def _down(sheet: Sheet, separator: str, at: int, start: int) -> SpectraTable:
    """A spectrum a column, after the wavelengths in column `at`."""
    records = [*sheet.records(separator)]

    def is_data(record: Record) -> bool:
        """A row whose wavelength is mistyped or missing is one too, and so is named and not passed over."""
        cell, value, *_ = [*cells_of(record[1], at + 2)[at:], "", ""]
        return bool(_likely_nm(cell) or (re.match(r"\W?\d|nan$", cell, re.IGNORECASE) and NUMBER.fullmatch(value)))

    while start and is_data(records[start - 1]) and "\t" in records[start - 1][1].rstrip():
        start -= 1
    end = next(index for index in range(len(records), 0, -1) if is_data(records[index - 1]))
    width = len(cells_of(records[start][1]))
    above = [cells_of(record.removeprefix("#")) for _, record in records[:start]]
    title_row = _title_row(above, at, width, separator)
    titles = [""] * width if title_row is None else above[title_row]
    if title_row is not None and separator != ",":  # where a decimal comma cannot be the cause
        titles = titles + [""] * (width - len(titles))
    remarks = [record for index, record in enumerate(records) if index != title_row and not start <= index < end]
    table = table_of(sheet, separator, titles, records[start:end], remarks)
    if separator == "," and title_row is None and "." not in sheet.text and re.search(r",0\d", sheet.text):
        raise InputError(f"{sheet.name} seems to have decimal commas. If so, separate the columns with semicolons.")

    cells = [(line, cells_of(record + "\t.", at + 1)[at]) for line, record in table.records]
    at_nm = [_wavelength(table, line, at, cell) for line, cell in cells]
    check_distinct(table.sheet, at_nm, lambda index: f"line {cells[index][0]}")
    columns = _columns_of_spectra(table, at)
    values, mark = _values(table, columns)
    # A row as wide as the table says something of each spectrum, and is no remark about them all.
    rows = [record.split("\t") for _, record in remarks]
    wide = [[cell.strip() for cell in row] + [""] * len(titles) for row in rows if len(row) > at + 1]
    facts = {heading(row[at]): [row[c] for c in columns] for row in wide if len(cells_of("\t".join(row))) > columns[-1]}
    under = [row + [""] * len(titles) for row in (above[title_row + 1 :] if title_row is not None else [])]
    under = [row for row in under if not heading(row[at]) or is_wavelength_title(row[at])]
    labels = [" ; ".join([titles[c], *(row[c] for row in under), mark]) for c in columns]
    names = facts.get(first_of(NAME_KEYS[:2], [*facts]), [titles[c] for c in columns])
    facts = _facts(remarks, len(names)) | facts
    return SpectraTable(table, np.array(at_nm), values.T, [*map(unguarded, names)], labels, facts)


def _title_row(above: list[list[str]], at: int, width: int, separator: str) -> int | None:
    """The one that names the wavelengths, or else the last, if it fits and is not a named number."""
    fitting = [i for i, row in enumerate(above) if len(row) > at + 1 and (separator != " " or len(row) == width)]
    titled = [index for index in fitting if is_wavelength_title(above[index][at])]
    if titled:
        return titled[-2] if titled[-1] - 1 in titled else titled[-1]  # "nm" may start a row of units
    if not fitting or fitting[-1] < len(above) - 1 or len(above[-1]) < width:
        return None
    return None if width == at + 2 and above[-1][at] and NUMBER.fullmatch(above[-1][-1]) else fitting[-1]


def _wavelength(table: Table, line: int, column: int, cell: str) -> float:
    if not (nm := wavelength_in(cell) or table.number(line, column, cell)) or not _LIKELY_NM[0] <= nm <= 1e5:
        raise InputError(f"{table.place(line)}: {cell!r} is not a wavelength in nm. Correct or remove the row.")
    return nm


def check_distinct(sheet: Sheet, at_nm: Sequence[float], place: Callable[[int], str]) -> None:
    first: dict[float, int] = {}
    for index, nm in enumerate(at_nm):
        if first.setdefault(nm, index) != index:
            raise InputError(
                f"{sheet.name}: {nm:g} nm appears twice, in {place(first[nm])} and {place(index)}. Keep one."
            )


def _columns_of_spectra(table: Table, at: int) -> list[int]:
    """A column with no number at all holds remarks."""
    columns, first = [], table.records[0][1].split("\t")
    for column in range(at + 1, len(table.titles)):
        if is_wavelength_title(table.titles[column]):
            if table.column(column) != table.column(at):
                raise InputError(
                    f"{table.sheet.name} has two columns of wavelengths that differ. Give each its own file."
                )
        elif table.header[column] not in _NOT_SPECTRA and (
            NUMBER.fullmatch(first[column].strip()) or any(map(NUMBER.fullmatch, table.column(column)))
        ):
            columns.append(column)
    if not columns:
        raise InputError(f"{table.sheet.name} has wavelengths, and no column of numbers after them. Add the values.")
    return columns


def _values(table: Table, columns: list[int]) -> tuple[Floats, str]:
    """With a % if every cell has one, as Excel saves percentages."""
    if all("%" in record for _, record in table.records) and all(
        cells[column].endswith("%") for _, cells in table.rows for column in columns
    ):
        return replace(table, records=[(n, text.replace("%", "")) for n, text in table.records]).numbers(columns), "%"
    return table.numbers(columns), ""


def write_spectra(path: Path, batches: Sequence[Spectra]) -> None:
    """A spectrum a row, each with its unit. All share their wavelengths."""
    units = {"reflectance": f"reflectance {FRACTION.words}", "relative": RELATIVE.words}
    keys = [key for key in CONDITION_KEYS if any(each.conditions.get(key) for each in batches)]
    rows = (
        [
            name,
            each.simulated,
            each.unit or units[each.kind],
            *(each.conditions.get(key, "") for key in keys),
            *values.tolist(),
        ]
        for each in batches
        for name, values in zip(each.names, each.values, strict=True)
    )
    write_table(path, ["name", "simulated", "unit", *keys, *(f"{nm:.10g}" for nm in batches[0].wavelength_nm)], rows)
