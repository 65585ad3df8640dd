"""Where searches begin: mixtures of the right colour and illuminance, on a linear stand-in for the lamp."""

import numpy as np

from ..spectrum import Floats
from . import aims, white
from .lamp import Lamp
from .solver import bounded_fit
from .targets import Goal

CORNERS = 100
_MIXTURES = 2000


def _colour_rows(lamp: Lamp, goal: Goal, per_share: Floats) -> tuple[Floats, Floats]:
    """Three linear equations that a mixture of the target's colour meets, scaled to relative errors."""
    target = goal.target
    u, v = target.uv
    terms = white.uv_terms(target.observer_deg)
    rows = np.column_stack([terms @ [1, 0, -u] / 6 / v, terms @ [0, 1, -v] / 6 / v, white.uv_terms(2)[:, 1] / 6])
    rows *= 683 / target.lux
    return (per_share @ rows).T, np.array([0, 0, 1]) - lamp.stray @ rows


def _per_share(lamp: Lamp, share: float) -> Floats:
    return lamp.share_spectra(np.full(lamp.channels, share)) / share


def likest(lamp: Lamp, goal: Goal, spectrum: Floats, upper: Floats) -> Floats:
    """The shares of the goal's colour that are nearest to the spectrum, wavelength by wavelength."""
    per_share, norm = _per_share(lamp, 0.3), np.linalg.norm(spectrum)
    rows, wanted = _colour_rows(lamp, goal, per_share)
    matrix = np.vstack([30 * rows, per_share.T / norm])
    return bounded_fit(matrix, np.concatenate([30 * wanted, (spectrum - lamp.stray) / norm]), upper)


def metamers(lamp: Lamp, goal: Goal, upper: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Shares and spectra of many mixtures with the goal's colour: CORNERS extreme ones, then blends."""
    middle = likest(lamp, goal, aims.ideal(goal.target), upper)
    typical = middle.max() + 1e-6
    per_share = _per_share(lamp, typical)
    rows, wanted = _colour_rows(lamp, goal, per_share)
    matrix = np.vstack([rows, np.eye(lamp.channels) * 1e-4 / typical])
    # The nearest such mixture to a far-off wish lies on the edge of their set. Blends fill its inside.
    wishes = rng.normal(0, 5e-4, (CORNERS, lamp.channels))
    corners = np.array([bounded_fit(matrix, np.concatenate([wanted, wish]), upper) for wish in wishes])
    first, second = corners[rng.integers(CORNERS, size=(2, _MIXTURES))]
    between, outward = rng.beta(0.5, 0.5, (_MIXTURES, 1)), rng.uniform(0, 1, (_MIXTURES, 1))
    shares = np.vstack([corners, outward * (between * first + (1 - between) * second) + (1 - outward) * middle])
    return shares, shares @ per_share + lamp.stray
