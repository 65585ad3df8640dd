"""An open adjustment: the observer's steps, handed one at a time to the session, which alone sets the lamps.

    idle --a step--> moving --the lamps have answered, and the step is on disk--> idle

A step that comes while it is moving is dropped. So a held key never queues changes, and the light stops with the key.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from ..clock import Clock
from ..errors import LabError
from ..records.events import AdjustedLight
from .simulation import SimulatedObserver, Viewing

_REPLY_WITHIN_S = 2
"""A lamp that is lost may keep a move waiting for hours."""
_SIMULATED_PRESS_S = 0.5
_MOST_SIMULATED_MOVES = 1000


class AdjustableLight(Protocol):
    """The light of one trial."""

    @property
    def setting(self) -> AdjustedLight:
        """Where it is, as the lamps last acknowledged."""

    async def move(self, steps: Sequence[int], source: str) -> None:
        """Set the lamps, and record the step."""

    async def viewing(self) -> Viewing:
        """Wait until the light is steady, and describe it to a simulated observer."""


async def wait_for_any(*events: asyncio.Event) -> None:
    """Wait until one of these events is set."""
    if any(event.is_set() for event in events):
        return
    waits = [asyncio.create_task(event.wait()) for event in events]
    try:
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for wait in waits:
            wait.cancel()


class Steering:
    """The observer's side, which asks for steps, and the session's, which carries them out."""

    def __init__(self, light: AdjustableLight) -> None:
        self.light = light
        self._wanted: tuple[Sequence[int], str] = ((), "")
        self._is_wanted = asyncio.Event()
        self._is_idle = asyncio.Event()
        self._is_idle.set()
        self._moves = 0

    @property
    def is_moving(self) -> bool:
        return not self._is_idle.is_set()

    async def step(self, steps: Sequence[int], source: str) -> bool:
        """Have the light moved, unless it is moving already. Say whether that was done."""
        if self.is_moving:
            return False
        moves_before = self._moves
        self._wanted = (steps, source)
        self._is_idle.clear()
        self._is_wanted.set()
        await self.until_idle()
        return self._moves > moves_before

    async def until_idle(self) -> None:
        """Wait for the move that is under way, for as long as a client can."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_REPLY_WITHIN_S):
                await self._is_idle.wait()

    async def follow(self, *endings: asyncio.Event) -> None:
        """Carry out each step, until one of these events is set."""
        try:
            while True:
                await wait_for_any(self._is_wanted, *endings)
                if any(ending.is_set() for ending in endings):
                    return
                self._is_wanted.clear()
                await self.light.move(*self._wanted)
                self._moves += 1
                self._is_idle.set()
        finally:
            self._is_idle.set()

    async def follow_simulated(self, observer: SimulatedObserver, clock: Clock) -> None:
        """Carry out a simulated observer's steps, until they accept the light."""
        for _ in range(_MOST_SIMULATED_MOVES):
            steps = await observer.steer(await self.light.viewing())
            await clock.sleep_until(clock.now_s() + _SIMULATED_PRESS_S)
            if not any(steps):
                return
            await self.light.move(steps, "simulation")
        raise LabError(
            f"The simulated observer has accepted no light after {_MOST_SIMULATED_MOVES:,} moves. Return all zeros "
            "once the light is within a step of the aim, and when it no longer changes at an end of the range."
        )
