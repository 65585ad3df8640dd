"""Closing the loop: learn a lamp's drift from readings, and correct a light's drives."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..spectrum import Floats, Ints
from . import design
from .lamp import Lamp
from .targets import Target, Tolerance

_DRIFT_SD = 0.03
_MODEL_ERROR_OF_PEAK = 0.005


@dataclass(frozen=True)
class Drift:
    """Normal equations for each channel's relative change since calibration, summed over readings."""

    precision: Floats
    evidence: Floats

    @classmethod
    def unknown(cls, channels: int) -> Self:
        return cls(np.eye(channels) / _DRIFT_SD**2, np.zeros(channels))

    def after(self, lamp: Lamp, drives: Ints, measured: Floats) -> Self:
        error = _MODEL_ERROR_OF_PEAK * lamp.spectrum(drives).max()
        channels, surprise = lamp.channel_spectra(drives) / error, (measured - lamp.spectrum(drives)) / error
        return type(self)(self.precision + channels @ channels.T, self.evidence + channels @ surprise)

    def applied_to(self, lamp: Lamp) -> Lamp:
        return replace(lamp, gains=1 + np.asarray(np.linalg.solve(self.precision, self.evidence), dtype=float))


def propose(
    lamp: Lamp,
    drift: Drift,
    target: Target,
    tolerance: Tolerance,
    anchor: Floats,
    last: tuple[Ints, Floats] | None,
) -> Ints:
    """The next drives to try. `last` is this light's previous drives and the spectrum that they gave."""
    lamp = drift.applied_to(lamp)
    if last is None:
        start = design.imitate(lamp, anchor, lamp.max_drive)
        return design.settle(lamp, target, tolerance, anchor, start, lamp.max_drive)
    drives, measured = last
    # What drift does not explain stays the same over a small step, so keep the step small.
    return design.nudge(lamp.plus(measured - lamp.spectrum(drives)), target, tolerance, drives)
