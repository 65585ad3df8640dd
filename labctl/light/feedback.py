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
_PLACES = np.linspace(0, 1, 16)  # in the root of the drive's share of full scale
_MODEL_ERROR_OF_PEAK = 0.003
_LEAST_GAIN = 0.02


def _features(drives: Floats, max_drive: int) -> Floats:
    """Channel by what may change its output: time, the load on the supply, and the curve's error near this drive."""
    levels = drives / max_drive
    local = np.exp(-np.square((np.sqrt(levels)[:, None] - _PLACES) / _PLACES[1]))
    load = (levels.sum() - levels) / (1 + levels.sum())
    return np.column_stack([np.full(len(drives), _CHANNEL_SD), 2 * _LOAD_SD * load, _LOCAL_SD * local])


@dataclass(frozen=True)
class Drift:
    """Normal equations for each channel's relative change since calibration, summed over readings."""

    precision: Floats
    evidence: Floats

    @classmethod
    def unknown(cls, channels: int) -> Self:
        shared = np.tile(np.eye(len(_PLACES) + 2)[0], channels) * _LAMP_SD / _CHANNEL_SD
        # The inverse of the identity plus the change that all channels share.
        return cls(np.eye(len(shared)) - np.outer(shared, shared) / (1 + shared @ shared), np.zeros(len(shared)))

    def after(self, lamp: Lamp, drives: Ints, measured: Floats) -> Self:
        error = _MODEL_ERROR_OF_PEAK * max(lamp.spectrum(drives).max(), measured.max()) + 1e-300
        channels, surprise = lamp.channel_spectra(drives) / error, (measured - lamp.spectrum(drives)) / error
        features = _features(drives.astype(float), lamp.max_drive)
        overlap = np.einsum("cd,ci,dj->cidj", channels @ channels.T, features, features).reshape(self.precision.shape)
        return type(self)(self.precision + overlap, self.evidence + (features.T * (channels @ surprise)).T.ravel())

    def applied_to(self, lamp: Lamp, near_drives: Floats) -> Lamp:
        weights = solve(self.precision, self.evidence, assume_a="pos").reshape(lamp.channels, -1)
        return lamp.times(np.maximum(1 + (weights * _features(near_drives, lamp.max_drive)).sum(axis=1), _LEAST_GAIN))


def propose(calibrated: Lamp, drift: Drift, goal: Goal, anchor: Floats, last: tuple[Ints, Floats] | None) -> Ints:
    """The next drives to try. `last` is this light's previous drives and the spectrum that they gave."""
    if last is not None:
        drives, measured = last
        lamp = drift.applied_to(calibrated, drives.astype(float))
        # What drift does not explain stays the same over a small step, so keep the step small.
        return design.nudge(lamp.plus(measured - lamp.spectrum(drives)), goal, drives)
    shares, upper = starts.likest(calibrated, goal, anchor, calibrated.limits()), calibrated.limits()
    for _ in range(2):
        lamp = drift.applied_to(calibrated, calibrated.drives_for(shares))
        shares = descend(lamp, lambda spectra: 100 * departures(spectra, anchor), shares, upper)
    return design.finish(lamp, goal, shares, upper, anchor).drives
