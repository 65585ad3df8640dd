"""What the threshold procedures share: a track on each ladder, interleaved at random."""

from collections.abc import Sequence
from typing import NamedTuple

from labctl.errors import InputError
from labctl.trials import Outcome, Procedure, Trial
from labctl.trials.procedure import Ladder
from labctl.trials.seeds import seeded

USUAL_TRIALS = 40
"""For each track."""


class TrackAnswer(NamedTuple):
    """A step of a ladder, from 0 for the smallest change, and whether the observer chose it over the standard."""

    step: int
    is_correct: bool


class InterleavedTracks(Procedure):
    """Tracks whose trials come in a random order. A subclass says which step of a ladder follows a track's answers."""

    has_trials_for_each_condition = True

    def next_step(self, ladder: Ladder, answers: Sequence[TrackAnswer]) -> int:
        raise NotImplementedError

    def expected_trials(self) -> int:
        """Give the number of trials. Refuse a study with no ladder, or whose changed light is always in one place."""
        experiment = self.experiment
        if not (experiment.is_choice and self._ladders()):
            raise InputError(
                "study.toml: a threshold needs a [choice] and an axis to vary. Add one to [procedure], like "
                "vary = { u_prime = [0.0003, 0.01] }."
            )
        if experiment.swapped is None:
            raise InputError(
                "study.toml: with swap_sides = false the changed light is always in one place, which gives the "
                "answer away. Remove that key from [session]."
            )
        if not self._trials_a_track():
            raise InputError("study.toml: procedure.trials is too few for a trial on each axis and exhibit. Raise it.")
        return self._trials_a_track() * len(self._ladders())

    def next(self, history: Sequence[Outcome]) -> Trial | None:
        """Draw one of the trials that are still to come, and choose its step and its order."""
        length = self._trials_a_track()
        tracks = [(ladder, _answers_on(ladder, history)) for ladder in self._ladders()]
        to_come = [(ladder, answers) for ladder, answers in tracks for _ in range(length - len(answers))]
        if not to_come:
            return None
        ladder, answers = to_come[self.rng_for(history).integers(len(to_come))]
        # Balanced over the whole track. In short blocks, an observer could tell the next side from the last.
        sides = seeded(self.experiment.seed, "sides", ladder.condition, ladder.axis).permutation(length + length % 2)
        light = ladder.lights[self.next_step(ladder, answers)]
        return Trial(light, ladder.condition, swapped=bool(sides[len(answers)] % 2))

    def _ladders(self) -> list[Ladder]:
        return [ladder for ladder in self.experiment.ladders if ladder.condition in self.experiment.conditions]

    def _trials_a_track(self) -> int:
        """Share a condition's trials among its axes."""
        if self.experiment.trials is None:
            return USUAL_TRIALS
        return self.experiment.trials * len(self.experiment.conditions) // len(self._ladders())


def _answers_on(ladder: Ladder, history: Sequence[Outcome]) -> list[TrackAnswer]:
    steps = {light: step for step, light in enumerate(ladder.lights)}
    return [
        TrackAnswer(steps[outcome.condition], outcome.chosen == outcome.condition)
        for outcome in history
        if outcome.chosen and outcome.condition in steps
    ]
