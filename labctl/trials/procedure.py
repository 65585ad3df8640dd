"""How a procedure chooses a session's trials. labctl's own procedures and a lab's have the same interface."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..spectrum import Floats
from .seeds import seeded
from .trial import EACH_OTHER, Outcome, Trial

Factors = dict[str, float | str]


@dataclass(frozen=True)
class Ladder:
    """Lights that differ from a condition along one axis, and in nothing else."""

    condition: str
    """The standard, which each light is shown against."""
    axis: str
    lights: tuple[str, ...]
    """Their names, from the smallest change to the largest."""
    levels: tuple[float, ...]
    """The size of each change as designed, above 0. For lux it is the size of the ratio's natural logarithm."""


@dataclass(frozen=True)
class EarlierChoices:
    """What the observers before this one chose, with no one's ID."""

    wins: dict[tuple[str, str], int] = field(default_factory=dict)
    """By winner and loser."""
    observers: int = 0


@dataclass(frozen=True)
class Experiment:
    """What a procedure is given: one observer's part of the study, on one exhibit."""

    conditions: dict[str, Factors]
    """By name, the levels of each condition's factors."""
    against: str = ""
    """Empty for conditions that are shown alone. Otherwise "each_other", "planckian", "standard", or a name."""
    is_choice: bool = False
    trials: int | None = None
    """How many scored trials [procedure] asks for, if it does."""
    repeats: int = 0
    options: dict[str, Any] = field(default_factory=dict)
    """The procedure's own settings, from [procedure] in study.toml."""
    turn: int = 0
    """Rises by one from each observer of this exhibit to the next, and from each exhibit to the next."""
    swapped: frozenset[str] | None = None
    """The conditions that counterbalancing puts on the right, or second. None if sides are not balanced."""
    seed: int = 0
    """This observer's own, on this exhibit."""
    spectra: dict[str, Floats] = field(default_factory=dict)
    """Each light's irradiance as designed, on 380-780 nm at 1 nm. Empty until then."""
    labs: dict[str, tuple[float, float, float]] = field(default_factory=dict)
    """Each sample's CIELAB."""
    ladders: tuple[Ladder, ...] = ()
    """One for each condition and each axis of `vary`."""
    grid_shape: tuple[int, ...] = ()
    """In an adjustment, the number of steps on each axis."""
    earlier: EarlierChoices = field(default_factory=EarlierChoices)
    """Empty unless the procedure `uses_earlier_choices`."""

    def random_start(self, rng: np.random.Generator, halves: Sequence[int] = ()) -> tuple[int, ...]:
        """Draw where an adjustment starts: in an outer third of each axis, the low one for a 0 in `halves`."""
        start = []
        for axis, steps in enumerate(self.grid_shape):
            from_end = int(rng.integers(1, steps // 3 + 1))
            is_high = halves[axis] if halves else rng.integers(2)
            start.append(steps - 1 - from_end if is_high else from_end)
        return tuple(start)

    def every_trial(self) -> list[Trial]:
        """List each trial that the study can show, once, with the sides balanced."""
        if self.against == EACH_OTHER:
            return self._every_pair()
        if self.ladders:
            return self._every_step()
        return [Trial(name, self.against, name in (self.swapped or ())) for name in self.conditions]

    def practice_trials(self) -> list[Trial]:
        """List the trials to practise on. Of a ladder, that is its largest step, first and second."""
        if not self.ladders:
            return self.every_trial()
        return [Trial(each.lights[-1], each.condition, swapped) for each in self.ladders for swapped in (False, True)]

    def _every_step(self) -> list[Trial]:
        """List each ladder's steps against their standard, first and second by turns."""
        trials = []
        for ladder in self.ladders:
            first_turn = int(ladder.condition in (self.swapped or ()))
            for turn, name in enumerate(ladder.lights, first_turn):
                trials.append(Trial(name, ladder.condition, turn % 2 == 1))
        return trials

    def _every_pair(self) -> list[Trial]:
        """List the pairs as a round robin, so that any run of them has each condition about equally often."""
        names = list(self.conditions)
        trials = []
        for one, other in _round_robin(len(names)):
            swapped = self.swapped is not None and (one + other) % 2 == 0  # so each is on either side equally often
            trials.append(Trial(names[one], names[other], swapped))
        return trials


def _round_robin(count: int) -> list[tuple[int, int]]:
    """Pair each of so many items with each other, lower first, in rounds that have no item twice."""
    circle = count - 1 if count % 2 == 0 else count
    pairs = []
    for centre in range(circle):
        if circle < count:
            pairs.append((centre, count - 1))
        for reach in range(1, circle // 2 + 1):
            low, high = sorted([(centre - reach) % circle, (centre + reach) % circle])
            pairs.append((low, high))
    return pairs


class Procedure:
    """Chooses the scored trials. Define `schedule`, or `next`, or both.

    labctl adds the adaptation, practice, null trials, breaks and exhibits. A procedure keeps no state, and uses no
    clock and no file: it is made anew for each call, so that it gives the same trial after a crash.
    """

    uses_earlier_choices = False
    has_trials_for_each_condition = False
    """Whether `trials` in [procedure] is for each condition, and not for all together."""

    def __init__(self, experiment: Experiment, rng: np.random.Generator) -> None:
        self.experiment = experiment
        self.rng = rng
        """Seeded for this observer. It starts from the same state at each call of `next`."""

    def schedule(self) -> list[Trial]:
        """List the trials that are known before the first answer."""
        return []

    def next(self, history: Sequence[Outcome]) -> Trial | None:
        """Choose the trial that follows these scored outcomes, or return None to end."""
        return None

    def expected_trials(self) -> int | None:
        """Say how many scored trials there will be. If None, labctl finds out by answering at random."""
        return None

    def rng_for(self, history: Sequence[Outcome]) -> np.random.Generator:
        """Give a generator whose draws differ from one trial to the next."""
        return seeded(self.experiment.seed, "trial", str(len(history)))

    @classmethod
    def is_adaptive(cls) -> bool:
        """Say whether any of its trials depend on the answers."""
        return cls.next is not Procedure.next
