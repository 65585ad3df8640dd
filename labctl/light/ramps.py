"""Which drives to measure for one channel, and which readings to doubt."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator

from ..spectrum import Floats, is_noise
from .lamp import first_lit, share_weights

Ramp = Mapping[int, Floats]
"""The channel's own light, by drive."""

_FIRST_LEVELS = (0.025, 0.12, 0.4)
_DIM = 0.15  # of full output; errors count against the light itself down to here
_THRESHOLD_WITHIN = 0.002  # of full drive
_FINEST_STEP = 0.01
_MOST_LEVELS_PER_COUNT = 4
_DOUBTFUL = 0.012  # beyond the slack that the meter's own scatter needs
_NOISE_OF_FULL = 0.02


class _SortedRamp(NamedTuple):
    """A ramp's readings, by rising drive."""

    drives: Floats
    spectra: Floats
    shares: Floats
    first: int
    """The first level that lights a late starter, or else 0."""


def _sort(ramp: Ramp) -> _SortedRamp:
    drives = np.array(sorted(ramp), dtype=float)
    spectra = np.array([ramp[drive] for drive in sorted(ramp)])
    shares = spectra @ share_weights(spectra)
    return _SortedRamp(drives, spectra, shares, first_lit(drives, shares))


def first_levels(max_drive: int) -> list[int]:
    """List the drives to measure first.

    They lie closer together at low drives, where dim studies work. Drive 1 is there because a channel can jump on.
    """
    between = [max(round(max_drive * share), 1) for share in _FIRST_LEVELS]
    return sorted({1, *between, max_drive})


def next_level(ramp: Ramp, count: int) -> int | None:
    """Close in on where a late starter lights, then halve the interval that bends most, until `count` are lit."""
    drives, spectra, shares, first = _sort(ramp)
    if is_noise(spectra).all():
        return None
    if first and drives[first] - drives[first - 1] > max(1, _THRESHOLD_WITHIN * drives[-1]):
        return int(drives[first - 1 : first + 1].mean())

    lit_drives = drives[first:]
    widths = np.diff(lit_drives)
    # Closing in leaves a crowd of levels beside the threshold, which say little about the rest.
    least_counted_width = _FINEST_STEP * drives[-1] if first else 0
    counted_levels = (widths > least_counted_width).sum() + 1
    can_be_halved = widths > 1
    if counted_levels >= count or not can_be_halved.any():
        return None
    bends = _relative_bends(lit_drives, spectra[first:], shares[first:])
    interval = np.where(can_be_halved, bends, -1).argmax()
    return int(lit_drives[interval] + widths[interval] // 2)


def _relative_bends(drives: Floats, spectra: Floats, shares: Floats) -> Floats:
    """Estimate how far the middle of each interval lies off its chord, relative to the light there."""
    widths = np.diff(drives)
    on_chords = (spectra[:-1] + spectra[1:]) / 2
    with np.errstate(over="ignore"):
        on_curve = PchipInterpolator(drives, spectra)(drives[:-1] + widths / 2)
        seen = np.linalg.norm(on_curve - on_chords, axis=1)
    not_yet_seen = 0.02 * (widths / drives[-1]) ** 2
    bends = seen / np.linalg.norm(spectra, axis=1).max() + not_yet_seen
    middle_shares = np.abs(shares[:-1] + shares[1:]) / 2
    return np.asarray(bends / (middle_shares + _DIM))


def _deviations(drives: Floats, shares: Floats) -> Floats:
    """Measure how far each level lies off its neighbours' curve. The ends have none to go by, and give infinity."""
    deviations = np.full(len(drives), np.inf)
    for level in range(1, len(drives) - 1):
        curve = PchipInterpolator(np.delete(drives, level), np.delete(shares, level))
        expected = curve(drives[level])
        deviations[level] = abs(shares[level] - expected) / (abs(expected) + _NOISE_OF_FULL)
    return deviations


def most_doubtful(ramp: Ramp, trusted: set[int], slack: float) -> int | None:
    """Choose a level to read again: an end, or the one that lies farthest off its neighbours' curve, if that is far."""
    drives, _, shares, _ = _sort(ramp)
    doubts = np.where(np.isin(drives, list(trusted)), 0, _deviations(drives, shares))
    if doubts.max() > _DOUBTFUL + slack:
        return int(drives[doubts.argmax()])
    return None


def extra_level(ramp: Ramp, count: int, slack: float) -> int | None:
    """Choose a further level where confirmed readings still lie off the curve, since there the ramp really wavers."""
    drives, spectra, shares, first = _sort(ramp)
    if len(drives) >= _MOST_LEVELS_PER_COUNT * count or is_noise(spectra).all():
        return None
    lit_drives = drives[first:]
    deviations = np.nan_to_num(_deviations(lit_drives, shares[first:]), posinf=0)
    widths = np.diff(lit_drives)
    at_worse_end = np.maximum(deviations[:-1], deviations[1:])
    needs_level = (at_worse_end > _DOUBTFUL + slack) & (widths > max(1, _FINEST_STEP * drives[-1]))
    if not needs_level.any():
        return None
    interval = np.where(needs_level, widths * at_worse_end, 0).argmax()
    return int(lit_drives[interval] + widths[interval] // 2)
