"""How well a lamp's model predicts mixtures that it was not made from."""

from collections.abc import Sequence

import numpy as np

from ..spectrum import GRID_NM, Floats, Ints
from . import starts, white
from .lamp import Lamp
from .metrics import metrics
from .targets import Target, Tolerance

_WHITES = [(cct_k, share) for share in (0.03, 0.1, 0.3) for cct_k in (2700, 4000, 6500)]
"""Each with its share of the lamp's full illuminance."""


def trial_whites(lamp: Lamp, each: int = 1) -> Ints:
    """Drives of random whites, dim to bright. A lamp that cannot mix a white gives its nearest colour."""
    full_lux, rng, drives = float(white.lux(lamp.mixture(lamp.limits()))), np.random.default_rng(0), []
    for cct_k, share in _WHITES:
        goal = Target(cct_k=cct_k, lux=float(np.clip(share * full_lux, 0.001, 1e6))).within(Tolerance())
        shares, _ = starts.metamers(lamp, goal, lamp.limits(), rng)
        drives += [lamp.drives_for(blend).round() for blend in shares[-each:]]
    return (np.array(drives) * (np.array(drives) >= lamp.lowest_drives)).astype(np.int64)


def largest_errors(predicted: Floats, measured: Floats) -> dict[str, float]:
    """Over a batch. CCT and Rf are left out unless some of the lights are white."""
    model, truth = metrics(GRID_NM, predicted), metrics(GRID_NM, measured)
    with np.errstate(all="ignore"):
        errors = {
            "spectrum_percent": 100 * np.linalg.norm(predicted - measured, axis=1) / np.linalg.norm(measured, axis=1),
            "lux_percent": 100 * (model.lux / truth.lux - 1),
            "uv": np.hypot(model.u_prime - truth.u_prime, model.v_prime - truth.v_prime),
            "cct_k": model.cct_k - truth.cct_k,
            "rf": model.rf - truth.rf,
        }
    finite = {name: np.abs(each[np.isfinite(each)]) for name, each in errors.items()}
    return {name: float(each.max()) for name, each in finite.items() if each.size}


def left_out_errors(drives: Sequence[Floats], spectra: Sequence[Floats]) -> dict[str, float]:
    """For a table, with no lamp at hand: a model of every other level, on whites made of the levels between."""
    if min(map(len, drives)) < 3:
        return {}
    kept = [(np.arange(len(each)) % 2 == 0) | (each == each[-1]) for each in drives]
    whole = Lamp.through(drives, spectra)
    half = Lamp.through(*([each[mask] for each, mask in zip(ramps, kept, strict=True)] for ramps in (drives, spectra)))
    mixtures = snapped(trial_whites(whole), [each[~mask] for each, mask in zip(drives, kept, strict=True)])
    return largest_errors(half.spectrum(mixtures), whole.spectrum(mixtures))


def snapped(mixtures: Ints, levels: Sequence[Floats]) -> Ints:
    """Each drive moved to the nearest of its channel's levels, or to 0."""
    choices = [np.append(0, each) for each in levels]
    nearest = [each[np.abs(at[:, None] - each).argmin(axis=1)] for at, each in zip(mixtures.T, choices, strict=True)]
    return np.array(nearest, dtype=np.int64).T
