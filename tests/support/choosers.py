"""SIMULATED observers who choose between two conditions, and whose tastes differ."""

import time
from itertools import combinations

import numpy as np
from scipy.special import ndtr

from labctl.analysis.paired.choices import Choices
from labctl_protocols.procedures.active_pairs import ActivePairs, AnsweredPair


def names_of(indices):
    return np.char.mod("L%03d", indices)


def own_scores(truth, observers, taste, rng, shared_axis=False):
    """Each observer's scores, such that one picked at random chooses i over j with the chance Phi(truth i - truth j).

    Tastes have an SD of `taste` for each condition. With `shared_axis` they lie along one line, as from warm to cool,
    and the chance is then a little off Case V.
    """
    if shared_axis:
        axis = rng.permutation(np.linspace(-1.7, 1.7, len(truth)))
        deviations = rng.normal(size=(observers, 1)) * axis
    else:
        deviations = rng.normal(size=(observers, len(truth)))
    return truth * np.sqrt(1 + 2 * taste**2) + taste * deviations


def choices_of(scores, observer, pairs, rng, bias=0.0):
    """Let each observer, with a row of `scores`, answer their rows of `pairs`."""
    first, second = np.transpose(pairs)
    chose_first = rng.random(len(first)) < ndtr(scores[observer, first] - scores[observer, second] + bias)
    return Choices.of(observer, names_of(first), names_of(second), chose_first, simulated=True)


def all_pairs(scores, rng, repeats=1, bias=0.0):
    """Show every observer every pair, each on a random side."""
    observers, conditions = scores.shape
    pairs = np.tile(list(combinations(range(conditions), 2)), (observers * repeats, 1))
    observer = np.repeat(np.arange(observers), len(pairs) // observers)
    return choices_of(scores, observer, rng.permuted(pairs, axis=1), rng, bias)


def random_pairs(scores, trials, rng, bias=0.0):
    observers, conditions = scores.shape
    first = rng.integers(conditions, size=trials)
    second = (first + rng.integers(1, conditions, trials)) % conditions
    return choices_of(scores, np.arange(trials) % observers, np.column_stack([first, second]), rng, bias)


def centred_truth(conditions, rng, sd=0.6):
    truth = rng.normal(0, sd, conditions)
    return truth - truth.mean()


def by_name(scores):
    """The score, the low end and the high end of each condition, in the order of their names."""
    return np.array([(each.score, each.low, each.high) for each in sorted(scores, key=lambda each: each.name)]).T


def active_study(features, scores, trials, rng, step_times=None):
    """Run the observers in turn, each on pairs that are chosen from everyone's answers so far."""
    wins = np.zeros((len(features), len(features)))
    rows = []
    for observer, own in enumerate(scores):
        chooser = ActivePairs(features, wins, observer, rng)
        history = []
        for _ in range(trials // len(scores)):
            started = time.perf_counter()
            first, second = chooser.next_pair(history)
            if step_times is not None:
                step_times.append(time.perf_counter() - started)
            history.append(AnsweredPair(first, second, rng.random() < ndtr(own[first] - own[second])))
        for answer in history:
            wins[answer.winner_and_loser] += 1
            rows.append((observer, *answer))
    observer, first, second, chose_first = np.transpose(rows)
    return Choices.of(observer, names_of(first), names_of(second), chose_first, simulated=True)
