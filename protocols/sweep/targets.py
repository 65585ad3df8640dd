"""A sweep over targets: each is designed on the calibration, and then tuned by measurement."""

from dataclasses import dataclass, replace
from typing import Self

from labctl.instruments import Drives
from labctl.job import Job
from labctl.job.lamps import dark_drives
from labctl.light import reach
from labctl.light.design import HEADROOM
from labctl.light.lamp import Lamp
from labctl.light.targets import Target, Tolerance
from labctl.records.events import SweepPlanned
from labctl.records.revisions import LampCalibration
from labctl.spectrum import Floats

from ..tuning.loop import TuningLoop

_TARGETS_PER_BATCH = 10


async def design_targets(job: Job, planned: SweepPlanned, calibration: LampCalibration) -> SweepPlanned:
    """Return the plan with drives for each target, and the reason for each that is out of reach."""
    lamp = await job.compute(calibration.lamp)
    solutions: list[reach.Solution] = []
    for start in range(0, len(planned.targets), _TARGETS_PER_BATCH):
        await job.progress(start, len(planned.targets), "designing")
        batch = planned.targets[start : start + _TARGETS_PER_BATCH]
        solutions += await job.compute(_solve, lamp, batch, planned.tolerance)
    drives = [tuple(solution.drives.tolist()) for solution in solutions]
    problems = [solution.problem for solution in solutions]
    return planned.model_copy(update={"drives": drives, "unreachable": problems})


def _solve(lamp: Lamp, targets: list[Target], tolerance: Tolerance) -> list[reach.Solution]:
    return [reach.solve(lamp, target.within(tolerance), HEADROOM) for target in targets]


@dataclass(frozen=True)
class TargetTuner:
    """The tuning of a sweep's targets, each towards the spectrum that was designed for it."""

    job: Job
    planned: SweepPlanned
    calibrated_lamp: Lamp
    loop: TuningLoop

    @classmethod
    async def begin(cls, job: Job, planned: SweepPlanned, calibration: LampCalibration, room: Floats) -> Self:
        """Make one for today's room light, and learn the meter's scatter from the light that is on."""
        lamp = await job.compute(calibration.lamp)
        loop = TuningLoop(job, planned.cabinet, replace(lamp, stray=room), planned.settle_s)
        await loop.measure_repeatability()
        return cls(job, planned, lamp, loop)

    async def tune(self, point: int) -> tuple[Drives, str]:
        """Tune one point. Return its drives, and why they miss the target if they do."""
        planned = self.planned
        goal = await self.job.compute(planned.targets[point].within, planned.tolerance)
        anchor = self.calibrated_lamp.spectrum(planned.drives[point])
        result = await self.loop.tune(planned.names[point], goal, anchor, dark_drives(self.job.setup.rig))
        return result.drives, result.problem
