"""CGATS.17 and Argyll's dialects of it: .sp, .ti3 and .ccss."""

import re
from collections.abc import Iterator

import numpy as np

from ..errors import InputError
from ..spectrum import Floats
from .headings import wavelength_in
from .lists import numbers_in
from .sheets import Sheet
from .spectra import Found, Spectra
from .spectra_table import check_distinct
from .units import FRACTION, PERCENT, REFLECTANCE, UNSTATED, Unit, given_unit

_TOKEN = re.compile(r'"((?:[^"]|"")*)"|(#.*)|([^\s"]+)')
_ARGYLL_UNITS = {"EMISSION": given_unit("mW/sr/m2/nm"), "AMBIENT": given_unit("mW/m2/nm")}
_ARGYLL_LIGHTS = ("SPECT", "CCSS", "CMF")
_KIND_KEYS = ("MEAS_TYPE", "QUANTITY", "SPECTRUM_TYPE", "MEASUREMENT_TYPE", "MEASUREMENT_MODE", "DEVICE_CLASS")
_NAME_FIELDS = ("SAMPLE_NAME", "SAMPLE_ID1", "SAMPLE_LOC", "SAMPLE_ID", "SAMPLEID")

Set = tuple[int, list[str]]
"""A line's number, and a value for each field."""


def is_cgats(sheet: Sheet) -> bool:
    return "BEGIN_DATA_FORMAT" in sheet.text[:100_000]


def read_cgats(sheet: Sheet) -> list[Found]:
    """Every table in it that has spectral fields."""
    found, flavour = [], sheet.text.split(maxsplit=1)[0].upper()
    for keys, fields, sets in _tables(sheet):
        at_nm = {c: nm for c, field in enumerate(fields) if not field.isdecimal() and (nm := wavelength_in(field))}
        pairs = [c for c, field in enumerate(fields[:-1]) if field == "SPECTRAL_NM"]
        if not sets or not (at_nm or pairs):
            continue
        columns = [*at_nm] or [c for pair in pairs for c in (pair, pair + 1)]
        values = np.array([numbers_in([row[c] for c in columns], f"{sheet.name}, line {line}") for line, row in sets])
        named = next((fields.index(field) for field in _NAME_FIELDS if field in fields), None)
        stem = sheet.path.stem
        names = [
            row[named] if named is not None else stem + f" {n}" * (len(sets) > 1) for n, (_, row) in enumerate(sets, 1)
        ]
        unit = _unit(sheet, flavour, keys, fields[columns[-1]])
        if at_nm:
            check_distinct(sheet, [*at_nm.values()], lambda index: f"spectral field {index + 1}")
            batches = [(names, _unrounded(sheet, keys, np.array([*at_nm.values()])), values)]
        elif len(pairs) == 1:  # a set for each wavelength
            check_distinct(sheet, values[:, 0].tolist(), [f"line {line}" for line, _ in sets].__getitem__)
            batches = [([stem], values[:, 0], values[None, :, 1])]
        else:
            batches = [([name], row[::2], row[None, 1::2]) for name, row in zip(names, values, strict=True)]
        conditions = {"geometry": keys["MEASUREMENT_GEOMETRY"]} if "MEASUREMENT_GEOMETRY" in keys else {}
        found += [Found(Spectra(*batch, read_as="CGATS", conditions=conditions), unit) for batch in batches]
    return found


def _tokens(line: str) -> list[str]:
    return [quoted.replace('""', '"') or bare for quoted, comment, bare in _TOKEN.findall(line) if not comment]


def _tables(sheet: Sheet) -> Iterator[tuple[dict[str, str], list[str], list[Set]]]:
    """Keywords and fields hold for later tables too."""
    keys, fields, lines = dict[str, str](), list[str](), enumerate(sheet.text.split("\n"), 1)

    def block(end: str) -> Iterator[tuple[int, str]]:
        for number, line in lines:
            if line.strip() == end:
                return
            if _tokens(line):
                yield number, line
        raise InputError(f"{sheet.name} is cut short: it has no {end}. Export it again.")

    for _, line in lines:
        match _tokens(line):
            case ["BEGIN_DATA_FORMAT"]:
                fields = [field.upper() for _, each in block("END_DATA_FORMAT") for field in _tokens(each)]
            case ["BEGIN_DATA"]:
                yield keys, fields, _sets(sheet, [*block("END_DATA")], len(fields), keys.pop("NUMBER_OF_SETS", ""))
            case [key, *words]:
                keys[key.upper()] = " ".join(words)


def _sets(sheet: Sheet, lines: list[tuple[int, str]], width: int, stated_count: str) -> list[Set]:
    """Names between tabs may lack their quotes, and a set may run over several lines."""
    rows = []
    for number, line in lines:
        cells = [cell.strip().strip('"') for cell in line.rstrip().split("\t")]
        rows.append((number, cells if len(cells) == width else _tokens(line)))
    sets: list[Set] = []
    for number, cells in rows:
        if sets and len(sets[-1][1]) < width:
            sets[-1][1].extend(cells)
        else:
            sets.append((number, cells))
    for number, cells in sets:
        if len(cells) != width:
            raise InputError(
                f"{sheet.name}, line {number} does not have a value for each of {width} fields. Correct it."
            )
    if stated_count.isdecimal() and float(stated_count) != len(sets):
        raise InputError(f"{sheet.name} has {len(sets)} sets, and NUMBER_OF_SETS says {stated_count:.20}. Correct one.")
    return sets


def _unrounded(sheet: Sheet, keys: dict[str, str], named_nm: Floats) -> Floats:
    """Argyll names a band at 383.33 nm SPEC_383."""
    if {"SPECTRAL_START_NM", "SPECTRAL_END_NM"} <= keys.keys():
        first_nm, last_nm = numbers_in([keys["SPECTRAL_START_NM"], keys["SPECTRAL_END_NM"]], f"{sheet.name}: its range")
        if np.abs((even_nm := np.linspace(first_nm, last_nm, len(named_nm))) - named_nm).max() < 1:
            return np.asarray(even_nm)
    return named_nm


def _unit(sheet: Sheet, flavour: str, keys: dict[str, str], field: str) -> Unit:
    """CGATS is for reflectances unless it says otherwise. Argyll's SPECTRAL_NORM is the value of a perfect white."""
    kind = " ".join(keys.get(key, "") for key in _KIND_KEYS).upper()
    (norm,) = numbers_in([keys.get("SPECTRAL_NORM", "0")], f"{sheet.name}: SPECTRAL_NORM")
    if re.search("TRANSMI|ABSORB|SENSITIV", kind):
        raise InputError(
            f"{sheet.name} is of type {kind.strip()}, and labctl reads lights and reflectances. Give those."
        )
    if re.search("EMISSI|AMBIENT|DISPLAY|RADIANCE|ENERGY|POWER", kind) or (
        flavour in _ARGYLL_LIGHTS and "REFL" not in kind
    ):
        return _ARGYLL_UNITS.get(keys.get("MEAS_TYPE", ""), UNSTATED) if norm == 1 else UNSTATED
    if norm > 0:
        return Unit("reflectance", 1 / norm, f"reflectances out of {norm:g}")
    return PERCENT if "PCT" in field or flavour == "CTI3" else FRACTION if "DEC" in field else REFLECTANCE
