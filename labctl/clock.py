"""A job's time, in seconds from its start. Waits are to absolute deadlines, so errors do not add up."""

import asyncio
from contextlib import suppress
from time import perf_counter
from typing import Protocol


class Clock(Protocol):
    """The time of one job."""

    jumps: bool
    """Whether it goes straight to each deadline."""
    speed: float
    """Its seconds for each real second."""

    def now_s(self) -> float: ...

    async def sleep_until(self, deadline_s: float, wake: asyncio.Event | None = None) -> None:
        """Wait until the deadline, or until `wake` is set."""

    def skip(self, real_s: float) -> None:
        """Count time that passed while the computer slept."""


class RunningClock:
    """Real time or, on a simulated rig, a multiple of it."""

    jumps = False

    def __init__(self, speed: float = 1.0, start_s: float = 0.0) -> None:
        self.speed = speed
        # Not the loop's clock, which ticks at 15.6 ms on Windows before Python 3.13.
        self._origin_s = perf_counter() - start_s / speed

    def now_s(self) -> float:
        return (perf_counter() - self._origin_s) * self.speed

    def skip(self, real_s: float) -> None:
        self._origin_s -= real_s

    async def sleep_until(self, deadline_s: float, wake: asyncio.Event | None = None) -> None:
        """Wait until the deadline, or until `wake` is set."""
        remaining_s = deadline_s - self.now_s()
        while remaining_s > 0:  # a timer may fire one tick early
            if wake is None:
                await asyncio.sleep(remaining_s / self.speed)
            else:
                with suppress(TimeoutError):
                    async with asyncio.timeout(remaining_s / self.speed):
                        await wake.wait()
                    return
            remaining_s = deadline_s - self.now_s()


class JumpingClock:
    """A clock that goes straight to each deadline.

    A job awaits each instrument call, write and worker result before it sleeps, so nothing is jumped over.
    """

    jumps = True
    speed = 1.0

    def __init__(self, start_s: float = 0.0) -> None:
        self._now_s = start_s

    def now_s(self) -> float:
        return self._now_s

    def skip(self, real_s: float) -> None:
        self._now_s += real_s

    async def sleep_until(self, deadline_s: float, wake: asyncio.Event | None = None) -> None:
        self._now_s = max(self._now_s, deadline_s)
