"""A fit of choices in sentences: what it found, and what the reader must know of it."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..factorial.results import SIGNIFICANCE
from ..factorial.wording import p_text
from .results import ChoiceFit, ChoiceScore, ObserverConsistency, ScoreDifference, SideBias
from .uncertainty import PairedScale

_MOST_NAMED = 8
_FLAG_TEXTS = {
    "one_side": "Nearly always chose one side",
    "reversed": "Mostly chose the opposite of the others",
    "random": "Agreed with the others no more than by chance",
}


def listed(names: Sequence[str]) -> str:
    """List the first few names, and count the rest."""
    if len(names) <= _MOST_NAMED:
        return ", ".join(names)
    return f"{', '.join(names[:_MOST_NAMED])} and {len(names) - _MOST_NAMED:,} more"


def p_clause(p: float | None) -> str:
    text = p_text(p)
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def is_clear(comparison: ScoreDifference) -> bool:
    return comparison.p_holm is not None and comparison.p_holm < SIGNIFICANCE


def findings(fit: ChoiceFit) -> Iterator[str]:
    """Say which condition won, how clearly, and whether the sides or the model give cause for doubt."""
    groups = fit.scores[-1].group
    if groups > 1:
        yield f"The conditions fall into {groups} groups that no comparison links, so no one of them is the best."
    else:
        yield from _findings_on_the_best(fit)
    clear = sum(map(is_clear, fit.comparisons))
    tested = "pairs" if len(fit.comparisons) == fit.pairs else "pairs with the best, or of neighbours,"
    yield f"{clear:,} of {len(fit.comparisons):,} {tested} differ (Holm's p < {SIGNIFICANCE})."
    if fit.prior_noise_share == 1:
        yield "The choices do not follow colorimetry, so the scores are only drawn a little toward their mean."
    elif fit.prior_noise_share:
        yield (
            "Each score leans on those of conditions that are like it in colorimetry, which accounts for about "
            f"{1 - fit.prior_noise_share:.0%} of their variance. The plain scores are from the choices alone."
        )
    if fit.bias and fit.bias.p < SIGNIFICANCE:
        yield f"There is a side bias, which is taken out of the scores: {bias_text(fit.bias)}."
    if fit.goodness.p is not None and fit.goodness.p < SIGNIFICANCE:
        yield f"Some pairs do not fit one scale ({p_clause(fit.goodness.p)}), so the scores are only a summary."


def _findings_on_the_best(fit: ChoiceFit) -> Iterator[str]:
    """Name the best and the worst, and those that the best is not clearly ahead of."""
    best = fit.scores[0]
    worst = fit.scores[-1]
    yield (
        f"{best.name} scores highest, at {best.score:.2f} ({best.low:.2f} to {best.high:.2f}), "
        f"and {worst.name} lowest, at {worst.score:.2f}."
    )
    rivals = [each.worse for each in fit.comparisons if each.better == best.name and not is_clear(each)]
    if rivals:
        yield f"Its lead is not clear over {listed(rivals)}."
    else:
        yield "It is clearly ahead of every other condition."


def bias_text(bias: SideBias) -> str:
    """Write a bias with its interval, and what it means for two equal conditions."""
    return (
        f"{bias.bias:+.2f} ({bias.low:.2f} to {bias.high:.2f}), "
        f"so the left or first of two equals is chosen {bias.first_share:.0%} of the time"
    )


def null_bias_text(bias: SideBias) -> str:
    """Write the null trials' count as it was, and then their bias. From a few trials, the bias is shrunk toward 0."""
    return (
        f"{bias.first_choices:,} of {bias.trials:,} went to the left or first, "
        f"a bias of {bias.bias:+.2f} ({bias.low:.2f} to {bias.high:.2f})"
    )


def notes_on_scale(scale: PairedScale, scores: list[ChoiceScore]) -> Iterator[str]:
    """Say where the scores or their intervals rest on less than they seem to."""
    choices = scale.likelihood.choices
    names = np.array(choices.conditions, object)
    is_scored = np.bincount(scale.likelihood.group)[scale.likelihood.group] > 1
    yield from _notes_on_groups(scores)
    if not is_scored.all():
        yield f"Only in null trials, and so with no score: {listed(names[~is_scored].tolist())}."
    yield from _notes_on_unanimity(scale)
    is_of_one_observer = np.isinf(scale.freedom[:-1]) & is_scored
    if not any(choices.observers):
        yield (
            "No observers are named, so the intervals are binomial. They are too narrow if observers differ in taste "
            "and each made several choices."
        )
    elif len(choices.observers) == 1:
        yield "There is one observer, so the intervals are binomial. They describe that person alone."
    elif is_of_one_observer.any():
        yield f"Seen by one observer, and so with binomial intervals: {listed(names[is_of_one_observer].tolist())}."


def _notes_on_groups(scores: list[ChoiceScore]) -> Iterator[str]:
    members: dict[int, list[str]] = {}
    for each in scores:
        members.setdefault(each.group, []).append(each.name)
    if len(members) > 1:
        groups = listed([f"({listed(names)})" for names in members.values()])
        yield (
            f"No comparison links these groups: {groups}. Each has a scale of its own, so scores compare only within "
            "a group. Show some pairs across the groups."
        )


def _notes_on_unanimity(scale: PairedScale) -> Iterator[str]:
    """Say that half a choice was added, and name the conditions that never lost or never won."""
    if not scale.likelihood.is_unanimous.any():
        return
    choices = scale.likelihood.choices
    winners = set(choices.winner[~choices.is_null])
    losers = set(choices.loser[~choices.is_null])
    cases = ""
    for verb, indices in (("lost", winners - losers), ("won", losers - winners)):
        if indices:
            cases += f" Never {verb}: {listed([choices.conditions[index] for index in sorted(indices)])}."
    yield (
        "Some choices all went one way, so they show that a gap is large but not how large. "
        f"Half a choice is added each way, to keep the scores finite.{cases}"
    )


def notes_on_observers(observers: list[ObserverConsistency]) -> Iterator[str]:
    """Name the flagged observers."""
    for flag, text in _FLAG_TEXTS.items():
        names = [each.name for each in observers if each.flag == flag]
        if names:
            yield f"{text}: {listed(names)}. No observer is dropped, unless you exclude them."
