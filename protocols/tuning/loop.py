"""The closed loop around one lamp: propose drives, read the meter, learn from it, and confirm.

Each attempt at a light goes through these steps:

    propose  Find drives on the lamp's model, corrected by the drift that is known so far.
    search   Show them, take a reading, and update the drift. A reading far from the goal begins the next attempt.
    confirm  Average fresh readings until the light has passed, or clearly has not.

The search ends when a confirmation is good enough, when the meter is too noisy to confirm any light, or after the
last attempt, which is always confirmed. The result is the best attempt that passed, or else the last.
"""

from dataclasses import dataclass

import numpy as np

from labctl.errors import LabError
from labctl.instruments import CabinetName, Drives
from labctl.job import Job
from labctl.light import reach
from labctl.light.design import HEADROOM, MARGIN
from labctl.light.feedback import Drift, propose
from labctl.light.lamp import Lamp
from labctl.light.targets import Goal
from labctl.spectrum import Floats, Ints

from ..settings import TuneSettings
from .confirmation import NEAR, LightEstimate, describe_drift, estimate_light, without_outliers

_REPEATABILITY_READINGS = 12
_MOST_SEARCH_READINGS = 3
_FEWEST_CONFIRMATIONS = 3

# Shares of the total power that is expected.
_SURPRISING_DIFFERENCE = 0.08
_LEAST_SHARE_SEEN = 0.1


@dataclass(frozen=True)
class TuningResult:
    """The drives that one light was tuned to, what was measured there, and why it failed if it did."""

    drives: Drives
    estimate: LightEstimate
    search_readings: int
    confirmations: int
    problem: str


