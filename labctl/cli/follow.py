"""Following a job in a terminal: its progress, the operator's prompts and the observer's typed answers.

A job that no one attends gets a progress bar. An attended one gets a line for each event instead, and two threads:
one sends what is typed, and one asks the daemon for prompts that the journal could not take.
While a prompt is open, a typed line answers it. At any other time, it answers the current trial.
"""

import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from ..client import Client, DaemonLostError
from ..errors import LabError
from ..messages.cues import CUES
from ..messages.question_text import asking_lines, questions_of, typed_steps
from ..messages.replies import Json
from ..messages.status_text import choices_text, event_text, printable, time_left
from ..tui.keys import typed_rating
from .keyboard import Keyboard, StandardInput, open_keyboard
from .output import progress_bars, simulated_mark
from .swatches import swatch

_POLL_S = 1
_LONGEST_LABEL = 100
_BELL = "\a"


def follow(client: Client, run: str, on_event: Callable[[Json], None]) -> Json:
    """See a job to its end, and return its result. A daemon that dies is replaced, to darken the lamps."""
    latest: Json = {}
    while True:
        try:
            for event in client.events(run, latest.get("number")):
                latest = event
                on_event(event)
            return client.result_of(latest)
        except DaemonLostError as error:
            if client.make_safe(run):
                message = f"The daemon died during {run}. The lamps are dark now, and its journal is intact."
                raise LabError(message) from error


def follow_own_job(client: Client, run: str, on_event: Callable[[Json], None]) -> Json:
    """Follow a job that we started, so that Ctrl-C stops it."""
    try:
        return follow(client, run, on_event)
    except KeyboardInterrupt:
        client.stop()
        return client.wait(run)


