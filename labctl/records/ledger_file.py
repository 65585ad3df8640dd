"""The ledger's file and its copy, from which a ledger that is lost, damaged or rolled back is restored."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from ..address import PRIVATE_FOLDER
from ..errors import DamagedFileError, LabError
from .journal import Journal, as_rows, files_of, restore
from .revisions import Entry

LEDGER_FILE = "ledger.sqlite"
_COPY_FILE = "ledger-copy.sqlite"
EntryT = TypeVar("EntryT", bound=Entry)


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

    @cached_property
    def _state(self) -> _State:
        in_copy = _entries_in(self._copy)  # first, since it is written last
        in_ledger = _entries_in(self._path)
        if in_ledger is None:
            return _State("damaged", bool(in_copy))
        shared = min(in_ledger, in_copy or 0)
        has_copy = bool(in_copy) and (not shared or _row(self._path, shared) == _row(self._copy, shared))
        if has_copy and in_copy != shared:
            return _State("behind its copy" if self._path.exists() else "missing", has_copy)
        return _State("", has_copy)

    @property
    def problem(self) -> str:
        """What is wrong with it, in words. Empty if nothing is."""
        fault, has_copy = self._state
        if not fault:
            return ""
        if has_copy:
            return f"{LEDGER_FILE} is {fault}, so its copy in {PRIVATE_FOLDER} is used. `labctl check` restores it."
        return f"{LEDGER_FILE} is {fault}, and has no copy. Restore it from a backup."

    def timed(self, kind: type[EntryT], *, newest_first: bool = False) -> Iterator[tuple[float, EntryT]]:
        """Yield each entry of a kind with its Unix time. A ledger that is damaged and has no copy has none."""
        fault, has_copy = self._state
        path = self._copy if fault else self._path
        if path.exists() and (has_copy or not fault):
            with Journal.read(path) as journal:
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
        with Journal.read(self._copy) as copy:
            restore(self._path, copy.rows())
        self._state = _State("", has_copy)
        return f"{LEDGER_FILE} was {fault}, and has been restored from its copy in {PRIVATE_FOLDER}."

    def add(self, *entries: Entry) -> None:
        self.mend()
        with Journal(self._path, create=True) as journal:
            journal.append(as_rows((time.time(), entry) for entry in entries))
            with suppress(LabError, OSError):  # the entries are stored, and the copy catches up with the next
                self._update_copy(journal)

    def _update_copy(self, journal: Journal) -> None:
        if not self._state.has_copy:
            for file in files_of(self._copy):
                file.unlink()
            self._state = _State("", True)
        self._copy.parent.mkdir(exist_ok=True)
        with Journal(self._copy, create=True) as copy:
            copy.insert(journal.rows(after=copy.last_number()))


def _entries_in(path: Path) -> int | None:
    """Count a file's entries. None if it is damaged."""
    if not path.exists():
        return 0
    try:
        with Journal.read(path) as journal:
            journal.check_pages()
            return journal.last_number()
    except DamagedFileError:
        return None


def _row(path: Path, number: int) -> object:
    with Journal.read(path) as journal:
        return list(journal.rows(after=number - 1, limit=1))
