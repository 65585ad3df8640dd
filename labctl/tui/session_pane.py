"""The running session, and what the operator may do to it. It names no condition unless asked."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any, ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Digits

from ..errors import LabError
from ..trials.questions import ADJUST
from . import session_text
from .connected_app import ConnectedPane
from .dialogs import WHOLE_SHOWING, Field, Form, PadCode, parse_whole_number, scope_fields
from .keys import ENTERS, Rating, Rejection, SteeringKeys, TypedRating
from .live import LiveRun
from .simulated_cabinets import SimulatedCabinets
from .track_text import track_lines
from .widgets import Plain

_SOURCE = "keyboard"


class SessionPane(ConnectedPane, can_focus=True):
    """The Session page. It also keeps the observer's entry, whichever page is in view."""

    TITLE = "Session"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r", "repeat", "Repeat"),
        Binding("v", "void", "Void"),
        Binding("n", "note", "Note"),
        Binding("d", "pad", "Pad"),
        Binding("c", "unblind", "Condition"),
        Binding("s", "sound", "Sound"),
    ]

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._entry = TypedRating()
        self._steering_keys = SteeringKeys()
        self._answer_lock = asyncio.Lock()

    def compose(self) -> ComposeResult:
        """Lay out the clock above the observer's scale and entry, and the log below them."""
        yield Plain(id="who")
        with Horizontal(id="clock"):
            yield Digits(id="countdown")
            yield Plain(id="phase")
        yield SimulatedCabinets(id="swatches")
        yield Plain(id="scale")
        yield Plain(id="entry")
        yield Plain(id="track")
        yield Plain(id="log", classes="quiet")
        yield Plain(id="tally")

    def redraw(self) -> None:
        """Show the session as it is at this moment."""
        live = self.app.live
        phase = live.phase
        self.plain("who").show(session_text.heading_text(live))
        countdown = self.query_one(Digits)
        time_left = session_text.countdown_text(live, phase)
        if countdown.value != time_left:
            countdown.update(time_left)
        self.plain("phase").show(*session_text.phase_lines(live, phase))
        self.query_one(SimulatedCabinets).show(live, phase)
        self.plain("scale").show(*session_text.question_lines(live, phase))
        self.plain("entry").show(session_text.entry_text(live, self._entry))
        self.plain("track").show(*track_lines(live, self.size.height))
        log = self.plain("log")
        log.show(*session_text.log_lines(live.run, log.size.height))
        self.plain("tally").show(*session_text.tally_lines(live))

    # The observer's keys

    def type_key(self, key: str, now_s: float, is_held: bool) -> None:
        if ADJUST in self.app.live.run.questions:
            self._steer(key, now_s, is_held)
            return
        self.expire_entry()
        self._send(self._entry.press(key, now_s, self.app.live.window, is_held))
        self.redraw()

    def _steer(self, key: str, now_s: float, is_held: bool) -> None:
        """Send an adjustment's step, unless the last is still under way. Accepting the light waits for that."""
        live = self.app.live
        window = live.window
        steps = self._steering_keys.press(key, now_s, len(live.run.questions[ADJUST]["directions"]), is_held)
        if window and steps and not (any(steps) and self._answer_lock.locked()):
            self._deliver_steps(window.trial, steps)

    @work
    async def _deliver_steps(self, trial: int, steps: tuple[int, ...]) -> None:
        with self._telling_of_errors():
            async with self._answer_lock:
                await asyncio.to_thread(self.app.client.adjust, trial, steps, _SOURCE)

    def lose_key(self, key: str, now_s: float) -> None:
        """Note a key that went to a form. In a rating window, Enter there was most likely the observer's."""
        self._entry.lose(key, now_s)
        if self.app.live.window and key in ENTERS:
            self._send(Rejection("Enter", "a dialog had the keyboard"))

    def expire_entry(self) -> None:
        self._send(self._entry.expire(monotonic(), self.app.live.window))

    def _send(self, outcome: Rating | Rejection | None) -> None:
        if outcome and self.app.live.has_observer:
            phase = self.app.live.run.latest.get("phase", {})
            self._deliver(outcome, phase.get("trial", 0))

    @work
    async def _deliver(self, outcome: Rating | Rejection, current_trial: int) -> None:
        """Send the daemon a rating to store, or a rejection to log."""
        client = self.app.client
        with self._telling_of_errors():
            if isinstance(outcome, Rating):
                async with self._answer_lock:  # of two for one trial, the first must count
                    await asyncio.to_thread(client.answer, outcome.trial, outcome.value, _SOURCE)
            else:
                await asyncio.to_thread(client.reject, current_trial, outcome.entry, outcome.reason, _SOURCE)

    @contextmanager
    def _telling_of_errors(self) -> Iterator[None]:
        try:
            yield
        except LabError as error:
            if not str(error).startswith("Not counted"):  # the log has that
                self.app.say(str(error))

    # The operator's keys

    def check_action(self, action: str, parameters: tuple[Any, ...]) -> bool:
        """Offer the keys only in a session, and those for the pad and the sound only if a person observes."""
        live = self.app.live
        if live.job != "run":
            return False
        if action == "pad":
            return live.has_observer
        if action == "sound":
            return bool(live.has_observer and live.status["prompt"] and live.run.started["study"]["session"]["voice"])
        return True

    def action_sound(self) -> None:
        self.app.attempt(self.app.ask(self.app.client.sound_check))

    def action_repeat(self) -> None:
        last_trial = _last_trial_text(self.app.live.run)
        title = f"Void a trial's answer, and show the trial again.{last_trial}"
        self._amend(f"{title} To start the trial on show again, pause instead.", self.app.client.repeat)

    def action_void(self) -> None:
        self._amend(f"Void a trial's answer.{_last_trial_text(self.app.live.run)}", self.app.client.void)

    def _amend(self, title: str, call: Callable[..., object]) -> None:
        """Ask for a trial and a reason, and pass them to the client's `repeat` or `void`."""
        run = self.app.live.run
        fields = [Field("Reason"), Field("Trial", str(run.last_trial or ""))]
        fields += scope_fields(len(run.questions))

        async def amend(reason: str, trial: str, scope: str = "") -> None:
            await self.app.ask(call, parse_whole_number(trial, "The trial"), reason, whole=scope == WHOLE_SHOWING)

        self._open_form(title, fields, amend)

    def action_note(self) -> None:
        app = self.app
        self._open_form("Add a note to the record.", [Field("Note")], lambda text: app.ask(app.client.note, text))

    def _open_form(self, title: str, fields: list[Field], submit: Callable[..., Awaitable[object]]) -> None:
        observer_may_type = self.app.live.has_observer and self.app.live.status["state"] == "running"
        if observer_may_type:
            title += "\nThis keyboard takes no answer meanwhile."
        self.app.push_screen(Form(title, fields, submit, takes_enter=not observer_may_type))

    def action_pad(self) -> None:
        self.app.push_screen(PadCode(lambda host: self.app.ask(self.app.client.pad, host)))

    def action_unblind(self) -> None:
        """Show the conditions, once the record says so, or hide them again."""
        if self.app.live.unblinded:
            self.app.live.unblinded = False
        else:
            self.app.confirm("Show the conditions? The record will say that you saw them.", self._unblind)

    async def _unblind(self) -> None:
        await self.app.ask(self.app.client.note, "The operator chose to see the conditions.")
        self.app.live.unblinded = True


def _last_trial_text(run: LiveRun) -> str:
    trial = run.last_trial
    if not trial:
        return ""
    outcome = f"answered {run.answer_text(trial)}" if trial in run.ratings else "missed"
    return f" The last to end was {trial}, {outcome}."
