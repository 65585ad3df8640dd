"""Kendall's figures on SIMULATED choices, against his formulas and against counting one by one."""

from dataclasses import replace
from itertools import combinations, permutations

import numpy as np
import pytest
from scipy import stats
from scipy.special import comb

from labctl.analysis.paired.choices import Choices
from labctl.analysis.paired.fit import fit_choices
from tests.support.choosers import all_pairs, own_scores, random_pairs


@pytest.mark.parametrize("n", [6, 7])
def test_zeta_and_u_follow_kendalls_formulas(n):
    m = 5
    rng = np.random.default_rng(n)
    choices = all_pairs(own_scores(np.linspace(-0.4, 0.4, n), m, 0.3, rng), rng)
    wins = np.zeros((m, n, n))
    wins[choices.observer, choices.winner, choices.loser] = 1
    circular = n * (n - 1) * (2 * n - 1) / 12 - np.square(wins.sum(axis=2)).sum(axis=1) / 2
    most_circular = {6: 8, 7: 14}[n]
    agreements = comb(wins.sum(axis=0), 2).sum()
    chi_squared = 4 / (m - 2) * (agreements - comb(n, 2) * comb(m, 2) * (m - 3) / (m - 2) / 2)
    fit = fit_choices(choices)
    assert [each.circular_triads for each in fit.by_observer] == circular.tolist()
    assert [each.zeta for each in fit.by_observer] == pytest.approx(1 - circular / most_circular)
    assert fit.agreement_u == pytest.approx(2 * agreements / (comb(m, 2) * comb(n, 2)) - 1)
    assert fit.agreement_p == pytest.approx(stats.chi2.sf(chi_squared, comb(n, 2) * m * (m - 1) / (m - 2) ** 2))


def test_an_incomplete_design_has_triads_and_repeats_but_no_zeta():
    choices = random_pairs(np.zeros((1, 9)), 50, np.random.default_rng(2))
    wins = np.zeros((9, 9))
    np.add.at(wins, (choices.winner, choices.loser), 1)
    beats = wins > wins.T
    circular = sum(beats[a, b] & beats[b, c] & beats[c, a] for a, b, c in permutations(range(9), 3)) / 3
    decided = sum(all(wins[a, b] != wins[b, a] for a, b in combinations(each, 2)) for each in combinations(range(9), 3))
    trials = zip(choices.winner, choices.loser, strict=True)
    repeats = [one == other for one, other in combinations(trials, 2) if set(one) == set(other)]
    (observer,) = fit_choices(choices).by_observer
    assert (observer.circular_triads, observer.triads, observer.zeta) == (circular, decided, None)
    assert circular > 0
    assert observer.repeat_agreement == pytest.approx(np.mean(repeats))


def test_a_triad_does_not_span_exhibits():
    choices = Choices.of(
        ["S", "S", "S"], [*"abc"], [*"bca"], [True] * 3, simulated=True, exhibit=["vase", "vase", "rug"]
    )
    assert fit_choices(choices).by_observer[0].triads == 0


def test_odd_observers_are_flagged_and_kept():
    rng = np.random.default_rng(3)
    scores = own_scores(np.linspace(-1.5, 1.5, 8), 10, 0.2, rng)
    scores[0] *= -1
    scores[1] = 0
    choices = all_pairs(scores, rng, repeats=2)
    choices = replace(choices, chose_first=choices.chose_first | (choices.observer == 2))
    fit = fit_choices(choices)
    assert [each.flag for each in fit.by_observer] == ["reversed", "random", "one_side", *[""] * 7]
    assert fit.choices == 560
    assert fit_choices(choices.without(["0", "1", "2"])).choices == 7 * 56
