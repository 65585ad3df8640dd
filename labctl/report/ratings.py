"""The report's part on ratings: each scale's means, effects and post-hoc comparisons, and their reliability."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from matplotlib.figure import Figure

from ..analysis.factorial.anova import CONDITION, MOST_LEVELS_FOR_ALL_PAIRS
from ..analysis.factorial.results import SIGNIFICANCE, FactorEffect, PostHocComparison
from ..analysis.findings import sided_findings
from ..analysis.results import Fit, ScaleFit
from ..trials.questions import ONE_SCALE
from . import rating_figures, score_figures
from . import wording as say
from .builder import Page, numbered
from .canvas import shortened
from .score_figures import ScoreAxis

PARTS = {
    *("means", "marginal-means", "profile", "observers"),
    *("conditions", "effects", "levels", "post-hoc", "exhibits", "reliability"),
}
_MOST_SCALES_IN_WORDS = 2
_MOST_SCALES_DRAWN = 20
_MOST_PAIRS_LISTED = 30
_MOST_CONDITIONS_LISTED = 120


def add(page: Page, fit: Fit) -> None:
    """Add the findings, results and statistics of a fit's scales, if it has any."""
    if not fit.scales:
        return
    if fit.factors and not fit.answers.is_factorial:
        fit = _without_effects(fit)
    page.findings += _findings(fit)
    page.findings += sided_findings(fit.answers.scales)
    page.statistics += [" ".join(_statistics(fit))]
    page.headline.append((f"{sum(scale.in_scores for scale in fit.scales.values()):,}", "ratings in the scores"))
    for index, (name, scale) in enumerate(fit.scales.items()):
        _add_tables(page, name, scale)
        if index < _MOST_SCALES_DRAWN:
            page.draw((numbered(part, index), figure) for part, figure in _figures(fit, name))
    _add_overview(page, fit)
    scales = [_facts(fit, name, index) for index, name in enumerate(fit.scales)]
    page.add_section(
        "ratings.html", fit=fit, names=_rated_conditions(fit), scales=scales, most_listed=_MOST_CONDITIONS_LISTED
    )


def _add_overview(page: Page, fit: Fit) -> None:
    """Draw the profile of several scales, or the agreement of the observers on one."""
    first, *others = fit.scales.values()
    if others:
        profile = rating_figures.profile(fit)
        if profile:
            page.draw([("profile", profile)])
        return
    if first.observers > 1:
        page.draw([("observers", rating_figures.observers(first.by_observer))])
    if first.alpha is not None:
        page.headline.append((f"{first.alpha:z.3f}", "Cronbach's alpha"))


def _rated_conditions(fit: Fit) -> list[str]:
    """List the conditions that have a rating, in the design's order."""
    rated = {each.name for scale in fit.scales.values() for each in scale.by_condition}
    return [name for name in dict.fromkeys([*fit.levels, *fit.answers.conditions]) if name in rated]


def _without_effects(fit: Fit) -> Fit:
    """Drop the tests of a factor that only groups the conditions. Each CCT of [lights] has other lights."""
    untested: dict[str, Any] = {"effects": [], "by_level": [], "post_hoc": []}
    return fit.model_copy(
        update={"scales": {name: each.model_copy(update=untested) for name, each in fit.scales.items()}}
    )


def _figures(fit: Fit, name: str) -> Iterator[tuple[str, Figure]]:
    """Draw a scale's means by factor if the conditions are a grid, and otherwise by rank."""
    scale = fit.scales[name]
    axis = ScoreAxis("Mean rating", scale.scale)
    if labels := fit.answers.scales[name].labels:
        ends = [f"{end:g} = {shortened(label, 16)}" for end, label in zip(scale.scale, labels, strict=True)]
        axis = ScoreAxis(f"Mean rating\n{', '.join(ends)}", scale.scale)
    if grid := score_figures.grid_of(scale.by_condition, fit.levels):
        yield "means", score_figures.by_factors(scale.by_condition, fit.levels, grid, axis)
        return
    yield "means", score_figures.ranking(sorted(scale.by_condition, key=lambda each: -each.score), axis)
    if by_factor := rating_figures.means_by_factor(scale, fit.factors):
        yield "marginal-means", rating_figures.marginal_means(by_factor, axis)


def _add_tables(page: Page, name: str, scale: ScaleFit) -> None:
    """Add a scale's rows to each table that all scales share."""
    tables: dict[str, list[Any]] = {
        "observers": scale.by_observer,
        "exhibits": scale.exhibit_pairs,
        "effects": scale.effects,
        "levels": scale.by_level,
        "post-hoc": scale.post_hoc,
    }
    for table, rows in tables.items():
        page.add_rows(table, (row.model_dump() | {"scale": name} for row in rows))
    for each in scale.by_condition:
        levels = {f"factor_{factor}": level for factor, level in each.levels.items()}
        page.add_rows("conditions", [each.model_dump(exclude={"levels"}) | {"scale": name} | levels])
    page.add_rows("reliability", [{key: value for key, value in scale if isinstance(value, float)} | {"scale": name}])


