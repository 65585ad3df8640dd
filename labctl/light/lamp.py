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

_TABLE_DRIVES = 512  # in the table that turns shares into drives, besides those that were measured


@dataclass(frozen=True)
class Lamp:
    """A lamp whose channels add up, over stray light.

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
    def fit(cls, drives: Sequence[Floats], spectra: Sequence[Floats]) -> Self:
        """Fit the model to each channel's drives, rising from above 0 to full scale, and its own light at each."""
        live = _live_channels(spectra)
        spectra = [np.where(is_live, ramp, 0) for ramp, is_live in zip(spectra, live, strict=True)]
        weights = np.array([share_weights(ramp) for ramp in spectra])
        shares = [ramp @ weight for ramp, weight in zip(spectra, weights, strict=True)]

        firsts = [0] * len(live)
        lowest_drives = np.ones(len(live))
        for channel in np.flatnonzero(live).tolist():
            firsts[channel] = first_lit(drives[channel], shares[channel])
            if firsts[channel]:
                lowest_drives[channel] = drives[channel][firsts[channel]]
        by_drive = Curves.fit(drives, spectra, firsts)

        max_drive = int(drives[0][-1])
        table_drives = np.unique(np.concatenate([np.linspace(0, max_drive, _TABLE_DRIVES).round(), [1], *drives]))
        return cls(
            max_drive=max_drive,
            live=live,
            lowest_drives=lowest_drives,
            gains=np.ones(len(live)),
            stray=np.zeros(GRID_NM.size),
            _by_drive=by_drive,
            _by_share=_curves_by_share(shares, spectra),
            _drives=table_drives,
            _highest_shares=_highest_shares_up_to(table_drives, by_drive, weights),
        )

    @property
    def channels(self) -> int:
        return len(self.live)

    def limits(self, headroom: float = 1) -> Floats:
        """Give the highest share that a search may use of each channel."""
        return np.where(self.live, float(headroom), 0.0)

    def with_stray(self, stray: Floats | float) -> Self:
        """Add stray light."""
        return replace(self, stray=self.stray + stray)

    def scaled(self, gains: Floats | float) -> Self:
        """Scale the channels, as drift or a neutral filter does."""
        return replace(self, gains=self.gains * gains)

    def channel_spectra(self, drives: ArrayLike) -> Floats:
        """Predict each channel's own light, as (..., channel, wavelength) in W/(m2 nm)."""
        return self._by_drive.at(np.asarray(drives, dtype=float)) * self.gains[:, None]

    def spectrum(self, drives: ArrayLike) -> Floats:
        """Predict the light of these drives, with stray light, on 380-780 nm at 1 nm."""
        return np.asarray(self.channel_spectra(drives).sum(axis=-2) + self.stray)

    def share_spectra(self, shares: Floats) -> Floats:
        """Predict each channel's own light at these shares: nearly the `channel_spectra` of their drives."""
        return self._by_share.at(shares) * self.gains[:, None]

    def mixture(self, shares: Floats) -> Floats:
        """Predict the light of these shares, with stray light."""
        return np.asarray(self.share_spectra(shares).sum(axis=-2) + self.stray)

    def drives_for(self, shares: Floats) -> Floats:
        """Find the lowest drives that give these shares. They are not yet whole."""
        channels = zip(shares, self._highest_shares, strict=True)
        drives = [np.interp(share, highest, self._drives) for share, highest in channels]
        return np.where((shares > 1e-7) & self.live, drives, 0)

    def usable(self, drives: Floats) -> Floats:
        """Switch off each channel whose drive lies below its lowest."""
        return np.where(drives >= self.lowest_drives, drives, 0)

    def stepped(self, drives: Floats, steps: Ints) -> Floats:
        """Move each channel's drive on by each number of usable steps, to give an array of step by channel."""
        skipped = self.lowest_drives - 1
        places = np.maximum(drives - skipped, 0) + steps[:, None]
        return np.where((places > 0) & self.live, np.minimum(places + skipped, self.max_drive), 0)

    def shares_at(self, drives: ArrayLike) -> Floats:
        """Give each channel's share of its full output at these drives, leaving out any dip."""
        channels = zip(np.asarray(drives), self._highest_shares, strict=True)
        return np.array([np.interp(drive, self._drives, highest) for drive, highest in channels])


def share_weights(spectra: Floats) -> Floats:
    """Give the weights that turn one channel's spectra into shares of its brightest.

    Unlike a plain sum, they leave out the noise at wavelengths where the channel is dark.
    """
    brightest = _brightest(spectra)
    return np.asarray(brightest / (brightest @ brightest + 1e-300))


def first_lit(drives: Floats, shares: Floats) -> int:
    """Find the first level that lights a late starter: a channel that is still dark where it should clearly show.

    Any other channel gives 0.
    """
    first = int((shares > _DARK).argmax())
    if first == 0:
        return 0
    last_dark = first - 1
    is_sudden = shares[last_dark] < 0.02 * shares[first] * drives[last_dark] / drives[first] + _NOISE
    should_show = drives[last_dark] > max(1, _SLIGHT * drives[-1])
    return first if is_sudden and should_show else 0


def _brightest(spectra: Floats) -> Floats:
    return np.asarray(spectra[spectra.sum(axis=1).argmax()])


def _live_channels(spectra: Sequence[Floats]) -> NDArray[np.bool_]:
    brightest = np.array([_brightest(ramp) for ramp in spectra])
    powers = brightest.sum(axis=1)
    return np.asarray(~is_noise(brightest) & (powers > _DEAD * powers.max()))


def _curves_by_share(shares: Sequence[Floats], spectra: Sequence[Floats]) -> Curves:
    """Fit each channel's spectrum as a function of its share, through the levels at which that rises."""
    places = []
    rising_spectra = []
    for channel_shares, ramp in zip(shares, spectra, strict=True):
        levels = _rising_levels(channel_shares)
        places.append(np.maximum(channel_shares[levels], _SLIGHT))
        rising_spectra.append(ramp[levels])
    return Curves.fit(places, rising_spectra, firsts=[0] * len(places))


def _rising_levels(shares: Floats) -> list[int]:
    """List the levels that lie on a clear rise to the brightest."""
    kept = [int(shares.argmax())]
    for level in reversed(range(kept[0])):
        if _SLIGHT < shares[level] < shares[kept[0]] - _SLIGHT:
            kept.insert(0, level)
    return kept


def _highest_shares_up_to(drives: Floats, by_drive: Curves, weights: Floats) -> Floats:
    """Tabulate, as channel by drive, the highest share that a channel gives up to that drive."""
    share_curves = Curves(by_drive.starts, by_drive.cubics @ weights[:, None, :, None])
    shares = share_curves.at(np.tile(drives[:, None], len(weights)))[..., 0]
    return np.asarray(np.maximum.accumulate(shares).T.copy())
