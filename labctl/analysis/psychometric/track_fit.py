"""One track's threshold and JND from its posterior, or the reason why it has none."""

from itertools import combinations

import numpy as np
from scipy.special import betainc, chdtrc, ndtri

from .axes import LevelAxis
from .posterior import Counts, FunctionPosterior, FunctionPrior
from .results import NoThreshold, PsychometricFunction, Threshold
from .trials import Track

_QUARTILE_Z = ndtri(0.75)
_LOG_SPREAD_SD = 0.8
_LADDER_SPAN = np.log(7)
_LADDER_LOG_SPREAD_SD = 0.45
"""More is known of seeing a change in a light: these put 95% of the prior on Weibull slopes from 1.1 to 6."""
_SOME_EVIDENCE = np.log(3)
_USUAL_FALSE_ALARMS = 0.01
_SURELY_OUTSIDE = 0.9
"""A staircase stays above the threshold, which is then often a little under its lowest level."""
_BLOCKS_TESTED = 12
_FEWEST_TRIALS_A_BLOCK = 5
_FITTED_PARAMETERS = 2
BEYOND_DOUBT = 0.001
_TURN_Z = 3.0
_PLAIN_MISS = 0.1
"""The RMS of the misses in the share correct. With very many trials, Pearson's test rejects far smaller ones."""


def counts_of(track: Track, axis: LevelAxis) -> Counts:
    return Counts(axis.positions(track.level), track.correct, track.total).pooled()


def first_posterior(
    track: Track, axis: LevelAxis, guess: float, *, falls: bool = False, is_of_ladder: bool = False
) -> FunctionPosterior | None:
    """Compute a track's posterior on the coarse grid. A track at one level has none."""
    counts = counts_of(track, axis)
    low, high = counts.tested
    if low == high:
        return None
    if is_of_ladder:
        return FunctionPosterior.of(counts, FunctionPrior(guess, _LADDER_SPAN, _LADDER_LOG_SPREAD_SD, falls))
    return FunctionPosterior.of(counts, FunctionPrior(guess, high - low, _LOG_SPREAD_SD, falls))


def threshold_of(track: Track, axis: LevelAxis, guess: float, posterior: FunctionPosterior | None) -> Threshold:
    """Read the threshold and the JND, each as the posterior's median with its central interval."""
    bare = Threshold(
        observer=track.observer,
        condition=track.condition,
        axis=track.axis,
        trials=round(track.total.sum()),
        tested=(track.level.min(), track.level.max()),
    )
    blocks = counts_of(track, axis).pooled(_BLOCKS_TESTED)
    if _is_below_chance(blocks, guess):
        return bare.model_copy(update={"problem": "below_chance"})
    if posterior is None:
        return bare.model_copy(update={"problem": "one_level"})
    if _turns_round(blocks):
        return bare.model_copy(update={"problem": "not_monotone"})

    posterior = posterior.refined()
    function = _function_of(posterior, axis)
    fit_p = _fit_p(blocks, function)
    problem = _problem_of(posterior, axis)
    is_rejected = fit_p is not None and fit_p < BEYOND_DOUBT
    if problem != "flat" and is_rejected and _rms_miss(blocks, function) > _PLAIN_MISS:
        problem = "bad_fit"
    if problem:
        return bare.model_copy(update={"problem": problem})

    middles = posterior.middle()
    spreads = posterior.spread()
    low, threshold, high = np.sort(axis.levels(middles)).tolist()
    quarter, three_quarters = (axis.levels(middles[1] + z * spreads) for z in (-_QUARTILE_Z, _QUARTILE_Z))
    jnd_low, jnd, jnd_high = (np.abs(three_quarters - quarter) / 2).tolist()
    figures = {"threshold": threshold, "low": low, "high": high, "jnd": jnd, "jnd_low": jnd_low, "jnd_high": jnd_high}
    return bare.model_copy(update=figures | {"function": function, "fit_p": fit_p})


def _function_of(posterior: FunctionPosterior, axis: LevelAxis) -> PsychometricFunction:
    floor, lapse = posterior.asymptotes()
    spread = -posterior.spread()[1] if posterior.prior.falls else posterior.spread()[1]
    return PsychometricFunction(axis=axis, middle=posterior.middle()[1], spread=spread, floor=floor, lapse=lapse)


def _is_below_chance(counts: Counts, guess: float) -> bool:
    """Say whether guessing would hardly ever give so few right answers, by the binomial distribution."""
    correct = counts.correct.sum()
    wrong = counts.total.sum() - correct
    return bool(wrong and betainc(wrong, correct + 1, 1 - guess) < BEYOND_DOUBT)


def _turns_round(blocks: Counts) -> bool:
    """Say whether some run of levels is clearly worse, or clearly better, than the levels on both sides of it."""
    for cuts in combinations(range(1, len(blocks.position)), 2):
        correct, total = (np.add.reduceat(column, [0, *cuts]) for column in (blocks.correct, blocks.total))
        # Anscombe's transform gives a share a variance that depends only on the number of trials.
        angles = 2 * np.arcsin(np.sqrt((correct + 3 / 8) / (total + 3 / 4)))
        variances = 1 / (total + 0.5)
        steps_z = np.diff(angles) / np.sqrt(variances[:-1] + variances[1:])
        if steps_z.min() < -_TURN_Z and steps_z.max() > _TURN_Z:
            return True
    return False


def _problem_of(posterior: FunctionPosterior, axis: LevelAxis) -> NoThreshold:
    """Say why a number for the threshold would come from the prior, and not from the answers."""
    counts = posterior.counts
    low, high = counts.tested
    under: NoThreshold = "below_range" if axis.sign > 0 else "above_range"
    over: NoThreshold = "above_range" if axis.sign > 0 else "below_range"
    too_easy, too_hard = (over, under) if posterior.prior.falls else (under, over)
    if (counts.correct == counts.total).all():
        return too_easy
    guess = posterior.prior.guess
    if posterior.log_odds_against(np.array([guess or _USUAL_FALSE_ALARMS])) < _SOME_EVIDENCE:
        return too_hard
    if posterior.share_below(low) > _SURELY_OUTSIDE:
        return under
    if 1 - posterior.share_below(high) > _SURELY_OUTSIDE:
        return over
    is_shallow = posterior.spread()[1] > posterior.prior.span / 2
    if is_shallow and posterior.log_odds_against(np.linspace(guess, 1, 1001)[1::2]) < -_SOME_EVIDENCE:
        return "flat"
    return ""


def _rms_miss(blocks: Counts, function: PsychometricFunction) -> float:
    misses = blocks.correct / blocks.total - function.chance(function.axis.levels(blocks.position))
    return float(np.sqrt(np.average(misses**2, weights=blocks.total)))


def _fit_p(blocks: Counts, function: PsychometricFunction) -> float | None:
    """Test the function against the shares that were correct, in blocks of neighbouring levels."""
    position, correct, total = (column[blocks.total >= _FEWEST_TRIALS_A_BLOCK] for column in blocks)
    freedom = len(position) - _FITTED_PARAMETERS
    if freedom < 1:
        return None
    chance = function.chance(function.axis.levels(position))
    # The half is for continuity. Without it, one lapse at an easy level would reject any function.
    misses = np.maximum(np.abs(correct - total * chance) - 0.5, 0)
    return float(chdtrc(freedom, np.sum(misses**2 / (total * chance * (1 - chance) + 0.25))))
