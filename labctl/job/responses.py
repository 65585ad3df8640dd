"""What passes between a session and its observer: the cues, and an answer for each rating window.

A window opens with the cue to rate, and goes through these states:

    open --first valid answer--> storing --written--> answered

A timed window closes at its deadline, whatever its state. A self-paced one closes once it is answered, or at a pause.
An answer that is being stored by then still counts. Any other answer is refused and logged, except that a client may
send the same rating again. An adjustment's window also takes steps, until the light is accepted.
"""

import asyncio
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..clock import Clock
from ..errors import InputError
from ..messages.cues import CUES, INTERVALS, cue_for
from ..messages.question_text import answers_text, rating_named
from ..records.events import Answer, AnswerRejected, Event, Phase
from ..records.recorder import Recorder
from ..trials.questions import ACCEPTED, CHOICE, Adjustment, Choice, Question
from .pad_display import PadDisplay
from .simulation import SimulatedObserver, Viewing
from .steering import AdjustableLight, Steering, wait_for_any

if TYPE_CHECKING:
    from .voice import Voice

MOST_LOGGED_REJECTIONS = 20
"""In one phase. A stuck key must not keep the disk from the next cue."""


@dataclass
class _RatingWindow:
    phase: Phase
    viewing: Viewing
    closes_s: float
    place: tuple[int, int]
    steering: Steering | None
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    rating: float | None = None
    """The one that was accepted, which may not be on disk yet."""
    storing: asyncio.Task[None] | None = None

    def refusal(self, rating: float, steps: Sequence[int]) -> str:
        """Say why its question has no such answer. The text is empty if it has."""
        question = self.viewing.question
        if isinstance(question, Adjustment):
            is_too_soon = rating == ACCEPTED and self.steering and self.steering.is_moving
            return "the light is still changing" if is_too_soon else question.refusal(steps)
        if steps or math.isnan(rating):
            return f"the answers are {answers_text(question.model_dump())}"
        return question.refusal(rating)


