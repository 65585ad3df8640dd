"""The texts around the panes, which are in view on every page."""

from ..messages import status_text
from .live import Live
from .widgets import bar

_STATE_WORDS = {"unknown": "", "stopped": "no daemon"}
_BAR_WIDTH = 16


def state_text(live: Live) -> str:
    if live.status.get("pausing"):
        return "pausing"
    state: str = live.status["state"]
    return _STATE_WORDS.get(state, state)


def prompt_text(live: Live, observer_was_here: bool) -> str:
    """Say the most urgent thing that the operator must know or do."""
    if live.status.get("left_lit"):
        return "THE LAMPS MAY STILL BE ON. Press o."
    if observer_was_here and not live.job:
        return "The observer's keys, digits and Enter, do nothing until you press Esc, ↑ or ↓."
    if prompt := live.status.get("prompt"):
        return f"{prompt['text']}  Press y to go on.{status_text.choices_text(prompt['choices'])}"
    return live.status.get("trouble") or live.instruction


def progress_text(live: Live) -> str:
    """Draw the running job's bar and label. Any job but a session also gets its count and the time left."""
    progress = live.run.latest.get("progress")
    if not (live.is_current and progress):
        return ""
    done, total = progress["done"], progress["total"]
    line = f"{bar(done / max(total, 1), _BAR_WIDTH)} {progress['label']}"
    if live.job == "run":
        return line
    return f"{live.job} {done:,}/{total:,} {line}{status_text.time_left(progress['remaining_s'])}"
