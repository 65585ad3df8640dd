"""From the trials of a threshold experiment to each observer's threshold, and each condition's mean."""

from collections.abc import Callable, Iterator
from itertools import groupby

import numpy as np
from scipy.special import stdtrit

from ...errors import InputError
from ...formats.responses_table import NullTrial
from ...light.axes import LUX
from ..paired.choices import Choices
from ..paired.likelihood import ChoiceLikelihood
from ..paired.links import THURSTONE
from ..paired.results import SideBias
from ..paired.sides import side_bias
from ..paired.uncertainty import fit_scale
from .axes import LevelAxis, Spacing, has_both_signs, usual_spacing
from .posterior import FunctionPosterior
from .results import MeanThreshold, Threshold, ThresholdFit
from .track_fit import first_posterior, threshold_of
from .trials import ThresholdTrials, Track
from .wording import threshold_findings, threshold_notes

_STRONG_EVIDENCE = np.log(20)


def fit_thresholds(
    trials: ThresholdTrials,
    spacing: Spacing | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> ThresholdFit:
    """Fit each track. The axis is by default logarithmic for ladders, and otherwise as the levels are spaced."""
    if spacing is None:
        spacing = "log" if trials.is_of_ladders else usual_spacing([track.level for track in trials.tracks])
    thresholds: list[Threshold] = []
    means = []
    for _, grouped in groupby(trials.tracks, lambda track: (track.condition, track.axis)):
        tracks = list(grouped)
        axis = _axis_of(tracks, trials, spacing)
        own = []
        for track, posterior in zip(tracks, _posteriors(tracks, axis, trials), strict=True):
            own.append(threshold_of(track, axis, trials.guess, posterior))
            progress(len(thresholds) + len(own), len(trials.tracks))
        thresholds += own
        means.append(_mean_of(own, axis))
    bias = _bias_in(trials.nulls)
    return ThresholdFit(
        simulated=trials.simulated,
        guess=trials.guess,
        trials=sum(each.trials for each in thresholds),
        findings=threshold_findings(means, thresholds, bias),
        thresholds=thresholds,
        means=means,
        null_bias=bias,
        notes=[*trials.notes, *threshold_notes(thresholds, trials)],
    )


def _axis_of(tracks: list[Track], trials: ThresholdTrials, spacing: Spacing) -> LevelAxis:
    """Choose one axis for all of a condition's tracks, so that their thresholds can be averaged."""
    levels = np.concatenate([track.level for track in tracks])
    if spacing == "linear":
        return LevelAxis(spacing="linear")
    if has_both_signs(levels) and not trials.is_of_ladders:  # where noise may turn the smallest step round
        raise InputError(
            f"The levels run from {levels.min():g} to {levels.max():g}, and a logarithmic axis needs them on one "
            "side of 0. Leave out --axis."
        )
    is_ratio = trials.is_of_ladders and tracks[0].axis == LUX
    no_change = 1 if is_ratio else 0
    return LevelAxis(spacing="log", sign=-1 if levels.mean() < no_change else 1, is_ratio=is_ratio)


def _posteriors(tracks: list[Track], axis: LevelAxis, trials: ThresholdTrials) -> Iterator[FunctionPosterior | None]:
    """Yield each track's posterior, for a function that rises or falls.

    It rises unless the condition's tracks together show that it falls. One track goes against the rest only on strong
    evidence of its own.
    """
    if trials.is_of_ladders and axis.spacing == "log":
        yield from (first_posterior(track, axis, trials.guess, is_of_ladder=True) for track in tracks)
        return
    log_odds_of_falling = []
    for track in tracks:
        rising, falling = (first_posterior(track, axis, trials.guess, falls=falls) for falls in (False, True))
        log_odds_of_falling.append(falling.log_evidence - rising.log_evidence if rising and falling else 0)
    most_fall = sum(log_odds_of_falling) > _STRONG_EVIDENCE
    for track, log_odds in zip(tracks, log_odds_of_falling, strict=True):
        falls = log_odds > (-_STRONG_EVIDENCE if most_fall else _STRONG_EVIDENCE)
        yield first_posterior(track, axis, trials.guess, falls=falls)


def _mean_of(thresholds: list[Threshold], axis: LevelAxis) -> MeanThreshold:
    """Average the observers' thresholds on the axis, with Student's interval.

    A few observers may agree by chance, so it is never narrower than their own intervals allow.
    """
    middles = np.array([each.function.middle for each in thresholds if each.function])
    jnds = [each.jnd for each in thresholds if each.jnd is not None]
    count = len(middles)
    low = high = None
    if count > 1:
        own_ends = axis.positions(np.array([(each.low, each.high) for each in thresholds if each.function]))
        least = np.linalg.norm(np.ptp(own_ends, axis=1) / 2) / count
        half_width = max(stdtrit(count - 1, 0.975) * middles.std(ddof=1) / np.sqrt(count), least)
        low, high = np.sort(axis.levels(middles.mean() + np.array([-half_width, half_width])))
    return MeanThreshold(
        condition=thresholds[0].condition,
        axis=thresholds[0].axis,
        level_axis=axis,
        observers=count,
        threshold=float(axis.levels(middles.mean())) if count else None,
        low=low,
        high=high,
        jnd=float(np.median(jnds)) if jnds else None,
    )


def _bias_in(nulls: list[NullTrial]) -> SideBias | None:
    """Estimate the bias toward the first interval, or the left."""
    if not nulls:
        return None
    observers, chose_first = zip(*nulls, strict=True)
    unnamed = [""] * len(nulls)
    choices = Choices.of(observers, unnamed, unnamed, chose_first, simulated=False)
    return side_bias(fit_scale(ChoiceLikelihood.of(choices, THURSTONE, has_bias=True)))