class Responses:
    """The session's side, which gives cues and opens windows, and the observer's, which answers."""

    def __init__(
        self, recorder: Recorder, clock: Clock, observer: SimulatedObserver | None, voice: "Voice | None", is_grey: bool
    ) -> None:
        """Start with no window open.

        `observer` is a simulated bench's. With `is_grey` the pad shows stimuli, on a neutral surround.
        """
        self._recorder = recorder
        self._clock = clock
        self.simulated_observer = observer
        self._is_grey = is_grey
        self.voice = voice
        self.pad_display = PadDisplay(recorder, self._tell_pads)
        self.cues_instead: dict[str, str] = {}
        """By the usual cue, what is said in its place."""
        self._window: _RatingWindow | None = None
        self._questions: dict[int, Question] = {}
        """By trial, those that this job has asked."""
        self._phase_name = ""
        self._was_choice = False
        self._cue = ""
        self._rejections_in_phase = 0
        self._pad_changes = 0
        self._pad_changed = asyncio.Event()
        self.is_closed = False
        """Once the job is ending, nothing more may be written behind its back."""
        self.ratings: dict[int, float] = {}
        """By trial, those that this job has stored."""
        self.on_answer: Callable[[Answer], None] = lambda answer: None
        """Hears of each answer as soon as it is stored."""

    # The session's side.

    @property
    def self_paced_cue(self) -> Phase | None:
        """The open window's phase, if it waits for as long as the observer takes."""
        if self._window and self._window.phase.self_paced:
            return self._window.phase
        return None

    def say(self, cue: str) -> None:
        """Speak a cue, and show it on the pad."""
        if self.voice:
            self.voice.say(cue)
        self._cue = cue
        self._tell_pads()

    async def begin(self, phase: Phase, *others: Event) -> None:
        """Give a phase's cue, and store the phase with these events. The cue comes first, and so waits for no disk."""
        cue = self._cue_of(phase)
        self._phase_name = phase.phase
        self._was_choice = phase.scale == CHOICE
        self._rejections_in_phase = 0
        if cue in INTERVALS and cue == self._cue:  # the same light goes on, and keeps its caption
            cue = ""
        else:
            self.say(cue)
        await self._recorder.emit(phase.model_copy(update={"cue": cue}), *others)

    def _cue_of(self, phase: Phase) -> str:
        """Name a phase's cue. A further question that waits has none, unless its kind of answer is another."""
        is_choice = phase.scale == CHOICE
        is_more_of_the_same = phase.self_paced and self._phase_name == "rate" and is_choice == self._was_choice
        if is_more_of_the_same or not phase.duration_s:
            return ""
        usual = cue_for(phase.phase, self._phase_name, phase.interval, phase.scale)
        return self.cues_instead.get(usual, usual)

    async def collect(
        self,
        phase: Phase,
        viewing: Viewing,
        closes_s: float,
        pause: asyncio.Event,
        place: tuple[int, int] = (1, 1),
        light: AdjustableLight | None = None,
    ) -> None:
        """Give the cue to rate, and take one answer until the window closes: if self-paced, at that or a pause.

        `place` is the question's number among those of its showing, and their count. `light` is to be adjusted.
        """
        window = _RatingWindow(
            phase, viewing, math.inf if phase.self_paced else closes_s, place, Steering(light) if light else None
        )
        self._window = window
        self._questions[phase.trial] = viewing.question
        try:
            await self.begin(phase)
            if self.simulated_observer:
                await self._answer_as(self.simulated_observer, window)
            if window.steering:
                await window.steering.follow(window.answered, pause)
            elif phase.self_paced:
                await wait_for_any(window.answered, pause)
            else:
                await self._clock.sleep_until(closes_s)
        finally:
            self._window = None
            self._cue = ""
            self._tell_pads()
            if window.storing:  # an answer that came at the last moment is not a miss
                await asyncio.shield(window.storing)

    async def _answer_as(self, observer: SimulatedObserver, window: _RatingWindow) -> None:
        if window.steering:
            await window.steering.follow_simulated(observer, self._clock)
            rating = ACCEPTED
        else:
            rating, response_s = await observer.respond(window.viewing)
            await self._clock.sleep_until(window.phase.actual_s + response_s)
        await self._store(window, rating, "simulation", self._clock.now_s())

    # The observer's side.

    async def answer(self, trial: int, given: float | str, source: str = "client") -> None:
        """Return once the answer is on disk, also to a client that retries. One that does not belong is refused.

        It is given as a number, as its label or, in a choice, as its side.
        """
        rating = self._as_rating(trial, given)
        if reason := self._refusal(trial, rating, source):
            await self.reject(trial, given if isinstance(given, str) else f"{given:g}", reason, source)
            raise InputError(f"Not counted: {reason}.")
        await self._count(trial, rating, source)

    async def adjust(self, trial: int, steps: Sequence[int], source: str = "client") -> bool:
        """Move the light, or accept it with all zeros, and return once that is on disk.

        Return False for a step that is dropped, since the last is still under way. Accepting waits for that one.
        """
        window = self._window_of(trial)
        steering = window.steering if window else None
        if steering and not any(steps):
            await steering.until_idle()
        if reason := self._refusal(trial, math.nan if any(steps) else ACCEPTED, source, steps):
            await self.reject(trial, f"steps {list(steps)}", reason, source)
            raise InputError(f"Not counted: {reason}.")
        if steering and any(steps):
            return await steering.step(steps, source)
        await self._count(trial, ACCEPTED, source)
        return True

    async def _count(self, trial: int, rating: float, source: str) -> None:
        window = self._window_of(trial)
        if window and trial not in self.ratings:
            if not window.storing:  # a task of its own, so that a client that hangs up cannot leave it uncounted
                window.rating = rating
                window.storing = asyncio.create_task(self._store(window, rating, source, self._clock.now_s()))
            await asyncio.shield(window.storing)
        self._recorder.require_stored()

    def has_stored(self, trial: int, given: float | str) -> bool:
        return self.ratings.get(trial) == self._as_rating(trial, given)

    def _as_rating(self, trial: int, given: float | str) -> float:
        """Give an answer's number. It is NaN for a word that the trial's question does not have."""
        if not isinstance(given, str):
            return given
        question = self._questions.get(trial)
        rating = rating_named(question.model_dump(), given) if question else None
        return math.nan if rating is None else rating

    def is_for_earlier_window(self, trial: int, opened_s: float) -> bool:
        """Say whether the trial's open window is not the one that opened at `opened_s`.

        A trial that a crash cut short is shown again, and an answer held up since then is not for the new window.
        """
        window = self._window_of(trial)
        return window is not None and window.phase.actual_s != opened_s

    def _window_of(self, trial: int) -> _RatingWindow | None:
        if self._window and self._window.phase.trial == trial:
            return self._window
        return None

    def _refusal(self, trial: int, rating: float, source: str, steps: Sequence[int] = ()) -> str:
        """Say why an answer cannot count. Empty if it can, or if it only repeats the one that does."""
        if self.simulated_observer:
            return "a simulated observer is answering this session"
        window = self._window_of(trial)
        is_retry = rating == self.ratings.get(trial) or (window is not None and rating == window.rating)
        if is_retry:
            return ""
        if window is None or self._clock.now_s() > window.closes_s:
            return f"trial {trial} is not open for rating" if trial else "no trial is open for rating"
        if self.pad_display.is_unseen and not source.startswith("pad"):  # a pad asks only while it shows the stimulus
            return "no pad is showing the stimulus"
        if window.storing:
            return f"trial {trial} is answered already"
        return window.refusal(rating, steps)

    async def reject(self, trial: int, entry: str, reason: str, source: str) -> None:
        """Log a refused answer, or input that only a client can judge, such as a held key."""
        self._rejections_in_phase += 1
        if self._rejections_in_phase <= MOST_LOGGED_REJECTIONS and not self.is_closed:
            await self._recorder.emit(AnswerRejected(trial=trial, entry=entry, reason=reason, source=source))

    async def _store(self, window: _RatingWindow, rating: float, source: str, at_s: float) -> None:
        """Hand an answer to the recorder, and then count it.

        If the disk fails, the recorder holds the answer in memory and the session pauses. `answer` then does not
        acknowledge it.
        """
        phase = window.phase
        response_s = at_s - phase.actual_s
        viewing = window.viewing
        chosen = viewing.options[int(rating) - 1] if isinstance(viewing.question, Choice) else ""
        answer = Answer(
            trial=phase.trial,
            rating=rating,
            response_s=response_s,
            source=source,
            scale=phase.scale,
            chosen=chosen,
            setting=window.steering.light.setting if window.steering else None,
        )
        try:
            await self._recorder.emit(answer)
            self.ratings[phase.trial] = rating
            self.on_answer(answer)
        finally:
            window.answered.set()
        self._tell_pads()

    # The pad.

    def _tell_pads(self) -> None:
        self._pad_changes += 1
        self._pad_changed.set()
        self._pad_changed = asyncio.Event()

    async def pad_state(self, seen: int, within_s: float) -> dict[str, Any]:
        """Return all that the observer may know, once it differs from what they have `seen` or the time is up."""
        if seen == self._pad_changes:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._pad_changed.wait(), within_s)
        is_english = not (self.voice and self.voice.is_own)
        return {
            "changes": self._pad_changes,
            "caption": CUES.get(self._cue, "") if is_english else "",
            "interval": INTERVALS.index(self._cue) + 1 if self._cue in INTERVALS else 0,
            "is_over": self._cue == "end",
            "is_grey": self._is_grey,
            "stimulus": self.pad_display.stimulus,
            "window": self._window_for_pad(),
        }

    def _window_for_pad(self) -> dict[str, Any] | None:
        """Describe the open window. Its rating is given only once that is on disk."""
        window = self._window
        if window is None:
            return None
        remaining_s = None
        if not window.phase.self_paced:
            remaining_s = (window.closes_s - self._clock.now_s()) / self._clock.speed
        return {
            "trial": window.phase.trial,
            "opened_s": window.phase.actual_s,
            "scale": window.viewing.question.model_dump(),
            "is_choice": isinstance(window.viewing.question, Choice),
            "place": window.place,
            "remaining_s": remaining_s,
            "rating": None if self._recorder.failure else self.ratings.get(window.phase.trial),
        }