def _facts(fit: Fit, name: str, index: int) -> dict[str, Any]:
    """Gather what the template shows of one scale."""
    scale = fit.scales[name]
    ranked = sorted(scale.by_condition, key=lambda each: -each.score)
    post_hoc = groupby(scale.post_hoc, lambda each: each.factor)
    return {
        "name": name,
        "fit": scale,
        "given": fit.answers.scales[name],
        "question": fit.answers.questions.get(name, ""),
        "means": numbered("means", index),
        "marginal_means": numbered("marginal-means", index),
        "grid": score_figures.grid_of(scale.by_condition, fit.levels),
        "ranked": ranked,
        "by_name": {each.name: each for each in ranked},
        "clear_effects": _clear_effects(scale),
        "post_hoc": {factor: _listed_pairs(list(pairs)) for factor, pairs in post_hoc},
    }


def _listed_pairs(pairs: list[PostHocComparison]) -> dict[str, Any]:
    """Count the pairs that differ. Of very many, list those with the smallest p."""
    listed = pairs
    if len(pairs) > _MOST_PAIRS_LISTED:
        listed = sorted(pairs, key=lambda each: 1 if each.p is None else each.p)[:_MOST_PAIRS_LISTED]
    return {"all": len(pairs), "differ": sum(map(_is_clear, pairs)), "listed": listed}


def _is_clear(test: FactorEffect | PostHocComparison) -> bool:
    return test.p is not None and test.p < SIGNIFICANCE


def _clear_effects(scale: ScaleFit) -> list[FactorEffect]:
    """List the significant effects, the largest first."""
    return sorted(filter(_is_clear, scale.effects), key=lambda each: -(each.eta_squared or 0))


def _findings(fit: Fit) -> Iterator[str]:
    """Say what a few scales show, one by one. Of many, say which scales each factor affects."""
    if len(fit.scales) > _MOST_SCALES_IN_WORDS:
        yield from _findings_by_factor(fit)
    else:
        for name, scale in fit.scales.items():
            subject = "The ratings" if name == ONE_SCALE else f"The ratings on {name}"
            yield f"On {_scale_text(fit, name)}, {_extremes(scale)}."
            if effects := " ".join(_on_effects(subject, scale)):
                yield effects
    alphas = [scale.alpha for scale in fit.scales.values() if scale.alpha is not None]
    if alphas:
        yield say.on_reliability(alphas)
    elif fit.observers == 1:
        yield "With one observer, the means have no intervals, and no effect can be tested."


def _scale_text(fit: Fit, name: str) -> str:
    """Name a scale, with as much of its ends as its source gives."""
    given = fit.answers.scales[name]
    text = "the rating scale" if name == ONE_SCALE else name
    if given.ends is None:
        return text
    low, high = given.ends
    if given.labels and name != "-".join(given.labels):
        return f"{text}, from {low:g} ({given.labels[0]}) to {high:g} ({given.labels[1]})"
    return f"{text}, from {low:g} to {high:g}"


def _extremes(scale: ScaleFit) -> str:
    highest = max(scale.by_condition, key=lambda each: each.score)
    lowest = min(scale.by_condition, key=lambda each: each.score)
    top, bottom = (say.estimate(each.score, each.low, each.high) for each in (highest, lowest))
    if scale.conditions == 1:
        return f"{highest.name} scored {top}"
    if f"{highest.score:z.2f}" == f"{lowest.score:z.2f}":
        return f"every condition scored {highest.score:z.2f}"
    return f"{highest.name} scored highest, at {top}, and {lowest.name} lowest, at {bottom}"


def _size(effect: FactorEffect) -> str:
    if effect.eta_squared is None:
        return say.p_clause(effect.p)
    return f"{say.p_clause(effect.p)}, partial η² = {effect.eta_squared:.2f}"


def _on_effects(subject: str, scale: ScaleFit) -> Iterator[str]:
    if clear := [f"{_cause(each.factor)} ({_size(each)})" for each in _clear_effects(scale)]:
        yield f"{subject} depended on {say.joined(clear)}."
    unclear = [each for each in scale.effects if each.p is not None and not _is_clear(each)]
    if unclear:
        causes = [f"{_cause(each.factor)} ({say.p_clause(each.p)})" for each in unclear]
        yield f"No clear effect was found of {say.joined(causes)}."


def _cause(factor: str) -> str:
    if ":" in factor:
        return f"the interaction {say.factor(factor)}"
    return "the condition" if factor == CONDITION else say.factor(factor)


