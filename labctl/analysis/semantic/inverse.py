"""The paper's three networks, from scores to (L1, L2), (a1, a2) and (b1, b2).

Each has 30 logistic units and a linear output, on values scaled to 0..1 by their nominal ranges. The paper gives the
learning rate, the epochs and the goal, but no optimiser. This is Adam, since plain descent at that rate hardly learns.
"""

from typing import Self

import numpy as np

from ...settings import Stored
from ...spectrum import Array, Floats

WIDTH = 30
LEARNING_RATE = 0.01
MOST_EPOCHS = 3000
GOAL_MSE = 1e-6
_LAB_LOW = np.array([0.0, -127, -127])
_LAB_SPAN = np.array([100.0, 255, 255])
_MEAN_DECAY = 0.9
_SQUARE_DECAY = 0.999


class InverseNetworks(Stored):
    """The weights of all three. The first axis is L, a and b, and each layer's last row is its thresholds."""

    lows: Array
    spans: Array
    hidden: Array
    output: Array

    @classmethod
    def trained(cls, scores: Floats, ends: Floats, labs: Floats, seed: int = 0) -> Self:
        """Train on rows of scores, given each scale's two ends, and on CIELAB of shape (rows, 1 or 2, 3)."""
        lows = ends[:, 0]
        spans = ends[:, 1] - ends[:, 0]
        x = _single(_with_threshold_input((scores - lows) / spans))
        y = _single(np.moveaxis((labs - _LAB_LOW) / _LAB_SPAN, 2, 0))
        rng = np.random.default_rng(seed)
        hidden = _starting_weights(x.shape[1], WIDTH, rng)
        output = _starting_weights(WIDTH + 1, y.shape[2], rng)
        hidden_optimiser = _Adam(hidden)
        output_optimiser = _Adam(output)
        for epoch in range(1, MOST_EPOCHS + 1):
            by_hidden, by_output = _gradients(hidden, output, x, y)
            hidden_optimiser.step(by_hidden, epoch)
            output_optimiser.step(by_output, epoch)
        return cls(lows=lows, spans=spans, hidden=hidden, output=output)

    def colours(self, scores: Floats) -> Floats:
        """Turn rows of scores into CIELAB of shape (rows, 1 or 2, 3)."""
        x = _with_threshold_input((scores - self.lows) / self.spans)
        _, y = _forward(self.hidden, self.output, x)
        return np.asarray(np.moveaxis(y, 0, 2) * _LAB_SPAN + _LAB_LOW)


class _Adam:
    """Adam's running moments for one array of weights, which it changes in place."""

    def __init__(self, weights: Floats) -> None:
        self._weights = weights
        self._mean = np.zeros_like(weights)
        self._mean_square = np.zeros_like(weights)

    def step(self, gradient: Floats, epoch: int) -> None:
        """Move against the gradient's running mean over its running RMS. The rate corrects for their start at 0."""
        rate = LEARNING_RATE * (1 - _SQUARE_DECAY**epoch) ** 0.5 / (1 - _MEAN_DECAY**epoch)
        self._mean += (1 - _MEAN_DECAY) * (gradient - self._mean)
        self._mean_square += (1 - _SQUARE_DECAY) * (gradient * gradient - self._mean_square)
        self._weights -= rate * self._mean / (np.sqrt(self._mean_square) + 1e-8)


def _starting_weights(inputs: int, outputs: int, rng: np.random.Generator) -> Floats:
    """Draw one layer of all three networks by Glorot's rule: uniform within sqrt(6 / (inputs + outputs))."""
    return _single(rng.uniform(-1, 1, (3, inputs, outputs)) * (6 / (inputs + outputs)) ** 0.5)


def _forward(hidden: Floats, output: Floats, x: Floats) -> tuple[Floats, Floats]:
    """Compute the hidden units' activations, and the outputs."""
    activations = 0.5 + 0.5 * np.tanh(0.5 * (x @ hidden))  # the logistic, in a form that cannot overflow
    return activations, activations @ output[:, :-1] - output[:, -1:]


def _gradients(hidden: Floats, output: Floats, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Back-propagate half the mean squared error to both layers. A network that has met the goal gets no gradient."""
    activations, predicted = _forward(hidden, output, x)
    errors = predicted - y
    is_learning = np.square(errors).mean(axis=(1, 2), keepdims=True) > GOAL_MSE
    errors *= is_learning / np.float32(len(x))
    by_output = np.concatenate([activations.mT @ errors, -errors.sum(axis=1, keepdims=True)], axis=1)
    by_hidden = x.T @ (errors @ np.ascontiguousarray(output[:, :-1].mT) * activations * (1 - activations))
    return by_hidden, by_output


def _single(values: Floats) -> Floats:
    """Convert to single precision, in which training is faster."""
    return np.asarray(values, np.float32)


def _with_threshold_input(x: Floats) -> Floats:
    return np.column_stack([x, np.full(len(x), -1.0)])
