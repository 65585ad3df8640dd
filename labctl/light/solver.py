"""Least squares over a lamp's channels: first over shares of their output, then on their integer steps."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import lsq_linear, nnls

from ..spectrum import Floats, Ints
from .lamp import Lamp

Residuals = Callable[[Floats], Floats]
"""Maps a batch of spectra to a row of errors each."""

_SEARCHES = [(np.array([1, -1]), 0.08), (np.array([1, -1, 2, -2]), 0.16)]
"""The steps to try, and the cost that needs no more of them. Single steps are quick to search, and usually do."""
_PAIRS_KEPT = 500
_MOST_DESCENT_STEPS = 100
_MOST_PINNING_ROUNDS = 3
_MOST_MOVES = 30
_NO_CHANNEL = -1


def cost(residuals: Residuals, spectrum: Floats) -> float:
    """Sum the squares of one spectrum's residuals. NaN counts as infinity."""
    with np.errstate(all="ignore"):
        return float(np.fmin(np.square(residuals(spectrum[None])).sum(), np.inf))


def _linearise(lamp: Lamp, residuals: Residuals, shares: Floats) -> tuple[Floats, Floats]:
    """Compute the errors, and their slopes as channel by error, in one batch."""
    step = 1e-5 * shares.max() + 1e-12
    channels, stepped = lamp.share_spectra(shares + np.array([[0], [step]]))
    light = channels.sum(axis=0) + lamp.stray
    with np.errstate(all="ignore"):  # a trial step may leave the whites; its NaN cost then rejects it
        errors = residuals(np.vstack([light, light + stepped - channels]))
        return errors[0], (errors[1:] - errors[0]) / step


def bounded_fit(matrix: Floats, aim: Floats, upper: Floats) -> Floats:
    """Solve linear least squares within 0..upper. NNLS is many times quicker, and usually enough."""
    free = upper > 0
    solution = np.zeros(len(upper))
    if free.any():
        solution[free] = nnls(matrix[:, free], aim, maxiter=50 * len(upper))[0]
    if (solution > upper).any():
        solution[free] = lsq_linear(matrix[:, free], aim, bounds=(0, upper[free]), method="bvls").x
    return np.minimum(np.maximum(solution, 0), upper)


def descend(lamp: Lamp, residuals: Residuals, shares: Floats, upper: Floats, enough: float = 1e-3) -> Floats:
    """Run Levenberg-Marquardt within 0..upper, until a step gains less than the share `enough` of the cost."""
    errors, slopes = _linearise(lamp, residuals, shares)
    if not np.isfinite(slopes).all():
        return shares
    damping = 1.0
    stiffness = np.eye(len(shares)) / (shares.max() + 1e-6)
    for _ in range(_MOST_DESCENT_STEPS):
        matrix = np.vstack([slopes.T, damping * stiffness])
        aim = matrix @ shares
        aim[: len(errors)] -= errors
        trial = bounded_fit(matrix, aim, upper)
        present_cost = errors @ errors
        predicted_cost = np.square(errors + (trial - shares) @ slopes).sum()
        if present_cost - predicted_cost < enough * present_cost + 1e-5:
            break
        trial_errors, trial_slopes = _linearise(lamp, residuals, trial)
        if trial_errors @ trial_errors < present_cost and np.isfinite(trial_slopes).all():
            shares = trial
            errors = trial_errors
            slopes = trial_slopes
            damping /= 2
        else:
            damping *= 3
    return shares


def to_drives(lamp: Lamp, residuals: Residuals, shares: Floats, upper: Floats) -> Ints:
    """Find the best whole drives near these shares.

    A channel that jumps on has nothing between off and its lowest drive. One that falls into that gap is pinned to
    the nearer end, and the others make up for it.
    """
    drives = lamp.drives_for(shares)
    pinned = np.zeros(lamp.channels, dtype=bool)
    for _ in range(_MOST_PINNING_ROUNDS):
        in_gap = _is_in_gap(lamp, drives)
        is_nearer_on = 2 * shares > lamp.shares_at(lamp.lowest_drives)
        drives[in_gap] = np.where(is_nearer_on, lamp.lowest_drives, 0)[in_gap]
        pinned |= in_gap
        shares = np.where(pinned, 0, shares)
        # The pinned channels' light, and the error of the model by shares, count as stray light.
        exact = lamp.with_stray(lamp.spectrum(drives) - lamp.mixture(shares))
        shares = descend(exact, residuals, shares, np.where(pinned, 0, upper), enough=0.1)
        drives = np.where(pinned, drives, lamp.drives_for(shares))
        if not _is_in_gap(lamp, drives).any():
            break
    return step_search(lamp, residuals, lamp.usable(drives.round()))


def _is_in_gap(lamp: Lamp, drives: Floats) -> NDArray[np.bool_]:
    return (drives > 0) & (drives < lamp.lowest_drives)


def step_search(lamp: Lamp, residuals: Residuals, drives: Floats) -> Ints:
    """Let the channels make up for each other's rounding, which alone misses most targets."""
    best = drives
    best_cost = cost(residuals, lamp.spectrum(drives))
    for steps, good_enough in _SEARCHES:
        for _ in range(_MOST_MOVES):
            if best_cost < good_enough:
                break
            trial = _best_move(lamp, residuals, best, steps)
            trial_cost = cost(residuals, lamp.spectrum(trial))
            if not trial_cost < best_cost - 1e-4:
                break
            best = trial
            best_cost = trial_cost
    return best.astype(np.int64)


def _best_move(lamp: Lamp, residuals: Residuals, drives: Floats, steps: Ints) -> Floats:
    """Step up to three channels at once, so as to lower the cost most.

    A move is one channel's step, and the last move is to stay put. Each is evaluated, since a real channel's first
    step can be several times its second. The effects of moves on the errors are then taken to add up.
    """
    channel_of_move = np.append(np.tile(np.arange(lamp.channels), len(steps)), _NO_CHANNEL)
    stepped_drives = lamp.stepped(drives, steps)
    channels = lamp.channel_spectra(drives)
    light = channels.sum(axis=0) + lamp.stray
    with np.errstate(all="ignore"):
        moved_lights = lamp.channel_spectra(stepped_drives) + (light - channels)
        errors = residuals(np.vstack([*moved_lights, light]))
        effects = np.fmax(np.fmin(errors - errors[-1], 1e6), -1e6)
        overlap = 2 * effects @ effects.T
        alone = 2 * effects @ errors[-1] + overlap.diagonal() / 2
    is_same_channel = (channel_of_move[:, None] == channel_of_move) & (channel_of_move != _NO_CHANNEL)
    together = np.where(is_same_channel, np.inf, overlap)
    moved = drives.copy()
    for move in _cheapest_three(alone, together):
        if channel_of_move[move] != _NO_CHANNEL:
            moved[channel_of_move[move]] = stepped_drives.flat[move]
    return moved


def _cheapest_three(alone: Floats, together: Floats) -> tuple[int, int, int]:
    """Choose the three moves that leave the cost lowest, by adding a third to each of the best pairs.

    `alone` is each move's own change of the cost, and `together` is what each two add to the sum of theirs.
    """
    pairs = alone[:, None] + alone + together
    first, second = np.nonzero(np.tri(len(alone), dtype=bool))
    kept = np.argsort(pairs[first, second])[:_PAIRS_KEPT]
    first = first[kept]
    second = second[kept]
    triples = pairs[first, second][:, None] + alone + together[first] + together[second]
    pair, third = np.unravel_index(triples.argmin(), triples.shape)
    return int(first[pair]), int(second[pair]), int(third)
