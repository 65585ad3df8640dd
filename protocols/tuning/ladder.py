"""Tuning a ladder: each step is found from the tuned standard, and measured against it.

The steps are far smaller than a lamp's drift over one tuning. So every reading of a step lies between two of the
standard, and only its difference from their mean is kept. A step's spectrum is the tuned standard's plus that.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from labctl.instruments import Drives
from labctl.job import Job
from labctl.light.axes import LUX, Standard, no_offset
from labctl.light.feedback import Drift
from labctl.light.ladder import LadderGoals
from labctl.light.ladder_design import best_rounding
from labctl.light.lamp import Lamp
from labctl.light.moving import as_measured, least_change
from labctl.light.targets import Goal, departures
from labctl.records.events import StoredLight, TunedLight
from labctl.records.showing import steps_by_ladder
from labctl.spectrum import Floats, Ints

from ..settings import TuneSettings
from .confirmation import LightEstimate, estimate_light, measured_values, without_outliers
from .loop import TuningLoop

_FEWEST_COMPARISONS = 3
_SHARE_OF_ROUNDING_KEPT = 0.5  # so that a step is like its neighbour, and not only like its own ideal
_NEAR = 0.8  # tolerances; a step that is farther off is worth other drives
_FAILED_BEYOND = 2  # tolerances, each of which is about half the study's at most


class LadderTuner:
    """Tunes one ladder's steps, from the smallest to the largest. The meter must be in the standard's cabinet."""

    def __init__(self, job: Job, loop: TuningLoop, standard: TunedLight, steps: Sequence[StoredLight]) -> None:
        self._job = job
        self._loop = loop
        self._standard = standard
        self._settings = job.setup.study.table("tune", TuneSettings)
        levels = tuple(step.level for step in steps)
        self._goals = LadderGoals(
            Standard(standard.target, standard.irradiance), steps[0].axis, levels, job.setup.study.tolerance
        )
        self._drift = Drift.unknown(loop.lamp.channels)
        self._last = (np.array(standard.drives), standard.irradiance)
        """The drives that were last measured, and their light. The lamp's model is made exact there."""
        self._last_of_standard: Floats | None = None
        self._below = standard
        """The step before the next."""
        self._rounding: Floats = np.zeros_like(standard.irradiance)
        """How that step's spectrum differs from its ideal."""

    async def tune(self, aim: StoredLight) -> TunedLight:
        """Tune the next step."""
        job = self._job
        standard = self._standard
        goal, shares, ideal = await job.compute(_ideal_step, self._loop.lamp, standard, self._goals, aim.level)
        tried = await self._search(aim.name, goal, shares, ideal + _SHARE_OF_ROUNDING_KEPT * self._rounding)
        drives = min(tried, key=lambda each: np.abs(tried[each].misses).max())
        # Afresh, since the best of several readings has been lucky.
        estimate = await self._average(f"confirm {aim.name}", drives, goal, ideal, _is_confirmed)
        values, uncertainties = await job.compute(_measured_values, estimate, goal, self._goals)
        step = TunedLight(
            **aim.model_dump(include=StoredLight.model_fields.keys() - {"drives", "irradiance"}),
            drives=drives,
            irradiance=estimate.spectrum,
            measurement_id=f"{job.name}/{aim.cabinet}/{aim.name}",
            problem=_noise_problem(estimate, goal)
            or _order_problem(aim, values["level"], self._below)
            or _miss_problem(estimate, goal),
            readings=sum(each.readings for each in tried.values()),
            confirmations=estimate.readings,
            values=values,
            uncertainties=uncertainties,
        )
        self._below = step
        self._rounding = step.irradiance - ideal
        return step

    async def _search(self, name: str, goal: Goal, shares: Floats, ideal: Floats) -> dict[Drives, LightEstimate]:
        """Try drives until some are near the goal, or none are new. Return what each gave."""
        job = self._job
        lamp = self._loop.lamp
        tried: dict[Drives, LightEstimate] = {}
        for _ in range(self._settings.attempts):
            self._drift, drives = await job.compute(_propose, lamp, self._drift, self._last, goal, shares, ideal)
            if drives in tried:
                break
            estimate = await self._average(f"search {name}", drives, goal, ideal, _is_judged)
            tried[drives] = estimate
            self._last = (np.array(drives), estimate.spectrum)
            if np.abs(estimate.misses).max() <= _NEAR or not _is_judged(estimate):
                break
        return tried

    async def _average(
        self, purpose: str, drives: Drives, goal: Goal, expected: Floats, is_enough: Callable[[LightEstimate], bool]
    ) -> LightEstimate:
        """Compare a step with the standard until the mean of those comparisons is enough, or there are too many."""
        repeats = self._loop.repeats
        steady = repeats.mean(axis=0)
        repeats = steady + 2**0.5 * (repeats - steady)  # a difference has the noise of both lights
        spectra = []
        while True:
            spectra.append(self._standard.irradiance + await self._difference(purpose, drives, expected))
            kept = without_outliers(np.array(spectra), repeats)
            estimate = await self._job.compute(estimate_light, kept, repeats, goal)
            if is_enough(estimate) or len(spectra) >= self._settings.most_confirmations:
                return estimate

    async def _difference(self, purpose: str, drives: Drives, expected: Floats) -> Floats:
        """Read a step between two readings of the standard. Its difference from their mean has no steady drift."""
        before = self._last_of_standard
        if before is None:
            before = await self._read_standard()
        step = await self._read(purpose, drives, expected)
        self._last_of_standard = await self._read_standard()
        return step - (before + self._last_of_standard) / 2

    async def _read_standard(self) -> Floats:
        return await self._read(f"standard {self._standard.name}", self._standard.drives, self._standard.irradiance)

    async def _read(self, purpose: str, drives: Drives, expected: Floats) -> Floats:
        await self._job.show({self._standard.cabinet: drives})
        spectrum, _ = await self._loop.read_like(expected, purpose)
        return spectrum


