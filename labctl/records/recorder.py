"""A running job's journal: written off the loop, and read back by every listener.

An event waits in `_pending` until a sync hands its batch to the journal's thread. There the batch joins `_backlog`, and
leaves that only once it is on disk. The loop then moves `stored` on and wakes the listeners, so they hear only of what
would survive a power cut. If a write fails, `failure` says why, and the next write tries the backlog again.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from time import perf_counter

from ..clock import Clock
from ..errors import LabError
from .events import Answer, Event
from .fullest import read_journal
from .journal import Journal, JournalLine, Row, as_line, as_rows

_JUMPING_SYNC_S = 0.1
_MOST_BEHIND = 2
_HEARTBEAT_S = 0.5
_LINES_PER_READ = 1000
_KEPT_IN_MEMORY = 50


class Recorder:
    """The writer of one run's journal, and the source of its listeners' events."""

    def __init__(self, path: Path, clock: Clock, *, syncs_answers: bool = False) -> None:
        """`syncs_answers` keeps answers out of a jumping clock's batches, as for a script that gives them."""
        self._syncs_answers = syncs_answers
        self.path = path
        self._clock = clock
        self._journal = Journal(path, create=True)
        self._journal.go_live()
        self._thread = ThreadPoolExecutor(1, "journal")
        self._pending: list[tuple[float, Event]] = []
        self._behind: deque[asyncio.Future[None]] = deque()
        self._backlog: deque[Callable[[], None]] = deque()  # this and `_written` are the thread's
        self._latest: dict[int, Row] = {}  # by number, so that listeners who keep up need no thread and no disk
        self._synced_at_s = 0.0
        self._news = asyncio.Event()
        self._closed = False
        self._written = self._journal.last_number()
        self.stored = self._written
        """The number of the last event that is known to be on disk."""
        self.failure = ""
        """Why the latest write is not on disk."""
        self.on_failure: Callable[[str], None] | None = None
        """If set, it hears of a failure in place of the writer, who goes on."""

    async def emit(self, *events: Event) -> None:
        """Return once the events are on disk. Under a jumping clock, with no one to lose, they go in batches."""
        self._pending += [(self._clock.now_s(), event) for event in events]
        has_answer = self._syncs_answers and any(isinstance(event, Answer) for event in events)
        if not self._clock.jumps or has_answer or perf_counter() - self._synced_at_s > _JUMPING_SYNC_S:
            await self.sync()

    async def emit_behind(self, event: Event) -> None:
        """Queue a synced write of its own, and wait only if the disk falls behind. A failure is raised later."""
        if self._clock.jumps:
            await self.emit(event)
        else:
            rows = as_rows([(self._clock.now_s(), event)])
            self._behind.append(self._write(partial(self._append, rows)))
            await self._catch_up(_MOST_BEHIND)

    async def sync(self, then: Callable[[], None] | None = None) -> None:
        """Put every event so far on disk. `then` is a write elsewhere that must follow them."""
        batch = self._pending
        self._pending = []
        writes: list[Callable[[], None]] = [partial(self._append, as_rows(batch))]
        if then:
            writes.append(then)
        written = self._write(*writes)
        self._behind.append(written)
        await self._catch_up(0)
        await asyncio.shield(written)  # another caller may be the one that took it from the queue

    def require_stored(self) -> None:
        """Raise LabError if the latest write is not on disk."""
        if self.failure and self._closed:
            raise LabError(f"That was not stored, and the session has ended. {self.failure}")
        if self.failure:
            raise LabError(f"That is not on disk yet. It is held, and stored when the session goes on. {self.failure}")

    async def _catch_up(self, most_behind: int) -> None:
        """Wait until at most so many writes are outstanding, and raise the failure of any that is over."""
        while len(self._behind) > most_behind or (self._behind and self._behind[0].done()):
            await asyncio.shield(self._behind.popleft())  # stopping the job must not drop a write that is queued

    def _append(self, rows: list[Row]) -> None:
        self._journal.append(rows)
        for row in rows:
            self._written += 1
            self._latest[self._written] = row
            self._latest.pop(self._written - _KEPT_IN_MEMORY, None)

    def _write(self, *writes: Callable[[], None]) -> asyncio.Future[None]:
        """Hand writes to the journal's thread. Once it has tried them, update the state and wake the listeners."""
        last_written = 0
        failure = ""

        def drain() -> None:
            """Work through the backlog. A failed write stays first, so nothing is dropped or lands beyond a gap."""
            nonlocal last_written, failure
            self._backlog += writes
            try:
                while self._backlog:
                    self._backlog[0]()
                    self._backlog.popleft()
                last_written = self._written
            except LabError as error:
                last_written = self._written
                failure = str(error)
                if not self.on_failure:
                    raise

        def take_outcome(written: asyncio.Future[None]) -> None:
            written.exception()  # after a first failure, no one waits for the rest
            self._synced_at_s = perf_counter()
            self.stored = max(last_written, self.stored)
            self.failure = failure
            if self.failure and self.on_failure:
                self.on_failure(self.failure)
            self._announce()

        written = asyncio.get_running_loop().run_in_executor(self._thread, drain)
        written.add_done_callback(take_outcome)
        return written

    def _announce(self) -> None:
        self._news.set()
        self._news = asyncio.Event()

    async def close(self) -> None:
        """Fold the journal into one file, close it, and let the listeners finish."""
        for step in (self._journal.seal, self._journal.close):
            await asyncio.get_running_loop().run_in_executor(self._thread, step)
        self._thread.shutdown()
        self._closed = True
        self._announce()

    def _recent(self, after: int) -> list[JournalLine] | None:
        """List the stored events after a number from memory. None if some are no longer there."""
        try:
            return [as_line(number, self._latest[number]) for number in range(after + 1, self.stored + 1)]
        except KeyError:
            return None

    async def follow(self, after: int) -> AsyncIterator[list[JournalLine]]:
        """Yield batches of events until the run is closed. No one hears of one before it is on disk."""
        while True:
            news = self._news  # both before reading, so that nothing which is stored meanwhile is missed
            closed = self._closed
            recent = self._recent(after)
            if recent is None:
                async for lines in replay(self.path.parent, after):
                    after = lines[-1].number
                    yield lines
            elif recent:
                after = recent[-1].number
                yield recent
            if closed:
                return
            while not news.is_set():
                try:
                    async with asyncio.timeout(_HEARTBEAT_S):
                        await news.wait()
                except TimeoutError:
                    yield []  # Windows delivers Ctrl-C to a client only when its read returns


async def replay(run: Path, after: int) -> AsyncIterator[list[JournalLine]]:
    """Yield a run's stored events after a number, in batches that are read off the loop."""

    def read() -> list[JournalLine]:
        with read_journal(run) as journal:
            return journal.lines(after, _LINES_PER_READ)

    while lines := await asyncio.to_thread(read):
        after = lines[-1].number
        yield lines
