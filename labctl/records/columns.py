"""Datasets that describe themselves, as every table of a run's HDF5 file has them."""

from collections.abc import Sequence
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

Table = dict[str, NDArray[Any]]
SINCE_START = "since the run's start"


def column(group: Any, name: str, values: Any, description: str, unit: str = "") -> None:
    """Add a dataset to a group, with its description and unit."""
    data = np.asarray(values)
    if data.dtype.kind == "U":
        data = data.astype(h5py.string_dtype())
    describe(group.create_dataset(name, data=data), description, unit)


def describe(dataset: Any, description: str, unit: str = "") -> None:
    dataset.attrs["description"] = description
    if unit:
        dataset.attrs["unit"] = unit


def attribute_columns(group: Any, rows: Sequence[Any], **descriptions: str) -> None:
    """Add a column for each named attribute of the rows. One whose name ends in _s is in seconds."""
    for name, description in descriptions.items():
        unit = "s" if name.endswith("_s") else ""
        column(group, name, [getattr(row, name) for row in rows], description, unit)


def read_columns(group: Any) -> Table:
    return {name: _values(dataset) for name, dataset in group.items()}


def _values(dataset: Any) -> NDArray[Any]:
    values = np.asarray(dataset[()])
    if values.dtype.kind != "O":
        return values
    # HDF5's strings hold no NUL, and one call decodes them several times faster than asstr does.
    return np.array(b"\0".join(values.tolist()).decode().split("\0"))


def rows_of(table: Table, keys: Sequence[str] | None = None) -> list[dict[str, Any]]:
    """Turn a table's columns, or those that are named, into rows."""
    columns = {key: table[key].tolist() for key in keys or table}
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
