"""Following a job in a terminal: its progress, the operator's prompts and the observer's typed ratings."""

import io
import math
import os
import re
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from ..client import Client, DaemonLostError, Json
from ..errors import LabError
from .app import SIMULATED, printable, tell

_CUES = {
    "warm_up": "The lamps are warming up.",
    "adaptation": "Adaptation: look at the grey card.",
    "exhibit": "Rest while the exhibit is changed.",
    "break": "Break.",
    "rest": "Close your eyes.",
    "view": "Open your eyes and compare.",
}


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


def _time_left(remaining_s: float | None) -> str:
    if remaining_s is None:
        return ""
    hours, minutes = divmod(math.ceil(remaining_s / 60), 60)
    return f", {f'{hours} h ' * bool(hours)}{minutes} min left"


def follow(client: Client, run: str, on_event: Callable[[Json], None]) -> Json:
    """See a job to its end, and return its result. A daemon that dies is replaced, to darken the lamps."""
    event: Json = {}
    try:
        for event in client.events(run):
            on_event(event)
    except DaemonLostError as error:
        client.off()
        raise LabError(f"The daemon died during {run}. The lamps are dark now, and its journal is intact.") from error
    return client.result_of(event)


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
        self._scale: Json = {}
        self._attended, self._listener = False, threading.Thread()
        self._mark = self._label = self._phase = ""
        self._prompt = self._trial = 0

    def close(self) -> None:
        if self._bars.live.is_started:
            self._bars.stop()

    def __call__(self, event: Json) -> None:
        lines = []
        match event["type"]:
            case "run_started" | "run_resumed":
                self._begin(event)
            case "progress":
                label = printable(event["label"]) + _time_left(event["remaining_s"])
                self._bars.update(self._task, completed=event["done"], total=event["total"], label=label)
                if self._attended and label != self._label:
                    lines.append(f"{self._mark}{event['done']}/{event['total']} {label}")
                self._label = label
            case "prompt":
                self._prompt = event["id"]
                lines.append(f">>> {event['text']}\n    Type y and Enter when that is done.")
            case "confirmed":
                self._prompt = 0
            case "phase":
                lines += self._cue(event)
            case "missed":
                lines.append(f"    NO RATING for trial {event['trial']}.")
            case "requeued":
                lines.append("    Trial {again_of} will come again, as trial {trial}.".format(**event["step"]))
            case "answer":
                lines.append(f"    Stored {event['rating']:g}.")
        if self._attended and event["number"] > self._quiet_until:
            for line in lines:
                tell(line)

    def _begin(self, started: Json) -> None:
        self._mark = f"{SIMULATED} " * started["stamp"]["simulated"]
        self._scale, self._attended = started["study"]["scale"], started["attended"]
        self._bars.update(self._task, description=self._mark + started["job"])
        self._prompt = 0
        if not self._attended:  # a redrawn bar would wipe out what is being typed
            self._bars.start()
        elif not self._listener.is_alive():
            self._listener = threading.Thread(target=self._listen, daemon=True)
            self._listener.start()

    def _cue(self, event: Json) -> list[str]:
        phase, previous, self._trial = event["phase"], self._phase, event["trial"]
        self._phase = phase
        if phase == "rate":
            if sys.platform != "win32" and self._attended and os.isatty(0):
                import termios

                termios.tcflush(0, termios.TCIFLUSH)  # digits typed too late for the last trial
            cue = "{question} Type {low:g} ({low_label}) to {high:g} ({high_label}), and Enter.".format(**self._scale)
        elif phase == "preview":
            return [] if previous == phase else ["Preview: watch the lights change. There is nothing to rate."]
        else:
            cue = _CUES[phase]
        if self._trial:  # the bell is for an observer whose eyes are shut
            return [f"{self._mark}Trial {self._trial}: {cue}" + "\a" * sys.stderr.isatty()]
        return [f"{cue} ({event['duration_s']:g} s)"] if event["duration_s"] else []

    def _listen(self) -> None:
        # Unbuffered, since a thread that holds sys.stdin's lock can crash the interpreter as it exits.
        with suppress(OSError), io.FileIO(0, closefd=False) as keyboard:
            while (line := keyboard.readline()) or keyboard.isatty():  # Ctrl-D must not end the listening
                try:
                    self._send(line.decode(errors="replace").strip())
                except LabError as error:
                    tell(f"    {error}")

    def _send(self, text: str) -> None:
        if self._prompt and text.casefold() in ("y", "yes"):
            self._client.confirm(self._prompt)
        elif self._prompt:
            tell("    Type y and Enter when that is done.")
        elif re.fullmatch(r"[-+]?(\d{1,6}([.,]\d{0,6})?|[.,]\d{1,6})", text):
            self._client.answer(self._trial, float(text.replace(",", ".")))
        elif text:
            tell(f"    Not counted: {text[:20]!r} is not a rating.")
