"""What is before the observer: a step's stimulus, or the light that they adapt to between stimuli."""

from labctl.job import Job
from labctl.job.apparatus import DrivesByCabinet
from labctl.job.operator import PausedError
from labctl.job.simulation import SeenLight, Viewing
from labctl.records.events import START, Adjusted, Shown, Switched, TunedLight
from labctl.records.showing import from_the_left
from labctl.study.session_settings import ADAPT_AGAIN_S
from labctl.study.steps import Step
from labctl.trials.questions import ONE_SCALE

from .doubts import Doubts
from .session import Session

UNSCHEDULED = -1
"""In place of a step's index, for a light or a phase that is not in the schedule."""
_BLANK = 0
"""In place of an interval."""


class View:
    """Changes the lamps and the pad, and records each change."""

    def __init__(self, session: Session, job: Job, doubts: Doubts) -> None:
        self._job = job
        self._doubts = doubts
        self._playlist = session.playlist
        self._presenter = session.presenter
        self._lighting = session.lighting
        self._study = job.setup.study
        self.showing = 0
        """The one whose questions may be asked without showing it again."""
        self._lights: list[TunedLight] = []
        self._white_since_s = job.clock.now_s()
        self._seen: list[SeenLight] = []

    async def show_stimulus(self, index: int, interval: int = 1) -> None:
        """Show a step's stimulus, or one interval of it."""
        step = self._playlist.steps[index]
        await self._presenter.present(self._job, step)
        grid = self._presenter.grid(step)
        start = grid.setting_at(step.start) if grid else None
        await self._switch(index, self._presenter.lights(step, interval), interval, start.drives if start else None)
        self._doubts.last_shown = step if step.trial else None
        if start:
            await self._job.emit(Adjusted(trial=step.trial, by=(0,) * len(step.start), source=START, setting=start))

    async def move(self, drives: DrivesByCabinet) -> None:
        """Change an adjusted light, and wait for no settling. If a lamp was lost, the trial starts again."""
        job = self._job
        began_s = job.clock.now_s()
        if not await job.apparatus.set_lamps(drives, self._lighting.drives(self._lighting.standby)):
            await job.emit(Switched(drives=job.lamps.drives))
            self._after_lost_lamp(began_s)
            raise PausedError

    async def show_blank(self, index: int) -> None:
        """Show what comes before and after each light of a sequence."""
        await self._switch(index, self._between_stimuli(), _BLANK)
        self._doubts.last_shown = None

    async def show_nothing(self, index: int = UNSCHEDULED) -> None:
        """Show no stimulus, as in a pause or while the operator is at the cabinets."""
        await self._rest(index, self._between_stimuli())

    async def show_adaptation(self, index: int = UNSCHEDULED) -> None:
        """Show the light that the observer adapts to."""
        upcoming = self._playlist.next_trial() if self._study.trial.adapt_to == "condition" else None
        if upcoming and self._study.procedure.has_ladders:  # the standard, whichever interval it is in
            upcoming = upcoming.model_copy(update={"swapped": True})
        await self._rest(index, self._presenter.lights(upcoming, 1) if upcoming else self._between_stimuli())

    async def show_standby(self) -> None:
        """Light the lamps to warm them, with no observer there."""
        await self._rest(UNSCHEDULED, self._lighting.standby)

    def take_down(self) -> None:
        """Take the stimulus as out of view, and blank the pad."""
        self.showing = 0
        self._seen = []
        self._job.responses.pad_display.clear()

    def adaptation_needed_s(self) -> float:
        """Give the time to adapt to the light in view. One alone needs less, if its white has been there as long."""
        adapt_s = self._study.session.adapt_s
        is_adapted = self._job.clock.now_s() - self._white_since_s > adapt_s
        if is_adapted and self._study.trial.show == "single":
            return min(adapt_s, ADAPT_AGAIN_S)
        return adapt_s

    def let_observer_look(self, *, afresh: bool = False) -> None:
        """Note the true light of each cabinet, if a simulated observer is looking. `afresh` forgets the last."""
        if afresh:
            self._seen = []
        if observer := self._job.responses.simulated_observer:
            seen = [SeenLight(light.corrects or light.name, observer.look(light.cabinet)) for light in self._lights]
            self._seen += from_the_left(seen, self._job.setup.rig.left_cabinet)

    def viewing(self, step: Step) -> Viewing:
        """Describe what the observer has seen of a step, and is asked."""
        return Viewing(
            exhibit=step.exhibit,
            condition=step.condition,
            question=self._study.questions[step.scale],
            window_s=self._study.session.rate_s,
            lights=tuple(self._seen),
            samples=tuple(self._presenter.samples(step)),
            options=tuple(self._presenter.options(step)),
            question_name=step.scale or ONE_SCALE,
            vary=self._study.procedure.vary,
        )

    def _between_stimuli(self) -> list[TunedLight]:
        return [] if self._study.trial.adapt_to == "dark" else self._lighting.standby

    async def _rest(self, index: int, lights: list[TunedLight]) -> None:
        self.take_down()
        await self._switch(index, lights)
        self._doubts.last_shown = None

    async def _switch(
        self, index: int, lights: list[TunedLight], interval: int = 1, drives: DrivesByCabinet | None = None
    ) -> None:
        """Set the lamps, and record it. A lamp that was lost comes back at standby, and a step then starts again.

        `drives` take the place of the lights' own, for a light that is predicted from them.
        """
        job = self._job
        lighting = self._lighting
        began_s = job.clock.now_s()
        if lighting.lights and not await job.apparatus.show(
            drives or lighting.drives(lights), lighting.drives(lighting.standby)
        ):
            self._after_lost_lamp(began_s)
            lights = lighting.standby
            if index != UNSCHEDULED:
                raise PausedError
        self._note_lights(lights)
        measurements = {light.cabinet: light.measurement_id for light in lights}
        await job.emit(Shown(step=index, measurements=measurements, interval=interval))

    def _after_lost_lamp(self, since_s: float) -> None:
        self.take_down()
        self._note_lights(self._lighting.standby)
        if self._job.operator.attended:
            self._job.operator.pause("A lamp was lost, and is back.", since_s=since_s)

    def _note_lights(self, lights: list[TunedLight]) -> None:
        whites = [light.target.white_and_lux for light in lights]
        if whites != [light.target.white_and_lux for light in self._lights]:
            self._white_since_s = self._job.clock.now_s()
        self._lights = lights
