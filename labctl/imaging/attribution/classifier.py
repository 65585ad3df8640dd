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
    spaces: tuple[str, ...]
    gamma: float = 0.25
    c: float = 10

    @property
    def name(self) -> str:
        return "+".join(self.spaces)


@dataclass(frozen=True)
class Scaling:
    """Standardises features, so that each group has the same say and the rows have a mean squared length of 1."""

    centre: Array
    spread: Array

    @classmethod
    def of(cls, rows: Array, parts: tuple[int, ...]) -> Self:
        spreads = []
        for sds in np.split(rows.std(axis=0, dtype=float), np.cumsum(parts)[:-1]):
            spread = sds + _FLOOR * sds.mean()
            varies = sds.max() > 1e-6  # the hue of ink paintings does not
            spreads.append(spread * np.linalg.norm(sds / spread) if varies else np.full_like(sds, np.inf))
        return cls(rows.mean(axis=0), (np.concatenate(spreads) * len(parts) ** 0.5).astype(np.float32))

    def __call__(self, rows: Array) -> Array:
        return np.asarray((rows - self.centre) / self.spread)


def joined(distances: Features, spaces: tuple[str, ...]) -> Array:
    """The squared distances of the joined features, on the scale of one space's."""
    return np.asarray(sum(distances[space] for space in spaces) / len(spaces))


@dataclass(frozen=True)
class Machines:
    """One for each painter, against the rest."""

    coefficients: Array
    intercepts: Array

    def decisions(self, kernel: Array) -> Array:
        return np.asarray(kernel @ self.coefficients + self.intercepts)


@dataclass(frozen=True)
class Classifier:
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
        apart = {
            space: squared_distances(self.scalings[space](features[space]), self.examples[space])
            for space in self.setting.spaces
        }
        return joined(apart, self.setting.spaces)

    def decisions(self, distances: Array) -> Array:
        return self.machines.decisions(np.exp(-self.setting.gamma * distances))

    def probabilities(self, decisions: Array) -> Array:
        return np.asarray(softmax(self.sharpness * decisions, axis=1))
