"""The precision of thresholds, by simulating the real procedures and the real fit on the study's own ladder."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from ... import plugins
from ...spectrum import Floats
from ...study.ladders import USUAL_CONSTANT_STIMULI
from ...study.trial_settings import ProcedureSettings
from ...trials.procedure import Experiment, Ladder, Procedure
from ...trials.trial import STANDARD, Outcome
from ..psychometric.axes import LevelAxis
from ..psychometric.results import ThresholdFit
from ..psychometric.track_fit import first_posterior
from ..psychometric.trials import TWO_WAY_GUESS, Track
from .outlook import Outlook, Sampling, noise_and_assumed

TRACKS = 100
"""Simulated, for each procedure."""
_PROCEDURES = ("quest", "staircase", "fixed")
_USUAL_NOISE = {"between_sd": 0.3, "function_sd": 0.55}
"""Both of natural logarithms. The second is like a Weibull slope of 2."""
_USUAL_PRECISION = 20
_USUAL_LENGTHS = {20, 40, 80}
_LONGEST_SIMULATED = 80
_LAPSE = 0.02
_FEWEST_DEGREES = 4  # of freedom
_LOG_AXIS = LevelAxis(spacing="log")


def thresholds_outlook(
    settings: ProcedureSettings,
    ladders: tuple[Ladder, ...],
    found: ThresholdFit | None,
    trials: int,
    rng: np.random.Generator,
    progress: Callable[[int, int], object],
) -> Outlook:
    """Plan the thresholds of a study that gives an observer so many trials on these ladders."""
    noise, assumed = noise_and_assumed(_USUAL_NOISE, _measured_noise(found) if found else {})
    lengths = sorted({max(trials // len(ladders), 2), *_USUAL_LENGTHS})
    samplings = []
    for number, kind in enumerate(_PROCEDURES):
        options = settings.options if kind == settings.kind else {}
        ladder = _constant_stimuli(ladders[0]) if kind == "fixed" and settings.kind != "fixed" else ladders[0]
        squares = []
        for track in range(TRACKS):
            squares.append(_squared_errors(kind, options, ladder, noise["function_sd"], lengths, rng))
            progress(number * TRACKS + track + 1, len(_PROCEDURES) * TRACKS)
        for length, variance in zip(lengths, np.mean(squares, axis=0), strict=True):
            samplings.append(Sampling(kind, length * len(ladders), variance + noise["between_sd"] ** 2))
    return Outlook("mean threshold", "%", _USUAL_PRECISION, noise, assumed, samplings)


def _constant_stimuli(ladder: Ladder) -> Ladder:
    """Thin a ladder to the steps that "fixed" would have."""
    count = min(len(ladder.levels), USUAL_CONSTANT_STIMULI)
    kept = np.rint(np.linspace(0, len(ladder.levels) - 1, count)).astype(int)
    return replace(
        ladder, lights=tuple(ladder.lights[step] for step in kept), levels=tuple(ladder.levels[step] for step in kept)
    )


def _measured_noise(found: ThresholdFit) -> dict[str, float]:
    """Estimate the functions' spread, and how far observers' true thresholds differ, pooled over the ladders."""
    middles: dict[tuple[str, str], list[float]] = {}
    errors = []
    spreads = []
    for each in found.thresholds:
        if each.function and each.low is not None and each.high is not None:
            middles.setdefault((each.condition, each.axis), []).append(each.function.middle)
            errors.append(np.ptp(each.function.axis.positions([each.low, each.high])) / 2 / ndtri(0.975))
            spreads.append(each.function.spread)
    freedom = len(errors) - len(middles)
    if freedom < _FEWEST_DEGREES:
        return {}
    scatter = sum(np.var(own) * len(own) for own in middles.values()) / freedom
    between_sd = np.sqrt(max(scatter - np.mean(np.square(errors)), 0))
    return {"between_sd": float(between_sd), "function_sd": float(np.median(spreads))}


def _squared_errors(
    kind: str, options: dict[str, Any], ladder: Ladder, function_sd: float, lengths: list[int], rng: np.random.Generator
) -> list[float]:
    """Play one track, whose threshold is in the ladder's middle half, and fit it at each length."""
    levels = np.array(ladder.levels)
    positions = np.log(levels)
    middle = positions[0] + np.ptp(positions) * rng.uniform(0.25, 0.75)
    chances = TWO_WAY_GUESS + (1 - TWO_WAY_GUESS - _LAPSE) * ndtr((positions - middle) / function_sd)
    if kind == "fixed":
        steps = np.resize(rng.permutation(len(levels)), _LONGEST_SIMULATED)
        correct = rng.random(len(steps)) < chances[steps]
    else:
        steps, correct = _played(plugins.find("procedures", kind).load(), options, ladder, chances, rng)
    squares = []
    for length in lengths:
        played = min(length, _LONGEST_SIMULATED)
        track = Track("", "", "", levels[steps[:played]], correct[:played].astype(float), np.ones(played))
        posterior = first_posterior(track, _LOG_AXIS, TWO_WAY_GUESS, is_of_ladder=True)
        estimate = posterior.middle()[1] if posterior else np.log(track.level[0])
        squares.append((estimate - middle) ** 2 * played / length)
    return squares


def _played(
    procedure: type[Procedure], options: dict[str, Any], ladder: Ladder, chances: Floats, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Answer a procedure's trials with these chances. Give each trial's step, and whether it was right."""
    experiment = Experiment(
        {ladder.condition: {}}, STANDARD, is_choice=True, trials=_LONGEST_SIMULATED, options=options, ladders=(ladder,)
    )
    chooser = procedure(experiment, rng)
    history: list[Outcome] = []
    steps = []
    while trial := chooser.next(history):
        steps.append(ladder.lights.index(trial.condition))
        chosen = trial.condition if rng.random() < chances[steps[-1]] else ladder.condition
        history.append(Outcome(trial.condition, ladder.condition, swapped=False, chosen=chosen))
    return np.array(steps), np.array([each.chosen == each.condition for each in history])
