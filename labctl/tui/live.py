"""What is going on, folded from the daemon's status and the latest run's events."""

from collections import deque
from dataclasses import dataclass, field
from time import monotonic

from ..messages.replies import Json
from ..messages.status_text import event_text
from .keys import Window

ACTIVE = ("running", "waiting", "paused")


@dataclass
class LiveRun:
    started: Json = field(default_factory=dict)
    latest: dict[str, Json] = field(default_factory=dict)
    """The last event of each type."""
    steps: list[Json] = field(default_factory=list)
    order: list[int] = field(default_factory=list)
    last_trial: int = 0
    """The latest to be answered or missed."""
    ratings: dict[int, float] = field(default_factory=dict)
    voids: set[tuple[int, bool]] = field(default_factory=set)
    """Each one's trial, and whether it is a doubt of labctl's."""
    missed: int = 0
    late: int = 0
    log: deque[str] = field(default_factory=lambda: deque(maxlen=30))

    def take(self, event: Json) -> None:
        match kind := event["type"]:
            case "run_started" | "run_resumed":
                self.started = event
                self.latest = {name: each for name, each in self.latest.items() if name == "scheduled"}
            case "scheduled":
                self.steps, self.order = [*event["steps"]], [*range(len(event["steps"]))]
            case "requeued":
                self.order.insert(event["position"], len(self.steps))
                self.steps.append(event["step"])
            case "answer":
                self.ratings[event["trial"]], self.last_trial = event["rating"], event["trial"]
            case "voided":
                self.voids.add((event["trial"], event.get("in_doubt", False)))
            case "unvoided":
                self.voids.discard((event["trial"], event["in_doubt"]))
            case "missed":
                self.missed, self.last_trial = self.missed + 1, event["trial"]
            case "phase":
                self.late += event["late"]
        self.latest[kind] = event
        if line := event_text(event):
            self.log.append(line)

    @property
    def voided(self) -> set[int]:
        return {trial for trial, _ in self.voids}

    @property
    def is_session(self) -> bool:
        return "scheduled" in self.latest


@dataclass
class Live:
    status: Json = field(default_factory=lambda: {"state": "unknown"})
    heard_at_s: float = 0
    run: LiveRun = field(default_factory=LiveRun)
    unblinded: bool = False

    def take(self, event: Json) -> None:
        if event["type"] == "run_started":
            self.run, self.unblinded = LiveRun(), False
        self.run.take(event)

    @property
    def job(self) -> str:
        """The one that is running, or nothing."""
        return self.status["job"] if self.status["state"] in ACTIVE else ""

    @property
    def is_current(self) -> bool:
        """Whether `run` is the running job's."""
        return (
            bool(self.job) and self.run.started.get("run") == self.status["run"] and "run_ended" not in self.run.latest
        )

    @property
    def has_observer(self) -> bool:
        return self.job == "run" and self.is_current and not self.run.started["simulated_observer"]

    @property
    def is_blind(self) -> bool:
        return self.job == "run" and not self.unblinded

    @property
    def instruction(self) -> str:
        """What the job last said that it waits for, until it has said anything else."""
        waiting = self.run.latest.get("waiting") if self.is_current else None
        return waiting["text"] if waiting and waiting["number"] >= self.status["last_event"] else ""

    def seconds_until(self, time_s: float) -> float:
        """By the wall clock, to a time of the job's."""
        if not self.job:
            return 0
        return float((time_s - self.status["time_s"]) / self.status["speed"] - (monotonic() - self.heard_at_s))

    @property
    def phase(self) -> Json | None:
        """None while the session waits for the operator or checks its light."""
        phase = self.run.latest.get("phase")
        if not (phase and self.is_current) or self.status["state"] != "running":
            return None
        was_cut_short = self.run.latest.get("gap", {}).get("number", 0) > phase["number"]
        return None if was_cut_short or (self.phase_left_s(phase) < -1 and not phase["self_paced"]) else phase

    def phase_left_s(self, phase: Json) -> float:
        return self.seconds_until(phase["actual_s"] + phase["duration_s"])

    @property
    def window(self) -> Window | None:
        """The daemon judges its last moment."""
        phase = self.run.latest.get("phase")
        if not (phase and self.has_observer and phase["phase"] == "rate"):
            return None
        closers = (self.run.latest.get(kind, {}).get("number", 0) for kind in ("answer", "prompt"))
        is_open = phase["number"] > max(closers) if phase["self_paced"] else self.phase_left_s(phase) > -0.1
        return Window(phase["trial"], phase["actual_s"]) if is_open else None
