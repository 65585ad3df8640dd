"""The procedure "staircase": transformed up-down (Levitt 1971), and weighted up-down (Kaernbach 1991)."""

from collections.abc import Sequence

from labctl.trials.procedure import Ladder

from ..settings import StaircaseSettings
from .tracks import InterleavedTracks, TrackAnswer

_FEWEST_COARSE_STEPS = 4
"""To cross the ladder."""


class Staircase(InterleavedTracks):
    """A track starts at the largest change. It goes down after some right answers, and up after some wrong ones."""

    def next_step(self, ladder: Ladder, answers: Sequence[TrackAnswer]) -> int:
        return staircase_step(StaircaseSettings(**self.experiment.options), len(ladder.lights), answers)


def staircase_step(rule: StaircaseSettings, steps: int, answers: Sequence[TrackAnswer]) -> int:
    """Follow a track's answers on a ladder of so many steps, and give the step that comes next."""
    step = steps - 1
    run: list[bool] = []  # the like answers in a row at this step
    went_down = None
    reversals = 0
    for answer in answers:
        if answer.step != step or answer.is_correct not in run:  # the step differs only after a void
            run = []
        step = answer.step
        run.append(answer.is_correct)
        if len(run) < (rule.down if answer.is_correct else rule.up):
            continue
        if went_down not in (None, answer.is_correct):
            reversals += 1
        went_down = answer.is_correct
        coarseness = min(2 ** max(rule.coarse_reversals - reversals, 0), max(steps // _FEWEST_COARSE_STEPS, 1))
        move = -rule.step_down if went_down else rule.step_up
        step = min(max(step + coarseness * move, 0), steps - 1)
        run = []
    return step
