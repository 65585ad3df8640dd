"""Plays one step of a session at a time: its light, its phases and its rating window.

A trial goes through the study's phases, usually rest, view and rate. Those before the rating come twice for a
sequence of two lights, and not at all for a further question about one showing. It ends in one of these ways:

    answered    Play moves on. If the computer stalled before the answer, the rating is in doubt.
    missed      Play moves on. Unless it is practice or came again already, it comes after its exhibit's last trial.
    paused      The same trial is played again from its start.
    stalled     The trial is closed with no rating, and comes next under a new number.
    skipped     The operator lacks a sample, so every trial of that showing is closed with no rating.
"""

from typing import Any

from labctl.job import Job
from labctl.job.operator import PausedError
from labctl.job.stalls import STALL_S, Stall
from labctl.records.events import Event, Missed, Note, Phase, PhaseName, Progress, Prompt
from labctl.records.revisions import PlaceTaken
from labctl.study.steps import Step

from .adjusting import LightOnGrid
from .doubts import Doubts
from .presenters.base import SkippedError
from .session import Session
from .timeline import Timeline
from .view import UNSCHEDULED, View

_FIRST_EXHIBIT_INDEX = 1
"""The adaptation comes before it."""
_BREAK_WARNING_S = 10


class StepPlayer:
    """Plays the steps, and the lights, prompts and waits that the session puts between them."""

    def __init__(self, session: Session, job: Job, doubts: Doubts, view: View) -> None:
        self._session = session
        self._job = job
        self._doubts = doubts
        self._playlist = session.playlist
        self._view = view
        self._presenter = session.presenter
        self._settings = job.setup.study.session
        self.timeline = Timeline(job.clock)
        self._has_place = session.has_place
        self._open_trial = 0
        self._stall_cause = ""
        """What has spoiled the open trial, if anything has."""
        self._misses_in_a_row = 0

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
                await self._play_trial(index, step)
            else:
                await self._play_unrated(index, step)
            self._playlist.position += 1
        except PausedError:  # the step is played again
            self.timeline.restart()
            if step.trial and self._stall_cause:
                await self._replace(step)
        except SkippedError:
            await self._skip_showing()

    async def put_in(self, step: Step) -> None:
        """Have the operator put a step's exhibit in the cabinets."""
        exhibit = next(each for each in self._job.setup.study.exhibits if each.name == step.exhibit)
        text = f"Put in {step.exhibit!r}: it goes in the test cabinet."
        if step.reference_copy:
            text = (
                f"Put in {step.exhibit!r}: copy {step.test_copy} in the test cabinet, "
                f"and copy {step.reference_copy} in the reference cabinet."
            )
        if self._doubts.last_shown:  # the operator must not see a trial's light
            await self._view.show_nothing()
        await self._job.fill_cabinets(exhibit, Prompt(text=text))
        self.timeline.allow_for_operator()

    async def ask(self, text: str) -> None:
        """Wait for the operator to confirm this, without making the next phase late."""
        await self._job.operator.ask(Prompt(text=text))
        self.timeline.allow_for_operator()

    async def wait_out(self, phase: PhaseName, duration_s: float) -> None:
        """Play a phase that is not in the schedule: a warm-up, or an adaptation that is repeated."""
        onset = await self.timeline.next(phase, duration_s, UNSCHEDULED)
        await self._job.responses.begin(onset, self.progress(phase.replace("_", "-"), duration_s))
        await self.timeline.finish()

    async def _play_unrated(self, index: int, step: Step) -> None:
        """Play a step with the eyes open and one light throughout. A pause waits for its end."""
        job = self._job
        assert step.kind in ("adaptation", "exhibit", "preview", "break")
        onset = await self.timeline.next(step.kind, step.duration_s, index)
        await job.responses.begin(onset, self.progress())
        if step.kind == "preview":
            await self._view.show_stimulus(index)
        elif step.kind == "exhibit":
            await self._view.show_nothing(index)
            await self.put_in(step)
        else:
            await self._view.show_adaptation(index)
        if step.kind != "preview":
            await job.record_dose()
            job.request_export()
            self.timeline.allow_for_operator()
        if step.kind == "break" and step.duration_s > 2 * _BREAK_WARNING_S:
            await job.clock.sleep_until(self.timeline.due_s - _BREAK_WARNING_S)
            job.responses.say("ready")
        await self.timeline.finish()
        recovery_check = self._settings.recovery_check.strip()
        if step.kind == "exhibit" and index > _FIRST_EXHIBIT_INDEX and recovery_check:
            await self.ask(f"Recovery check. {recovery_check}")

    async def _play_trial(self, index: int, step: Step) -> None:
        """Play a trial. A pause cuts its rest or viewing short, but never a timed rating."""
        self._open_trial = step.trial
        self._stall_cause = ""
        is_in_view_already = step.showing and self._view.showing == step.showing
        if not is_in_view_already:
            await self._lead_in(index, step)
        await self._collect_rating(index, step)
        if step.trial in self._playlist.ratings:
            self._misses_in_a_row = 0
            if self._stall_cause:
                await self._doubts.add([step.trial], "the computer stalled during the trial")
        elif self._settings.self_paced or self._stall_cause:
            raise PausedError
        else:
            await self._miss(step)

    async def _collect_rating(self, index: int, step: Step) -> None:
        """Open the trial's window when it is due, and return once it has closed."""
        job = self._job
        settings = self._settings
        onset = await self.timeline.next(
            "rate", settings.rate_s, index, step.trial, self_paced=settings.self_paced, scale=step.scale
        )
        self._check_viewing_time(onset.planned_s, onset.actual_s)
        viewing = self._view.viewing(step)
        place = self._playlist.place_in_showing(self._playlist.position)
        grid = self._presenter.grid(step)
        light = LightOnGrid(job, self._view, grid, step) if grid else None
        try:
            await job.responses.collect(onset, viewing, self.timeline.due_s, job.operator.pause_wanted, place, light)
        finally:
            await self.take_place_if_due()
        job.stalls.poll()
        if settings.self_paced:
            self.timeline.restart()

    def _check_viewing_time(self, planned_end_s: float, end_s: float) -> None:
        """Give up a trial whose stimulus was in view for much longer than planned, as when the disk hung."""
        self._job.stalls.poll()
        over_s = (end_s - planned_end_s) / self._job.clock.speed
        stays_in_view = self._settings.self_paced and self._presenter.intervals == 1
        if over_s > STALL_S and not (self._stall_cause or stays_in_view):
            self.on_stall(Stall(f"A viewing lasted {over_s:.0f} s too long.", planned_end_s))
        if self._stall_cause:
            raise PausedError

    async def _lead_in(self, index: int, step: Step) -> None:
        """Play a trial up to its first question. A sequence ends with its blank, so that both lights last as long."""
        self._view.take_down()
        if self._settings.top_up_s:
            await self._top_up(index, step)
        if self._presenter.intervals == 1:
            await self._play_interval(index, step)
        else:
            for interval in range(1, self._presenter.intervals + 1):
                await self._show_blank(index)
                await self._play_interval(index, step, interval)
            await self._show_blank(index)
        self._view.showing = step.showing

    async def _top_up(self, index: int, step: Step) -> None:
        onset = await self.timeline.next("adaptation", self._settings.top_up_s, index, step.trial)
        await self._job.responses.begin(onset, self.progress())
        await self._view.show_adaptation(index)
        await self._job.operator.wait_unless_paused(self.timeline.due_s)

    async def _play_interval(self, index: int, step: Step, interval: int = 0) -> None:
        """Play the phases before the rating. The stimulus comes in an opening rest, or else before the first phase."""
        job = self._job
        phases = self._settings.phases[:-1]
        if phases[0] != "rest":
            await self._show_stimulus(index, interval)
            self.timeline.allow_for_operator()
        for position, phase in enumerate(phases):
            duration_s = self._view.adaptation_needed_s() if phase == "adapt" else self._settings.duration_s(phase)
            onset = await self.timeline.next(phase, duration_s, index, step.trial, interval=interval)
            if position:
                await job.responses.begin(onset)
            else:
                await job.responses.begin(onset, self.progress())
            if phase == "rest" and not position:
                await job.operator.wait_unless_paused(self._switch_time_s(onset))
                await self._show_stimulus(index, interval)
            await job.operator.wait_unless_paused(self.timeline.due_s)
        self._view.let_observer_look()

    def _switch_time_s(self, rest: Phase) -> float:
        """Give the moment in a rest at which the stimulus changes. Open eyes see it at once."""
        if self._presenter.shuts_eyes:
            return rest.actual_s + self._settings.switch_after_s
        return self.timeline.due_s

    async def _show_stimulus(self, index: int, interval: int) -> None:
        await self._view.show_stimulus(index, interval or 1)
        if self._presenter.delays_viewing:
            self.timeline.allow_for_operator()

    async def _show_blank(self, index: int) -> None:
        """End a light of a sequence. One that a stall made too long spoils the trial, which then comes again."""
        self._check_viewing_time(self.timeline.due_s, self._job.clock.now_s())
        await self._view.show_blank(index)
        self.timeline.allow_for_operator()

    async def _replace(self, step: Step) -> None:
        """Close a trial that a stall has spoiled, and queue it next. A new number keeps their timings apart."""
        again = self._playlist.repeat([step])
        self._playlist.position += 1
        await self._job.emit(Missed(trial=step.trial), *again)

    async def _miss(self, step: Step) -> None:
        """Close a trial that got no rating, and queue it once more. Too many in a row pause the session."""
        self._misses_in_a_row += 1
        if self._misses_in_a_row == self._settings.pause_after_misses:
            cause = f"{self._misses_in_a_row} trials in a row got no rating. Check the observer, and their pad or keys."
            self._job.operator.pause(cause)
            self._misses_in_a_row = 0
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
        job = self._job
        scheduled = self._session.scheduled
        if self._has_place or not (scheduled.visit and self._playlist.has_scored_rating):
            return
        self._has_place = True
        ids: dict[str, Any] = self._presenter.ids
        entries = [] if scheduled.place else self._presenter.to_freeze()
        await job.add_to_ledger(*entries, PlaceTaken(stamp=job.ledger.stamp, run_number=job.number, **ids))

    def progress(self, label: str = "", unscheduled_s: float = 0) -> Progress:
        """Say how far the session is. It never names the condition or a hidden trial, so the operator stays blind."""
        playlist = self._playlist
        if not label:
            step = playlist.step
            label = f"block {step.block}" if step.block else step.kind
            if step.exhibit:
                label = f"{step.exhibit}: {label}"
        remaining_s = playlist.remaining_s() + unscheduled_s
        total = len(playlist.order) + playlist.questions_to_choose(playlist.position)
        return Progress(done=playlist.position, total=total, label=label, remaining_s=remaining_s)
