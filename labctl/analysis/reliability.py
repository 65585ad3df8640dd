"""How far a set of ratings can be trusted: as a whole, by observer, by exhibit and by condition."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from ..spectrum import Floats
from .agreement import agreement, correlation, separate_groups, stress
from .effects import Effects, by_observer, effects
from .intervals import intervals
from .ratings import Ratings, means

LEAST_CORRELATION = 0.3
_FEWEST_TO_JUDGE = 5
_MOST_EXHIBITS_COMPARED = 50


class ObserverReliability(BaseModel):
    name: str
    conditions: int
    offset: float
    r: float | None
    """With the mean of the others."""
    stress: float | None
    """Against the mean of all."""
    alpha_within: float | None
    stress_within: float | None
    repeatability: float | None
    flag: Literal["", "random", "reversed", "constant"]


class Condition(BaseModel):
    name: str
    observers: int
    score: float
    standard_error: float | None
    low: float | None
    high: float | None
    """With `low`, Student's 95% interval over observers."""


class ExhibitPair(BaseModel):
    first: str
    second: str
    r: float | None


class Reliability(BaseModel):
    """A figure is None where the ratings are too few for it."""

    simulated: bool
    observers: int
    trials: int
    """All ratings: the next two together."""
    in_scores: int
    """First presentations, and repeats that stand in for a missed one."""
    repeats_only: int
    """The other repeats, which give the figures within observers and enter no score."""
    conditions: int
    rated_share: float
    """Of the table of conditions by observers."""
    alpha: float | None
    icc2_1: float | None
    icc2_k: float | None
    variances: dict[str, float]
    """Of conditions, of observers and the residual, in an observer's mean over exhibits."""
    noise_floor: float | None
    """What chance leaves in a score, apart from a shift of them all. No model can be expected to come closer."""
    stress_between: float | None
    alpha_within: float | None
    stress_within: float | None
    repeatability: float | None
    """The SD of one rating, from the repeats."""
    exhibit_r: float | None
    exhibit_pairs: list[ExhibitPair]
    by_observer: list[ObserverReliability]
    by_condition: list[Condition]
    notes: list[str]
    left_out: dict[str, str] = {}
    """A study's runs whose ratings do not count, and why."""

    @property
    def scores(self) -> dict[str, float]:
        return {each.name: each.score for each in self.by_condition}


def reliability(ratings: Ratings, ends: tuple[float, float] | None = None) -> Reliability:
    """Judge a set of ratings. No interval goes past the scale's `ends`."""
    cells, again = ratings.cells()
    found = effects(cells)
    table = by_observer(cells, found)
    agreed, observers = agreement(table), _observers(cells, again, table, found.observer_offsets)
    pairs = _exhibit_pairs(cells, cells.rating - found.observer_offsets[cells.observer])
    notes = [
        f"Observer {each.name} {_FLAGS[each.flag]}{'' if each.r is None else f' (r = {each.r:.2f})'}, and is kept."
        for each in observers
        if each.flag
    ]
    if (groups := separate_groups(table)) > 1:
        notes.append(
            f"The observers fall into {groups} groups that share no condition, so a harsh group cannot be told from "
            "poor lights. Scores compare only within a group: have them all rate a few conditions."
        )
    if agreed is None:
        notes.append(
            "Agreement needs two observers who rated the same conditions, with ratings that differ between those."
        )
    in_scores = ratings.count_in_scores()
    return Reliability(
        simulated=ratings.simulated,
        observers=len(ratings.observers),
        trials=len(ratings.rating),
        in_scores=in_scores,
        repeats_only=len(ratings.rating) - in_scores,
        conditions=len(ratings.conditions),
        rated_share=float(np.isfinite(table).mean()),
        alpha=agreed.alpha if agreed else None,
        icc2_1=agreed.icc2_1 if agreed else None,
        icc2_k=agreed.icc2_k if agreed else None,
        variances=dict(zip(("condition", "observer", "residual"), agreed[-3:], strict=True)) if agreed else {},
        noise_floor=(agreed.residual_variance / agreed.raters) ** 0.5 if agreed else None,
        stress_between=_mean(each.stress for each in observers),
        alpha_within=_mean((each.alpha_within for each in observers), np.median),
        stress_within=_mean(each.stress_within for each in observers),
        repeatability=_repeatability(cells.rating, again),
        exhibit_r=_mean(each.r for each in pairs),
        exhibit_pairs=pairs,
        by_observer=observers,
        by_condition=_conditions(cells, table, found, ends or (-np.inf, np.inf)),
        notes=notes,
    )


