"""Drives for one light, on the measured, non-linear, integer-stepped lamp."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..spectrum import Floats, Ints
from . import aims, starts
from .lamp import Lamp
from .solver import Residuals, cost, descend, step_search, to_drives
from .targets import AimedColours, Goal, departures

HEADROOM = 0.9
"""The share of each channel's output that a study's design may use. Tuning needs the rest, when a channel fades."""
MARGIN = 0.6
"""The share of each tolerance that a design should use up at most."""

# Weights against a miss of one tolerance.
_PER_AIM = 8.0
_PER_DEPARTURE_FROM_ANCHOR = 5.0
_PER_RETURN = 12.0
_PER_NUDGE = 20.0
_PER_COLOUR_SHIFT = 0.4
_RESTARTS = 6
_REWEIGHTINGS = 4
_ROUNDINGS = 6
_LAST_TRIES = 150


@dataclass(frozen=True)
class Attempt:
    drives: Ints
    miss: float
    """The worst, in tolerances."""
    shares: Floats | None
    """Where the search ended, if it met the goal before rounding."""


def holding(goal: Goal, anchor: Floats, per_departure: float = _PER_DEPARTURE_FROM_ANCHOR) -> Residuals:
    """Meet the goal, and otherwise stay near the anchor spectrum."""

    looks = aims.looks(goal.target.exhibit)
    with np.errstate(all="ignore"):
        at_anchor = looks(anchor[None]) if goal.target.aim == "fidelity" else None

    def residuals(spectra: Floats) -> Floats:
        rows = [goal.misses(spectra), per_departure * departures(spectra, anchor)]
        if at_anchor is not None:  # nothing else guards this light's fidelity, so its colours must stay as they are
            rows.append(_PER_COLOUR_SHIFT * (looks(spectra) - at_anchor))
        return np.hstack(rows)

    return residuals


def settle(lamp: Lamp, goal: Goal, anchor: Floats, shares: Floats, upper: Floats) -> Ints:
    """Integer drives that meet the goal with the least change to the anchor spectrum."""
    return to_drives(lamp, holding(goal, anchor), shares, upper)


def nudge(lamp: Lamp, goal: Goal, drives: Ints) -> Ints:
    """The smallest step from these drives that meets the goal. It is never worse than staying put."""
    residuals = holding(goal, lamp.spectrum(drives), _PER_NUDGE)
    options = [
        step_search(lamp, residuals, drives.astype(float)),
        to_drives(lamp, residuals, lamp.shares_at(drives), lamp.limits()),
    ]
    return min(options, key=lambda option: cost(residuals, lamp.spectrum(option)))


def _pursuing(goal: Goal, shortfall: Residuals) -> Residuals:
    """Come near the goal, and best meet its target's aim."""
    return lambda spectra: np.hstack([goal.misses(spectra), _PER_AIM * shortfall(spectra)])


def finish(lamp: Lamp, goal: Goal, shares: Floats, upper: Floats, anchor: Floats | None = None) -> Attempt:
    """From shares near the goal to integer drives, straying from the anchor, or from those shares, if it must."""
    residuals = holding(goal, lamp.mixture(shares)) if anchor is None else holding(goal, anchor, _PER_RETURN)
    drives = to_drives(lamp, residuals, shares, upper)
    best = Attempt(drives, miss_of(lamp, goal, drives), shares)
    if best.miss <= MARGIN:
        return best
    shares = descend(lamp, goal.misses, shares, upper)
    if goal.worst_miss(lamp.mixture(shares)) > 1:
        return replace(best, shares=None)
    # Coarse steps leave few drives that meet the goal, and they may lie some way off.
    rng = np.random.default_rng(0)
    for spread in (0, *[0.05] * 4, *[0.15] * 4):
        shaken = np.minimum(shares * np.exp(rng.normal(0, spread, lamp.channels)), upper)
        drives = to_drives(lamp, holding(goal, lamp.mixture(shaken), 1), shaken, upper)
        if (miss := miss_of(lamp, goal, drives)) < best.miss:
            best = Attempt(drives, miss, shares)
        if best.miss <= MARGIN:
            break
    return replace(best, shares=shares)


def miss_of(lamp: Lamp, goal: Goal, drives: Ints) -> float:
    """With the standard's hue bins too, since those are what a user will check."""
    spectrum = lamp.spectrum(drives)
    return max(goal.worst_miss(spectrum), replace(goal, bins_at_k=None).worst_miss(spectrum))


