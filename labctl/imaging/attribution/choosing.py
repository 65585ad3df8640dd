"""Fitting the classifier. Its colour spaces, kernel and probabilities are settled on held-out parts of its works."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import sklearn
from scipy import stats
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.svm import SVC

from .classifier import Classifier, Features, Machines, Scaling, Setting, feature_distances, joined_distances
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


def folds(truth: Truth, generator: np.random.Generator) -> list[Split]:
    """Split the images into folds by work. The works are shuffled, and dealt out painter by painter."""
    _, first_images, work_of_image = np.unique(truth.works, return_index=True, return_inverse=True)
    dealing_order = np.lexsort((generator.random(len(first_images)), truth.labels[first_images]))
    fold_of_work = np.argsort(dealing_order) % FOLDS
    fold_of = fold_of_work[work_of_image]
    return [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in np.unique(fold_of)]


class Training:
    """Scaled features, from which classifiers are fitted.

    It is given training images alone, so that nothing of a test can reach a choice.
    """

    def __init__(self, features: Features, parts: tuple[int, ...], truth: Truth) -> None:
        self._truth = truth
        self._scalings = {space: Scaling.of(rows, parts) for space, rows in features.items()}
        self._examples = {space: self._scalings[space](rows) for space, rows in features.items()}
        self._distances = {space: feature_distances(rows, rows) for space, rows in self._examples.items()}
        self.plain_settings = [Setting(spaces) for spaces in combinations_of(tuple(features))]

    def fit_best(self, splits: Sequence[Split]) -> Classifier:
        """Choose the colour spaces and then the kernel by their loss on the held-out rows, and fit all rows."""
        held_out = self._truth[np.concatenate([rows for _, rows in splits])]

        @cache
        def sharpness_and_losses(setting: Setting) -> tuple[float, Array]:
            return calibration(self._held_out_decisions(setting, splits), held_out)

        def winner(settings: list[Setting]) -> Setting:
            losses = np.array([sharpness_and_losses(setting)[1] for setting in settings])
            return settings[clear_winner(losses)]

        spaces = winner(self.plain_settings).spaces
        best = winner([Setting(spaces, gamma, c) for gamma, c in _KERNELS])
        sharpness, _ = sharpness_and_losses(best)
        return self.fit(best, sharpness)

    def fit(self, setting: Setting, sharpness: float = 1) -> Classifier:
        """Fit a classifier with this setting to all rows."""
        return Classifier(
            setting=setting,
            scalings={space: self._scalings[space] for space in setting.spaces},
            examples={space: self._examples[space] for space in setting.spaces},
            machines=_fit_machines(self._kernel(setting), self._truth, setting.c),
            sharpness=sharpness,
            familiar_within=self._familiar_within(setting),
        )

    def _familiar_within(self, setting: Setting) -> float:
        works = self._truth.works
        distances = joined_distances(self._distances, setting.spaces)
        to_nearest_other_work = np.where(works[:, None] == works, np.inf, distances).min(axis=1)
        return float(np.percentile(to_nearest_other_work, _FAMILIAR_PERCENT))

    def _held_out_decisions(self, setting: Setting, splits: Sequence[Split]) -> Array:
        kernel = self._kernel(setting)
        decisions = []
        for seen, held_out in splits:
            machines = _fit_machines(kernel[np.ix_(seen, seen)], self._truth[seen], setting.c)
            decisions.append(machines.decisions(kernel[np.ix_(held_out, seen)]))
        return np.concatenate(decisions)

    def _kernel(self, setting: Setting) -> Array:
        return np.asarray(np.exp(-setting.gamma * joined_distances(self._distances, setting.spaces), dtype=float))


def _fit_machines(kernel: Array, truth: Truth, c: float) -> Machines:
    """Fit a support vector machine for each painter against the rest, and keep only their coefficients."""
    painters = truth.labels.max() + 1
    shares = truth.shares
    coefficients = np.zeros((len(kernel), painters))
    intercepts = np.zeros(painters)
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):  # the checks outlast the fits
        for label in range(painters):
            machine = SVC(kernel="precomputed", C=c).fit(kernel, truth.labels == label, sample_weight=shares)
            coefficients[machine.support_, label] = machine.dual_coef_[0]
            intercepts[label] = machine.intercept_[0]
    return Machines(coefficients, intercepts)


def calibration(decisions: Array, truth: Truth) -> tuple[float, Array]:
    """Find the softmax's best sharpness, and each work's log loss under it.

    As in Platt's scaling, the targets stop short of 1, so that a few works all placed rightly give no certainty.
    """
    shares = truth.shares
    painters = decisions.shape[1]
    doubt = 1 / (shares.sum() + 2)
    targets = np.where(truth.labels[:, None] == np.arange(painters), 1 - doubt, doubt / (painters - 1))

    def losses(log_sharpness: float) -> Array:
        log_probabilities = log_softmax(np.exp(log_sharpness) * decisions, axis=1)
        return np.asarray(-shares * (targets * log_probabilities).sum(axis=1))

    best = minimize_scalar(lambda log_sharpness: losses(log_sharpness).sum(), bounds=(-5, 5), method="bounded").x
    losses_by_work = np.bincount(truth.works, losses(best))[np.unique(truth.works)]
    return float(np.exp(best)), losses_by_work


def clear_winner(losses: Array) -> int:
    """Pick the best of the rivals that clearly beat the first, or else the first. `losses` is rival by work."""
    rivals, works = losses.shape
    gains = losses[0] - losses
    mean_gain = gains.mean(axis=1)
    standard_error = gains.std(axis=1, ddof=1) / works**0.5
    critical_t = stats.t.isf(_RISK / max(1, rivals - 1), works - 1)
    return int(np.where(mean_gain > critical_t * standard_error, mean_gain, 0).argmax())