_FLAGS = {
    "random": "agrees little with the others",
    "reversed": "seems to have reversed the scale",
    "constant": "gave every condition one rating",
}


def _mean(values: Iterable[float | None], average: Callable[[list[float]], Any] = np.mean) -> float | None:
    known = [value for value in values if value is not None]
    return float(average(known)) if known else None


def _repeatability(first: Floats, again: Floats) -> float | None:
    differences = (first - again)[np.isfinite(again)]
    return float(np.sqrt(np.mean(differences**2) / 2)) if differences.size else None


def _observers(cells: Ratings, again: Floats, table: Floats, offsets: Floats) -> list[ObserverReliability]:
    is_rated, levelled = np.isfinite(table), np.nan_to_num(table - offsets)
    sums, counts = levelled.sum(axis=1), is_rated.sum(axis=1)
    # A reversed rater would cancel the others' mean in a small panel, and get them flagged too.
    against = np.where(is_rated, levelled - levelled.sum() / is_rated.sum(), 0)
    is_sound = against.T @ np.sign(against).sum(axis=1) > 0
    sound_sums, sound_counts = levelled @ is_sound, is_rated.astype(int) @ is_sound
    starts = np.searchsorted(cells.observer, np.arange(len(cells.observers) + 1))  # the cells are in their order
    observers = []
    for index, name in enumerate(cells.observers):
        rated, rows = np.flatnonzero(is_rated[:, index] & (counts > 1)), slice(*starts[index : index + 2])
        own, given, repeated = table[rated, index], cells.rating[rows], np.isfinite(again[rows])
        r = correlation(own, (sums[rated] - levelled[rated, index]) / (counts[rated] - 1))
        peers = (sound_counts - is_sound[index])[rated]
        sound = (sound_sums[rated] - is_sound[index] * levelled[rated, index]) / np.where(peers, peers, np.nan)
        judged = r if (r_sound := correlation(own, sound)) is None else r_sound
        first, second = given[repeated], again[rows][repeated]
        flag: Literal["", "random", "reversed", "constant"] = ""
        if len(rated) >= _FEWEST_TO_JUDGE and not np.ptp(given):
            flag, r = "constant", None
        elif len(rated) >= _FEWEST_TO_JUDGE and judged is not None and judged < LEAST_CORRELATION:
            flag = "reversed" if judged <= -LEAST_CORRELATION else "random"
        spread = np.var(first + second) if len(first) > 2 else 0
        observers.append(
            ObserverReliability(
                name=name,
                conditions=is_rated[:, index].sum(),
                offset=offsets[index],
                r=r,
                stress=stress(own, sums[rated] / counts[rated]),
                alpha_within=1 - np.var(first - second) / spread if spread > 1e-18 else None,
                stress_within=stress(first, second),
                repeatability=_repeatability(first, second),
                flag=flag,
            )
        )
    return observers


def _exhibit_pairs(cells: Ratings, levelled: Floats) -> list[ExhibitPair]:
    if (count := len(cells.exhibits)) > _MOST_EXHIBITS_COMPARED:
        return []
    places = cells.exhibit * len(cells.conditions) + cells.condition
    scores = dict(
        zip(cells.exhibits, means(places, levelled, count * len(cells.conditions)).reshape(count, -1), strict=True)
    )
    return [
        ExhibitPair(first=first, second=second, r=correlation(scores[first], scores[second]))
        for first, second in itertools.combinations(cells.exhibits, 2)
    ]


def _conditions(cells: Ratings, table: Floats, found: Effects, ends: tuple[float, float]) -> list[Condition]:
    errors, half_widths = intervals(cells, table, found)
    lows, highs = np.clip([found.scores - half_widths, found.scores + half_widths], *ends)
    conditions = []
    for row, name in enumerate(cells.conditions):
        error, low, high = (None, None, None) if np.isnan(half_widths[row]) else (errors[row], lows[row], highs[row])
        observers = np.isfinite(table[row]).sum()
        conditions.append(
            Condition(name=name, observers=observers, score=found.scores[row], standard_error=error, low=low, high=high)
        )
    return conditions
