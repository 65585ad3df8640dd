"""All that observers answered, from a study or from anyone's tables, ready to be analysed."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from ..errors import InputError
from ..formats.ratings_factors import Levels
from ..formats.ratings_headings import Ends
from ..spectrum import Floats
from ..trials.questions import ADJUST, CHOICE
from .adjusted.settings import PooledSettings
from .paired.choices import Choices
from .psychometric.trials import ThresholdTrials
from .ratings import Ratings, excluded_places, places_of

_MOST_NAMES_LISTED = 20


class RatedScale(NamedTuple):
    """The ratings on one scale, and what their source says of it."""

    ratings: Ratings
    ends: Ends | None = None
    labels: tuple[str, str] | None = None
    """Of the low end and the high end."""
    is_sided: bool = False


@dataclass(frozen=True)
class ShownLights:
    """The spectra of the conditions."""

    spectra: dict[str, Floats]
    """By condition, on the grid."""
    lux: float | None
    """Their usual illuminance. It is None unless they are irradiances."""
    against: str | None = None
    """What a light was judged against, as a model records it."""


@dataclass(frozen=True)
class Answers:
    """One field for each kind of answer, and what is known of the conditions."""

    scales: dict[str, RatedScale] = field(default_factory=dict)
    choices: Choices | None = None
    choice_features: Floats | None = None
    """A row for each of the choices' conditions, if their scores are to lean on a prior."""
    thresholds: ThresholdTrials | None = None
    settings: PooledSettings | None = None
    questions: dict[str, str] = field(default_factory=dict)
    """As they were put, by the name of the scale or of the choice, where that is known."""
    levels: Levels = field(default_factory=dict)
    is_factorial: bool = False
    """Whether the user chose the factors, and so wants to hear what limits their tests."""
    notes: list[str] = field(default_factory=list)
    """What was left out, in words."""
    left_out: dict[str, str] = field(default_factory=dict)
    """A study's runs whose answers do not count, and why."""

    @property
    def names(self) -> list[str]:
        """Those of the scales, and then of the choice."""
        if self.settings:
            return [ADJUST]
        return [*self.scales, CHOICE] if self.choices or self.thresholds else [*self.scales]

    @property
    def factors(self) -> list[str]:
        return list(dict.fromkeys(factor for levels in self.levels.values() for factor in levels))

    @property
    def conditions(self) -> list[str]:
        return list(dict.fromkeys(name for table in self._tables() for name in table.conditions))

    @property
    def observers(self) -> list[str]:
        return list(dict.fromkeys(name for table in self._tables() for name in table.observers if name))

    @property
    def simulated(self) -> bool:
        return any(table.simulated for table in self._tables())

    def _tables(self) -> list[Ratings | Choices | ThresholdTrials | PooledSettings]:
        ratings = [scale.ratings for scale in self.scales.values()]
        return [*ratings, *(table for table in (self.choices, self.thresholds, self.settings) if table)]

    def only(self, name: str | None) -> Self:
        """Keep the scale of this name, or the choices. With no name, refuse to choose among several."""
        names = self.names
        if name is not None:
            name = names[places_of([name], names, "scale")[0]]
        elif len(names) > 1:
            raise several_scales_error(names)
        else:
            return self
        if name in self.scales:
            return replace(self, scales={name: self.scales[name]}, choices=None, thresholds=None)
        return replace(self, scales={})

    def without(self, observers: Collection[str]) -> Self:
        """Leave out some observers, and say so in the notes. A scale that only they rated goes with them."""
        if not observers:
            return self
        everyone = self.observers
        excluded = {everyone[place] for place in excluded_places(observers, everyone)}
        scales = {
            name: scale._replace(ratings=scale.ratings.without(excluded.intersection(scale.ratings.observers)))
            for name, scale in self.scales.items()
            if not excluded.issuperset(scale.ratings.observers)
        }
        exclusions = [f"Observer {name} is excluded." for name in everyone if name in excluded]
        kept = replace(self._without_choices_of(excluded), scales=scales, notes=exclusions + self.notes)
        kept = replace(kept, settings=self.settings and self.settings.without(excluded))
        return replace(kept, thresholds=self.thresholds and self.thresholds.without(excluded))

    def _without_choices_of(self, observers: set[str]) -> Self:
        if not self.choices:
            return self
        choices = self.choices.without(sorted(observers.intersection(self.choices.observers)))
        features = self.choice_features
        if features is not None:
            features = features[np.isin(self.choices.conditions, choices.conditions)]
        return replace(self, choices=choices, choice_features=features)

    def as_simulated(self) -> Self:
        """Mark every answer as simulated, since the lights that they go with are."""
        scales = {
            name: each._replace(ratings=replace(each.ratings, simulated=True)) for name, each in self.scales.items()
        }
        return replace(self, scales=scales, choices=self.choices and replace(self.choices, simulated=True))


def several_scales_error(names: list[str]) -> InputError:
    listed = ", ".join(names[:_MOST_NAMES_LISTED])
    return InputError(f"The answers are on {len(names)} scales: {listed}. Choose one with --scale.")
