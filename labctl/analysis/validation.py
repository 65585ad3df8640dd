"""Judging models on spectra that they have not seen."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel
from scipy.special import stdtrit
from sklearn.base import clone
from sklearn.model_selection import RepeatedKFold
from sklearn.utils.validation import has_fit_parameter

from ..spectrum import Floats, Ints
from .agreement import correlation
from .estimators import DefaultRegressor, PaperRegressor
from .model import Z_95

FOLDS = 5
FEWEST_SPECTRA = 12
WIDTHS = (3, 5, 8, 10, 12, 15)
_PREDICTIONS_WANTED = 300  # held out, in all; more spectra need fewer repeats
_MOST_REPEATS = 5
_TEST_SHARE = 0.15


class HeldOut(BaseModel):
    rmse: float
    r: float | None
    relative_error_percent: float | None
    """The paper's. It depends on where the scale starts, and is None if a score is not above 0."""
    level_accuracy: float
    predicted: list[float]
    """For each spectrum, the mean of its held-out predictions."""


class AsPublished(BaseModel):
    """One network on one split, scored as the paper does. The first two include the spectra that it was fitted to."""

    r: float | None
    level_accuracy: float
    test_error_percent: float | None
    test_spectra: int


@dataclass(frozen=True)
class ModelComparison:
    """Every model meets the same folds. PCA and scaling are part of the model, so they too stay inside each."""

    spectra: Floats
    scores: Floats
    weights: Floats
    level_edges: tuple[float, float]

    @property
    def repeats(self) -> int:
        return min(max(round(_PREDICTIONS_WANTED / len(self.scores)), 1), _MOST_REPEATS)

    def _fitted(self, model: Any) -> Iterator[tuple[Any, int, Ints]]:
        """Each fold's model, its repeat, and the spectra that it has not seen."""
        folds = RepeatedKFold(n_splits=FOLDS, n_repeats=self.repeats, random_state=0).split(self.spectra)
        for number, (seen, unseen) in enumerate(folds):
            fresh = clone(model)
            fresh.set_params(**{"random_state": number} if "random_state" in fresh.get_params() else {})
            weights = {"sample_weight": self.weights[seen]} if has_fit_parameter(fresh, "sample_weight") else {}
            yield fresh.fit(self.spectra[seen], self.scores[seen], **weights), number // FOLDS, unseen

    def judge(self, model: Any) -> HeldOut:
        predicted = np.empty((self.repeats, len(self.scores)))
        for fitted, repeat, unseen in self._fitted(model):
            predicted[repeat, unseen] = fitted.predict(self.spectra[unseen])
        return self._held_out(predicted)

    def judge_default(self, model: DefaultRegressor) -> tuple[HeldOut, float]:
        """And how many SDs an interval needs in order to hold 95% of the held-out scores."""
        predicted, misses = np.empty((2, self.repeats, len(self.scores)))
        for fitted, repeat, unseen in self._fitted(model):
            found, observed = fitted.model_.estimate(self.spectra[unseen]), self.scores[unseen].clip(*model.scale)
            reach = np.where(observed > found.score, found.high, found.low) - found.score
            predicted[repeat, unseen] = found.score
            misses[repeat, unseen] = Z_95 * np.abs(observed - found.score) / np.maximum(np.abs(reach), 1e-12)
        # A percentile of so few is itself a lottery, so take their RMS, and Student's factor for that doubt.
        return self._held_out(predicted), float(np.sqrt(np.mean(misses**2)) * stdtrit(len(self.scores) / 2, 0.975))

    def widths(self) -> dict[int, float]:
        return {width: self.judge(PaperRegressor(width)).rmse for width in WIDTHS}

    def as_published(self) -> AsPublished:
        order = np.random.default_rng(0).permutation(len(self.scores))
        unseen, seen = np.split(order, [round(_TEST_SHARE * len(order))])
        predicted = PaperRegressor().fit(self.spectra[seen], self.scores[seen]).predict(self.spectra)
        over_all = self._held_out(predicted[None])
        error = _relative_error_percent(predicted[unseen], self.scores[unseen])
        return AsPublished(
            r=over_all.r, level_accuracy=over_all.level_accuracy, test_error_percent=error, test_spectra=len(unseen)
        )

    def _held_out(self, predicted: Floats) -> HeldOut:
        levels, true_levels = np.digitize(predicted, self.level_edges), np.digitize(self.scores, self.level_edges)
        return HeldOut(
            rmse=np.sqrt(np.mean(np.square(predicted - self.scores))),
            r=correlation(predicted.ravel(), np.tile(self.scores, len(predicted))),
            relative_error_percent=_relative_error_percent(predicted, self.scores),
            level_accuracy=np.mean(levels == true_levels),
            predicted=predicted.mean(axis=0).tolist(),
        )


def _relative_error_percent(predicted: Floats, observed: Floats) -> float | None:
    return float(100 * np.mean(np.abs(predicted - observed) / observed)) if observed.min() > 0 else None
