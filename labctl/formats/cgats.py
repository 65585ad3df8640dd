"""CGATS.17 and Argyll's dialects of it: .sp, .ti3 and .ccss."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..spectrum import Floats
from .headings import first_of, wavelength_in
from .lists import numbers_in
from .sheets import Sheet
from .spectra import RawSpectra, Spectra
from .spectra_table import check_distinct, default_name
from .units import FRACTION, PERCENT, REFLECTANCE, UNSTATED, Unit, given_unit

_RECOGNISED_WITHIN_CHARACTERS = 100_000
_TOKEN = re.compile(r'"((?:[^"]|"")*)"|(#.*)|([^\s"]+)')
_ARGYLL_UNITS = {"EMISSION": given_unit("mW/sr/m2/nm"), "AMBIENT": given_unit("mW/m2/nm")}
_ARGYLL_FILES_OF_LIGHTS = ("SPECT", "CCSS", "CMF")
_KIND_KEYS = ("MEAS_TYPE", "QUANTITY", "SPECTRUM_TYPE", "MEASUREMENT_TYPE", "MEASUREMENT_MODE", "DEVICE_CLASS")
_NAME_FIELDS = ("SAMPLE_NAME", "SAMPLE_ID1", "SAMPLE_LOC", "SAMPLE_ID", "SAMPLEID")

_NumberedLine = tuple[int, str]
_DataSet = tuple[int, list[str]]
"""A line's number, and a value for each field. CGATS calls a table's row a set."""


class _CgatsTable(NamedTuple):
    keywords: dict[str, str]
    fields: list[str]
    sets: list[_DataSet]


def is_cgats(sheet: Sheet) -> bool:
    return "BEGIN_DATA_FORMAT" in sheet.text[:_RECOGNISED_WITHIN_CHARACTERS]


def read_cgats(sheet: Sheet) -> list[RawSpectra]:
    """Read each of a file's tables that has spectral fields."""
    file_type = sheet.text.split(maxsplit=1)[0].upper()
    batches = []
    for table in _tables(sheet):
        batches += _read_table(sheet, table, file_type)
    return batches


def _read_table(sheet: Sheet, table: _CgatsTable, file_type: str) -> list[RawSpectra]:
    """Read a table that has a field for each wavelength, or else pairs of fields for a wavelength and its value."""
    nm_by_column = _wavelength_fields(table.fields)
    columns = list(nm_by_column) or _paired_columns(table.fields)
    if not table.sets or not columns:
        return []
    values = _numbers(sheet, table, columns)
    names = _names(sheet, table)
    unit = _unit(sheet, file_type, table.keywords, last_field=table.fields[columns[-1]])
    conditions = {}
    if "MEASUREMENT_GEOMETRY" in table.keywords:
        conditions["geometry"] = table.keywords["MEASUREMENT_GEOMETRY"]

    def batch(names: list[str], wavelength_nm: Floats, values: Floats) -> RawSpectra:
        return RawSpectra(Spectra(names, wavelength_nm, values, read_as="CGATS", conditions=conditions), unit)

    if nm_by_column:
        named_nm = list(nm_by_column.values())
        check_distinct(sheet, named_nm, lambda index: f"spectral field {index + 1}")
        return [batch(names, _unrounded_nm(sheet, table.keywords, np.array(named_nm)), values)]
    if len(columns) == 2:  # one pair, and so a set for each wavelength
        check_distinct(sheet, values[:, 0].tolist(), lambda index: f"line {table.sets[index][0]}")
        return [batch([sheet.path.stem], values[:, 0], values[None, :, 1])]
    return [batch([name], row[::2], row[None, 1::2]) for name, row in zip(names, values, strict=True)]


def _wavelength_fields(fields: list[str]) -> dict[int, float]:
    """Find the wavelength of each field like SPECTRAL_NM_380, by its column."""
    nm_by_column = {}
    for column, field in enumerate(fields):
        nm = wavelength_in(field)
        if nm and not field.isdecimal():
            nm_by_column[column] = nm
    return nm_by_column


def _paired_columns(fields: list[str]) -> list[int]:
    """List each SPECTRAL_NM column, and the column of values after it."""
    columns = []
    for column, field in enumerate(fields[:-1]):
        if field == "SPECTRAL_NM":
            columns += [column, column + 1]
    return columns


def _numbers(sheet: Sheet, table: _CgatsTable, columns: list[int]) -> Floats:
    rows = []
    for line, cells in table.sets:
        rows.append(numbers_in([cells[column] for column in columns], f"{sheet.name}, line {line}"))
    return np.array(rows)


def _names(sheet: Sheet, table: _CgatsTable) -> list[str]:
    if field := first_of(_NAME_FIELDS, table.fields):
        column = table.fields.index(field)
        return [cells[column] for _, cells in table.sets]
    count = len(table.sets)
    return [default_name(sheet.path.stem, number, count) for number in range(1, count + 1)]


