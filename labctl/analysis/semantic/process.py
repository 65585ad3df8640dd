"""One scale's Gaussian process: a pair's score is an effect of each colour, plus terms in the pair's features.

    score(x, y) = (g(x) + g(y) + d(x) - d(y)) / 2 + w . terms(x, y)

g is smooth in colour, with a part of each sample's own for what CIELAB misses, such as gloss and texture. d is like it,
and exists only where the two have roles. In this form the posterior splits by colour, so that millions of pairs get
their exact mean and variance without meeting each rated pair.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular

from ...light.distances import squared_distances
from ...spectrum import Floats, Ints
from ..gaussian_process import Covariance, matern, most_probable
from .features import Features

_MOST_FOR_WEIGHTS = 500  # stimuli; more would cost their cube, and hardly move these few numbers
_TOLERANCE = 1e-4
_ROWS_AT_ONCE = 500
_MOST_DOUBLES = 4_000_000  # of samples by stimuli; beyond, single precision halves the memory and the search's time


class Weights(NamedTuple):
    reaches: Floats
    """Of L, a, b and chroma, in g's Matérn kernel."""
    height: float
    own: float
    """The variance of a sample's own effect."""
    roles: float
    """d's variance over g's."""
    noise: float
    """What is left in a stimulus's mean, beyond the known sampling variance."""
    terms: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        height, own, roles, noise = values[4:8]
        return cls(values[:4], height, own, roles, noise, values[8:])


@dataclass(frozen=True)
class RatedPoints:
    """Rated stimuli, with standardised scores."""

    features: Features
    lab: Floats
    """The library's."""
    stimuli: Ints
    y: Floats
    sampling: Floats
    """Each mean's variance from the raters' disagreement, or 0 where that is unknown."""

    def some(self, rows: Ints) -> Self:
        return replace(self, stimuli=self.stimuli[rows], y=self.y[rows], sampling=self.sampling[rows])

    def members(self) -> tuple[Ints, sparse.csr_array, sparse.csr_array]:
        """The rated samples, and the matrices that take their g and their d to the stimuli."""
        rated, places = np.unique(self.stimuli, return_inverse=True)
        first, second = (sparse.eye_array(len(rated), format="csr")[side] for side in places.reshape(-1, 2).T)
        return rated, (first + second) / 2, (first - second) / 2

    def terms(self) -> list[Floats]:
        return self.features.terms(*self.lab[self.stimuli.T])

    def covariance(self) -> Covariance:
        (rated, sums, differences), ordered = self.members(), self.features.ordered
        colours, groups = self.features.colours(self.lab[rated]), self.terms()
        distances = np.square(colours.T[:, :, None] - colours.T[:, None, :]).reshape(4, -1) / 4
        terms, sizes = np.hstack(groups), np.array([group.shape[1] for group in groups])

        def at(values: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
            weights = Weights.of(values)
            shape, shape_slope = matern(weights.reaches @ distances)
            of_samples = weights.height * shape.reshape(len(rated), -1) + weights.own * np.eye(len(rated))
            matrix = (terms * np.repeat(weights.terms / sizes, sizes)) @ terms.T + 1 + _around(sums, of_samples)
            if ordered:
                matrix += weights.roles * _around(differences, of_samples)
            matrix[np.diag_indices_from(matrix)] += weights.noise + self.sampling

            def by_weight(slope: Floats) -> Floats:
                by_sample, by_roles = _around(sums.T, slope), 0.0
                if ordered:
                    by_difference = _around(differences.T, slope)
                    by_sample += weights.roles * by_difference
                    by_roles = float(np.vdot(by_difference, of_samples))
                flat = by_sample.ravel()
                by_term = np.add.reduceat((slope @ terms * terms).sum(axis=0), np.cumsum(sizes) - sizes) / sizes
                by_reach = weights.height * distances @ (flat * shape_slope)
                return np.array([*by_reach, flat @ shape, by_sample.trace(), by_roles, slope.trace(), *by_term])

            return matrix, by_weight

        return at

    def factor(self, values: Floats) -> Floats:
        """The covariance's lower Cholesky factor. With no slopes to keep, it takes a third of `covariance`'s memory."""
        (rated, sums, differences), weights, groups = self.members(), Weights.of(values), self.terms()
        of_samples = _between(weights, self.features.colours(self.lab), rated, rated)
        sizes, matrix = [group.shape[1] for group in groups], _around(sums, of_samples)
        if self.features.ordered:
            matrix += _around(weights.roles**0.5 * differences, of_samples)
        del of_samples
        terms = with_constant(groups) * np.sqrt(np.append(np.repeat(weights.terms / sizes, sizes), 1))
        for start in range(0, len(terms), _ROWS_AT_ONCE):
            matrix[start : start + _ROWS_AT_ONCE] += terms[start : start + _ROWS_AT_ONCE] @ terms.T
        matrix[np.diag_indices_from(matrix)] += weights.noise + self.sampling
        return np.asarray(cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False))

    def most_probable_weights(self) -> Floats:
        some = self.some(np.random.default_rng(0).permutation(len(self.y))[:_MOST_FOR_WEIGHTS])
        prior = np.array([-2.0] * 4 + [0, -4, -2, -4] + [-3] * len(some.terms()))  # logarithms
        return most_probable(some.covariance(), some.y, prior, _TOLERANCE)


