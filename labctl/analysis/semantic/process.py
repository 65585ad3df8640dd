"""One scale's Gaussian process: a pair's score is an effect of each colour, plus terms in the pair's features.

    score(x, y) = (g(x) + g(y) + d(x) - d(y)) / 2 + w . terms(x, y)

g is smooth in colour, with a part of each sample's own for what CIELAB misses, such as gloss and texture. d is like it,
and exists only where the two have roles. In this form the posterior splits by colour, so that millions of pairs get
their exact mean and variance without meeting each rated pair.

Let G be the covariance of g between samples, S and D the matrices that take samples to each stimulus's half sum and
half difference, T the terms with a constant, and V the prior variances of w. The rated stimuli's covariance is then

    K = S G S' + roles D G D' + T V T' + noise
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular

from ...light.distances import squared_distances
from ...spectrum import Floats, Ints
from ..gaussian_process import ChainRule, Covariance, matern, most_probable
from .features import COLOUR_FEATURES, Features

_MOST_STIMULI_FOR_WEIGHTS = 500  # more would cost their cube, and hardly move these few numbers
_TOLERANCE = 1e-4
_ROWS_AT_ONCE = 500
_MOST_DOUBLES = 4_000_000  # of samples by stimuli; beyond, single precision halves the memory and the search's time
_PRIOR_LOG_RELEVANCE = -2.0
_PRIOR_LOG_HEIGHT = 0
_PRIOR_LOG_OWN = -4
_PRIOR_LOG_ROLES = -2
_PRIOR_LOG_NOISE = -4
_PRIOR_LOG_TERMS = -3


class Weights(NamedTuple):
    """The kernel's weights, in the order of the vector that is optimised and saved."""

    relevances: Floats
    """Of the squared differences in L, a, b and chroma, in g's Matérn kernel."""
    height: float
    """The variance of g's smooth part."""
    own: float
    """The variance of a sample's own effect."""
    roles: float
    """d's variance over g's."""
    noise: float
    """What is left in a stimulus's mean, beyond the known sampling variance."""
    terms: Floats
    """The variance of each group of terms."""

    @classmethod
    def of(cls, values: Floats) -> Self:
        height, own, roles, noise = values[4:8]
        return cls(values[:4], height, own, roles, noise, values[8:])

    def term_variances(self, groups: list[Floats]) -> Floats:
        """Compute V: each group's variance shared among its columns, and then 1 for the constant."""
        sizes = [group.shape[1] for group in groups]
        return np.append(np.repeat(self.terms / sizes, sizes), 1)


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

    def subset(self, rows: Ints) -> Self:
        return replace(self, stimuli=self.stimuli[rows], y=self.y[rows], sampling=self.sampling[rows])

    def members(self) -> tuple[Ints, sparse.csr_array, sparse.csr_array]:
        """Return the rated samples, and the matrices S and D that take their g and their d to the stimuli."""
        rated, places = np.unique(self.stimuli, return_inverse=True)
        identity = sparse.eye_array(len(rated), format="csr")
        first, second = (identity[side] for side in places.reshape(-1, 2).T)
        return rated, (first + second) / 2, (first - second) / 2

    def terms(self) -> list[Floats]:
        return self.features.terms(*self.lab[self.stimuli.T])

    def covariance(self) -> Covariance:
        """Make K a function of the weights, with what does not depend on them computed once."""
        rated, sums, differences = self.members()
        colours = self.features.colours(self.lab[rated]).T
        distances = np.square(colours[:, :, None] - colours[:, None, :]).reshape(COLOUR_FEATURES, -1) / COLOUR_FEATURES
        groups = self.terms()
        terms = np.hstack(groups)
        sizes = np.array([group.shape[1] for group in groups])

        def at(values: Floats) -> tuple[Floats, ChainRule]:
            weights = Weights.of(values)
            correlations, correlation_slopes = matern(weights.relevances @ distances)
            of_samples = weights.height * correlations.reshape(len(rated), -1) + weights.own * np.eye(len(rated))
            matrix = (terms * np.repeat(weights.terms / sizes, sizes)) @ terms.T + 1 + _sandwich(sums, of_samples)
            if self.features.ordered:
                matrix += weights.roles * _sandwich(differences, of_samples)
            matrix[np.diag_indices_from(matrix)] += weights.noise + self.sampling

            def chain_rule(by_matrix: Floats) -> Floats:
                by_samples = _sandwich(sums.T, by_matrix)
                by_roles = 0.0
                if self.features.ordered:
                    through_differences = _sandwich(differences.T, by_matrix)
                    by_samples += weights.roles * through_differences
                    by_roles = float(np.vdot(through_differences, of_samples))
                flat = by_samples.ravel()
                by_relevance = weights.height * distances @ (flat * correlation_slopes)
                by_height = flat @ correlations
                by_own = by_samples.trace()
                by_noise = by_matrix.trace()
                by_column = (by_matrix @ terms * terms).sum(axis=0)
                by_group = np.add.reduceat(by_column, np.cumsum(sizes) - sizes) / sizes
                return np.array([*by_relevance, by_height, by_own, by_roles, by_noise, *by_group])

            return matrix, chain_rule

        return at

    def factor(self, values: Floats) -> Floats:
        """Compute K's lower Cholesky factor. With no slopes to keep, this takes a third of `covariance`'s memory."""
        weights = Weights.of(values)
        rated, sums, differences = self.members()
        groups = self.terms()
        of_samples = _sample_covariance(weights, self.features.colours(self.lab), rated, rated)
        matrix = _sandwich(sums, of_samples)
        if self.features.ordered:
            matrix += _sandwich(weights.roles**0.5 * differences, of_samples)
        del of_samples
        terms = with_constant(groups) * np.sqrt(weights.term_variances(groups))
        for start in range(0, len(terms), _ROWS_AT_ONCE):
            matrix[start : start + _ROWS_AT_ONCE] += terms[start : start + _ROWS_AT_ONCE] @ terms.T
        matrix[np.diag_indices_from(matrix)] += weights.noise + self.sampling
        return np.asarray(cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False))

    def most_probable_weights(self) -> Floats:
        """Find the kernel's weights, from a random part of the stimuli if they are many."""
        points = self.subset(np.random.default_rng(0).permutation(len(self.y))[:_MOST_STIMULI_FOR_WEIGHTS])
        prior = [_PRIOR_LOG_RELEVANCE] * COLOUR_FEATURES
        prior += [_PRIOR_LOG_HEIGHT, _PRIOR_LOG_OWN, _PRIOR_LOG_ROLES, _PRIOR_LOG_NOISE]
        prior += [_PRIOR_LOG_TERMS] * len(points.terms())
        return most_probable(points.covariance(), points.y, np.array(prior), _TOLERANCE)


