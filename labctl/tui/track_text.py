"""The running track of a threshold session, as a small chart in text. It is shown only to an operator who asks."""

from ..records.history import history
from ..study.ladders import ladder_and_number
from ..trials.questions import CHOICE
from ..trials.trial import Outcome
from .live import Live, LiveRun

_MOST_TRIALS = 70
_MOST_ROWS = 4
_ROWS_OF_THE_REST = 18
"""That the Session page needs for all else."""
_BLOCKS = " ▁▂▃▄▅▆▇█"


def track_lines(live: Live, page_rows: int) -> list[str]:
    """Draw the steps of the ladder that was answered last, as bars, with a cross at the foot of each wrong answer."""
    if live.is_blind or not (live.is_current and live.run.is_session):
        return []
    track = _last_track(live.run)
    if not track:
        return []
    ladder, last_number = ladder_and_number(track[-1].condition)
    right = sum(each.chosen == each.condition for each in track)
    title = f"{ladder}: {right} of {len(track)} right, last at step {last_number}. x is wrong."
    shown = track[-_MOST_TRIALS:]
    rows = min(max(page_rows - _ROWS_OF_THE_REST, 1), _MOST_ROWS)
    *upper, lowest = _bars([ladder_and_number(each.condition)[1] for each in shown], rows)
    marked = (block if each.chosen == each.condition else "x" for block, each in zip(lowest, shown, strict=True))
    return [title, *upper, "".join(marked)]


def _last_track(run: LiveRun) -> list[Outcome]:
    """List the choices that stand on the ladder that was answered last. A study with no ladders has none."""
    if not (CHOICE in run.questions and run.study["procedure"]["vary"]):
        return []
    exhibit = next((step.exhibit for step in run.playlist.steps if step.trial == run.last_trial), "")
    outcomes = [each for each in history(run.playlist, exhibit) if each.chosen]
    ladders = [ladder_and_number(each.condition)[0] for each in outcomes]
    return [each for each, ladder in zip(outcomes, ladders, strict=True) if ladder == ladders[-1]]


def _bars(numbers: list[int], rows: int) -> list[str]:
    """Draw a bar for each number, from the top row down. The tallest fills the rows."""
    eighths = len(_BLOCKS) - 1
    heights = [max(round(number / max(numbers) * rows * eighths), 1) for number in numbers]
    return [
        "".join(_BLOCKS[min(max(height - row * eighths, 0), eighths)] for height in heights)
        for row in reversed(range(rows))
    ]
