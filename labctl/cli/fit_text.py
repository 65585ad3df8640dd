"""A fit as lines for the terminal: its findings, then its tables, then its notes."""

from collections.abc import Iterator

from ..analysis.factorial.wording import p_text
from ..analysis.results import ConditionScore, Fit, ScaleFit
from ..messages.status_text import model_errors_text, reliability_figures
from .choices_text import choice_lines
from .effects import effects_lines
from .output import aligned_lines, cell_text
from .settings_text import setting_lines
from .thresholds_text import threshold_lines

_MOST_SCALES_IN_FULL = 2
_MOST_CONDITIONS_SHOWN = 30
_MOST_EFFECTS_SHOWN = 7


def fit_lines(fit: Fit) -> Iterator[str]:
    """Write a fit. With many scales each gets one row of a table, and --scale shows the rest."""
    if fit.scales or fit.psychometric or fit.adjustment:
        yield from fit.findings
        yield from _scales_lines(fit.scales)
    if fit.choices:
        if fit.scales:
            yield ""
        findings = [] if fit.scales else fit.choices.findings
        yield from choice_lines(fit.choices.model_copy(update={"findings": findings, "notes": []}))
    if fit.psychometric:
        yield ""
        yield from threshold_lines(fit.psychometric)
    if fit.adjustment:
        yield ""
        yield from setting_lines(fit.adjustment)
    yield from model_errors_text(fit.summary())
    if fit.notes:
        yield ""
    yield from fit.notes


def _scales_lines(scales: dict[str, ScaleFit]) -> Iterator[str]:
    if len(scales) > _MOST_SCALES_IN_FULL:
        yield ""
        yield from _overview_lines(scales)
        return
    for name, scale in scales.items():
        yield ""
        yield from _condition_lines(name, scale)
        yield from effects_lines(scale)
        yield from reliability_figures(scale.model_dump())


def _condition_lines(name: str, scale: ScaleFit) -> Iterator[str]:
    """Tabulate each condition's mean with its interval, unless they are many."""
    if scale.conditions > _MOST_CONDITIONS_SHOWN:
        yield f"{name}: --json has the means of the {scale.conditions:,} conditions."
        return
    table = [["condition", name, "low", "high"]]
    for each in sorted(scale.by_condition, key=_order_of_levels):
        table.append([each.name, *(cell_text(value, "z.2f") for value in (each.score, each.low, each.high))])
    yield from aligned_lines(table, [False, True, True, True])
    yield ""


def _order_of_levels(condition: ConditionScore) -> list[tuple[bool, float | str]]:
    """Give the key that sorts conditions by each factor in turn. A free level comes last."""
    return [(level is None, 0 if level is None else level) for level in condition.levels.values()]


def _overview_lines(scales: dict[str, ScaleFit]) -> Iterator[str]:
    """Tabulate each scale's p-values, and its observers' agreement."""
    factors = list(dict.fromkeys(effect.factor for scale in scales.values() for effect in scale.effects))
    factors = factors[:_MOST_EFFECTS_SHOWN]
    table = [["scale", *factors, "alpha"]]
    for name, scale in scales.items():
        p_values = {effect.factor: effect.p for effect in scale.effects}
        table.append([name, *(p_text(p_values.get(factor)) for factor in factors), cell_text(scale.alpha, "z.2f")])
    yield "Each effect's p-value, and Cronbach's alpha between observers:"
    yield from aligned_lines(table, [place > 0 for place in range(len(table[0]))])
    yield "--scale NAME shows one scale's means, effects and post-hoc comparisons, and --json shows them all."
