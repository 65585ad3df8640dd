"""A Gaussian process whose kernel weighs whole groups of features, so that 60 spectra are enough to fit it."""

from collections.abc import Callable
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cho_factor, cho_solve, lapack, solve_triangular

from ..light.distances import squared_distances
from ..settings import Stored
from ..spectrum import Array, Floats

_PRIOR_LOG_SD = 2.0
_PRIOR_LOG_WEIGHT = -3.0
_PRIOR_LOG_HEIGHT = -0.5
_PRIOR_LOG_NOISE = -3.5
_LOG_WEIGHT_BOUNDS = (-12, 4)
_MOST_POINTS_FOR_WEIGHTS = 300  # more would cost their cube, and hardly move these few numbers

ChainRule = Callable[[Floats], Floats]
"""From a cost's gradient by the covariance matrix to its gradient by the kernel's weights."""
Covariance = Callable[[Floats], tuple[Floats, ChainRule]]
"""From a kernel's weights to the points' covariance matrix, and the chain rule at those weights."""


def matern(squares: Floats) -> tuple[Floats, Floats]:
    """Compute the Matérn 5/2 kernel from squared distances D, and its derivative by D.

    With r = sqrt(10 D), the kernel is (1 + r + r^2 / 3) exp(-r), and its derivative is -5/3 (1 + r) exp(-r).
    """
    r = np.sqrt(10 * np.maximum(squares, 0))
    decay = np.exp(-r)
    return (1 + r + r * r / 3) * decay, -5 / 3 * (1 + r) * decay


class GaussianProcess(Stored):
    """A process with the kernel k = height * matern(sum t_g D_g) + sum l_g P_g + 1.

    D_g is the mean squared difference within group g of the features, and P_g the mean product.
    The features and the target are standardised. Below, K is the points' covariance matrix with their noise.
    """

    x: Array
    y: Array
    noises: Array
    """Each point's variance."""
    noise: float
    """That of a point of relative noise 1."""
    height: float
    curved: Array
    """Each feature's share of its group's t."""
    linear: Array
    """Each feature's share of its group's l."""

    @classmethod
    def fitted(cls, groups: list[Floats], curved_groups: int, y: Floats, relative_noises: Floats) -> Self:
        """Fit a process with the most probable weights. Only the first `curved_groups` have a t."""
        rows = np.random.default_rng(0).permutation(len(y))[:_MOST_POINTS_FOR_WEIGHTS]
        scaled = [group[rows] / group.shape[1] ** 0.5 for group in groups]
        covariance = _covariance_of(scaled, curved_groups, relative_noises[rows])
        prior = np.array([_PRIOR_LOG_WEIGHT] * (curved_groups + len(groups)) + [_PRIOR_LOG_HEIGHT, _PRIOR_LOG_NOISE])
        weights = most_probable(covariance, y[rows], prior)
        curved, linear, height, noise = _split_weights(weights, curved_groups)
        curved = np.pad(curved, (0, len(groups) - curved_groups))
        sizes = np.array([group.shape[1] for group in groups])
        return cls(
            x=np.hstack(groups),
            y=y,
            noises=noise * relative_noises,
            noise=noise,
            height=height,
            curved=np.repeat(curved / sizes, sizes),
            linear=np.repeat(linear / sizes, sizes),
        )

    def _kernel(self, x: Floats) -> Floats:
        squares = squared_distances(x * self.curved**0.5, self.x * self.curved**0.5)
        return np.asarray(self.height * matern(squares)[0] + (x * self.linear) @ self.x.T + 1)

    @cached_property
    def _factor_and_coefficients(self) -> tuple[Floats, Floats]:
        """The lower Cholesky factor of K, and K^-1 y."""
        factor = cho_factor(self._kernel(self.x) + np.diag(self.noises), lower=True)
        return factor[0], cho_solve(factor, self.y)

    def held_out_variances(self) -> Floats:
        """Compute the variance at each of its own points, had it not seen that one: 1 / (K^-1)_ii less the noise."""
        factor, _ = self._factor_and_coefficients
        inverse = cho_solve((factor, True), np.eye(len(self.y)))
        return np.asarray(np.maximum(1 / inverse.diagonal() - self.noises, 0))

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """Predict the mean, k' K^-1 y, and the variance without noise, k(x, x) - k' K^-1 k."""
        factor, coefficients = self._factor_and_coefficients
        kernel = self._kernel(x)
        prior_variance = self.height + np.square(x) @ self.linear + 1
        explained = np.square(solve_triangular(factor, kernel.T, lower=True, check_finite=False)).sum(axis=0)
        return kernel @ coefficients, np.maximum(prior_variance - explained, 0)


def _split_weights(weights: Floats, curved_groups: int) -> tuple[Floats, Floats, float, float]:
    """Split the optimiser's vector into each t, each l, the height and the noise."""
    return weights[:curved_groups], weights[curved_groups:-2], float(weights[-2]), float(weights[-1])


def _covariance_of(groups: list[Floats], curved_groups: int, relative_noises: Floats) -> Covariance:
    """Make K a function of the weights. Each group's D and P are computed once, and kept flat as one row."""
    distances = np.array([squared_distances(each, each) for each in groups[:curved_groups]]).reshape(curved_groups, -1)
    products = np.array([each @ each.T for each in groups]).reshape(len(groups), -1)

    def covariance(weights: Floats) -> tuple[Floats, ChainRule]:
        curved, linear, height, noise = _split_weights(weights, curved_groups)
        correlations, correlation_slopes = matern(curved @ distances)

        def chain_rule(by_matrix: Floats) -> Floats:
            flat = by_matrix.ravel()
            by_curved = distances @ (flat * correlation_slopes) * height
            by_linear = products @ flat
            by_height = flat @ correlations
            by_noise = by_matrix.diagonal() @ relative_noises
            return np.array([*by_curved, *by_linear, by_height, by_noise])

        signal = (height * correlations + linear @ products + 1).reshape(len(relative_noises), -1)
        return signal + np.diag(noise * relative_noises), chain_rule

    return covariance


def inverse_of(factor: ArrayLike) -> Floats:
    """Invert the matrix whose lower Cholesky factor this is."""
    inverse = lapack.dpotri(factor, lower=True)[0]
    inverse += np.tril(inverse, -1).T  # LAPACK fills only the lower triangle
    return np.asarray(inverse)


def most_probable(covariance: Covariance, y: Floats, prior: Floats, tolerance: float = 1e-6) -> Floats:
    """Find a kernel's most probable weights, taking their logarithms to be normal about `prior`.

    With z the logarithms' distances from the prior in SDs, the cost is (y' K^-1 y + log det K + z'z) / 2.
    With a = K^-1 y, its gradient by K is (K^-1 - a a') / 2.
    """
    from scipy.optimize import minimize

    def cost_and_gradient(log_weights: Floats) -> tuple[float, Floats]:
        weights = np.exp(log_weights)
        z = (log_weights - prior) / _PRIOR_LOG_SD
        matrix, chain_rule = covariance(weights)
        factor = np.linalg.cholesky(matrix)
        inverse = inverse_of(factor)
        coefficients = inverse @ y
        by_log_weight = chain_rule((inverse - np.outer(coefficients, coefficients)) / 2) * weights
        cost = (y @ coefficients + z @ z) / 2 + np.log(factor.diagonal()).sum()
        return cost, by_log_weight + z / _PRIOR_LOG_SD

    bounds = [_LOG_WEIGHT_BOUNDS] * len(prior)
    best = minimize(cost_and_gradient, prior, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": tolerance})
    return np.asarray(np.exp(best.x))
