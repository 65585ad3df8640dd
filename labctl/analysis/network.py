"""A network of one tanh layer and a linear output, trained by Levenberg-Marquardt with early stopping.

SciPy's own needs at least as many residuals as weights; the paper has 42 for 71.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..spectrum import Floats

_MOST_EPOCHS = 1000
_PATIENCE_EPOCHS = 6
_LEAST_GRADIENT = 1e-7
_FIRST_DAMPING = 1e-3
_LEAST_DAMPING = 1e-10  # keeps the system solvable
_MOST_DAMPING = 1e10


@dataclass(frozen=True)
class Network:
    """The function y = v . tanh(W x - b) - c, with the weights as one vector: each unit's W and b, then v, then c."""

    weights: Floats
    width: int

    @classmethod
    def nguyen_widrow(cls, inputs: int, width: int, rng: np.random.Generator) -> Self:
        """Draw starting weights by Nguyen and Widrow's rule, which spreads the units' steep parts over 0..1."""
        magnitude = 1.4 * width ** (1 / inputs)
        rows = rng.normal(size=(width, inputs))
        rows *= magnitude / np.linalg.norm(rows, axis=1, keepdims=True)
        biases = np.linspace(-magnitude, magnitude, width)
        hidden = np.column_stack([2 * rows, rows.sum(axis=1) + biases])  # the rule is for inputs of -1..1
        output = rng.uniform(-0.5, 0.5, width + 1)
        return cls(np.concatenate([hidden.ravel(), output]), width)

    def _forward(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the inputs with a column of -1 for the biases, the units' activations, and v."""
        inputs = np.column_stack([x, np.full(len(x), -1.0)])
        hidden_weights = self.weights[: -self.width - 1].reshape(self.width, -1)
        output_weights = self.weights[-self.width - 1 : -1]
        return inputs, np.tanh(inputs @ hidden_weights.T), output_weights

    def __call__(self, x: Floats) -> Floats:
        _, activations, output_weights = self._forward(x)
        return np.asarray(activations @ output_weights - self.weights[-1])

    def jacobian(self, x: Floats) -> Floats:
        """Differentiate the output by each weight, with a row for each point."""
        inputs, activations, output_weights = self._forward(x)
        by_hidden = ((1 - activations**2) * output_weights)[:, :, None] * inputs[:, None, :]
        return np.column_stack([by_hidden.reshape(len(x), -1), activations, inputs[:, -1]])

    def squared_error(self, x: Floats, y: Floats) -> float:
        return float(np.square(y - self(x)).sum())


def train(network: Network, x: Floats, y: Floats, validation_x: Floats, validation_y: Floats) -> Network:
    """Train until the validation points stop gaining, and return the weights that did best on them."""
    best = network
    best_error = network.squared_error(validation_x, validation_y)
    epochs_without_gain = 0
    damping = _FIRST_DAMPING
    for _ in range(_MOST_EPOCHS):
        step = _step(network, x, y, damping)
        if step is None:
            break
        network, damping = step
        error = network.squared_error(validation_x, validation_y)
        if error < best_error:
            best = network
            best_error = error
            epochs_without_gain = 0
        else:
            epochs_without_gain += 1
            if epochs_without_gain == _PATIENCE_EPOCHS:
                break
    return best


def _step(network: Network, x: Floats, y: Floats, damping: float) -> tuple[Network, float] | None:
    """Take one Levenberg-Marquardt step, (J'J + damping I)^-1 J'e, with more damping until it lowers the error.

    Return the new network and the next step's damping, or None at a minimum.
    """
    jacobian = network.jacobian(x)
    errors = y - network(x)
    gradient = jacobian.T @ errors
    if np.linalg.norm(gradient) < _LEAST_GRADIENT:
        return None
    curvature = jacobian.T @ jacobian
    identity = np.eye(len(network.weights))
    while damping <= _MOST_DAMPING:
        trial = Network(network.weights + np.linalg.solve(curvature + damping * identity, gradient), network.width)
        if trial.squared_error(x, y) < errors @ errors:
            return trial, max(damping / 10, _LEAST_DAMPING)
        damping *= 10
    return None
