"""Judging models on spectra that they have not seen."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit
from sklearn.base import clone
from sklearn.model_selection import RepeatedKFold
from sklearn.utils.validation import has_fit_parameter

from ..spectrum import Floats, Ints
from .agreement import correlation
from .estimators import DefaultRegressor, PaperRegressor
from .model import Z_95
from .results import FOLDS, AsPublished, HeldOut

FEWEST_SPECTRA = 12
WIDTHS = (3, 5, 8, 10, 12, 15)
_PREDICTIONS_WANTED = 300  # held out, in all; more spectra need fewer repeats
_MOST_REPEATS = 5
_TEST_SHARE = 0.15


@dataclass(frozen=True)
class ModelComparison:
    """A cross-validation in which every model meets the same folds.

    PCA and scaling are part of the model, so they too stay inside each fold.
    """

    spectra: Floats
    scores: Floats
    weights: Floats
    level_edges: tuple[float, float]

    @property
    def repeats(self) -> int:
        return min(max(round(_PREDICTIONS_WANTED / len(self.scores)), 1), _MOST_REPEATS)

    def _fit_folds(self, model: Any) -> Iterator[tuple[Any, int, Ints]]:
        """Fit a copy of the model in each fold. Yield it with its repeat, and the spectra that it has not seen."""
        folds = RepeatedKFold(n_splits=FOLDS, n_repeats=self.repeats, random_state=0).split(self.spectra)
        for number, (seen, unseen) in enumerate(folds):
            fresh = clone(model)
            if "random_state" in fresh.get_params():
                fresh.set_params(random_state=number)
            options = {"sample_weight": self.weights[seen]} if has_fit_parameter(fresh, "sample_weight") else {}
            yield fresh.fit(self.spectra[seen], self.scores[seen], **options), number // FOLDS, unseen

    def judge(self, model: Any) -> HeldOut:
        """Cross-validate any scikit-learn estimator."""
        predicted = np.empty((self.repeats, len(self.scores)))
        for fitted, repeat, unseen in self._fit_folds(model):
            predicted[repeat, unseen] = fitted.predict(self.spectra[unseen])
        return self._errors_of(predicted)

    def judge_default(self, model: DefaultRegressor) -> tuple[HeldOut, float]:
        """Cross-validate the default model, and find how many SDs its intervals need to hold 95% of the scores."""
        predicted = np.empty((self.repeats, len(self.scores)))
        errors_in_sds = np.empty_like(predicted)
        for fitted, repeat, unseen in self._fit_folds(model):
            estimate = fitted.model_.estimate(self.spectra[unseen])
            observed = self.scores[unseen].clip(*model.scale)
            nearer_end = np.where(observed > estimate.score, estimate.high, estimate.low)
            half_width = np.maximum(np.abs(nearer_end - estimate.score), 1e-12)
            predicted[repeat, unseen] = estimate.score
            errors_in_sds[repeat, unseen] = Z_95 * np.abs(observed - estimate.score) / half_width
        # A percentile of so few depends too much on chance, so take their RMS, and Student's factor for its error.
        interval_sds = np.sqrt(np.mean(errors_in_sds**2)) * stdtrit(len(self.scores) / 2, 0.975)
        return self._errors_of(predicted), float(interval_sds)

    def widths(self) -> dict[int, float]:
        """Find the held-out RMSE of the paper's network with each number of hidden units."""
        return {width: self.judge(PaperRegressor(width)).rmse for width in WIDTHS}

    def as_published(self) -> AsPublished:
        """Train the paper's network on one split, and score it as the paper does."""
        order = np.random.default_rng(0).permutation(len(self.scores))
        unseen, seen = np.split(order, [round(_TEST_SHARE * len(order))])
        predicted = PaperRegressor().fit(self.spectra[seen], self.scores[seen]).predict(self.spectra)
        over_all = self._errors_of(predicted[None])
        return AsPublished(
            r=over_all.r,
            level_accuracy=over_all.level_accuracy,
            test_error_percent=_relative_error_percent(predicted[unseen], self.scores[unseen]),
            test_spectra=len(unseen),
        )

    def _errors_of(self, predicted: Floats) -> HeldOut:
        """Compare predictions, as repeat by spectrum, with the scores."""
        levels = np.digitize(predicted, self.level_edges)
        true_levels = np.digitize(self.scores, self.level_edges)
        return HeldOut(
            rmse=np.sqrt(np.mean(np.square(predicted - self.scores))),
            r=correlation(predicted.ravel(), np.tile(self.scores, len(predicted))),
            relative_error_percent=_relative_error_percent(predicted, self.scores),
            level_accuracy=np.mean(levels == true_levels),
            predicted=predicted.mean(axis=0).tolist(),
        )


def _relative_error_percent(predicted: Floats, observed: Floats) -> float | None:
    if observed.min() > 0:
        return float(100 * np.mean(np.abs(predicted - observed) / observed))
    return None
