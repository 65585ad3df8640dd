"""Where a session meets its observer: the cues, and an answer for each rating window."""

import asyncio
import math
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..clock import Clock
from ..errors import InputError
from ..messages.cues import CUES, cue_for
from ..records.events import Answer, AnswerRejected, Event, Phase
from ..records.recorder import Recorder
from ..study.scale import Scale
from .pad_display import PadDisplay
from .simulation import Question, SimulatedObserver

if TYPE_CHECKING:
    from .voice import Voice

MOST_LOGGED_REJECTIONS = 20
"""In one phase. A stuck key must not keep the disk from the next cue."""


@dataclass
class _Window:
    cue: Phase
    scale: Scale
    closes_s: float
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    rating: float | None = None
    storing: asyncio.Task[None] | None = None


async def _either(*events: asyncio.Event) -> None:
    if not any(event.is_set() for event in events):
        waits = [asyncio.create_task(event.wait()) for event in events]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()


class Responses:
    def __init__(
        self, recorder: Recorder, clock: Clock, observer: SimulatedObserver | None, voice: "Voice | None", is_grey: bool
    ) -> None:
        """`observer` is a simulated bench's. With `is_grey` the pad shows stimuli, on a neutral surround."""
        self._recorder, self._clock, self._observer, self.voice = recorder, clock, observer, voice
        self._is_grey, self.is_simulated, self.pad_display = (
            is_grey,
            observer is not None,
            PadDisplay(recorder, self._announce),
        )
        self.cues_instead: dict[str, str] = {}
        self._window: _Window | None = None
        self._phase = self._cue = ""
        self._rejections = self._changes = 0
        self._news = asyncio.Event()
        self.is_closed = False
        """Once the job is ending, nothing more may be written behind its back."""
        self.ratings: dict[int, float] = {}
        """By trial. A session puts its own in this place."""

    @property
    def self_paced_cue(self) -> Phase | None:
        """That of the open window, if it waits for as long as the observer takes."""
        return self._window.cue if self._window and self._window.cue.self_paced else None

    def say(self, cue: str) -> None:
        if self.voice:
            self.voice.say(cue)
        self._cue = cue
        self._announce()

    async def begin(self, phase: Phase, *others: Event) -> None:
        """The cue is spoken first, so that it never waits for the disk."""
        is_untold = not phase.duration_s or (phase.self_paced and self._phase == "rate")
        cue = "" if is_untold else self.cues_instead.get(usual := cue_for(phase.phase, self._phase), usual)
        self._phase, self._rejections = phase.phase, 0
        self.say(cue)
        await self._recorder.emit(phase.model_copy(update={"cue": cue}), *others)

    async def collect(self, cue: Phase, question: Question, closes_s: float, pause: asyncio.Event) -> None:
        """Give the cue to rate, and take one answer until the window closes: if self-paced, at that or a pause."""
        self._window = window = _Window(cue, question.scale, math.inf if cue.self_paced else closes_s)
        try:
            await self.begin(cue)
            if self._observer:
                rating, response_s = self._observer.rate(question)
                await self._clock.sleep_until(cue.actual_s + response_s)
                await self._store(window, rating, "simulation", self._clock.now_s())
            await (_either(window.answered, pause) if cue.self_paced else self._clock.sleep_until(closes_s))
        finally:
            self._window, self._cue = None, ""
            self._announce()
            if window.storing:  # an answer that came at the last moment is not a miss
                await asyncio.shield(window.storing)

    async def answer(self, trial: int, rating: float, source: str = "client") -> None:
        """Return once the answer is on disk, also to a client that retries. One that does not belong is refused."""
        window = self._window
        if reason := self._refusal(trial, rating, source):
            await self.reject(trial, f"{rating:g}", reason, source)
            raise InputError(f"Not counted: {reason}.")
        if window and trial not in self.ratings:
            if not window.storing:  # a task of its own, so that a client that hangs up cannot leave it uncounted
                window.rating = rating
                window.storing = asyncio.create_task(self._store(window, rating, source, self._clock.now_s()))
            await asyncio.shield(window.storing)
        self._recorder.require_stored()

    def is_of_another_showing(self, trial: int, opened_s: float) -> bool:
        """A trial that a crash cut short is shown again, and an answer held up since then is not for that showing."""
        cue = self._window and self._window.cue
        return bool(cue and cue.trial == trial and cue.actual_s != opened_s)

    def _refusal(self, trial: int, rating: float, source: str) -> str:
        window = self._window if self._window and self._window.cue.trial == trial else None
        if self._observer:
            return "a simulated observer is answering this session"
        if rating in (self.ratings.get(trial), window and window.rating):
            return ""
        if window is None or self._clock.now_s() > window.closes_s:
            return f"trial {trial} is not open for rating" if trial else "no trial is open for rating"
        if self.pad_display.is_unseen and not source.startswith("pad"):  # a pad asks only while it shows the stimulus
            return "no pad is showing the stimulus"
        return f"trial {trial} is answered already" if window.storing else window.scale.refusal(rating)

    async def reject(self, trial: int, entry: str, reason: str, source: str) -> None:
        """Also for input that only a face can judge, such as a held key."""
        self._rejections += 1
        if self._rejections <= MOST_LOGGED_REJECTIONS and not self.is_closed:
            await self._recorder.emit(AnswerRejected(trial=trial, entry=entry, reason=reason, source=source))

    async def _store(self, window: _Window, rating: float, source: str, at_s: float) -> None:
        cue = window.cue
        try:
            await self._recorder.emit(
                Answer(trial=cue.trial, rating=rating, response_s=at_s - cue.actual_s, source=source, scale=cue.scale)
            )
            self.ratings[cue.trial] = rating
        finally:
            window.answered.set()
        self._announce()

    def _announce(self) -> None:
        self._changes += 1
        self._news.set()
        self._news = asyncio.Event()

    async def pad_state(self, seen: int, within_s: float) -> dict[str, Any]:
        """All that the observer may know, once it differs from what they have `seen` or the time is up."""
        if seen == self._changes:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), within_s)
        window, is_english = self._window, not (self.voice and self.voice.is_own)
        return {
            "changes": self._changes,
            "caption": CUES.get(self._cue, "") if is_english else "",
            "is_over": self._cue == "end",
            "is_grey": self._is_grey,
            "stimulus": self.pad_display.stimulus,
            "window": window
            and {
                "trial": window.cue.trial,
                "opened_s": window.cue.actual_s,
                "scale": window.scale.model_dump(),
                "remaining_s": None
                if window.cue.self_paced
                else (window.closes_s - self._clock.now_s()) / self._clock.speed,
                "rating": None if self._recorder.failure else self.ratings.get(window.cue.trial),
            },
        }
