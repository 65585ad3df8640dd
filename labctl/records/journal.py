"""An append-only list of events in SQLite. Once `append` returns, they survive a crash or a power cut."""

import json
import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self, TypeVar
from urllib.parse import quote

from pydantic import ValidationError

from ..errors import DamagedFileError, LabError
from ..files import replacing, set_aside
from .events import Event, Note, RunEnded, Unvoided, Voided
from .upgrades import JOURNAL_FORMAT, EventFormat, upgrade_event

EventT = TypeVar("EventT", bound=Event)
_SIDE_FILES = ("-wal", "-shm", "-journal")
_AFTERWARDS = (Voided, Unvoided, Note)
"""The events that may follow a run's end."""


class JournalLine(NamedTuple):
    """One event, as clients receive it."""

    number: int
    json: str
    """The event, with its `number` and `time_s`."""


Row = tuple[float, str, str]
"""An event's time, type and JSON."""
NumberedRow = tuple[int, float, str, str]
"""The same, after the event's number."""


def as_rows(events: Iterable[tuple[float, Event]]) -> list[Row]:
    """Turn events and their times into the rows that `Journal.append` takes."""
    return [(time_s, event.type, event.model_dump_json()) for time_s, event in events]


def as_line(number: int, row: Row) -> JournalLine:
    """Put an event's number and time at the front of its JSON, without parsing that."""
    time_s, _, data = row
    return JournalLine(number, f'{{"number":{number},"time_s":{float(time_s)},{data[1:]}')


def row_of_line(line: str) -> NumberedRow:
    """Undo `as_line`."""
    data = line.split(",", 2)[2]
    event = json.loads(line)
    return event["number"], event["time_s"], event["type"], "{" + data


def files_of(path: Path) -> list[Path]:
    """List the journal's file and those that SQLite keeps beside it, as far as they exist."""
    files = [path.with_name(path.name + ending) for ending in ("", *_SIDE_FILES)]
    return [file for file in files if file.exists()]


def _type_of(kind: type[Event]) -> str:
    return str(kind.model_fields["type"].default)


def _connect(path: Path, options: str) -> sqlite3.Connection:
    # Its owner uses it from one thread at a time, though not always the same one.
    return sqlite3.connect(f"file:{quote(os.fsencode(path))}?{options}", uri=True, timeout=30, check_same_thread=False)


def _connect_to_write(path: Path, create: bool) -> sqlite3.Connection:
    try:
        return _connect(path, "mode=rwc" if create else "mode=rw")
    except sqlite3.Error as error:
        raise LabError(f"{path} cannot be opened: {error}. Check the disk, or restore a backup.") from error


def _connect_to_read(path: Path) -> sqlite3.Connection:
    """Connect without changing the file. What a crash left on read-only media is recovered in a copy."""
    db = _connect(path, "mode=ro")
    try:
        db.execute("PRAGMA user_version")
    except sqlite3.OperationalError:
        db.close()
        db = sqlite3.connect(":memory:", check_same_thread=False)
        with TemporaryDirectory() as scratch:
            for file in files_of(path):
                shutil.copyfile(file, Path(scratch, file.name))
            with closing(_connect(Path(scratch, path.name), "mode=rw")) as copy:
                copy.backup(db)
    except sqlite3.Error:
        db.close()
        raise
    return db


def _refuse_later(path: Path, file_format: EventFormat, version: int) -> None:
    if version > file_format.version:
        raise LabError(f"{path} has format {version}, from a later labctl. Upgrade labctl.")


def _upgraded_rows(
    path: Path, rows: Iterable[NumberedRow], file_format: EventFormat, version: int
) -> list[NumberedRow]:
    """Bring rows that were stored in this version up to the current one. They keep their numbers and times."""
    steps = file_format.steps_from(version)
    if not steps:
        return list(rows)
    try:
        return [(number, time_s, kind, upgrade_event(data, steps)) for number, time_s, kind, data in rows]
    except json.JSONDecodeError as error:
        raise DamagedFileError(path, "some of its events are missing or garbled") from error