def _sample_covariance(weights: Weights, colours: Floats, some: Ints, others: Ints) -> Floats:
    """Compute G, the prior covariance of g, between places in the library."""
    stretch = np.sqrt(weights.relevances / COLOUR_FEATURES)
    covariance = np.empty((len(some), len(others)))
    for start in range(0, len(some), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        correlations = matern(squared_distances(stretch * colours[some[part]], stretch * colours[others]))[0]
        is_same_sample = some[part, None] == others
        covariance[part] = weights.height * correlations + weights.own * is_same_sample
    return covariance


def _sandwich(outer: sparse.csr_array, symmetric: Floats) -> Floats:
    """Compute A M A' for a sparse A and a symmetric M."""
    return np.asarray(outer @ (outer @ symmetric).T)


class _RoleEffects(NamedTuple):
    """The posterior of each sample's effect in one role: (g + d) / 2 as a pair's first, (g - d) / 2 as its second."""

    whitened: Floats
    """Sample by rated stimulus: the prior covariance, multiplied by the inverse of K's Cholesky factor."""
    means: Floats
    variances: Floats
    twice_covariance_with_w: Floats


class Posterior:
    """The mean and the variance of any pair in the library, as sums over its two colours and its terms."""

    def __init__(self, points: RatedPoints, values: Floats) -> None:
        self._weights = Weights.of(values)
        self._roles = self._weights.roles if points.features.ordered else 0.0
        self._colours = points.features.colours(points.lab)
        factor = points.factor(values)

        groups = points.terms()
        term_variances = self._weights.term_variances(groups)
        terms = _whiten(factor, with_constant(groups) * term_variances)
        y = _whiten(factor, points.y)
        self._w_means = terms @ y
        self._w_covariance = np.diag(term_variances) - terms @ terms.T

        rated, sums, differences = points.members()
        prior_variance = (self._weights.height + self._weights.own) * (1 + self._roles) / 4

        def effects_in_role(members: sparse.csr_array) -> _RoleEffects:
            whitened = self._whitened_covariance(factor, members, rated)
            variances = prior_variance - np.einsum("ij,ij->i", whitened, whitened, dtype=float)
            return _RoleEffects(whitened, whitened @ y, variances, -2 * whitened @ terms.T)

        self._first = effects_in_role(sums + self._roles * differences)
        self._second = effects_in_role(sums - self._roles * differences) if self._roles else self._first

    def _whitened_covariance(self, factor: Floats, members: sparse.csr_array, rated: Ints) -> Floats:
        samples = len(self._colours)
        precision = np.float64 if samples * len(factor) < _MOST_DOUBLES else np.float32
        whitened = np.empty((samples, len(factor)), precision)
        for places in np.array_split(np.arange(samples), math.ceil(samples / _ROWS_AT_ONCE)):
            whitened[places] = _whiten(factor, members @ self._prior(rated, places) / 2)
        return whitened

    def _prior(self, some: Ints, others: Ints) -> Floats:
        return _sample_covariance(self._weights, self._colours, some, others)

    def predict(self, firsts: Ints, seconds: Ints, cells: tuple[Ints, Ints], terms: Floats) -> tuple[Floats, Floats]:
        """Predict the mean, and the variance without noise, in some cells of the grid of `firsts` by `seconds`.

        The variance is that of a sum of three parts: each one's own, and twice the covariance of each two.
        """
        rows, columns = cells
        first = firsts[rows]
        second = seconds[columns]
        between_colours = self._prior(firsts, seconds) * (1 - self._roles) / 4
        between_colours -= self._first.whitened[firsts] @ self._second.whitened[seconds].T
        with_terms = terms @ self._w_covariance.astype(terms.dtype)
        with_terms += self._first.twice_covariance_with_w[firsts].astype(terms.dtype)[rows]
        with_terms += self._second.twice_covariance_with_w[seconds].astype(terms.dtype)[columns]
        of_colours = self._first.variances[first] + self._second.variances[second] + 2 * between_colours[cells]
        variance = of_colours + np.einsum("ij,ij->i", with_terms, terms)
        mean = self._first.means[first] + self._second.means[second] + terms @ self._w_means.astype(terms.dtype)
        return mean, np.maximum(variance, 0)


def _whiten(factor: Floats, rows: Floats) -> Floats:
    """Compute (L^-1 B)', so that the product of two such is B' K^-1 C. L is K's lower Cholesky factor."""
    return np.asarray(solve_triangular(factor, rows, lower=True, check_finite=False).T)


def with_constant(groups: list[Floats]) -> Floats:
    """Join groups of terms into one matrix, with a last column of ones."""
    return np.column_stack([*groups, np.ones(len(groups[0]))])
