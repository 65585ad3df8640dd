"""From one scale's ratings to the effects of the factors, their marginal means and the post-hoc comparisons."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import ThreadpoolController

from ...spectrum import Floats
from ..agreement import count_separate_groups
from ..effects import by_observer, effects
from ..ratings import Ratings
from .mixed_model import MixedModel
from .results import FactorialResult, Level, LevelMean, PostHocComparison
from .terms import CodedFactor, FactorialDesign

CONDITION = "condition"
MOST_CONDITIONS = 1000
MOST_LEVELS_COMPARED = 100
MOST_LEVELS_FOR_ALL_PAIRS = 20
MOST_FACTORS_WITH_INTERACTIONS = 6
_THREADS = ThreadpoolController()


def factorial_effects(ratings: Ratings, factors: Mapping[str, Sequence[Level | None]]) -> FactorialResult:
    """Do the repeated-measures analysis. Each factor gives a level for each of `ratings.conditions`.

    With no factors, the one factor is `condition`. What the ratings cannot tell is None or absent, with a note.
    """
    if not 2 <= len(ratings.conditions) <= MOST_CONDITIONS:
        return FactorialResult(notes=[f"Effects are tested for 2 to {MOST_CONDITIONS:,} conditions."])
    result = FactorialResult()
    varied = _varied_factors(factors, len(ratings.conditions), result.notes)
    table = _cell_means(ratings)
    with _THREADS.limit(limits=1):  # threads only slow down matrices this small
        model = MixedModel(table)
        if varied:
            _add_factors(result, model, varied)
        conditions = CodedFactor.of(ratings.conditions)
        if not result.effects:
            _add_factors(result, model, {CONDITION: conditions})
        elif CONDITION not in varied and all(len(each.levels) < len(conditions.levels) for each in varied.values()):
            _add_post_hoc(result, model, CONDITION, conditions.levels, np.eye(len(conditions.levels)))
    result.notes.extend(_notes_on_ratings(table, result))
    return result


def _varied_factors(
    factors: Mapping[str, Sequence[Level | None]], conditions: int, notes: list[str]
) -> dict[str, CodedFactor]:
    """Code the factors that have several levels, and note the others."""
    varied = {}
    for name, values in factors.items():
        if len(values) != conditions:
            raise ValueError(f"factor {name} has {len(values)} values for {conditions} conditions")
        factor = CodedFactor.of(values)
        if len(factor.levels) > 1:
            varied[name] = factor
        else:
            notes.append(f"{name} has one level in these ratings, so it has no effect to test.")
    return varied


def _cell_means(ratings: Ratings) -> Floats:
    """Tabulate observers by conditions, averaged over repeats and then over exhibits."""
    cells, _ = replace(ratings, is_repeat=np.zeros_like(ratings.is_repeat)).cells()
    return by_observer(cells, effects(cells)).T


def _add_factors(result: FactorialResult, model: MixedModel, factors: Mapping[str, CodedFactor]) -> None:
    """Test each factor and interaction, and compare each factor's levels."""
    design = FactorialDesign(factors)
    highest_order = len(factors)
    if len(factors) > MOST_FACTORS_WITH_INTERACTIONS:
        highest_order = 1
        result.notes.append(f"Interactions are tested for up to {MOST_FACTORS_WITH_INTERACTIONS} factors.")
    confounded = []
    for term, contrasts in design.contrasts(highest_order):
        name = ":".join(term)
        if not contrasts.size:
            confounded.append(name)
            continue
        result.effects.append(model.test(name, contrasts))
        if len(term) > 1:
            continue
        levels = factors[name].levels
        if contrasts.shape[1] == len(levels) - 1:
            weights = design.marginal_weights(name)
            result.by_level.extend(_level_means(model, name, levels, weights))
            _add_post_hoc(result, model, name, levels, weights)
        else:
            result.notes.append(f"{name} is partly confounded with other factors, so its levels are not compared.")
    result.notes.extend(_notes_on_design(design, factors, confounded))


def _level_means(model: MixedModel, factor: str, levels: Sequence[Level], weights: Floats) -> Iterator[LevelMean]:
    if len(levels) > MOST_LEVELS_COMPARED:
        return
    for level, column in zip(levels, weights.T, strict=True):
        mean = model.estimate(column)
        yield LevelMean(factor=factor, level=level, mean=mean.value, low=mean.low, high=mean.high)


def _add_post_hoc(
    result: FactorialResult, model: MixedModel, factor: str, levels: Sequence[Level], weights: Floats
) -> None:
    """Compare every pair of levels, or, if they are many, the highest with each of the others."""
    count = len(levels)
    if count > MOST_LEVELS_COMPARED:
        result.notes.append(f"{factor} has over {MOST_LEVELS_COMPARED} levels, so they are not compared in pairs.")
        return
    pairs = list(itertools.combinations(range(count), 2))
    family = len(pairs)
    if count > MOST_LEVELS_FOR_ALL_PAIRS:
        highest = int(np.argmax(model.means @ weights))
        pairs = [(highest, other) for other in range(count) if other != highest]
        result.notes.append(
            f"{factor} has {count} levels, so only the highest is compared with the others. "
            f"The correction is still for all {family:,} pairs."
        )
    estimates = [model.estimate(weights[:, first] - weights[:, second]) for first, second in pairs]
    corrected = holm([each.p for each in estimates], family)
    for (first, second), estimate, p in zip(pairs, estimates, corrected, strict=True):
        comparison = PostHocComparison(
            factor=factor,
            first=levels[first],
            second=levels[second],
            difference=estimate.value,
            low=estimate.low,
            high=estimate.high,
            t=estimate.t,
            df=estimate.df,
            p=p,
            p_uncorrected=estimate.p,
        )
        result.post_hoc.append(comparison)


def holm(p_values: Sequence[float | None], family: int) -> list[float | None]:
    """Correct p-values by Holm's method, for a family of tests of which the rest count as not significant."""
    known = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    corrected: list[float | None] = [None] * len(p_values)
    largest = 0.0
    for rank, (p, place) in enumerate(known):
        largest = max(largest, (family - rank) * p)
        corrected[place] = min(largest, 1.0)
    return corrected


def _notes_on_design(
    design: FactorialDesign, factors: Mapping[str, CodedFactor], confounded: Sequence[str]
) -> Iterator[str]:
    """Say which combinations of levels are missing, and what cannot be tested for that."""
    full_grid = math.prod(len(factor.levels) for factor in factors.values())
    if design.combinations < full_grid:
        yield (
            f"Only {design.combinations} of the {full_grid:,} combinations of levels were rated. "
            "Main effects and marginal means therefore assume that the factors do not interact."
        )
    if main_effects := [name for name in confounded if name in factors]:
        yield f"Not tested, because each changes only together with other factors: {', '.join(main_effects)}."
    elif confounded:
        yield f"Not tested, because too few combinations were rated: {', '.join(confounded)}."


def _notes_on_ratings(table: Floats, result: FactorialResult) -> Iterator[str]:
    """Say how gaps were treated, and which effects have no p-value."""
    if len(table) < 2:
        yield "Effects need at least two observers."
        return
    if count_separate_groups(table) > 1:
        yield "Groups of observers rated different conditions, so some comparisons are between observers."
    elif np.isnan(table).any():
        yield (
            f"Observers rated {np.isfinite(table).sum():,} of {table.size:,} cells of observer by condition. "
            "The effects use all of them, by a mixed model."
        )
    if untested := [effect.factor for effect in result.effects if effect.p is None]:
        yield f"No p-value for {', '.join(untested)}: the observers agree exactly, or too few rated each level."
