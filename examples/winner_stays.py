"""A lab's own procedure: the light that wins meets the next one, until each has had its turn.

Put this file beside study.toml, and name it there:

    [procedure]
    kind = "winner_stays.py"
"""

from labctl.trials import Procedure, Trial


class WinnerStays(Procedure):
    def next(self, history):
        """Pair the last winner with the next light in this observer's order."""
        lights = self.rng.permutation(list(self.experiment.conditions))
        if len(history) == len(lights) - 1:
            return None
        holder = history[-1].chosen if history else lights[0]
        challenger = lights[len(history) + 1]
        return Trial(holder, against=challenger)
