"""The ledger's file and its copy, from which a ledger that is lost, damaged or rolled back is restored."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from ..errors import DamagedFileError, LabError
from ..files import set_aside, state_of
from ..study.paths import PRIVATE_FOLDER
from .journal import Journal, NumberedRow, as_rows, files_of, restore
from .revisions import LedgerEntry
from .upgrades import LEDGER_FORMAT

LEDGER_FILE = "ledger.sqlite"
_COPY_FILE = "ledger-copy.sqlite"
EntryT = TypeVar("EntryT", bound=LedgerEntry)


class _State(NamedTuple):
    fault: str
    """What is wrong with ledger.sqlite: "missing", "damaged" or "behind its copy". Empty if nothing is."""
    has_copy: bool
    """Whether the copy is whole, and is of this ledger."""


class LedgerFile:
    """Every entry, whether simulated or real. Reading changes no file."""

    def __init__(self, study: Path) -> None:
        self._path = study / LEDGER_FILE
        self._copy = study / PRIVATE_FOLDER / _COPY_FILE
        self._known_state: _State | None = None

    @property
    def _state(self) -> _State:
        if self._known_state is None:
            self._known_state = self._compare_with_copy()
        return self._known_state

    def _compare_with_copy(self) -> _State:
        """Find out whether the ledger is sound, and whether its copy could restore it."""
        in_copy = _entries_in(self._copy)  # first, since it is written last
        in_ledger = _entries_in(self._path)
        if in_ledger is None:
            return _State("damaged", has_copy=bool(in_copy))
        if not in_copy:
            return _State("", has_copy=False)
        if in_ledger and _row(self._path, 1) != _row(self._copy, 1):  # it is a copy of another ledger
            return _State("", has_copy=False)
        if _row(self._path, in_copy) == _row(self._copy, in_copy):
            return _State("", has_copy=True)
        return _State("behind its copy" if self._path.exists() else "missing", has_copy=True)

    @property
    def problem(self) -> str:
        """What is wrong with it, in words. Empty if nothing is."""
        fault, has_copy = self._state
        if not fault:
            return ""
        if has_copy:
            return f"{LEDGER_FILE} is {fault}, so its copy in {PRIVATE_FOLDER} is used. `labctl check` restores it."
        return f"{LEDGER_FILE} is {fault}, and has no copy. Restore it from a backup."

    @cached_property
    def _restored_rows(self) -> list[NumberedRow]:
        """The copy's entries, with any that only the ledger has, as after a sync between two computers."""
        if not self._state.has_copy:
            return []
        rows = _rows(self._copy)
        if self._state.fault == "behind its copy":
            rows = _merged(rows, _rows(self._path))
        return [(number, *row[1:]) for number, row in enumerate(rows, 1)]

    def timed(self, kind: type[EntryT], *, newest_first: bool = False) -> Iterator[tuple[float, EntryT]]:
        """Yield each entry of a kind with its Unix time. A ledger that is damaged and has no copy has none."""
        if self._state.fault:
            journal = Journal.in_memory(self._copy, self._restored_rows)
        elif self._path.exists():
            journal = _read(self._path)
        else:
            return
        with journal:
            yield from journal.timed(kind, newest_first=newest_first)

    def all(self, kind: type[EntryT]) -> list[EntryT]:
        return [entry for _, entry in self.timed(kind)]

    def mend(self) -> str:
        """Restore the ledger from its copy if need be, and say so."""
        fault, has_copy = self._state
        if not fault:
            return ""
        if not has_copy:
            raise LabError(self.problem)
        restore(self._path, self._restored_rows, LEDGER_FORMAT)
        self._known_state = _State("", has_copy=False)
        self._update_copy()
        return f"{LEDGER_FILE} was {fault}, and has been restored from its copy in {PRIVATE_FOLDER}."

    def add(self, *entries: LedgerEntry) -> None:
        """Store entries in the ledger, restoring it first if need be, and then in its copy."""
        self.mend()
        with _open_to_write(self._path) as journal:
            journal.append(as_rows((time.time(), entry) for entry in entries))
        with suppress(LabError, OSError):  # the entries are stored, and the copy catches up with the next
            self._update_copy()

    def _update_copy(self) -> None:
        """Add to the copy what it lacks. One that is damaged, or of another ledger, is set aside."""
        self._copy.parent.mkdir(exist_ok=True)
        if not self._state.has_copy:
            set_aside(files_of(self._copy))
            self._known_state = _State("", has_copy=True)
        with _read(self._path) as journal, _open_to_write(self._copy) as copy:
            copy.insert(journal.rows(after=copy.last_number()))


def _merged(in_copy: list[NumberedRow], in_ledger: list[NumberedRow]) -> list[NumberedRow]:
    """Add the entries that only the ledger has. From where the two files part, entries go in order of time."""
    known = {(kind, data) for _, _, kind, data in in_copy}
    only_in_ledger = [row for row in in_ledger if row[2:] not in known]
    if not only_in_ledger:
        return in_copy
    first_number = only_in_ledger[0][0]
    shared = in_copy[: first_number - 1]
    later = in_copy[first_number - 1 :] + only_in_ledger
    return shared + sorted(later, key=lambda row: row[1])


def _read(path: Path) -> Journal:
    return Journal.read(path, file_format=LEDGER_FORMAT)


def _open_to_write(path: Path) -> Journal:
    return Journal(path, create=True, file_format=LEDGER_FORMAT)


def _entries_in(path: Path) -> int | None:
    """Count a file's entries. None if it is damaged."""
    if not path.exists():
        return 0
    try:
        _check(path, state_of(path))
        with _read(path) as journal:
            return journal.last_number()
    except DamagedFileError:
        return None


@lru_cache(8)
def _check(path: Path, state: object) -> None:
    """Read a whole file, once for each state of it. One command opens the ledger many times."""
    with _read(path) as journal:
        journal.check_events()


def _row(path: Path, number: int) -> list[NumberedRow]:
    return _rows(path, after=number - 1, limit=1) if path.exists() else []


def _rows(path: Path, after: int = 0, limit: int = -1) -> list[NumberedRow]:
    with _read(path) as journal:
        return list(journal.rows(after, limit))
