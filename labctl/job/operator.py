"""What passes between a job and its operator: confirmations, pauses and amendments.

A job has one prompt open at a time. A session's pause goes through these states:

    running --pause()--> wanted --hold()--> paused --confirm() or go_on()--> running

Anyone may want a pause, and the session calls `hold` once it can stop. Until then `go_on` calls off a pause that the
operator asked for, but not one that labctl needs.
"""

import asyncio
from collections.abc import Callable, Sequence

from ..clock import Clock
from ..errors import InputError
from ..records.amendments import Amendment
from ..records.events import Confirmed, Event, Note, Prompt
from ..records.playlist import Playlist
from ..records.recorder import Recorder
from .simulation import SimulatedOperator

_BY_OPERATOR = "The operator paused the session."


class PausedError(Exception):
    """A pause cut a wait short."""


def _refuse_any_name(word: str, name: str) -> None:
    if name:
        raise InputError(f"Give {word} alone.")


class OperatorPrompts:
    """The job's side, which asks and waits, and the operator's, which confirms, pauses and amends."""

    def __init__(self, recorder: Recorder, clock: Clock, simulated: SimulatedOperator | None, attended: bool) -> None:
        """Start with no prompt open.

        `simulated` is a simulated bench's operator. With `attended`, a person confirms each prompt.
        """
        self._recorder = recorder
        self._clock = clock
        self._simulated = simulated
        self.attended = attended
        self._last_prompt_id = recorder.stored  # so that a resumed run never reuses a prompt's ID
        self._confirmed = asyncio.Event()
        self._choice = ""
        self._check_choice: Callable[[str, str], None] = _refuse_any_name
        self._playlist: Playlist | None = None
        self.open_prompt: Prompt | None = None
        self.pause_wanted = asyncio.Event()
        self.pause_cause = ""
        self.pause_since_s = 0.0
        self.is_paused = False

    async def ask(self, prompt: Prompt, check_choice: Callable[[str, str], None] = _refuse_any_name) -> str:
        """Show a prompt, and wait for its answer: empty if the operator has done it, or else one of its choices.

        `check_choice` may refuse a name that follows the choice's word.
        """
        self._last_prompt_id += 1
        prompt = prompt.model_copy(update={"id": self._last_prompt_id})
        self.open_prompt = prompt
        self._choice = ""
        self._check_choice = check_choice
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
        if not self._choice:
            self.take_as_done(prompt)
        return self._choice

    def take_as_done(self, prompt: Prompt) -> None:
        """Make a simulated bench match what the prompt asked for."""
        if self._simulated:
            self._simulated.carry_out(prompt)

    async def confirm(self, prompt_id: int, choice: str = "") -> None:
        """Answer the open prompt. A choice is one of its words, perhaps followed by a name."""
        if self.open_prompt is None or self.open_prompt.id != prompt_id:
            raise InputError(f"Prompt {prompt_id} is not waiting. `labctl status` shows the one that is.")
        word, _, name = choice.strip().partition(" ")
        name = name.strip()
        if word and word not in self.open_prompt.choices:
            others = "".join(f", or choose {each}" for each in self.open_prompt.choices)
            raise InputError(f"This prompt has no choice {word[:20]!r}. Confirm it{others}.")
        self._check_choice(word, name)
        self.open_prompt = None
        self._choice = f"{word} {name}".strip()
        try:
            await self._recorder.emit(Confirmed(prompt=prompt_id, choice=self._choice))
        finally:
            self._confirmed.set()  # if the journal has failed, the job must wake to find that out

    async def note(self, text: str) -> None:
        await self._store_now(Note(text=text))

    async def _store_now(self, *events: Event) -> None:
        await self._recorder.emit(*events)
        await self._recorder.sync()
        self._recorder.require_stored()

    def open_session(self, playlist: Playlist) -> None:
        """Allow pauses and amendments from now on.

        With a person there to mend it, a write that fails now pauses the job and does not end it.
        """
        self._playlist = playlist
        if self.attended:
            self._recorder.on_failure = self.pause

    def _require_session(self) -> Playlist:
        if self._playlist is None:
            raise InputError("No session is running. `labctl stop` ends any other job.")
        return self._playlist

    async def amend(self, amendment: Amendment) -> Sequence[Event]:
        """Change the running session's playlist, and return the events once they are on disk."""
        events = amendment(self._require_session())
        await self._store_now(*events)
        return events

    def pause(self, cause: str = _BY_OPERATOR, since_s: float | None = None) -> None:
        """Ask for a pause. One that labctl needs keeps its cause, so that the operator cannot call it off unawares."""
        self._require_session()
        is_needed_already = self.pause_wanted.is_set() and self.pause_cause != _BY_OPERATOR
        if self.is_paused or is_needed_already:
            return
        self.pause_cause = cause
        self.pause_since_s = self._clock.now_s() if since_s is None else since_s
        self.pause_wanted.set()

    async def go_on(self) -> None:
        """End a pause, or call off one of the operator's that has not begun."""
        if self.is_paused and self.open_prompt:
            await self.confirm(self.open_prompt.id)
        if self.pause_cause == _BY_OPERATOR:
            self.pause_wanted.clear()

    async def hold(self, prompt: Prompt) -> str:
        """Stay paused until a person answers, even where a simulated operator confirms all else."""
        self.is_paused = True
        self.pause_wanted.clear()
        try:
            return await self.ask(prompt)
        finally:
            self.is_paused = False

    async def wait_unless_paused(self, deadline_s: float) -> None:
        """Wait until the deadline, or raise PausedError as soon as a pause is wanted."""
        await self._clock.sleep_until(deadline_s, self.pause_wanted)
        if self.pause_wanted.is_set():
            raise PausedError
