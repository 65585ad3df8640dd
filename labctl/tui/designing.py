"""What the designer has asked for and picked, apart from how it is drawn."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..analysis.semantic.model import SemanticModel
from ..analysis.semantic.search import PairSearch, Suggestion, Wish, next_sample_along
from ..api.semantic_models import to_suggestions
from ..errors import InputError

_STEPS = 16
"""Along a scale: quarters, on 1 to 5."""
_LEAST_WEIGHT = 1 / 8
_MOST_WEIGHT = 8
_DIRECTION_WORDS = (("darker", "lighter"), ("greener", "redder"), ("bluer", "yellower"))
"""For less and for more of L*, a* and b*."""


@dataclass
class DesignerState:
    """The designer's wish, the suggestions for it, and the choice that is on show.

    Scales and samples are given by their indices in the model.
    """

    model: SemanticModel
    wish: Wish
    found: list[Suggestion] = field(default_factory=list)
    verdict: str = ""
    """That nothing comes close, if so."""
    picked: int = 0
    """An index into `found`."""
    own_samples: tuple[int, int] | None = None
    """The samples that the designer has put in place of the picked suggestion."""
    side: int = 0
    """The colour that the keys change: 0 or 1."""

    @property
    def choice(self) -> Suggestion:
        """The designer's own samples, or else the picked suggestion, or else the first stimulus that was rated."""
        if self.own_samples is None and self.found:
            return self.found[self.picked]
        samples = self.own_samples or self.model.scales[0].stimuli[0]
        return PairSearch(self.model).describe(np.array([samples]), self.wish)[0]

    def take_suggestions(self, wish: Wish, found: list[Suggestion]) -> None:
        """Pick the best of a search's suggestions. With no score to go by there are none, and the choice stays."""
        self.own_samples = None if found else self.choice.places
        self.found = found
        self.picked = 0
        self.verdict = to_suggestions(self.model, wish, found).message if found else ""

    def set_target(self, scale_index: int, target: float | None) -> None:
        """Ask for a score on a scale or, with None, for any."""
        targets = {index: score for index, score in self.wish.targets.items() if index != scale_index}
        if target is not None:
            targets[scale_index] = target
        self.wish = replace(self.wish, targets=targets)

    def move_target(self, scale_index: int, steps: int) -> None:
        """Move a scale's target by whole steps. A free scale starts from where the choice is."""
        scale = self.model.scales[scale_index]
        score = self.wish.targets.get(scale_index, self.choice.scores[scale.name].score)
        nearest_step = round((score - scale.low) / scale.span * _STEPS)
        step = min(max(nearest_step + steps, 0), _STEPS)
        self.set_target(scale_index, round(scale.low + step * scale.span / _STEPS, scale.digits))

    def scale_weight(self, scale_index: int, factor: float) -> None:
        weight = self.wish.weights.get(scale_index, 1) * factor
        weight = min(max(weight, _LEAST_WEIGHT), _MOST_WEIGHT)
        self.wish = replace(self.wish, weights=self.wish.weights | {scale_index: weight})

    def pick(self, by: int) -> None:
        """Move to the next or the previous suggestion. From the designer's own samples, go back to the picked one."""
        if not self.found:
            return
        if self.own_samples is None:
            self.picked = (self.picked + by) % len(self.found)
        self.own_samples = None

    def fix(self, sample: int | None) -> None:
        """Ask that every suggestion has this sample on the active side or, with None, ask that no longer."""
        self.wish = replace(self.wish, fixed=sample, fixed_role=None if sample is None else self.side)

    def put(self, sample: int) -> None:
        """Put a sample on the active side, and fix it if it replaces a fixed one. The other colour stays."""
        samples = list(self.choice.places) if self.model.paired else [sample, sample]
        if samples[self.side] == self.wish.fixed:
            self.fix(sample)
        samples[self.side] = sample
        self.own_samples = (samples[0], samples[1])

    def nudge(self, axis: int, direction: int) -> None:
        """Replace the active colour with a neighbour that has more or less of L*, a* or b*."""
        samples = self.choice.places
        active = samples[self.side]
        other = samples[1 - self.side]
        count = max(len(self.model.offered_lab), max(samples) + 1)  # the choice may lie beyond those on offer
        neighbour = next_sample_along(self.model.lab[:count], active, axis, direction, other)
        if neighbour is None:
            less, more = _DIRECTION_WORDS[axis]
            raise InputError(f"No sample is {more if direction > 0 else less} than {self.model.names[active]}.")
        self.put(neighbour)

    def swap(self) -> None:
        """Exchange the two colours' roles. The keys go on changing the same colour."""
        first, second = self.choice.places
        self.own_samples = (second, first)
        self.side = 1 - self.side
        if self.wish.fixed in self.own_samples:
            self.wish = replace(self.wish, fixed_role=self.own_samples.index(self.wish.fixed))
