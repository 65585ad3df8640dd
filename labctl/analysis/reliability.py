"""How far a set of ratings can be trusted: as a whole, by observer, by exhibit and by condition."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from ..spectrum import Floats, Ints
from .agreement import NO_VARIATION, Agreement, agreement, correlation, count_separate_groups, stress
from .effects import Effects, by_observer, effects
from .intervals import intervals
from .ratings import Ratings, means

LEAST_CORRELATION = 0.3
_FEWEST_TO_JUDGE = 5
_MOST_EXHIBITS_COMPARED = 50
ObserverFlag = Literal["", "random", "reversed", "constant"]
FLAG_TEXTS = {
    "random": "agrees little with the others",
    "reversed": "seems to have reversed the scale",
    "constant": "gave every condition one rating",
}


class ObserverReliability(BaseModel):
    """How well one observer agrees with the others, and with their own repeats."""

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
    flag: ObserverFlag


class ConditionMean(BaseModel):
    """One condition's score, and its uncertainty."""

    name: str
    observers: int
    score: float
    standard_error: float | None
    low: float | None
    high: float | None
    """With `low`, Student's 95% interval over observers."""


class ExhibitPair(BaseModel):
    """The correlation between the conditions' scores on two exhibits."""

    first: str
    second: str
    r: float | None


class Reliability(BaseModel):
    """The figures of a set of ratings. A figure is None where the ratings are too few for it."""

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
    by_condition: list[ConditionMean]
    notes: list[str]
    left_out: dict[str, str] = {}
    """A study's runs whose ratings do not count, and why."""

    @property
    def scores(self) -> dict[str, float]:
        return {each.name: each.score for each in self.by_condition}


def reliability(ratings: Ratings, ends: tuple[float, float] | None = None) -> Reliability:
    """Judge a set of ratings. No interval goes past the scale's `ends`."""
    cells, repeats = ratings.cells()
    fitted = effects(cells)
    table = by_observer(cells, fitted)
    agreed = agreement(table)
    observers = _judge_observers(cells, repeats, table, fitted.observer_offsets)
    exhibit_pairs = _exhibit_pairs(cells, fitted.observer_offsets)
    in_scores = ratings.count_in_scores()
    return Reliability(
        simulated=ratings.simulated,
        observers=len(ratings.observers),
        trials=len(ratings.rating),
        in_scores=in_scores,
        repeats_only=len(ratings.rating) - in_scores,
        conditions=len(ratings.conditions),
        rated_share=float(np.isfinite(table).mean()),
        **_agreement_figures(agreed),
        stress_between=_average(each.stress for each in observers),
        alpha_within=_average((each.alpha_within for each in observers), np.median),
        stress_within=_average(each.stress_within for each in observers),
        repeatability=_repeatability(cells.rating, repeats),
        exhibit_r=_average(each.r for each in exhibit_pairs),
        exhibit_pairs=exhibit_pairs,
        by_observer=observers,
        by_condition=_conditions(cells, table, fitted, ends or (-np.inf, np.inf)),
        notes=list(_notes(observers, table, agreed)),
    )


def _agreement_figures(agreed: Agreement | None) -> dict[str, Any]:
    """Give the fields of `Reliability` that come from the analysis of variance."""
    if agreed is None:
        return {"alpha": None, "icc2_1": None, "icc2_k": None, "variances": {}, "noise_floor": None}
    return {
        "alpha": agreed.alpha,
        "icc2_1": agreed.icc2_1,
        "icc2_k": agreed.icc2_k,
        "variances": {
            "condition": agreed.case_variance,
            "observer": agreed.rater_variance,
            "residual": agreed.residual_variance,
        },
        "noise_floor": (agreed.residual_variance / agreed.raters) ** 0.5,
    }


def flag_notes(observers: list[ObserverReliability]) -> Iterator[str]:
    """Name each flagged observer."""
    for observer in observers:
        if observer.flag:
            evidence = "" if observer.r is None else f" (r = {observer.r:.2f})"
            yield f"Observer {observer.name} {FLAG_TEXTS[observer.flag]}{evidence}, and is kept."


def _notes(observers: list[ObserverReliability], table: Floats, agreed: Agreement | None) -> Iterator[str]:
    """Name the flagged observers, and say what the ratings cannot show."""
    yield from flag_notes(observers)
    groups = count_separate_groups(table)
    if groups > 1:
        yield (
            f"The observers fall into {groups} groups that share no condition, so a harsh group cannot be told from "
            "poor lights. Scores compare only within a group: have them all rate a few conditions."
        )
    if agreed is None:
        yield "Agreement needs two observers who rated the same conditions, with ratings that differ between those."


def _average(values: Iterable[float | None], average: Callable[[list[float]], Any] = np.mean) -> float | None:
    known = [value for value in values if value is not None]
    return float(average(known)) if known else None


def _repeatability(firsts: Floats, repeats: Floats) -> float | None:
    """Estimate the SD of one rating as sqrt(mean(d^2) / 2), where d is a first rating less its repeat."""
    differences = (firsts - repeats)[np.isfinite(repeats)]
    return float(np.sqrt(np.mean(differences**2) / 2)) if differences.size else None


def _alpha_within(firsts: Floats, repeats: Floats) -> float | None:
    """Compute Cronbach's alpha with first ratings and repeats as two items: 1 - var(a - b) / var(a + b)."""
    if len(firsts) <= 2:
        return None
    variance_of_sums = np.var(firsts + repeats)
    return float(1 - np.var(firsts - repeats) / variance_of_sums) if variance_of_sums > NO_VARIATION else None


