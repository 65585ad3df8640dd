"""What the forward model sees of a colour, and of a pair."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import lapack

from ...light.distances import squared_distances
from ...settings import Stored
from ...spectrum import Array, Floats, Ints
from ..gaussian_process import matern

_LEAST_SD = 2.0  # CIELAB units: what a study held still must not be stretched to count like the rest
# Colour harmony is usually modelled in two parts: lightness and its contrast, and chroma with the contrasts of chroma
# and hue. Each is its columns among a pair's features, and how many centres a curved function of them is given.
_CURVED = (([0, 4], 16), ([3, 7, 9], 36))
_REACH = 0.3
_MOST_CANDIDATES = 500


def with_chroma(lab: Floats) -> Floats:
    return np.column_stack([lab, np.hypot(lab[:, 1], lab[:, 2])])


def pair_features(first: Floats, second: Floats) -> Floats:
    """From rows of L, a, b and chroma: their four means, their four absolute differences, dE76, and dH."""
    squares = np.square(step := np.abs(first - second))
    in_plane = squares[:, 1] + squares[:, 2]
    distances = np.sqrt([squares[:, 0] + in_plane, np.maximum(in_plane - squares[:, 3], 0)])
    return np.column_stack([(first + second) / 2, step, *distances])


class Bumps(Stored):
    """Nyström's finite basis for a Matérn kernel on some of a pair's features."""

    columns: list[int]
    centres: Array

    @classmethod
    def over(cls, features: Floats, columns: list[int], most: int) -> Self:
        """Pivoting takes, each time, the row that the centres so far cover worst."""
        rows = np.random.default_rng(0).permutation(features[:, columns])[:_MOST_CANDIDATES]
        _, pivots, rank, _ = lapack.dpstrf(_likeness(rows, rows), tol=1e-6, lower=True)
        return cls(columns=columns, centres=rows[pivots[: min(rank, most)] - 1])

    @cached_property
    def _whitening(self) -> Floats:
        factor = np.linalg.cholesky(_likeness(self.centres, self.centres))
        return np.asarray(np.linalg.inv(factor).T * len(factor) ** 0.5)

    def __call__(self, features: Floats) -> Floats:
        return _likeness(features[:, self.columns], self.centres) @ self._whitening


def _likeness(some: Floats, others: Floats) -> Floats:
    shrink = (_REACH / some.shape[1]) ** 0.5
    return matern(squared_distances(shrink * some, shrink * others))[0]


class Features(Stored):
    """Standardised over the rated stimuli. A single colour is a pair of that colour with itself."""

    paired: bool
    ordered: bool
    colour_means: Array
    colour_sds: Array
    pair_means: Array
    pair_sds: Array
    bumps: list[Bumps]

    @classmethod
    def of(cls, lab: Floats, stimuli: Ints, ordered: bool) -> Self:
        colours, paired = with_chroma(lab), bool((stimuli[:, 0] != stimuli[:, 1]).any())
        rated, pairs = colours[np.unique(stimuli)], pair_features(*colours[stimuli.T])
        means, sds = pairs.mean(axis=0), np.maximum(pairs.std(axis=0), _LEAST_SD)
        return cls(
            paired=paired,
            ordered=ordered and paired,
            colour_means=rated.mean(axis=0),
            colour_sds=np.maximum(rated.std(axis=0), _LEAST_SD),
            pair_means=means,
            pair_sds=sds,
            bumps=[Bumps.over((pairs - means) / sds, *each) for each in _CURVED if paired],
        )

    def colours(self, lab: Floats) -> Floats:
        return np.asarray((with_chroma(lab) - self.colour_means) / self.colour_sds)

    def terms(self, first_lab: Floats, second_lab: Floats) -> list[Floats]:
        """Groups of columns that count linearly, each group with one weight."""
        first, second = with_chroma(first_lab), with_chroma(second_lab)
        pair = (pair_features(first, second) - self.pair_means) / self.pair_sds
        if not self.paired:
            return [pair[:, :4]]
        means, step, (one, other) = pair[:, :4], (first - second) / self.colour_sds, np.triu_indices(4)
        groups = [means, pair[:, 4:], _crossed(means, pair[:, [4, 7, 9]]), *(each(pair) for each in self.bumps)]
        # The others cannot tell light red with dark blue from dark red with light blue. These can, in either order.
        groups.append(step[:, one] * step[:, other])
        return groups + ([step, _crossed(step, pair[:, [0, 3, 4, 7, 9]])] if self.ordered else [])


def _crossed(some: Floats, others: Floats) -> Floats:
    return (some[:, :, None] * others[:, None, :]).reshape(len(some), -1)
