"""The choice of pairs, with SIMULATED observers."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from scipy.special import ndtr

from labctl.analysis.paired.fit import fit_choices
from labctl_protocols.procedures.active_pairs import ActivePairs, AnsweredPair
from tests.support.choosers import active_study, by_name, choices_of, own_scores

FEATURES = np.random.default_rng(1).normal(size=(8, 3))
EARLIER = np.random.default_rng(2).integers(0, 3, (8, 8)) * (1 - np.eye(8))


def chooser(earlier=EARLIER, observers=2, seed=0, **options):
    return ActivePairs(FEATURES[: len(earlier)], earlier, observers, np.random.default_rng(seed), **options)


def session(pairs, trials):
    rng = np.random.default_rng(3)
    history = []
    for _ in range(trials):
        history.append(AnsweredPair(*pairs.next_pair(history), rng.random() < 0.5))
    return history


def test_a_resumed_session_gets_the_very_same_pair():
    history = session(chooser(), 70)
    for answers in (0, 1, 31, 32, 33, 64, 69):
        assert chooser().next_pair(history[:answers]) == history[answers][:2]


def test_a_voided_answer_is_forgotten_and_a_null_trial_ignored():
    running = chooser()
    history = session(running, 40)
    for voided in (39, 35, 3):
        standing = history[:voided] + history[voided + 1 :]
        assert running.next_pair(standing) == chooser().next_pair(standing)
    assert running.next_pair([*history[:20], AnsweredPair(2, 2, True)]) == history[20][:2]


def test_one_observer_sees_varied_pairs_on_balanced_sides():
    history = session(chooser(), 56)
    pairs = [frozenset(answer[:2]) for answer in history]
    assert max(Counter(pairs).values()) <= 3
    assert all(one != following for one, following in pairwise(pairs))
    surplus = np.bincount([each.first for each in history]) - np.bincount([each.second for each in history])
    assert np.abs(surplus).max() <= 3


def test_the_first_pairs_link_every_condition():
    history = session(chooser(np.zeros((8, 8)), observers=0), 7)
    linked = set(history[0][:2])
    for _ in history:
        linked |= {each for answer in history if linked & set(answer[:2]) for each in answer[:2]}
    assert linked == set(range(8))


def test_only_allowed_pairs_are_shown_even_if_there_is_one():
    allowed = np.zeros((8, 8), bool)
    allowed[5, 2] = True
    assert {answer[:2] for answer in session(chooser(allowed=allowed), 2)} == {(2, 5), (5, 2)}


def test_the_condition_that_few_have_seen_is_asked_about():
    scores = np.array([0.5, -1, 0.2, 1, 0, -0.6, 0.8, -0.3])
    earlier = np.round(40 * ndtr(scores[:, None] - scores)) * (1 - np.eye(8))
    earlier[4] = earlier[:, 4] = 0
    earlier[4, 0] = earlier[0, 4] = 1
    assert all(4 in answer[:2] for answer in session(chooser(earlier, observers=30), 4))


@pytest.mark.thorough
def test_half_the_choices_match_every_pair_once_and_the_intervals_hold():
    rng = np.random.default_rng(4)
    errors = []
    held = []
    for _ in range(5):
        features = rng.uniform(-1.7, 1.7, (60, 4))
        truth = np.tanh(features @ rng.normal(0, 0.4, 4)) - 0.2 * features[:, 0] ** 2
        truth = (truth - truth.mean()) / truth.std()
        scores = own_scores(truth, 10, 0.2, rng)
        active = fit_choices(active_study(features, scores, 880, rng), features=features)
        pairs = rng.permuted(rng.permutation(np.transpose(np.triu_indices(60, 1))), axis=1)
        complete = fit_choices(choices_of(scores, np.arange(1770) % 10, pairs, rng))
        errors.append([np.std(by_name(fit.scores)[0] - truth) for fit in (active, complete)])
        held.append(
            [(low < truth) & (truth < high) for _, low, high in map(by_name, (active.scores, active.plain_scores))]
        )
    active_error, complete_error = np.mean(errors, axis=0)
    assert active_error < complete_error
    assert (np.mean(held, axis=(0, 2)) > 0.9).all()
