"""Datasets that describe themselves, as every table of a run's HDF5 file has them."""

from collections.abc import Sequence
from typing import Any

import h5py
import numpy as np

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
