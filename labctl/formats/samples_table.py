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
from .spectra_table import NAME_KEYS
from .tables import NoTableError, naming, read_table

_LAB = ["l", "a", "b"]
_VIEWING_KEYS = ("viewing", "illuminant", "observer_deg", "observer_angle")
_TITLED_ILLUMINANT = re.compile(r"(?i)[#\s]*illuminant[\s:=]+([\w/-]+)")
_LIGHTEST = 150
"""A fluorescent white can pass 100."""
_MOST_VIVID = 250


@dataclass(frozen=True)
class Samples:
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
    """`unit` is "percent" or "fraction". A file with both reflectances and CIELAB is read by its reflectances."""
    file, dialect = Path(path).expanduser(), Dialect(separator, decimal_mark, sheet)
    try:
        batches = read_batches(file, unit, dialect, reflectances=True)
    except NoTableError:
        return _read_lab(file, dialect)
    _check_count(file, sum(len(batch.names) for batch in batches))
    reflectances = [each for batch in batches for each in batch.reflectances()]
    with naming(file):
        lab = cielabs(reflectances)
    simulated = any(batch.simulated for batch in batches)
    conditions = [batch.conditions for batch in batches for _ in batch.names]
    return Samples([each.name for each in reflectances], lab, reflectances, simulated, batches[0].read_as, conditions)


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
    """ "CIE L*", "LAB_L", "L*(D65)" and "Lstar" are l."""
    return [re.sub(r"^(?:cie_?)?(?:lab_)?([lab])(?:_?star)?(?:_d65)?$", r"\1", heading(cell)) for cell in cells]


def _read_lab(path: Path, dialect: Dialect) -> Samples:
    table = read_table(
        path,
        lambda cells: {*_LAB} <= {*_keys(cells)},
        "wavelengths, or the columns L, a and b",
        dialect,
        most_rows=MOST_SAMPLES,
    )
    _check_count(path, len(table.records))
    keys = _keys(table.titles)
    if not table.records or any(keys.count(key) > 1 for key in _LAB):
        raise InputError(f"{table.sheet.name} should have L, a and b once each, and a row for each sample.")
    lab = table.numbers([keys.index(key) for key in _LAB])
    for row in np.flatnonzero((lab[:, 0] < 0) | (lab[:, 0] > _LIGHTEST)):
        raise InputError(
            f"{table.place(table.records[row][0])}: L is {lab[row, 0]:g}. Give CIELAB, with L from 0 to 100."
        )
    for row in np.flatnonzero(np.abs(lab[:, 1:]).max(axis=1) > _MOST_VIVID):
        raise InputError(f"{table.place(table.records[row][0])}: no surface has such an a or b. Correct it.")
    named = first_of(NAME_KEYS, keys)
    names = table.texts(named) if named or keys[0] in _LAB else table.column(0)
    names = [name or table.where(line) for name, (line, _) in zip(names, table.records, strict=True)]
    stated = {key: table.texts(key) for key in ("specular", "geometry", "aperture", "uv")}
    titled = [found[1] for _, remark in table.remarks if (found := _TITLED_ILLUMINANT.match(remark))]
    by_row = zip(*map(table.texts, _VIEWING_KEYS), strict=True)
    stated["viewing"] = [" ".join([*titled, *cells]).strip() for cells in by_row]
    conditions: list[Mapping[str, str]] = [
        {key: cells[row] for key, cells in stated.items() if cells[row]} for row in range(len(names))
    ]
    return Samples(names, lab, [], table.is_simulated, table.read_as, conditions)
