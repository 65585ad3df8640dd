"""The part of the Rf-Rg plane that a lamp reaches at one white, and lights spread evenly over it."""

from collections.abc import Sequence

import numpy as np

from ..spectrum import Floats, Ints
from . import design, white
from .lamp import Lamp
from .solver import bounded_fit
from .targets import Target, Tolerance

_CORNERS = 150
_MIXTURES = 3000
_ELBOW_ROOM = 2.5
_STARTS = 3
_UNSEEN_TINT_UV = 0.0005
DESIGN_MARGIN = 0.6
"""The share of each tolerance that a design may use up."""


def _metamers(lamp: Lamp, target: Target, faithful: Ints, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Drives and spectra of many mixtures with the target's white, on a linear stand-in for the lamp."""
    upper = design.HEADROOM * lamp.max_drive
    typical: Floats = np.full(len(faithful), faithful.max() + 1.0)
    per_drive = lamp.channel_spectra(typical) / typical[:, None]
    terms = white.uv_terms(target.observer_deg)
    aim = (lamp.spectrum(faithful) - lamp.stray) @ terms
    constraints = (per_drive @ terms / aim).T

    def nearest_white(wish: Floats) -> Floats:
        weights = 1e-4 / typical
        matrix = np.vstack([constraints, np.diag(weights)])
        return bounded_fit(matrix, np.concatenate([np.ones(3), weights * wish]), upper)

    # The nearest white to a far-off wish lies on the edge of the set of whites. Mixtures fill its inside.
    corners = np.array([nearest_white(wish) for wish in typical * rng.normal(0, 5, (_CORNERS, len(typical)))])
    first, second = corners[rng.integers(_CORNERS, size=(2, _MIXTURES))]
    between, outward = rng.beta(0.5, 0.5, (_MIXTURES, 1)), rng.uniform(0, 1, (_MIXTURES, 1))
    drives = outward * (between * first + (1 - between) * second) + (1 - outward) * nearest_white(
        faithful.astype(float)
    )
    return drives, drives @ per_drive + lamp.stray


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
    starts, spectra = _metamers(lamp, white_target, design.most_faithful(lamp, white_target, tolerance), rng)
    reached = white_target.values(spectra)[:, 3:]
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
        target = white_target.model_copy(update={"rf": float(places[pick, 0]), "rg": float(places[pick, 1])})
        nearest = np.argsort(np.linalg.norm(reached - places[pick], axis=1))[:_STARTS]
        room[pick] = 0
        if (drives := _least_tinted(lamp, target, tolerance, partner, starts[nearest])) is not None:
            lights.append((target, drives))
            room = np.minimum(room, np.linalg.norm(places - places[pick], axis=1))
    return sorted(lights, key=lambda light: (light[0].rf, light[0].rg))


def _least_tinted(lamp: Lamp, target: Target, tolerance: Tolerance, partner: Floats, starts: Floats) -> Ints | None:
    """Low Rf has several local optima, and a poor one can double the tint. None if no start meets the target."""
    best, least_uv = None, np.inf
    for start in starts:
        drives = design.beside(lamp, target, tolerance, partner, start)
        spectra = lamp.spectrum(drives)[None]
        tint_uv = float(np.linalg.norm(target.tints(spectra, partner)))
        is_met = np.abs(target.misses(spectra, tolerance)).max() <= DESIGN_MARGIN
        if is_met and tint_uv < least_uv and design.has_room(lamp, target, tolerance, drives):
            best, least_uv = drives, tint_uv
        if least_uv < _UNSEEN_TINT_UV:
            break
    return best
