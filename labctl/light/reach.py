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


@dataclass(frozen=True)
class Solution:
    drives: Ints
    nearest: str = ""
    """Empty if the drives meet the target. Otherwise they are the nearest to it, and this says how near."""
    cure: str = ""
    filter_density: float | None = None

    @property
    def problem(self) -> str:
        return f"{self.nearest} {self.cure}".strip()


def solve(lamp: Lamp, goal: Goal, headroom: float = 1, margin: float = 1) -> Solution:
    """`margin` is the share of each tolerance that the design may use up."""
    best = design.attempt(lamp, goal, headroom)
    drives, density = best.drives, None
    if best.miss <= margin:
        return Solution(drives)
    if best.shares is not None and (density := _curing_filter(lamp, goal, best.shares, headroom, margin)):
        cure = filter_advice(density)
    elif best.shares is not None and goal.worst_miss(lamp.mixture(best.shares)) <= margin / 2:
        cure = "The drive steps are too coarse, and no common neutral filter cures that. Widen the tolerance."
    else:
        drives, cure = _nearest(lamp, goal, lamp.limits(headroom), drives)
        if design.miss_of(lamp, goal, drives) <= margin:
            return Solution(drives)
    return Solution(drives, _nearest_is(lamp, goal, drives), cure, density)


def _curing_filter(lamp: Lamp, goal: Goal, shares: Floats, headroom: float, margin: float) -> float | None:
    """The weakest filter that leaves steps to spare or, failing that, the one that does best."""
    misses = {}
    for density in FILTER_DENSITIES:
        filtered, upper, raised = lamp.times(10**-density), lamp.limits(headroom), shares * 10**density
        if raised.max() > 3 * headroom:
            break
        if raised.max() * lamp.max_drive < _HOPELESS_DRIVE and density < FILTER_DENSITIES[-1]:
            continue
        found = design.finish(filtered, goal, np.minimum(raised, upper), upper)
        misses[density] = found.miss
        if found.miss <= design.MARGIN / 2 and design.attempt(filtered, goal, headroom).miss <= margin:
            return density
    hopeful = sorted(misses, key=misses.__getitem__)[:3]
    return next((d for d in hopeful if design.attempt(lamp.times(10**-d), goal, headroom).miss <= margin), None)


def filter_advice(density: float) -> str:
    return (
        f"The drive steps are too coarse. Put a neutral filter of density {density:g} "
        f"({100 * 10**-density:.2g}% transmission) on the lamp, and calibrate again."
    )


def _nearest_is(lamp: Lamp, goal: Goal, drives: Ints) -> str:
    with np.errstate(all="ignore"):
        values = replace(goal, bins_at_k=None).values(lamp.spectrum(drives)[None])[0]
    if not np.isfinite(values).all():
        return "No drives give a light near it."
    if goal.target.cct_k and not white.is_white(values[:1], values[1:2]).all():
        return "The nearest light is not white."
    misses = np.abs(values - goal.centres) / goal.widths
    digits = np.maximum(1 - np.floor(np.log10(goal.widths * 2)).astype(int), 0)
    return "The nearest light has {}.".format(
        ", ".join(
            f"{goal.names[i]} {values[i]:z.{digits[i]}f} for {round(goal.centres[i], digits[i]):g}"
            for i in np.flatnonzero(misses >= min(1, misses.max()))
        )
    )


def _nearest(lamp: Lamp, goal: Goal, upper: Floats, near: Ints) -> tuple[Ints, str]:
    """Give up as little as will do: the rendition, or the illuminance, or both, and only then the colour."""
    colour, lux = goal.holds(*CHROMATICITY), goal.holds("lux")
    plain = starts.likest(lamp, goal, aims.ideal(goal.target), upper)
    for kept in (colour + lux, 1 - lux, colour, lux, 0 * lux):
        options = [_yielding(lamp, goal, kept, start, upper) for start in (lamp.shares_at(near), plain)]
        with np.errstate(all="ignore"):
            misses = np.nan_to_num(goal.misses(lamp.mixture(np.array(options))), nan=1e9)
        meets = np.abs(misses * kept).max(axis=1) <= 1
        if meets.any():
            break
    best = np.where(meets, np.square(misses).sum(axis=1), np.inf).argmin()
    moved = replace(goal, centres=goal.centres + (1 - kept) * misses[best] * goal.widths)
    drives = design.settle(lamp, moved, lamp.mixture(options[best]), options[best], upper)
    if (lux_miss := misses[best] @ lux) < -1:
        return drives, "The lamp is too dim: lower the illuminance, or bring the lamp closer and calibrate again."
    if lux_miss > 1:
        return drives, "Stray light is too strong: raise the illuminance, or darken the room and calibrate again."
    if not kept @ colour:
        return drives, "The lamp's channels cannot mix this colour."
    if (options[best] >= upper)[lamp.live].any():
        return drives, "A channel is at its limit: a lower illuminance may reach further."
    return drives, "It lies outside what the lamp reaches at this white, which `labctl region` maps."


def _yielding(lamp: Lamp, goal: Goal, kept: Floats, shares: Floats, upper: Floats) -> Floats:
    """Hold the kept quantities ever more tightly, and bring the rest as near as can be."""
    with np.errstate(all="ignore"):
        far = np.nan_to_num(np.abs(goal.misses(lamp.mixture(shares)[None]) * (1 - kept)).max()) + 1
    for weight in (1, 0.25):
        weighted = replace(goal, widths=goal.widths * np.where(kept, 1, far**0.5 / weight))
        shares = descend(lamp, weighted.misses, shares, upper, enough=1e-4)
    return shares
