"""The procedure "active": each pair is the most telling one, given every observer's choices so far."""

from collections.abc import Sequence
from math import comb

import numpy as np

from labctl.analysis.paired.prior import MOST_CONDITIONS_WITH_PRIOR, light_features, sample_features
from labctl.errors import InputError
from labctl.trials import Experiment, Outcome, Procedure, Trial
from labctl.trials.seeds import seeded
from labctl.trials.trial import EACH_OTHER, in_order

from .active_pairs import ActivePairs, AnsweredPair

_TRIALS_PER_CONDITION = 4
_last_chooser: dict[object, ActivePairs] = {}
"""Only a cache: a chooser that has seen all but the last answer is a hundred times quicker than a new one."""


class Active(Procedure):
    """Paired comparisons that are chosen one by one."""

    uses_earlier_choices = True

    def expected_trials(self) -> int:
        """Give the number of trials. Refuse a study that is not of choices between its conditions."""
        experiment = self.experiment
        count = len(experiment.conditions)
        if not (experiment.is_choice and experiment.against == EACH_OTHER):
            raise InputError(
                'study.toml: procedure.kind = "active" needs a [choice] between conditions that are against each '
                'other. Set against = "each_other" in [trial] or, for samples, kind = "singles" in [stimuli].'
            )
        if count > MOST_CONDITIONS_WITH_PRIOR:
            raise InputError(
                f'study.toml: procedure.kind = "active" takes up to {MOST_CONDITIONS_WITH_PRIOR} conditions, and there '
                f"are {count:,}. List fewer."
            )
        return experiment.trials or min(_TRIALS_PER_CONDITION * count, comb(count, 2))

    def next(self, history: Sequence[Outcome]) -> Trial | None:
        if len(history) >= self.expected_trials():
            return None
        names = list(self.experiment.conditions)
        answers = []
        for outcome in history:
            first, second = in_order(outcome.condition, outcome.against, outcome.swapped)
            answers.append(AnsweredPair(names.index(first), names.index(second), outcome.chosen == first))
        left, right = _chooser(self.experiment).next_pair(answers)
        return Trial(names[min(left, right)], names[max(left, right)], swapped=left > right)


def _chooser(experiment: Experiment) -> ActivePairs:
    """Make the chooser for these conditions and earlier choices, unless the last call made the same."""
    names = list(experiment.conditions)
    colours = np.array([(experiment.spectra or experiment.labs)[name] for name in names])
    earlier = experiment.earlier
    key = (experiment.seed, colours.tobytes(), tuple(earlier.wins.items()), earlier.observers)
    if key not in _last_chooser:
        features = light_features(colours) if experiment.spectra else sample_features(colours)
        wins = np.array([[earlier.wins.get((winner, loser), 0) for loser in names] for winner in names], float)
        _last_chooser.clear()
        _last_chooser[key] = ActivePairs(features, wins, earlier.observers, seeded(experiment.seed, "pairs"))
    return _last_chooser[key]
