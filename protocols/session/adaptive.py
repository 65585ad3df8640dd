"""The trials that depend on answers: asking the procedure for each, and putting it in the playlist."""

import asyncio

from labctl.job import Job
from labctl.records.events import Planned
from labctl.records.history import history
from labctl.study.procedures import next_trial
from labctl.study.steps import SCORED, Step
from labctl.trials import Outcome, Trial

from .session import Session

_MOST_TRIES = 2


class AdaptiveTrials:
    """Runs the procedure in the worker, from the moment of each answer, so that it holds up no cue."""

    def __init__(self, session: Session, job: Job) -> None:
        self._job = job
        self._playlist = session.playlist
        self._schedule = session.schedule
        self._asked_about: tuple[str, list[Outcome]] | None = None
        self._planned_from: tuple[str, list[Outcome]] | None = None
        self._tries = 0
        self._choosing: asyncio.Task[Trial | None] | None = None

    def look_ahead(self) -> None:
        """Begin to choose the next adaptive step's trial, unless scored answers are to come before it."""
        for step in self._playlist.after_this():
            if step.kind in SCORED:
                return
            if step.kind == "adaptive":
                self._choose(step)
                return

    async def plan(self) -> None:
        """Store the next trial before the current step, which is adaptive. If the procedure has ended, pass it."""
        playlist = self._playlist
        adaptive = playlist.step
        choosing = self._choose(adaptive)
        trial = await choosing
        if playlist.step is not adaptive or self._choose(adaptive) is not choosing:  # the operator amended meanwhile
            return
        steps = self._schedule.steps_for(trial, adaptive, playlist.steps)
        if not steps:
            playlist.position += 1
            return
        planned = Planned(steps=tuple(steps), position=playlist.position)
        playlist.apply_event(planned)
        await self._job.emit(planned)
        self._pause_if_stuck()

    def _pause_if_stuck(self) -> None:
        """Pause once several trials in a row have added nothing to the history. The same one would come for ever."""
        is_unchanged = self._asked_about == self._planned_from
        self._tries = self._tries + 1 if is_unchanged else 0
        self._planned_from = self._asked_about
        if self._tries > _MOST_TRIES + self._job.setup.study.session.catch_trials:
            self._tries = 0
            self._job.operator.pause(
                "The next trial depends on an answer that has not come. Check the observer, and find any sample that "
                "is missing. Or stop the session, which keeps all its answers."
            )

    def close(self) -> None:
        """Give up a choice that no one will wait for."""
        if self._choosing and not self._choosing.cancel() and not self._choosing.cancelled():
            self._choosing.exception()  # or asyncio would log it

    def _choose(self, adaptive: Step) -> asyncio.Task[Trial | None]:
        """Give the task that chooses from the answers as they stand, and start it unless it is under way."""
        outcomes = history(self._playlist, adaptive.exhibit)
        if self._choosing is None or self._asked_about != (adaptive.exhibit, outcomes):
            self.close()
            experiment = self._schedule.experiments[adaptive.exhibit]
            call = self._job.compute(next_trial, self._job.setup.study.procedure, experiment, outcomes)
            self._asked_about = (adaptive.exhibit, outcomes)
            self._choosing = asyncio.create_task(call)
        return self._choosing
