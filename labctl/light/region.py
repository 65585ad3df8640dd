"""The part of the Rf-Rg plane that a lamp reaches at one white and illuminance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..spectrum import Floats, Ints
from . import design, starts
from .lamp import Lamp
from .solver import descend
from .targets import Goal, Target, Tolerance

_RF_STEP = 5
_BEYOND_RG = 20
_RG_PER_RF_MISSED = 3
"""A point that is 1 off in Rf must lie this much farther out in Rg to be preferred."""


@dataclass(frozen=True)
class _EdgePoint:
    """Where a search for the edge ended."""

    rf: float
    rg: float
    goal: Goal
    """It holds the white, and this Rf and Rg."""
    shares: Floats


def outline(lamp: Lamp, white_target: Target, tolerance: Tolerance, lowest_rf: float, headroom: float) -> list[Ints]:
    """Trace the region's edge: from the lowest Rg up to the highest Rf, and back down to the highest Rg.

    Each of the drives gives the white within tolerance, so the list is empty if the lamp cannot.
    """
    goal = white_target.model_copy(update={"aim": "fidelity"}).within(tolerance)
    peak = design.attempt(lamp, goal, headroom)
    if peak.miss > 1:
        return []
    goal = replace(goal, target=white_target.model_copy(update={"aim": "smoothness"}))
    upper = lamp.limits(headroom)
    metamers, spectra = starts.metamers(lamp, goal, upper, np.random.default_rng(0))
    metamers_rf, metamers_rg = goal.values(spectra, ["rf", "rg"]).T
    highest_rf = goal.values(lamp.spectrum(peak.drives)[None], ["rf"]).item()
    first_rf = (highest_rf - 1) // _RF_STEP * _RF_STEP

    def trace(side: int) -> list[Ints]:
        """Walk down from the peak, along the low side of Rg for -1 and the high side for 1."""
        edge = []
        shares = lamp.shares_at(peak.drives)
        for rf in np.arange(first_rf, lowest_rf - 0.01, -_RF_STEP):
            outermost = metamers[np.nanargmax(_outwardness(metamers_rf - rf, metamers_rg, side))]
            found = [_farthest_rg(lamp, goal, rf, side, start, upper) for start in (shares, outermost)]
            best = max(found, key=lambda point: float(_outwardness(point.rf - rf, point.rg, side)))
            shares = best.shares
            drives = design.finish(lamp, best.goal, shares, upper).drives
            if goal.worst_miss(lamp.spectrum(drives)) <= 1 and abs(best.rf - rf) < _RF_STEP / 2:
                edge.append(drives)
        return edge

    return [*reversed(trace(-1)), peak.drives, *trace(1)]


def _outwardness(rf_miss: Floats | float, rg: Floats | float, side: int) -> Floats:
    return np.asarray(side * rg - _RG_PER_RF_MISSED * np.abs(rf_miss))


def _farthest_rg(lamp: Lamp, goal: Goal, rf: float, side: int, shares: Floats, upper: Floats) -> _EdgePoint:
    """Pull Rg outward ever more gently while Rf and the white hold."""

    def with_rendition(centres: Sequence[float], widths: Sequence[float]) -> Goal:
        return replace(
            goal,
            names=(*goal.names, "rf", "rg"),
            centres=np.append(goal.centres, centres),
            widths=np.append(goal.widths, widths),
        )

    for rg_width in (3, 10):
        rg = goal.values(lamp.mixture(shares)[None], ["rg"]).item() + side * _BEYOND_RG
        pulled = with_rendition([rf, rg], [0.3, rg_width])
        shares = descend(lamp, pulled.misses, shares, upper)
    rf_reached, rg_reached = goal.values(lamp.mixture(shares)[None], ["rf", "rg"])[0]
    return _EdgePoint(rf_reached, rg_reached, with_rendition([rf_reached, rg_reached], [0.5, 0.5]), shares)
