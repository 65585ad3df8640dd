"""What is going on, folded from the daemon's status and the latest run's events.

A session's steps and ratings are kept by a `Playlist`, as they are in the daemon. The rest is only for display.
"""

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field
from time import monotonic

from ..messages.question_text import answer_text, questions_of
from ..messages.replies import Json
from ..messages.status_text import event_text
from ..records.events import Scheduled
from ..records.playlist import PLAYLIST_EVENTS, Playlist
from ..records.showing import samples_in_order
from ..trials.questions import ADJUST, CHOICE
from .keys import ARROWS, STEERING_KEYS, Window

ACTIVE = ("running", "waiting", "paused")
_PLAYLIST_EVENT_OF_TYPE = {kind.model_fields["type"].default: kind for kind in PLAYLIST_EVENTS}
_LOG_LINES = 30
_PHASE_GRACE_S = 1
"""How long past its end a phase stays on the screen, if no other follows."""
_WINDOW_GRACE_S = 0.1
"""How long past its end a window still takes keys. The daemon judges its last moment."""


@dataclass
class LiveRun:
    """One run, as far as its events have arrived."""

    started: Json = field(default_factory=dict)
    latest: dict[str, Json] = field(default_factory=dict)
    """The last event of each type."""
    playlist: Playlist = field(default_factory=lambda: Playlist(steps=[], order=[]))
    """Its `position` is not followed."""
    last_trial: int = 0
    """The latest to be answered or missed."""
    missed: int = 0
    late: int = 0
    log: deque[str] = field(default_factory=lambda: deque(maxlen=_LOG_LINES))
    _steps_as_json: list[Json] = field(default_factory=list)

    def take(self, event: Json) -> None:
        """Bring it up to date with one event."""
        kind = event["type"]
        if kind in _PLAYLIST_EVENT_OF_TYPE:
            self.playlist.apply_event(_PLAYLIST_EVENT_OF_TYPE[kind].model_validate(event))
        match kind:
            case "run_started" | "run_resumed":
                self.started = event
                self.latest = {name: each for name, each in self.latest.items() if name == "scheduled"}
            case "scheduled":
                self.playlist = Playlist.of(Scheduled.model_validate(event))
                self._steps_as_json = []
            case "answer":
                self.last_trial = event["trial"]
            case "missed":
                self.last_trial = event["trial"]
                self.missed += 1
            case "phase" if event["late"]:
                self.late += 1
        self.latest[kind] = event
        if line := event_text(event, self.study):
            self.log.append(line)

    @property
    def study(self) -> Json:
        """The study as the run has stored it."""
        study: Json = self.started.get("study", {})
        return study

    @property
    def questions(self) -> dict[str, Json]:
        return questions_of(self.study)

    def samples_of(self, index: int) -> list[str]:
        """Name a step's samples from the left. A step that shows none has none."""
        step = self.playlist.steps[index]
        return samples_in_order(step, self.latest["stimuli"]["conditions"]) if step.condition else []

    def answer_text(self, trial: int) -> str:
        """Write a trial's stored answer, as its label if it has one."""
        step = next(step for step in reversed(self.playlist.steps) if step.trial == trial)
        return answer_text(self.questions[step.scale], self.ratings[trial])

    @property
    def steps(self) -> list[Json]:
        """The playlist's steps, as their events give them."""
        added = self.playlist.steps[len(self._steps_as_json) :]  # steps are only ever added at the end
        self._steps_as_json += [vars(step) for step in added]
        return self._steps_as_json

    @property
    def order(self) -> list[int]:
        return self.playlist.order

    @property
    def ratings(self) -> dict[int, float]:
        return self.playlist.ratings

    @property
    def voided(self) -> set[int]:
        """The trials whose ratings are left out, by the operator or because they are in doubt."""
        return self.playlist.voided | self.playlist.doubts.keys()

    @property
    def is_session(self) -> bool:
        return "scheduled" in self.latest

    def last_number(self, kind: str) -> int:
        """Give the number of the last event of this type, or 0 if there is none."""
        return int(self.latest[kind]["number"]) if kind in self.latest else 0


@dataclass
class Live:
    """The daemon's status, and its latest run."""

    status: Json = field(default_factory=lambda: {"state": "unknown"})
    heard_at_s: float = 0
    """When the status was so, by `monotonic`."""
    run: LiveRun = field(default_factory=LiveRun)
    unblinded: bool = False

    def take(self, event: Json) -> None:
        """Pass an event on to its run. A new run starts blind."""
        if event["type"] == "run_started":
            self.run = LiveRun()
            self.unblinded = False
        self.run.take(event)

    @property
    def job(self) -> str:
        """The job that is running. Empty if none is."""
        return self.status["job"] if self.status["state"] in ACTIVE else ""

    @property
    def is_current(self) -> bool:
        """Whether `run` is the running job's."""
        if not self.job or "run_ended" in self.run.latest:
            return False
        return bool(self.run.started.get("run") == self.status["run"])

    @property
    def has_observer(self) -> bool:
        """Whether a session is running that a person answers."""
        return self.job == "run" and self.is_current and not self.run.started["simulated_observer"]

    @property
    def observers_arrows(self) -> Collection[str]:
        """The arrow keys that are the observer's, as some are while a session of choices or adjustments plays."""
        if not (self.has_observer and self.status["state"] == "running"):
            return ()
        if ADJUST in self.run.questions:
            return STEERING_KEYS
        return ARROWS if CHOICE in self.run.questions else ()

    @property
    def is_blind(self) -> bool:
        return self.job == "run" and not self.unblinded

    @property
    def instruction(self) -> str:
        """What the job last said that it waits for, until it has said anything else."""
        waiting = self.run.latest.get("waiting")
        if waiting and self.is_current and waiting["number"] >= self.status["last_event"]:
            return str(waiting["text"])
        return ""

    def seconds_until(self, time_s: float) -> float:
        """Work out the real seconds from now to a time on the job's clock."""
        if not self.job:
            return 0
        from_status_s = (time_s - self.status["time_s"]) / self.status["speed"]
        status_age_s = monotonic() - self.heard_at_s
        return float(from_status_s - status_age_s)

    @property
    def phase(self) -> Json | None:
        """The phase under way. None while the session waits for the operator or checks its light."""
        phase = self.run.latest.get("phase")
        if not (phase and self.is_current) or self.status["state"] != "running":
            return None
        was_cut_short = self.run.last_number("gap") > phase["number"]
        has_run_out = not phase["self_paced"] and self.phase_left_s(phase) < -_PHASE_GRACE_S
        if was_cut_short or has_run_out:
            return None
        return phase

    def phase_left_s(self, phase: Json) -> float:
        return self.seconds_until(phase["actual_s"] + phase["duration_s"])

    @property
    def window(self) -> Window | None:
        """The rating window that is open to a person, if one is."""
        phase = self.run.latest.get("phase")
        if not (phase and self.has_observer and phase["phase"] == "rate"):
            return None
        if phase["self_paced"]:
            is_open = phase["number"] > max(self.run.last_number("answer"), self.run.last_number("prompt"))
        else:
            is_open = self.phase_left_s(phase) > -_WINDOW_GRACE_S
        return Window(phase["trial"], phase["actual_s"], phase["scale"] == CHOICE) if is_open else None
