"""Plays a session's steps, and carries on after a pause or a break-off."""

import shutil
from dataclasses import dataclass
from typing import Any

from labctl.desk import PausedError
from labctl.errors import InputError
from labctl.instruments import CabinetName
from labctl.job import Job
from labctl.records.events import (
    ADAPTATION_LIGHT,
    DriftChecked,
    Event,
    Gap,
    LightsPinned,
    Missed,
    PhaseName,
    Progress,
    Prompt,
    Ready,
    Scheduled,
    Shown,
    TunedLight,
    Voided,
)
from labctl.records.revisions import PlaceTaken, Tuning
from labctl.roles import Question
from labctl.study.schedule import SCORED, Step

from .break_off import BreakOff
from .drift_check import check_drift, flags
from .playlist import Playlist
from .timeline import Timeline

LEAST_FREE_MB = 100
_UNSCHEDULED = -1
_CARD = "Take every exhibit out, and put the neutral grey card (L* 50) in both cabinets."


@dataclass
class Player:
    tuning: Tuning
    scheduled: Scheduled
    playlist: Playlist
    has_place: bool = False
    broke_off: BreakOff | None = None

    async def run(self, job: Job) -> dict[str, Any]:
        self._job, self._study, self._timeline = job, job.setup.study, Timeline(job.clock)
        self._lights = {(light.cabinet, light.name): light for light in self.tuning.lights}
        playlist, earlier = self.playlist, self.broke_off or BreakOff.never()
        for light in self.tuning.lights:  # now, and not an hour into the session
            job.cabinets.learn(light.cabinet, light.drives, light.values["lux"], light.irradiance)
            job.cabinets.check(light.cabinet, light.drives, job.cabinets.ceiling_lux)
        job.desk.open_session(playlist.ratings, self._amend)
        await job.emit(LightsPinned(lights=self.tuning.lights), self._gap() if self.broke_off else self.scheduled)
        await job.sync()
        await self._take_place_if_due()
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
            except PausedError:  # the step is played again
                self._timeline.restart()
        if self._study.session.measured_check and not any(each.when == "after" for each in checked):
            if not was_over:
                await self._switch(_UNSCHEDULED, "")
            await job.fill_cabinets(
                None, Prompt(text="The observer is done. Take every exhibit out, for a last check.")
            )
            if was_over:
                await self._warm_up(earlier)
            checked += await check_drift(job, self.tuning.lights, "after")
        await job.progress(len(playlist.order), len(playlist.order), "finished")
        about = {"run": job.name, "simulated": job.setup.rig.simulated, "pilot": not self.scheduled.visit}
        return about | playlist.counts() | {"drift": flags(checked)}

    def _gap(self) -> Gap:
        assert self.broke_off is not None
        step = _UNSCHEDULED if self.playlist.is_over else self.playlist.index
        return Gap(cause="break-off", duration_s=self._job.clock.now_s() - self.broke_off.observed_until_s, step=step)

    async def _begin(self, earlier: BreakOff) -> list[DriftChecked]:
        job, plan, checked = self._job, self._study.session, list[DriftChecked]()
        await self._job.fill_cabinets(None, Prompt(text=_CARD))
        await self._warm_up(earlier)
        if plan.measured_check and job.clock.now_s() - earlier.lit_until_s > plan.readapt_after_s:
            checked = await check_drift(job, self.tuning.lights, "before")
        await job.emit(Ready())
        first = "Take the meter away, and put the grey cards back." if checked else "The lamps are warm."
        await self._ask(f"{first} Bring the observer to the viewing spot.")
        if self.playlist.position:
            await self._carry_on(readapt=job.clock.now_s() - earlier.observed_until_s > plan.readapt_after_s)
        return checked

    async def _warm_up(self, earlier: BreakOff) -> None:
        await self._switch(_UNSCHEDULED, "")
        self._timeline.restart()
        await self._wait_out("warm_up", earlier.warm_up_s(self._job.setup.rig.warm_up_s, self._job.clock.now_s()))

    def _reason_to_pause(self) -> str:
        if (free_mb := shutil.disk_usage(self._job.folder).free / 1e6) < LEAST_FREE_MB:
            return f"The disk has only {free_mb:.0f} MB left. Free some space."
        return "The operator paused the session." if self._job.desk.pause_wanted.is_set() else ""

    async def _pause(self, cause: str) -> None:
        job, began_s = self._job, self._job.clock.now_s()
        await self._switch(_UNSCHEDULED, "")
        await job.keep_dose()
        job.request_export()
        await job.desk.hold(Prompt(text=f"PAUSED. {cause} Get the observer ready to go on."))
        await job.emit(Gap(cause=cause, duration_s=job.clock.now_s() - began_s, step=self.playlist.index))
        self._timeline.restart()
        if self.playlist.position and job.clock.now_s() - began_s > self._study.session.readapt_after_s:
            await job.fill_cabinets(None, Prompt(text=_CARD))
            self._timeline.restart()
            await self._carry_on(readapt=True)

    async def _carry_on(self, *, readapt: bool) -> None:
        """From the grey card back to the exhibit."""
        if readapt:
            await self._wait_out("adaptation", self._study.session.adaptation_s)
        if self.playlist.step.kind != "exhibit":
            await self._put_in(self.playlist.step.exhibit)

    async def _put_in(self, name: str) -> None:
        exhibit = next(each for each in self._study.exhibits if each.name == name)
        await self._job.fill_cabinets(exhibit, Prompt(text=f"Put a copy of {name!r} in each cabinet."))
        self._timeline.allow_for_operator()

    async def _ask(self, text: str) -> None:
        await self._job.desk.ask(Prompt(text=text))
        self._timeline.allow_for_operator()

    async def _wait_out(self, phase: PhaseName, duration_s: float) -> None:
        await self._job.emit(await self._timeline.next(phase, duration_s, _UNSCHEDULED))
        await self._timeline.finish()

    async def _hold(self, index: int, step: Step) -> None:
        """A step with the eyes open and one light throughout. A pause waits for its end."""
        job = self._job
        assert step.kind in ("adaptation", "exhibit", "preview", "break")
        await job.emit(await self._timeline.next(step.kind, step.duration_s, index), self._progress(step))
        await self._switch(index, step.condition)
        if step.kind == "exhibit":
            await self._put_in(step.exhibit)
        if step.kind != "preview":
            await job.keep_dose()
            job.request_export()
            self._timeline.allow_for_operator()
        await self._timeline.finish()

    async def _trial(self, index: int, step: Step) -> None:
        """A pause cuts its rest or viewing short, but never the rating."""
        job, timeline, plan, playlist = self._job, self._timeline, self._study.session, self.playlist
        rest = await timeline.next("rest", plan.rest_s, index, step.trial)
        await job.emit(rest, self._progress(step))
        await job.desk.unless_paused(rest.actual_s + plan.switch_after_s)
        await self._switch(index, step.condition)
        await job.desk.unless_paused(timeline.due_s)
        await job.emit(await timeline.next("view", plan.view_s, index, step.trial))
        await job.desk.unless_paused(timeline.due_s)
        cue = await timeline.next("rate", plan.rate_s, index, step.trial)
        question = Question(step.exhibit, step.condition, self._study.scale, plan.rate_s)
        try:
            await job.desk.collect(cue, question, closes_s=timeline.due_s)
        finally:
            await self._take_place_if_due()
        if step.trial not in playlist.ratings:
            is_due_again = step.kind in SCORED and not step.again_of and not playlist.is_requeued(step)
            await job.emit(Missed(trial=step.trial), *([playlist.requeue(step, at_once=False)] if is_due_again else []))

    def _amend(self, trial: int, reason: str, *, repeat: bool) -> list[Event]:
        """Void a trial's answer, and perhaps show the trial again. The answer stays in the journal."""
        playlist = self.playlist
        if not any(trial and each.trial == trial for each in playlist.steps):
            raise InputError(f"This session has no trial {trial}.")
        step, current = playlist.begun(trial), None if playlist.is_over else playlist.step
        if step is None or (step is current and trial not in playlist.ratings):
            raise InputError(f"Trial {trial} is not over yet. Name one that is.")
        if repeat and (current is None or step.exhibit != current.exhibit):
            raise InputError(f"Trial {trial} showed {step.exhibit!r}, which is no longer in the cabinets. Void it.")
        if repeat and playlist.is_requeued(step):
            raise InputError(f"Trial {trial} has been queued again already.")
        events: list[Event] = []
        if trial in playlist.ratings.keys() - playlist.voided:
            playlist.voided.add(trial)
            events.append(Voided(trial=trial, reason=reason))
        elif not repeat:
            raise InputError(f"Trial {trial} has no answer to void.")
        return [*events, playlist.requeue(step, at_once=True)] if repeat else events

    async def _take_place_if_due(self) -> None:
        """With the first scored rating. A pilot takes none, and so freezes nothing."""
        job, tuning = self._job, self.tuning
        if not self.has_place and self.scheduled.visit and self.playlist.counts()["trials"]:
            self.has_place = True
            place = PlaceTaken(
                stamp=job.ledger.stamp, run_number=job.number, design_id=tuning.design_id, tuning_id=tuning.id
            )
            await job.keep(place)

    async def _switch(self, index: int, condition: str) -> None:
        test = self._lights["test", condition or ADAPTATION_LIGHT]
        pair: dict[CabinetName, TunedLight] = {"test": test, "reference": self._lights["reference", test.partner]}
        await self._job.show({name: light.drives for name, light in pair.items()})
        await self._job.emit(
            Shown(step=index, measurements={name: light.measurement_id for name, light in pair.items()})
        )

    def _progress(self, step: Step) -> Progress:
        """It never names the condition, so that the operator stays blind."""
        playlist, label = self.playlist, f"block {step.block}" if step.block else step.kind
        return Progress(
            done=playlist.position,
            total=len(playlist.order),
            label=f"{step.exhibit}: {label}".lstrip(": "),
        )