def _tokens(line: str) -> list[str]:
    return [quoted.replace('""', '"') or bare for quoted, comment, bare in _TOKEN.findall(line) if not comment]


def _tables(sheet: Sheet) -> Iterator[_CgatsTable]:
    """Yield each table in turn. Keywords and fields hold for later tables too."""
    keywords: dict[str, str] = {}
    fields: list[str] = []
    lines = enumerate(sheet.text.split("\n"), 1)
    for _, line in lines:
        match _tokens(line):
            case ["BEGIN_DATA_FORMAT"]:
                block = _take_block(sheet, lines, "END_DATA_FORMAT")
                fields = [field.upper() for _, text in block for field in _tokens(text)]
            case ["BEGIN_DATA"]:
                sets = _sets(_take_block(sheet, lines, "END_DATA"), len(fields))
                _check_sets(sheet, sets, len(fields), keywords.pop("NUMBER_OF_SETS", ""))
                yield _CgatsTable(keywords, fields, sets)
            case [keyword, *words]:
                keywords[keyword.upper()] = " ".join(words)


def _take_block(sheet: Sheet, lines: Iterator[_NumberedLine], end: str) -> list[_NumberedLine]:
    """Take lines up to the keyword `end`, and return those that are neither empty nor comments."""
    block: list[_NumberedLine] = []
    for number, line in lines:
        if line.strip() == end:
            return block
        if _tokens(line):
            block.append((number, line))
    raise InputError(f"{sheet.name} is cut short: it has no {end}. Export it again.")


def _sets(lines: list[_NumberedLine], field_count: int) -> list[_DataSet]:
    """Split lines into sets. Names between tabs may lack their quotes, and a set may run over several lines."""
    sets: list[_DataSet] = []
    for number, line in lines:
        cells = [cell.strip().strip('"') for cell in line.rstrip().split("\t")]
        if len(cells) != field_count:
            cells = _tokens(line)
        if sets and len(sets[-1][1]) < field_count:
            sets[-1][1].extend(cells)
        else:
            sets.append((number, cells))
    return sets


def _check_sets(sheet: Sheet, sets: list[_DataSet], field_count: int, stated_count: str) -> None:
    for number, cells in sets:
        if len(cells) != field_count:
            raise InputError(
                f"{sheet.name}, line {number} does not have a value for each of {field_count} fields. Correct it."
            )
    if stated_count.isdecimal() and float(stated_count) != len(sets):
        raise InputError(f"{sheet.name} has {len(sets)} sets, and NUMBER_OF_SETS says {stated_count:.20}. Correct one.")


def _unrounded_nm(sheet: Sheet, keywords: dict[str, str], named_nm: Floats) -> Floats:
    """Recover the true wavelengths from the stated range. Argyll names a band at 383.33 nm SPEC_383."""
    if "SPECTRAL_START_NM" not in keywords or "SPECTRAL_END_NM" not in keywords:
        return named_nm
    ends = [keywords["SPECTRAL_START_NM"], keywords["SPECTRAL_END_NM"]]
    first_nm, last_nm = numbers_in(ends, f"{sheet.name}: its range")
    even_nm = np.asarray(np.linspace(first_nm, last_nm, len(named_nm)))
    return even_nm if np.abs(even_nm - named_nm).max() < 1 else named_nm


def _unit(sheet: Sheet, file_type: str, keywords: dict[str, str], last_field: str) -> Unit:
    """Work out a table's unit. CGATS is for reflectances unless it says otherwise.

    Argyll's SPECTRAL_NORM is the value of a perfect white.
    """
    kind = " ".join(keywords.get(key, "") for key in _KIND_KEYS).upper()
    (norm,) = numbers_in([keywords.get("SPECTRAL_NORM", "0")], f"{sheet.name}: SPECTRAL_NORM")
    if re.search("TRANSMI|ABSORB|SENSITIV", kind):
        raise InputError(
            f"{sheet.name} is of type {kind.strip()}, and labctl reads lights and reflectances. Give those."
        )
    says_light = re.search("EMISSI|AMBIENT|DISPLAY|RADIANCE|ENERGY|POWER", kind)
    if says_light or (file_type in _ARGYLL_FILES_OF_LIGHTS and "REFL" not in kind):
        return _ARGYLL_UNITS.get(keywords.get("MEAS_TYPE", ""), UNSTATED) if norm == 1 else UNSTATED
    if norm > 0:
        return Unit("reflectance", 1 / norm, f"reflectances out of {norm:g}")
    if "PCT" in last_field or file_type == "CTI3":
        return PERCENT
    return FRACTION if "DEC" in last_field else REFLECTANCE
