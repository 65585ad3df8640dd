"""Drives for one light, on the measured, non-linear, integer-stepped lamp.

A design is found in two stages. A search over the channels' shares meets the goal and pursues the target's aim.
`finish` then rounds those shares to whole drives. `attempt` repeats the two from ever wider searches.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..spectrum import Floats, Ints
from . import aims, starts
from .lamp import Lamp
from .solver import Residuals, cost, descend, step_search, to_drives
from .targets import COLOUR_AND_LUX, AimedColours, Goal, Target, departures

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

_JITTER_SDS = (0, 0.05, 0.05, 0.05, 0.05, 0.15, 0.15, 0.15, 0.15)
"""Of the shares' logarithms, for each further try at rounding them."""
_PEAK_FROM_RF = 95
_RESTARTS = 6
_RESTARTS_FINISHED = 3
_REWEIGHTINGS = 4
_ROUNDINGS = 6
_MOST_LAST_TRIES = 150
_LEAST_LAST_TRIES = 5


@dataclass(frozen=True)
class Attempt:
    """Whole drives, and how near they come to a goal."""

    drives: Ints
    miss: float
    """The worst, in tolerances."""
    shares: Floats | None
    """Where the search ended, if it met the goal before rounding."""


def anchored_residuals(goal: Goal, anchor: Floats, per_departure: float = _PER_DEPARTURE_FROM_ANCHOR) -> Residuals:
    """Build residuals that meet the goal, and otherwise stay near the anchor spectrum."""
    appearance = aims.appearance_of(goal.target.exhibit)
    at_anchor = None
    if goal.target.aim == "fidelity":  # nothing else guards this light's fidelity, so its colours must stay as they are
        with np.errstate(all="ignore"):
            at_anchor = appearance(anchor[None])

    def residuals(spectra: Floats) -> Floats:
        parts = [goal.misses(spectra), per_departure * departures(spectra, anchor)]
        if at_anchor is not None:
            parts.append(_PER_COLOUR_SHIFT * (appearance(spectra) - at_anchor))
        return np.hstack(parts)

    return residuals


def _pursuing(goal: Goal, shortfall: Residuals) -> Residuals:
    """Build residuals that come near the goal, and best meet its target's aim."""
    return lambda spectra: np.hstack([goal.misses(spectra), _PER_AIM * shortfall(spectra)])


def miss_of(lamp: Lamp, goal: Goal, drives: Ints) -> float:
    """Give the worst miss in tolerances, with the standard's hue bins too, since those are what a user will check."""
    spectrum = lamp.spectrum(drives)
    with_standard_bins = replace(goal, bins_at_k=None)
    return max(goal.worst_miss(spectrum), with_standard_bins.worst_miss(spectrum))


def settle(lamp: Lamp, goal: Goal, shares: Floats, upper: Floats) -> Ints:
    """Find whole drives that meet the goal with the least change to the spectrum of these shares."""
    return to_drives(lamp, anchored_residuals(goal, lamp.mixture(shares)), shares, upper)


def nudge(lamp: Lamp, goal: Goal, drives: Ints) -> Ints:
    """Take the smallest step from these drives that meets the goal. It is never worse than staying put."""
    residuals = anchored_residuals(goal, lamp.spectrum(drives), _PER_NUDGE)
    options = [
        step_search(lamp, residuals, drives.astype(float)),
        to_drives(lamp, residuals, lamp.shares_at(drives), lamp.limits()),
    ]
    return min(options, key=lambda option: cost(residuals, lamp.spectrum(option)))


def finish(lamp: Lamp, goal: Goal, shares: Floats, upper: Floats, anchor: Floats | None = None) -> Attempt:
    """Turn shares near the goal into whole drives, straying from the anchor, or from those shares, if it must."""
    if anchor is None:
        drives = settle(lamp, goal, shares, upper)
    else:
        drives = to_drives(lamp, anchored_residuals(goal, anchor, _PER_RETURN), shares, upper)
    best = Attempt(drives, miss_of(lamp, goal, drives), shares)
    if best.miss <= MARGIN:
        return best
    shares = descend(lamp, goal.misses, shares, upper)
    if goal.worst_miss(lamp.mixture(shares)) > 1:
        return replace(best, shares=None)
    # Coarse steps leave few drives that meet the goal, and they may lie some way off.
    rng = np.random.default_rng(0)
    for jitter_sd in _JITTER_SDS:
        jittered = np.minimum(shares * np.exp(rng.normal(0, jitter_sd, lamp.channels)), upper)
        residuals = anchored_residuals(goal, lamp.mixture(jittered), per_departure=1)
        drives = to_drives(lamp, residuals, jittered, upper)
        miss = miss_of(lamp, goal, drives)
        if miss < best.miss:
            best = Attempt(drives, miss, shares)
        if best.miss <= MARGIN:
            break
    return replace(best, shares=shares)


def attempt(lamp: Lamp, goal: Goal, headroom: float = 1) -> Attempt:
    """Search for the best drives. They meet the goal if `miss` is at most 1."""
    upper = lamp.limits(headroom)
    found = []
    for shares in _candidates(lamp, goal, upper):
        found.append(finish(lamp, goal, shares, upper))
        if found[-1].miss <= MARGIN:
            break
    best = min(found, key=_rank)
    if best.miss > 1 and best.shares is not None:
        best = _search_without_aim(lamp, goal, upper, best)
    if best.miss <= 1 and goal.target.exhibit:
        best = _refine_for_exhibit(lamp, goal, goal.target.exhibit, upper, best)
    return best


