"""The weighted pooling's two backward rules, written out, to check autograd against."""

import numpy as np

from labctl.imaging.attribution.pooling import TINY, weighted_pool


def passed_back(values, arriving, rule):
    """Pass a gradient back: shared by the weights for `proportional`, or as the true derivative for `gradient`."""
    padded = np.pad(np.maximum(values, 0), [(0, 0)] * (values.ndim - 2) + [(1, 1), (1, 1)])
    height, width = values.shape[-2:]
    places = [np.s_[..., row : row + height : 2, column : column + width : 2] for row, column in np.ndindex(3, 3)]
    per_sum = arriving / (sum(padded[place] for place in places) + TINY)
    pooled = weighted_pool(values)
    passed = np.zeros(padded.shape)
    for place in places:
        if rule == "proportional":
            passed[place] += per_sum * padded[place]
        else:
            passed[place] += per_sum * (2 * padded[place] - pooled)
    return np.where(values > 0, passed[..., 1:-1, 1:-1], 0)
