"""The meter as the witness that a change of light took place. Some lamps give no reply, and a reply may be untrue."""

from functools import cache
from operator import sub

import numpy as np

from ..instruments import Drives
from ..spectrum import Floats, Ints

_BANDS = 10
_LEAST_CHANGE = 0.01
_LARGE_STEP = 0.05
"""Of full drive."""


@cache
def _starts(count: int, width: int) -> Ints:
    return np.arange(0, count, width)


def differ(first: Floats, second: Floats) -> bool:
    """In any band of wavelengths, beyond the meter's gain and the noise between neighbouring values."""
    width = max(len(first) // _BANDS, 1)
    change, starts = first - second, _starts(len(first), width)
    noise = np.abs(change[1:] - change[:-1]).sum() / len(first) * width**0.5
    in_bands = np.abs(np.add.reduceat(change, starts)) - _LEAST_CHANGE * np.abs(np.add.reduceat(first, starts))
    return bool(in_bands.max() > 6 * noise)


class LampFollowCheck:
    """Of one lamp."""

    def __init__(self, max_drive: int) -> None:
        self._large_step = _LARGE_STEP * max_drive
        self._last: tuple[Drives, Floats] | None = None
        self._dark: Floats | None = None
        self._has_seen_it_follow = False

    def doubts(self, drives: Drives, reading: Floats) -> bool:
        """Whether the light is dark at large drives, or stayed as it was through a large step.

        A dead channel does that too. Until the lamp has followed once, it is the meter's place that is in doubt.
        """
        last, self._dark = self._last, self._dark if any(drives) else reading
        should_be_lit = self._has_seen_it_follow and max(drives) >= self._large_step
        if should_be_lit and self._dark is not None and not differ(reading, self._dark):
            return True
        if last and max(map(abs, map(sub, drives, last[0]))) < self._large_step:
            return False
        self._last = drives, reading
        if last and differ(reading, last[1]):
            self._has_seen_it_follow = True
            return False
        return self._has_seen_it_follow
