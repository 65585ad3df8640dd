"""Tests on works that no fit and no choice has seen, and the figures that come of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import norm
from sklearn.metrics import balanced_accuracy_score, confusion_matrix, roc_auc_score

from .choosing import Split, Training, folds
from .classifier import Classifier, Features
from .collection import Progress, Truth, with_progress
from .results import ProbabilityBand, Scores
from .spaces import Array

DEFAULT = "default"
_Z = float(norm.ppf(0.975))
_BANDS = np.linspace(0, 1, 6)


@dataclass(frozen=True)
class SplitResult:
    """The answers for the held-out rows of one split."""

    rows: Array
    decisions: dict[str, Array]
    """Of each combination of spaces, and of the default, which chose among them."""
    probabilities: Array
    classifier_name: str


def evaluate_split(
    features: Features, parts: tuple[int, ...], truth: Truth, split: Split, inner: Sequence[Split]
) -> tuple[SplitResult, Classifier]:
    """Choose and fit a classifier on the split's training rows, and test it and its rivals on the rest.

    `inner` splits the training rows, by their places among themselves.
    """
    seen_rows, held_out_rows = split
    seen = {space: values[seen_rows] for space, values in features.items()}
    held_out = {space: values[held_out_rows] for space, values in features.items()}
    training = Training(seen, parts, truth[seen_rows])
    chosen = training.fit_best(inner)
    decisions = {DEFAULT: chosen.decisions(chosen.distances(held_out))}
    for setting in training.plain_settings:
        rival = training.fit(setting)
        decisions[setting.name] = rival.decisions(rival.distances(held_out))
    probabilities = chosen.probabilities(decisions[DEFAULT])
    return SplitResult(held_out_rows, decisions, probabilities, chosen.setting.name), chosen


def outer_folds(truth: Truth, repeats: int, seed: int) -> list[Split]:
    """List the splits of every repeat of the cross-validation."""
    generator = np.random.default_rng(seed)
    return [split for _ in range(repeats) for split in folds(truth, generator)]


def cross_validate(
    features: Features, parts: tuple[int, ...], truth: Truth, repeats: int, seed: int, progress: Progress
) -> list[SplitResult]:
    """Run nested cross-validation: each outer split makes its choices on folds of its own training rows."""
    generator = np.random.default_rng([seed, 1])
    results = []
    for split in with_progress(outer_folds(truth, repeats, seed), "validating", progress):
        seen_rows, _ = split
        result, _ = evaluate_split(features, parts, truth, split, inner=folds(truth[seen_rows], generator))
        results.append(result)
    return results


class HeldOutAnswers:
    """All the tests' answers. Each work weighs 1 over its images and repeats, so repeats narrow no interval."""

    def __init__(self, tests: Sequence[SplitResult], truth: Truth) -> None:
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
        """Count the confusion matrix, in works. Rows are the true painters."""
        guesses = self.decisions(DEFAULT).argmax(axis=1)
        return np.asarray(confusion_matrix(self.truth.labels, guesses, sample_weight=self.truth.shares))

    def within_top(self, count: int) -> float:
        """Give the share of works whose painter is among the `count` likeliest."""
        likeliest = np.argsort(-self.probabilities, axis=1)[:, :count]
        is_among = (likeliest == self.truth.labels[:, None]).any(axis=1)
        return float(np.average(is_among, weights=self.truth.shares))

    def bands(self) -> list[ProbabilityBand]:
        """Compare the stated probability with the accuracy, in each band of probability that has answers."""
        top = self.probabilities.max(axis=1)
        is_right = self.probabilities.argmax(axis=1) == self.truth.labels
        shares = self.truth.shares
        band_of = np.digitize(top, _BANDS[1:-1])
        bands = []
        for band in np.unique(band_of):
            rows = band_of == band
            probability, accuracy = np.average([top[rows], is_right[rows]], axis=1, weights=shares[rows])
            share = shares[rows].sum() / shares.sum()
            bands.append(ProbabilityBand(share=share, probability=probability, accuracy=accuracy))
        return bands


def scores(decisions: Array, truth: Truth) -> Scores:
    """Score decisions, given as image by painter, with each work counting once."""
    guesses = decisions.argmax(axis=1)
    shares = truth.shares
    accuracy = float(np.average(guesses == truth.labels, weights=shares))
    balanced = balanced_accuracy_score(truth.labels, guesses, sample_weight=shares)
    works = np.bincount(truth.labels, shares)
    effective_works = len(works) ** 2 / (1 / works).sum()  # Kish's
    aucs = [
        roc_auc_score(truth.labels == label, column, sample_weight=shares) for label, column in enumerate(decisions.T)
    ]
    return Scores(
        accuracy=accuracy,
        interval=wilson(accuracy, works.sum()),
        balanced_accuracy=balanced,
        balanced_interval=wilson(balanced, effective_works),
        auc=float(np.mean(aucs)),
    )


def wilson(share: float, count: float) -> tuple[float, float]:
    """Give Wilson's 95% interval for a share of `count` cases."""
    centre = count * share + _Z**2 / 2
    half_width = _Z * (count * share * (1 - share) + _Z**2 / 4) ** 0.5
    total = count + _Z**2
    return max(0, (centre - half_width) / total), min(1, (centre + half_width) / total)
