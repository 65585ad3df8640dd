"""Intervals and counts mean what they say."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import labctl
from labctl.analysis.ratings import Ratings
from labctl.analysis.reliability import reliability


def long_table(ratings):
    """From condition by observer."""
    condition, observer = np.indices(ratings.shape).reshape(2, -1)
    return pd.DataFrame({"observer": observer, "condition": condition, "rating": ratings.ravel()})


def test_with_no_gap_an_interval_is_students():
    ratings = np.random.default_rng(0).normal(5, 1, (6, 8))
    found = labctl.reliability(long_table(ratings)).by_condition
    expected = [stats.ttest_1samp(row, 0).confidence_interval() for row in ratings]
    assert np.array([(each.low, each.high) for each in found]) == pytest.approx(np.array(expected))


@pytest.mark.parametrize(("observers", "each", "step"), [(3, 20, 0), (3, 20, 1), (34, 20, 0), (12, 8, 0)])
def test_95_percent_intervals_cover_93_to_97_percent(observers, each, step):
    rng, covered = np.random.default_rng(observers), []
    parts = [[0, 1, *(2 + (np.arange(each - 2) + n * (each - 2)) % 18)] for n in range(observers)]
    observer, condition = np.repeat(range(observers), each), np.ravel(parts)
    for _ in range(200):
        truth = rng.uniform(2, 8, 20)
        rating = truth[condition] + rng.normal(0, 0.7, observers)[observer] + rng.normal(0, 1, len(observer))
        found = reliability(
            Ratings.of(
                observer.astype(str),
                [""] * len(rating),
                condition.astype(str),
                rating.round() if step else rating,
                True,
            )
        )
        covered += [row.low <= truth[int(row.name)] <= row.high for row in found.by_condition]
    assert 0.93 <= np.mean(covered) <= 0.97


def test_counts_tell_the_ratings_in_the_scores_from_the_repeats():
    table = long_table(np.arange(12.0).reshape(4, 3))
    found = labctl.reliability(pd.concat([table, table[:5].assign(rating=0)]))
    assert (found.trials, found.in_scores, found.repeats_only, found.scores["0"]) == (17, 12, 5, 1)
