"""Plays a session's steps, and carries on after a pause, a fault or a break-off.

Between steps, `_advance` does the first of these that is due:

    pause -> get ready (at the start, and after going dark) -> settle doubts -> check a silent lamp -> change the
    exhibit -> play the next step

So whatever interrupts a session only notes what is now due, and the step that it cut short is played again.
"""

import shutil
from typing import Any

from labctl.errors import LabError
from labctl.job import Job
from labctl.job.apparatus import LampFault
from labctl.job.lamps import RefusedLightError
from labctl.job.reconnect import warm_up_after_s
from labctl.job.stalls import Stall
from labctl.records.events import (
    CheckPassed,
    CheckTime,
    Dropped,
    Event,
    Gap,
    LightsPinned,
    Prompt,
    Ready,
    StimuliPinned,
    TunedLight,
    Unattended,
)
from labctl.records.playlist import FOUND_WRONG

from ..meter import room_prompt
from .break_off import BreakOff
from .doubts import Doubts
from .drift_check import Check, flags
from .session import Session
from .sound_check import check_sound
from .steps import UNSCHEDULED, StepPlayer

LEAST_FREE_MB = 100
_CARD = "Take every exhibit out, and put the neutral grey card (L* 50) in both cabinets."


async def play(session: Session, job: Job) -> dict[str, Any]:
    return await Player(session, job).run()


