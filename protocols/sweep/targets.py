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

from ..tuning.loop import Loop

_BATCH = 10


async def designed(job: Job, planned: SweepPlanned, calibration: LampCalibration) -> SweepPlanned:
    lamp, solutions = await job.compute(calibration.lamp), list[reach.Solution]()
    for start in range(0, len(planned.targets), _BATCH):
        await job.progress(start, len(planned.targets), "designing")
        solutions += await job.compute(_solve, lamp, planned.targets[start : start + _BATCH], planned.tolerance)
    drives = [tuple(solution.drives.tolist()) for solution in solutions]
    return planned.model_copy(update={"drives": drives, "unreachable": [each.problem for each in solutions]})


def _solve(lamp: Lamp, targets: list[Target], tolerance: Tolerance) -> list[reach.Solution]:
    return [reach.solve(lamp, target.within(tolerance), HEADROOM) for target in targets]


@dataclass(frozen=True)
class TargetTuner:
    job: Job
    planned: SweepPlanned
    as_designed: Lamp
    loop: Loop

    @classmethod
    async def begin(cls, job: Job, planned: SweepPlanned, calibration: LampCalibration, room: Floats) -> Self:
        lamp = await job.compute(calibration.lamp)
        loop = Loop(job, planned.cabinet, replace(lamp, stray=room), planned.settle_s)
        await loop.measure_repeatability()
        return cls(job, planned, lamp, loop)

    async def tune(self, point: int) -> tuple[Drives, str]:
        """The drives, and why they miss the target if they do."""
        job, planned = self.job, self.planned
        goal = await job.compute(planned.targets[point].within, planned.tolerance)
        anchor = self.as_designed.spectrum(planned.drives[point])
        reached = await self.loop.reach(planned.names[point], goal, anchor, dark_drives(job.setup.rig))
        return reached.drives, reached.problem
