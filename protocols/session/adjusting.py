"""The light that an observer is adjusting."""

from collections.abc import Sequence
from dataclasses import replace

from labctl.job import Job
from labctl.job.simulation import Viewing
from labctl.records.events import Adjusted, AdjustedLight, Switched
from labctl.records.grids import Grid
from labctl.records.showing import from_the_left
from labctl.study.steps import Step

from .view import View


class LightOnGrid:
    """One trial's light, from its start. A step is a look-up in its grid."""

    def __init__(self, job: Job, view: View, grid: Grid, step: Step) -> None:
        self._job = job
        self._view = view
        self._grid = grid
        self._step = step
        self._moved: tuple[int, ...] = ()
        self.setting: AdjustedLight = grid.setting_at(step.start)

    async def move(self, steps: Sequence[int], source: str) -> None:
        """Set the lamps, and record the step. At an end of the range the light stays, and all else is the same."""
        before = self.setting.position
        setting = self._grid.setting_at([place + step for place, step in zip(before, steps, strict=True)])
        await self._view.move(setting.drives)
        self.setting = setting
        self._moved = tuple(now - then for now, then in zip(setting.position, before, strict=True))
        adjusted = Adjusted(trial=self._step.trial, by=tuple(steps), source=source, setting=setting)
        await self._job.emit(Switched(drives=self._job.lamps.drives), adjusted)

    async def viewing(self) -> Viewing:
        """Wait until the light is steady, and describe it to a simulated observer."""
        job = self._job
        await job.wait(job.lamps.settle_s)
        self._view.let_observer_look(afresh=True)
        cabinets = from_the_left(job.setup.study.cabinets, job.setup.rig.left_cabinet)
        return replace(self._view.viewing(self._step), adjusted=cabinets.index(self._grid.cabinet), moved=self._moved)
