"""Reading runs. An HDF5 file that is behind its journal, or broken, is made again in memory."""

import io
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..errors import DamagedFileError, InputError
from ..files import replacing, set_aside
from ..study.folder import STUDY_FILE
from . import hdf5
from .columns import Table, read_columns
from .fullest import HDF5_ERRORS, last_event_in, read_journal
from .inventory import DAMAGED, Inventory, StoredRun, stored_run
from .journal import Journal
from .runfolder import HDF5_FILE, JOURNAL_FILE, RUNS_FOLDER
from .seal import is_broken, seal
from .upgrades import open_hdf5

GROUPS = [
    *("schedule", "phases", "trials", "switches", "readings", "sweep", "lights/test", "lights/reference"),
    *("notes", "voids", "unvoids", "gaps", "checks", "rejections", "screening", "room_lights", "samples"),
    *("stimuli", "shown_samples", "displays", "conditions", "presentations", "responses"),
    *("ladders", "adjustments", "settings", "setting_lights"),
]
"""Every group that `hdf5.write` may make. Only these are read."""


@dataclass(frozen=True)
class Run:
    """The file's attributes, and its groups as columns by name: `run.tables["trials"]["rating"]`."""

    attrs: dict[str, Any]
    study: dict[str, Any]
    rig: dict[str, Any]
    tables: dict[str, Table]


def export(run: Path) -> None:
    """Write a run's HDF5 file from its journal, unless the file holds more than the journal."""
    with read_journal(run) as journal:
        if journal.path.name != JOURNAL_FILE:
            return
        file = run / HDF5_FILE
        if file.is_file() and not last_event_in(file):  # it is damaged, and may yet hold more
            set_aside([file])
        with replacing(file) as draft:
            write_hdf5(journal, draft)


def write_hdf5(journal: Journal, path: Path) -> None:
    hdf5.write(journal, path)
    seal(path)


def is_study(path: Path) -> bool:
    return (path / RUNS_FOLDER).is_dir() or (path / STUDY_FILE).is_file()


def read_runs(inventory: Inventory, *, with_sweeps: bool = False) -> list[Run]:
    """Read a study's runs, and add any that proves damaged to the inventory's unused. Sweeps can be large."""
    runs = []
    for stored in inventory.runs:
        if stored.start.job == "sweep" and not with_sweeps:
            continue
        try:
            runs.append(_read_stored(stored))
        except DamagedFileError:
            inventory.unused[stored.folder.name] = DAMAGED
    return runs


def read_run(path: Path) -> Run:
    """Read a run, given its folder or its HDF5 file."""
    file = path / HDF5_FILE if path.is_dir() else path
    is_run_folder = file.with_name(JOURNAL_FILE).exists() or last_event_in(file)
    if file.name == HDF5_FILE and is_run_folder:
        stored = stored_run(file.parent)
        if stored:
            return _read_stored(stored)
    try:
        if is_broken(file):
            raise InputError(f"{file} is damaged, or is not a labctl run. Give a run's HDF5 file or folder.")
        return _read(file)
    except HDF5_ERRORS as error:
        raise InputError(f"{file} is not a labctl run. Give a run's HDF5 file or folder.") from error


def _read_stored(stored: StoredRun) -> Run:
    """Read a run's HDF5 file if that is sound and up to date, or else one made from its journal in memory."""
    file = stored.folder / HDF5_FILE
    with suppress(*HDF5_ERRORS):
        if stored.in_hdf5 >= stored.last_event and not is_broken(file):
            run = _read(file)
            if not _lacks_its_doubts(run, stored):
                return run
    rebuilt = io.BytesIO()
    with read_journal(stored.folder) as journal:
        hdf5.write(journal, rebuilt)
    return _read(rebuilt)


def _lacks_its_doubts(run: Run, stored: StoredRun) -> bool:
    """Say whether a file from before the column `doubt` counts ratings that its own events put in doubt.

    Release 0.1.0 wrote such files, and only their events can tell.
    """
    if "trials" not in run.tables or "doubt" in run.tables["trials"]:
        return False
    session = stored.session()
    if session is None:
        return False
    _, playlist = session
    return bool(playlist.doubts)


def _read(source: Path | IO[bytes]) -> Run:
    with open_hdf5(source) as file:
        attrs = {name: np.asarray(value).item() for name, value in file.attrs.items()}
        tables = {name: read_columns(file[name]) for name in GROUPS if name in file}
        study = json.loads(file["setup/study_json"][()])
        rig = json.loads(file["setup/rig_json"][()])
        return Run(attrs, study, rig, tables)
