"""What each channel of a simulated lamp emits when cold and alone, in W/(m2 nm).

Neither kind uses the lamp model's cubic, so a rehearsal meets model error as a lab does.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from labctl.spectrum import GRID_NM, Floats


class Emitter(Protocol):
    """One channel of a lamp."""

    def at(self, level: float) -> Floats:
        """Compute the spectrum at `level`, which is the share of full drive."""


class EmissionBand(NamedTuple):
    """One peak of an LED's spectrum, from its die or its phosphor."""

    peak_nm: float
    width_nm: float
    height: float
    shift_nm: float = 0
    """How far the peak moves from no drive to full."""
    red_skew: float = 1
    """The red side's width over the blue side's."""


@dataclass(frozen=True)
class Led:
    """An emitter whose efficiency droops, and whose peaks shift, as its drive rises."""

    output_at_half_drive: float
    bands: tuple[EmissionBand, ...]

    def at(self, level: float) -> Floats:
        """Compute the spectrum at `level`, which is the share of full drive."""
        droop = 2 * (2 * self.output_at_half_drive - 1) / (2 - 2 * self.output_at_half_drive)
        light = np.zeros(GRID_NM.size)
        for band in self.bands:
            offset_nm = GRID_NM - band.peak_nm - band.shift_nm * (level**0.8 - 1)
            half_width_nm = band.width_nm * np.where(offset_nm > 0, band.red_skew, 1) / (1 + band.red_skew)
            # A Pearson VII peak: a die's tails are longer than a Gaussian's, a phosphor's hardly so.
            order = 3 if band.width_nm < 50 else 20
            light += band.height / (1 + (2 ** (1 / order) - 1) * (offset_nm / half_width_nm) ** 2) ** order
        return light * level * (1 + droop) / (1 + droop * level)


# Peaks, widths, shifts, relative heights and curvature are rounded from the measured LEDCube in
# pysilsub's data. The overall scale puts a typical 50 lx condition's highest drive near half.
CUBE: tuple[Emitter, ...] = (
    Led(0.53, (EmissionBand(441, 24, 0.0065, -2, 0.7), EmissionBand(548, 122, 0.0049, 0, 1.9))),
    Led(0.72, (EmissionBand(598, 16, 0.0027, 5.5, 0.8),)),
    Led(0.57, (EmissionBand(448, 22, 0.0028, -2), EmissionBand(608, 129, 0.0089, -1.5, 0.8))),
    Led(0.56, (EmissionBand(473, 28, 0.0091, -7, 1.2),)),
    Led(0.51, (EmissionBand(660, 18, 0.0121, 2, 0.7),)),
    Led(0.60, (EmissionBand(503, 29, 0.0065, -6, 1.2),)),
    Led(0.62, (EmissionBand(523, 33, 0.0046, -7, 1.3),)),
    Led(0.54, (EmissionBand(448, 20, 0.0184, -2.5, 1.1),)),
    Led(0.54, (EmissionBand(425, 15, 0.0278, -0.5, 1.1),)),
    Led(0.58, (EmissionBand(637, 19, 0.0078, 5.5, 0.7),)),
    Led(0.53, (EmissionBand(423, 20, 0.0002), EmissionBand(541, 107, 0.0030, 0.5, 2.2))),
    Led(0.52, (EmissionBand(406, 14, 0.0328, -1, 1.1),)),
    Led(0.51, (EmissionBand(671, 19, 0.0133, 2, 0.7),)),
    Led(0.51, (EmissionBand(705, 19, 0.0158, 3.5, 0.7),)),
)
_WARM_WHITE = CUBE[2]


def luminaire(channels: int) -> tuple[Emitter, ...]:
    """Return the cube's channels or, for another count, an invented lamp's: warm white, and evenly spaced bands."""
    if channels == len(CUBE):
        return CUBE
    first_nm, last_nm = (450, 630) if channels < 8 else (420, 680)
    emitters = [_WARM_WHITE]
    for index, peak_nm in enumerate(np.linspace(first_nm, last_nm, channels - 1)):
        band = EmissionBand(peak_nm, width_nm=26, height=0.008, shift_nm=(peak_nm - 560) / 20)
        emitters.append(Led(output_at_half_drive=0.52 + 0.04 * (index % 4), bands=(band,)))
    return tuple(emitters)


class TabulatedEmitter:
    """A measured channel: straight lines between its readings, and from darkness to the first."""

    def __init__(self, drives: Floats, spectra: Floats) -> None:
        self._levels = np.append(0, drives / drives[-1])
        self._spectra = np.pad(np.maximum(spectra, 0), ((1, 0), (0, 0)))

    def at(self, level: float) -> Floats:
        above = max(int(np.searchsorted(self._levels, level)), 1)
        below = above - 1
        share = (level - self._levels[below]) / (self._levels[above] - self._levels[below])
        return np.asarray((1 - share) * self._spectra[below] + share * self._spectra[above])
