"""Whether averaged readings show a light to be in tolerance, allowing for the meter's noise.

Misses and uncertainties are in tolerances: a miss of 1 is at the edge of what the goal allows.
"""

from dataclasses import dataclass

import numpy as np

from labctl.light.metrics import metrics
from labctl.light.targets import HEADLINE, Goal
from labctl.spectrum import GRID_NM, Floats

_GUARD_BAND = 3  # standard errors that must fit between the measured value and the tolerance
NEAR = 0.7  # tolerances; beyond it, new drives are a better use of the meter than more averaging
_OUTLIER_STEPS = 8  # median steps between the repeats
_OUTLIER_FLOOR = 0.02  # a share of the total power, added to those
_MOST_OUTLIERS = 0.34  # a share of the readings
_STEADY = 0.5  # tolerances


@dataclass(frozen=True)
class LightEstimate:
    """The mean of a light's readings, with its miss and standard error in each of the goal's quantities."""

    spectrum: Floats
    readings: int
    misses: Floats
    uncertainties: Floats

    @property
    def is_precise(self) -> bool:
        """Whether the guard band fits within a tolerance, so that a light could pass at all."""
        return bool(self.uncertainties.max() < 1 / _GUARD_BAND)

    @property
    def miss_bounds(self) -> Floats:
        """How far off the light may really be."""
        return np.asarray(np.abs(self.misses) + _GUARD_BAND * self.uncertainties)

    @property
    def passed(self) -> bool:
        return self.is_precise and bool(self.miss_bounds.max() <= 1)

    def is_within(self, near: float) -> bool:
        """Tell whether each miss is within `near` tolerances, or so small that new drives would only chase noise."""
        allowed = np.maximum(near, _GUARD_BAND * self.uncertainties)
        return bool((np.abs(self.misses) <= allowed).all())

    @property
    def is_decided(self) -> bool:
        """Whether more readings are pointless: the light has passed, or clearly needs new drives."""
        return self.passed or (self.is_precise and not self.is_within(NEAR))


def without_outliers(readings: Floats, repeats: Floats) -> Floats:
    """Leave out the odd reading that is far beyond the meter's scatter. Many such are no accident, and stay."""
    totals = readings.sum(axis=1)
    repeat_totals = repeats.sum(axis=1)
    median_step = np.median(np.abs(np.diff(repeat_totals)))
    limit = _OUTLIER_STEPS * median_step / np.median(repeat_totals) + _OUTLIER_FLOOR
    is_outlier = np.abs(totals / np.median(totals) - 1) > limit
    if is_outlier.mean() > _MOST_OUTLIERS:
        return readings
    return np.asarray(readings[~is_outlier])


def estimate_light(readings: Floats, repeats: Floats, goal: Goal) -> LightEstimate:
    """Average a light's readings, and estimate how uncertain that leaves its misses.

    A few readings alone can agree by luck, so the scatter is at least that of `repeats`: many readings of one
    steady light.
    """
    mean = readings.mean(axis=0)
    steady = repeats.mean(axis=0)
    # Carry the meter's scatter over to this light: its gain noise by shape, and the rest by peak.
    gains = (repeats @ steady / (steady @ steady))[:, None]
    carried = gains * mean + (repeats - gains * steady) * mean.max() / steady.max()
    scatters = [goal.misses(batch).std(axis=0, ddof=1) for batch in (readings, carried) if len(batch) > 1]
    standard_errors = np.max(scatters, axis=0) / len(readings) ** 0.5
    return LightEstimate(mean, len(readings), goal.misses(mean[None])[0], standard_errors)


def describe_drift(before: Floats, after: Floats, goal: Goal) -> str:
    """Say what changed between two sets of readings of one light, beyond their noise. Return "" if nothing did."""
    misses_before = goal.misses(before)
    misses_after = goal.misses(after)
    change = misses_after.mean(axis=0) - misses_before.mean(axis=0)
    # From neighbouring readings, so that the drift itself does not count as noise.
    steps = np.vstack([np.diff(misses_before, axis=0), np.diff(misses_after, axis=0)])
    noise = np.sqrt(np.mean(steps**2, axis=0) / len(misses_before))
    excess = np.abs(change) - np.maximum(_STEADY, 2 * _GUARD_BAND * noise)
    worst = excess.argmax()
    if excess[worst] > 0:
        return f"{goal.names[worst]} moved by {change[worst] * goal.widths[worst]:+.2g}"
    return ""


def measured_values(estimate: LightEstimate, goal: Goal, partner: Floats) -> tuple[dict[str, float], dict[str, float]]:
    """Return the measured values and their uncertainties, in their own units. What is not held has none."""
    standard = metrics(GRID_NM, estimate.spectrum)
    headline = goal.values(estimate.spectrum[None], HEADLINE)[0]
    values = dict(zip(HEADLINE, headline.tolist(), strict=True))
    values["standard_rg"] = float(standard.rg)
    values["red_shift"] = float(standard.chroma_shift[0])
    values["tint_uv"] = float(np.linalg.norm(goal.target.tints(estimate.spectrum, partner)))
    uncertainties = estimate.uncertainties * goal.widths
    return values, dict(zip(goal.names, uncertainties.tolist(), strict=True))
