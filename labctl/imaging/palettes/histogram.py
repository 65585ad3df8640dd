"""Pixels as a weighted cloud of colours, on which every clustering runs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...formats.images import Bytes
from ...spectrum import Floats, Ints
from .spaces import cielab

BITS = 6
BINS = 1 << (3 * BITS)
BIN_VARIANCE = (4 ** (8 - BITS) - 1) / 12
"""Of the levels in a bin, in each channel."""
_FEW_POINTS = 1500


@dataclass(frozen=True)
class Cloud:
    """Weighted points in a colour space."""

    points: Floats
    """A row of R, G and B for each, or in `in_lab` of L*, a* and b*."""
    weights: Floats

    def __len__(self) -> int:
        return len(self.weights)

    def mean_of(self, values: Floats | NDArray[np.bool_]) -> float:
        return float(self.weights @ values / self.weights.sum())

    def means_by(self, labels: Ints) -> Floats:
        """Average the points of each label: 0, 1, 2 and so on, none of which may be unused."""
        sums = [np.bincount(labels, self.weights * channel) for channel in self.points.T]
        return np.asarray(sums / np.bincount(labels, self.weights)).T

    @cached_property
    def in_lab(self) -> "Cloud":
        return Cloud(cielab(self.points), self.weights)

    @cached_property
    def coarse(self) -> "Cloud":
        """The points merged in wider bins, for searches that try many starts."""
        cloud = Cloud(self.points, self.weights)
        bits = BITS
        while len(cloud) > _FEW_POINTS:
            bits -= 1
            numbers = bin_numbers(cloud.points.astype(np.uint8), bits)
            cloud, _ = histogram(numbers, cloud.points, cloud.weights)
        return cloud


def bin_numbers(rgb: Bytes, bits: int = BITS) -> NDArray[np.int32]:
    """Find each pixel's bin, from the highest bits of its three channels."""
    levels = rgb >> (8 - bits)
    numbers = levels[..., 0].astype(np.int32)
    for channel in (1, 2):
        numbers <<= bits
        numbers |= levels[..., channel]
    return numbers


def histogram(numbers: NDArray[np.int32], rgb: Bytes | Floats, weights: Floats | None = None) -> tuple[Cloud, Ints]:
    """Give each occupied bin's mean colour and count, and the bins' numbers. Pixels numbered BINS are left out."""
    index = numbers.ravel().astype(np.intp)
    counts = np.bincount(index, weights)
    occupied = np.flatnonzero(counts[:BINS] > 0)
    sums = []
    for channel in rgb.reshape(-1, 3).T:
        weighted = channel if weights is None else channel * weights
        sums.append(np.bincount(index, weighted)[occupied])
    means = (sums / counts[occupied]).T
    return Cloud(means, counts[occupied].astype(float)), occupied
