"""Where searches begin: mixtures of the right colour and illuminance, on a linear stand-in for the lamp."""

import numpy as np

from ..spectrum import Floats
from . import aims, tables, white
from .lamp import Lamp
from .solver import bounded_fit
from .targets import Goal

CORNERS = 100
_MIXTURES = 2000
_TYPICAL_SHARE = 0.3
_COLOUR_WEIGHT = 30
"""Of a relative error in colour or illuminance, against one in the spectrum."""


def _colour_equations(lamp: Lamp, goal: Goal, per_share: Floats) -> tuple[Floats, Floats]:
    """Set up three linear equations in the shares, for the target's u, v and illuminance, in relative errors."""
    target = goal.target
    u, v = target.uv
    terms = white.uv_terms(target.observer_deg)
    u_error = terms @ [1, 0, -u] / 6 / v
    v_error = terms @ [0, 1, -v] / 6 / v
    luminous = white.uv_terms(2)[:, 1] / 6
    weights = np.column_stack([u_error, v_error, luminous])
    weights *= tables.LUMENS_PER_WATT / target.lux
    return (per_share @ weights).T, np.array([0, 0, 1]) - lamp.stray @ weights


def _per_share(lamp: Lamp, share: float) -> Floats:
    """Give each channel's spectrum for each unit of share, as if the lamp were linear up to this one."""
    return lamp.share_spectra(np.full(lamp.channels, share)) / share


def closest_shares(lamp: Lamp, goal: Goal, spectrum: Floats, upper: Floats) -> Floats:
    """Find the shares of the goal's colour that are nearest to the spectrum, wavelength by wavelength."""
    per_share = _per_share(lamp, _TYPICAL_SHARE)
    norm = np.linalg.norm(spectrum)
    equations, wanted = _colour_equations(lamp, goal, per_share)
    matrix = np.vstack([_COLOUR_WEIGHT * equations, per_share.T / norm])
    aim = np.concatenate([_COLOUR_WEIGHT * wanted, (spectrum - lamp.stray) / norm])
    return bounded_fit(matrix, aim, upper)


def metamers(lamp: Lamp, goal: Goal, upper: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Draw the shares and spectra of many mixtures with the goal's colour: CORNERS extreme ones, then blends."""
    middle = closest_shares(lamp, goal, aims.ideal(goal.target), upper)
    typical_share = middle.max() + 1e-6
    per_share = _per_share(lamp, typical_share)
    equations, wanted = _colour_equations(lamp, goal, per_share)

    # The nearest such mixture to a far-off point lies on the edge of their set.
    matrix = np.vstack([equations, np.eye(lamp.channels) * 1e-4 / typical_share])
    far_points = rng.normal(0, 5e-4, (CORNERS, lamp.channels))
    corners = np.array([bounded_fit(matrix, np.concatenate([wanted, point]), upper) for point in far_points])

    # Blends of two corners and the middle fill its inside.
    first, second = corners[rng.integers(CORNERS, size=(2, _MIXTURES))]
    between = rng.beta(0.5, 0.5, (_MIXTURES, 1))
    outward = rng.uniform(0, 1, (_MIXTURES, 1))
    blends = outward * (between * first + (1 - between) * second) + (1 - outward) * middle
    shares = np.vstack([corners, blends])
    return shares, shares @ per_share + lamp.stray
