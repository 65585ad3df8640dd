"""Where a job meets people: the operator's confirmations and interventions, and the observer's answers."""

import asyncio
from dataclasses import dataclass
from typing import Protocol

from .clock import Clock
from .errors import InputError
from .records.events import Answer, AnswerRejected, Confirmed, Event, Note, Phase, Prompt
from .records.recorder import Recorder
from .roles import Observer, Operator, Question


class PausedError(Exception):
    """The operator cut a wait short."""


class Amender(Protocol):
    def __call__(self, trial: int, reason: str, *, repeat: bool) -> list[Event]: ...


@dataclass
class _Window:
    cue: Phase
    question: Question
    closes_s: float
    rating: float | None = None
    storing: asyncio.Task[None] | None = None


class Desk:
    def __init__(
        self,
        recorder: Recorder,
        clock: Clock,
        operator: Operator | None,
        observer: Observer | None,
        attended: bool,
    ) -> None:
        """`operator` and `observer` are a simulated bench's. With `attended`, a person confirms each prompt."""
        self._recorder, self._clock = recorder, clock
        self._operator, self._observer, self.attended = operator, observer, attended
        self._prompts = recorder.stored  # so that a resumed run never reuses a prompt's ID
        self._confirmed = asyncio.Event()
        self._window: _Window | None = None
        self._amend: Amender | None = None
        self.open_prompt: Prompt | None = None
        self.pause_wanted, self.is_paused = asyncio.Event(), False
        self.ratings: dict[int, float] = {}
        """By trial, once they are on disk."""

    async def ask(self, prompt: Prompt) -> None:
        self._prompts += 1
        self.open_prompt = prompt = prompt.model_copy(update={"id": self._prompts})
        self._confirmed.clear()
        try:
            await self._recorder.emit(prompt)
            if self.is_paused:
                await self._recorder.sync()
            elif not self.attended:
                await self.confirm(prompt.id)
            await self._confirmed.wait()
        finally:
            self.open_prompt = None
        if self._operator:
            self._operator.carry_out(prompt)

    async def confirm(self, prompt_id: int) -> None:
        if self.open_prompt is None or self.open_prompt.id != prompt_id:
            raise InputError(f"Prompt {prompt_id} is not waiting. `labctl status` shows the one that is.")
        self.open_prompt = None
        try:
            await self._recorder.emit(Confirmed(prompt=prompt_id))
        finally:
            self._confirmed.set()  # if the journal has failed, the job must wake to find that out

    async def note(self, text: str) -> None:
        await self._store_now(Note(text=text))

    async def _store_now(self, *events: Event) -> None:
        await self._recorder.emit(*events)
        await self._recorder.sync()

    def open_session(self, ratings: dict[int, float], amend: Amender) -> None:
        """The desk adds to the session's own `ratings`."""
        self.ratings, self._amend = ratings, amend

    def _amender(self) -> Amender:
        if self._amend is None:
            raise InputError("No session is running. `labctl stop` ends any other job.")
        return self._amend

    async def amend(self, trial: int, reason: str, *, repeat: bool) -> None:
        await self._store_now(*self._amender()(trial, reason, repeat=repeat))

    def pause(self) -> None:
        self._amender()
        if not self.is_paused:
            self.pause_wanted.set()

    async def go_on(self) -> None:
        """End a pause, or call off one that has not begun."""
        if self.is_paused and self.open_prompt:
            await self.confirm(self.open_prompt.id)
        self.pause_wanted.clear()

    async def hold(self, prompt: Prompt) -> None:
        """Stay paused until a person confirms, even where a simulated operator confirms all else."""
        self.is_paused = True
        self.pause_wanted.clear()
        try:
            await self.ask(prompt)
        finally:
            self.is_paused = False

    async def unless_paused(self, deadline_s: float) -> None:
        await self._clock.sleep_until(deadline_s, self.pause_wanted)
        if self.pause_wanted.is_set():
            raise PausedError

    async def collect(self, cue: Phase, question: Question, closes_s: float) -> None:
        """Give the cue to rate, and take one answer until the window closes."""
        self._window = window = _Window(cue, question, closes_s)
        try:
            await self._recorder.emit(cue)
            if self._observer:
                rating, response_s = self._observer.rate(question)
                await self._clock.sleep_until(cue.actual_s + response_s)
                await self._store(cue, rating, self._clock.now_s())
            await self._clock.sleep_until(closes_s)
        finally:
            self._window = None
            if window.storing:  # an answer that came at the last moment is not a miss
                await asyncio.shield(window.storing)

    async def answer(self, trial: int, rating: float) -> None:
        """Return once the answer is on disk, also to a client that retries. One that does not belong is refused."""
        window = self._window
        if self._observer:
            reason = "a simulated observer is answering this session"
        elif self.ratings.get(trial) == rating:
            return None
        elif window and window.storing and (window.cue.trial, window.rating) == (trial, rating):
            return await asyncio.shield(window.storing)
        elif window is None or window.cue.trial != trial or self._clock.now_s() > window.closes_s:
            reason = f"trial {trial} is not open for rating"
        elif window.storing:
            reason = f"trial {trial} is answered already"
        elif not (scale := window.question.scale).low <= rating <= scale.high:
            reason = f"{rating:g} is outside the scale of {scale.low:g} to {scale.high:g}"
        else:
            # A task of its own, so that a client that hangs up cannot leave a stored answer uncounted.
            window.rating = rating
            window.storing = asyncio.create_task(self._store(window.cue, rating, self._clock.now_s()))
            return await asyncio.shield(window.storing)
        await self._recorder.emit(AnswerRejected(trial=trial, rating=rating, reason=reason))
        raise InputError(f"Not counted: {reason}.")

    async def _store(self, cue: Phase, rating: float, at_s: float) -> None:
        await self._recorder.emit(Answer(trial=cue.trial, rating=rating, response_s=at_s - cue.actual_s))
        self.ratings[cue.trial] = rating
