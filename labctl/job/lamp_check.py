"""Checking by the meter that a change of light took place. Some lamps give no reply, and a reply may be untrue."""

from functools import cache
from operator import sub

import numpy as np

from ..instruments import Drives
from ..spectrum import Floats, Ints

_BANDS = 10
_LEAST_CHANGE = 0.01
"""Of a band's light. The meter's gain may vary by this much."""
_LEAST_SIGNAL_TO_NOISE = 6
_LARGE_STEP = 0.05
"""Of full drive."""


@cache
def _band_starts(count: int, width: int) -> Ints:
    return np.arange(0, count, width)


def spectra_differ(first: Floats, second: Floats) -> bool:
    """Say whether two readings differ in any band of wavelengths, beyond the meter's gain and its noise."""
    width = max(len(first) // _BANDS, 1)
    starts = _band_starts(len(first), width)
    change = first - second
    # The noise is judged from the steps between neighbouring values.
    band_noise = np.abs(change[1:] - change[:-1]).sum() / len(first) * width**0.5
    band_changes = np.abs(np.add.reduceat(change, starts))
    band_allowances = _LEAST_CHANGE * np.abs(np.add.reduceat(first, starts))
    return bool((band_changes - band_allowances).max() > _LEAST_SIGNAL_TO_NOISE * band_noise)


def _largest_step(drives: Drives, earlier: Drives) -> int:
    return int(max(map(abs, map(sub, drives, earlier))))


class LampFollowCheck:
    """A check, over successive readings, that one lamp's light follows its drives."""

    def __init__(self, max_drive: int) -> None:
        self._large_step = _LARGE_STEP * max_drive
        self._baseline: tuple[Drives, Floats] | None = None
        """The drives and the reading after the last large step."""
        self._dark_reading: Floats | None = None
        self._has_seen_it_follow = False

    def is_suspect(self, drives: Drives, reading: Floats) -> bool:
        """Note a reading, and say whether the light is dark at large drives, or stayed the same through a large step.

        A dead channel does that too. Until the lamp has followed once, it is the meter's place that is in doubt.
        """
        if not any(drives):
            self._dark_reading = reading
        should_be_lit = self._has_seen_it_follow and max(drives) >= self._large_step
        if should_be_lit and self._dark_reading is not None and not spectra_differ(reading, self._dark_reading):
            return True
        if self._baseline is None:
            self._baseline = drives, reading
            return False
        earlier_drives, earlier_reading = self._baseline
        if _largest_step(drives, earlier_drives) < self._large_step:
            return False
        self._baseline = drives, reading
        if spectra_differ(reading, earlier_reading):
            self._has_seen_it_follow = True
            return False
        return self._has_seen_it_follow
