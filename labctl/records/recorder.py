"""A running job's journal: written off the loop, and read back by every listener."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter

from ..clock import Clock
from ..errors import LabError
from .events import Event
from .journal import Journal, Line, Row, as_rows

_JUMPING_SYNC_S = 0.1
_MOST_BEHIND = 2
_HEARTBEAT_S = 0.5
_LINES_PER_READ = 1000


class Recorder:
    def __init__(self, path: Path, clock: Clock) -> None:
        self.path = path
        self._clock = clock
        self._journal = Journal(path, create=True)
        self._journal.go_live()
        self._thread = ThreadPoolExecutor(1, "journal")
        self._pending: list[tuple[float, Event]] = []
        self._behind: deque[asyncio.Future[None]] = deque()
        self._has_failed = False
        self._synced_at_s = 0.0
        self._news = asyncio.Event()
        self._closed = False
        self.stored = self._journal.last_number()

    async def emit(self, *events: Event) -> None:
        """Return once the events are on disk. Under a jumping clock, with no one to lose, they go in batches."""
        self._pending += [(self._clock.now_s(), event) for event in events]
        if not self._clock.jumps or perf_counter() - self._synced_at_s > _JUMPING_SYNC_S:
            await self.sync()

    async def emit_behind(self, event: Event) -> None:
        """Queue a synced write of its own, and wait only if the disk falls behind. A failure is raised later."""
        if self._clock.jumps:
            await self.emit(event)
        else:
            self._behind.append(self._write(as_rows([(self._clock.now_s(), event)]), is_behind=True))
            await self._catch_up(_MOST_BEHIND)

    async def sync(self) -> None:
        await self._catch_up(0)
        batch, self._pending = self._pending, []
        await asyncio.shield(self._write(as_rows(batch)))  # stopping the job must not drop a write that is queued

    async def _catch_up(self, most_behind: int) -> None:
        try:
            while len(self._behind) > most_behind or (self._behind and self._behind[0].done()):
                await asyncio.shield(self._behind.popleft())
        except LabError:
            await asyncio.gather(*self._behind, return_exceptions=True)
            self._behind.clear()
            raise

    def _write(self, rows: list[Row], is_behind: bool = False) -> asyncio.Future[None]:
        def append() -> None:
            if is_behind and self._has_failed:  # it must not land beyond a gap
                raise LabError("An earlier write failed.")
            self._has_failed = True
            self._journal.append(rows)
            self._has_failed = False

        def count(write: asyncio.Future[None]) -> None:
            if not write.exception():
                self._synced_at_s, self.stored = perf_counter(), self.stored + len(rows)
                self._announce()

        write = asyncio.get_running_loop().run_in_executor(self._thread, append)
        write.add_done_callback(count)
        return write

    def _announce(self) -> None:
        self._news.set()
        self._news = asyncio.Event()

    async def close(self) -> None:
        for step in (self._journal.seal, self._journal.close):
            await asyncio.get_running_loop().run_in_executor(self._thread, step)
        self._thread.shutdown()
        self._closed = True
        self._announce()

    async def follow(self, after: int) -> AsyncIterator[list[Line]]:
        """Batches of events until the run is closed. They come from the file, so no one hears of one too soon."""
        while True:
            news, closed = self._news, self._closed
            async for lines in replay(self.path, after):
                after = lines[-1].number
                yield lines
            if closed:
                return
            while not news.is_set():
                try:
                    await asyncio.wait_for(news.wait(), _HEARTBEAT_S)
                except TimeoutError:
                    yield []  # Windows delivers Ctrl-C to a client only when its read returns


async def replay(path: Path, after: int) -> AsyncIterator[list[Line]]:
    def read() -> list[Line]:
        with Journal(path) as journal:
            return journal.lines(after, _LINES_PER_READ)

    while lines := await asyncio.to_thread(read):
        after = lines[-1].number
        yield lines
