"""The visual differences of rated pairs, and how well colour-difference formulas predict them, by STRESS."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.special import fdtr, stdtrit

from ...light.differences import delta_e00, delta_e76
from ...light.visual_differences import DifferenceSteps, ScaleEnd, end_of_no_difference, speaks_of_difference
from ...spectrum import Floats
from ..agreement import correlation, stress
from ..effects import by_observer, effects
from ..factorial.results import SIGNIFICANCE
from ..ratings import Ratings
from ..reliability import reliability
from .scales import ScoredScale

VisualDifference = str | Sequence[float]
"""What a scale's ratings stand for: "rating", "grey_scale", or the measured difference at each of even steps."""
FORMULAS = {"dE00": delta_e00, "dE76": delta_e76}
FEWEST_PAIRS = 3
_FEWEST_PAIRS_TO_GUESS = 8
_CLEARLY_DIFFERENCES_R = 0.8
_MOST_SHARE_AT_THE_END = 0.2
_HOW_TO_MARK = "visual_difference under [[scales]], or --visual-difference for a table"


class FormulaStress(BaseModel):
    """How far one formula is from the mean visual differences. A STRESS of 0 is a perfect proportion."""

    stress: float
    low: float | None
    high: float | None
    """With `low`, the 95% interval for a panel of this size, by the jackknife over observers."""
    r: float | None
    slope: float
    """The visual difference for each unit of the formula's."""


class FormulaTest(BaseModel):
    """The F-test between the STRESS of dE00 and that of dE76, as in CIE 217:2016."""

    f: float
    """The square of dE00's STRESS over dE76's."""
    df: int
    p: float
    """Two-sided."""
    better: str | None
    """The formula that is significantly better, if one is."""


class JudgedPair(BaseModel):
    """One pair's mean visual difference, with its 95% interval, beside the formulas' differences."""

    name: str
    first: str
    second: str
    observers: int | None
    visual_difference: float
    low: float | None
    high: float | None
    de00: float
    de76: float


class ObserverStress(BaseModel):
    """One observer's STRESS against the panel's means, and against their own repeats."""

    name: str
    stress_between: float | None
    stress_within: float | None


class ColourDifferences(BaseModel):
    """The analysis of one scale whose ratings are visual differences."""

    is_marked: bool
    """False where the scale was only guessed to be of differences."""
    taken_as: str
    """How its ratings became visual differences, as a sentence."""
    formulas: dict[str, FormulaStress]
    """dE00 and dE76. Empty for too few pairs, or none that differ."""
    f_test: FormulaTest | None
    """Only for a marked scale, since uneven steps can change which formula wins."""
    stress_between: float | None
    stress_within: float | None
    """With `stress_between`, the observers' means of inter-observer and intra-observer STRESS."""
    by_pair: list[JudgedPair]
    by_observer: list[ObserverStress]


class RatedPairs(NamedTuple):
    """One scale's ratings, whose conditions are pairs."""

    scale: ScoredScale
    ratings: Ratings
    samples: NDArray[np.str_]
    """Their names, of shape (2, pairs)."""
    lab: Floats
    """Of shape (2, pairs, 3)."""


def colour_differences(
    pairs: RatedPairs, visual_difference: VisualDifference | None
) -> tuple[ColourDifferences | None, list[str]]:
    """Analyse a scale that is marked as one of differences, or that plainly is one, and give notes on it."""
    scale = pairs.scale
    if visual_difference is not None:
        steps = DifferenceSteps.of(visual_difference, scale.low, scale.high)
        found = _analyse(pairs, steps, _marked_text(visual_difference, scale), is_marked=True)
        return found, list(_notes(found, pairs, steps))
    end = end_of_no_difference(scale.low_word, scale.high_word) or _end_of_the_closest_pairs(pairs)
    zero = _rating_of_no_difference(scale, end)
    if zero is None:
        if end or speaks_of_difference(scale.name):
            return None, [f"If {scale.name} is of colour differences, mark it to get STRESS: {_HOW_TO_MARK}."]
        return None, []
    steps = DifferenceSteps.of([abs(scale.low - zero), abs(scale.high - zero)], scale.low, scale.high)
    taken_as = (
        f"The scale is not marked, so a rating's distance from {zero:g} was taken as the visual difference. "
        f"That is wrong for grades of a grey scale. To say what the ratings are, use {_HOW_TO_MARK}."
    )
    found = _analyse(pairs, steps, taken_as, is_marked=False)
    return found, list(_notes(found, pairs, steps))


def _marked_text(visual_difference: VisualDifference, scale: ScoredScale) -> str:
    if visual_difference == "rating":
        return "The ratings are visual differences as they stand."
    if visual_difference == "grey_scale":
        return "Grades became visual differences by the grey scale of ISO 105-A02, from 0 at grade 5 to 13.6 at 1."
    listed = ", ".join(f"{each:g}" for each in visual_difference)
    return f"Ratings from {scale.low:g} to {scale.high:g} became visual differences by the steps {listed}."


def _end_of_the_closest_pairs(pairs: RatedPairs) -> ScaleEnd | None:
    """Find the end of the scale that the pairs with the least dE00 get, if ratings clearly follow dE00."""
    if len(pairs.ratings.conditions) < _FEWEST_PAIRS_TO_GUESS:
        return None
    cells, _ = pairs.ratings.cells()
    r = correlation(effects(cells).scores, delta_e00(*pairs.lab))
    if r is None or abs(r) < _CLEARLY_DIFFERENCES_R:
        return None
    return "low" if r > 0 else "high"


