"""Regional weighted pooling, over 3 x 3 windows at a stride of 2 with a border of zeros.

Each value is weighted by its share of the window's sum, so the result lies between the mean and the maximum.
Negative values count as zero, since they could bring that sum to nothing.
"""

from typing import Literal

import numpy as np

from .spaces import Array

Backward = Literal["proportional", "gradient"]
"""`proportional` shares a gradient out by the weights, as the paper describes. `gradient` is the true derivative."""
TINY = 1e-12


def weighted_pool(values: Array) -> Array:
    """Pool over the last two axes."""
    borders = [(0, 0)] * (values.ndim - 2) + [(1, 1), (1, 1)]
    padded = np.pad(np.maximum(values, 0), borders)
    return np.asarray(_window_sums(padded**2) / (_window_sums(padded) + TINY))


def _window_sums(padded: Array) -> Array:
    """Add up a window's nine places, in all windows at once."""
    height, width = padded.shape[-2:]
    places = (
        padded[..., row : row + height - 2 : 2, column : column + width - 2 : 2] for row, column in np.ndindex(3, 3)
    )
    return np.asarray(sum(places))
