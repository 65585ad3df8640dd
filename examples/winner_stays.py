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
        holder = history[-1].chosen if history else lights[0]
        seen = {holder}
        for outcome in history:
            seen |= {outcome.condition, outcome.against}
        waiting = [light for light in lights if light not in seen]
        if not waiting:
            return None
        return Trial(holder, against=waiting[0])
