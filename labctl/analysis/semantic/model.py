"""The forward model, with the library that it searches. It is saved as JSON."""

from contextlib import suppress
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
from .stimuli import SampleNames

_LIMIT_MB = 100
_SAMPLES_AT_ONCE = 1024
"""On each side of one grid of covariances."""


class ScaleModel(ScoredScale):
    """One scale's mean ratings and its kernel's weights, from which its posterior is computed."""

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
        """Standardise the mean ratings for the process."""
        y = (self.means - self.means.mean()) / self.sd
        return RatedPoints(features, lab, np.array(self.stimuli), y, self.sampling_variances / self.sd**2)

    @cached_property
    def sd(self) -> float:
        return float(self.means.std())

    def scores(self, standardised: Floats) -> Floats:
        """Bring the process's predictions back to the scale, and within its ends if they are known."""
        scores = standardised * self.sd + self.means.mean()
        return np.asarray(scores.clip(self.low, self.high) if self.bounded else scores)

    def panel_sd(self, variance: float) -> float:
        """Compute the SD of the mean by a new panel like the study's, about a prediction that has this variance."""
        noise = Weights.of(self.weights).noise * self.sd**2 + self.sampling_variances.mean()
        sd = float(variance + self.widening * noise + self.level_variance) ** 0.5
        # Bare means cannot tell what is a sample's own from the raters' chance, so none is trusted over a held-out one.
        return sd if self.sampling_variances.any() else max(sd, self.rmse or 0)


class SemanticModel(Saved):
    """A library of samples, and a Gaussian process for each scale that predicts how they would be rated."""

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
    def colours_per_stimulus(self) -> int:
        return 2 if self.paired else 1

    @property
    def offered_lab(self) -> Floats:
        """The colours of the samples that may be suggested."""
        return self.lab[: len(self.lab) - self.retired]

    @cached_property
    def library(self) -> SampleNames:
        return SampleNames(self.names)

    @cached_property
    def search_cache(self) -> list[Any]:
        """Where searches keep their predictions, so that those last as long as the model does."""
        return []

    @cached_property
    def _posteriors(self) -> list[Posterior]:
        return [Posterior(scale.points(self.features, self.lab), scale.weights) for scale in self.scales]

    def predict(self, first: Ints, second: Ints, precision: DTypeLike = float) -> tuple[Floats, Floats]:
        """Predict scores and the model's variances, each as scale by pair. A single colour is one place twice."""
        firsts, rows = np.unique(first, return_inverse=True)
        seconds, columns = np.unique(second, return_inverse=True)
        if max(len(firsts), len(seconds)) > _SAMPLES_AT_ONCE:
            return self._predict_in_halves(first, second, precision)
        terms = with_constant(self.features.terms(self.lab[first], self.lab[second])).astype(precision, copy=False)
        scores, variances = np.empty((2, len(self.scales), len(first)))
        for place, (scale, posterior) in enumerate(zip(self.scales, self._posteriors, strict=True)):
            mean, variance = posterior.predict(firsts, seconds, (rows, columns), terms)
            scores[place] = scale.scores(mean)
            variances[place] = variance * scale.sd**2 * scale.widening
        return scores, variances

    def _predict_in_halves(self, first: Ints, second: Ints, precision: DTypeLike) -> tuple[Floats, Floats]:
        middle = (len(first) + 1) // 2
        early_scores, early_variances = self.predict(first[:middle], second[:middle], precision)
        late_scores, late_variances = self.predict(first[middle:], second[middle:], precision)
        return np.hstack([early_scores, late_scores]), np.hstack([early_variances, late_variances])

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a saved model. Refuse one that is damaged."""
        with suppress(ValidationError, ValueError, TypeError, LookupError):
            model = cls._parse(path, _LIMIT_MB)
            if model._is_whole():
                return model
        raise InputError(
            f"{path.name} is not a whole semantic model. Save one with `labctl semantic fit --save MODEL.json`."
        )

    def _is_whole(self) -> bool:
        """Tell whether its parts agree, and it gives finite numbers for a trial pair."""
        with np.errstate(all="ignore"):
            scores, variances = self.predict(np.array([0]), np.array([-1]))
            arrays = [self.lab, scores, variances]
            if self.networks:
                arrays.append(self.networks.colours(scores.T))
        parts_agree = self.lab.shape == (len(self.names), 3) and 0 <= self.retired < len(self.names)
        return bool(self.scales) and parts_agree and all(np.isfinite(array).all() for array in arrays)
