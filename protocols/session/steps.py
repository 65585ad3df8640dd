"""Plays one step of a session at a time: its light, its phases and its rating window."""

from typing import Any

from labctl.job import Job
from labctl.job.operator import PausedError
from labctl.job.simulation import Question
from labctl.job.stalls import STALL_S, Stall
from labctl.records.events import Event, Missed, Note, Phase, PhaseName, Progress, Prompt, Shown
from labctl.records.revisions import LedgerEntry, PlaceTaken
from labctl.study.schedule import Step

from .doubts import Doubts
from .presenter import SkippedError
from .session import Session
from .timeline import Timeline

UNSCHEDULED = -1
_WARNING_S = 10


class StepPlayer:
    def __init__(self, session: Session, job: Job, doubts: Doubts) -> None:
        self._session = session
        self._job = job
        self._doubts = doubts
        self._playlist = session.playlist
        self._lighting = session.lighting
        self._presenter = session.presenter
        self._settings = job.setup.study.session
        self.timeline = Timeline(job.clock)
        self._has_place = session.has_place
        self._open_trial = 0
        self._stall_cause = ""
        """What has spoiled the open trial, if anything has."""
        self._misses = 0

    def on_stall(self, stall: Stall) -> None:
        """Pause the session, and give up a trial that has no rating yet."""
        if not self._job.operator.attended:
            return
        self._job.operator.pause(stall.cause, since_s=stall.since_s)
        if self._open_trial not in self._playlist.ratings:
            self._stall_cause = stall.cause

    async def play(self, index: int, step: Step) -> None:
        """Play the next step, and move on unless a pause cut it short."""
        try:
            if step.trial:
                await self._trial(index, step)
            else:
                await self._hold(index, step)
            self._playlist.position += 1
            if self._playlist.is_over:  # this shows too whether the lamps lasted through the last trial
                await self.switch()
        except PausedError:  # the step is played again
            self.timeline.restart()
            if step.trial and self._stall_cause:
                await self._replace(step)
        except SkippedError:
            await self._skip_showing()

    async def put_in(self, step: Step) -> None:
        exhibit = next(each for each in self._job.setup.study.exhibits if each.name == step.exhibit)
        text = f"copy {step.test_copy} in the test cabinet, and copy {step.reference_copy} in the reference cabinet"
        if self._doubts.last_shown:  # the operator must not see a trial's light
            await self.switch()
        await self._job.fill_cabinets(exhibit, Prompt(text=f"Put in {step.exhibit!r}: {text}."))
        self.timeline.allow_for_operator()

    async def ask(self, text: str) -> None:
        await self._job.operator.ask(Prompt(text=text))
        self.timeline.allow_for_operator()

    async def wait_out(self, phase: PhaseName, duration_s: float) -> None:
        onset = await self.timeline.next(phase, duration_s, UNSCHEDULED)
        await self._job.responses.begin(onset, self.progress(phase.replace("_", "-"), duration_s))
        await self.timeline.finish()

    async def _hold(self, index: int, step: Step) -> None:
        """Play a step with the eyes open and one light throughout. A pause waits for its end."""
        job, timeline = self._job, self.timeline
        assert step.kind in ("adaptation", "exhibit", "preview", "break")
        await job.responses.begin(await timeline.next(step.kind, step.duration_s, index), self.progress())
        await self.switch(index)
        if step.kind == "exhibit":
            await self.put_in(step)
        if step.kind != "preview":
            await job.keep_dose()
            job.request_export()
            timeline.allow_for_operator()
        if step.kind == "break" and step.duration_s > 2 * _WARNING_S:
            await job.clock.sleep_until(timeline.due_s - _WARNING_S)
            job.responses.say("ready")
        await timeline.finish()
        if step.kind == "exhibit" and index > 1 and (check := self._settings.recovery_check.strip()):
            await self.ask(f"Recovery check. {check}")

    async def _trial(self, index: int, step: Step) -> None:
        """Play a trial. A pause cuts its rest or viewing short, but never a timed rating."""
        job, timeline, settings, playlist = self._job, self.timeline, self._settings, self._playlist
        self._open_trial = step.trial
        self._stall_cause = ""
        if not (self._presenter and self._presenter.showing == step.showing):
            self._clear()
            await self._lead_in(index, step)
        cue = await timeline.next(
            "rate", settings.rate_s, index, step.trial, self_paced=settings.self_paced, scale=step.scale
        )
        self._check_viewing_time(cue)
        colours = tuple(each.lab for each in self._presenter.samples_of(step)) if self._presenter else ()
        scale = job.setup.study.scale_named(step.scale)
        question = Question(step.exhibit, step.condition, scale, settings.rate_s, colours)
        try:
            await job.responses.collect(cue, question, timeline.due_s, job.operator.pause_wanted)
        finally:
            await self.take_place_if_due()
        job.stalls.look()
        if settings.self_paced:
            timeline.restart()
        if step.trial in playlist.ratings:
            self._misses = 0
            if self._stall_cause:
                await self._doubts.add([step.trial], "the computer stalled during the trial")
        elif settings.self_paced or self._stall_cause:
            raise PausedError
        else:
            await self._miss(step)

    def _check_viewing_time(self, cue: Phase) -> None:
        """Give up a trial whose stimulus was in view for much longer than planned, as when the disk hung."""
        self._job.stalls.look()
        over_s = (cue.actual_s - cue.planned_s) / self._job.clock.speed
        if over_s > STALL_S and not (self._stall_cause or cue.self_paced):
            self.on_stall(Stall(f"A viewing lasted {over_s:.0f} s too long.", cue.planned_s))
        if self._stall_cause:
            raise PausedError

    async def _lead_in(self, index: int, step: Step) -> None:
        """Play a trial up to its rating. The stimulus changes during the rest, or else before the first phase."""
        job, timeline, settings = self._job, self.timeline, self._settings
        if settings.phases[0] != "rest":
            await self._bring_on(index, step)
            timeline.allow_for_operator()
        for position, phase in enumerate(settings.phases[:-1]):
            onset = await timeline.next(phase, settings.duration_s(phase), index, step.trial)
            await job.responses.begin(onset, *([] if position else [self.progress()]))
            if (position, phase) == (0, "rest"):
                is_on_pad = self._presenter and self._presenter.on_pad  # where the eyes are open, and see it at once
                await job.operator.unless_paused(
                    timeline.due_s if is_on_pad else onset.actual_s + settings.switch_after_s
                )
                await self._bring_on(index, step)
            await job.operator.unless_paused(timeline.due_s)

    async def _bring_on(self, index: int, step: Step) -> None:
        if self._presenter:
            await self._presenter.present(step)
        await self.switch(index)
        if self._presenter:
            self.timeline.allow_for_operator()

    async def _replace(self, step: Step) -> None:
        """Close a trial that a stall has spoiled, and queue it next. A new number keeps their timings apart."""
        again = self._playlist.repeat([step])
        self._playlist.position += 1
        await self._job.emit(Missed(trial=step.trial), *again)

    async def _miss(self, step: Step) -> None:
        self._misses += 1
        if self._misses == self._settings.pause_after_misses:
            cause = f"{self._misses} trials in a row got no rating. Check the observer, and their pad or keys."
            self._job.operator.pause(cause)
            self._misses = 0
        events: list[Event] = [Missed(trial=step.trial)]
        if step.kind != "practice" and not step.again_of and not self._playlist.is_requeued(step):
            events.append(self._playlist.postpone(step))
        await self._job.emit(*events)

    async def _skip_showing(self) -> None:
        steps = self._playlist.rest_of_showing()
        note = Note(text=f"The operator skipped {steps[0].condition}.")
        await self._job.emit(note, *(Missed(trial=step.trial) for step in steps))
        self._playlist.position += len(steps)
        self.timeline.restart()

    async def take_place_if_due(self) -> None:
        """Take a place in the design with the first scored rating. A pilot takes none, and so freezes nothing."""
        job, scheduled = self._job, self._session.scheduled
        if self._has_place or not (scheduled.visit and self._playlist.has_scored_rating):
            return
        self._has_place = True
        ids: dict[str, Any] = dict(self._lighting.ids)
        entries: list[LedgerEntry] = []
        if self._presenter:
            ids["stimuli_id"] = self._presenter.stimuli.id
            if not scheduled.place:
                entries.append(self._presenter.stimuli)
        await job.keep(*entries, PlaceTaken(stamp=job.ledger.stamp, run_number=job.number, **ids))

    def _clear(self) -> None:
        if self._presenter:
            self._presenter.clear()

    async def switch(self, index: int = UNSCHEDULED) -> None:
        """Change to a step's lights, or else to the adaptation light and a blank pad."""
        job, began_s, lighting = self._job, self._job.clock.now_s(), self._lighting
        step = self._playlist.steps[index] if index != UNSCHEDULED else None
        if not (step and step.trial):
            self._clear()
        if lighting.lights and not await job.apparatus.show(lighting.drives(step), fallback=lighting.drives(None)):
            self._clear()
            if job.operator.attended:
                job.operator.pause("A lamp was lost, and is back.", since_s=began_s)
            if step:
                raise PausedError
        await job.emit(
            Shown(step=index, measurements={each.cabinet: each.measurement_id for each in lighting.of(step)})
        )
        self._doubts.last_shown = step if step and step.trial else None

    def progress(self, label: str = "", unscheduled_s: float = 0) -> Progress:
        """Say how far the session is. It never names the condition or a hidden trial, so the operator stays blind."""
        playlist = self._playlist
        if not label:
            step = playlist.step
            label = f"block {step.block}" if step.block else step.kind
            if step.exhibit:
                label = f"{step.exhibit}: {label}"
        remaining_s = playlist.remaining_s() + unscheduled_s
        return Progress(done=playlist.position, total=len(playlist.order), label=label, remaining_s=remaining_s)
