"""A session's outcomes so far, as its procedure is told of them. They are rebuilt from the answers that stand."""

from collections import Counter
from collections.abc import Sequence

from ..study.steps import SCORED, Step
from ..trials.procedure import EarlierChoices
from ..trials.questions import CHOICE, ONE_SCALE
from ..trials.trial import Outcome
from .inventory import StoredRun
from .playlist import Playlist


def history(playlist: Playlist, exhibit: str) -> list[Outcome]:
    """List the scored trials on one exhibit that have an answer which stands, in the order of their first showing.

    Where there is a choice, it is the choice that must stand.
    """
    originals = playlist.originals()
    answered: dict[int, list[Step]] = {}
    for step in playlist.steps:
        if step.exhibit == exhibit and step.kind in SCORED and playlist.stands(step.trial):
            original = originals[step.trial]
            answered.setdefault(original.showing or original.trial, []).append(step)
    outcomes = [_outcome(playlist, answered[key]) for key in sorted(answered)]
    has_choices = any(step.scale == CHOICE for step in playlist.steps)
    return [outcome for outcome in outcomes if outcome.chosen or not has_choices]


def _outcome(playlist: Playlist, steps: list[Step]) -> Outcome:
    ratings = {}
    chosen = None
    for step in steps:
        if step.scale == CHOICE:
            chosen = playlist.chosen[step.trial]
        else:
            ratings[step.scale or ONE_SCALE] = playlist.ratings[step.trial]
    return Outcome(*steps[0].stimulus, ratings, chosen, steps[0].label)


def earlier_choices(runs: Sequence[StoredRun]) -> EarlierChoices:
    """Count the choices between two conditions that stand in these sessions."""
    wins: Counter[tuple[str, str]] = Counter()
    for run in runs:
        session = run.session()
        if session is None:
            continue
        _, playlist = session
        for step in playlist.steps:
            if step.scale == CHOICE and step.kind in SCORED and playlist.stands(step.trial):
                winner = playlist.chosen[step.trial]
                loser = step.against if winner == step.condition else step.condition
                wins[winner, loser] += 1
    return EarlierChoices(dict(wins), len({run.start.observer.casefold() for run in runs}))
