"""Manual control's orders, queued from any face for the job that carries them out."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Literal, NamedTuple

from ..errors import InputError, LabError
from ..instruments import CabinetName, Drives
from ..messages.replies import Json


class ManualCommand(NamedTuple):
    action: Literal["set", "design", "tune", "measure", "fill"]
    cabinet: CabinetName = "test"
    drives: Drives = ()
    target: Any = None
    """Not yet validated."""
    exhibit: str | None = None
    """What both cabinets hold from now on; None for nothing."""
    sender_said_empty: bool = False
    """If not, the ceiling holds for this order, whatever someone else has said."""
    sender_is_watched: bool = False
    """Whether the daemon will notice when the sender ends."""


class ManualQueue:
    def __init__(self) -> None:
        self._queue: asyncio.Queue[tuple[ManualCommand, asyncio.Future[Json | LabError]]] = asyncio.Queue()
        self._waiting: set[asyncio.Future[Json | LabError]] = set()
        self._closed_because, self.given = "", 0

    async def give(self, order: ManualCommand) -> Json:
        self.given += 1
        if self._closed_because:
            raise LabError(self._closed_because)
        self._queue.put_nowait((order, reply := asyncio.get_running_loop().create_future()))
        self._waiting.add(reply)
        outcome: Json | LabError = await asyncio.shield(reply)
        if isinstance(outcome, LabError):
            raise outcome
        return outcome

    async def take(self, carry_out: Callable[[ManualCommand], Awaitable[Json]], within_s: float) -> bool:
        """The next order, if one comes in time. One that is refused is its sender's error, and not the job's."""
        try:
            async with asyncio.timeout(within_s):
                order, reply = await self._queue.get()
        except TimeoutError:
            return False
        try:
            reply.set_result(await carry_out(order))
        except InputError as refusal:
            reply.set_result(refusal)
        self._waiting.remove(reply)
        return True

    def close(self, reason: str) -> None:
        self._closed_because = reason
        while self._waiting:
            self._waiting.pop().set_result(LabError(reason))
