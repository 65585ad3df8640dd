"""A study's test lights at one white: spread over the Rf-Rg plane, and varied in gamut shape."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..spectrum import Floats, Ints
from . import aims, design, starts, tm30
from .lamp import Lamp
from .solver import cost, descend
from .targets import SHIFT, Goal, Target, Tolerance

_ENOUGH_CLEARANCE = 2.5
"""In Rf and Rg, from the lights of the study's other whites."""
_STARTS = 3
_CHANNELS_FOR_A_PLANE = 5
"""With fewer, a lamp reaches only a line in the Rf-Rg plane at one white."""
# Weights against a miss of one tolerance. They set the order in which spare freedom is spent.
_PER_TINT_UV = 1 / 0.002
_PER_STRETCH = 6.0
_PER_AIM = {"smoothness": 0.15, "fidelity": 0.15, "damage": 0.8, "efficacy": 0.8}
_STRETCH_PER_RF = 0.004
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
_SHIFTS = [f"{SHIFT}{hue}" for hue in range(1, tm30.HUE_BINS + 1)]
_DOUBLE_HUES = 4 * np.pi * (np.arange(tm30.HUE_BINS) + 0.5) / tm30.HUE_BINS
_TO_STRETCH = np.column_stack([np.cos(_DOUBLE_HUES), np.sin(_DOUBLE_HUES)]) * 2 / tm30.HUE_BINS
"""From the chroma shifts to the gamut's stretch along red-cyan, and along orange-blue."""


def spread(
    lamp: Lamp,
    white_target: Target,
    tolerance: Tolerance,
    partner: Floats,
    *,
    count: int,
    rf_range: tuple[float, float],
    rg_range: tuple[float, float],
    others: Sequence[Target],
    rng: np.random.Generator,
) -> list[tuple[Target, Ints]]:
    """Design up to `count` lights at whole Rf and Rg, each as far as can be from those before it.

    They also step aside from `others`, the lights of the study's other whites, so that together they fill the plane.
    """
    white_goal = white_target.within(tolerance)
    upper = lamp.limits(design.HEADROOM)
    metamers, spectra = starts.metamers(lamp, white_goal, upper, rng)
    values = white_goal.values(spectra, ["rf", "rg", *_SHIFTS])
    reached = values[:, :2]
    stretches = values[:, 2:] @ _TO_STRETCH
    places = _whole_places(reached, rf_range, rg_range)
    clearance = _clearance(places, others)

    def goal_at(rf: float, rg: float) -> Goal:
        return white_target.model_copy(update={"rf": rf, "rg": rg}).within(tolerance)

    lights: list[tuple[Target, Ints]] = []
    # Each place's distance from the nearest chosen light, or 0 once it has been tried. At first it favours high Rf.
    room = 1000 + places[:, 0]
    for _ in range(3 * count + 20):
        if len(lights) == count or not room.any():
            break
        pick = np.where(room > 0, room + 2 * clearance, 0).argmax()
        room[pick] = 0
        rf, rg = places[pick].tolist()
        goal = goal_at(rf, rg)
        stretch = _stretch_for(len(others) + len(lights), rf)
        distances = np.linalg.norm(reached - places[pick], axis=1) + 30 * np.linalg.norm(stretches - stretch, axis=1)
        start_shares = metamers[np.argsort(distances)[:_STARTS]]
        if lamp.live.sum() < _CHANNELS_FOR_A_PLANE:  # whole values seldom lie on its line
            on_line = lamp.mixture(descend(lamp, goal.misses, start_shares[0], upper))
            rf, rg = goal.values(on_line[None], ["rf", "rg"])[0].round(1).tolist()
            goal = goal_at(rf, rg)
        if any(goal.target == target for target, _ in lights):
            continue
        drives = _best_drives(lamp, goal, partner, stretch, start_shares)
        if drives is not None:
            lights.append((goal.target, drives))
            room = np.minimum(room, np.linalg.norm(places - places[pick], axis=1))
    return sorted(lights, key=lambda light: (light[0].rf, light[0].rg))


def _whole_places(reached: Floats, rf_range: tuple[float, float], rg_range: tuple[float, float]) -> Floats:
    """Round rows of Rf and Rg to whole values, and keep the distinct ones that lie within the ranges."""
    low, high = np.array([rf_range, rg_range], dtype=float).T
    places = np.unique(np.round(reached), axis=0)
    is_within = ((places >= low) & (places <= high)).all(axis=1)
    return np.asarray(places[is_within])


def _clearance(places: Floats, others: Sequence[Target]) -> Floats:
    """Give each place's distance from the nearest of the other lights, up to the distance that is enough."""
    taken = np.array([(other.rf, other.rg) for other in others]).reshape(-1, 2)
    distances = np.linalg.norm(places[:, None] - taken, axis=2)
    return np.asarray(distances.min(axis=1, initial=_ENOUGH_CLEARANCE))


def _stretch_for(light_number: int, rf: float) -> Floats:
    """Stretch each light's gamut another way, by as much as its Rf leaves room for."""
    angle = _GOLDEN_ANGLE * light_number
    direction: Floats = np.array([np.cos(angle), np.sin(angle)])
    return _STRETCH_PER_RF * (100 - rf) * direction


def _best_drives(lamp: Lamp, goal: Goal, partner: Floats, stretch: Floats, start_shares: Floats) -> Ints | None:
    """Meet the goal; then match the partner's white in a large field; then the stretch; then the aim.

    Low Rf has several local optima, and a poor one can double the tint. Gives None if no start meets the goal.
    """
    shortfall = aims.shortfall(goal.target, partner)
    upper = lamp.limits(design.HEADROOM)
    held = len(goal.names)

    def residuals(spectra: Floats) -> Floats:
        values = goal.values(spectra, [*goal.names, *_SHIFTS])
        return np.hstack(
            [
                (values[:, :held] - goal.centres) / goal.widths,
                _PER_TINT_UV * goal.target.tints(spectra, partner),
                _PER_STRETCH * (values[:, held:] @ _TO_STRETCH - stretch),
                _PER_AIM[goal.target.aim] * shortfall(spectra),
            ]
        )

    best = None
    least_cost = np.inf
    for start in start_shares:
        shares = descend(lamp, residuals, start, upper)
        drives = design.settle(lamp, goal, shares, upper)
        its_cost = cost(residuals, lamp.mixture(shares))
        is_better = its_cost < least_cost
        if is_better and goal.worst_miss(lamp.spectrum(drives)) <= design.MARGIN and _has_room(lamp, goal, shares):
            best = drives
            least_cost = its_cost
    return best


def _has_room(lamp: Lamp, goal: Goal, shares: Floats) -> bool:
    """Tell whether the lamp can go on past the goal. At the very edge of its reach, tuning could not correct."""
    if lamp.live.sum() < _CHANNELS_FOR_A_PLANE:
        return True
    rg_outward = goal.holds("rg") * np.sign(goal.centres - 100)
    for rf_side in (1, -1):
        step = (rf_side * goal.holds("rf") + rg_outward) * goal.widths
        beyond = replace(goal, centres=goal.centres + step)
        residuals = design.anchored_residuals(beyond, lamp.mixture(shares))
        moved = descend(lamp, residuals, shares, lamp.limits(), enough=0.1)
        if beyond.worst_miss(lamp.mixture(moved)) > 0.5:
            return False
    return True
