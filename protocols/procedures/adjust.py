"""The procedure "adjust": the order of the adjustments, and where each one starts."""

from labctl.trials import Procedure, Trial

_USUAL_TRIALS = 4


class Adjust(Procedure):
    """Rounds of every condition in a random order. Each starts equally often from either side, and on either lamp."""

    has_trials_for_each_condition = True

    def schedule(self) -> list[Trial]:
        """List every trial, since no answer changes the next."""
        count = self.experiment.trials or _USUAL_TRIALS
        by_condition = [self._trials_of(name, count) for name in self.experiment.conditions]
        trials = []
        for of_round in zip(*by_condition, strict=True):
            trials += [of_round[index] for index in self.rng.permutation(len(of_round))]
        return trials

    def _trials_of(self, condition: str, count: int) -> list[Trial]:
        """Take this observer's turn from an endless cycle of the starting sides and the lamps, and shuffle it."""
        experiment = self.experiment
        axes = len(experiment.grid_shape)
        trials = []
        for number in (experiment.turn * count + self.rng.permutation(count)).tolist():
            # These three are orthogonal, and the first two are each balanced within every two trials.
            halves = [number % 2, (number + number // 2) % 2, (number // 2 + number // 4) % 2]
            start = experiment.random_start(self.rng, halves[:axes])
            swapped = experiment.swapped is not None and bool(halves[axes])
            trials.append(Trial(condition, swapped=swapped, start=start))
        return trials
