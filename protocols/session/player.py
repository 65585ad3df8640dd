"""Plays a session's steps, and carries on after a pause, a fault or a break-off.

Whatever interrupts a session only notes what is now due. Between steps, `_advance` enters the first state in this
table that is due. When that state ends it starts again from the top, so a step that was cut short is played again.

    State             Is due when                                         Ends when
    ---------------   -------------------------------------------------   ----------------------------------------
    paused            a pause is wanted, or the disk or the sound fails   the operator goes on
    getting ready     the session starts, or the lamps have gone dark     the lamps are warm, the observer is back
    settling doubts   a rating is in doubt, and has no repeat queued      it is kept, or its repeat is queued
    choosing          the next step is adaptive                           its trial is stored, or there is none
    dropping          an amendment has made the next trial needless       that is recorded
    checking          a silent lamp is unchecked at a break or change     the measured check passes
    changing          the next step's exhibit is not in the cabinets      the operator has put it in
    playing           nothing else is due                                 the step is over, or is cut short

After the last step comes the last check, if one is due. Ratings that it puts in doubt lead back into the table. Any
check that finds the session's lights wrong ends the session with an error.
"""

import shutil
from contextlib import closing
from typing import Any

from labctl.job import Job
from labctl.job.apparatus import LampFault
from labctl.job.reconnect import warm_up_after_s
from labctl.job.stalls import Stall
from labctl.records.events import Answer, Dropped, Event, Gap, LightsPinned, Prompt, Ready, Unattended

from ..meter import room_prompt
from .adaptive import AdaptiveTrials
from .break_off import BreakOff
from .checks import MeasuredChecks
from .doubts import Doubts
from .drift_check import drift_flags
from .session import Session
from .sides import check_sides, do_sides_matter
from .sound_check import check_sound
from .steps import StepPlayer
from .view import UNSCHEDULED, View

LEAST_FREE_MB = 100
_COOLS_AFTER_S = 30


async def play(session: Session, job: Job) -> dict[str, Any]:
    with closing(AdaptiveTrials(session, job)) as adaptive_trials:
        return await Player(session, job, adaptive_trials).run()