def _is_judged(estimate: LightEstimate) -> bool:
    """Tell whether a search knows enough of some drives: where they are, or that they are clearly off."""
    return estimate.is_precise or not estimate.is_within(_NEAR)


def _is_confirmed(estimate: LightEstimate) -> bool:
    return estimate.is_precise and estimate.readings >= _FEWEST_COMPARISONS


def _ideal_step(lamp: Lamp, standard: TunedLight, goals: LadderGoals, level: float) -> tuple[Goal, Floats, Floats]:
    """Give a step's goal, and the shares and the spectrum that would meet it if drives were not whole."""
    goal = goals.goal(goals.levels.index(level))
    return goal, *least_change(as_measured(lamp, standard.drives, standard.irradiance), goal, standard.drives)


def _propose(
    calibrated: Lamp, drift: Drift, last: tuple[Ints, Floats], goal: Goal, shares: Floats, ideal: Floats
) -> tuple[Drift, Drives]:
    """Learn from the last light that was measured, and choose the next drives to try."""
    drives, measured = last
    drift = drift.after(calibrated, drives, measured)
    lamp = drift.applied_to(calibrated, drives.astype(float))
    lamp = lamp.with_stray(measured - lamp.spectrum(drives))
    return drift, tuple(best_rounding(lamp, goal, shares, ideal).tolist())


def _measured_values(
    estimate: LightEstimate, goal: Goal, goals: LadderGoals
) -> tuple[dict[str, float], dict[str, float]]:
    """Give a step's measured values and their uncertainties, with its level."""
    standard = goals.standard
    values, uncertainties = measured_values(estimate, goal, standard.spectrum)
    values["level"] = standard.offsets(estimate.spectrum, [goals.axis]).item()
    uncertainties["level"] = uncertainties[goals.axis]
    if goals.axis == LUX:
        uncertainties["level"] *= values["level"] / values[LUX]
    return values, uncertainties


def _noise_problem(estimate: LightEstimate, goal: Goal) -> str:
    """Say if the meter cannot tell a step from its neighbours."""
    if not estimate.is_precise:
        return (
            f"{estimate.readings} comparisons with its standard leave {goal.names[estimate.uncertainties.argmax()]} "
            "too uncertain for steps so fine. Lower procedure.steps, or raise tune.most_confirmations, in study.toml."
        )
    return ""


def _miss_problem(estimate: LightEstimate, goal: Goal) -> str:
    """Say if a step is too far from its goal, along the axis or in anything else."""
    worst = np.abs(estimate.misses).argmax()
    if abs(estimate.misses[worst]) > _FAILED_BEYOND:
        return (
            f"{goal.names[worst]} is off by {estimate.misses[worst] * goal.widths[worst]:+.2g}, which is too much for "
            "a step so fine. Calibrate again, put a neutral filter on the lamp, or lower procedure.steps in study.toml."
        )
    return ""


def _order_problem(aim: StoredLight, level: float, below: TunedLight) -> str:
    """Say if a step, as measured, is not beyond the one before it."""
    unchanged = no_offset(aim.axis)
    level_below = below.values.get("level", unchanged)
    if (level - level_below) * (aim.level - unchanged) > 0:
        return ""
    return (
        f"it measures {level:.4g} in {aim.axis}, which is not beyond the {level_below:.4g} of {below.name}, so the "
        "ladder is out of order. Run `labctl tune` again, or lower procedure.steps in study.toml."
    )


def summarise_ladders(lights: Sequence[TunedLight]) -> list[dict[str, Any]]:
    """Describe each tuned ladder as it was measured."""
    spectra = {light.name: light.irradiance for light in lights}
    summaries = []
    for (condition, axis), steps in steps_by_ladder(lights).items():
        in_order = [spectra[condition], *(step.irradiance for step in steps)]
        changes = [np.linalg.norm(departures(later, earlier)) for earlier, later in pairwise(in_order)]
        summaries.append(
            {
                "condition": condition,
                "axis": axis,
                "levels": [step.values["level"] for step in steps],
                "passed": sum(not step.problem for step in steps),
                "largest_spectral_change": float(max(changes)),
            }
        )
    return summaries
