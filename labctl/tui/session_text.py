"""The lines of the Session page. They name no condition while the operator is blind."""

import math
from datetime import datetime, timedelta

from ..messages.cues import CUES
from ..messages.question_text import asking_lines, labels_of
from ..messages.replies import Json
from ..trials.questions import ADJUST, CHOICE
from .keys import TypedRating, typed_rating
from .live import Live, LiveRun
from .widgets import bar

_BAR_WIDTH = 40
_ASKING = {CHOICE: "CHOOSE", ADJUST: "ADJUST"}
_BETWEEN_PHASES = {"waiting": "Waiting for you", "paused": "PAUSED"}


def is_in_session(live: Live) -> bool:
    return live.is_current and live.run.is_session


def heading_text(live: Live) -> str:
    """Say whose session it is, and when it should end."""
    if not is_in_session(live):
        return "No session is running. Start one on the Study page."
    run = live.run
    visit = run.latest["scheduled"]["visit"]
    parts = [run.started["observer"], f"visit {visit}" if visit else "PILOT"]
    if run.started["simulated_observer"]:
        parts.append("simulated observer")
    progress = run.latest.get("progress")
    if progress and progress["remaining_s"]:
        end = datetime.now().astimezone() + timedelta(seconds=_session_left_s(live, progress))
        parts.append(f"ends about {end:%H:%M}")
    return " · ".join(parts)


def _session_left_s(live: Live, progress: Json) -> float:
    left_s = live.seconds_until(progress["time_s"] + progress["remaining_s"])
    if live.phase is None:  # while the session waits, its end recedes
        return max(left_s, float(progress["remaining_s"] / live.status["speed"]))
    return max(left_s, 0)


def countdown_text(live: Live, phase: Json | None) -> str:
    """Write a timed phase's time left as minutes and seconds."""
    if not phase or phase["self_paced"]:
        return ""
    minutes, seconds = divmod(math.ceil(_phase_left_s(live, phase)), 60)
    return f"{minutes}:{seconds:02}"


def _phase_left_s(live: Live, phase: Json) -> float:
    return max(live.phase_left_s(phase), 0)


def phase_lines(live: Live, phase: Json | None) -> list[str]:
    """Give the phase's name and cue, a bar of its time left and its place, or else say why there is no phase."""
    if not phase:
        if not is_in_session(live):
            return []
        return [_BETWEEN_PHASES.get(live.status["state"], "Checking the light")]
    name = _ASKING.get(phase["scale"]) or phase["phase"].replace("_", "-").upper()
    if phase["self_paced"]:
        pace = "At the observer's pace"
    else:
        share_left = _phase_left_s(live, phase) * live.status["speed"] / (phase["duration_s"] or 1)
        pace = bar(share_left, _BAR_WIDTH)
    return [f"{name}  {CUES.get(phase['cue'], '')}", pace, _place_text(live.run, phase)]


def _place_text(run: LiveRun, phase: Json) -> str:
    """Name the phase's exhibit, block and trial, as far as it has them."""
    if phase["step"] < 0:
        return ""
    step = run.steps[phase["step"]]
    parts = []
    if step["exhibit"]:
        parts.append(step["exhibit"])
    if step["trial"]:
        parts.append(_block_text(run, step["block"]))
        parts.append(_trial_text(run, step["trial"], run.order.index(phase["step"])))
    return " · ".join(parts)


def _block_text(run: LiveRun, block: int) -> str:
    if not block:
        return "practice"
    if run.playlist.is_adaptive:
        return f"block {block}"
    return f"block {block} of {max(step['block'] for step in run.steps)}"


def _trial_text(run: LiveRun, trial: int, position: int) -> str:
    """Name a trial and, if a repeat has changed the order, its place in that. An adaptive total is an estimate."""
    steps = [run.steps[index] for index in run.order]
    trials = [step["trial"] for step in steps if step["trial"]]
    place = trials.index(trial) + 1
    total = str(len(trials))
    if run.playlist.is_adaptive:
        total = f"about {len(trials) + run.playlist.questions_to_choose(position)}"
    if place == trial:
        return f"trial {trial} of {total}"
    return f"trial {trial}, number {place} of {total}"


def question_lines(live: Live, phase: Json | None) -> list[str]:
    """Ask the observer's question. Of several, each is shown only in its own window, under its number."""
    if not (live.has_observer and phase):
        return []
    run = live.run
    if len(run.questions) == 1:
        return asking_lines(next(iter(run.questions.values())), has_arrows=True)
    if phase["phase"] != "rate":
        return []
    number, count = run.playlist.place_in_showing(run.order.index(phase["step"]))
    question = run.questions[phase["scale"]]
    title = f"Question {number} of {count}. {question['question'] or phase['scale']}"
    return [title, asking_lines(question, has_arrows=True)[-1]]


def entry_text(live: Live, entry: TypedRating) -> str:
    """Show what the observer is typing, or what was stored of it."""
    window = live.window
    if not window or ADJUST in live.run.questions:
        return " " if live.has_observer else ""  # a blank line keeps its room between windows
    if window.trial in live.run.ratings:
        return f"Stored {live.run.answer_text(window.trial)}"
    rating = typed_rating(entry.text) if entry.belongs_to(window) else None
    labels = labels_of(live.run.questions[live.run.latest["phase"]["scale"]])
    return f"> {entry.text}▁  {labels[rating]}" if rating in labels else f"> {entry.text}▁"


def log_lines(run: LiveRun, height: int) -> list[str]:
    """Give the latest lines of a session's log. An empty log is a blank line, which keeps its room."""
    lines = list(run.log)[-max(height, 1) :] if run.is_session else []
    return [*lines, "" if run.log else " "]


def tally_lines(live: Live) -> list[str]:
    """Count the answers, and name the condition if the operator has asked to see it."""
    if not is_in_session(live):
        return []
    run = live.run
    parts = _tally_parts(live)
    shown = None if live.is_blind else run.latest.get("shown")
    if "stimuli" in run.latest:
        if shown and shown["step"] >= 0:
            parts.append(" and ".join(run.samples_of(shown["step"])))
    elif shown:
        return [_lights_text(shown), " · ".join(parts)]
    else:
        parts.append("condition hidden")
    return [" · ".join(parts)]


def _tally_parts(live: Live) -> list[str]:
    run = live.run
    stored = run.ratings.keys() - run.voided
    parts = [f"{len(stored)} stored", f"{run.missed} missed", f"{run.late} late"]
    if sound := run.latest.get("sound_checked"):
        parts.append("NO SOUND" if sound["problem"] else "sound on")
    if live.status["pad"]:
        parts.append(f"pad {live.status['pad']}")
    if not live.is_blind and run.playlist.chosen.get(run.last_trial):
        parts.append(f"last chosen: {run.playlist.chosen[run.last_trial]}")
    return parts


def _lights_text(shown: Json) -> str:
    """Name each cabinet's light, from the ID of its measurement: run/cabinet/light."""
    lights = []
    for measurement_id in sorted(shown["measurements"].values(), reverse=True):
        _, *cabinet_and_light = measurement_id.split("/")
        lights.append(" cabinet: ".join(cabinet_and_light))
    return "; ".join(lights) or "dark"
