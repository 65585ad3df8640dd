"""Whether averaged readings show a light to be in tolerance, allowing for the meter's noise."""

from dataclasses import dataclass

import numpy as np

from labctl.light.metrics import metrics
from labctl.light.targets import HEADLINE, Goal
from labctl.spectrum import GRID_NM, Floats

_GUARD_BAND = 3  # standard errors that must fit between the measured value and the tolerance
NEAR = 0.7  # tolerances; beyond it, new drives are a better use of the meter than more averaging
_STRAY = 8  # median steps between the repeats
_LEAST_STRAY = 0.02
_STEADY = 0.5  # tolerances


@dataclass(frozen=True)
class Verdict:
    spectrum: Floats
    readings: int
    misses: Floats
    """By the goal's quantities, in tolerances."""
    uncertainties: Floats

    @property
    def precise(self) -> bool:
        return bool(self.uncertainties.max() < 1 / 3)

    @property
    def reach(self) -> Floats:
        """How far off the light may really be."""
        return np.asarray(np.abs(self.misses) + _GUARD_BAND * self.uncertainties)

    @property
    def passed(self) -> bool:
        return self.precise and bool(self.reach.max() <= 1)

    def is_within(self, near: float) -> bool:
        """Or so near that new drives would only chase the noise."""
        return bool((np.abs(self.misses) <= np.maximum(near, _GUARD_BAND * self.uncertainties)).all())

    @property
    def decided(self) -> bool:
        return self.passed or (self.precise and not self.is_within(NEAR))


def without_strays(readings: Floats, repeats: Floats) -> Floats:
    """Leave out the odd reading that is far beyond the meter's scatter. Many such are no accident, and stay."""
    totals, usual = readings.sum(axis=1), repeats.sum(axis=1)
    slack = _STRAY * np.median(np.abs(np.diff(usual))) / np.median(usual) + _LEAST_STRAY
    is_stray = np.abs(totals / np.median(totals) - 1) > slack
    return readings if is_stray.mean() > 0.34 else readings[~is_stray]


def judge(readings: Floats, repeats: Floats, goal: Goal) -> Verdict:
    """`repeats` are many readings of one steady light. A few readings alone can agree by luck."""
    mean, steady = readings.mean(axis=0), repeats.mean(axis=0)
    # Carry the meter's scatter over to this light: its gain noise by shape, and the rest by peak.
    gains = (repeats @ steady / (steady @ steady))[:, None]
    carried = gains * mean + (repeats - gains * steady) * mean.max() / steady.max()
    scatters = [goal.misses(batch).std(axis=0, ddof=1) for batch in (readings, carried) if len(batch) > 1]
    scatter = np.max(scatters, axis=0)
    return Verdict(mean, len(readings), goal.misses(mean[None])[0], scatter / len(readings) ** 0.5)


def unsteady(before: Floats, after: Floats, goal: Goal) -> str:
    """What changed between two sets of readings of one light, beyond their noise. Empty if nothing did."""
    first, last = (goal.misses(readings) for readings in (before, after))
    change = last.mean(axis=0) - first.mean(axis=0)
    # From neighbouring readings, so that the drift itself does not count as noise.
    noise = np.sqrt(np.mean(np.vstack([np.diff(first, axis=0), np.diff(last, axis=0)]) ** 2, axis=0) / len(first))
    excess = np.abs(change) - np.maximum(_STEADY, 2 * _GUARD_BAND * noise)
    worst = excess.argmax()
    return f"{goal.names[worst]} moved by {change[worst] * goal.widths[worst]:+.2g}" if excess[worst] > 0 else ""


def describe(verdict: Verdict, goal: Goal, partner: Floats) -> tuple[dict[str, float], dict[str, float]]:
    """The measured values and their uncertainties, in their own units. What is not held has none."""
    standard = metrics(GRID_NM, verdict.spectrum)
    values = dict(zip(HEADLINE, goal.values(verdict.spectrum[None], HEADLINE)[0].tolist(), strict=True))
    values |= {"standard_rg": float(standard.rg), "red_shift": float(standard.chroma_shift[0])}
    values["tint_uv"] = float(np.linalg.norm(goal.target.tints(verdict.spectrum, partner)))
    uncertainties = dict(zip(goal.names, (verdict.uncertainties * goal.widths).tolist(), strict=True))
    return values, uncertainties
