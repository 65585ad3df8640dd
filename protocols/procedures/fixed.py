"""Every condition or pair in a random order, with hidden repeats. Over ladders, the method of constant stimuli."""

from dataclasses import replace

import numpy as np

from labctl.trials import Procedure, Trial
from labctl.trials.trial import EACH_OTHER

REPEAT_GAP = 6
"""The fewest trials from a condition to its hidden repeat, where there are conditions enough."""
ROUNDS_OF_A_LADDER = 10
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class Fixed(Procedure):
    """A list of trials that no answer changes."""

    def schedule(self) -> list[Trial]:
        share = self._share()
        trials = []
        seen = set()
        for index in self._shuffled_with_repeats(len(share)):
            trial = share[index]
            if index in seen:
                trial = replace(trial, kind="repeat")
                if self.experiment.is_choice:  # or a bias to one side would pass for consistency
                    trial = self._turned(trial)
            trials.append(trial)
            seen.add(index)
        return trials

    def _share(self) -> list[Trial]:
        """Take this observer's turn from endless rounds of every trial. Each round turns the sides of the last."""
        experiment = self.experiment
        every = experiment.every_trial()
        trials = experiment.trials
        if trials is None and experiment.ladders:
            trials = ROUNDS_OF_A_LADDER * len(every)
        if trials is None and experiment.against != EACH_OTHER:  # counterbalancing has set these sides
            return every
        if experiment.against != EACH_OTHER:
            every = self._one_round()
        count = trials or len(every)
        share = []
        for number in range(experiment.turn * count, (experiment.turn + 1) * count):
            round_number, index = divmod(number, len(every))
            share.append(self._turned(every[index]) if round_number % 2 else every[index])
        return share

    def _one_round(self) -> list[Trial]:
        """List every trial so that any run of them is spread over the design, with sides that all observers share."""
        every = self.experiment.every_trial()
        spread = [every[index] for index in np.argsort(np.arange(len(every)) * _GOLDEN_RATIO % 1)]
        if self.experiment.swapped is None:
            return spread
        return [replace(trial, swapped=position % 2 == 1) for position, trial in enumerate(spread)]

    def _turned(self, trial: Trial) -> Trial:
        if self.experiment.swapped is None:
            return trial
        return replace(trial, swapped=not trial.swapped)

    def _shuffled_with_repeats(self, count: int) -> list[int]:
        """Shuffle so many trials, and put some of them in again, each well away from its other showing."""
        rng = self.rng
        order: list[int] = rng.permutation(count).tolist()
        gap = min(REPEAT_GAP, (count + 1) // 2)
        for index in rng.choice(count, min(self.experiment.repeats, count), replace=False).tolist():
            other = order.index(index)
            far = [slot for slot in range(len(order) + 1) if slot - other >= gap or other + 1 - slot >= gap]
            order.insert(rng.choice(far), index)  # later insertions only widen the gap
        return order