class Player:
    def __init__(self, session: Session, job: Job) -> None:
        earlier = session.broke_off or BreakOff.never()
        self._session = session
        self._job = job
        self._playlist = session.playlist
        self._lighting = session.lighting
        self._presenter = session.presenter
        self._settings = job.setup.study.session
        self._doubts = Doubts(job, session.playlist, session.lighting.ids.get("tuning_id", ""))
        self._steps = StepPlayer(session, job, self._doubts)
        self._checked = [*earlier.checks]
        self._check_under_way: Check | None = None
        self._is_ready = False
        self._lit_until_s = earlier.lit_until_s
        """While it is not ready: when the lamps were last warm."""
        self._observed_until_s = earlier.observed_until_s

    async def run(self) -> dict[str, Any]:
        job, playlist = self._job, self._playlist
        await self._open()
        await self._play_to_the_end()
        while self._is_last_check_due():
            await self._check_at_the_end()
            await self._play_to_the_end()
        await job.progress(len(playlist.order), len(playlist.order), "finished")
        while job.write_failure:
            await self._pause(job.write_failure)
        about = {"run": job.name, "simulated": job.setup.rig.simulated, "pilot": not self._session.scheduled.visit}
        return about | playlist.counts() | {"drift": flags(self._checked)}

    async def _open(self) -> None:
        """Take over the job's reports of trouble, and store what the session shows."""
        job, earlier = self._job, self._session.broke_off
        self._lighting.check(job)
        job.responses.ratings = self._playlist.ratings
        job.operator.open_session(self._playlist)
        job.apparatus.on_lamp_fault = self._on_lamp_fault
        job.stalls.on_stall = self._on_stall
        job.on_unattended = self._on_unattended
        job.on_early_end = self._on_early_end
        events: list[Event] = []
        if self._presenter:
            self._presenter.open(job)
            events.append(StimuliPinned(**self._presenter.stimuli.model_dump(include={"samples", "conditions"})))
        if self._lighting.lights:
            events.append(LightsPinned(lights=self._lighting.lights))
        events.append(earlier.gap(job.clock.now_s(), self._next_index()) if earlier else self._session.scheduled)
        await job.emit(*events)
        await job.sync()
        await self._steps.take_place_if_due()
        await self._doubts.add_never_checked()
        if earlier and earlier.doubted_step is not None:
            self._doubts.last_shown = self._playlist.steps[earlier.doubted_step]
            await self._doubts.on_lamp_fault(LampFault.lost())

    async def _play_to_the_end(self) -> None:
        has_played = False
        while self._playlist.owed or not self._playlist.is_over:
            has_played = True
            await self._advance()
        if has_played:
            self._job.responses.say("end")

    async def _advance(self) -> None:
        playlist = self._playlist
        if cause := self._reason_to_pause():
            await self._pause(cause)
        elif not self._is_ready:
            await self._get_ready()
        elif playlist.owed:
            await self._doubts.settle()
            self._steps.timeline.restart()
        elif playlist.is_needless(playlist.step):
            await self._store(Dropped(trial=playlist.step.trial))
            playlist.position += 1
        elif playlist.step.kind in ("break", "exhibit") and playlist.has_silent_lamp and playlist.unchecked:
            await self._check_at_a_break()
        elif playlist.step.kind != "exhibit" and playlist.step.exhibit not in ("", self._job.exhibit):
            await self._steps.put_in(playlist.step)
        else:
            await self._steps.play(playlist.index, playlist.step)
            if self._is_ready:
                self._observed_until_s = self._job.clock.now_s()

    # Getting ready.

    async def _get_ready(self) -> None:
        job = self._job
        has_silent_lamp = bool(self._lighting.lights and job.setup.rig.silent_lamps)
        await job.emit(self._steps.progress("getting ready"))
        await check_sound(job)
        await self._ask_for_card(room_prompt(job.setup.rig))
        first = ""
        if self._lighting.lights:
            await self._warm_up()
            first = "The lamps are warm. "
            earlier_lights = self._unchecked_earlier_lights()
            is_due = has_silent_lamp or earlier_lights or self._playlist.owed or self._was_away(self._lit_until_s)
            if self._settings.measured_check and is_due:
                if earlier_lights:
                    await self._check_earlier_tuning(earlier_lights)
                await self._check("before")
                first = "Take the meter away, and put the grey cards back. "
        await self._store(Ready(has_silent_lamp=has_silent_lamp))
        self._is_ready = True
        await self._bring_observer(first + self._session.rehearsal_notice)

    async def _bring_observer(self, first: str) -> None:
        """Go on from empty cabinets, unless nothing is left to rate."""
        await self._doubts.settle()
        if self._playlist.is_over:
            return
        await self._steps.ask(f"{first}Bring the observer to the viewing spot.")
        self._steps.timeline.restart()
        if self._playlist.position and self._was_away(self._observed_until_s):
            await self._steps.wait_out("adaptation", self._settings.adaptation_s)

    def _was_away(self, since_s: float) -> bool:
        return self._job.clock.now_s() - since_s > self._settings.readapt_after_s

    async def _ask_for_card(self, *more: str) -> None:
        prompt = Prompt(text=" ".join([self._presenter.card if self._presenter else _CARD, *more]))
        if self._lighting.lights:
            await self._job.fill_cabinets(None, prompt)
        else:
            await self._job.operator.ask(prompt)

    async def _warm_up(self) -> None:
        job = self._job
        await self._steps.switch()
        self._steps.timeline.restart()
        await self._steps.wait_out(
            "warm_up", warm_up_after_s(job.clock.now_s() - self._lit_until_s, job.setup.rig.warm_up_s)
        )

    # The measured checks.

    async def _check(self, when: CheckTime) -> None:
        """Measure the light. If it is wrong, end the session with what was rated since the last check in doubt."""
        check = await self._measure(self._lighting.lights, when)
        if check.has_failed:
            raise LabError(
                f"{check.worst} Check the lamps, the meter and the room's light. If all is well, run `labctl tune`."
            )
        self._doubts.has_passed_a_check = True
        await self._store(CheckPassed())

    def _unchecked_earlier_lights(self) -> list[TunedLight]:
        """Give the lights that the unchecked ratings were given under, if they have been tuned anew since."""
        earlier = self._session.broke_off.lights if self._session.broke_off else []
        if not (earlier and self._playlist.unchecked) or self._doubts.has_passed_a_check:
            return []
        if earlier[0].measurement_id == self._lighting.lights[0].measurement_id:
            return []
        return earlier

    async def _check_earlier_tuning(self, earlier: list[TunedLight]) -> None:
        """Read the lights of an earlier tuning, since a check of the new ones cannot vouch for them."""
        try:
            await self._measure(earlier, "before")
        except RefusedLightError:  # it is another kind of lamp now
            await self._doubts.add(self._playlist.unchecked, "the lamp was changed before a check")

    async def _measure(self, lights: list[TunedLight], when: CheckTime) -> Check:
        self._check_under_way = check = Check(self._job, lights, when)
        await check.run()
        await self._end_check()
        return check

    async def _end_check(self) -> None:
        """Store what the check under way has found, even if the session was stopped in the middle of it."""
        check, self._check_under_way = self._check_under_way, None
        if check is None:
            return
        if check.has_failed:
            await self._doubts.on_lamp_fault(LampFault(FOUND_WRONG, is_in_the_light=True))
        self._checked += check.results
        await self._store(*check.results)

    async def _empty_for_a_check(self, text: str) -> None:
        choice = await self._job.fill_cabinets(None, Prompt(text=text, choices=self._doubts.choices()))
        await self._doubts.heed(choice)
        if not self._is_ready:
            await self._warm_up()

    async def _check_at_a_break(self) -> None:
        """Read a lamp that gives no reply, so that its failure costs one block at most."""
        job = self._job
        await self._steps.switch()
        job.responses.say("break")
        await self._empty_for_a_check("It is time for a break. Take every exhibit out, to check the light.")
        await self._check("break")
        await self._steps.ask("Take the meter away.")
        self._steps.timeline.restart()

    def _is_last_check_due(self) -> bool:
        if not (self._lighting.lights and self._settings.measured_check):
            return False
        has_passed = any(each.when == "after" and not each.stopped for each in self._checked)
        return bool(self._playlist.unchecked) or not has_passed

    async def _check_at_the_end(self) -> None:
        text = "The trials are over. Ask the observer to wait, and take every exhibit out for a last check."
        await self._empty_for_a_check(text)
        await self._check("after")
        self._is_ready = True
        await self._bring_observer("Take the meter away, and put the grey cards back. ")

    # Interruptions.

    async def _on_lamp_fault(self, fault: LampFault) -> None:
        if not (fault.is_in_the_light or self._job.responses.is_closed):
            self._job.responses.say("pause")
        await self._doubts.on_lamp_fault(fault)

    def _on_stall(self, stall: Stall) -> None:
        if self._is_ready:
            self._steps.on_stall(stall)

    async def _on_unattended(self, cause: str) -> None:
        job = self._job
        if self._is_ready:
            self._is_ready = False
            self._lit_until_s = job.clock.now_s()
        if not job.operator.open_prompt:
            job.operator.pause(cause)
        if await job.apparatus.keep_dark():
            text = f"{cause} The lamps are dark now, and warm up again when the session goes on."
        else:
            text = f"{cause} A lamp does not answer, and MAY STILL BE ON."
        await job.emit(Unattended(text=text))
        await job.keep_dose()

    async def _on_early_end(self) -> str:
        if self._check_under_way and self._check_under_way.has_failed:
            await self._end_check()
        await self._doubts.add_never_checked()
        return self._doubts.remark()

    def _reason_to_pause(self) -> str:
        job = self._job
        job.stalls.look()
        if (free_mb := shutil.disk_usage(job.folder).free / 1e6) < LEAST_FREE_MB:
            return f"The disk has only {free_mb:.0f} MB left. Free some space."
        if job.responses.voice and job.responses.voice.is_lost:
            return "The sound has stopped. Connect the speaker again."
        if job.write_failure:
            return job.write_failure
        return job.operator.pause_cause if job.operator.pause_wanted.is_set() else ""

    async def _pause(self, cause: str) -> None:
        job, operator, playlist = self._job, self._job.operator, self._playlist
        if self._is_ready:
            await self._steps.switch()
        began_s = operator.pause_since_s if operator.pause_wanted.is_set() else job.clock.now_s()
        job.responses.say("pause")
        await job.keep_dose()
        job.request_export()
        choices = self._doubts.choices()
        with playlist.held():
            choice = await operator.hold(
                Prompt(text=f"PAUSED. {cause} Get the observer ready to go on.", choices=choices)
            )
        await job.emit(Gap(cause=cause, duration_s=job.clock.now_s() - began_s, step=self._next_index()))
        await self._doubts.heed(choice)
        if job.responses.voice and job.responses.voice.is_lost:
            await check_sound(job)
        await self._doubts.settle()
        if self._is_ready and playlist.position and not playlist.is_over and self._was_away(began_s):
            await self._ask_for_card()
            self._steps.timeline.restart()
            if self._is_ready:  # the lamps may have gone dark at that prompt
                await self._steps.wait_out("adaptation", self._settings.adaptation_s)
        self._steps.timeline.restart()

    async def _store(self, *events: Event) -> None:
        for event in events:
            self._playlist.take(event)
        await self._job.emit(*events)

    def _next_index(self) -> int:
        return UNSCHEDULED if self._playlist.is_over else self._playlist.index
