"""Least squares over a lamp's drives: first as real numbers, then on its integer steps."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import lsq_linear, nnls

from ..spectrum import Floats, Ints
from .lamp import Lamp

Residuals = Callable[[Floats], Floats]
"""Maps a batch of spectra to a row of errors each."""

_STEPS = np.array([1, -1, 2, -2])
_PAIRS_KEPT = 1500


def _linearise(lamp: Lamp, residuals: Residuals, drives: Floats, step: float) -> tuple[Floats, Floats]:
    """The errors, and their slopes as channel by error, from one batch."""
    channels = lamp.channel_spectra(drives)
    light = channels.sum(axis=0) + lamp.stray
    with np.errstate(all="ignore"):  # a trial step may leave the whites; its NaN cost then rejects it
        errors = residuals(np.vstack([light, light + lamp.channel_spectra(drives + step) - channels]))
    return errors[0], (errors[1:] - errors[0]) / step


def bounded_fit(matrix: Floats, aim: Floats, upper: float) -> Floats:
    """Least squares within 0..upper. NNLS is many times quicker, and usually enough."""
    solution = nnls(matrix, aim, maxiter=50 * matrix.shape[1])[0]
    if solution.max() > upper:
        solution = lsq_linear(matrix, aim, bounds=(0, upper), method="bvls").x
    return np.asarray(np.clip(solution, 0, upper))


def descend(lamp: Lamp, residuals: Residuals, drives: Floats, upper: float, enough: float = 1e-3) -> Floats:
    """Levenberg-Marquardt within 0..upper, until a step gains less than the share `enough` of the cost."""
    lamp, step = lamp.without_jumps(), lamp.max_drive * 1e-5
    errors, slopes = _linearise(lamp, residuals, drives, step)
    if not (np.isfinite(errors).all() and np.isfinite(slopes).all()):
        return drives
    damping = 1.0
    stiffness = np.eye(len(drives)) / (drives.max() + 1)
    for _ in range(100):
        matrix = np.vstack([slopes.T, damping * stiffness])
        trial = bounded_fit(matrix, matrix @ drives - np.pad(errors, (0, len(drives))), upper)
        trial_errors, trial_slopes = _linearise(lamp, residuals, trial, step)
        gain = errors @ errors - trial_errors @ trial_errors
        if gain > 0 and np.isfinite(trial_slopes).all():
            drives, errors, slopes, damping = trial, trial_errors, trial_slopes, damping / 2
            if gain < enough * (errors @ errors) + 1e-6:
                break
        elif (damping := damping * 3) > 1e4:
            break
    return drives


def to_integers(lamp: Lamp, residuals: Residuals, drives: Floats) -> Ints:
    """Round, then let the channels make up for each other's rounding, which alone misses most targets.

    Each round takes the best change of up to three channels. Their steps are evaluated one by one,
    since a real channel's first step can be several times its second.
    """
    best, best_cost = np.round(drives), np.inf
    trial, count = best, len(drives)
    channel = np.append(np.tile(np.arange(count), len(_STEPS)), -1)  # of each move; the last is to stay put
    clash = np.where((channel[:, None] == channel) & (channel >= 0), np.inf, 0)
    for _ in range(30):
        options = np.clip(trial + _STEPS[:, None], 0, lamp.max_drive)
        channels = lamp.channel_spectra(trial)
        light = channels.sum(axis=0) + lamp.stray
        with np.errstate(all="ignore"):
            errors = residuals(np.vstack([*(light + lamp.channel_spectra(row) - channels for row in options), light]))
        if not errors[-1] @ errors[-1] < best_cost - 1e-4:
            break
        best, best_cost = trial, errors[-1] @ errors[-1]
        effects = errors - errors[-1]
        overlap = 2 * effects @ effects.T
        alone, together = 2 * effects @ errors[-1] + overlap.diagonal() / 2, overlap + clash
        pairs = alone[:, None] + alone + together
        first, second = np.unravel_index(np.argsort(pairs, axis=None)[:_PAIRS_KEPT], pairs.shape)
        triples = pairs[first, second][:, None] + alone + together[first] + together[second]
        pair, third = np.unravel_index(triples.argmin(), triples.shape)
        trial = best.copy()
        for move in (first[pair], second[pair], third):
            if channel[move] >= 0:
                trial[channel[move]] = options.flat[move]
    return best.astype(np.int64)
