"""Reflectance from a meter's readings of a sample and of the white tile, masked where the light is weak."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, LabError
from ..spectrum import GRID_NM, Floats, reflectance_on

BANDS_NM = GRID_NM[::5]
_WEAKEST = 0.03
"""Of the white's peak. Below it, light that strays inside a meter from other wavelengths begins to count."""
_NOISIEST = 0.01
"""Of a band's own mean."""
_TRIANGLES = np.maximum(1 - np.abs(GRID_NM[:, None] - BANDS_NM) / 5, 0)
_INTO_BANDS = _TRIANGLES / _TRIANGLES.sum(axis=0)


@dataclass(frozen=True)
class WhiteReference:
    """The light in a cabinet, from several readings off its tile."""

    irradiance: Floats
    is_strong: NDArray[np.bool_]
    """For each band."""

    @classmethod
    def of(cls, readings: Floats) -> Self:
        """Average the readings, and find the bands that are strong and steady. Refuse too few to give a colour."""
        bands = readings @ _INTO_BANDS
        mean = bands.mean(axis=0)
        is_strong = np.zeros(len(mean), bool)
        if (bands.sum(axis=1) > 0).all():
            # Less each reading's gain, and pooled over neighbours, since a few readings say little of one band.
            variance = (bands * mean.sum() / bands.sum(axis=1, keepdims=True)).var(axis=0, ddof=1)
            noise = np.sqrt(np.convolve(variance, np.full(5, 0.2), "same"))
            is_strong = (mean > _WEAKEST * mean.max()) & (noise < _NOISIEST * mean)
            is_strong &= np.convolve(is_strong, np.ones(3), "same") > 1  # a lone band passed by luck
        if not gives_a_colour(BANDS_NM[is_strong]):
            weak = describe_ranges(_ranges(BANDS_NM, ~is_strong))
            raise LabError(
                f"The light is too weak at {weak} to give a colour. That needs "
                "420-680 nm, with no gap over 25 nm. Allow more lux, lengthen the meter's exposure, or use a lamp "
                "with more channels."
            )
        return cls(readings.mean(axis=0), is_strong)

    def reflectance(self, reading: Floats, tile_factor: Floats) -> Floats:
        """Give a sample's reflectance in each band, or NaN where the light is weak.

        `reading` is scaled as the white's are, as if it were off the tile.
        """
        light = np.where(self.is_strong, self.irradiance @ _INTO_BANDS, np.nan)
        return np.asarray((tile_factor * reading) @ _INTO_BANDS / light)

    def change_to(self, later: "WhiteReference") -> float:
        """Measure the light's largest change in any third of the spectrum, as a fraction."""
        before = (self.irradiance @ _INTO_BANDS)[self.is_strong]
        after = (later.irradiance @ _INTO_BANDS)[self.is_strong]
        thirds = zip(np.array_split(before, 3), np.array_split(after, 3), strict=True)
        return max(abs(float(now.sum() / then.sum()) - 1) for then, now in thirds)


def gives_a_colour(wavelength_nm: Floats) -> bool:
    """Say whether a reflectance at only these wavelengths would be enough to compute a colour."""
    try:
        return wavelength_nm.size > 1 and bool(reflectance_on(GRID_NM, wavelength_nm, wavelength_nm).size)
    except InputError:
        return False


def masked_ranges(wavelength_nm: Floats, values: Floats) -> list[list[float]]:
    """List the first and last wavelength of each stretch in which the values are NaN."""
    is_masked = np.isnan(values)
    if not is_masked.any():
        return []
    return _ranges(wavelength_nm, is_masked)


def _ranges(wavelength_nm: Floats, chosen: NDArray[np.bool_]) -> list[list[float]]:
    edges = np.flatnonzero(np.diff(np.r_[False, chosen, False])).reshape(-1, 2)
    return [[float(wavelength_nm[first]), float(wavelength_nm[after - 1])] for first, after in edges]


def describe_ranges(ranges: list[list[float]]) -> str:
    """Write ranges of wavelength like "380-400, 780 nm"."""
    texts = [f"{first:g}-{last:g}" if last > first else f"{first:g}" for first, last in ranges]
    return ", ".join(texts) + " nm"
