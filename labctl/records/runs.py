"""Reading runs. An HDF5 file that is behind its journal, or broken, gives way to the journal."""

import io
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..files import replacing
from ..study.folder import STUDY_FILE
from . import hdf5
from .journal import Journal
from .runfolder import HDF5_FILE, JOURNAL_FILE, RUNS_FOLDER, is_sweep, run_folders, start_of

Table = dict[str, NDArray[Any]]
GROUPS = ["schedule", "phases", "trials", "switches", "readings", "sweep", "lights/test", "lights/reference"]
GROUPS += ["notes", "voids", "gaps", "checks", "rejections", "screening", "room_lights", "samples"]
GROUPS += ["stimuli", "shown_samples", "displays"]


@dataclass(frozen=True)
class Run:
    """The file's attributes, and its groups as columns by name: `run.tables["trials"]["rating"]`."""

    attrs: dict[str, Any]
    study: dict[str, Any]
    rig: dict[str, Any]
    tables: dict[str, Table]


def export(run: Path) -> None:
    with Journal(run / JOURNAL_FILE) as journal, replacing(run / HDF5_FILE) as draft:
        hdf5.write(journal, draft)


def is_study(path: Path) -> bool:
    return (path / RUNS_FOLDER).is_dir() or (path / STUDY_FILE).is_file()


def read_runs(study: Path, *, with_sweeps: bool = False) -> list[Run]:
    """Sweeps can be large, and hold no ratings."""
    runs = [run for run in run_folders(study) if with_sweeps or not is_sweep(run)]
    return [read_run(run) for run in runs if (run / HDF5_FILE).exists() or start_of(run)]


def read_run(path: Path) -> Run:
    """Given its folder or its HDF5 file."""
    file = path / HDF5_FILE if path.is_dir() else path
    journal_path = file.with_name(JOURNAL_FILE)
    if file.name != HDF5_FILE or not journal_path.exists():
        try:
            return _read(file)
        except (OSError, KeyError) as error:
            raise InputError(f"{file} is not a labctl run. Give a run's HDF5 file or folder.") from error
    with Journal(journal_path) as journal:
        with suppress(OSError, KeyError):
            run = _read(file)
            if run.attrs["last_event"] >= journal.last_number():
                return run
        rebuilt = io.BytesIO()
        hdf5.write(journal, rebuilt)
    return _read(rebuilt)


def _read(source: Path | IO[bytes]) -> Run:
    with h5py.File(source, "r", locking=False) as file:
        attrs = {name: np.asarray(value).item() for name, value in file.attrs.items()}
        if attrs["format_version"] > hdf5.FORMAT_VERSION:
            raise InputError(f"{source} has format {attrs['format_version']}, from a later labctl. Upgrade.")
        tables = {name: {key: _values(column) for key, column in file[name].items()} for name in GROUPS if name in file}
        study, rig = (json.loads(file[f"setup/{name}_json"][()]) for name in ("study", "rig"))
        return Run(attrs, study, rig, tables)


def _values(column: Any) -> NDArray[Any]:
    values = np.asarray(column[()])
    # HDF5's strings hold no NUL, and one call decodes them several times faster than asstr does.
    return np.array(b"\0".join(values.tolist()).decode().split("\0")) if values.dtype.kind == "O" else values
