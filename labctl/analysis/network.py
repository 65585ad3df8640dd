"""A network of one tanh layer and a linear output, trained by Levenberg-Marquardt with early stopping.

SciPy's own needs at least as many residuals as weights; the paper has 42 for 71.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..spectrum import Floats

_MOST_EPOCHS = 1000
_PATIENCE_EPOCHS = 6


@dataclass(frozen=True)
class Network:
    """y = v . tanh(W x - b) - c, with the weights as one vector: each unit's W and b, then v, then c."""

    weights: Floats
    width: int

    @classmethod
    def nguyen_widrow(cls, inputs: int, width: int, rng: np.random.Generator) -> Self:
        """Spreads the units' steep parts over inputs of 0..1."""
        reach = 1.4 * width ** (1 / inputs)
        rows = rng.normal(size=(width, inputs))
        rows *= reach / np.linalg.norm(rows, axis=1, keepdims=True)
        biases = np.linspace(-reach, reach, width)
        hidden = np.column_stack([2 * rows, rows.sum(axis=1) + biases])  # the rule is for inputs of -1..1
        return cls(np.concatenate([hidden.ravel(), rng.uniform(-0.5, 0.5, width + 1)]), width)

    def _forward(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        inputs = np.column_stack([x, np.full(len(x), -1.0)])
        units = np.tanh(inputs @ self.weights[: -self.width - 1].reshape(self.width, -1).T)
        return inputs, units, self.weights[-self.width - 1 : -1]

    def __call__(self, x: Floats) -> Floats:
        _, units, output = self._forward(x)
        return np.asarray(units @ output - self.weights[-1])

    def jacobian(self, x: Floats) -> Floats:
        inputs, units, output = self._forward(x)
        hidden = ((1 - units**2) * output)[:, :, None] * inputs[:, None, :]
        return np.column_stack([hidden.reshape(len(x), -1), units, inputs[:, -1]])

    def squared_error(self, x: Floats, y: Floats) -> float:
        return float(np.square(y - self(x)).sum())


def train(network: Network, x: Floats, y: Floats, watch_x: Floats, watch_y: Floats) -> Network:
    """Return the weights that did best on the watched points."""
    best, best_error, waited = network, network.squared_error(watch_x, watch_y), 0
    mu, identity = 1e-3, np.eye(len(network.weights))
    for _ in range(_MOST_EPOCHS):
        jacobian, errors = network.jacobian(x), y - network(x)
        gradient, curvature = jacobian.T @ errors, jacobian.T @ jacobian
        if np.linalg.norm(gradient) < 1e-7:
            break
        while mu <= 1e10:
            trial = Network(network.weights + np.linalg.solve(curvature + mu * identity, gradient), network.width)
            if trial.squared_error(x, y) < errors @ errors:
                network, mu = trial, max(mu / 10, 1e-10)  # the floor keeps the system solvable
                break
            mu *= 10
        else:
            break
        if (error := network.squared_error(watch_x, watch_y)) < best_error:
            best, best_error, waited = network, error, 0
        elif (waited := waited + 1) == _PATIENCE_EPOCHS:
            break
    return best