class _PanelMeans:
    """The means that one observer is compared with. They are of ratings less their observers' offsets."""

    def __init__(self, table: Floats, offsets: Floats) -> None:
        self.is_rated = np.isfinite(table)
        self._adjusted = np.nan_to_num(table - offsets)
        self._sums = self._adjusted.sum(axis=1)
        self._counts = self.is_rated.sum(axis=1)
        deviations = np.where(self.is_rated, self._adjusted - self._adjusted.sum() / self.is_rated.sum(), 0)
        votes = np.sign(deviations).sum(axis=1)  # on whether each condition is above the grand mean
        self._in_majority = deviations.T @ votes > 0
        self._majority_sums = self._adjusted @ self._in_majority
        self._majority_counts = self.is_rated.astype(int) @ self._in_majority

    def shared_conditions(self, observer: int) -> Ints:
        """Find the conditions that this observer and at least one other have rated."""
        return np.flatnonzero(self.is_rated[:, observer] & (self._counts > 1))

    def of_all(self, conditions: Ints) -> Floats:
        return np.asarray(self._sums[conditions] / self._counts[conditions])

    def of_others(self, observer: int, conditions: Ints) -> Floats:
        sums = self._sums[conditions] - self._adjusted[conditions, observer]
        return np.asarray(sums / (self._counts[conditions] - 1))

    def of_others_in_majority(self, observer: int, conditions: Ints) -> Floats:
        """Average the others, less any who run against the majority. A condition that none rated gets NaN."""
        sums = self._majority_sums[conditions]
        counts = self._majority_counts[conditions]
        if self._in_majority[observer]:
            sums = sums - self._adjusted[conditions, observer]
            counts = counts - 1
        return np.asarray(sums / np.where(counts, counts, np.nan))


def _judge_observers(cells: Ratings, repeats: Floats, table: Floats, offsets: Floats) -> list[ObserverReliability]:
    """Compare each observer with the others, and with their own repeats."""
    panel = _PanelMeans(table, offsets)
    starts = np.searchsorted(cells.observer, np.arange(len(cells.observers) + 1))  # the cells are in their order
    observers = []
    for index, name in enumerate(cells.observers):
        rows = slice(starts[index], starts[index + 1])
        shared = panel.shared_conditions(index)
        own = table[shared, index]
        r = correlation(own, panel.of_others(index, shared))
        flag: ObserverFlag = ""
        if len(shared) >= _FEWEST_TO_JUDGE:
            # A reversed rater would cancel the others' mean in a small panel, and get them flagged too.
            r_with_majority = correlation(own, panel.of_others_in_majority(index, shared))
            flag = _flag(cells.rating[rows], r if r_with_majority is None else r_with_majority)
        is_repeated = np.isfinite(repeats[rows])
        firsts = cells.rating[rows][is_repeated]
        own_repeats = repeats[rows][is_repeated]
        observers.append(
            ObserverReliability(
                name=name,
                conditions=panel.is_rated[:, index].sum(),
                offset=offsets[index],
                r=None if flag == "constant" else r,
                stress=stress(own, panel.of_all(shared)),
                alpha_within=_alpha_within(firsts, own_repeats),
                stress_within=stress(firsts, own_repeats),
                repeatability=_repeatability(firsts, own_repeats),
                flag=flag,
            )
        )
    return observers


def _flag(ratings: Floats, r: float | None) -> ObserverFlag:
    if np.ptp(ratings) == 0:
        return "constant"
    if r is not None and r <= -LEAST_CORRELATION:
        return "reversed"
    if r is not None and r < LEAST_CORRELATION:
        return "random"
    return ""


def _exhibit_pairs(cells: Ratings, observer_offsets: Floats) -> list[ExhibitPair]:
    """Correlate the conditions' mean ratings between each two exhibits, unless there are very many."""
    exhibits = len(cells.exhibits)
    conditions = len(cells.conditions)
    if exhibits > _MOST_EXHIBITS_COMPARED:
        return []
    adjusted = cells.rating - observer_offsets[cells.observer]
    table = means(cells.exhibit * conditions + cells.condition, adjusted, exhibits * conditions).reshape(exhibits, -1)
    scores = dict(zip(cells.exhibits, table, strict=True))
    return [
        ExhibitPair(first=first, second=second, r=correlation(scores[first], scores[second]))
        for first, second in itertools.combinations(cells.exhibits, 2)
    ]


def _conditions(cells: Ratings, table: Floats, fitted: Effects, ends: tuple[float, float]) -> list[ConditionMean]:
    """Give each condition its score, and its interval where more than one observer rated it."""
    errors, half_widths = intervals(cells, table, fitted)
    lows, highs = np.clip([fitted.scores - half_widths, fitted.scores + half_widths], *ends)
    conditions = []
    for row, name in enumerate(cells.conditions):
        has_interval = not np.isnan(half_widths[row])
        conditions.append(
            ConditionMean(
                name=name,
                observers=np.isfinite(table[row]).sum(),
                score=fitted.scores[row],
                standard_error=errors[row] if has_interval else None,
                low=lows[row] if has_interval else None,
                high=highs[row] if has_interval else None,
            )
        )
    return conditions
