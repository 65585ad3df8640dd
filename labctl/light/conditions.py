"""A study's test lights at one white: spread over the Rf-Rg plane, and varied in gamut shape."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..spectrum import Floats, Ints
from . import aims, design, starts, tm30
from .lamp import Lamp
from .solver import cost, descend
from .targets import SHIFT, Goal, Target, Tolerance

_ELBOW_ROOM = 2.5
_STARTS = 3
_CHANNELS_FOR_A_PLANE = 5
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
    """Up to `count` lights at whole Rf and Rg, each as far as can be from those before it.

    They also step aside from `others`, the lights of the study's other whites, so that together they fill the plane.
    """
    white_goal = white_target.within(tolerance)
    shares, spectra = starts.metamers(lamp, white_goal, lamp.limits(design.HEADROOM), rng)
    values = white_goal.values(spectra, ["rf", "rg", *_SHIFTS])
    reached, stretches = values[:, :2], values[:, 2:] @ _TO_STRETCH
    low, high = np.array([rf_range, rg_range], dtype=float).T
    places = np.unique(np.round(reached), axis=0)
    places = places[((places >= low) & (places <= high)).all(axis=1)]
    taken = np.array([(other.rf, other.rg) for other in others]).reshape(-1, 2)
    aside = 2 * np.linalg.norm(places[:, None] - taken, axis=2).min(axis=1, initial=_ELBOW_ROOM)
    lights: list[tuple[Target, Ints]] = []
    room = 1000 + places[:, 0]  # the distance to the nearest chosen light; at first it favours high Rf
    for _ in range(3 * count + 20):
        if len(lights) == count or not room.any():
            break
        pick = np.where(room > 0, room + aside, 0).argmax()
        rf, rg = places[pick].tolist()
        goal = white_target.model_copy(update={"rf": rf, "rg": rg}).within(tolerance)
        # Each light is stretched another way, by as much as its Rf leaves room for.
        angle = _GOLDEN_ANGLE * (len(others) + len(lights))
        stretch = _STRETCH_PER_RF * (100 - rf) * np.array([np.cos(angle), np.sin(angle)])
        distances = np.linalg.norm(reached - places[pick], axis=1) + 30 * np.linalg.norm(stretches - stretch, axis=1)
        room[pick] = 0
        beginnings = shares[np.argsort(distances)[:_STARTS]]
        if lamp.live.sum() < _CHANNELS_FOR_A_PLANE:  # it reaches only a line, which whole values seldom lie on
            on_line = descend(lamp, goal.misses, beginnings[0], lamp.limits(design.HEADROOM))
            rf, rg = goal.values(lamp.mixture(on_line)[None], ["rf", "rg"])[0].round(1).tolist()
            goal = white_target.model_copy(update={"rf": rf, "rg": rg}).within(tolerance)
        is_new = all(goal.target != target for target, _ in lights)
        if is_new and (drives := _best_of(lamp, goal, partner, stretch, beginnings)) is not None:
            lights.append((goal.target, drives))
            room = np.minimum(room, np.linalg.norm(places - places[pick], axis=1))
    return sorted(lights, key=lambda light: (light[0].rf, light[0].rg))


def _best_of(lamp: Lamp, goal: Goal, partner: Floats, stretch: Floats, beginnings: Floats) -> Ints | None:
    """Meet the goal; then match the partner's white in a large field; then the stretch; then the aim.

    Low Rf has several local optima, and a poor one can double the tint. None if no beginning meets the goal.
    """
    shortfall, upper, held = aims.shortfall(goal.target, partner), lamp.limits(design.HEADROOM), len(goal.names)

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

    best, least_cost = None, np.inf
    for beginning in beginnings:
        shares = descend(lamp, residuals, beginning, upper)
        drives = design.settle(lamp, goal, lamp.mixture(shares), shares, upper)
        spectrum = lamp.spectrum(drives)
        is_better = (its_cost := cost(residuals, lamp.mixture(shares))) < least_cost
        if is_better and goal.worst_miss(spectrum) <= design.MARGIN and _has_room(lamp, goal, shares):
            best, least_cost = drives, its_cost
    return best


def _has_room(lamp: Lamp, goal: Goal, shares: Floats) -> bool:
    """Whether the lamp can go on past the goal. At the very edge of its reach, tuning could not correct."""
    if lamp.live.sum() < _CHANNELS_FOR_A_PLANE:
        return True
    outward = goal.holds("rg") * np.sign(goal.centres - 100)
    for rf_side in (1, -1):
        beyond = replace(goal, centres=goal.centres + (rf_side * goal.holds("rf") + outward) * goal.widths)
        residuals = design.holding(beyond, lamp.mixture(shares))
        if beyond.worst_miss(lamp.mixture(descend(lamp, residuals, shares, lamp.limits(), enough=0.1))) > 0.5:
            return False
    return True
