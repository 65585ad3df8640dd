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
from .messages import Context, Message, messages_of

T = TypeVar("T")
_BATCH = 50
_LOOK_EVERY_S = 0.05


class OnLab(Protocol):
    """Runs a coroutine on the daemon's loop."""

    def __call__(self, work: Coroutine[Any, Any, T]) -> Coroutine[Any, Any, T]: ...


class Feed:
    def __init__(self, lab: Lab, on_lab: OnLab) -> None:
        self._lab, self._on_lab, self._worker = lab, on_lab, Worker()
        self._runs: deque[Started] = deque()
        self._sent: dict[str, tuple[int, Context]] = {}
        lab.on_start = self._runs.append

    @property
    def runs_waiting(self) -> int:
        return len(self._runs)

    def drop(self, runs: int) -> None:
        for _ in range(runs):
            self._sent.pop(self._runs.popleft()["run"], None)

    async def pass_on(self, publish: Callable[[list[Message]], Awaitable[None]]) -> None:
        """For ever. If that is broken off, the next call repeats at most the batch that was on its way."""
        while True:
            while not self._runs:
                await asyncio.sleep(_LOOK_EVERY_S)
            run = self._runs[0]["run"]
            after, context = self._sent.get(run, (self._runs[0]["after"], Context(run)))
            with suppress(LabError):  # the run's folder is gone
                batches = await self._on_lab(self._lab.events(run, after))
                while (lines := await self._on_lab(_next(batches))) is not None:
                    for start in range(0, len(lines), _BATCH):
                        batch = lines[start : start + _BATCH]
                        context, messages = await self._worker.run(messages_of, context, batch)
                        await publish(messages)
                        self._sent[run] = batch[-1].number, context
            self._runs.popleft()
            if all(each["run"] != run for each in self._runs.copy()):  # or it has been resumed already
                self._sent.pop(run, None)


async def _next(batches: AsyncIterator[list[JournalLine]]) -> list[JournalLine] | None:
    return await anext(batches, None)
