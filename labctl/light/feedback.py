"""Closing the loop: learn from readings how a lamp differs from its calibration, and correct a light's drives."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import solve

from ..spectrum import Floats, Ints
from . import design, starts
from .lamp import Lamp
from .solver import descend
from .targets import Goal, departures

# What is expected before any reading, as standard deviations of a channel's relative output.
_LAMP_SD = 0.3  # wide, since an imported table may come from another distance
_CHANNEL_SD = 0.04
_LOAD_SD = 0.005
_LOCAL_SD = 0.004
_KNOTS = np.linspace(0, 1, 16)  # in the root of the drive's share of full scale
_MODEL_ERROR_OF_PEAK = 0.003
_LEAST_GAIN = 0.02


def _features(drives: Floats, max_drive: int) -> Floats:
    """Describe what may change each channel's output, a row for each channel.

    The first column is constant, for a change of gain since calibration. The second is for the sag that the other
    channels' load causes in the supply. The rest are for the curve's error near each of `_KNOTS`. Each is scaled by
    its prior SD, so that the weights have a unit prior.
    """
    levels = drives / max_drive
    local = np.exp(-np.square((np.sqrt(levels)[:, None] - _KNOTS) / _KNOTS[1]))
    load = (levels.sum() - levels) / (1 + levels.sum())  # of the other channels, from 0 towards 1
    return np.column_stack([np.full(len(drives), _CHANNEL_SD), 2 * _LOAD_SD * load, _LOCAL_SD * local])


@dataclass(frozen=True)
class Drift:
    """Normal equations for each channel's relative change since calibration, summed over readings."""

    precision: Floats
    evidence: Floats

    @classmethod
    def unknown(cls, channels: int) -> Self:
        """Give the prior, before any reading."""
        gain_only = np.eye(len(_KNOTS) + 2)[0]  # selects the first of a channel's features
        shared = np.tile(gain_only, channels) * _LAMP_SD / _CHANNEL_SD
        # The inverse of the identity plus the change that all channels share.
        precision = np.eye(len(shared)) - np.outer(shared, shared) / (1 + shared @ shared)
        return cls(precision, np.zeros(len(shared)))

    def after(self, lamp: Lamp, drives: Ints, measured: Floats) -> Self:
        """Add one reading: the spectrum that these drives gave."""
        predicted = lamp.spectrum(drives)
        error_sd = _MODEL_ERROR_OF_PEAK * max(predicted.max(), measured.max()) + 1e-300
        channels = lamp.channel_spectra(drives) / error_sd
        residual = (measured - predicted) / error_sd
        features = _features(drives.astype(float), lamp.max_drive)
        # The design matrix has a column for each channel's spectrum times each of its features.
        overlaps = channels @ channels.T
        precision = np.einsum("cd,ci,dj->cidj", overlaps, features, features).reshape(self.precision.shape)
        residual_by_channel = channels @ residual
        evidence = (features * residual_by_channel[:, None]).ravel()
        return type(self)(self.precision + precision, self.evidence + evidence)

    def applied_to(self, lamp: Lamp, near_drives: Floats) -> Lamp:
        """Scale each of the lamp's channels by its estimated change near these drives."""
        weights = solve(self.precision, self.evidence, assume_a="pos").reshape(lamp.channels, -1)
        changes = (weights * _features(near_drives, lamp.max_drive)).sum(axis=1)
        return lamp.scaled(np.maximum(1 + changes, _LEAST_GAIN))


def propose(calibrated: Lamp, drift: Drift, goal: Goal, anchor: Floats, last: tuple[Ints, Floats] | None) -> Ints:
    """Choose the next drives to try. `last` is this light's previous drives and the spectrum that they gave."""
    if last is not None:
        drives, measured = last
        lamp = drift.applied_to(calibrated, drives.astype(float))
        # What drift does not explain stays the same over a small step, so keep the step small.
        return design.nudge(lamp.with_stray(measured - lamp.spectrum(drives)), goal, drives)
    upper = calibrated.limits()
    shares = starts.closest_shares(calibrated, goal, anchor, upper)
    for _ in range(2):
        lamp = drift.applied_to(calibrated, calibrated.drives_for(shares))
        shares = descend(lamp, lambda spectra: 100 * departures(spectra, anchor), shares, upper)
    return design.finish(lamp, goal, shares, upper, anchor).drives
