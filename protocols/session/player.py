"""Plays a session's steps, and carries on after a pause or a break-off."""

import shutil
from dataclasses import dataclass
from functools import partial
from typing import Any

from labctl.apparatus import Fallback
from labctl.desk import PausedError
from labctl.job import Job
from labctl.records.amendments import amend, doubt
from labctl.records.events import (
    DriftChecked,
    Gap,
    LightsPinned,
    Missed,
    Note,
    PhaseName,
    Progress,
    Prompt,
    Ready,
    Scheduled,
    Shown,
    StimuliPinned,
)
from labctl.records.playlist import Playlist
from labctl.records.revisions import PlaceTaken
from labctl.roles import Question
from labctl.study.schedule import Step

from ..meter import room_prompt
from .break_off import BreakOff
from .drift_check import check_drift, flags
from .lighting import Lighting
from .presenter import Presenter, SkippedError
from .sound_check import check_sound
from .timeline import Timeline

LEAST_FREE_MB = 100
_UNSCHEDULED = -1
_WARNING_S = 10
_REHEARSAL = "This is a REHEARSAL: rig.toml is simulated, so a real study will leave these ratings out. "
_CARD = "Take every exhibit out, and put the neutral grey card (L* 50) in both cabinets."


@dataclass
class Player:
    lighting: Lighting
    presenter: Presenter | None
    """In a study of samples."""
    scheduled: Scheduled
    playlist: Playlist
    has_place: bool = False
    broke_off: BreakOff | None = None
    _last_shown: Step | None = None
    _misses: int = 0

    async def run(self, job: Job) -> dict[str, Any]:
        self._job, self._study, self._timeline = job, job.setup.study, Timeline(job.clock)
        playlist, earlier, lights = self.playlist, self.broke_off or BreakOff.never(), self.lighting.lights
        self.lighting.check(job)
        job.booth.ratings = playlist.ratings
        job.desk.open_session(partial(amend, playlist))
        opening = self._gap("break-off", earlier.observed_until_s) if self.broke_off else self.scheduled
        if self.presenter:
            self.presenter.open(job)
            await job.emit(StimuliPinned(**self.presenter.stimuli.model_dump(include={"samples", "conditions"})))
        await job.emit(*[LightsPinned(lights=lights)] * bool(lights), opening)
        await job.sync()
        await self._take_place_if_due()
        if earlier.doubted_step is not None:
            self._last_shown = playlist.steps[earlier.doubted_step]
            await self._doubt_last_rating()
        checked, was_over = [*earlier.checks], playlist.is_over
        if not was_over:
            checked += await self._begin(earlier)
        while not playlist.is_over:
            if cause := self._reason_to_pause():
                await self._pause(cause)
                continue
            try:
                await (self._trial if playlist.step.trial else self._hold)(playlist.index, playlist.step)
                playlist.position += 1
                if playlist.is_over:  # this shows too whether the lamps lasted through the last trial
                    await self._switch()
            except PausedError:  # the step is played again
                self._timeline.restart()
            except SkippedError:
                await self._skip_showing()
        job.booth.say("" if was_over else "end")
        if lights and self._study.session.measured_check and not any(each.when == "after" for each in checked):
            await job.fill_cabinets(
                None, Prompt(text="The observer is done. Take every exhibit out, for a last check.")
            )
            if was_over:
                await self._warm_up(earlier)
            checked += await check_drift(job, lights, "after")
        await job.progress(len(playlist.order), len(playlist.order), "finished")
        while job.write_failure:
            await self._pause(job.write_failure)
        about = {"run": job.name, "simulated": job.setup.rig.simulated, "pilot": not self.scheduled.visit}
        return about | playlist.counts() | {"drift": flags(checked)}

    def _gap(self, cause: str, since_s: float) -> Gap:
        step = _UNSCHEDULED if self.playlist.is_over else self.playlist.index
        return Gap(cause=cause, duration_s=self._job.clock.now_s() - since_s, step=step)

    async def _begin(self, earlier: BreakOff) -> list[DriftChecked]:
        job, plan, checked = self._job, self._study.session, list[DriftChecked]()
        await job.emit(self._progress("getting ready"))
        await check_sound(job)
        await self._ask_for_card(room_prompt(job.setup.rig))
        if lights := self.lighting.lights:
            await self._warm_up(earlier)
            if plan.measured_check and job.clock.now_s() - earlier.lit_until_s > plan.readapt_after_s:
                checked = await check_drift(job, lights, "before")
        await job.emit(Ready())
        first = (
            "Take the meter away, and put the grey cards back. " if checked else "The lamps are warm. " * bool(lights)
        )
        # On the pad, a simulated rig looks just like a real one.
        first += _REHEARSAL * bool(self.presenter and self.presenter.on_pad and job.setup.rig.simulated)
        await self._ask(f"{first}Bring the observer to the viewing spot.")
        self._timeline.restart()
        if self.playlist.position:
            await self._carry_on(readapt=job.clock.now_s() - earlier.observed_until_s > plan.readapt_after_s)
        return checked

    async def _ask_for_card(self, *more: str) -> None:
        prompt = Prompt(text=" ".join([self.presenter.card if self.presenter else _CARD, *more]))
        await (self._job.fill_cabinets(None, prompt) if self.lighting.lights else self._job.desk.ask(prompt))

    async def _warm_up(self, earlier: BreakOff) -> None:
        await self._switch()
        self._timeline.restart()
        await self._wait_out("warm_up", earlier.warm_up_s(self._job.setup.rig.warm_up_s, self._job.clock.now_s()))

    def _reason_to_pause(self) -> str:
        if (free_mb := shutil.disk_usage(self._job.folder).free / 1e6) < LEAST_FREE_MB:
            return f"The disk has only {free_mb:.0f} MB left. Free some space."
        if self._job.booth.voice and self._job.booth.voice.is_lost:
            return "The sound has stopped. Connect the speaker again."
        return self._job.write_failure or self._job.desk.pause_cause * self._job.desk.pause_wanted.is_set()

    async def _pause(self, cause: str) -> None:
        job, desk = self._job, self._job.desk
        await self._switch()
        began_s = desk.pause_since_s if desk.pause_wanted.is_set() else job.clock.now_s()
        job.booth.say("pause")
        await job.keep_dose()
        job.request_export()
        with self.playlist.held():
            await job.desk.hold(Prompt(text=f"PAUSED. {cause} Get the observer ready to go on."))
        await job.emit(self._gap(cause, began_s))
        if job.booth.voice and job.booth.voice.is_lost:
            await check_sound(job)
        self._timeline.restart()
        is_midway = self.playlist.position and not self.playlist.is_over
        if is_midway and job.clock.now_s() - began_s > self._study.session.readapt_after_s:
            await self._ask_for_card()
            self._timeline.restart()
            await self._carry_on(readapt=True)

    async def _carry_on(self, *, readapt: bool) -> None:
        """From the grey card back to the exhibit."""
        if readapt:
            await self._wait_out("adaptation", self._study.session.adaptation_s)
        if self.playlist.step.exhibit and self.playlist.step.kind != "exhibit":
            await self._put_in(self.playlist.step)

    async def _put_in(self, step: Step) -> None:
        exhibit = next(each for each in self._study.exhibits if each.name == step.exhibit)
        text = f"copy {step.test_copy} in the test cabinet, and copy {step.reference_copy} in the reference cabinet"
        await self._job.fill_cabinets(exhibit, Prompt(text=f"Put in {step.exhibit!r}: {text}."))
        self._timeline.allow_for_operator()

    async def _ask(self, text: str) -> None:
        await self._job.desk.ask(Prompt(text=text))
        self._timeline.allow_for_operator()

    async def _wait_out(self, phase: PhaseName, duration_s: float) -> None:
        onset = await self._timeline.next(phase, duration_s, _UNSCHEDULED)
        await self._job.booth.begin(onset, self._progress(phase.replace("_", "-"), duration_s))
        await self._timeline.finish()

    async def _hold(self, index: int, step: Step) -> None:
        """A step with the eyes open and one light throughout. A pause waits for its end."""
        job, timeline = self._job, self._timeline
        assert step.kind in ("adaptation", "exhibit", "preview", "break")
        await job.booth.begin(await timeline.next(step.kind, step.duration_s, index), self._progress())
        await self._switch(index)
        if step.kind == "exhibit":
            await self._put_in(step)
        if step.kind != "preview":
            await job.keep_dose()
            job.request_export()
            timeline.allow_for_operator()
        if step.kind == "break" and step.duration_s > 2 * _WARNING_S:
            await job.clock.sleep_until(timeline.due_s - _WARNING_S)
            job.booth.say("ready")
        await timeline.finish()
        if step.kind == "exhibit" and index > 1 and (check := self._study.session.recovery_check.strip()):
            await self._ask(f"Recovery check. {check}")

    async def _lead_in(self, index: int, step: Step) -> None:
        """A trial up to its rating. The stimulus changes during the rest, or else before the first phase."""
        job, timeline, plan = self._job, self._timeline, self._study.session
        if plan.phases[0] != "rest":
            await self._bring_on(index, step)
            timeline.allow_for_operator()
        for position, phase in enumerate(plan.phases[:-1]):
            onset = await timeline.next(phase, plan.duration_s(phase), index, step.trial)
            await job.booth.begin(onset, *[self._progress()] * (position == 0))
            if (position, phase) == (0, "rest"):
                is_on_pad = self.presenter and self.presenter.on_pad  # where the eyes are open, and see it at once
                await job.desk.unless_paused(timeline.due_s if is_on_pad else onset.actual_s + plan.switch_after_s)
                await self._bring_on(index, step)
            await job.desk.unless_paused(timeline.due_s)

    async def _bring_on(self, index: int, step: Step) -> None:
        if self.presenter:
            await self.presenter.present(step)
        await self._switch(index)
        if self.presenter:
            self._timeline.allow_for_operator()

    async def _trial(self, index: int, step: Step) -> None:
        """A pause cuts its rest or viewing short, but never a timed rating."""
        job, timeline, plan, playlist = self._job, self._timeline, self._study.session, self.playlist
        if not (self.presenter and self.presenter.showing == step.showing):
            self._clear()
            await self._lead_in(index, step)
        cue = await timeline.next("rate", plan.rate_s, index, step.trial, self_paced=plan.self_paced, scale=step.scale)
        colours = tuple(each.lab for each in self.presenter.samples_of(step)) if self.presenter else ()
        question = Question(step.exhibit, step.condition, self._study.scale_named(step.scale), plan.rate_s, colours)
        try:
            await job.booth.collect(cue, question, timeline.due_s, job.desk.pause_wanted)
        finally:
            await self._take_place_if_due()
        if plan.self_paced:
            timeline.restart()
            if step.trial not in playlist.ratings:
                raise PausedError
        self._misses = 0 if step.trial in playlist.ratings else self._misses + 1
        if self._misses and self._misses == plan.pause_after_misses:
            job.desk.pause(f"{self._misses} trials in a row got no rating. Check the observer, and their pad or keys.")
            self._misses = 0
        if step.trial not in playlist.ratings:
            is_due_again = step.kind != "practice" and not step.again_of and not playlist.is_requeued(step)
            await job.emit(Missed(trial=step.trial), *([playlist.postpone(step)] if is_due_again else []))

    async def _skip_showing(self) -> None:
        steps = self.playlist.rest_of_showing()
        note = Note(text=f"The operator skipped {steps[0].condition}.")
        await self._job.emit(note, *(Missed(trial=step.trial) for step in steps))
        self.playlist.position += len(steps)
        self._timeline.restart()

    async def _take_place_if_due(self) -> None:
        """With the first scored rating. A pilot takes none, and so freezes nothing."""
        job, stimuli = self._job, [self.presenter.stimuli] if self.presenter else []
        if not self.has_place and self.scheduled.visit and self.playlist.has_scored_rating:
            self.has_place = True
            ids: dict[str, Any] = self.lighting.ids | {"stimuli_id": stimuli[0].id if stimuli else ""}
            firsts = stimuli * (not self.scheduled.place)
            await job.keep(*firsts, PlaceTaken(stamp=job.ledger.stamp, run_number=job.number, **ids))

    def _clear(self) -> None:
        if self.presenter:
            self.presenter.clear()

    async def _switch(self, index: int = _UNSCHEDULED) -> None:
        """To a step's lights, or else to the adaptation light and a blank pad."""
        job, began_s, lighting = self._job, self._job.clock.now_s(), self.lighting
        step = self.playlist.steps[index] if index != _UNSCHEDULED else None
        if not (step and step.trial):
            self._clear()
        fallback = Fallback(lighting.drives(None), self._on_lost_lamp)
        if lighting.lights and not await job.apparatus.show(lighting.drives(step), fallback):
            self._clear()
            if job.desk.attended:
                job.desk.pause("A lamp was lost, and is back.", since_s=began_s)
            if step:
                raise PausedError
        await job.emit(
            Shown(step=index, measurements={each.cabinet: each.measurement_id for each in lighting.of(step)})
        )
        self._last_shown = step

    async def _on_lost_lamp(self) -> None:
        self._job.booth.say("pause")
        await self._doubt_last_rating()

    async def _doubt_last_rating(self) -> None:
        """The lamp may have failed at any time since it last answered, and so while that trial was in view."""
        if self._last_shown and (events := doubt(self.playlist, self._last_shown)):
            await self._job.emit(*events)
            await self._job.sync()

    def _progress(self, label: str = "", unscheduled_s: float = 0) -> Progress:
        """It never names the condition or a hidden trial, so that the operator stays blind."""
        playlist = self.playlist
        if not label:
            step = playlist.step
            label = f"{step.exhibit}: " * bool(step.exhibit) + (f"block {step.block}" if step.block else step.kind)
        remaining_s = playlist.remaining_s() + unscheduled_s
        return Progress(done=playlist.position, total=len(playlist.order), label=label, remaining_s=remaining_s)
