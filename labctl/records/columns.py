"""Datasets that describe themselves, as every table of a run's HDF5 file has them."""

from collections.abc import Sequence
from typing import Any

import h5py
import numpy as np

SINCE_START = "since the run's start"


def column(group: Any, name: str, values: Any, description: str, unit: str = "") -> None:
    data = np.asarray(values)
    dataset = group.create_dataset(name, data=data.astype(h5py.string_dtype()) if data.dtype.kind == "U" else data)
    describe(dataset, description, unit)


def describe(dataset: Any, description: str, unit: str = "") -> None:
    dataset.attrs["description"] = description
    if unit:
        dataset.attrs["unit"] = unit


def fields(group: Any, rows: Sequence[Any], **descriptions: str) -> None:
    """A column for each named attribute of the rows."""
    for name, description in descriptions.items():
        column(group, name, [getattr(row, name) for row in rows], description, "s" if name.endswith("_s") else "")
