"""Where a job meets people: the operator's confirmations and the observer's answers."""

import asyncio
from dataclasses import dataclass

from .clock import Clock
from .errors import InputError
from .records.events import Answer, AnswerRejected, Confirmed, Phase, Prompt
from .records.recorder import Recorder
from .roles import Observer, Operator, Question


@dataclass
class _Window:
    cue: Phase
    question: Question
    closes_s: float
    answered: bool = False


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
        self._prompts = 0
        self._confirmed = asyncio.Event()
        self._window: _Window | None = None
        self.open_prompt: Prompt | None = None
        self.answered_trials: set[int] = set()

    async def ask(self, prompt: Prompt) -> None:
        self._prompts += 1
        self.open_prompt = prompt = prompt.model_copy(update={"id": self._prompts})
        self._confirmed.clear()
        try:
            await self._recorder.emit(prompt)
            if not self.attended:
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

    async def collect(self, cue: Phase, question: Question, closes_s: float) -> None:
        """Give the cue to rate, and take one answer until the window closes."""
        self._window = _Window(cue, question, closes_s)
        try:
            await self._recorder.emit(cue)
            if self._observer:
                rating, response_s = self._observer.rate(question)
                await self._clock.sleep_until(cue.actual_s + response_s)
                await self._store(self._window, rating)
            await self._clock.sleep_until(closes_s)
        finally:
            self._window = None

    async def answer(self, trial: int, rating: float) -> None:
        """Return once the answer is on disk. One that does not belong is logged, and refused."""
        window = self._window
        if self._observer:
            reason = "a simulated observer is answering this session"
        elif window is None or window.cue.trial != trial or self._clock.now_s() > window.closes_s:
            reason = f"trial {trial} is not open for rating"
        elif window.answered:
            reason = f"trial {trial} is answered already"
        elif not (scale := window.question.scale).low <= rating <= scale.high:
            reason = f"{rating:g} is outside the scale of {scale.low:g} to {scale.high:g}"
        else:
            return await self._store(window, rating)
        await self._recorder.emit(AnswerRejected(trial=trial, rating=rating, reason=reason))
        raise InputError(f"Not counted: {reason}.")

    async def _store(self, window: _Window, rating: float) -> None:
        window.answered = True
        response_s = self._clock.now_s() - window.cue.actual_s
        await self._recorder.emit(Answer(trial=window.cue.trial, rating=rating, response_s=response_s))
        self.answered_trials.add(window.cue.trial)
