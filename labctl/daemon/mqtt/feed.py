"""Which events the broker has yet to get. They wait in the runs' journals, so an outage costs no memory."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from ...errors import LabError
from ...messages.replies import Started
from ...records.journal import JournalLine
from ..lab import Lab
from ..worker import Worker
from .messages import Publication, RunContext, publications_of

T = TypeVar("T")
Publish = Callable[[list[Publication]], Awaitable[None]]
_EVENTS_PER_BATCH = 50
_LOOK_EVERY_S = 0.05


class OnLabLoop(Protocol):
    """A function that runs a coroutine on the daemon's loop."""

    def __call__(self, work: Coroutine[Any, Any, T]) -> Coroutine[Any, Any, T]: ...


class Feed:
    """The runs that are still to be published, oldest first. It outlives any one connection."""

    def __init__(self, lab: Lab, on_lab_loop: OnLabLoop) -> None:
        self._lab = lab
        self._on_lab_loop = on_lab_loop
        self._worker = Worker()
        self._runs: deque[Started] = deque()
        self._progress: dict[str, tuple[int, RunContext]] = {}
        """By run: the number of the last event that was published, and the context after it."""
        lab.on_start = self._runs.append

    @property
    def runs_waiting(self) -> int:
        return len(self._runs)

    def drop(self, count: int) -> None:
        """Forget the oldest runs without publishing them."""
        for _ in range(count):
            started = self._runs.popleft()
            self._progress.pop(started["run"], None)

    async def publish_forever(self, publish: Publish) -> None:
        """Publish each run's events. If that is broken off, the next call repeats at most the batch on its way."""
        while True:
            while not self._runs:
                await asyncio.sleep(_LOOK_EVERY_S)
            started = self._runs[0]
            with suppress(LabError):  # the run's folder is gone
                await self._publish_run(started, publish)
            self._runs.popleft()
            later_runs = self._runs.copy()  # the daemon's thread may add one meanwhile
            was_resumed = any(later["run"] == started["run"] for later in later_runs)
            if not was_resumed:
                self._progress.pop(started["run"], None)

    async def _publish_run(self, started: Started, publish: Publish) -> None:
        """Publish the rest of one run's events, and return when the run has ended."""
        run = started["run"]
        after, context = self._progress.get(run, (started["after"], RunContext(run)))
        stream = await self._on_lab_loop(self._lab.events(run, after))
        while True:
            lines = await self._on_lab_loop(_next_lines(stream))
            if lines is None:
                return
            for start in range(0, len(lines), _EVENTS_PER_BATCH):
                batch = lines[start : start + _EVENTS_PER_BATCH]
                context, publications = await self._worker.run(publications_of, context, batch)
                await publish(publications)
                self._progress[run] = (batch[-1].number, context)


async def _next_lines(stream: AsyncIterator[list[JournalLine]]) -> list[JournalLine] | None:
    return await anext(stream, None)
