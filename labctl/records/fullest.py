"""A run's events from whichever of its files holds most, and mending the journal from that.

Backups and sync programs can leave a journal that is cut short, missing, or beside an old write-ahead log. The HDF5
file holds the same events, so either can stand in for the other. Nothing here trusts a file's time.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import DamagedFileError, InputError
from .events import RunStarted, SweepPlanned
from .journal import Journal, restore, row_of_line
from .runfolder import HDF5_FILE, JOURNAL_FILE
from .seal import is_broken
from .upgrades import open_hdf5

_MOST_CHECKED_BYTES = 20_000_000  # a large sweep's file is checked only when it is read
HDF5_ERRORS = (OSError, KeyError, ValueError, RuntimeError, TypeError)
"""What h5py raises for a damaged file."""


class Fullest(NamedTuple):
    """The record of a run that holds most events."""

    journal: Journal
    problem: str
    """Why the journal on disk is not the one used. Empty if it is."""
    in_hdf5: int = 0
    """The number of the HDF5 file's last event, or 0 if that file is missing or damaged."""


@contextmanager
def open_fullest(run: Path) -> Iterator[Fullest]:
    """Open the fullest record in a run's folder, to read. Raise DamagedFileError if none of its files can be read."""
    path = run / JOURNAL_FILE
    with ExitStack() as exits:
        # The others are read first, so that a running job's journal is never found to be behind them.
        in_hdf5 = last_event_in(run / HDF5_FILE)
        without_log = None
        in_main_file = 0
        if path.with_name(f"{path.name}-wal").exists():
            with suppress(DamagedFileError):
                without_log = exits.enter_context(_opened(path, without_log=True))
                in_main_file = without_log.last_number()

        best = None
        problem = "damaged" if path.exists() else "missing"  # said only if another record is used
        with suppress(DamagedFileError):
            best = Fullest(exits.enter_context(_opened(path)), "")
            problem = "behind its other files"
        if without_log and in_main_file > _events_of(best):
            best = Fullest(without_log, problem)
        if in_hdf5 > _events_of(best):
            with suppress(DamagedFileError):
                best = Fullest(exits.enter_context(journal_in(run / HDF5_FILE)), problem)
        if best is None:
            raise DamagedFileError(run, f"its journal is {problem}, and no {HDF5_FILE} can stand in for it")
        yield best._replace(in_hdf5=in_hdf5)


def _events_of(found: Fullest | None) -> int:
    return found.journal.last_number() if found else 0


@contextmanager
def read_journal(run: Path) -> Iterator[Journal]:
    """Open a run's events, to read."""
    with open_fullest(run) as found:
        yield found.journal


@contextmanager
def _opened(path: Path, *, without_log: bool = False) -> Iterator[Journal]:
    """Open a journal to read, and raise DamagedFileError now, before a later query would."""
    with Journal.read(path, without_log=without_log) as journal:
        start = journal.first(RunStarted)
        if start and start.observer:  # other runs can be large, and hold no ratings
            journal.check_events()
        journal.last_number()  # fails if the file is cut short
        yield journal


def last_event_in(file: Path) -> int:
    """Give the number of an HDF5 file's last event, or 0 if it is missing or damaged."""
    if not file.is_file():
        return 0
    import h5py

    try:
        if file.stat().st_size < _MOST_CHECKED_BYTES and is_broken(file):
            return 0
        with h5py.File(file, "r", locking=False) as opened:
            return int(opened.attrs["last_event"])
    except HDF5_ERRORS:
        return 0


def journal_in(file: Path, most_events: int | None = None) -> Journal:
    """Read the events that an HDF5 file holds, from the first. It holds all but a sweep's readings."""
    try:
        if is_broken(file):
            raise DamagedFileError(file, "its bytes have changed since it was written")
        with open_hdf5(file) as opened:
            events = opened["events_jsonl"]
            version = int(events.attrs.get("journal_version", 1))
            lines = events[()].tobytes().decode().split("\n")
        rows = [row_of_line(line) for line in lines[:most_events]]
    except HDF5_ERRORS as error:
        raise DamagedFileError(file, error) from error
    return Journal.in_memory(file, rows, version)


def can_be_rewritten(journal: Journal) -> bool:
    """Say whether a record has every event. A sweep's HDF5 file keeps its readings in a table, not as events."""
    return journal.path.name == JOURNAL_FILE or not journal.count(SweepPlanned)


def mend_journal(run: Path) -> None:
    """Make the journal the fullest record, as it must be before anything is added to it."""
    with open_fullest(run) as found:
        if not found.problem:
            return
        if not can_be_rewritten(found.journal):
            raise InputError(
                f"The journal of runs/{run.name} is {found.problem}, so nothing can be added to it. "
                "Restore it from a backup, or start a new sweep. Its run.h5 can still be read."
            )
        rows = list(found.journal.rows())
    restore(run / JOURNAL_FILE, rows)
