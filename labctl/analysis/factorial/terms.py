"""The terms of a factorial design, as weights on its conditions. The design may lack combinations of levels."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import svd

from ...spectrum import Floats, Ints
from .results import Level

FREE = "free"
"""The level of a condition that leaves a factor unset."""
_ROUNDING = 1e-8


class CodedFactor(NamedTuple):
    """A factor's distinct levels, and each condition's index into them."""

    levels: list[Level]
    codes: Ints

    @classmethod
    def of(cls, values: Sequence[Level | None]) -> Self:
        """Code each condition's level. Numbers rise, and texts follow in the order in which they come."""
        tidied = [_tidy_level(value) for value in values]
        distinct = dict.fromkeys(tidied)
        numbers = sorted(level for level in distinct if not isinstance(level, str))
        texts = [level for level in distinct if isinstance(level, str)]
        places = {level: place for place, level in enumerate([*numbers, *texts])}
        return cls(list(places), np.array([places[level] for level in tidied]))


def _tidy_level(value: Level | None) -> Level:
    if isinstance(value, str):
        return str(value) or FREE
    if value is None or not np.isfinite(value):
        return FREE
    number = float(value)
    return int(number) if number.is_integer() else number


class FactorialDesign:
    """The combinations of levels that occur. Each counts alike, however many conditions or ratings it has."""

    def __init__(self, factors: Mapping[str, CodedFactor]) -> None:
        codes = np.column_stack([factor.codes for factor in factors.values()])
        combinations, combination_of = np.unique(codes, axis=0, return_inverse=True)
        self.combinations = len(combinations)
        self._codes = dict(zip(factors, combinations.T, strict=True))
        members = np.eye(self.combinations)[combination_of.ravel()]
        self._to_conditions = members / members.sum(axis=0)

    def contrasts(self, highest_order: int) -> Iterator[tuple[tuple[str, ...], Floats]]:
        """Yield each term's factors, and a column of weights for each of its degrees of freedom.

        A term is tested for what it adds to all other terms of its order and below. In a full grid that is all of it.
        A term that is confounded with those has no columns.
        """
        lower = _basis(np.ones((self.combinations, 1)))
        for order in range(1, highest_order + 1):
            terms = itertools.combinations(self._codes, order)
            spaces = {term: _basis(_without(self._indicators(term), lower)) for term in terms}
            for term, space in spaces.items():
                others = [other_space for other, other_space in spaces.items() if other != term]
                rest = _basis(np.hstack([lower, *others]))
                yield term, self._to_conditions @ _basis(_without(space, rest))
            lower = _basis(np.hstack([lower, *spaces.values()]))

    def marginal_weights(self, factor: str) -> Floats:
        """Give a column of weights for each level's marginal mean. The factor must not be confounded.

        The means are those of the model of main effects, with the other factors held alike at every level.
        In a full grid they are the plain means.
        """
        own = self._indicators([factor])
        others = [self._indicators([name]) for name in self._codes if name != factor]
        model = np.hstack([own, *others])
        levels = own.shape[1]
        predictors = np.tile(model.mean(axis=0), (levels, 1))
        predictors[:, :levels] = np.eye(levels)
        return np.asarray(self._to_conditions @ (predictors @ np.linalg.pinv(model, _ROUNDING)).T)

    def _indicators(self, term: Sequence[str]) -> Floats:
        """Make a column for each combination of the term's levels that occurs."""
        codes = np.column_stack([self._codes[name] for name in term])
        distinct, places = np.unique(codes, axis=0, return_inverse=True)
        return np.asarray(np.eye(len(distinct))[places.ravel()])


def _basis(columns: Floats) -> Floats:
    """Find orthonormal columns that span these. Columns that hold only rounding errors give none."""
    if not columns.size:
        return columns
    vectors, sizes, _ = svd(columns, full_matrices=False, lapack_driver="gesvd")
    return np.asarray(vectors[:, sizes > _ROUNDING])


def _without(columns: Floats, basis: Floats) -> Floats:
    """Remove from the columns all that an orthonormal basis spans."""
    return np.asarray(columns - basis @ (basis.T @ columns))
