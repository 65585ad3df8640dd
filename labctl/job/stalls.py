"""Noticing that the computer froze, slept or had its clock changed. A job's plan of times does not hold across any."""

import sys
import time
from collections.abc import Callable
from typing import NamedTuple

from ..clock import Clock

STALL_S = 2.0
"""Real seconds. A shorter delay only makes a phase late."""


class Stall(NamedTuple):
    cause: str
    since_s: float
    """By the job's clock."""


class _Times(NamedTuple):
    awake_s: float
    """Jobs run on this one, which stands still while Linux or macOS sleeps."""
    since_boot_s: float
    unix_s: float


def _times() -> _Times:
    """Read the computer's three clocks."""
    awake_s = time.perf_counter()
    if sys.platform == "linux":
        since_boot_s = time.clock_gettime(time.CLOCK_BOOTTIME)
    elif sys.platform == "darwin":
        since_boot_s = time.clock_gettime(time.CLOCK_MONOTONIC)
    else:
        since_boot_s = awake_s
    return _Times(awake_s, since_boot_s, time.time())


class StallDetector:
    """A watch on the computer's clocks.

    `poll` must be called several times a second, since a longer wait is taken for a freeze.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._last: _Times | None = None
        self.on_stall: Callable[[Stall], None] = lambda stall: None

    def poll(self) -> None:
        """Report any stall since the last look."""
        last = self._last
        now = _times()
        self._last = now
        if last is None or self._clock.jumps:
            return
        passed_s = now.since_boot_s - last.since_boot_s
        slept_s = passed_s - (now.awake_s - last.awake_s)
        changed_s = abs(now.unix_s - last.unix_s - passed_s)
        if slept_s > STALL_S:
            self._clock.skip(slept_s)  # the lamps shone on, and the dose must count that
        if changed_s > STALL_S:
            self._report(f"The computer's clock was changed by {changed_s:.0f} s.", passed_s + changed_s)
        elif passed_s > STALL_S:
            self._report(f"The computer froze or slept for {passed_s:.0f} s.", passed_s)

    def _report(self, cause: str, lasted_s: float) -> None:
        self.on_stall(Stall(cause, self._clock.now_s() - lasted_s * self._clock.speed))
