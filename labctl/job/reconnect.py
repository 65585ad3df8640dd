"""An instrument that is lost pauses its job, which goes on when it is back."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from typing import TypeVar

from ..clock import Clock
from ..errors import InstrumentError, LostInstrumentError
from ..records.events import Gap, InstrumentLost
from ..records.recorder import Recorder

T = TypeVar("T")
POLL_S = 1
_MOST_MESSAGES = 3
MOST_RETURNS = 3
"""An instrument that is back this often, and still cannot do what was asked, is faulty and not lost."""
_TIME_CONSTANTS_PER_WARM_UP = 4


def warm_up_after_s(dark_s: float, whole_s: float) -> float:
    """Work out how long a lamp must warm up after a time in the dark. After a short one it is still nearly warm."""
    time_constant_s = whole_s / _TIME_CONSTANTS_PER_WARM_UP
    if not time_constant_s:
        return 0
    share_cooled = -math.expm1(-dark_s / time_constant_s)
    return max(whole_s + time_constant_s * math.log(share_cooled + 1e-9), 0)


class Reconnector:
    """Waits for lost instruments, and tells the operator what is wrong."""

    def __init__(self, recorder: Recorder, clock: Clock) -> None:
        self._recorder = recorder
        self._clock = clock
        self.trouble = ""
        """What the operator should see to, while the job waits."""

    async def retry_after_loss(self, action: Callable[[], Awaitable[T]], restore: Callable[[], Awaitable[object]]) -> T:
        """Do `action`, and again if its instrument is lost. `restore` brings that back to where it can be tried."""
        for _ in range(MOST_RETURNS):
            try:
                return await action()
            except LostInstrumentError as error:
                await self.wait_out(error, restore)
        return await action()

    async def wait_out(self, error: InstrumentError, restore: Callable[[], Awaitable[object]]) -> float:
        """Try `restore` until it works, and return the seconds that took.

        Another instrument in the lost one's place is waited out too.
        """
        began_s = self._clock.now_s()
        cause = str(error)
        told: set[str] = set()
        try:
            while True:
                self.trouble = f"{error}\nThe job is paused, and goes on when that is mended."
                if self.trouble not in told and len(told) < _MOST_MESSAGES:
                    told.add(self.trouble)
                    await self._recorder.emit(InstrumentLost(text=self.trouble))
                    await self._recorder.sync()
                await asyncio.sleep(POLL_S)
                try:
                    await restore()
                    break
                except InstrumentError as again:
                    error = again
        finally:
            self.trouble = ""
        await self._recorder.emit(Gap(cause=cause, duration_s=self._clock.now_s() - began_s, step=-1))
        return self._clock.now_s() - began_s
