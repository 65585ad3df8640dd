"""A fit of thresholds in sentences, for the terminal and the report."""

from collections.abc import Iterator

import numpy as np

from ..factorial.results import SIGNIFICANCE
from ..paired.results import SideBias
from ..paired.wording import null_bias_text
from .axes import has_both_signs
from .results import MeanThreshold, NoThreshold, Threshold, ThresholdFit
from .track_fit import BEYOND_DOUBT
from .trials import ThresholdTrials

_IF_BOTH_WAYS = "If the levels go both ways, make each direction a condition, or give their sizes with no sign."
PROBLEMS: dict[NoThreshold, tuple[str, str]] = {
    "below_range": ("below the tested levels", "Test lower levels."),
    "above_range": ("above the tested levels", "Test higher levels."),
    "flat": ("the answers do not follow the level", "Test a wider range, and check the task and the guess rate."),
    "one_level": ("only one level was tested", "Test several."),
    "below_chance": (
        "the answers are far below chance",
        "The question may point the wrong way: its right answer must be the changed light. "
        "Check that the observer understood it, and the guess rate.",
    ),
    "not_monotone": (
        "the answers both fall and rise along the levels",
        _IF_BOTH_WAYS,
    ),
    "bad_fit": (
        "the function fits far too poorly",
        "Check the guess rate and the axis, and that the levels change in one direction only.",
    ),
}
"""For each reason why a track has no threshold, what it means and what to do."""
_MOST_FINDINGS = 6
_MOST_NAMED = 5


def ladder_name(each: Threshold | MeanThreshold) -> str:
    """Name a condition with its axis, as far as the source names them."""
    return ", ".join(filter(None, (each.condition, each.axis))) or "all trials"


def level_texts(*levels: float | None) -> list[str]:
    """Write levels alike: the first to three figures, or with the decimals that tell them apart, as ratios need."""
    known = [level for level in levels if level is not None]
    scale = 1.0
    if known:
        extent = np.ptp(known)
        scale = min(filter(None, [extent * 10, max(abs(known[0]), extent / 10)]), default=1)
    decimals = max(2 - int(np.floor(np.log10(scale))), 0)
    return ["-" if level is None else f"{level:z.{decimals}f}" for level in levels]


def method_text(fit: ThresholdFit) -> str:
    """State the function, its axis and its guess rate."""
    axis = "a linear axis"
    if fit.means[0].level_axis.spacing == "log":
        axis = "a logarithmic axis, so means are geometric"
    return f"The function is a cumulative normal with lapses and a guess rate of {fit.guess:.3g}, on {axis}."


def threshold_findings(means: list[MeanThreshold], thresholds: list[Threshold], bias: SideBias | None) -> list[str]:
    """State each condition's threshold, unless they are many, and any clear bias."""
    findings = []
    if len(means) <= _MOST_FINDINGS:
        for mean in means:
            own = [each for each in thresholds if (each.condition, each.axis) == (mean.condition, mean.axis)]
            findings.append(_finding(mean, own))
    else:
        found = sum(each.threshold is not None for each in thresholds)
        findings.append(f"{found:,} of {len(thresholds):,} tracks give a threshold, in {len(means):,} conditions.")
    if bias and bias.p < SIGNIFICANCE:
        findings.append(f"The null trials show a bias: {null_bias_text(bias)}. It raises thresholds a little.")
    return findings


def _finding(mean: MeanThreshold, own: list[Threshold]) -> str:
    """State a condition's mean threshold, or its one observer's, or why it has none."""
    name = ladder_name(mean)
    found = [each for each in own if not each.problem]
    if not found:
        reasons = dict.fromkeys(PROBLEMS[each.problem][0] for each in own)
        return f"{name}: no threshold ({'; '.join(reasons)})."
    source = mean if len(found) > 1 else found[0]
    threshold, low, high = level_texts(source.threshold, source.low, source.high)
    whose = f", over {len(found)} observers" if len(found) > 1 else ", for one observer"
    if len(found) < len(own):
        whose += f" of {len(own)}"
    return f"{name}: the threshold is {threshold} (95% interval {low} to {high}){whose}."


def threshold_notes(thresholds: list[Threshold], trials: ThresholdTrials) -> Iterator[str]:
    """Name the tracks that have no threshold, and those whose threshold needs care."""
    tracks_by_note: dict[str, list[Threshold]] = {}
    for each in thresholds:
        for note in _notes_on(each):
            tracks_by_note.setdefault(note, []).append(each)
    for note, tracks in tracks_by_note.items():
        yield note.format(_named(tracks))
    problems = {each.problem for each in thresholds}
    if "" in problems and problems & {"below_range", "above_range"}:
        yield "A mean leaves out thresholds that are outside the tested levels, and so leans away from them."
    # A few trials cannot show that the answers turn round at 0.
    is_signed = any(has_both_signs(track.level) for track in trials.tracks)
    if is_signed and trials.guess and not trials.is_of_ladders and "not_monotone" not in problems:
        yield f"The function is taken to go on through a level of 0, and not to turn there. {_IF_BOTH_WAYS}"


def _notes_on(each: Threshold) -> Iterator[str]:
    """Yield the notes that apply to a track, each with a gap for the tracks' names."""
    if each.problem:
        meaning, advice = PROBLEMS[each.problem]
        yield f"No threshold for {{}}: {meaning}. {advice}"
    if _is_extrapolated(each):
        yield "The threshold may be outside the tested levels for {}. More trials would tell."
    if each.fit_p is not None and each.fit_p < BEYOND_DOUBT:
        yield (
            "The function fits poorly for {}, so the interval is too narrow. Check the guess rate and the axis, and "
            "that the levels change in one direction only."
        )
    if each.function and each.function.spread < 0:
        yield "The function falls as the level rises for {}."


def _is_extrapolated(each: Threshold) -> bool:
    """Say whether a threshold is beyond the tested levels, or its interval is beyond both of their ends."""
    if each.threshold is None or each.low is None or each.high is None:
        return False
    lowest, highest = each.tested
    return not lowest <= each.threshold <= highest or (each.low < lowest and each.high > highest)


def _named(tracks: list[Threshold]) -> str:
    names = [f"{each.observer} ({ladder_name(each)})" if each.observer else ladder_name(each) for each in tracks]
    if len(names) > _MOST_NAMED:
        return f"{', '.join(names[:_MOST_NAMED])} and {len(names) - _MOST_NAMED:,} more"
    return ", ".join(names)
