"""Following a job in a terminal: its progress, the operator's prompts and the observer's typed ratings."""

import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from ..client import Client, DaemonLostError
from ..errors import LabError
from ..messages.cues import CUES
from ..messages.replies import Json
from ..messages.status_text import choices_text, event_text, printable, scale_text, time_left
from ..tui.keys import typed_rating
from .app import SIMULATED, tell
from .keyboard import Keyboard
from .swatches import swatch

_POLL_S = 1


def progress_bars(*, transient: bool = False) -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(16),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[label]}", markup=False),
        console=Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True),
        redirect_stdout=False,
        transient=transient,
        disable=transient and not sys.stderr.isatty(),
    )


def follow(client: Client, run: str, on_event: Callable[[Json], None]) -> Json:
    """See a job to its end, and return its result. A daemon that dies is replaced, to darken the lamps."""
    event: Json = {}
    while True:
        try:
            for event in client.events(run, event.get("number")):  # noqa: B020
                on_event(event)
            return client.result_of(event)
        except DaemonLostError as error:
            if client.make_safe(run):
                message = f"The daemon died during {run}. The lamps are dark now, and its journal is intact."
                raise LabError(message) from error


def drive(client: Client, run: str, on_event: Callable[[Json], None]) -> Json:
    """Follow a job that we started, so that Ctrl-C stops it."""
    try:
        return follow(client, run, on_event)
    except KeyboardInterrupt:
        client.stop()
        return client.wait(run)


class Terminal:
    """Shows one run's events, and sends what is typed to the daemon, which judges whether it counts."""

    def __init__(self, client: Client, quiet_until: int = 0) -> None:
        """Cues up to event number `quiet_until` are history, and are not repeated."""
        self._client, self._bars, self._quiet_until = client, progress_bars(), quiet_until
        self._task = self._bars.add_task("", total=None, label="")
        self._study: Json = {}
        self._keyboard = Keyboard()
        self._attended, self._listener = False, threading.Thread()
        self._mark = self._label = ""
        self._has_voice, self._closed = False, threading.Event()
        self._prompt = self._trial = 0
        self._choices: dict[str, str] = {}

    def close(self) -> None:
        self._closed.set()
        if self._bars.live.is_started:
            self._bars.stop()

    def __call__(self, event: Json) -> None:
        lines = []
        match event["type"]:
            case "run_started" | "run_resumed":
                self._begin(event)
            case "progress":
                label = printable(event["label"]) + time_left(event["remaining_s"])
                self._bars.update(self._task, completed=event["done"], total=event["total"], label=label)
                if self._attended and event["label"] != self._label:
                    lines.append(f"{self._mark}{event['done']}/{event['total']} {label}")
                self._label = event["label"]
            case "prompt":
                lines += self._ask(event)
            case "instrument_lost" if event["number"] > self._quiet_until:
                self._bars.console.print(event["text"])  # also where no one attends
            case "sound_checked":
                self._has_voice = not event["problem"]
            case "confirmed":
                self._prompt = 0
            case "phase":
                lines += self._cue(event)
            case "sample_kept":
                lines.append(f"    {swatch(event['srgb'], sys.stderr)}{printable(event_text(event))}")
            case kind if kind != "answer_rejected" and (line := event_text(event)):  # its sender is told at once
                lines.append(f"    {printable(line)}")
        if self._attended and event["number"] > self._quiet_until:
            for line in lines:
                tell(line)

    def _begin(self, started: Json) -> None:
        self._mark = f"{SIMULATED} " * started["stamp"]["simulated"]
        self._study, self._attended = started["study"], started["attended"]
        self._bars.update(self._task, description=self._mark + started["job"])
        self._prompt = 0
        if not self._attended:  # a redrawn bar would wipe out what is being typed
            self._bars.start()
        elif not self._listener.is_alive():
            self._listener = threading.Thread(target=self._listen, daemon=True)
            self._listener.start()
            threading.Thread(target=self._watch_disk, daemon=True).start()

    def _cue(self, event: Json) -> list[str]:
        phase, self._trial = event["phase"], event["trial"]
        cue = "The lamps are warming up." if phase == "warm_up" else CUES.get(event["cue"], "")
        if phase == "rate":
            cue = scale_text(self._study, event["scale"]).replace("\n", " ")
            if self._attended:
                self._keyboard.forget_typing()
        if self._trial:  # the bell is for an observer whose eyes are shut, where there is no voice
            rings = sys.stderr.isatty() and bool(event["cue"]) and not (self._has_voice or event["self_paced"])
            return [f"{self._mark}Trial {self._trial}: {cue}" + "\a" * rings] * bool(cue)
        return (
            [f"{cue} ({event['duration_s']:g} s)" if phase != "preview" else cue] if cue and event["duration_s"] else []
        )

    def _ask(self, prompt: Json) -> list[str]:
        is_new, self._prompt = prompt["id"] != self._prompt, prompt["id"]
        self._choices = prompt.get("choices", {})
        return [f">>> {printable(prompt['text'])}\n{self._how_to_answer()}"] * is_new

    def _how_to_answer(self) -> str:
        return f"    Type y and Enter when that is done.{printable(choices_text(self._choices))}"

    def _watch_disk(self) -> None:
        """While writes fail, a prompt cannot come through the journal."""
        with suppress(LabError):
            while not self._closed.wait(_POLL_S):
                if (status := self._client.status())["prompt"] and status["problem"]:
                    for line in self._ask(status["prompt"]):
                        tell(line)

    def _listen(self) -> None:
        for line in self._keyboard.lines():
            try:
                self._send(line)
            except LabError as error:
                tell(f"    {error}")

    def _send(self, text: str) -> None:
        key, _, name = text.partition(" ")
        if self._prompt and text.casefold() in ("y", "yes"):
            self._client.confirm(self._prompt)
        elif self._prompt and (words := [word for word in self._choices if key.casefold() in (word, word[0])]):
            self._client.confirm(self._prompt, choice=f"{words[0]} {name}")
        elif self._prompt:
            tell(self._how_to_answer())
        elif (rating := typed_rating(text)) is not None:
            self._client.answer(self._trial, rating, "keyboard")
        elif text:
            tell(f"    Not counted: {text[:20]!r} is not a rating, and no prompt is waiting.")
