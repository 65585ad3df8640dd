"""The support vector machine on joined features, as plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from ...light.distances import squared_distances
from .spaces import Array

Features = Mapping[str, Array]
"""By colour space, a row for each image."""
_FLOOR = 0.1
"""Of the group's mean SD, added to each feature's, so that one that hardly varies is not blown up."""


@dataclass(frozen=True)
class Setting:
    """What is chosen for a classifier: its colour spaces, its RBF kernel's gamma, and its C."""

    spaces: tuple[str, ...]
    gamma: float = 0.25
    c: float = 10

    @property
    def name(self) -> str:
        return "+".join(self.spaces)


@dataclass(frozen=True)
class Scaling:
    """A standardisation that gives each group of features the same say, and the rows a mean squared length of 1."""

    centre: Array
    spread: Array

    @classmethod
    def of(cls, rows: Array, parts: tuple[int, ...]) -> Self:
        """Fit the scaling to rows whose groups of features have the lengths `parts`."""
        spreads = []
        for sds in np.split(rows.std(axis=0, dtype=float), np.cumsum(parts)[:-1]):
            if sds.max() > 1e-6:
                floored = sds + _FLOOR * sds.mean()
                spreads.append(floored * np.linalg.norm(sds / floored))
            else:  # a group that does not vary, as the hue of ink paintings does not, gets no say
                spreads.append(np.full_like(sds, np.inf))
        spread = np.concatenate(spreads) * len(parts) ** 0.5
        return cls(rows.mean(axis=0), spread.astype(np.float32))

    def __call__(self, rows: Array) -> Array:
        return np.asarray((rows - self.centre) / self.spread)


def feature_distances(rows: Array, others: Array) -> Array:
    """Give the squared distance of each row from each of the others, never below 0."""
    return np.asarray(np.maximum(squared_distances(rows, others), 0))


def joined_distances(distances: Features, spaces: tuple[str, ...]) -> Array:
    """Give the squared distances of the joined features, on the scale of one space's."""
    return np.asarray(sum(distances[space] for space in spaces) / len(spaces))


@dataclass(frozen=True)
class Machines:
    """A support vector machine for each painter, against the rest."""

    coefficients: Array
    intercepts: Array

    def decisions(self, kernel: Array) -> Array:
        return np.asarray(kernel @ self.coefficients + self.intercepts)


@dataclass(frozen=True)
class Classifier:
    """All that is needed to turn an image's features into each painter's probability."""

    setting: Setting
    scalings: Mapping[str, Scaling]
    examples: Features
    """Scaled."""
    machines: Machines
    sharpness: float
    """Of the softmax that turns decisions into probabilities."""
    familiar_within: float
    """How far, squared, nearly every training work lies from the nearest other."""

    def distances(self, features: Features) -> Array:
        """Give each image's squared distance from each training image."""
        apart = {
            space: feature_distances(self.scalings[space](features[space]), self.examples[space])
            for space in self.setting.spaces
        }
        return joined_distances(apart, self.setting.spaces)

    def decisions(self, distances: Array) -> Array:
        return self.machines.decisions(np.exp(-self.setting.gamma * distances))

    def probabilities(self, decisions: Array) -> Array:
        return np.asarray(softmax(self.sharpness * decisions, axis=1))
