"""Ratings as one table, from a study or from anyone's file."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError
from ..settings import label_key, name_unknown
from ..spectrum import Floats, Ints

MOST_CELLS = 20_000_000
"""Of conditions by observers."""
_MOST_EXHIBITS = 1000
_MOST_NAMES_OFFERED = 200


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
        """Make the table from each rating's labels. By default, a repeat is one whose three labels came before."""
        observers, observer_index = np.unique(observer, return_inverse=True)
        exhibits, exhibit_index = np.unique(exhibit, return_inverse=True)
        conditions, condition_index = np.unique(condition, return_inverse=True)
        if len(observers) * len(conditions) > MOST_CELLS or len(exhibits) > _MOST_EXHIBITS:
            raise InputError(
                f"{len(observers):,} observers, {len(conditions):,} conditions and {len(exhibits):,} exhibits are over "
                f"the limits of {MOST_CELLS:,} for the first two multiplied, and {_MOST_EXHIBITS:,}. "
                "Check those columns."
            )
        if is_repeat is None:
            _, first_rows = np.unique([observer_index, exhibit_index, condition_index], axis=1, return_index=True)
            is_repeat = np.ones(len(observer_index), bool)
            is_repeat[first_rows] = False
        return cls(
            observers=observers.tolist(),
            exhibits=exhibits.tolist(),
            conditions=conditions.tolist(),
            observer=observer_index,
            exhibit=exhibit_index,
            condition=condition_index,
            rating=np.asarray(rating, float),
            is_repeat=np.asarray(is_repeat),
            simulated=simulated,
        )

    def without(self, observers: Collection[str]) -> Self:
        """Leave out some observers, and any exhibit or condition that only they rated."""
        kept = ~np.isin(self.observer, excluded_places(observers, self.observers))
        if kept.all():
            return self
        return self.of(
            observer=np.array(self.observers)[self.observer[kept]],
            exhibit=np.array(self.exhibits)[self.exhibit[kept]],
            condition=np.array(self.conditions)[self.condition[kept]],
            rating=self.rating[kept],
            simulated=self.simulated,
            is_repeat=self.is_repeat[kept],
        )

    def count_in_scores(self) -> int:
        """Count the ratings that `cells` averages. The rest are repeats of those."""
        cell = self._cell_keys()
        has_first = np.isin(cell, cell[~self.is_repeat])
        return int((~self.is_repeat | ~has_first).sum())

    @property
    def _shape(self) -> tuple[int, int, int]:
        return len(self.observers), len(self.exhibits), len(self.conditions)

    def _cell_keys(self) -> Ints:
        return np.ravel_multi_index((self.observer, self.exhibit, self.condition), self._shape)

    def cells(self) -> tuple["Ratings", Floats]:
        """Reduce the table to a row for each observer, exhibit and condition, sorted in that order.

        Return it with each cell's mean first rating, and beside it the mean of each cell's repeats, or NaN.
        An observer's visits are so averaged. A repeat stands in for a first presentation that was missed.
        """
        keys, cell = np.unique(self._cell_keys(), return_inverse=True)
        firsts = means(cell[~self.is_repeat], self.rating[~self.is_repeat], len(keys))
        repeats = means(cell[self.is_repeat], self.rating[self.is_repeat], len(keys))
        observer, exhibit, condition = np.unravel_index(keys, self._shape)
        is_missed = np.isnan(firsts)
        rating = np.where(is_missed, repeats, firsts)
        cells = replace(
            self, observer=observer, exhibit=exhibit, condition=condition, rating=rating, is_repeat=is_missed
        )
        return cells, np.where(is_missed, np.nan, repeats)


def means(group: Ints, values: Floats, groups: int) -> Floats:
    """Average the values in each group. A group with no values gets NaN."""
    counts = np.bincount(group, minlength=groups)
    return np.asarray(np.bincount(group, values, groups) / np.where(counts, counts, np.nan))


def excluded_places(excluded: Collection[str], everyone: Sequence[str]) -> list[int]:
    """Find the index of each excluded observer. Refuse to exclude them all."""
    places = places_of(list(excluded), everyone, "observer")
    if places and len(set(places)) == len(everyone):
        raise InputError("Every observer is excluded. Exclude fewer.")
    return places


def places_of(wanted: Sequence[str], names: Sequence[str], kind: str) -> list[int]:
    """Find the index of each wanted name, whatever its letter case. Refuse one that is unknown."""
    places = {label_key(name): place for place, name in enumerate(names)}
    for label in wanted:
        if label_key(label) not in places:
            raise InputError(name_unknown(kind, label, names[:_MOST_NAMES_OFFERED]))
    return [places[label_key(label)] for label in wanted]