def _candidates(lamp: Lamp, goal: Goal, upper: Floats) -> Iterator[Floats]:
    """Shares to finish, from ever wider searches. Lights of one Rf surround their ideal, so optima are local."""
    target, plain = goal.target, starts.likest(lamp, goal, aims.ideal(goal.target), upper)
    typical, is_quick = lamp.mixture(plain), target.aim == "smoothness" and target.spectrum is None
    residuals = _pursuing(goal, aims.shortfall(target, typical))

    def pursued(shares: Floats) -> Floats:
        return descend(lamp, residuals, shares, upper, enough=1e-2 if is_quick else 1e-4)

    def ranked(found: list[Floats]) -> list[Floats]:
        return sorted(found, key=lambda shares: cost(residuals, lamp.mixture(shares)))

    first = pursued(plain)
    # Near the edge of the region an Rg leaves one way to reach an Rf. Well inside it, the opposite way may be better.
    if is_quick and target.rf and abs((target.rg or 100) - 100) < (100 - target.rf) / 3:
        yield from ranked([first, pursued(starts.likest(lamp, goal, 2 * typical - lamp.mixture(first), upper))])
    elif is_quick or not goal.holds_rendition:
        yield first
    if not goal.holds_rendition:  # colour and illuminance alone have no local optima
        return
    if (target.rf or 0) > 95:  # Rf has a sharp peak, which only the samples' own shifts lead up to
        faithful = target.model_copy(update={"aim": "fidelity", "spectrum": None, "exhibit": None})
        first = descend(lamp, _pursuing(goal, aims.shortfall(faithful, typical)), plain, upper, enough=1e-4)
    shares, spectra = starts.metamers(lamp, goal, upper, np.random.default_rng(0))
    nearest = shares[_nearest_first(goal, spectra)[:_RESTARTS]]
    yield from ranked([first, *map(pursued, nearest)])[:3]
    yield first


def _nearest_first(goal: Goal, spectra: Floats) -> Ints:
    """By rendition, since all have the goal's colour and illuminance."""
    with np.errstate(all="ignore"):
        return np.argsort(np.square(goal.misses(spectra)[:, 3:]).sum(axis=1))


def attempt(lamp: Lamp, goal: Goal, headroom: float = 1) -> Attempt:
    """The best drives found. They meet the goal if `miss` is at most 1."""
    upper, found = lamp.limits(headroom), []
    for shares in _candidates(lamp, goal, upper):
        found.append(finish(lamp, goal, shares, upper))
        if found[-1].miss <= MARGIN:
            break
    best = min(found, key=lambda each: (each.shares is None and each.miss > 1, each.miss))
    if best.miss > 1 and best.shares is not None:
        best = _at_any_cost(lamp, goal, upper, best)
    if best.miss <= 1 and goal.target.exhibit:
        best = _polished(lamp, goal, goal.target.exhibit, upper, best)
    return best


def _polished(lamp: Lamp, goal: Goal, exhibit: AimedColours, upper: Floats, best: Attempt) -> Attempt:
    """An exhibit's best light can be so good that rounding decides its fidelity, so pursue that on the steps too."""
    shares, rng = np.minimum(lamp.shares_at(best.drives), upper), np.random.default_rng(0)
    for _ in range(_REWEIGHTINGS):
        residuals = _pursuing(goal, aims.shortfall_near(exhibit, lamp.mixture(shares)))
        shares = descend(lamp, residuals, shares, upper)
    options = [to_drives(lamp, residuals, shares, upper)]
    centre = lamp.drives_for(shares)
    for _ in range(_ROUNDINGS):
        rounded = np.minimum(np.floor(centre + rng.random(lamp.channels)), lamp.max_drive)
        options.append(step_search(lamp, residuals, rounded * (rounded >= lamp.lowest_drives)))
    tried = [replace(best, drives=drives, miss=miss_of(lamp, goal, drives)) for drives in options]
    shortfall = aims.shortfall(goal.target, lamp.mixture(shares))
    as_near = [best, *(each for each in tried if each.miss <= max(best.miss, MARGIN))]
    return min(as_near, key=lambda each: cost(shortfall, lamp.spectrum(each.drives)))


def _at_any_cost(lamp: Lamp, goal: Goal, upper: Floats, best: Attempt) -> Attempt:
    """The steps near the aim's optimum are too coarse, so give up the aim and try mixtures of every kind."""
    rng = np.random.default_rng(1)
    shares, spectra = starts.metamers(lamp, goal, upper, rng)
    # With no rendition to meet, all are as near, so take corners and blends by turns.
    order = _nearest_first(goal, spectra) if goal.holds_rendition else rng.permutation(4 * starts.CORNERS)
    for tried, start in enumerate(shares[order]):
        # Each further try is worth less, and nothing when even the best is far off.
        if best.miss <= 1 or tried >= max(_LAST_TRIES / best.miss, 5):
            break
        drives = to_drives(lamp, goal.misses, descend(lamp, goal.misses, start, upper, enough=0.03), upper)
        if (miss := miss_of(lamp, goal, drives)) < best.miss:
            best = replace(best, drives=drives, miss=miss)
    return best
