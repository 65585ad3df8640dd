"""The best whole drives near a point, by a beam search over all of a lamp's channels at once.

In dim light one drive step is ten of a ladder's, so many channels must make up for each other's rounding. A search that
moves a few at a time then ends in a local optimum.
"""

import numpy as np

from ..spectrum import Floats, Ints
from .lamp import Lamp
from .solver import Residuals

_STEPS = np.arange(-3, 4)
_BEAM = 600
_FINALISTS = 60


def nearest_whole_drives(lamp: Lamp, residuals: Residuals, drives: Floats) -> Ints:
    """Find the whole drives with the least cost, each within a few steps of these.

    Channels are fixed one by one. Those that are still open count as continuous, and so cancel what they can.
    """
    rounded = lamp.usable(drives.round())
    options = lamp.stepped(rounded, _STEPS).T
    order = np.argsort(-rounded)  # the last are fixed first, since a channel that is nearly off can cancel little
    errors, effects = _in_triangular_basis(*_effects(lamp, residuals, rounded, options), order)

    totals = errors[None]
    chosen = rounded[None]
    for still_open, channel in reversed(list(enumerate(order))):
        values, distinct = np.unique(options[channel], return_index=True)
        totals = (totals[:, None] + effects[channel, distinct]).reshape(-1, len(errors))
        kept = np.argsort(np.square(totals[:, still_open:]).sum(axis=1))[:_BEAM]
        totals = totals[kept]
        chosen = chosen[kept // len(values)]
        chosen[:, channel] = values[kept % len(values)]

    finalists = chosen[:_FINALISTS]  # effects only nearly add up
    with np.errstate(all="ignore"):
        costs = np.square(residuals(lamp.spectrum(finalists))).sum(axis=1)
    return np.asarray(finalists[np.fmin(costs, np.inf).argmin()], dtype=np.int64)


def _effects(lamp: Lamp, residuals: Residuals, drives: Floats, options: Floats) -> tuple[Floats, Floats]:
    """Compute the errors at these drives, and how each option alone changes them, as channel by option by error."""
    channels = lamp.channel_spectra(drives)
    light = channels.sum(axis=0) + lamp.stray
    moved = lamp.channel_spectra(options.T) + (light - channels)
    with np.errstate(all="ignore"):
        errors = np.nan_to_num(residuals(np.vstack([*moved.swapaxes(0, 1), light])), nan=1e6, posinf=1e6, neginf=-1e6)
    return errors[-1], (errors[:-1] - errors[-1]).reshape(*options.shape, -1)


def _in_triangular_basis(errors: Floats, effects: Floats, order: Ints) -> tuple[Floats, Floats]:
    """Turn the errors' space, so that its first n coordinates span what the first n channels of `order` can cancel."""
    slopes = (effects[:, -1] - effects[:, 0])[order]
    vectors = np.vstack([slopes, *effects, errors])
    turned = np.asarray(np.linalg.qr(vectors.T, mode="r")).T
    return turned[-1], turned[len(slopes) : -1].reshape(*effects.shape[:2], -1)
