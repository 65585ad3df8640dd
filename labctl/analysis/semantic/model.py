"""The forward model, with the library that it searches. It is saved as JSON."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import DTypeLike
from pydantic import ValidationError

from ...errors import InputError
from ...spectrum import Array, Floats, Ints
from ...version import __version__
from ..saving import Saved
from .features import Features
from .inverse import InverseNetworks
from .process import Posterior, RatedPoints, Weights, with_constant
from .scales import ScoredScale
from .stimuli import SampleColours

_LIMIT_MB = 100
_AT_ONCE = 1024
"""Samples a side, in one grid of covariances."""


class ScaleModel(ScoredScale):
    stimuli: list[tuple[int, int]]
    """Places in the library."""
    means: Array
    sampling_variances: Array
    level_variance: float = 0
    """Of one panel's level, which moves all its means together, from another's."""
    weights: Array
    widening: float = 1
    """Of the variances, where held-out errors showed that they were too small."""
    rmse: float | None = None

    def points(self, features: Features, lab: Floats) -> RatedPoints:
        y = (self.means - self.means.mean()) / self.sd
        return RatedPoints(features, lab, np.array(self.stimuli), y, self.sampling_variances / self.sd**2)

    @cached_property
    def sd(self) -> float:
        return float(self.means.std())

    def scores(self, standardised: Floats) -> Floats:
        scores = standardised * self.sd + self.means.mean()
        return np.asarray(scores.clip(self.low, self.high) if self.bounded else scores)

    def panel_sd(self, variance: float) -> float:
        """Of the mean by a new panel like the study's, about a prediction that has this variance."""
        noise = Weights.of(self.weights).noise * self.sd**2 + self.sampling_variances.mean()
        sd = float(variance + self.widening * noise + self.level_variance) ** 0.5
        # Bare means cannot tell what is a sample's own from the raters' chance, so none is trusted over a held-out one.
        return sd if self.sampling_variances.any() else max(sd, self.rmse or 0)


class SemanticModel(Saved):
    format: Literal["labctl-semantic-model"] = "labctl-semantic-model"
    format_version: Literal[1] = 1
    labctl_version: str = __version__
    simulated: bool
    names: list[str]
    lab: Array
    retired: int = 0
    """The last so many of those were rated, and are not in the library to be suggested."""
    roles: tuple[str, str] | None
    """Such as body and trim. None where a pair has no order."""
    features: Features
    scales: list[ScaleModel]
    networks: InverseNetworks | None = None

    @property
    def paired(self) -> bool:
        return self.features.paired

    @property
    def offered_lab(self) -> Floats:
        return self.lab[: len(self.lab) - self.retired]

    @cached_property
    def library(self) -> SampleColours:
        return SampleColours(self.names)

    @cached_property
    def tables(self) -> list[Any]:
        """Where searches keep their predictions, so that those last as long as the model does."""
        return []

    @cached_property
    def _posteriors(self) -> list[Posterior]:
        return [Posterior(scale.points(self.features, self.lab), scale.weights) for scale in self.scales]

    def predict(self, first: Ints, second: Ints, precision: DTypeLike = float) -> tuple[Floats, Floats]:
        """Scale by pair: the scores, and the model's variances about them. A single colour is one place twice."""
        (firsts, rows), (seconds, columns) = (np.unique(each, return_inverse=True) for each in (first, second))
        if max(len(firsts), len(seconds)) > _AT_ONCE:
            halves = [*map(self.predict, np.array_split(first, 2), np.array_split(second, 2), [precision] * 2)]
            return np.hstack([each[0] for each in halves]), np.hstack([each[1] for each in halves])
        terms = with_constant(self.features.terms(self.lab[first], self.lab[second])).astype(precision, copy=False)
        scores, variances = np.empty((2, len(self.scales), len(first)))
        for place, (scale, posterior) in enumerate(zip(self.scales, self._posteriors, strict=True)):
            mean, variance = posterior.of(firsts, seconds, (rows, columns), terms)
            scores[place], variances[place] = scale.scores(mean), variance * scale.sd**2 * scale.widening
        return scores, variances

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            model = cls._parsed(path, _LIMIT_MB)
            with np.errstate(all="ignore"):
                probes = [model.lab, *model.predict(np.array([0]), np.array([-1]))]
                probes += [model.networks.colours(probes[1].T)] if model.networks else []
            is_whole = model.lab.shape == (len(model.names), 3) and 0 <= model.retired < len(model.names)
            if model.scales and is_whole and all(np.isfinite(p).all() for p in probes):
                return model
        except (ValidationError, ValueError, TypeError, LookupError):
            pass
        raise InputError(
            f"{path.name} is not a whole semantic model. Save one with `labctl semantic fit --save MODEL.json`."
        )
