"""The versions of the stored formats, and the steps that bring an older file up to date as it is read.

To change a format, add one function to its table below, under the version that the function upgrades from. That also
raises the version that new files are given. Then add an archive to tests/stored/.
"""

import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

from ..errors import InputError
from . import version_1

StepT = TypeVar("StepT")
EventUpgrade = Callable[[dict[str, Any]], None]
"""Changes one event's JSON in place. It cannot add or drop an event, or change its type, by which events are found."""
Hdf5Upgrade = Callable[[Any], None]
"""Changes an h5py.File in place. It is given a copy in memory, and leaves the stored events to the journal's steps."""


@dataclass(frozen=True)
class StoredFormat(Generic[StepT]):
    """A kind of file, with the steps that lead from each of its versions to the next."""

    upgrades: dict[int, StepT]
    """By the version that each step starts from."""

    @property
    def version(self) -> int:
        """The version that labctl writes."""
        return len(self.upgrades) + 1

    def steps_from(self, version: int) -> list[StepT]:
        """List the steps that a file of this version needs, in order. A current file needs none."""
        return [self.upgrades[start] for start in sorted(self.upgrades) if start >= version]


EventFormat = StoredFormat[EventUpgrade]

JOURNAL_FORMAT: EventFormat = StoredFormat(upgrades={1: version_1.upgrade_run_event})
LEDGER_FORMAT: EventFormat = StoredFormat(upgrades={1: version_1.upgrade_ledger_entry})
HDF5_FORMAT: StoredFormat[Hdf5Upgrade] = StoredFormat(upgrades={1: version_1.upgrade_hdf5})


def upgrade_event(data: str, steps: list[EventUpgrade]) -> str:
    """Take an event's JSON through the steps."""
    event = json.loads(data)
    for step in steps:
        step(event)
    return json.dumps(event, ensure_ascii=False, separators=(",", ":"))


@contextmanager
def open_hdf5(source: Path | IO[bytes]) -> Iterator[Any]:
    """Open a run's HDF5 file to read, in the current format. An older file is upgraded in memory, and not changed."""
    import h5py

    with h5py.File(source, "r", locking=False) as file:
        version = int(file.attrs["format_version"])
        if version > HDF5_FORMAT.version:
            raise InputError(f"{source} has format {version}, from a later labctl. Upgrade.")
        steps = HDF5_FORMAT.steps_from(version)
        if not steps:
            yield file
            return
    with h5py.File(_copy_in_memory(source), "r+") as copy:
        for step in steps:
            step(copy)
        copy.attrs["format_version"] = HDF5_FORMAT.version
        yield copy


def _copy_in_memory(source: Path | IO[bytes]) -> io.BytesIO:
    if isinstance(source, Path):
        return io.BytesIO(source.read_bytes())
    source.seek(0)
    return io.BytesIO(source.read())
