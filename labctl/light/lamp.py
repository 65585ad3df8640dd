"""The model of a calibrated lamp: what arrives in its cabinet for any drives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..spectrum import GRID_NM, Floats, Ints, is_noise
from .curves import Curves

_DEAD = 1e-4  # of the strongest channel's power
# Shares of a channel's full output.
_SLIGHT = 0.008  # fainter readings and smaller rises hold much noise
_DARK = 0.001
_NOISE = 0.0005


@dataclass(frozen=True)
class Lamp:
    """Channels add up, over stray light.

    A channel's output can jump on, start late or dip as its drive rises, and a search over drives would stall
    there. Searches therefore run over `shares` of each channel's full output, in which light is nearly linear.
    """

    max_drive: int
    live: NDArray[np.bool_]
    """False for a channel that gives no light."""
    lowest_drives: Floats
    """Designs use nothing between 0 and these: 1, or the first drive that was seen to light a late starter."""
    gains: Floats
    stray: Floats
    _by_drive: Curves
    _by_share: Curves
    _drives: Floats
    _highest_shares: Floats
    """Channel by each of `_drives`: the highest share up to that drive."""

    @classmethod
    def through(cls, drives: Sequence[Floats], spectra: Sequence[Floats]) -> Self:
        """From each channel's drives, rising from above 0 to full scale, and its own light at each."""
        brightest = np.array([each[each.sum(axis=1).argmax()] for each in spectra])
        live = ~is_noise(brightest) & (brightest.sum(axis=1) > _DEAD * brightest.sum(axis=1).max())
        spectra = [each * is_live for each, is_live in zip(spectra, live, strict=True)]
        weights = np.array([share_weights(each) for each in spectra])
        shares = [each @ weight for each, weight in zip(spectra, weights, strict=True)]
        rising = [_rising(each) for each in shares]
        firsts = [first_lit(*ramp) if is_live else 0 for *ramp, is_live in zip(drives, shares, live, strict=True)]
        lowest = np.array([each[first] if first else 1 for each, first in zip(drives, firsts, strict=True)], float)
        by_drive = Curves.through(drives, spectra, firsts)
        by_share = Curves.through(
            [np.maximum(each[kept], _SLIGHT) for each, kept in zip(shares, rising, strict=True)],
            [each[kept] for each, kept in zip(spectra, rising, strict=True)],
            [0] * len(live),
        )
        max_drive = int(drives[0][-1])
        grid = np.unique(np.concatenate([np.linspace(0, max_drive, 512).round(), [1], *drives]))
        outputs = Curves(by_drive.starts, by_drive.cubics @ weights[:, None, :, None])
        highest = np.maximum.accumulate(outputs.at(np.tile(grid[:, None], len(drives)))[..., 0]).T.copy()
        gains, stray = np.ones(len(live)), np.zeros(GRID_NM.size)
        return cls(max_drive, live, lowest, gains, stray, by_drive, by_share, grid, highest)

    @property
    def channels(self) -> int:
        return len(self.live)

    def limits(self, headroom: float = 1) -> Floats:
        """The highest share that a search may give each channel."""
        return np.where(self.live, float(headroom), 0.0)

    def plus(self, stray: Floats | float) -> Self:
        return replace(self, stray=self.stray + stray)

    def times(self, gains: Floats | float) -> Self:
        """As drift or a neutral filter leaves it."""
        return replace(self, gains=self.gains * gains)

    def channel_spectra(self, drives: ArrayLike) -> Floats:
        """(..., channel, wavelength), in W/(m2 nm)."""
        return self._by_drive.at(np.asarray(drives, dtype=float)) * self.gains[:, None]

    def spectrum(self, drives: ArrayLike) -> Floats:
        """On 380-780 nm at 1 nm, with stray light."""
        return np.asarray(self.channel_spectra(drives).sum(axis=-2) + self.stray)

    def share_spectra(self, shares: Floats) -> Floats:
        """Nearly the `channel_spectra` of the drives for these shares."""
        return self._by_share.at(shares) * self.gains[:, None]

    def mixture(self, shares: Floats) -> Floats:
        return np.asarray(self.share_spectra(shares).sum(axis=-2) + self.stray)

    def drives_for(self, shares: Floats) -> Floats:
        """The lowest drives that give these shares, not yet whole."""
        drives = [
            np.interp(share, each, self._drives) for share, each in zip(shares, self._highest_shares, strict=True)
        ]
        return np.where((shares > 1e-7) & self.live, drives, 0)

    def stepped(self, drives: Floats, steps: Ints) -> Floats:
        """Step by channel: each channel's drive that many usable steps on."""
        skipped = self.lowest_drives - 1
        places = np.maximum(drives - skipped, 0) + steps[:, None]
        return np.where((places > 0) & self.live, np.minimum(places + skipped, self.max_drive), 0)

    def shares_at(self, drives: ArrayLike) -> Floats:
        pairs = zip(np.asarray(drives), self._highest_shares, strict=True)
        return np.array([np.interp(drive, self._drives, each) for drive, each in pairs])


def share_weights(spectra: Floats) -> Floats:
    """What turns one channel's spectra into shares of the brightest, without the noise of other wavelengths."""
    brightest = spectra[spectra.sum(axis=1).argmax()]
    return np.asarray(brightest / (brightest @ brightest + 1e-300))


def first_lit(drives: Floats, shares: Floats) -> int:
    """The first level that gives light, or 0 unless the channel is still dark where it should clearly show."""
    first = int((shares > _DARK).argmax())
    is_sudden = first > 0 and shares[first - 1] < 0.02 * shares[first] * drives[first - 1] / drives[first] + _NOISE
    return first if is_sudden and drives[first - 1] > max(1, _SLIGHT * drives[-1]) else 0


def _rising(shares: Floats) -> list[int]:
    """The levels on a clear rise to the brightest."""
    kept = [int(shares.argmax())]
    for level in reversed(range(kept[0])):
        if _SLIGHT < shares[level] < shares[kept[0]] - _SLIGHT:
            kept.insert(0, level)
    return kept
