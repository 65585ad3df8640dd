"""Each channel's spectrum as a smooth function of one number."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.interpolate import PchipInterpolator

from ..spectrum import Floats

_POWERS = np.arange(3, -1, -1)
# Places among the powers.
_SLOPE = 2
_CONSTANT = 3


@dataclass(frozen=True)
class Curves:
    """A monotone cubic at every wavelength, through each channel's own points."""

    starts: Floats
    """Channel by interval. Channels with fewer intervals are filled up with infinity."""
    cubics: Floats
    """Channel by interval by power (highest first) by wavelength."""

    @classmethod
    def fit(cls, places: Sequence[Floats], spectra: Sequence[Floats], firsts: Sequence[int]) -> Self:
        """Fit each channel's curve through its spectra. Places rise from above 0, where a channel is dark.

        Straight lines lead up to a channel's point number `first`, and the cubic goes on from there.
        """
        starts = np.full((len(places), max(map(len, places))), np.inf)
        cubics = np.zeros((*starts.shape, len(_POWERS), spectra[0].shape[1]))
        for channel, (x, y, first) in enumerate(zip(places, spectra, firsts, strict=True)):
            starts[channel, : len(x)] = 0, *x[:-1]
            # Dark is no point of the cubic: a channel can jump on, or start late, and that must not bend the rest.
            rises = np.diff(y[: first + 1], axis=0, prepend=0)
            widths = np.diff(x[: first + 1], prepend=0)
            cubics[channel, : first + 1, _SLOPE] = rises / widths[:, None]
            cubics[channel, 1 : first + 1, _CONSTANT] = y[:first]
            if len(x) > first + 1:
                with np.errstate(over="ignore"):  # slopes too slight to invert rightly give a flat curve
                    curve = PchipInterpolator(x[first:], y[first:])
                cubics[channel, first + 1 : len(x)] = curve.c.transpose(1, 0, 2)
        return cls(starts, cubics)

    def at(self, places: Floats) -> Floats:
        """Evaluate places as (..., channel), to give spectra as (..., channel, wavelength)."""
        channels = np.arange(len(self.starts))
        intervals = (places[..., None] > self.starts[:, 1:]).sum(axis=-1)
        offsets = places - self.starts[channels, intervals]
        powers = offsets[..., None, None] ** _POWERS
        return np.asarray((powers @ self.cubics[channels, intervals])[..., 0, :])
