"""Which drives to measure for one channel, and which readings to doubt."""

from collections.abc import Mapping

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


def first_levels(max_drive: int) -> list[int]:
    """Closer together at low drives, where dim studies work. Drive 1 is there because a channel can jump on."""
    return sorted({1, *(max(round(max_drive * share), 1) for share in _FIRST_LEVELS), max_drive})


def _sorted(ramp: Ramp) -> tuple[Floats, Floats, Floats, int]:
    drives, spectra = np.array(sorted(ramp), dtype=float), np.array([ramp[drive] for drive in sorted(ramp)])
    shares = spectra @ share_weights(spectra)
    return drives, spectra, shares, first_lit(drives, shares)


def next_level(ramp: Ramp, count: int) -> int | None:
    """Close in on where a late starter lights, then halve the interval that bends most, until `count` are lit."""
    drives, spectra, shares, first = _sorted(ramp)
    if is_noise(spectra).all():
        return None
    if first and drives[first] - drives[first - 1] > max(1, _THRESHOLD_WITHIN * drives[-1]):
        return int(drives[first - 1 : first + 1].mean())
    drives, spectra, shares = drives[first:], spectra[first:], shares[first:]
    widths = np.diff(drives)
    # Closing in leaves a crowd of levels beside the threshold, which say little about the rest.
    if (widths > _FINEST_STEP * drives[-1] * bool(first)).sum() + 1 >= count or not (widths > 1).any():
        return None
    middles, chords = drives[:-1] + widths // 2, (spectra[:-1] + spectra[1:]) / 2
    with np.errstate(over="ignore"):
        bends = np.linalg.norm(PchipInterpolator(drives, spectra)(drives[:-1] + widths / 2) - chords, axis=1)
    bends = bends / np.linalg.norm(spectra, axis=1).max() + 0.02 * (widths / drives[-1]) ** 2  # for bends not yet seen
    return int(middles[np.where(widths > 1, bends / (np.abs(shares[:-1] + shares[1:]) / 2 + _DIM), -1).argmax()])


def _surprises(drives: Floats, shares: Floats) -> Floats:
    """How far each level lies off its neighbours' curve. The ends have none to go by."""
    surprises = np.full(len(drives), np.inf)
    for level in range(1, len(drives) - 1):
        expected = PchipInterpolator(np.delete(drives, level), np.delete(shares, level))(drives[level])
        surprises[level] = abs(shares[level] - expected) / (abs(expected) + _NOISE_OF_FULL)
    return surprises


def most_doubtful(ramp: Ramp, trusted: set[int], slack: float) -> int | None:
    """The level to read again: an end, or the one that lies farthest off its neighbours' curve, if that is far."""
    drives, _, shares, _ = _sorted(ramp)
    doubts = np.where(np.isin(drives, list(trusted)), 0, _surprises(drives, shares))
    return int(drives[doubts.argmax()]) if doubts.max() > _DOUBTFUL + slack else None


def extra_level(ramp: Ramp, count: int, slack: float) -> int | None:
    """Where readings that were confirmed still lie off the curve, the ramp really wavers and needs more levels."""
    drives, spectra, shares, first = _sorted(ramp)
    if len(drives) >= _MOST_LEVELS_PER_COUNT * count or is_noise(spectra).all():
        return None
    drives, surprises = drives[first:], np.nan_to_num(_surprises(drives[first:], shares[first:]), posinf=0)
    widths, beside = np.diff(drives), np.maximum(surprises[:-1], surprises[1:])
    needs = widths * beside * (beside > _DOUBTFUL + slack) * (widths > max(1, _FINEST_STEP * drives[-1]))
    return int(drives[needs.argmax()] + widths[needs.argmax()] // 2) if needs.any() else None
