"""A library's files for other programs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..analysis.tables import export
from ..errors import InputError
from ..files import check_new
from ..formats.tables import write_table
from ..messages.replies import Json
from ..records.samples import Sample
from .files import as_batches

_TABLES = (".csv", ".xlsx")
_COLUMNS = ("viewing", "srgb", "specular", "geometry", "aperture", "uv", "spots", "spread_de00", "source", "warning")


def write_lab(path: Path, rows: Sequence[Json]) -> Path:
    """Write the rows of `Library.rows` to a new table."""
    if path.suffix.casefold() not in _TABLES:
        raise InputError(f"CIELAB goes in a table. End the name of {path.name} with .csv or .xlsx.")
    check_new(path)
    write_table(path, ["name", "L", "a", "b", *_COLUMNS, "simulated"], map(_cells_of, rows))
    return path


def _cells_of(row: Json) -> list[Any]:
    lab = row["lab"] or [None, None, None]
    return [row["name"], *lab, *(row.get(key) for key in _COLUMNS), row["simulated"]]


def write_reflectances(path: Path, samples: Sequence[Sample]) -> Path:
    """Write the samples' reflectances to a new file, in the format that its suffix names."""
    if path.suffix.casefold() not in export.SUFFIXES["reflectances"]:
        raise InputError(f"End the name of {path.name} with .csv, .xlsx, .cxf or .spdx.")
    check_new(path)
    try:
        batches = as_batches(samples)
    except InputError as error:
        raise InputError(f"{error} Name the others, or add --lab.") from error
    at_nm = batches[0].wavelength_nm
    if path.suffix.casefold() == ".cxf" and (at_nm[0] > 400 or np.ptp(np.diff(at_nm)) > 1e-6):
        raise InputError("CxF needs even steps from 400 nm, and not all of those were measured. Name a .csv file.")
    source = export.ExportSource("The library", list, lambda: batches)
    return export.export(source, {"reflectances": path})["reflectances"].path
