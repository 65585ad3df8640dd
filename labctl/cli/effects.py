"""A repeated-measures analysis as lines for the terminal."""

from collections.abc import Iterator, Sequence

from ..analysis.factorial.anova import CONDITION
from ..analysis.factorial.results import SIGNIFICANCE, FactorEffect, FactorialResult, PostHocComparison
from ..analysis.factorial.wording import level_text, p_text
from .output import aligned_lines, cell_text

_MOST_PAIRS_NAMED = 6


def effects_lines(result: FactorialResult) -> list[str]:
    """Write the table of effects, each factor's means, and the pairs that differ. The notes are left to the caller."""
    if all(effect.p is None for effect in result.effects):
        return []
    table = [["effect", "F", "df", "epsilon", "p", "partial eta2"], *map(_effect_row, result.effects)]
    lines = aligned_lines(table, [False, True, True, True, True, True])
    for factor in dict.fromkeys(each.factor for each in result.post_hoc):
        lines.extend(_factor_lines(result, factor))
    return lines


def _effect_row(effect: FactorEffect) -> list[str]:
    df_error = "-" if effect.df_error is None else f"{round(effect.df_error, 1):g}"
    return [
        effect.factor,
        cell_text(effect.f, ".2f"),
        f"{effect.df_effect}, {df_error}",
        cell_text(effect.epsilon, ".2f"),
        p_text(effect.p),
        cell_text(effect.eta_squared, ".2f"),
    ]


def _factor_lines(result: FactorialResult, factor: str) -> Iterator[str]:
    """Give a factor's marginal means and its post-hoc comparisons. The conditions' means are shown elsewhere."""
    pairs = _pairs_text([each for each in result.post_hoc if each.factor == factor])
    if factor == CONDITION:
        yield f"Between conditions, {pairs}"
        return
    means = [f"{each.mean:.2f} at {level_text(each.level)}" for each in result.by_level if each.factor == factor]
    yield f"Means by {factor}: {', '.join(means)}"
    yield f"  {pairs}"


def _pairs_text(comparisons: Sequence[PostHocComparison]) -> str:
    clear = [each for each in comparisons if each.p is not None and each.p < SIGNIFICANCE]
    text = f"{len(clear)} of {len(comparisons)} pairs differ (Holm's p < {SIGNIFICANCE})"
    if not 0 < len(clear) <= _MOST_PAIRS_NAMED:
        return text
    return f"{text}: {', '.join(map(_order_text, clear))}"


def _order_text(comparison: PostHocComparison) -> str:
    first = level_text(comparison.first)
    second = level_text(comparison.second)
    return f"{first} over {second}" if comparison.difference > 0 else f"{second} over {first}"
