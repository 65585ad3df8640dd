"""Manual control's commands, queued from any client for the job that carries them out."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Literal, NamedTuple

from ..errors import InputError, LabError
from ..instruments import CabinetName, Drives
from ..messages.replies import Json

_Reply = asyncio.Future[Json | LabError]


class ManualCommand(NamedTuple):
    """One thing that a client asks of manual control."""

    action: Literal["set", "design", "tune", "measure", "fill"]
    cabinet: CabinetName = "test"
    drives: Drives = ()
    target: Any = None
    """Not yet validated."""
    exhibit: str | None = None
    """What both cabinets hold from now on; None for nothing."""
    sender_said_empty: bool = False
    """If not, the ceiling holds for this command, whatever someone else has said."""
    sender_holds_lock: bool = False
    """Whether the daemon will notice when the sender ends."""


class ManualQueue:
    """The commands that wait for the job, each with a sender who waits for its result."""

    def __init__(self) -> None:
        self._queue: asyncio.Queue[tuple[ManualCommand, _Reply]] = asyncio.Queue()
        self._open_replies: set[_Reply] = set()
        self._closed_because = ""
        self.submitted = 0
        """How many commands have been sent."""

    async def submit(self, command: ManualCommand) -> Json:
        """Queue a command, and return its result once the job has carried it out."""
        self.submitted += 1
        if self._closed_because:
            raise LabError(self._closed_because)
        reply: _Reply = asyncio.get_running_loop().create_future()
        self._queue.put_nowait((command, reply))
        self._open_replies.add(reply)
        outcome = await asyncio.shield(reply)
        if isinstance(outcome, LabError):
            raise outcome
        return outcome

    async def carry_out_next(self, carry_out: Callable[[ManualCommand], Awaitable[Json]], within_s: float) -> bool:
        """Carry out the next command, and say whether one came in time.

        One that is refused is its sender's error, and not the job's.
        """
        try:
            async with asyncio.timeout(within_s):
                command, reply = await self._queue.get()
        except TimeoutError:
            return False
        try:
            reply.set_result(await carry_out(command))
        except InputError as refusal:
            reply.set_result(refusal)
        self._open_replies.remove(reply)
        return True

    def close(self, reason: str) -> None:
        """Fail every command that waits, and any that comes later, with this reason."""
        self._closed_because = reason
        while self._open_replies:
            self._open_replies.pop().set_result(LabError(reason))