class TuningLoop:
    """The tuning of one lamp. What it learns of the lamp's drift from one light helps with the next."""

    def __init__(self, job: Job, cabinet: CabinetName, lamp: Lamp, settle_s: float = 0) -> None:
        self.lamp = lamp
        self._job = job
        self._cabinet = cabinet
        self._settle_s = settle_s
        self._settings = job.setup.study.table("tune", TuneSettings)
        self._drift = Drift.unknown(lamp.channels)
        self.repeats = np.zeros(0)
        """Many readings of one steady light, which show the meter's scatter."""

    async def measure_repeatability(self) -> None:
        """Learn the meter's scatter from repeated readings of whatever light is on."""
        self.repeats = await self._read_repeats("repeatability")

    async def _read_repeats(self, purpose: str) -> Floats:
        readings = np.array([await self._job.measure(self._cabinet, purpose) for _ in range(_REPEATABILITY_READINGS)])
        return without_outliers(readings, readings)

    async def check_steady(self, goal: Goal) -> None:
        """Check that the light of `measure_repeatability`, which must be on again, has not changed since.

        A lamp that is still warming passes every light, and then drifts from them all.
        """
        readings = await self._read_repeats("steadiness")
        moved = await self._job.compute(describe_drift, self.repeats, readings, goal)
        if moved:
            raise LabError(
                f"The {self._cabinet} cabinet's light did not hold still during tuning: {moved}. Raise warm_up_s in "
                "rig.toml, keep the room's light constant, and run `labctl tune` again."
            )

    async def guess(self, goal: Goal, anchor: Floats) -> Drives:
        """Propose drives from what is known so far, without a reading."""
        drives = await self._job.compute(propose, self.lamp, self._drift, goal, anchor, None)
        return tuple(drives.tolist())

    async def tune(
        self,
        name: str,
        goal: Goal,
        anchor: Floats,
        beside: dict[CabinetName, Drives],
        leaked: Floats | float = 0,
        near: float = NEAR,
    ) -> TuningResult:
        """Meet the goal with a spectrum like the anchor. The search goes on while a miss is over `near` tolerances.

        `beside` is what the other cabinet shows meanwhile, and `leaked` how much of that arrives in this one.
        """
        job = self._job
        lamp = self.lamp.with_stray(leaked)
        previous: tuple[Ints, Floats] | None = None
        passes: list[tuple[Ints, LightEstimate]] = []
        search_readings = 0
        confirmations = 0
        for attempt in range(1, self._settings.attempts + 1):
            drives = await job.compute(propose, lamp, self._drift, goal, anchor, previous)
            is_final = attempt == self._settings.attempts
            is_stuck = previous is not None and np.array_equal(drives, previous[0])
            await job.show(beside | {self._cabinet: tuple(drives.tolist())})
            await job.wait(self._settle_s)

            spectrum, reading_count = await self.read_like(anchor, f"search {name}")
            search_readings += reading_count
            self._drift = await job.compute(self._drift.after, lamp, drives, spectrum)
            first_estimate = await job.compute(estimate_light, spectrum[None], self.repeats, goal)

            if first_estimate.is_within(near) or is_stuck or is_final:
                estimate = await self._confirm(name, goal)
                spectrum = estimate.spectrum
                confirmations += estimate.readings
                if estimate.passed:
                    passes.append((drives, estimate))
                if _ends_search(estimate, near, is_stuck):
                    break
            previous = (drives, spectrum)

        problem = ""
        if passes:
            drives, estimate = min(passes, key=lambda passed: passed[1].miss_bounds.max())
        else:
            problem = await job.compute(_explain_failure, lamp, self._drift, drives, goal, estimate)
        return TuningResult(tuple(drives.tolist()), estimate, search_readings, confirmations, problem)

    async def read_like(self, anchor: Floats, purpose: str) -> tuple[Floats, int]:
        """Return a reading to learn from, and how many were taken.

        An outlier would mislead the drift, so a reading is repeated if it is unlike the anchor and all before it.
        """
        readings: list[Floats] = []
        for _ in range(_MOST_SEARCH_READINGS):
            spectrum = await self._job.measure(self._cabinet, purpose)
            is_surprising = all(_differ(spectrum, other) for other in (anchor, *readings))
            readings.append(spectrum)
            if not is_surprising:
                break
        if not spectrum.sum() > _LEAST_SHARE_SEEN * anchor.sum():
            raise LabError(
                f"The meter reads under a tenth of the light expected ({purpose}). Check it and the "
                f"{self._cabinet} lamp, and that the calibration is this lamp's, in W/(m2 nm)."
            )
        return spectrum, len(readings)

    async def _confirm(self, name: str, goal: Goal) -> LightEstimate:
        """Average fresh readings until they decide. The one that ended the search may have been lucky."""
        readings = []
        while True:
            readings.append(await self._job.measure(self._cabinet, f"confirm {name}"))
            kept = without_outliers(np.array(readings), self.repeats)
            is_last = len(readings) >= self._settings.most_confirmations
            if len(kept) >= _FEWEST_CONFIRMATIONS or is_last:
                estimate = await self._job.compute(estimate_light, kept, self.repeats, goal)
                if estimate.is_decided or is_last:
                    return estimate


def _differ(first: Floats, second: Floats) -> bool:
    return bool(abs(first.sum() - second.sum()) > _SURPRISING_DIFFERENCE * second.sum())


def _ends_search(confirmed: LightEstimate, near: float, is_stuck: bool) -> bool:
    """Tell whether other drives could do no good. A light that must be nearer than usual goes on after a bare pass."""
    if not confirmed.is_precise:
        return True
    return confirmed.passed and (near == NEAR or is_stuck or confirmed.is_within(near))


def _explain_failure(lamp: Lamp, drift: Drift, drives: Ints, goal: Goal, estimate: LightEstimate) -> str:
    """Say which quantity kept a light from passing, and what to do about it."""
    if not estimate.is_precise:
        return (
            f"{estimate.readings} readings leave {goal.names[estimate.uncertainties.argmax()]} too uncertain. Steady "
            "the meter and the room's light, or raise tune.most_confirmations in study.toml."
        )
    worst = estimate.miss_bounds.argmax()
    centre = goal.centres[worst]
    width = goal.widths[worst]
    drifted_lamp = drift.applied_to(lamp, drives.astype(float))
    solution = reach.solve(drifted_lamp, goal, HEADROOM, MARGIN / 2)
    advice = solution.cure or "Calibrate again, or change the target or [tolerance] in study.toml."
    return (
        f"{goal.names[worst]} measures {centre + estimate.misses[worst] * width:.5g}, and must surely lie within "
        f"{centre - width:.5g} to {centre + width:.5g}. {advice}"
    )