def _rating_of_no_difference(scale: ScoredScale, end: ScaleEnd | None) -> float | None:
    """Give the rating at that end. Ratings with no known ends can only be counted up from 0."""
    if end is None:
        return None
    if scale.bounded:
        return scale.low if end == "low" else scale.high
    return 0 if end == "low" and scale.low >= 0 else None


def _analyse(pairs: RatedPairs, steps: DifferenceSteps, taken_as: str, is_marked: bool) -> ColourDifferences:
    """Convert every rating, and only then average: the steps of a grey scale are not even."""
    differences = replace(pairs.ratings, rating=steps.difference_at(pairs.ratings.rating))
    figures = reliability(differences, (0, np.inf))
    has_observers = any(differences.observers)
    visual = np.maximum([each.score for each in figures.by_condition], 0)  # offsets can take a score below 0
    computed = {name: formula(*pairs.lab) for name, formula in FORMULAS.items()}
    panels = _means_without_each_observer(differences, visual)
    formulas = {}
    for name, predicted in computed.items():
        if fitted := _formula_stress(predicted, visual, panels):
            formulas[name] = fitted
    by_pair = [
        JudgedPair(
            name=each.name,
            first=pairs.samples[0, row],
            second=pairs.samples[1, row],
            observers=each.observers if has_observers else None,
            visual_difference=visual[row],
            low=each.low,
            high=each.high,
            de00=computed["dE00"][row],
            de76=computed["dE76"][row],
        )
        for row, each in enumerate(figures.by_condition)
    ]
    observers = [
        ObserverStress(name=each.name, stress_between=each.stress, stress_within=each.stress_within)
        for each in figures.by_observer
        if has_observers
    ]
    return ColourDifferences(
        is_marked=is_marked,
        taken_as=taken_as,
        formulas=formulas,
        f_test=_f_test(formulas, len(visual)) if is_marked else None,
        stress_between=figures.stress_between,
        stress_within=figures.stress_within,
        by_pair=by_pair,
        by_observer=observers,
    )


def _means_without_each_observer(differences: Ratings, visual: Floats) -> Floats:
    """Give a row of the pairs' means for each observer left out. A pair that no one else rated keeps its mean."""
    cells, _ = differences.cells()
    fitted = effects(cells)
    residuals = (by_observer(cells, fitted) - fitted.observer_offsets).T - fitted.scores
    other_raters = np.maximum(np.isfinite(residuals).sum(axis=0) - 1, 1)
    other_observers = max(len(residuals) - 1, 1)
    shifts = np.nan_to_num(residuals) / other_raters + fitted.observer_offsets[:, None] / other_observers
    return np.asarray(visual - shifts)


def _formula_stress(predicted: Floats, visual: Floats, panels: Floats) -> FormulaStress | None:
    """Compute one formula's STRESS, and its interval from the panels that each lack one observer."""
    value = stress(predicted, visual)
    if value is None or len(visual) < FEWEST_PAIRS:
        return None
    slope = predicted @ visual / (predicted @ predicted)
    found = FormulaStress(stress=value, low=None, high=None, r=correlation(predicted, visual), slope=slope)
    resampled = np.array([stress(predicted, panel) for panel in panels], float)
    if len(panels) > 1 and np.isfinite(resampled).all():
        freedom = len(panels) - 1
        half_width = float(stdtrit(freedom, 0.975) * np.sqrt(freedom * resampled.var()))
        found.low = max(value - half_width, 0.0)
        found.high = min(value + half_width, 100.0)
    return found


def _f_test(formulas: dict[str, FormulaStress], pairs: int) -> FormulaTest | None:
    if len(formulas) < len(FORMULAS) or not formulas["dE76"].stress:
        return None
    f = (formulas["dE00"].stress / formulas["dE76"].stress) ** 2
    df = pairs - 1
    below = fdtr(df, df, f)
    p = 2 * min(below, 1 - below)
    better = min(formulas, key=lambda name: formulas[name].stress)
    return FormulaTest(f=f, df=df, p=p, better=better if p < SIGNIFICANCE else None)


def _notes(found: ColourDifferences, pairs: RatedPairs, steps: DifferenceSteps) -> Iterator[str]:
    """Say what would make the STRESS misleading."""
    name = pairs.scale.name
    if not found.formulas:
        yield f"{name}: STRESS needs at least {FEWEST_PAIRS} pairs, and some that differ."
        return
    if (found.formulas["dE00"].r or 0) < 0:
        yield f"{name}: the visual differences fall as dE00 rises. Check which end of the scale means no difference."
    differences = steps.difference_at(pairs.ratings.rating)
    share_at_the_end = np.mean(differences == steps.differences.max())
    if pairs.scale.bounded and share_at_the_end > _MOST_SHARE_AT_THE_END:
        yield (
            f"{name}: {share_at_the_end:.0%} of the ratings are the scale's largest difference. "
            "Pairs beyond it raise the STRESS, so choose closer ones."
        )
    if pairs.scale.bounded and steps.differences.min() > 0:
        yield f"{name}: no rating stands for a difference of 0, though STRESS takes 0 to mean no difference."
