"""Least squares over a lamp's channels: first over shares of their output, then on their integer steps."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import lsq_linear, nnls

from ..spectrum import Floats, Ints
from .lamp import Lamp

Residuals = Callable[[Floats], Floats]
"""Maps a batch of spectra to a row of errors each."""

_SEARCHES = [(np.array([1, -1]), 0.08), (np.array([1, -1, 2, -2]), 0.16)]
"""The steps to try, and the cost that needs no more of them. Single steps are quick to search, and usually do."""
_PAIRS_KEPT = 500


def cost(residuals: Residuals, spectrum: Floats) -> float:
    with np.errstate(all="ignore"):
        return float(np.fmin(np.square(residuals(spectrum[None])).sum(), np.inf))


def _linearise(lamp: Lamp, residuals: Residuals, shares: Floats) -> tuple[Floats, Floats]:
    """The errors, and their slopes as channel by error, from one batch."""
    step = 1e-5 * shares.max() + 1e-12
    channels, stepped = lamp.share_spectra(shares + np.array([[0], [step]]))
    light = channels.sum(axis=0) + lamp.stray
    with np.errstate(all="ignore"):  # a trial step may leave the whites; its NaN cost then rejects it
        errors = residuals(np.vstack([light, light + stepped - channels]))
        return errors[0], (errors[1:] - errors[0]) / step


def bounded_fit(matrix: Floats, aim: Floats, upper: Floats) -> Floats:
    """Least squares within 0..upper. NNLS is many times quicker, and usually enough."""
    free, solution = upper > 0, np.zeros(len(upper))
    if free.any():
        solution[free] = nnls(matrix[:, free], aim, maxiter=50 * len(upper))[0]
    if (solution > upper).any():
        solution[free] = lsq_linear(matrix[:, free], aim, bounds=(0, upper[free]), method="bvls").x
    return np.minimum(np.maximum(solution, 0), upper)


def descend(lamp: Lamp, residuals: Residuals, shares: Floats, upper: Floats, enough: float = 1e-3) -> Floats:
    """Levenberg-Marquardt within 0..upper, until a step gains less than the share `enough` of the cost."""
    errors, slopes = _linearise(lamp, residuals, shares)
    if not np.isfinite(slopes).all():
        return shares
    damping = 1.0
    stiffness = np.eye(len(shares)) / (shares.max() + 1e-6)
    for _ in range(100):
        matrix = np.vstack([slopes.T, damping * stiffness])
        aim = matrix @ shares
        aim[: len(errors)] -= errors
        trial, least_gain = bounded_fit(matrix, aim, upper), enough * (errors @ errors) + 1e-5
        if errors @ errors - np.square(errors + (trial - shares) @ slopes).sum() < least_gain:
            break
        trial_errors, trial_slopes = _linearise(lamp, residuals, trial)
        gain = errors @ errors - trial_errors @ trial_errors
        if gain > 0 and np.isfinite(trial_slopes).all():
            shares, errors, slopes, damping = trial, trial_errors, trial_slopes, damping / 2
        else:
            damping *= 3
    return shares


def to_drives(lamp: Lamp, residuals: Residuals, shares: Floats, upper: Floats) -> Ints:
    """The best whole drives near these shares."""
    drives, pinned = lamp.drives_for(shares), np.zeros(lamp.channels, dtype=bool)
    for _ in range(3):
        # A channel that jumps on has nothing between off and its first step, so the others make up for it.
        in_gap = (drives > 0) & (drives < lamp.lowest_drives)
        drives[in_gap] = (lamp.lowest_drives * (2 * shares > lamp.shares_at(lamp.lowest_drives)))[in_gap]
        pinned |= in_gap
        shares = shares * ~pinned
        exact = lamp.plus(lamp.spectrum(drives) - lamp.mixture(shares))
        shares = descend(exact, residuals, shares, upper * ~pinned, enough=0.1)
        drives = np.where(pinned, drives, lamp.drives_for(shares))
        if not ((drives > 0) & (drives < lamp.lowest_drives)).any():
            break
    return step_search(lamp, residuals, drives.round() * (drives.round() >= lamp.lowest_drives))


def step_search(lamp: Lamp, residuals: Residuals, drives: Floats) -> Ints:
    """Let the channels make up for each other's rounding, which alone misses most targets."""
    best, best_cost = drives, cost(residuals, lamp.spectrum(drives))
    for steps, good_enough in _SEARCHES:
        for _ in range(30):
            if best_cost < good_enough:
                break
            trial = _best_move(lamp, residuals, best, steps)
            if not (trial_cost := cost(residuals, lamp.spectrum(trial))) < best_cost - 1e-4:
                break
            best, best_cost = trial, trial_cost
    return best.astype(np.int64)


def _best_move(lamp: Lamp, residuals: Residuals, drives: Floats, steps: Ints) -> Floats:
    """Of up to three channels. Each step is evaluated, since a real channel's first can be several times its second."""
    channel = np.append(np.tile(np.arange(lamp.channels), len(steps)), -1)  # of each move; the last is to stay put
    options, channels = lamp.stepped(drives, steps), lamp.channel_spectra(drives)
    light = channels.sum(axis=0) + lamp.stray
    with np.errstate(all="ignore"):
        errors = residuals(np.vstack([*(lamp.channel_spectra(options) + (light - channels)), light]))
        effects = np.fmax(np.fmin(errors - errors[-1], 1e6), -1e6)
        overlap = 2 * effects @ effects.T
        alone = 2 * effects @ errors[-1] + overlap.diagonal() / 2
    together = np.where((channel[:, None] == channel) & (channel >= 0), np.inf, overlap)
    pairs = alone[:, None] + alone + together
    first, second = np.nonzero(np.tri(len(alone), dtype=bool))
    kept = np.argsort(pairs[first, second])[:_PAIRS_KEPT]
    first, second = first[kept], second[kept]
    triples = pairs[first, second][:, None] + alone + together[first] + together[second]
    pair, third = np.unravel_index(triples.argmin(), triples.shape)
    moved = drives.copy()
    for move in (first[pair], second[pair], third):
        if channel[move] >= 0:
            moved[channel[move]] = options.flat[move]
    return moved
