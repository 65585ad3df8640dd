"""What the forward model sees of a colour, and of a pair."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import lapack

from ...light.distances import squared_distances
from ...settings import Stored
from ...spectrum import Array, Floats, Ints
from ..gaussian_process import matern

PAIR_FEATURES = ("L", "a", "b", "chroma", "dL", "da", "db", "dC", "dE76", "dH")
"""The columns of `pair_features`."""
COLOUR_FEATURES = 4
"""The first so many are means, and are all that a single colour has."""


def _columns(*names: str) -> list[int]:
    return [PAIR_FEATURES.index(name) for name in names]


_CONTRASTS = _columns("dL", "dC", "dH")
_LEVELS_AND_CONTRASTS = _columns("L", "chroma", "dL", "dC", "dH")
# Colour harmony is usually modelled in two parts: lightness and its contrast, and chroma with the contrasts of chroma
# and hue. Each is its columns among a pair's features, and how many centres a curved function of them is given.
_HARMONY_PARTS = ((_columns("L", "dL"), 16), (_columns("chroma", "dC", "dH"), 36))
_LEAST_SD = 2.0  # CIELAB units: what a study held still must not be stretched to count like the rest
_BASIS_RELEVANCE = 0.3  # the weight of the mean squared difference, in a basis's Matérn kernel
_MOST_CANDIDATE_CENTRES = 500


def with_chroma(lab: Floats) -> Floats:
    """Add a column of chroma to rows of L, a and b."""
    return np.column_stack([lab, np.hypot(lab[:, 1], lab[:, 2])])


def pair_features(first: Floats, second: Floats) -> Floats:
    """Turn two colours' rows of L, a, b and chroma into their four means, four absolute differences, dE76 and dH.

    dE76^2 = dL^2 + da^2 + db^2, and dH^2 = da^2 + db^2 - dC^2.
    """
    differences = np.abs(first - second)
    dl_squared, da_squared, db_squared, dc_squared = np.square(differences).T
    dab_squared = da_squared + db_squared
    de76 = np.sqrt(dl_squared + dab_squared)
    dh = np.sqrt(np.maximum(dab_squared - dc_squared, 0))
    return np.column_stack([(first + second) / 2, differences, de76, dh])


class NystromBasis(Stored):
    """Nyström's finite basis for a Matérn kernel on some of a pair's features."""

    columns: list[int]
    centres: Array

    @classmethod
    def over(cls, features: Floats, columns: list[int], most_centres: int) -> Self:
        """Choose centres by pivoted Cholesky, which takes each time the row that those so far cover worst."""
        rows = np.random.default_rng(0).permutation(features[:, columns])[:_MOST_CANDIDATE_CENTRES]
        _, pivots, rank, _ = lapack.dpstrf(_basis_kernel(rows, rows), tol=1e-6, lower=True)
        chosen = pivots[: min(rank, most_centres)] - 1  # LAPACK counts from 1
        return cls(columns=columns, centres=rows[chosen])

    @cached_property
    def _whitening(self) -> Floats:
        factor = np.linalg.cholesky(_basis_kernel(self.centres, self.centres))
        return np.asarray(np.linalg.inv(factor).T * len(factor) ** 0.5)

    def __call__(self, features: Floats) -> Floats:
        return _basis_kernel(features[:, self.columns], self.centres) @ self._whitening


def _basis_kernel(some: Floats, others: Floats) -> Floats:
    shrink = (_BASIS_RELEVANCE / some.shape[1]) ** 0.5
    return matern(squared_distances(shrink * some, shrink * others))[0]


class Features(Stored):
    """The features of colours and pairs, standardised over the rated stimuli.

    A single colour is a pair of that colour with itself.
    """

    paired: bool
    ordered: bool
    colour_means: Array
    colour_sds: Array
    pair_means: Array
    pair_sds: Array
    bumps: list[NystromBasis]
    """One for each part of colour harmony."""

    @classmethod
    def of(cls, lab: Floats, stimuli: Ints, ordered: bool) -> Self:
        """Learn the standardisation and the bases from `stimuli`, which are pairs of places in `lab`."""
        paired = bool((stimuli[:, 0] != stimuli[:, 1]).any())
        colours = with_chroma(lab)
        rated_colours = colours[np.unique(stimuli)]
        pairs = pair_features(*colours[stimuli.T])
        pair_means = pairs.mean(axis=0)
        pair_sds = np.maximum(pairs.std(axis=0), _LEAST_SD)
        bases = []
        if paired:
            standardised = (pairs - pair_means) / pair_sds
            bases = [NystromBasis.over(standardised, columns, centres) for columns, centres in _HARMONY_PARTS]
        return cls(
            paired=paired,
            ordered=ordered and paired,
            colour_means=rated_colours.mean(axis=0),
            colour_sds=np.maximum(rated_colours.std(axis=0), _LEAST_SD),
            pair_means=pair_means,
            pair_sds=pair_sds,
            bumps=bases,
        )

    def colours(self, lab: Floats) -> Floats:
        """Standardise the L, a, b and chroma of single colours."""
        return np.asarray((with_chroma(lab) - self.colour_means) / self.colour_sds)

    def terms(self, first_lab: Floats, second_lab: Floats) -> list[Floats]:
        """Compute the groups of columns that count linearly. Each group has one weight."""
        first = with_chroma(first_lab)
        second = with_chroma(second_lab)
        pair = (pair_features(first, second) - self.pair_means) / self.pair_sds
        means = pair[:, :COLOUR_FEATURES]
        if not self.paired:
            return [means]
        groups = [means, pair[:, COLOUR_FEATURES:], _products(means, pair[:, _CONTRASTS])]
        groups += [basis(pair) for basis in self.bumps]
        # The others cannot tell light red with dark blue from dark red with light blue. These can, in either order.
        steps = (first - second) / self.colour_sds
        one, other = np.triu_indices(COLOUR_FEATURES)
        groups.append(steps[:, one] * steps[:, other])
        if self.ordered:
            groups += [steps, _products(steps, pair[:, _LEVELS_AND_CONTRASTS])]
        return groups


def _products(some: Floats, others: Floats) -> Floats:
    """Multiply each column of the one by each column of the other."""
    return (some[:, :, None] * others[:, None, :]).reshape(len(some), -1)
