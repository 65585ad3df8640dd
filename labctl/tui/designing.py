"""What the designer has asked for and picked, apart from how it is drawn."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..analysis.semantic.model import SemanticModel
from ..analysis.semantic.search import PairSearch, Suggestion, Wish, nudged
from ..api.semantic_models import answered
from ..errors import InputError

_STEPS = 16
"""Along a scale: quarters, on 1 to 5."""
_WEIGHTS = (1 / 8, 8)
_WAYS = (("darker", "lighter"), ("greener", "redder"), ("bluer", "yellower"))


@dataclass
class Designing:
    model: SemanticModel
    wish: Wish
    found: list[Suggestion] = field(default_factory=list)
    verdict: str = ""
    """That nothing comes close, if so."""
    number: int = 0
    """Of the suggestion that is picked."""
    own: tuple[int, int] | None = None
    """The samples that the designer has put in its place."""
    side: int = 0
    """The colour that the keys change."""

    @property
    def choice(self) -> Suggestion:
        if self.own is None and self.found:
            return self.found[self.number]
        places = self.own or self.model.scales[0].stimuli[0]
        return PairSearch(self.model).describe(np.array([places]), self.wish)[0]

    def take(self, wish: Wish, found: list[Suggestion]) -> None:
        """With no score to go by, what was picked stays."""
        self.own = None if found else self.choice.places
        self.found, self.number = found, 0
        self.verdict = answered(self.model, wish, found).message if found else ""

    def aim(self, place: int, target: float | None) -> None:
        targets = {each: score for each, score in self.wish.targets.items() if each != place}
        self.wish = replace(self.wish, targets=targets | ({} if target is None else {place: target}))

    def move(self, place: int, steps: int) -> None:
        """A free scale starts from where the choice is."""
        scale = self.model.scales[place]
        now = self.wish.targets.get(place, self.choice.scores[scale.name].score)
        step = min(max(round((now - scale.low) / scale.span * _STEPS) + steps, 0), _STEPS)
        self.aim(place, round(scale.low + step * scale.span / _STEPS, scale.digits))

    def weigh(self, place: int, factor: float) -> None:
        weight = min(max(self.wish.weights.get(place, 1) * factor, _WEIGHTS[0]), _WEIGHTS[1])
        self.wish = replace(self.wish, weights=self.wish.weights | {place: weight})

    def pick(self, by: int) -> None:
        if self.found:
            self.number, self.own = (self.number + by * (self.own is None)) % len(self.found), None

    def fix(self, place: int | None) -> None:
        self.wish = replace(self.wish, fixed=place, fixed_role=None if place is None else self.side)

    def put(self, place: int) -> None:
        """The other colour stays, and a fixed one is fixed anew."""
        places = [*self.choice.places] if self.model.paired else [place, place]
        if places[self.side] == self.wish.fixed:
            self.fix(place)
        places[self.side] = place
        self.own = places[0], places[1]

    def nudge(self, axis: int, way: int) -> None:
        places = self.choice.places
        if (
            place := nudged(
                self.model.lab[: max(len(self.model.offered_lab), max(places) + 1)],
                places[self.side],
                axis,
                way,
                places[1 - self.side],
            )
        ) is None:
            raise InputError(f"No sample is {_WAYS[axis][way > 0]} than {self.model.names[places[self.side]]}.")
        self.put(place)

    def swap(self) -> None:
        first, second = self.choice.places
        self.own, self.side = (second, first), 1 - self.side
        if self.wish.fixed in self.own:
            self.wish = replace(self.wish, fixed_role=self.own.index(self.wish.fixed))
