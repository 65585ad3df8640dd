"""The paper's three networks, from scores to (L1, L2), (a1, a2) and (b1, b2).

Each has 30 logistic units and a linear output, on values scaled to 0..1 by their nominal ranges. The paper gives the
learning rate, the epochs and the goal, but no optimiser. This is Adam, since plain descent at that rate hardly learns.
"""

from typing import Self

import numpy as np

from ...settings import Stored
from ...spectrum import Array, Floats

WIDTH, LEARNING_RATE, MOST_EPOCHS, GOAL_MSE = 30, 0.01, 3000, 1e-6
_LAB_LOW, _LAB_SPAN = np.array([0.0, -127, -127]), np.array([100.0, 255, 255])
_DECAYS = (0.9, 0.999)


class InverseNetworks(Stored):
    """The first axis is L, a and b, and each layer's last row is its thresholds."""

    lows: Array
    spans: Array
    hidden: Array
    output: Array

    @classmethod
    def trained(cls, scores: Floats, ends: Floats, labs: Floats, seed: int = 0) -> Self:
        """From rows of scores, each scale's two ends, and CIELAB of shape (rows, 1 or 2, 3)."""
        lows, spans, rng = ends[:, 0], ends[:, 1] - ends[:, 0], np.random.default_rng(seed)
        x = _thresholded((scores - lows) / spans).astype(np.float32)
        y = np.moveaxis((labs - _LAB_LOW) / _LAB_SPAN, 2, 0).astype(np.float32)
        shapes = (3, x.shape[1], WIDTH), (3, WIDTH + 1, y.shape[2])
        hidden, output = ((rng.uniform(-1, 1, each) * (6 / sum(each[1:])) ** 0.5).astype(np.float32) for each in shapes)
        moments = [np.zeros((2, *each), np.float32) for each in shapes]
        for epoch in range(1, MOST_EPOCHS + 1):
            units = _logistic(x @ hidden)
            errors = units @ output[:, :-1] - output[:, -1:] - y
            errors *= (np.square(errors).mean(axis=(1, 2), keepdims=True) > GOAL_MSE) / np.float32(len(x))
            by_output = np.concatenate([units.mT @ errors, -errors.sum(axis=1, keepdims=True)], axis=1)
            by_hidden = x.T @ (errors @ np.ascontiguousarray(output[:, :-1].mT) * units * (1 - units))
            rate = LEARNING_RATE * (1 - _DECAYS[1] ** epoch) ** 0.5 / (1 - _DECAYS[0] ** epoch)
            for weights, slope, (mean, square) in zip((hidden, output), (by_hidden, by_output), moments, strict=True):
                mean += (1 - _DECAYS[0]) * (slope - mean)
                square += (1 - _DECAYS[1]) * (slope * slope - square)
                weights -= rate * mean / (np.sqrt(square) + 1e-8)
        return cls(lows=lows, spans=spans, hidden=hidden, output=output)

    def colours(self, scores: Floats) -> Floats:
        """CIELAB of shape (rows, 1 or 2, 3)."""
        units = _logistic(_thresholded((scores - self.lows) / self.spans) @ self.hidden)
        return np.asarray(np.moveaxis(units @ self.output[:, :-1] - self.output[:, -1:], 0, 2) * _LAB_SPAN + _LAB_LOW)


def _thresholded(x: Floats) -> Floats:
    return np.column_stack([x, np.full(len(x), -1.0)])


def _logistic(x: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * x))