def _between(weights: Weights, colours: Floats, some: Ints, others: Ints) -> Floats:
    """The prior covariance of g, between places in the library."""
    scale, found = np.sqrt(weights.reaches / 4), np.empty((len(some), len(others)))
    for start in range(0, len(some), _ROWS_AT_ONCE):
        rows = some[start : start + _ROWS_AT_ONCE]
        shape = matern(squared_distances(scale * colours[rows], scale * colours[others]))[0]
        found[start : start + _ROWS_AT_ONCE] = weights.height * shape + weights.own * (rows[:, None] == others)
    return found


def _around(outer: sparse.csr_array, symmetric: Floats) -> Floats:
    return np.asarray(outer @ (outer @ symmetric).T)


class Posterior:
    """Of any pair in the library."""

    def __init__(self, points: RatedPoints, values: Floats) -> None:
        weights, groups = Weights.of(values), points.terms()
        self._weights, self._roles = weights, weights.roles * points.features.ordered
        self._colours = points.features.colours(points.lab)
        factor = points.factor(values)

        def whitened(rows: Floats) -> Floats:
            return np.asarray(solve_triangular(factor, rows, lower=True, check_finite=False).T)

        rated, sums, differences = points.members()

        def side_of(members: sparse.csr_array) -> Floats:
            places = np.arange(len(points.lab))
            side = np.empty((len(places), len(factor)), float if len(places) * len(factor) < _MOST_DOUBLES else "f4")
            for some in np.array_split(places, -(-len(places) // _ROWS_AT_ONCE)):
                side[some] = whitened(members @ self._prior(rated, some) / 2)
            return side

        self._first = side_of(sums + self._roles * differences)
        self._second = side_of(sums - self._roles * differences) if self._roles else self._first
        sizes = [group.shape[1] for group in groups]
        spreads = np.append(np.repeat(weights.terms / sizes, sizes), 1)
        terms, y = whitened(with_constant(groups) * spreads), whitened(points.y)
        self._coefficients, self._of_terms = terms @ y, np.diag(spreads) - terms @ terms.T
        own = (weights.height + weights.own) * (1 + self._roles) / 4
        self._by_role = [
            (side @ y, own - np.einsum("ij,ij->i", side, side, dtype=float), -2 * side @ terms.T)
            for side in (self._first, self._second)
        ]

    def _prior(self, some: Ints, others: Ints) -> Floats:
        return _between(self._weights, self._colours, some, others)

    def of(self, firsts: Ints, seconds: Ints, cells: tuple[Ints, Ints], terms: Floats) -> tuple[Floats, Floats]:
        """The mean, and the variance without noise, in some cells of the grid of `firsts` by `seconds`."""
        first, second = firsts[cells[0]], seconds[cells[1]]
        (mean_1, variance_1, with_terms_1), (mean_2, variance_2, with_terms_2) = self._by_role
        shared = self._prior(firsts, seconds) * (1 - self._roles) / 4 - self._first[firsts] @ self._second[seconds].T
        with_terms = terms @ self._of_terms.astype(terms.dtype)
        with_terms += with_terms_1[firsts].astype(terms.dtype)[cells[0]]
        with_terms += with_terms_2[seconds].astype(terms.dtype)[cells[1]]
        variance = variance_1[first] + variance_2[second] + 2 * shared[cells] + np.einsum("ij,ij->i", with_terms, terms)
        mean = mean_1[first] + mean_2[second] + terms @ self._coefficients.astype(terms.dtype)
        return mean, np.maximum(variance, 0)


def with_constant(groups: list[Floats]) -> Floats:
    return np.column_stack([*groups, np.ones(len(groups[0]))])
