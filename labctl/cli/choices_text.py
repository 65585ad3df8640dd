"""A fit of choices as lines for the terminal."""

from collections.abc import Iterator
from statistics import median

from ..analysis.paired.links import MODELS
from ..analysis.paired.results import ChoiceFit, ChoiceScore, ObserverConsistency
from ..analysis.paired.wording import bias_text, null_bias_text, p_clause
from .output import aligned_lines, cell_text

_MOST_SCORES_SHOWN = 60
_MOST_EXHIBITS_SHOWN = 8


def choice_lines(fit: ChoiceFit) -> Iterator[str]:
    """Write the findings, the scores, the figures that a paper reports, and the notes."""
    by_whom = ""
    if fit.observers:
        by_whom = " by one observer" if fit.observers == 1 else f" by {fit.observers:,} observers"
    yield f"{fit.choices:,} choices{by_whom} among {len(fit.scores):,} conditions."
    yield from fit.findings
    yield ""
    intervals = "95% intervals over observers" if fit.intervals_from == "observers" else "binomial 95% intervals"
    yield f"Scores in {MODELS[fit.model].unit}, with {intervals}:"
    yield from _score_lines(fit)
    yield ""
    yield from _figure_lines(fit)
    yield from _consistency_lines(fit)
    yield from _triad_lines(fit.by_observer)
    yield from fit.notes


def _score_lines(fit: ChoiceFit) -> Iterator[str]:
    """Tabulate the scores, with a column for each exhibit's main group if the exhibits are few."""
    shown = fit.scores[:_MOST_SCORES_SHOWN]
    names = [each.name for each in shown]
    columns = {"condition": names}
    for key in ("score", "low", "high"):
        columns[key] = [f"{getattr(each, key):.2f}" for each in shown]
    if fit.plain_scores:
        columns["plain"] = _cells_for(names, fit.plain_scores)
    if fit.scores[-1].group > 1:
        columns["group"] = [str(each.group) for each in shown]
    if len(fit.by_exhibit) <= _MOST_EXHIBITS_SHOWN:
        for exhibit, scores in fit.by_exhibit.items():
            columns[f"on {exhibit}"] = _cells_for(names, [each for each in scores if each.group == 1])
    table = [list(columns), *zip(*columns.values(), strict=True)]
    yield from aligned_lines(table, [False, *[True] * (len(columns) - 1)])
    if len(shown) < len(fit.scores):
        yield f"--json has the other {len(fit.scores) - len(shown):,}."


def _cells_for(names: list[str], scores: list[ChoiceScore]) -> list[str]:
    by_name = {each.name: each.score for each in scores}
    return [cell_text(by_name.get(name), ".2f") for name in names]


def _figure_lines(fit: ChoiceFit) -> Iterator[str]:
    """Write the side bias, the goodness of fit and the agreement."""
    if fit.bias:
        yield f"Side bias: {bias_text(fit.bias)}."
    if fit.null_bias:
        yield f"  In the null trials alone: {null_bias_text(fit.null_bias)}."
    goodness = fit.goodness
    test = ""
    if goodness.p is not None:
        test = f"deviance {goodness.deviance:.1f} on {goodness.degrees_of_freedom:,} df, {p_clause(goodness.p)}; "
    yield f"Goodness of fit: {test}{goodness.predicted_share:.0%} of the choices went to the higher score."
    if fit.agreement_u is not None:
        test = "" if fit.agreement_p is None else f", {p_clause(fit.agreement_p)}"
        yield f"Agreement between observers: Kendall's u = {fit.agreement_u:.2f}{test}."


def _consistency_lines(fit: ChoiceFit) -> Iterator[str]:
    """Sum up the observers' own figures."""
    observers = fit.by_observer
    shares = {
        "Kendall's zeta {:.2f}": [each.zeta for each in observers],
        "{:.0%} the same on repeats": [each.repeat_agreement for each in observers],
        "{:.0%} of choices follow the others' scale": [each.panel_agreement for each in observers],
    }
    parts = []
    for text, values in shares.items():
        known = [value for value in values if value is not None]
        if not known:
            continue
        part = text.format(median(known))
        if len(known) < len(observers):
            part += f" (from {len(known):,} of {len(observers):,} observers)"
        parts.append(part)
    if parts:
        yield f"The median observer: {'; '.join(parts)}."


def _triad_lines(observers: list[ObserverConsistency]) -> Iterator[str]:
    triads = sum(each.triads or 0 for each in observers)
    if triads:
        circular = sum(each.circular_triads or 0 for each in observers)
        yield f"Circular triads: {circular:,} of {triads:,}, where chance gives a quarter."
