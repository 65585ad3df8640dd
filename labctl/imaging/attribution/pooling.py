"""Regional weighted pooling, over 3 x 3 windows at a stride of 2 with a border of zeros.

Each value is weighted by its share of the window's sum, so the result lies between the mean and the maximum.
Negative values count as zero, since they could bring that sum to nothing.
"""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from .spaces import Array

Backward = Literal["proportional", "gradient"]
TINY = 1e-12


def pooled(values: Array) -> Array:
    """Over the last two axes."""
    padded = _padded(values)
    return np.asarray(_sums(padded**2) / (_sums(padded) + TINY))


def passed_back(values: Array, arriving: Array, rule: Backward) -> Array:
    """`proportional` shares what arrives by the weights, as the paper describes. `gradient` is the true derivative."""
    padded, result = _padded(values), pooled(values)
    per_sum, passed = arriving / (_sums(padded) + TINY), np.zeros(padded.shape)
    for place in _places(padded):
        passed[place] += per_sum * (padded[place] if rule == "proportional" else 2 * padded[place] - result)
    return np.where(values > 0, passed[..., 1:-1, 1:-1], 0)


def _padded(values: Array) -> Array:
    return np.pad(np.maximum(values, 0), [(0, 0)] * (values.ndim - 2) + [(1, 1)] * 2)


def _places(padded: Array) -> Iterator[Any]:
    """Each of a window's nine places, in all windows at once."""
    height, width = padded.shape[-2:]
    for row, column in np.ndindex(3, 3):
        yield np.s_[..., row : row + height - 2 : 2, column : column + width - 2 : 2]


def _sums(padded: Array) -> Array:
    return np.asarray(sum(padded[place] for place in _places(padded)))
