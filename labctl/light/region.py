"""The part of the Rf-Rg plane that a lamp reaches at one white and illuminance."""

from dataclasses import replace

import numpy as np

from ..spectrum import Floats, Ints
from . import design, starts
from .lamp import Lamp
from .solver import descend
from .targets import Goal, Target, Tolerance

_RF_STEP = 5
_BEYOND_RG = 20


def outline(lamp: Lamp, white_target: Target, tolerance: Tolerance, lowest_rf: float, headroom: float) -> list[Ints]:
    """Drives on the region's edge: from the lowest Rg up to the highest Rf, and back down to the highest Rg.

    Each gives the white within tolerance, so the list is empty if the lamp cannot.
    """
    goal, upper = white_target.model_copy(update={"aim": "fidelity"}).within(tolerance), lamp.limits(headroom)
    peak = design.attempt(lamp, goal, headroom)
    if peak.miss > 1:
        return []
    goal = replace(goal, target=white_target.model_copy(update={"aim": "smoothness"}))
    shares, spectra = starts.metamers(lamp, goal, upper, np.random.default_rng(0))
    reached = goal.values(spectra, ["rf", "rg"])
    highest_rf = goal.values(lamp.spectrum(peak.drives)[None], ["rf"]).item()
    sides: dict[int, list[Ints]] = {-1: [], 1: []}
    for side, edge in sides.items():
        last = lamp.shares_at(peak.drives)
        for rf in np.arange((highest_rf - 1) // _RF_STEP * _RF_STEP, lowest_rf - 0.01, -_RF_STEP):
            farthest = shares[np.nanargmax(side * reached[:, 1] - 3 * np.abs(reached[:, 0] - rf))]
            found = [_farthest_rg(lamp, goal, rf, side, start, upper) for start in (last, farthest)]
            at_edge, last = max(found, key=lambda each: side * each[0].centres[-1] - 3 * abs(each[0].centres[-2] - rf))
            drives = design.finish(lamp, at_edge, last, upper).drives
            if goal.worst_miss(lamp.spectrum(drives)) <= 1 and abs(at_edge.centres[-2] - rf) < _RF_STEP / 2:
                edge.append(drives)
    return [*reversed(sides[-1]), peak.drives, *sides[1]]


def _farthest_rg(lamp: Lamp, goal: Goal, rf: float, side: int, shares: Floats, upper: Floats) -> tuple[Goal, Floats]:
    """Pull Rg outward ever more gently while Rf and the white hold. The goal returned is where that ends."""
    names = (*goal.names, "rf", "rg")
    for rg_width in (3, 10):
        rg = goal.values(lamp.mixture(shares)[None], ["rg"]).item() + side * _BEYOND_RG
        pulled = replace(goal, names=names, centres=np.append(goal.centres, [rf, rg]))
        pulled = replace(pulled, widths=np.append(goal.widths, [0.3, rg_width]))
        shares = descend(lamp, pulled.misses, shares, upper)
    centres = np.append(goal.centres, pulled.values(lamp.mixture(shares)[None])[0, -2:])
    return replace(pulled, centres=centres, widths=np.append(goal.widths, [0.5, 0.5])), shares
