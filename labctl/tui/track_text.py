"""The running track of a threshold session, as a small chart in text. It is shown only to an operator who asks."""

from ..records.history import history
from ..study.ladders import ladder_and_number
from ..trials.questions import CHOICE
from .live import Live

_MOST_TRIALS = 70
_ROWS = 3
_BLOCKS = " ▁▂▃▄▅▆▇█"


def track_lines(live: Live) -> list[str]:
    """Draw the steps of the ladder that was answered last, as bars, with a cross under each wrong answer."""
    run = live.run
    has_ladders = live.is_current and run.is_session and CHOICE in run.questions and run.study["procedure"]["vary"]
    if live.is_blind or not has_ladders:
        return []
    exhibit = next((step.exhibit for step in run.playlist.steps if step.trial == run.last_trial), "")
    outcomes = [each for each in history(run.playlist, exhibit) if each.chosen]
    if not outcomes:
        return []
    ladder, last_number = ladder_and_number(outcomes[-1].condition)
    track = [each for each in outcomes if ladder_and_number(each.condition)[0] == ladder]
    right = sum(each.chosen == each.condition for each in track)
    title = f"{ladder}: {right} of {len(track)} right, last at step {last_number}. x is a wrong answer."
    shown = track[-_MOST_TRIALS:]
    marks = "".join(" " if each.chosen == each.condition else "x" for each in shown)
    return [title, *_bars([ladder_and_number(each.condition)[1] for each in shown]), marks]


def _bars(numbers: list[int]) -> list[str]:
    """Draw a bar for each number, from the top row down. The tallest fills the rows."""
    eighths = len(_BLOCKS) - 1
    heights = [max(round(number / max(numbers) * _ROWS * eighths), 1) for number in numbers]
    return [
        "".join(_BLOCKS[min(max(height - row * eighths, 0), eighths)] for height in heights)
        for row in reversed(range(_ROWS))
    ]