class Player:
    """One session, from its start or its resumption to its end."""

    def __init__(self, session: Session, job: Job, adaptive_trials: AdaptiveTrials) -> None:
        earlier = session.broke_off or BreakOff.never()
        self._session = session
        self._job = job
        self._playlist = session.playlist
        self._lighting = session.lighting
        self._presenter = session.presenter
        self._settings = job.setup.study.session
        self._doubts = Doubts(job, session.playlist, session.lighting.ids.get("tuning_id", ""))
        self._view = View(session, job, self._doubts)
        self._steps = StepPlayer(session, job, self._doubts, self._view)
        self._adaptive_trials = adaptive_trials
        self._checks = MeasuredChecks(session, job, self._doubts)
        self._is_ready = False
        """Whether the lamps are warm, and checked if that was due."""
        self._lit_until_s = earlier.lit_until_s
        """While it is not ready: when the lamps were last warm."""
        self._observed_until_s = earlier.observed_until_s
        """When the observer last finished a step."""

    async def run(self) -> dict[str, Any]:
        """Play the session to its end, and return the job's result."""
        job = self._job
        await self._open()
        await self._play_to_the_end()
        while self._checks.is_last_due():
            await self._check_at_the_end()
            await self._play_to_the_end()
        step_count = len(self._playlist.order)
        await job.progress(step_count, step_count, "finished")
        while job.write_failure:
            await self._pause(job.write_failure)
        about = {"run": job.name, "simulated": job.setup.rig.simulated, "pilot": not self._session.scheduled.visit}
        return about | self._playlist.counts() | {"drift": drift_flags(self._checks.results)}

    async def _open(self) -> None:
        """Take over the job's reports of trouble, and store what the session shows."""
        job = self._job
        earlier = self._session.broke_off
        self._lighting.check(job)
        job.responses.ratings = dict(self._playlist.ratings)
        job.responses.on_answer = self._on_answer
        job.responses.cues_instead = dict(self._presenter.cues_instead)
        if not self._has_grey_card or self._is_dark_between_trials:
            job.responses.cues_instead["card"] = "wait"
        job.operator.open_session(self._playlist)
        job.apparatus.on_lamp_fault = self._on_lamp_fault
        job.stalls.on_stall = self._on_stall
        job.on_unattended = self._on_unattended
        job.on_early_end = self._on_early_end
        events = self._presenter.pinned()
        if self._lighting.lights:
            events.append(LightsPinned(lights=self._lighting.lights))
        if earlier:
            events.append(earlier.gap(job.clock.now_s(), self._next_index()))
        else:
            events.append(self._session.scheduled)
        await job.emit(*events)
        await job.sync()
        await self._steps.take_place_if_due()
        await self._doubts.add_never_checked()
        if earlier and earlier.doubted_step is not None:
            self._doubts.last_shown = self._playlist.steps[earlier.doubted_step]
            await self._doubts.on_lamp_fault(LampFault.lost())

    async def _play_to_the_end(self) -> None:
        has_played = False
        while self._playlist.awaiting_repeat or not self._playlist.is_over:
            has_played = True
            await self._advance()
            if self._playlist.is_over and self._is_ready:  # this shows whether the lamps lasted through the last trial
                await self._view.show_nothing()
        if has_played:
            self._job.responses.say("end")

    async def _advance(self) -> None:
        """Do the first thing that is due, in the order of the module's table."""
        playlist = self._playlist
        if cause := self._reason_to_pause():
            await self._pause(cause)
        elif not self._is_ready:
            await self._get_ready()
        elif playlist.awaiting_repeat:
            await self._doubts.settle()
            self._steps.timeline.restart()
        elif playlist.step.kind == "adaptive":
            await self._adaptive_trials.plan()
            self._steps.timeline.allow_for_operator()
        elif playlist.is_needless(playlist.step):
            await self._store(Dropped(trial=playlist.step.trial))
            playlist.position += 1
        elif self._is_check_due_at_a_break():
            await self._check_at_a_break()
        elif self._is_exhibit_missing():
            await self._steps.put_in(playlist.step)
        else:
            if not playlist.step.trial:
                self._adaptive_trials.look_ahead()
            await self._steps.play(playlist.index, playlist.step)
            if self._is_ready:
                self._observed_until_s = self._job.clock.now_s()

    def _on_answer(self, answer: Answer) -> None:
        self._playlist.apply_event(answer)
        self._adaptive_trials.look_ahead()

    def _is_check_due_at_a_break(self) -> bool:
        is_break = self._playlist.step.kind in ("break", "exhibit")
        return is_break and self._playlist.has_silent_lamp and bool(self._playlist.unchecked)

    def _is_exhibit_missing(self) -> bool:
        """Say whether the next step needs an exhibit that is not in the cabinets, and does not put it in itself."""
        step = self._playlist.step
        return step.kind != "exhibit" and step.exhibit not in ("", self._job.exhibit)

    # Getting ready.

    async def _get_ready(self) -> None:
        """Check the sound, warm up and check the lamps as far as that is due, and bring the observer."""
        job = self._job
        has_silent_lamp = bool(self._lighting.lights and job.setup.rig.silent_lamps)
        await job.emit(self._steps.progress("getting ready"))
        await check_sound(job)
        await self._ask_for_card(room_prompt(job.setup.rig))
        preface = ""
        if self._lighting.lights:
            if do_sides_matter(job.setup.study) and not self._playlist.ratings:
                await check_sides(job, self._lighting)
            await self._warm_up()
            was_checked = await self._check_before_if_due(has_silent_lamp)
            preface = self._after_a_check if was_checked else "The lamps are warm. "
        await self._store(Ready(has_silent_lamp=has_silent_lamp))
        self._is_ready = True
        await self._bring_observer(preface + self._session.rehearsal_notice)

    @property
    def _has_grey_card(self) -> bool:
        study = self._job.setup.study
        return bool(study.exhibits_shown or study.stimuli)

    @property
    def _after_a_check(self) -> str:
        if self._has_grey_card:
            return "Take the meter away, and put the grey cards back. "
        return "Take the meter away, and put back what the observer is to see. "

    async def _bring_observer(self, preface: str) -> None:
        """Go on from empty cabinets, unless nothing is left to rate."""
        await self._doubts.settle()
        if self._playlist.is_over:
            return
        await self._steps.ask(f"{preface}Bring the observer to the viewing spot.")
        self._steps.timeline.restart()
        if self._needs_adapting_again(self._observed_until_s):
            await self._adapt_again()

    async def _adapt_again(self) -> None:
        if self._job.setup.study.trial.adapt_to in ("dark", "condition"):  # otherwise it is on already
            await self._view.show_adaptation()
        self._steps.timeline.restart()
        await self._steps.wait_out("adaptation", self._settings.adaptation_s)

    def _was_away(self, since_s: float) -> bool:
        return self._job.clock.now_s() - since_s > self._settings.readapt_after_s

    def _needs_adapting_again(self, away_since_s: float) -> bool:
        """Say whether the observer was away for long, between the schedule's own adaptation and its end."""
        is_under_way = self._playlist.position > 0 and not self._playlist.is_over
        return is_under_way and (self._was_away(away_since_s) or self._is_dark_between_trials)

    @property
    def _is_dark_between_trials(self) -> bool:
        return self._job.setup.study.trial.adapt_to == "dark"

    async def _ask_for_card(self, *more: str) -> None:
        """Have the operator put in what the observer adapts on. `more` is added to the prompt."""
        prompt = Prompt(text=" ".join([self._presenter.card, *more]))
        if self._lighting.lights:
            await self._job.fill_cabinets(None, prompt)
        else:
            await self._job.operator.ask(prompt)

    async def _warm_up(self) -> None:
        await self._view.show_standby()
        self._steps.timeline.restart()
        dark_s = self._job.clock.now_s() - self._lit_until_s
        await self._steps.wait_out("warm_up", warm_up_after_s(dark_s, self._job.setup.rig.warm_up_s))

    # The measured checks.

    async def _check_before_if_due(self, has_silent_lamp: bool) -> bool:
        """Check the warm lamps, unless they were known to be right a short while ago. Say whether it did."""
        earlier_lights = self._checks.unchecked_earlier_lights()
        is_due = (
            has_silent_lamp or earlier_lights or self._playlist.awaiting_repeat or self._was_away(self._lit_until_s)
        )
        if not (self._settings.measured_check and is_due):
            return False
        if earlier_lights:
            await self._checks.read_earlier_tuning(earlier_lights)
        await self._checks.run("before")
        return True

    async def _empty_for_a_check(self, text: str) -> None:
        """Have the operator empty the cabinets, and warm the lamps up if they are not ready."""
        choice = await self._job.fill_cabinets(None, Prompt(text=text, choices=self._doubts.choices()))
        await self._doubts.apply_choice(choice)
        if not self._is_ready:
            await self._warm_up()

    async def _check_at_a_break(self) -> None:
        """Read a lamp that gives no reply, so that its failure costs one block at most."""
        job = self._job
        await self._view.show_standby()
        job.responses.say("break")
        await self._empty_for_a_check("It is time for a break. Take every exhibit out, to check the light.")
        await self._checks.run("break")
        await self._steps.ask("Take the meter away.")
        self._steps.timeline.restart()

    async def _check_at_the_end(self) -> None:
        text = "The trials are over. Ask the observer to wait, and take every exhibit out for a last check."
        if self._is_ready and self._is_dark_between_trials:  # or the lamps would cool while the operator comes
            await self._view.show_standby()
        await self._empty_for_a_check(text)
        await self._checks.run("after")
        self._is_ready = True
        await self._bring_observer(self._after_a_check)

    # Interruptions.

    async def _on_lamp_fault(self, fault: LampFault) -> None:
        if not (fault.is_seen_by_meter or self._job.responses.is_closed):
            self._job.responses.say("pause")
        await self._doubts.on_lamp_fault(fault)

    def _on_stall(self, stall: Stall) -> None:
        if self._is_ready:
            self._steps.on_stall(stall)

    async def _on_unattended(self, cause: str) -> None:
        """Darken the lamps, and leave the session to get ready again when someone comes."""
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
        await job.record_dose()

    async def _on_early_end(self) -> str:
        """Store the doubts that a stop or a failure leaves, and return what the operator should know of them."""
        await self._checks.on_early_end()
        await self._doubts.add_never_checked()
        return self._doubts.remark()

    def _reason_to_pause(self) -> str:
        """Say why the session must pause now. Empty if it need not."""
        job = self._job
        job.stalls.poll()
        free_mb = shutil.disk_usage(job.folder).free / 1e6
        if free_mb < LEAST_FREE_MB:
            return f"The disk has only {free_mb:.0f} MB left. Free some space."
        if self._is_sound_lost():
            return "The sound has stopped. Connect the speaker again."
        if job.write_failure:
            return job.write_failure
        return job.operator.pause_cause if job.operator.pause_wanted.is_set() else ""

    def _is_sound_lost(self) -> bool:
        voice = self._job.responses.voice
        return voice is not None and voice.is_lost

    async def _pause(self, cause: str) -> None:
        """Wait under the adaptation light until the operator goes on, and then do what the wait has made due."""
        job = self._job
        if self._is_ready:
            await self._view.show_nothing()
        began_s = job.operator.pause_since_s if job.operator.pause_wanted.is_set() else job.clock.now_s()
        job.responses.say("pause")
        await job.record_dose()
        job.request_export()
        prompt = Prompt(text=f"PAUSED. {cause} Get the observer ready to go on.", choices=self._doubts.choices())
        with self._playlist.held():
            choice = await job.operator.hold(prompt)
        await job.emit(Gap(cause=cause, duration_s=job.clock.now_s() - began_s, step=self._next_index()))
        await self._doubts.apply_choice(choice)
        if self._is_sound_lost():
            await check_sound(job)
        await self._doubts.settle()
        if self._is_ready and self._is_dark_between_trials:
            if job.clock.now_s() - began_s > _COOLS_AFTER_S:
                self._is_ready = False
                self._lit_until_s = began_s
        elif self._is_ready and self._needs_adapting_again(began_s):
            await self._ask_for_card()
            if self._is_ready:  # the lamps may have gone dark at that prompt
                await self._adapt_again()
        self._steps.timeline.restart()

    async def _store(self, event: Event) -> None:
        self._playlist.apply_event(event)
        await self._job.emit(event)

    def _next_index(self) -> int:
        return UNSCHEDULED if self._playlist.is_over else self._playlist.index
