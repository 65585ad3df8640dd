"""An append-only list of events in SQLite. Once `append` returns, they survive a crash or a power cut."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from ..errors import LabError
from .events import Event, Note, RunEnded, Voided

FORMAT_VERSION = 1
EventT = TypeVar("EventT", bound=Event)


class Line(NamedTuple):
    number: int
    json: str
    """The event, with its `number` and `time_s`."""


Row = tuple[float, str, str]


def as_rows(events: Iterable[tuple[float, Event]]) -> list[Row]:
    return [(time_s, event.type, event.model_dump_json()) for time_s, event in events]


def as_line(number: int, row: Row) -> Line:
    return Line(number, f'{{"number":{number},"time_s":{float(row[0])},{row[2][1:]}')


def _type_of(kind: type[Event]) -> str:
    return str(kind.model_fields["type"].default)


class Journal:
    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path = path
        try:
            if not (create or path.is_file()):
                raise sqlite3.OperationalError("there is no such file")
            # Its owner uses it from one thread at a time, though not always the same one.
            self._db = sqlite3.connect(path, timeout=30, check_same_thread=False)
            try:
                self._prepare(create)
            except BaseException:
                self._db.close()
                raise
        except sqlite3.Error as error:
            raise LabError(f"{path} cannot be opened: {error}. Check the disk, or restore a backup.") from error

    def _prepare(self, create: bool) -> None:
        self._db.execute("PRAGMA synchronous = FULL")
        self._db.execute("PRAGMA fullfsync = ON")  # macOS's plain fsync stops at the drive's cache
        version = self._db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise LabError(f"{self.path} has format {version}, from a later labctl. Upgrade labctl.")
        if version == 0:
            # A reader may arrive before the writer has made the table; it then sees an empty one of its own.
            self._db.executescript(
                f"""BEGIN;
                CREATE {"" if create else "TEMP"} TABLE IF NOT EXISTS events (
                    number INTEGER PRIMARY KEY, time_s REAL NOT NULL, type TEXT NOT NULL, data TEXT NOT NULL);
                CREATE INDEX IF NOT EXISTS events_by_type ON events (type);
                {f"PRAGMA user_version = {FORMAT_VERSION};" if create else ""}
                COMMIT;"""
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def go_live(self) -> None:
        """From here on a reader cannot delay a write."""
        self._db.execute("PRAGMA journal_mode = WAL")

    def seal(self) -> None:
        """Fold the write-ahead log in, so that the one file opens on read-only media too."""
        with suppress(sqlite3.Error):  # refused while a reader is attached, and then only less tidy
            self._db.execute("PRAGMA busy_timeout = 500")
            self._db.execute("PRAGMA journal_mode = DELETE")

    def append(self, rows: list[Row]) -> None:
        try:
            with self._db:
                self._db.executemany("INSERT INTO events (time_s, type, data) VALUES (?, ?, ?)", rows)
        except sqlite3.Error as error:
            raise LabError(f"{self.path} cannot be written: {error}. Check the disk's free space.") from error

    def last_number(self, kind: type[Event] | None = None) -> int:
        """0 if there is no such event."""
        where, values = (" WHERE type = ?", (_type_of(kind),)) if kind else ("", ())
        return int(self._db.execute(f"SELECT coalesce(max(number), 0) FROM events{where}", values).fetchone()[0])

    def last_time_s(self) -> float:
        return float(self._db.execute("SELECT time_s FROM events ORDER BY number DESC").fetchone()[0])

    def count(self, kind: type[Event]) -> int:
        return int(self._db.execute("SELECT count(*) FROM events WHERE type = ?", (_type_of(kind),)).fetchone()[0])

    def ending(self) -> RunEnded | None:
        """None while the run goes on, after a crash, and once it is resumed."""
        query = "SELECT type, data FROM events WHERE type NOT IN (?, ?) ORDER BY number DESC"
        row = self._db.execute(query, (_type_of(Voided), _type_of(Note))).fetchone()  # these may come afterwards
        return RunEnded.model_validate_json(row[1]) if row and row[0] == _type_of(RunEnded) else None

    def lines(self, after: int = 0, limit: int = -1, without: type[Event] | None = None) -> list[Line]:
        query = "SELECT * FROM events WHERE number > ? AND type != ? ORDER BY number LIMIT ?"
        rows = self._db.execute(query, (after, _type_of(without) if without else "", limit))
        return [as_line(row[0], row[1:]) for row in rows]

    def timed(self, kind: type[EventT], *, newest_first: bool = False) -> Iterator[tuple[float, EventT]]:
        order = "DESC" if newest_first else "ASC"
        query = f"SELECT time_s, data FROM events WHERE type = ? ORDER BY number {order}"
        for time_s, data in self._db.execute(query, (_type_of(kind),)):
            yield time_s, kind.model_validate_json(data)

    def all(self, kind: type[EventT]) -> list[EventT]:
        return [event for _, event in self.timed(kind)]

    def first(self, kind: type[EventT]) -> EventT | None:
        return next((event for _, event in self.timed(kind)), None)

    def last(self, kind: type[EventT]) -> EventT | None:
        return next((event for _, event in self.timed(kind, newest_first=True)), None)

    def hold_still(self) -> None:
        """Later reads all see the journal as it is now, while the job goes on writing."""
        self._db.execute("BEGIN")