def _rank(found: Attempt) -> tuple[bool, float]:
    """Order attempts by their miss, but put last those that miss the goal even before rounding."""
    is_hopeless = found.shares is None and found.miss > 1
    return is_hopeless, found.miss


def _candidates(lamp: Lamp, goal: Goal, upper: Floats) -> Iterator[Floats]:
    """Yield shares to finish, from ever wider searches. Lights of one Rf surround their ideal, so optima are local."""
    target = goal.target
    near_ideal = starts.closest_shares(lamp, goal, aims.ideal(target), upper)
    typical = lamp.mixture(near_ideal)
    is_quick = target.aim == "smoothness" and target.spectrum is None
    residuals = _pursuing(goal, aims.shortfall(target, typical))

    def search_from(shares: Floats) -> Floats:
        return descend(lamp, residuals, shares, upper, enough=1e-2 if is_quick else 1e-4)

    def best_first(found: list[Floats]) -> list[Floats]:
        return sorted(found, key=lambda shares: cost(residuals, lamp.mixture(shares)))

    first = search_from(near_ideal)
    if is_quick and _is_well_inside_region(target):
        opposite = starts.closest_shares(lamp, goal, 2 * typical - lamp.mixture(first), upper)
        yield from best_first([first, search_from(opposite)])
    elif is_quick or not goal.holds_rendition:
        yield first
    if not goal.holds_rendition:  # colour and illuminance alone have no local optima
        return

    if target.rf and target.rf > _PEAK_FROM_RF:  # Rf has a sharp peak, which only the samples' own shifts lead up to
        faithful = target.model_copy(update={"aim": "fidelity", "spectrum": None, "exhibit": None})
        towards_peak = _pursuing(goal, aims.shortfall(faithful, typical))
        first = descend(lamp, towards_peak, near_ideal, upper, enough=1e-4)
    metamers, spectra = starts.metamers(lamp, goal, upper, np.random.default_rng(0))
    nearest = metamers[_nearest_first(goal, spectra)[:_RESTARTS]]
    restarted = [search_from(shares) for shares in nearest]
    yield from best_first([first, *restarted])[:_RESTARTS_FINISHED]
    yield first


def _is_well_inside_region(target: Target) -> bool:
    """Tell whether the target's Rf can be reached in two opposite ways. Near the region's edge, its Rg leaves one."""
    if not target.rf:
        return False
    rg = target.rg or 100
    return abs(rg - 100) < (100 - target.rf) / 3


def _nearest_first(goal: Goal, spectra: Floats) -> Ints:
    """Order metamers by how near their rendition is to the goal's. All have its colour and illuminance."""
    with np.errstate(all="ignore"):
        rendition_misses = goal.misses(spectra)[:, COLOUR_AND_LUX:]
        return np.argsort(np.square(rendition_misses).sum(axis=1))


def _refine_for_exhibit(lamp: Lamp, goal: Goal, exhibit: AimedColours, upper: Floats, best: Attempt) -> Attempt:
    """Pursue an exhibit's fidelity on the whole steps too. Its best light can be so good that rounding decides it."""
    shares = np.minimum(lamp.shares_at(best.drives), upper)
    for _ in range(_REWEIGHTINGS):
        residuals = _pursuing(goal, aims.shortfall_near(exhibit, lamp.mixture(shares)))
        shares = descend(lamp, residuals, shares, upper)

    options = [to_drives(lamp, residuals, shares, upper)]
    exact_drives = lamp.drives_for(shares)
    rng = np.random.default_rng(0)
    for _ in range(_ROUNDINGS):
        rounded = np.minimum(np.floor(exact_drives + rng.random(lamp.channels)), lamp.max_drive)
        options.append(step_search(lamp, residuals, lamp.usable(rounded)))

    acceptable = [best]
    for drives in options:
        miss = miss_of(lamp, goal, drives)
        if miss <= max(best.miss, MARGIN):
            acceptable.append(replace(best, drives=drives, miss=miss))
    shortfall = aims.shortfall(goal.target, lamp.mixture(shares))
    return min(acceptable, key=lambda found: cost(shortfall, lamp.spectrum(found.drives)))


def _search_without_aim(lamp: Lamp, goal: Goal, upper: Floats, best: Attempt) -> Attempt:
    """Give up the aim and try mixtures of every kind, since the steps near the aim's optimum are too coarse."""
    rng = np.random.default_rng(1)
    metamers, spectra = starts.metamers(lamp, goal, upper, rng)
    # With no rendition to meet, all are as near, so take corners and blends by turns.
    order = _nearest_first(goal, spectra) if goal.holds_rendition else rng.permutation(4 * starts.CORNERS)
    for tries, start in enumerate(metamers[order]):
        # Each further try is worth less, and nothing when even the best is far off.
        if best.miss <= 1 or tries >= max(_MOST_LAST_TRIES / best.miss, _LEAST_LAST_TRIES):
            break
        shares = descend(lamp, goal.misses, start, upper, enough=0.03)
        drives = to_drives(lamp, goal.misses, shares, upper)
        miss = miss_of(lamp, goal, drives)
        if miss < best.miss:
            best = replace(best, drives=drives, miss=miss)
    return best
