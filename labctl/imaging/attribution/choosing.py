"""Fits the classifier. Its colour spaces, kernel and probabilities are settled on held-out parts of its own works."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import sklearn
from scipy import stats
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.svm import SVC

from ...light.distances import squared_distances
from .classifier import Classifier, Features, Machines, Scaling, Setting, joined
from .collection import Truth
from .spaces import Array, combinations_of

Split = tuple[Array, Array]
"""The rows to learn from, and the rows held out."""
FOLDS = 5
_KERNELS = ((0.25, 10), (0.25, 100), (0.0625, 100), (1, 10), (1, 1), (4, 10))
"""Gamma and C, the usual pair first."""
_RISK = 0.05
"""That luck alone puts any rival clearly ahead. On a few works, most leads are luck."""
_FAMILIAR_PERCENT = 98


def dealt(truth: Truth, hands: int, generator: np.random.Generator) -> Array:
    """Each image's fold. The works are shuffled, and dealt out painter by painter."""
    _, firsts, work_of = np.unique(truth.works, return_index=True, return_inverse=True)
    order = np.lexsort((generator.random(len(firsts)), truth.labels[firsts]))
    return np.asarray((np.argsort(order) % hands)[work_of])


def folds(truth: Truth, generator: np.random.Generator) -> list[Split]:
    fold_of = dealt(truth, FOLDS, generator)
    return [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in np.unique(fold_of)]


class Training:
    """It is given training images alone, so that nothing of a test can reach a choice."""

    def __init__(self, features: Features, parts: tuple[int, ...], truth: Truth) -> None:
        self._truth = truth
        self._scalings = {space: Scaling.of(rows, parts) for space, rows in features.items()}
        self._examples = {space: self._scalings[space](rows) for space, rows in features.items()}
        self._distances = {space: squared_distances(rows, rows) for space, rows in self._examples.items()}
        self.plain_settings = [Setting(spaces) for spaces in combinations_of(tuple(features))]

    def best(self, splits: Sequence[Split]) -> Classifier:
        held_out = self._truth[np.concatenate([rows for _, rows in splits])]

        @cache
        def trial(setting: Setting) -> tuple[float, Array]:
            kernel = self._kernel(setting)
            decisions = [
                _machines(kernel[np.ix_(seen, seen)], self._truth[seen], setting.c).decisions(kernel[np.ix_(new, seen)])
                for seen, new in splits
            ]
            return calibration(np.concatenate(decisions), held_out)

        def winner(settings: list[Setting]) -> Setting:
            return settings[clear_winner(np.array([trial(each)[1] for each in settings]))]

        spaces = winner(self.plain_settings).spaces
        setting = winner([Setting(spaces, *kernel) for kernel in _KERNELS])
        return self.fitted(setting, trial(setting)[0])

    def fitted(self, setting: Setting, sharpness: float = 1) -> Classifier:
        works = self._truth.works
        nearest = np.where(works[:, None] == works, np.inf, joined(self._distances, setting.spaces)).min(axis=1)
        return Classifier(
            setting,
            {space: self._scalings[space] for space in setting.spaces},
            {space: self._examples[space] for space in setting.spaces},
            _machines(self._kernel(setting), self._truth, setting.c),
            sharpness,
            float(np.percentile(nearest, _FAMILIAR_PERCENT)),
        )

    def _kernel(self, setting: Setting) -> Array:
        return np.asarray(np.exp(-setting.gamma * joined(self._distances, setting.spaces), dtype=float))


def _machines(kernel: Array, truth: Truth, c: float) -> Machines:
    painters, shares = truth.labels.max() + 1, truth.shares
    coefficients, intercepts = np.zeros((len(kernel), painters)), np.zeros(painters)
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):  # the checks outlast the fits
        for label in range(painters):
            machine = SVC(kernel="precomputed", C=c).fit(kernel, truth.labels == label, sample_weight=shares)
            coefficients[machine.support_, label], intercepts[label] = machine.dual_coef_[0], machine.intercept_[0]
    return Machines(coefficients, intercepts)


def calibration(decisions: Array, truth: Truth) -> tuple[float, Array]:
    """The softmax's best sharpness, and each work's log loss under it.

    As in Platt's scaling, the targets stop short of 1, so that a few works all placed rightly give no certainty.
    """
    shares, painters = truth.shares, decisions.shape[1]
    doubt = 1 / (shares.sum() + 2)
    targets = np.where(truth.labels[:, None] == np.arange(painters), 1 - doubt, doubt / (painters - 1))

    def losses(log_sharpness: float) -> Array:
        return np.asarray(-shares * (targets * log_softmax(np.exp(log_sharpness) * decisions, axis=1)).sum(axis=1))

    best = minimize_scalar(lambda each: losses(each).sum(), bounds=(-5, 5), method="bounded").x
    return float(np.exp(best)), np.bincount(truth.works, losses(best))[np.unique(truth.works)]


def clear_winner(losses: Array) -> int:
    """Of rivals by works: the best of those that clearly beat the first, or else the first."""
    gains = losses[0] - losses
    gain, error = gains.mean(axis=1), gains.std(axis=1, ddof=1) / gains.shape[1] ** 0.5
    clearly = stats.t.isf(_RISK / max(1, len(gains) - 1), gains.shape[1] - 1)
    return int(np.where(gain > clearly * error, gain, 0).argmax())