def _findings_by_factor(fit: Fit) -> Iterator[str]:
    """Say which scales each factor affects, and on which the conditions spread most."""
    by_factor: dict[str, dict[str, FactorEffect]] = {}
    for name, scale in fit.scales.items():
        for effect in scale.effects:
            if effect.p is not None:
                by_factor.setdefault(effect.factor, {})[name] = effect
    unclear = [factor for factor, effects in by_factor.items() if not any(map(_is_clear, effects.values()))]
    for factor, effects in by_factor.items():
        if factor not in unclear:
            yield _on_one_factor(fit, factor, effects)
    if unclear:
        yield f"No scale showed a clear effect of {say.joined(map(_cause, unclear))}."
    widest = max(fit.scales, key=lambda name: _share_spanned(fit.scales[name]))
    yield f"The conditions spread most on {_scale_text(fit, widest)}: {_extremes(fit.scales[widest])}."


def _share_spanned(scale: ScaleFit) -> float:
    low, high = scale.scale
    return (max(scale.scores.values()) - min(scale.scores.values())) / (high - low or 1)


def _on_one_factor(fit: Fit, factor: str, effects: dict[str, FactorEffect]) -> str:
    """Count the scales that a factor affects, and give its extreme levels on the one that it affects most."""
    clear = {name: effect for name, effect in effects.items() if _is_clear(effect)}
    most = max(clear, key=lambda name: clear[name].eta_squared or 0)
    cause = say.capitalised(_cause(factor))
    which = f"{len(clear)} of the {len(effects)} scales, and most of all" if len(clear) > 1 else "only"
    text = f"{cause} clearly affected {which} {most} ({_size(clear[most])})"
    means = sorted((each for each in fit.scales[most].by_level if each.factor == factor), key=lambda each: each.mean)
    if factor == CONDITION or not means:
        return f"{text}."
    low, high = (
        f"{say.estimate(each.mean, each.low, each.high)} at {say.setting(factor, each.level)}"
        for each in (means[0], means[-1])
    )
    return f"{text}, which ran from {low} to {high}."


def _statistics(fit: Fit) -> Iterator[str]:
    """Say how the ratings were analysed, as a paper's methods would."""
    scales = list(fit.scales.values())
    in_scores = say.counted(sum(scale.in_scores for scale in scales), "rating")
    has_exhibits = any(len(each.ratings.exhibits) > 1 for each in fit.answers.scales.values())
    offsets = "observers' and exhibits'" if has_exhibits else "observers'"
    yield (
        f"A condition's score is the mean of its ratings without the repeats ({in_scores} in all), estimated "
        f"jointly with the {offsets} offsets."
    )
    if fit.observers > 1:
        yield "Its 95% interval is Student's, over observers."
    if sided := [name for name, each in fit.answers.scales.items() if each.is_sided]:
        yield f"On {say.joined(sided)}, each rating was expressed as if its condition had been on the left, or first."
    if repeats := sum(scale.repeats_only for scale in scales):
        yield f"Repeats ({repeats:,}) entered no score, and were used to judge consistency."
    yield from _on_tests(scales)
    if len(scales) == 1:
        yield from _on_agreement(scales[0])


def _on_agreement(scale: ScaleFit) -> Iterator[str]:
    """Give the figures of reliability that a scale has."""
    if scale.alpha is not None and scale.icc2_1 is not None and scale.icc2_k is not None:
        yield (
            f"Between observers, Cronbach's alpha was {scale.alpha:z.3f}, ICC(2,1) {scale.icc2_1:z.2f} and "
            f"ICC(2,k) {scale.icc2_k:z.2f}."
        )
    if scale.repeatability is not None:
        yield f"The SD of a repeated rating was {scale.repeatability:.2f}."
    if scale.exhibit_r is not None:
        yield f"The exhibits' scores correlated at {scale.exhibit_r:z.2f} on average."


def _on_tests(scales: list[ScaleFit]) -> Iterator[str]:
    """Name the tests, if any could be made."""
    if not any(effect.p is not None for scale in scales for effect in scale.effects):
        return
    yield (
        "Effects were tested by repeated-measures ANOVA on each observer's mean for each condition, repeats included, "
        "with the Greenhouse-Geisser correction. Their size is partial η²."
    )
    if any(scale.rated_share < 1 for scale in scales):
        yield (
            "Since not every observer rated every condition, the means were fitted by generalised least squares, with "
            "errors clustered by observer and Satterthwaite's degrees of freedom."
        )
    if any(scale.post_hoc for scale in scales):
        yield "Levels were compared by paired t-tests, with Holm's correction within each factor."
    if any(scale.post_hoc and scale.conditions > MOST_LEVELS_FOR_ALL_PAIRS for scale in scales):
        yield f"Of over {MOST_LEVELS_FOR_ALL_PAIRS} levels or conditions, only the highest was compared with the rest."
    if len(scales) > 1:
        yield f"Each of the {len(scales)} scales was tested by itself, with no correction across scales."