class Journal:
    """A run's events, or the ledger's entries, always in the current format.

    Its methods raise DamagedFileError where the file cannot be read.
    """

    def __init__(
        self,
        path: Path,
        *,
        create: bool = False,
        file_format: EventFormat = JOURNAL_FORMAT,
        reader: sqlite3.Connection | None = None,
    ) -> None:
        """Open it to write, which upgrades an older file. Only `read` and `in_memory` pass a `reader`."""
        self.path = path
        self._format = file_format
        self._db = reader or _connect_to_write(path, create)
        try:
            self._version = self._stored_version()
            self._value("PRAGMA synchronous = FULL")
            self._value("PRAGMA fullfsync = ON")  # macOS's plain fsync stops at the drive's cache
            if self._version == 0:
                self._make_table(create)
            elif self._is_older and reader is None:
                self._upgrade_file()
            elif self._is_older:
                self._upgrade_as_read()
        except BaseException:
            self._db.close()
            raise

    @classmethod
    def read(cls, path: Path, *, without_log: bool = False, file_format: EventFormat = JOURNAL_FORMAT) -> Self:
        """Open it to read, which changes nothing. `without_log` ignores its write-ahead log."""
        try:
            db = _connect(path, "immutable=1") if without_log else _connect_to_read(path)
        except (sqlite3.Error, OSError) as error:
            raise DamagedFileError(path, error) from error
        return cls(path, file_format=file_format, reader=db)

    @classmethod
    def in_memory(cls, path: Path, rows: Iterable[NumberedRow] = (), version: int | None = None) -> Self:
        """Make one of these rows, which came from `path`. Give the `version` of a run's rows that may be older."""
        if version is not None:
            _refuse_later(path, JOURNAL_FORMAT, version)
            rows = _upgraded_rows(path, rows, JOURNAL_FORMAT, version)
        journal = cls(path, reader=sqlite3.connect(":memory:", check_same_thread=False))
        journal.insert(rows)
        return journal

    def _stored_version(self) -> int:
        """Read the file's format version, which is 0 until its table is made. Refuse a later one than ours."""
        version = int(self._value("PRAGMA user_version"))
        _refuse_later(self.path, self._format, version)
        return version

    @property
    def _is_older(self) -> bool:
        return 0 < self._version < self._format.version

    def _upgrade_file(self) -> None:
        """Rewrite an older file's events in one transaction, so that no file ever holds two formats."""
        with self._writing():
            self._db.execute("BEGIN IMMEDIATE")
            version = self._stored_version()  # again, as another writer may have come first
            rows = _upgraded_rows(self.path, self.rows(), self._format, version)
            self._db.executemany("REPLACE INTO events VALUES (?, ?, ?, ?)", rows)
            self._db.execute(f"PRAGMA user_version = {self._format.version}")
        self._version = self._format.version

    def _upgrade_as_read(self) -> None:
        """Put a view in front of an older file's table, so that only the events which are read are upgraded.

        Each query reads the version anew, since a writer may upgrade the file at any time.
        """
        file_format = self._format

        def upgraded(data: str, version: int) -> str:
            return upgrade_event(data, file_format.steps_from(version))

        self._db.create_function("upgraded", 2, upgraded, deterministic=True)
        self._value(
            """CREATE TEMP VIEW events AS
            SELECT number, time_s, type, upgraded(data, (SELECT user_version FROM pragma_user_version)) AS data
            FROM main.events"""
        )

    def _make_table(self, create: bool) -> None:
        """Make the table. A reader that arrives before the writer has done so gets an empty one of its own."""
        table = "TABLE" if create else "TEMP TABLE"
        set_version = f"PRAGMA user_version = {self._format.version};" if create else ""
        with self._writing():
            self._db.executescript(
                f"""BEGIN;
                CREATE {table} IF NOT EXISTS events (
                    number INTEGER PRIMARY KEY, time_s REAL NOT NULL, type TEXT NOT NULL, data TEXT NOT NULL);
                CREATE INDEX IF NOT EXISTS events_by_type ON events (type);
                {set_version}
                COMMIT;"""
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def go_live(self) -> None:
        """Switch to a write-ahead log, so that a reader cannot delay a write."""
        self._db.execute("PRAGMA journal_mode = WAL")

    def seal(self) -> None:
        """Fold the write-ahead log in, so that the one file holds every event."""
        with suppress(sqlite3.Error):  # the last is refused while a reader is attached, and then only less tidy
            self._db.execute("PRAGMA busy_timeout = 500")
            self._db.execute("PRAGMA wal_checkpoint")
            self._db.execute("PRAGMA journal_mode = DELETE")

    def append(self, rows: list[Row]) -> None:
        self._write("INSERT INTO events (time_s, type, data) VALUES (?, ?, ?)", rows)

    def insert(self, rows: Iterable[NumberedRow]) -> None:
        """Add another journal's rows, under their own numbers."""
        self._write("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?)", rows)

    def _write(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._writing():
            self._db.executemany(statement, rows)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Commit all that is written within, or none of it."""
        try:
            with self._db:
                yield
        except sqlite3.Error as error:
            raise LabError(f"{self.path} cannot be written: {error}. Check the disk's free space.") from error

    def _query(self, query: str, *values: object) -> Iterator[Any]:
        try:
            for row in self._db.execute(query, values):  # noqa: UP028, as `yield from` would close the cursor late
                yield row
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            raise DamagedFileError(self.path, error) from error

    def _value(self, query: str, *values: object) -> Any:
        rows = list(self._query(query, *values))
        return rows[0][0] if rows else None

    def _parsed(self, kind: type[EventT], data: str) -> EventT:
        try:
            return kind.model_validate_json(data)
        except ValidationError as error:
            raise DamagedFileError(self.path, f"one of its {_type_of(kind)} events is garbled") from error

    def check_events(self) -> None:
        """Read it all, since SQLite otherwise finds a broken page only when a query needs it."""
        if self._value("PRAGMA quick_check(1)") != "ok":
            raise DamagedFileError(self.path, "some of its pages are broken")
        table = "main.events" if self._is_older else "events"  # as they are stored
        if self._value(f"SELECT count(*) != coalesce(max(number), 0) OR min(json_valid(data)) = 0 FROM {table}"):
            raise DamagedFileError(self.path, "some of its events are missing or garbled")

    def last_number(self, kind: type[Event] | None = None) -> int:
        """Give the number of the last event, or of the last of one kind. It is 0 if there is no such event."""
        if kind is None:
            return int(self._value("SELECT max(number) FROM events") or 0)
        return int(self._value("SELECT max(number) FROM events WHERE type = ?", _type_of(kind)) or 0)

    def last_time_s(self) -> float:
        return float(self._value("SELECT time_s FROM events ORDER BY number DESC LIMIT 1"))

    def count(self, kind: type[Event]) -> int:
        return int(self._value("SELECT count(*) FROM events WHERE type = ?", _type_of(kind)))

    def ending(self) -> RunEnded | None:
        """Give the event that ended the run. None while the run goes on, after a crash, and once it is resumed."""
        afterwards = {_type_of(kind) for kind in _AFTERWARDS}
        for kind, data in self._query("SELECT type, data FROM events ORDER BY number DESC"):
            if kind not in afterwards:
                return self._parsed(RunEnded, data) if kind == _type_of(RunEnded) else None
        return None

    def rows(self, after: int = 0, limit: int = -1) -> Iterator[NumberedRow]:
        return self._query("SELECT * FROM events WHERE number > ? ORDER BY number LIMIT ?", after, limit)

    def lines(self, after: int = 0, limit: int = -1, without: type[Event] | None = None) -> list[JournalLine]:
        """List the events after a number as clients receive them, leaving out those of the kind `without`."""
        query = "SELECT * FROM events WHERE number > ? AND type != ? ORDER BY number LIMIT ?"
        rows = self._query(query, after, _type_of(without) if without else "", limit)
        return [as_line(row[0], row[1:]) for row in rows]

    def timed(self, kind: type[EventT], *, newest_first: bool = False) -> Iterator[tuple[float, EventT]]:
        """Yield each event of one kind, with its time in seconds."""
        order = "DESC" if newest_first else "ASC"
        query = f"SELECT time_s, data FROM events WHERE type = ? ORDER BY number {order}"
        for time_s, data in self._query(query, _type_of(kind)):
            yield time_s, self._parsed(kind, data)

    def in_order(self, *kinds: type[Event]) -> Iterator[Event]:
        """Yield the events of several kinds, as they happened."""
        by_type = {_type_of(kind): kind for kind in kinds}
        query = f"SELECT type, data FROM events WHERE type IN ({', '.join('?' for _ in kinds)}) ORDER BY number"
        for name, data in self._query(query, *by_type):
            yield self._parsed(by_type[name], data)

    def all(self, kind: type[EventT]) -> list[EventT]:
        return [event for _, event in self.timed(kind)]

    def first(self, kind: type[EventT]) -> EventT | None:
        return next((event for _, event in self.timed(kind)), None)

    def last(self, kind: type[EventT]) -> EventT | None:
        return next((event for _, event in self.timed(kind, newest_first=True)), None)

    def hold_still(self) -> None:
        """Make later reads all see the journal as it is now, while the job goes on writing."""
        self._db.execute("BEGIN")


def restore(path: Path, rows: Iterable[NumberedRow], file_format: EventFormat = JOURNAL_FORMAT) -> None:
    """Put a journal of these rows in the place of a lesser one, whose files are kept under other names."""
    rows = list(rows)
    set_aside(files_of(path))
    with replacing(path) as draft, Journal(draft, create=True, file_format=file_format) as journal:
        journal.insert(rows)
