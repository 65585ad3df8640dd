"""Two-way choices as one table, from a study or from anyone's file."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...errors import InputError
from ...spectrum import Floats, Ints
from ..ratings import excluded_places

MOST_CONDITIONS = 2000
MOST_EXHIBITS = 200
_MOST_CELLS = 5_000_000
"""Of conditions by observers."""

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Choices:
    """A row for each choice. Observers, exhibits and conditions are indices into the names.

    `first` is the condition that was on the left, or was shown first. In a null trial it is also `second`.
    """

    observers: list[str]
    exhibits: list[str]
    conditions: list[str]
    observer: Ints
    exhibit: Ints
    first: Ints
    second: Ints
    chose_first: Flags
    count: Floats
    """How many choices the row stands for. It is 1, except in a table of counts."""
    simulated: bool
    notes: tuple[str, ...] = ()
    """What the source has that is left out, in words."""

    @classmethod
    def of(
        cls,
        observer: ArrayLike,
        first: ArrayLike,
        second: ArrayLike,
        chose_first: ArrayLike,
        simulated: bool,
        exhibit: ArrayLike | None = None,
        count: ArrayLike | None = None,
    ) -> Self:
        """Make the table from each choice's labels."""
        rows = np.size(chose_first)
        if exhibit is None:
            exhibit = [""] * rows
        if count is None:
            count = np.ones(rows)
        who, firsts, seconds, exhibit_labels = (_as_texts(column) for column in (observer, first, second, exhibit))
        if {len(who), len(firsts), len(seconds), len(exhibit_labels), np.size(count)} != {rows}:
            raise InputError("The columns of the choices differ in length. Give each an entry for every choice.")
        observers, observer_index = _names_and_indices(who)
        exhibits, exhibit_index = _names_and_indices(exhibit_labels)
        conditions, condition_index = _names_and_indices(firsts + seconds)
        _check_size(len(observers), len(conditions), len(exhibits))
        return cls(
            observers=observers,
            exhibits=exhibits,
            conditions=conditions,
            observer=observer_index,
            exhibit=exhibit_index,
            first=condition_index[:rows],
            second=condition_index[rows:],
            chose_first=np.asarray(chose_first, bool),
            count=np.asarray(count, float),
            simulated=simulated,
        )

    @property
    def is_null(self) -> Flags:
        return np.asarray(self.first == self.second)

    @property
    def winner(self) -> Ints:
        return np.where(self.chose_first, self.first, self.second)

    @property
    def loser(self) -> Ints:
        return np.where(self.chose_first, self.second, self.first)

    def where(self, kept: Flags) -> Self:
        """Keep some rows, and only the names that those have."""
        conditions = np.array(self.conditions, object)
        choices = self.of(
            observer=np.array(self.observers, object)[self.observer[kept]],
            first=conditions[self.first[kept]],
            second=conditions[self.second[kept]],
            chose_first=self.chose_first[kept],
            simulated=self.simulated,
            exhibit=np.array(self.exhibits, object)[self.exhibit[kept]],
            count=self.count[kept],
        )
        return replace(choices, notes=self.notes)

    def without(self, observers: Collection[str]) -> Self:
        """Leave out some observers, and any exhibit or condition that only they saw."""
        kept = ~np.isin(self.observer, excluded_places(observers, self.observers))
        if kept.all():
            return self
        return self.where(kept)


def _as_texts(labels: ArrayLike) -> list[str]:
    """Make a list of labels. An array of text would give every row the width of the longest."""
    return list(map(str, np.asarray(labels, object).tolist()))


def _names_and_indices(labels: list[str]) -> tuple[list[str], Ints]:
    places = {name: place for place, name in enumerate(sorted(set(labels)))}
    return list(places), np.array([places[label] for label in labels], np.int64)


def _check_size(observers: int, conditions: int, exhibits: int) -> None:
    if conditions > MOST_CONDITIONS or exhibits > MOST_EXHIBITS or conditions * observers > _MOST_CELLS:
        raise InputError(
            f"{conditions:,} conditions, {exhibits:,} exhibits and {observers:,} observers are over the limits of "
            f"{MOST_CONDITIONS:,} conditions, {MOST_EXHIBITS:,} exhibits, and {_MOST_CELLS:,} for conditions "
            "times observers. Check those columns."
        )
