"""An adjustment's findings and notes in sentences, and its numbers as text."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...light.axes import LUX
from ..factorial.results import SIGNIFICANCE
from ..paired.wording import p_clause
from .results import MeanSetting, MeanWithInterval
from .settings import PooledSettings

_FORMATS = {"cct_k": "z.0f", "rf": "z.1f", "rg": "z.1f"}
_UNITS = {"cct_k": " K", LUX: " lx"}
_RATIO = "ratio"
_MOST_FINDINGS = 8


def value_text(value: float | None, axis: str) -> str:
    """Write a value with as many digits as a meter gives its axis."""
    if value is None:
        return "-"
    if axis == LUX:
        return format(value, "z.1f" if abs(value) >= 1 else "z.3f")
    return format(value, "z.3f" if axis == _RATIO else _FORMATS.get(axis, "z.4f"))


def estimate_text(estimate: MeanWithInterval | None, axis: str) -> str:
    """Write a mean, with its interval if it has one."""
    if estimate is None:
        return "-"
    mean = value_text(estimate.mean, axis) + _UNITS.get(axis, "")
    if estimate.low is None:
        return mean
    return f"{mean} ({value_text(estimate.low, axis)} to {value_text(estimate.high, axis)})"


def relative_text(setting: MeanSetting) -> str:
    """Write a setting's ratio to its standard, or else its difference from it."""
    if setting.ratio:
        return estimate_text(setting.ratio, _RATIO)
    return estimate_text(setting.difference, setting.axis)


def findings(settings: Sequence[MeanSetting], is_matched: bool) -> Iterator[str]:
    """Say where each condition was set, and whether the start mattered."""
    standard = "the fixed light" if is_matched else "the condition"
    for each in settings[:_MOST_FINDINGS]:
        name = "" if each.axis in _UNITS else f"{each.axis} "
        text = f"{each.condition} was set to {name}{estimate_text(each, each.axis)}"
        if each.ratio:
            text += f", which is {relative_text(each)} times that of {standard}"
        elif is_matched:
            text += f", which is {relative_text(each)} from {standard}"
        if each.at_end:
            text += f", with {each.at_end} of {each.trials} settings at an end of the range"
        yield f"{text}."
    if len(settings) > _MOST_FINDINGS:
        yield f"The table has the other {len(settings) - _MOST_FINDINGS} settings."
    yield from _on_starts(settings)


def _on_starts(settings: Sequence[MeanSetting]) -> Iterator[str]:
    """Name the clearest effect of the starting side, with Bonferroni's correction for having looked at all."""
    tested = [(each.start_effect.p, each) for each in settings if each.start_effect and each.start_effect.p is not None]
    if not tested:
        return
    p, clearest = min(tested, key=lambda pair: pair[0])
    if p * len(tested) >= SIGNIFICANCE:
        yield "The side that a trial started from had no clear effect."
        return
    effect = estimate_text(clearest.start_effect, clearest.axis)
    yield (
        f"The start mattered: from above, {clearest.condition} ended {effect} higher in {clearest.axis} than from "
        f"below ({p_clause(p * len(tested))}, corrected). The sides are balanced, so that cancels in the means."
    )


def notes(settings: Sequence[MeanSetting], pooled: PooledSettings) -> Iterator[str]:
    """Say what limits the means."""
    trials = pooled.trials
    count = len(trials["trial"])
    if at_end := [each for each in settings if each.at_end]:
        worst = max(at_end, key=lambda each: each.at_end / each.trials)
        yield (
            f"Settings at an end of the range: {sum(each.at_end for each in at_end)}, of which {worst.at_end} of "
            f"{worst.trials} for {worst.condition} on {worst.axis}. They are in the means, though the observer may "
            "have wanted more. A wider procedure.vary avoids that."
        )
    if predicted := np.count_nonzero(~trials["is_measured"]):
        yield (
            f"PREDICTED, and not measured: {predicted} of the {count} settings, since their session broke off before "
            "its last check. `labctl resume` measures them."
        )
    if unmoved := np.count_nonzero(trials["moves"] == 0):
        yield f"Settings that were accepted as they started, with no step: {unmoved} of {count}."
    if any(each.intervals_from == "trials" for each in settings):
        yield "Where only one observer set a condition, its interval is from their trials, and describes them alone."
