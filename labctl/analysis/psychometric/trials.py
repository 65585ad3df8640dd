"""The trials of a threshold experiment, from a study or from anyone's table."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from ...errors import InputError
from ...formats.responses_table import NullTrial, ResponseRow
from ...spectrum import Floats

MOST_TRACKS = 5000
TWO_WAY_GUESS = 0.5


class Track(NamedTuple):
    """One observer's trials on one condition and axis, in the order of their showing."""

    observer: str
    condition: str
    axis: str
    """Empty if the source names none."""
    level: Floats
    correct: Floats
    total: Floats


@dataclass(frozen=True)
class ThresholdTrials:
    """Every track, and how its answers are to be read."""

    tracks: list[Track]
    guess: float
    simulated: bool
    is_of_ladders: bool = False
    """Whether each level is a measured change from a standard, which gets easier to see as it grows."""
    nulls: list[NullTrial] = field(default_factory=list)
    notes: tuple[str, ...] = ()
    """What the source has that is left out, in words."""

    @property
    def observers(self) -> list[str]:
        return list(dict.fromkeys(track.observer for track in self.tracks))

    @property
    def conditions(self) -> list[str]:
        return list(dict.fromkeys(track.condition for track in self.tracks))

    def without(self, observers: Collection[str]) -> Self:
        """Leave out some observers' tracks and null trials."""
        return replace(
            self,
            tracks=[track for track in self.tracks if track.observer not in observers],
            nulls=[null for null in self.nulls if null.observer not in observers],
        )


def tracks_of(rows: Iterable[ResponseRow]) -> list[Track]:
    """Sort rows into tracks, by condition, axis and observer."""
    grouped: dict[tuple[str, str, str], list[tuple[float, float, float]]] = {}
    for row in rows:
        grouped.setdefault((row.condition, row.axis, row.observer), []).append((row.level, row.correct, row.total))
    if len(grouped) > MOST_TRACKS:
        raise InputError(
            f"There are {len(grouped):,} pairs of an observer and a condition, over the limit of {MOST_TRACKS:,}. "
            "Check those columns."
        )
    return [
        Track(observer, condition, axis, *np.array(numbers, float).T)
        for (condition, axis, observer), numbers in sorted(grouped.items(), key=lambda item: _in_natural_order(item[0]))
    ]


def _in_natural_order(labels: tuple[str, ...]) -> list[tuple[str, str]]:
    """Give the key that sorts 50lx before 400lx."""
    return [(re.sub(r"\d+", lambda digits: digits[0].zfill(12), label), label) for label in labels]
