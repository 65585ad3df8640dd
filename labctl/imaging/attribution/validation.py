"""Tests on works that no fit and no choice has seen, and the figures that come of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import norm
from sklearn.metrics import balanced_accuracy_score, confusion_matrix, roc_auc_score

from .choosing import Split, Training, folds
from .classifier import Classifier, Features
from .collection import Progress, Truth, tracked
from .results import ProbabilityBand, Scores
from .spaces import Array

DEFAULT = "default"
_Z = float(norm.ppf(0.975))
_BANDS = np.linspace(0, 1, 6)


@dataclass(frozen=True)
class Test:
    rows: Array
    decisions: dict[str, Array]
    """Of each combination of spaces, and of the default, which chose among them."""
    probabilities: Array
    classifier_name: str


def tested(
    features: Features, parts: tuple[int, ...], truth: Truth, split: Split, inner: Sequence[Split]
) -> tuple[Test, Classifier]:
    """`inner` splits the training rows, by their places among themselves."""
    seen, new = ({space: each[rows] for space, each in features.items()} for rows in split)
    training = Training(seen, parts, truth[split[0]])
    chosen = training.best(inner)
    rivals = ((setting.name, training.fitted(setting)) for setting in training.plain_settings)
    decisions = {name: each.decisions(each.distances(new)) for name, each in [(DEFAULT, chosen), *rivals]}
    return Test(split[1], decisions, chosen.probabilities(decisions[DEFAULT]), chosen.setting.name), chosen


def outer_folds(truth: Truth, repeats: int, seed: int) -> list[Split]:
    generator = np.random.default_rng(seed)
    return [split for _ in range(repeats) for split in folds(truth, generator)]


def cross_validated(
    features: Features, parts: tuple[int, ...], truth: Truth, repeats: int, seed: int, progress: Progress
) -> list[Test]:
    generator = np.random.default_rng([seed, 1])
    return [
        tested(features, parts, truth, split, folds(truth[split[0]], generator))[0]
        for split in tracked(outer_folds(truth, repeats, seed), "validating", progress)
    ]


class Answers:
    """All the tests' answers. Each work weighs 1 over its images and repeats, so repeats narrow no interval."""

    def __init__(self, tests: Sequence[Test], truth: Truth) -> None:
        self._tests = tests
        self.rows = np.concatenate([test.rows for test in tests])
        self.truth = truth[self.rows]
        self.probabilities = np.concatenate([test.probabilities for test in tests])
        self.names = list(tests[0].decisions)

    def decisions(self, name: str) -> Array:
        return np.concatenate([test.decisions[name] for test in self._tests])

    def scores(self, name: str) -> Scores:
        return scores(self.decisions(name), self.truth)

    def confusion(self) -> Array:
        """In works. Rows are the true painters."""
        guesses = self.decisions(DEFAULT).argmax(axis=1)
        return np.asarray(confusion_matrix(self.truth.labels, guesses, sample_weight=self.truth.shares))

    def within_top(self, count: int) -> float:
        ranked = np.argsort(-self.probabilities, axis=1)[:, :count]
        return float(np.average((ranked == self.truth.labels[:, None]).any(axis=1), weights=self.truth.shares))

    def bands(self) -> Iterable[ProbabilityBand]:
        top, shares = self.probabilities.max(axis=1), self.truth.shares
        is_right, band_of = self.probabilities.argmax(axis=1) == self.truth.labels, np.digitize(top, _BANDS[1:-1])
        for rows in (band_of == band for band in np.unique(band_of)):
            probability, accuracy = np.average([top[rows], is_right[rows]], axis=1, weights=shares[rows])
            yield ProbabilityBand(share=shares[rows].sum() / shares.sum(), probability=probability, accuracy=accuracy)


def scores(decisions: Array, truth: Truth) -> Scores:
    guesses, shares = decisions.argmax(axis=1), truth.shares
    accuracy = float(np.average(guesses == truth.labels, weights=shares))
    balanced = balanced_accuracy_score(truth.labels, guesses, sample_weight=shares)
    works = np.bincount(truth.labels, shares)
    aucs = [roc_auc_score(truth.labels == label, each, sample_weight=shares) for label, each in enumerate(decisions.T)]
    return Scores(
        accuracy=accuracy,
        interval=wilson(accuracy, works.sum()),
        balanced_accuracy=balanced,
        balanced_interval=wilson(balanced, len(works) ** 2 / (1 / works).sum()),  # Kish's effective number of works
        auc=float(np.mean(aucs)),
    )


def wilson(share: float, count: float) -> tuple[float, float]:
    """The 95% interval."""
    centre, half = count * share + _Z**2 / 2, _Z * (count * share * (1 - share) + _Z**2 / 4) ** 0.5
    return max(0, (centre - half) / (count + _Z**2)), min(1, (centre + half) / (count + _Z**2))
