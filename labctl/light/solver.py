"""Least squares over a lamp's drives: first as real numbers, then on its integer steps."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.optimize import lsq_linear, nnls

from ..spectrum import Floats, Ints
from .lamp import Lamp

Residuals = Callable[[Floats], Floats]
"""Maps a batch of spectra to a row of errors each."""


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
    step = lamp.max_drive * 1e-5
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


@cache
def _moves(channels: int) -> Floats:
    """Staying put, and every change of one or two channels by one or two steps."""
    singles = np.vstack([np.zeros(channels), *(by * np.eye(channels) for by in (1, -1, 2, -2))])
    first, second = np.triu_indices(len(singles))
    return np.asarray(singles[first] + singles[second])


def to_integers(lamp: Lamp, residuals: Residuals, drives: Floats) -> Ints:
    """Round, then let the channels make up for each other's rounding, which alone misses most targets."""
    best = np.round(drives)
    errors, slopes = _linearise(lamp, residuals, best, 1.0)
    moves = _moves(len(drives))
    curvature = slopes @ slopes.T
    gradient, move_costs = slopes @ errors, ((moves @ curvature) * moves).sum(axis=1)
    for _ in range(50):
        allowed = ((best + moves >= 0) & (best + moves <= lamp.max_drive)).all(axis=1)
        change = np.where(allowed, move_costs + 2 * moves @ gradient, 0)
        if not change.min() < -1e-6:
            break
        move = moves[change.argmin()]
        best, gradient = best + move, gradient + curvature @ move
    return best.astype(np.int64)
