"""A target's design or, if the lamp cannot reach it, the nearest light, the cause and the cure."""

from dataclasses import dataclass, replace

import numpy as np

from ..spectrum import Floats, Ints
from . import aims, design, starts, white
from .lamp import Lamp
from .solver import descend
from .targets import CHROMATICITY, Goal

FILTER_DENSITIES = (0.15, 0.3, 0.6, 0.9, 1.2, 1.5, 1.8, 2.1, 2.4, 3.0, 4.0)
"""The neutral filters that are commonly sold, alone or stacked."""
_HOPELESS_DRIVE = 20
"""A filter that leaves every drive below this is not tried."""
_FILTERS_SEARCHED_IN_FULL = 3


@dataclass(frozen=True)
class Solution:
    """The drives for a target, and what stands in the way if they miss it."""

    drives: Ints
    nearest: str = ""
    """Empty if the drives meet the target. Otherwise they are the nearest to it, and this says how near."""
    cure: str = ""
    filter_density: float | None = None

    @property
    def problem(self) -> str:
        return f"{self.nearest} {self.cure}".strip()


def solve(lamp: Lamp, goal: Goal, headroom: float = 1, margin: float = 1) -> Solution:
    """Design drives for the goal, or else explain why not. The design may use up `margin` of each tolerance."""
    best = design.attempt(lamp, goal, headroom)
    if best.miss <= margin:
        return Solution(best.drives)
    if best.shares is not None:
        if density := _curing_filter(lamp, goal, best.shares, headroom, margin):
            return Solution(best.drives, _describe_nearest(lamp, goal, best.drives), filter_advice(density), density)
        if goal.worst_miss(lamp.mixture(best.shares)) <= margin / 2:
            cure = "The drive steps are too coarse, and no common neutral filter cures that. Widen the tolerance."
            return Solution(best.drives, _describe_nearest(lamp, goal, best.drives), cure)
    drives, cure = _nearest_light(lamp, goal, lamp.limits(headroom), best.drives)
    if design.miss_of(lamp, goal, drives) <= margin:
        return Solution(drives)
    return Solution(drives, _describe_nearest(lamp, goal, drives), cure)


def _curing_filter(lamp: Lamp, goal: Goal, shares: Floats, headroom: float, margin: float) -> float | None:
    """Find the density of the weakest filter that leaves steps to spare or, failing that, of the one that does best."""

    def cures(density: float) -> bool:
        return design.attempt(lamp.scaled(10**-density), goal, headroom).miss <= margin

    upper = lamp.limits(headroom)
    misses = {}
    for density in FILTER_DENSITIES:
        raised = shares * 10**density
        if raised.max() > 3 * headroom:
            break
        if raised.max() * lamp.max_drive < _HOPELESS_DRIVE and density < FILTER_DENSITIES[-1]:
            continue
        misses[density] = design.finish(lamp.scaled(10**-density), goal, np.minimum(raised, upper), upper).miss
        if misses[density] <= design.MARGIN / 2 and cures(density):
            return density
    best_first = sorted(misses, key=lambda density: misses[density])
    for density in best_first[:_FILTERS_SEARCHED_IN_FULL]:
        if cures(density):
            return density
    return None


def filter_advice(density: float) -> str:
    """Tell the user to fit a neutral filter of this density."""
    return (
        f"The drive steps are too coarse. Put a neutral filter of density {density:g} "
        f"({100 * 10**-density:.2g}% transmission) on the lamp, and calibrate again."
    )


def _describe_nearest(lamp: Lamp, goal: Goal, drives: Ints) -> str:
    """Say which quantities these drives miss or, if all are within tolerance, which is the farthest off."""
    with np.errstate(all="ignore"):
        values = replace(goal, bins_at_k=None).values(lamp.spectrum(drives)[None])[0]
    if not np.isfinite(values).all():
        return "No drives give a light near it."
    if goal.target.cct_k and not white.is_white(cct_k=values[:1], duv=values[1:2]).all():
        return "The nearest light is not white."
    misses = np.abs(values - goal.centres) / goal.widths
    digits = np.maximum(1 - np.floor(np.log10(goal.widths * 2)).astype(int), 0)
    missed = [
        f"{goal.names[i]} {values[i]:z.{digits[i]}f} for {round(goal.centres[i], digits[i]):g}"
        for i in np.flatnonzero(misses >= min(1, misses.max()))
    ]
    return f"The nearest light has {', '.join(missed)}."


def _nearest_light(lamp: Lamp, goal: Goal, upper: Floats, near: Ints) -> tuple[Ints, str]:
    """Find the drives that come nearest to a goal that is out of reach, and say what the user can do about it."""
    shares, misses, kept = _compromise(lamp, goal, upper, near)
    reachable = replace(goal, centres=goal.centres + (1 - kept) * misses * goal.widths)
    drives = design.settle(lamp, reachable, shares, upper)
    lux_miss = misses @ goal.holds("lux")
    keeps_colour = kept @ goal.holds(*CHROMATICITY) > 0
    if lux_miss < -1:
        return drives, "The lamp is too dim: lower the illuminance, or bring the lamp closer and calibrate again."
    if lux_miss > 1:
        return drives, "Stray light is too strong: raise the illuminance, or darken the room and calibrate again."
    if not keeps_colour:
        return drives, "The lamp's channels cannot mix this colour."
    if (shares >= upper)[lamp.live].any():
        return drives, "A channel is at its limit: a lower illuminance may reach further."
    return drives, "It lies outside what the lamp reaches at this white, which `labctl region` maps."


def _compromise(lamp: Lamp, goal: Goal, upper: Floats, near: Ints) -> tuple[Floats, Floats, Floats]:
    """Give up as little as will do: the rendition, or the illuminance, or both, and only then the colour.

    Returns the shares, their miss in each quantity, and 1 for each quantity that was kept or else 0.
    """
    colour = goal.holds(*CHROMATICITY)
    lux = goal.holds("lux")
    all_but_lux = 1 - lux
    nothing = np.zeros_like(lux)
    start_shares = [lamp.shares_at(near), starts.closest_shares(lamp, goal, aims.ideal(goal.target), upper)]
    for kept in (colour + lux, all_but_lux, colour, lux, nothing):
        options = [_search_keeping(lamp, goal, kept, start, upper) for start in start_shares]
        with np.errstate(all="ignore"):
            misses = np.nan_to_num(goal.misses(lamp.mixture(np.array(options))), nan=1e9)
        meets_kept = np.abs(misses * kept).max(axis=1) <= 1
        if meets_kept.any():
            break
    best = np.where(meets_kept, np.square(misses).sum(axis=1), np.inf).argmin()
    return options[best], misses[best], kept


def _search_keeping(lamp: Lamp, goal: Goal, kept: Floats, shares: Floats, upper: Floats) -> Floats:
    """Hold the kept quantities ever more tightly, and bring the rest as near as can be."""
    with np.errstate(all="ignore"):
        other_misses = goal.misses(lamp.mixture(shares)[None]) * (1 - kept)
        farthest = np.nan_to_num(np.abs(other_misses).max()) + 1
    for weight in (1, 0.25):
        widened = replace(goal, widths=goal.widths * np.where(kept, 1, farthest**0.5 / weight))
        shares = descend(lamp, widened.misses, shares, upper, enough=1e-4)
    return shares
