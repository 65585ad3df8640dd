"""Samples: reflectances in any format, or a table of `name`, `L`, `a` and `b`."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..light.surfaces import cielabs
from ..spectrum import Floats, Reflectance
from .headings import first_of, heading
from .reader import MOST_SAMPLES, read_batches
from .sheets import Dialect
from .spectra import CONDITION_KEYS
from .spectra_table import NAME_KEYS
from .tables import NoTableError, Table, naming_file, read_table

_LAB = ["l", "a", "b"]
_VIEWING_KEYS = ("viewing", "illuminant", "observer_deg", "observer_angle")
_TITLED_ILLUMINANT = re.compile(r"(?i)[#\s]*illuminant[\s:=]+([\w/-]+)")
_HIGHEST_L = 150
"""A fluorescent white can pass 100."""
_LARGEST_A_OR_B = 250


@dataclass(frozen=True)
class Samples:
    """A file's samples, in its order."""

    names: list[str]
    lab: Floats
    """A row of L*, a* and b* for each. From reflectances, under D65 for the 10-degree observer."""
    reflectances: list[Reflectance]
    """One for each, or none if the file has only CIELAB."""
    simulated: bool
    read_as: str
    conditions: list[Mapping[str, str]]
    """For each, what the file states of `specular`, `geometry`, `aperture`, `uv`, and CIELAB's `viewing`."""


def read_samples(
    path: str | os.PathLike[str],
    unit: str | None = None,
    *,
    separator: str | None = None,
    decimal_mark: str | None = None,
    sheet: str | None = None,
) -> Samples:
    """Read samples as reflectances or, if the file has none, as CIELAB. `unit` is "percent" or "fraction"."""
    file = Path(path).expanduser()
    dialect = Dialect(separator, decimal_mark, sheet)
    try:
        batches = read_batches(file, unit, dialect, reflectances=True)
    except NoTableError:
        return _read_lab(file, dialect)
    _check_count(file, sum(len(batch.names) for batch in batches))
    reflectances = [reflectance for batch in batches for reflectance in batch.reflectances()]
    with naming_file(file):
        lab = cielabs(reflectances)
    simulated = any(batch.simulated for batch in batches)
    conditions = [batch.conditions for batch in batches for _ in batch.names]
    names = [reflectance.name for reflectance in reflectances]
    return Samples(names, lab, reflectances, simulated, batches[0].read_as, conditions)


def check_viewing(viewing: str) -> None:
    """Refuse CIELAB that is stated to be for another illuminant or observer than labctl's."""
    if re.sub(r"(?i)cie|d65|1964|10|deg(rees?)?|\W", "", viewing):
        raise InputError(
            f"its CIELAB is for {viewing[:30]}, and the library's is for D65 and 10 degrees. One cannot be turned into "
            "the other: export the reflectances, or CIELAB for D65/10."
        )


def _check_count(path: Path, count: int) -> None:
    if count > MOST_SAMPLES:
        raise InputError(f"{path.name} has {count:,} samples, over the limit of {MOST_SAMPLES:,}. Split it.")


def _keys(cells: list[str]) -> list[str]:
    """Put titles in their standard spelling, in which "CIE L*", "LAB_L", "L*(D65)" and "Lstar" are l."""
    return [re.sub(r"^(?:cie_?)?(?:lab_)?([lab])(?:_?star)?(?:_d65)?$", r"\1", heading(cell)) for cell in cells]


def _is_lab_header(cells: list[str]) -> bool:
    return set(_LAB) <= set(_keys(cells))


def _read_lab(path: Path, dialect: Dialect) -> Samples:
    """Read a table of CIELAB. Without a column headed as names, the first holds them."""
    table = read_table(path, _is_lab_header, "wavelengths, or the columns L, a and b", dialect, most_rows=MOST_SAMPLES)
    _check_count(path, len(table.records))
    keys = _keys(table.titles)
    if not table.records or any(keys.count(key) > 1 for key in _LAB):
        raise InputError(f"{table.sheet.name} should have L, a and b once each, and a row for each sample.")
    lab = table.numbers([keys.index(key) for key in _LAB])
    _check_lab(table, lab)
    name_key = first_of(NAME_KEYS, keys)
    names = table.texts(name_key) if name_key or keys[0] in _LAB else table.column(0)
    names = [name or table.where(line) for name, (line, _) in zip(names, table.records, strict=True)]
    return Samples(names, lab, [], table.is_simulated, table.read_as, _conditions(table))


def _check_lab(table: Table, lab: Floats) -> None:
    """Refuse CIELAB that no surface has."""
    lines = [line for line, _ in table.records]
    has_wrong_l = (lab[:, 0] < 0) | (lab[:, 0] > _HIGHEST_L)
    if has_wrong_l.any():
        row = has_wrong_l.argmax()
        raise InputError(f"{table.place(lines[row])}: L is {lab[row, 0]:g}. Give CIELAB, with L from 0 to 100.")
    is_too_vivid = np.abs(lab[:, 1:]).max(axis=1) > _LARGEST_A_OR_B
    if is_too_vivid.any():
        row = is_too_vivid.argmax()
        raise InputError(f"{table.place(lines[row])}: no surface has such an a or b. Correct it.")


def _conditions(table: Table) -> list[Mapping[str, str]]:
    """Collect what the table states of how each row was measured, and of its illuminant and observer."""
    illuminants = []
    for _, remark in table.remarks:
        if titled := _TITLED_ILLUMINANT.match(remark):
            illuminants.append(titled[1])
    stated = {key: table.texts(key) for key in CONDITION_KEYS}
    viewing_by_row = zip(*(table.texts(key) for key in _VIEWING_KEYS), strict=True)
    stated["viewing"] = [" ".join([*illuminants, *cells]).strip() for cells in viewing_by_row]
    return [{key: cells[row] for key, cells in stated.items() if cells[row]} for row in range(len(table.records))]