class PlainTerminal:
    """A view of one run's events as lines. It sends what is typed to the daemon, which judges whether it counts."""

    def __init__(self, client: Client, quiet_until: int = 0) -> None:
        """Cues up to event number `quiet_until` are history, and are not repeated."""
        self._client = client
        self._quiet_until = quiet_until
        self._bars = progress_bars()
        self._task = self._bars.add_task("", total=None, label="")
        self._keyboard: Keyboard = StandardInput()  # until the job turns out to be attended
        self._is_listening = False
        self._closed = threading.Event()
        self._study: Json = {}
        self._is_attended = False
        self._has_voice = False
        self._simulated_mark = ""
        self._progress_label = ""
        self._trial = 0
        self._takes_words = False
        """Whether the open question's answers have labels."""
        self._prompt_id = 0
        """0 while no prompt is open."""
        self._choices: dict[str, str] = {}

    def close(self) -> None:
        self._closed.set()
        self._keyboard.close()
        self._stop_bar()

    def _stop_bar(self) -> None:
        if self._bars.live.is_started:
            self._bars.stop()

    # Showing events

    def __call__(self, event: Json) -> None:
        is_news = event["number"] > self._quiet_until
        if event["type"] == "instrument_lost" and is_news:
            self._alert(event["text"])
            return
        text = self._take(event)
        if text and is_news and self._is_attended:
            self._keyboard.tell(text)

    def _alert(self, text: str) -> None:
        """Print a message even where no one attends."""
        if self._is_attended:
            self._keyboard.tell(text)
        else:
            self._bars.console.print(text)

    def _take(self, event: Json) -> str:
        """Keep what an event changes, and return what to say of it, if anything."""
        match event["type"]:
            case "run_started" | "run_resumed":
                self._begin(event)
            case "progress":
                return self._take_progress(event)
            case "prompt":
                return self._take_prompt(event)
            case "sound_checked":
                self._has_voice = not event["problem"]
            case "confirmed":
                self._prompt_id = 0
            case "phase":
                return self._take_phase(event)
            case "sample_kept":
                return f"    {swatch(event['srgb'], sys.stderr)}{printable(event_text(event, self._study))}"
            case "answer_rejected":
                pass  # its sender is told at once
            case _:
                if line := event_text(event, self._study):
                    return f"    {printable(line)}"
        return ""

    def _begin(self, started: Json) -> None:
        """Start the bar or, if someone attends the job, the listening."""
        self._simulated_mark = simulated_mark(started["stamp"]["simulated"])
        self._study = started["study"]
        self._is_attended = started["attended"]
        self._bars.update(self._task, description=self._simulated_mark + started["job"])
        self._prompt_id = 0
        if not self._is_attended:
            self._bars.start()
            return
        self._stop_bar()  # a redrawn bar would wipe out what is being typed
        if not self._is_listening:
            self._is_listening = True
            self._keyboard = open_keyboard()
            threading.Thread(target=self._listen, daemon=True).start()
            threading.Thread(target=self._poll_for_prompts, daemon=True).start()

    def _take_progress(self, event: Json) -> str:
        label = printable(event["label"]) + time_left(event["remaining_s"])
        self._bars.update(self._task, completed=event["done"], total=event["total"], label=label)
        if event["label"] == self._progress_label:
            return ""
        self._progress_label = event["label"]
        return f"{self._simulated_mark}{event['done']}/{event['total']} {label}"

    def _take_phase(self, event: Json) -> str:
        """Move on to the phase's trial, and return its cue."""
        if event["phase"] == "rate" and self._is_attended:
            self._keyboard.forget_typing()  # before the trial changes, or a late line could be sent for the new one
        self._trial = event["trial"]
        self._takes_words = event["phase"] == "rate" and bool(questions_of(self._study)[event["scale"]].get("labels"))
        cue = self._cue_of(event)
        if not cue:
            return ""
        if self._trial:
            bell = _BELL if self._needs_bell(event) else ""
            return f"{self._simulated_mark}Trial {self._trial}: {cue}{bell}"
        if not event["duration_s"]:
            return ""
        if event["phase"] == "preview":
            return cue
        return f"{cue} ({event['duration_s']:g} s)"

    def _cue_of(self, event: Json) -> str:
        if event["phase"] == "warm_up":
            return "The lamps are warming up."
        if event["phase"] == "rate":
            return printable(" ".join(asking_lines(questions_of(self._study)[event["scale"]])))
        return CUES.get(event["cue"], "")

    def _needs_bell(self, event: Json) -> bool:
        """Say whether to ring for an observer whose eyes are shut, where there is no voice."""
        if self._has_voice or event["self_paced"]:
            return False
        return sys.stderr.isatty() and bool(event["cue"])

    def _take_prompt(self, prompt: Json) -> str:
        is_new = prompt["id"] != self._prompt_id
        self._prompt_id = prompt["id"]
        self._choices = prompt.get("choices", {})
        if not is_new:
            return ""
        return f">>> {printable(prompt['text'])}\n{self._how_to_answer()}"

    def _how_to_answer(self) -> str:
        return f"    Type y and Enter when that is done.{printable(choices_text(self._choices))}"

    def _poll_for_prompts(self) -> None:
        """Ask the daemon for its prompt, which cannot come through the journal while writes fail."""
        with suppress(LabError):
            while not self._closed.wait(_POLL_S):
                status = self._client.status()
                if not (status["prompt"] and status["problem"]):
                    continue
                if text := self._take_prompt(status["prompt"]):
                    self._keyboard.tell(text)

    # Sending what is typed

    def _listen(self) -> None:
        for line in self._keyboard.lines():
            try:
                if self._prompt_id:
                    self._answer_prompt(line)
                elif self._study["adjustment"]:
                    self._send_steps(line)
                else:
                    self._send_rating(line)
            except LabError as error:
                self._keyboard.tell(f"    {error}")

    def _answer_prompt(self, text: str) -> None:
        """Confirm the prompt, or make the choice that the line begins with: its word, or its first letter."""
        key, _, name = text.partition(" ")
        chosen = [word for word in self._choices if key.casefold() in (word, word[0])]
        if text.casefold() in ("y", "yes"):
            self._client.confirm(self._prompt_id)
        elif chosen:
            self._client.confirm(self._prompt_id, choice=f"{chosen[0]} {name}")
        else:
            self._keyboard.tell(self._how_to_answer())

    def _send_steps(self, text: str) -> None:
        question = self._study["adjustment"]
        steps = typed_steps(question, text)
        if steps:
            self._client.adjust(self._trial, steps, "keyboard")
        elif text:
            self._keyboard.tell(f"    Not counted: {text[:20]!r}. {printable(asking_lines(question)[-1])}")

    def _send_rating(self, text: str) -> None:
        rating = typed_rating(text)
        if rating is not None:
            self._client.answer(self._trial, rating, "keyboard")
        elif text and self._takes_words:
            self._client.answer(self._trial, source="keyboard", choice=text[:_LONGEST_LABEL])
        elif text:
            self._keyboard.tell(f"    Not counted: {text[:20]!r} is not a rating, and no prompt is waiting.")
