"""Whole drives that take a light to a nearby goal, with the least change of its spectrum."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..spectrum import Floats, Ints
from . import white
from .feedback import Drift
from .lamp import Lamp
from .solver import Residuals, descend, to_drives
from .targets import Goal, departures

# Weights against a miss of one tolerance.
_PER_DEPARTURE = 100.0
_PER_RENDITION = 3.0
_ROUNDS = 4


def as_measured(lamp: Lamp, drives: ArrayLike, measured: Floats) -> Lamp:
    """Correct a lamp's model, so that it gives exactly this spectrum at these drives, and is best near them."""
    whole = np.asarray(drives, dtype=np.int64)
    drifted = Drift.unknown(lamp.channels).after(lamp, whole, measured).applied_to(lamp, whole.astype(float))
    return drifted.with_stray(measured - drifted.spectrum(whole))


def staying_near(goal: Goal, anchor: Floats) -> Residuals:
    """Build residuals that meet the goal, and keep close to the anchor's spectrum and to a white's Rf and Rg.

    Those two are kept only as far as it costs little. To hold both exactly can take five times the change of spectrum.
    """
    names = [*goal.names]
    if goal.bins_at_k:
        names += [name for name in ("rf", "rg") if name not in goal.names]
    held = len(goal.names)
    centres = np.append(goal.centres, goal.values(anchor[None], names)[0, held:])
    weights = np.append(1 / goal.widths, np.full(len(names) - held, _PER_RENDITION))

    def residuals(spectra: Floats) -> Floats:
        misses = weights * (goal.values(spectra, names) - centres)
        return np.hstack([misses, _PER_DEPARTURE * departures(spectra, anchor)])

    return residuals


def least_change(lamp: Lamp, goal: Goal, drives: ArrayLike, headroom: float = 1) -> tuple[Floats, Floats]:
    """Find the shares, and their spectrum, that meet the goal and are most like the light of these drives."""
    shares = lamp.shares_at(drives)
    spectrum = lamp.spectrum(drives)
    exact = lamp.with_stray(spectrum - lamp.mixture(shares))
    spectrum = spectrum * goal.centres[goal.names.index("lux")] / white.lux(spectrum)
    for narrowing in 0.5 ** np.arange(_ROUNDS):  # the anchor holds each round back a little from the goal
        narrowed = replace(goal, widths=goal.widths * narrowing)
        shares = descend(exact, staying_near(narrowed, spectrum), shares, lamp.limits(headroom))
        spectrum = exact.mixture(shares)
    return shares, spectrum


def moved_drives(lamp: Lamp, goal: Goal, drives: ArrayLike) -> Ints:
    """Find whole drives for the goal, from those of a light near it. `goal.worst_miss` tells if they meet it."""
    shares, spectrum = least_change(lamp, goal, drives)
    return to_drives(lamp, staying_near(goal, spectrum), shares, lamp.limits())
