"""A Gaussian process whose kernel weighs whole groups of features, so that 60 spectra are enough to fit it."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.optimize import minimize
from sklearn.base import BaseEstimator, RegressorMixin

from ..spectrum import Floats

_PRIOR_SD = 2.0


class GroupedGaussianProcess(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """k = s exp(-sum t_g D_g) + sum l_g P_g + noise, on standardised features and target.

    D_g is the mean squared difference within group g, and P_g the mean product.
    """

    def __init__(self, group_sizes: Sequence[int]) -> None:
        self.group_sizes = group_sizes

    def _terms(self, x: Floats) -> tuple[Floats, Floats]:
        """D and P between x and the training points, each as group by row by column."""
        edges = np.cumsum(self.group_sizes)[:-1]
        pairs = list(zip(np.split(x, edges, axis=1), np.split(self.x_, edges, axis=1), strict=True))
        distances = [np.square(a[:, None] - b).mean(axis=2) for a, b in pairs]
        return np.array(distances), np.array([a @ b.T / a.shape[1] for a, b in pairs])

    def _kernel(self, logs: Floats, distances: Floats, products: Floats) -> tuple[Floats, Floats]:
        """Its smooth part and its linear part. `logs` holds each t, each l, s and the noise."""
        t, linear = np.exp(logs[:-2]).reshape(2, -1)
        return np.exp(logs[-2] - np.tensordot(t, distances, 1)), np.asarray(np.tensordot(linear, products, 1))

    def fit(self, x: Floats, y: Floats) -> Self:
        self.x_ = x
        (distances, products), identity = self._terms(x), np.eye(len(y))
        prior = np.array([-2.0] * 2 * len(self.group_sizes) + [-0.5, -2.5])

        def covariance(logs: Floats) -> tuple[Floats, Floats]:
            smooth, linear = self._kernel(logs, distances, products)
            return smooth, smooth + linear + np.exp(logs[-1]) * identity

        def cost(logs: Floats) -> tuple[float, Floats]:
            """Minus the log posterior, and its gradient."""
            smooth, full = covariance(logs)
            inverse = np.linalg.inv(full)
            weights = inverse @ y
            slope = (inverse - np.outer(weights, weights)) / 2
            by_weight = np.concatenate([-np.tensordot(distances, slope * smooth), np.tensordot(products, slope)])
            gradient = [*by_weight * np.exp(logs[:-2]), (slope * smooth).sum(), np.exp(logs[-1]) * slope.trace()]
            surprise = (logs - prior) / _PRIOR_SD
            value = y @ weights + np.linalg.slogdet(full)[1] + surprise @ surprise
            return value / 2, gradient + surprise / _PRIOR_SD

        self.logs_ = minimize(cost, prior, jac=True, method="L-BFGS-B", bounds=[(-12, 5)] * len(prior)).x
        self.weights_ = np.linalg.solve(covariance(self.logs_)[1], y)
        return self

    def predict(self, x: Floats) -> Floats:
        return np.asarray(np.add(*self._kernel(self.logs_, *self._terms(x))) @ self.weights_)
