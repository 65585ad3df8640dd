"""The model of a calibrated lamp: what arrives in its cabinet for any drives."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import PchipInterpolator

from ..spectrum import GRID_NM, Floats


@dataclass(frozen=True)
class Lamp:
    """Channels add up, over stray light. Each follows a monotone cubic in drive at every wavelength."""

    knots: Floats
    """Channel by level, from drive 0."""
    cubics: Floats
    """Channel by interval by power (highest first) by wavelength."""
    gains: Floats
    stray: Floats

    @classmethod
    def through(cls, levels: ArrayLike, spectra: Floats) -> Self:
        """From each channel's rising drives, the last being full scale, and its own light at each."""
        drives = np.asarray(levels, dtype=float)
        curves = [PchipInterpolator(x, y).c.transpose(1, 0, 2) for x, y in zip(drives, spectra, strict=True)]
        # Dark is no point of the curve: a channel can jump on, or start late, and that must not bend the rest.
        cubics = np.concatenate([_line_from_dark(spectra[:, 0], drives[:, 0]), curves], axis=1)
        knots = np.pad(drives, ((0, 0), (1, 0)))
        return cls(knots, cubics, np.ones(len(knots)), np.zeros(GRID_NM.size))

    @property
    def max_drive(self) -> float:
        return float(self.knots[0, -1])

    def plus(self, stray: Floats) -> Self:
        return replace(self, stray=self.stray + stray)

    def without_jumps(self) -> Self:
        """Straight from dark to the second level, if the first is drive 1. A jump there stalls a gradient search."""
        if self.knots.shape[1] < 4 or (self.knots[:, 1] != 1).any():
            return self
        cubics = np.concatenate([_line_from_dark(self.cubics[:, 2, 3], self.knots[:, 2]), self.cubics[:, 2:]], axis=1)
        return replace(self, knots=np.delete(self.knots, 1, axis=1), cubics=cubics)

    def channel_spectra(self, drives: ArrayLike) -> Floats:
        """Channel by wavelength. Drives may be fractional, and slightly over full scale."""
        at = np.asarray(drives, dtype=float)
        channels = np.arange(len(at))
        interval = (at[:, None] > self.knots[:, 1:-1]).sum(axis=1)
        powers = np.vander(at - self.knots[channels, interval], 4) * self.gains[:, None]
        return np.asarray((powers[:, None, :] @ self.cubics[channels, interval])[:, 0])

    def spectrum(self, drives: ArrayLike) -> Floats:
        return np.asarray(self.channel_spectra(drives).sum(axis=0) + self.stray)


def _line_from_dark(spectra: Floats, drives: Floats) -> Floats:
    cubics = np.zeros((len(drives), 1, 4, GRID_NM.size))
    cubics[:, 0, 2] = spectra / drives[:, None]
    return cubics
