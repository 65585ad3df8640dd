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
    """Draw the drives of random whites, dim to bright. A lamp that cannot mix a white gives its nearest colour."""
    full_lux = float(white.lux(lamp.mixture(lamp.limits())))
    rng = np.random.default_rng(0)
    drives = []
    for cct_k, share in _WHITES:
        lux = float(np.clip(share * full_lux, 0.001, 1e6))
        goal = Target(cct_k=cct_k, lux=lux).within(Tolerance())
        shares, _ = starts.metamers(lamp, goal, lamp.limits(), rng)
        drives += [lamp.drives_for(blend).round() for blend in shares[-each:]]
    return lamp.usable(np.array(drives)).astype(np.int64)


def largest_errors(predicted: Floats, measured: Floats) -> dict[str, float]:
    """Find the largest error of each kind in a batch. CCT and Rf are left out unless some of the lights are white."""
    model = metrics(GRID_NM, predicted)
    truth = metrics(GRID_NM, measured)
    with np.errstate(all="ignore"):
        errors = {
            "spectrum_percent": 100 * np.linalg.norm(predicted - measured, axis=1) / np.linalg.norm(measured, axis=1),
            "lux_percent": 100 * (model.lux / truth.lux - 1),
            "uv": np.hypot(model.u_prime - truth.u_prime, model.v_prime - truth.v_prime),
            "cct_k": model.cct_k - truth.cct_k,
            "rf": model.rf - truth.rf,
        }
    largest = {}
    for name, values in errors.items():
        finite = values[np.isfinite(values)]
        if finite.size:
            largest[name] = float(np.abs(finite).max())
    return largest


def left_out_errors(drives: Sequence[Floats], spectra: Sequence[Floats]) -> dict[str, float]:
    """Validate a table with no lamp at hand: fit every other level, and test on whites made of the levels between."""
    if min(map(len, drives)) < 3:
        return {}
    kept_drives = []
    kept_spectra = []
    left_out_drives = []
    for levels, ramp in zip(drives, spectra, strict=True):
        is_kept = (np.arange(len(levels)) % 2 == 0) | (levels == levels[-1])
        kept_drives.append(levels[is_kept])
        kept_spectra.append(ramp[is_kept])
        left_out_drives.append(levels[~is_kept])
    whole = Lamp.fit(drives, spectra)
    half = Lamp.fit(kept_drives, kept_spectra)
    mixtures = snap_to_levels(trial_whites(whole), left_out_drives)
    return largest_errors(half.spectrum(mixtures), whole.spectrum(mixtures))


def snap_to_levels(mixtures: Ints, levels: Sequence[Floats]) -> Ints:
    """Move each drive to the nearest of its channel's levels, or to 0."""
    by_channel = []
    for drives, channel_levels in zip(mixtures.T, levels, strict=True):
        choices = np.append(0, channel_levels)
        nearest = np.abs(drives[:, None] - choices).argmin(axis=1)
        by_channel.append(choices[nearest])
    return np.array(by_channel, dtype=np.int64).T
