"""Ratings as one table, from a study or from anyone's file."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError
from ..settings import label_key, name_unknown
from ..spectrum import Floats, Ints

MOST_CELLS = 20_000_000
"""Of conditions by observers."""


@dataclass(frozen=True)
class Ratings:
    """A row for each rating. Observers, exhibits and conditions are indices into the names."""

    observers: list[str]
    exhibits: list[str]
    conditions: list[str]
    observer: Ints
    exhibit: Ints
    condition: Ints
    rating: Floats
    is_repeat: NDArray[np.bool_]
    simulated: bool

    @classmethod
    def of(
        cls,
        observer: ArrayLike,
        exhibit: ArrayLike,
        condition: ArrayLike,
        rating: ArrayLike,
        simulated: bool,
        is_repeat: ArrayLike | None = None,
    ) -> Self:
        """From each rating's labels. Unless it is said, a repeat is a rating whose three labels have come before."""
        (observers, by_whom), (exhibits, of_what), (conditions, under) = (
            np.unique(labels, return_inverse=True) for labels in (observer, exhibit, condition)
        )
        if len(observers) * len(conditions) > MOST_CELLS or len(exhibits) > 1000:
            raise InputError(
                f"{len(observers):,} observers, {len(conditions):,} conditions and {len(exhibits):,} exhibits are "
                f"over the limits of {MOST_CELLS:,} for the first two multiplied, and 1,000. Check those columns."
            )
        if is_repeat is None:
            is_repeat = np.ones(len(by_whom), bool)
            is_repeat[np.unique([by_whom, of_what, under], axis=1, return_index=True)[1]] = False
        names = observers.tolist(), exhibits.tolist(), conditions.tolist()
        return cls(*names, by_whom, of_what, under, np.asarray(rating, float), np.asarray(is_repeat), simulated)

    def without(self, observers: Collection[str]) -> Self:
        left_out = places_of(list(observers), self.observers, "observer")
        if (kept := ~np.isin(self.observer, left_out)).all():
            return self
        if not kept.any():
            raise InputError("Every observer is excluded. Exclude fewer.")
        columns = zip(
            (self.observers, self.exhibits, self.conditions), (self.observer, self.exhibit, self.condition), strict=True
        )
        observer, exhibit, condition = (np.array(names)[index[kept]] for names, index in columns)
        return self.of(observer, exhibit, condition, self.rating[kept], self.simulated, self.is_repeat[kept])

    def count_in_scores(self) -> int:
        """Count the ratings that `cells` averages. The rest are repeats of those."""
        cell = self._cell_keys()
        has_first = np.isin(cell, cell[~self.is_repeat])
        return int((~self.is_repeat | ~has_first).sum())

    def _cell_keys(self) -> Ints:
        shape = len(self.observers), len(self.exhibits), len(self.conditions)
        return np.ravel_multi_index((self.observer, self.exhibit, self.condition), shape)

    def cells(self) -> tuple["Ratings", Floats]:
        """A row for each observer, exhibit and condition, with its mean first rating. And its repeats' mean, or NaN.

        An observer's visits are so averaged. A repeat stands in for a first presentation that was missed.
        """
        shape = len(self.observers), len(self.exhibits), len(self.conditions)
        keys, cell = np.unique(self._cell_keys(), return_inverse=True)
        first, again = (means(cell[rows], self.rating[rows], len(keys)) for rows in (~self.is_repeat, self.is_repeat))
        places: dict[str, Any] = dict(
            zip(("observer", "exhibit", "condition"), np.unravel_index(keys, shape), strict=True)
        )
        is_missed = np.isnan(first)
        cells = replace(self, **places, rating=np.where(is_missed, again, first), is_repeat=is_missed)
        return cells, np.where(is_missed, np.nan, again)


def means(group: Ints, values: Floats, groups: int) -> Floats:
    """NaN for a group with no values."""
    counts = np.bincount(group, minlength=groups)
    return np.asarray(np.bincount(group, values, groups) / np.where(counts, counts, np.nan))


def places_of(wanted: Sequence[str], names: Sequence[str], kind: str) -> list[int]:
    places = {label_key(name): place for place, name in enumerate(names)}
    for label in wanted:
        if label_key(label) not in places:
            raise InputError(name_unknown(kind, label, names[:200]))
    return [places[label_key(label)] for label in wanted]
