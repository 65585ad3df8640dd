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

_PRIOR_SD = 2.0
_PRIOR_WEIGHT, _PRIOR_HEIGHT, _PRIOR_NOISE = -3.0, -0.5, -3.5  # logarithms
_MOST_FOR_WEIGHTS = 300  # points; more would cost their cube, and hardly move these few numbers

Covariance = Callable[[Floats], tuple[Floats, Callable[[Floats], Floats]]]
"""From weights to the points' covariance, and to what turns a slope by that matrix into one by the weights."""


def matern(squares: Floats) -> tuple[Floats, Floats]:
    """Of order 5/2, from squared distances, and its slope by them."""
    reach = np.sqrt(10 * np.maximum(squares, 0))
    fall = np.exp(-reach)
    return (1 + reach + reach * reach / 3) * fall, -5 / 3 * (1 + reach) * fall


class GaussianProcess(Stored):
    """k = height * matern(sum t_g D_g) + sum l_g P_g + 1, on standardised features and target.

    D_g is the mean squared difference within group g, and P_g the mean product.
    """

    x: Array
    y: Array
    noises: Array
    """Each point's variance."""
    noise: float
    """That of a point of relative noise 1."""
    height: float
    curved: Array
    """Each feature's share of its group's t. So too of its l."""
    linear: Array

    @classmethod
    def fitted(cls, groups: list[Floats], curved: int, y: Floats, relative_noises: Floats) -> Self:
        """The most probable weights. Only the first `curved` groups have a t."""
        some = np.random.default_rng(0).permutation(len(y))[:_MOST_FOR_WEIGHTS]
        scaled = [group[some] / group.shape[1] ** 0.5 for group in groups]
        *weights, height, noise = _weights(scaled, curved, y[some], relative_noises[some])
        sizes = np.array([group.shape[1] for group in groups])
        t, linear = np.pad(weights[:curved], (0, len(groups) - curved)), np.array(weights[curved:])
        return cls(
            x=np.hstack(groups),
            y=y,
            noises=noise * relative_noises,
            noise=noise,
            height=height,
            curved=np.repeat(t / sizes, sizes),
            linear=np.repeat(linear / sizes, sizes),
        )

    def _kernel(self, x: Floats) -> Floats:
        squares = squared_distances(x * self.curved**0.5, self.x * self.curved**0.5)
        return np.asarray(self.height * matern(squares)[0] + (x * self.linear) @ self.x.T + 1)

    @cached_property
    def _solved(self) -> tuple[Floats, Floats]:
        factor = cho_factor(self._kernel(self.x) + np.diag(self.noises), lower=True)
        return factor[0], cho_solve(factor, self.y)

    def held_out_variances(self) -> Floats:
        """At each of its own points, had it not seen that one."""
        inverse = cho_solve((self._solved[0], True), np.eye(len(self.y)))
        return np.asarray(np.maximum(1 / inverse.diagonal() - self.noises, 0))

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """The mean, and the variance without noise."""
        (factor, weights), kernel = self._solved, self._kernel(x)
        known = np.square(solve_triangular(factor, kernel.T, lower=True, check_finite=False)).sum(axis=0)
        return kernel @ weights, np.maximum(self.height + np.square(x) @ self.linear + 1 - known, 0)


def _weights(groups: list[Floats], curved: int, y: Floats, relative_noises: Floats) -> list[float]:
    """Each t, each l, the height and the noise."""
    distances = np.array([squared_distances(group, group) for group in groups[:curved]]).reshape(curved, -1)
    products = np.array([group @ group.T for group in groups]).reshape(len(groups), -1)

    def covariance(weights: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        shape, shape_slope = matern(weights[:curved] @ distances)

        def by_weight(slope: Floats) -> Floats:
            flat = slope.ravel()
            of_groups = [*distances @ (flat * shape_slope) * weights[-2], *products @ flat]
            return np.array([*of_groups, flat @ shape, slope.diagonal() @ relative_noises])

        signal = (weights[-2] * shape + weights[curved:-2] @ products + 1).reshape(len(y), -1)
        return signal + np.diag(weights[-1] * relative_noises), by_weight

    prior = np.array([_PRIOR_WEIGHT] * (curved + len(groups)) + [_PRIOR_HEIGHT, _PRIOR_NOISE])
    return [*map(float, most_probable(covariance, y, prior))]


def inverse_of(factor: ArrayLike) -> Floats:
    """Of the matrix whose lower Cholesky factor this is."""
    half = lapack.dpotri(factor, lower=True)[0]
    half += np.tril(half, -1).T
    return np.asarray(half)


def most_probable(covariance: Covariance, y: Floats, prior: Floats, tolerance: float = 1e-6) -> Floats:
    """A kernel's weights, whose logarithms are taken to be normal about `prior`."""
    from scipy.optimize import minimize

    def cost(logs: Floats) -> tuple[float, Floats]:
        """Minus the log posterior, and its gradient."""
        weights, surprise = np.exp(logs), (logs - prior) / _PRIOR_SD
        matrix, by_weight = covariance(weights)
        inverse = inverse_of(factor := np.linalg.cholesky(matrix))
        solved = inverse @ y
        gradient = by_weight((inverse - np.outer(solved, solved)) / 2) * weights
        value = (y @ solved + surprise @ surprise) / 2 + np.log(factor.diagonal()).sum()
        return value, gradient + surprise / _PRIOR_SD

    bounds = [(-12, 4)] * len(prior)
    best = minimize(cost, prior, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": tolerance})
    return np.asarray(np.exp(best.x))
