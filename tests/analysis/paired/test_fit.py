"""Scales from SIMULATED and real choices, against choix, statsmodels and worked examples."""

import json
from itertools import combinations

import choix
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.stats.multitest import multipletests

from labctl.analysis.paired.choices import Choices
from labctl.analysis.paired.fit import fit_choices
from labctl.analysis.paired.inputs import read_choices
from labctl.cli.choices_text import choice_lines
from labctl.errors import InputError
from tests.support.choosers import all_pairs, by_name, centred_truth, choices_of, own_scores, random_pairs

PROBIT = families.Binomial(families.links.Probit())
TRUTH = np.array([-0.9, -0.4, 0.0, 0.2, 0.4, 0.7])


@pytest.fixture
def rng():
    return np.random.default_rng(19)


def of_wins(*rows):
    """Choices of one observer, from each winner, loser and number of times."""
    winners, losers, counts = zip(*rows, strict=True)
    return Choices.of(["S"] * len(rows), winners, losers, [True] * len(rows), simulated=True, count=counts)


def contrasts(conditions):
    """From all scores but the last, to scores with a mean of 0."""
    return (np.eye(conditions) - 1 / conditions)[:, :-1]


def design_of(choices):
    identity = np.eye(len(choices.conditions))
    return (identity[choices.first] - identity[choices.second])[:, :-1]


def glm_with_bias(choices):
    design = np.column_stack([design_of(choices), np.ones(len(choices.first))])
    return GLM(choices.chose_first.astype(float), design, PROBIT).fit(tol=1e-12)


def test_one_observers_scores_bias_and_intervals_are_those_of_a_probit_glm(rng):
    choices = random_pairs(TRUTH[None], 400, rng, bias=0.3)
    theirs = glm_with_bias(choices)
    to_scores = contrasts(6)
    errors = np.sqrt(np.diag(to_scores @ theirs.cov_params()[:-1, :-1] @ to_scores.T))
    fit = fit_choices(choices)
    score, low, high = by_name(fit.scores)
    assert score == pytest.approx(to_scores @ theirs.params[:-1], abs=1e-4)
    assert (high - low) / 2 == pytest.approx(1.96 * errors, rel=1e-3)
    assert (fit.bias.low, fit.bias.high) == pytest.approx(theirs.conf_int()[-1], abs=1e-4)
    assert fit.intervals_from == "binomial"
    assert any("one observer" in note for note in fit.notes)


def test_errors_over_observers_are_bell_and_mccaffreys(rng):
    choices = random_pairs(own_scores(TRUTH, 6, 0.8, rng), 900, rng)
    glm = glm_with_bias(choices)
    weighted = glm.model.exog * np.sqrt(glm.model.weights)[:, None]
    bread = np.linalg.inv(weighted.T @ weighted)
    pulls = []
    for rows in choices.observer == np.arange(6)[:, None]:
        values, vectors = np.linalg.eigh(np.eye(rows.sum()) - weighted[rows] @ bread @ weighted[rows].T)
        pulls.append(bread @ weighted[rows].T @ (vectors / np.sqrt(values)) @ vectors.T @ glm.resid_pearson[rows])
    expected = np.linalg.norm(np.array(pulls)[:, :-1] @ contrasts(6).T, axis=0)
    scores = sorted(fit_choices(choices).scores, key=lambda each: each.name)
    assert [each.standard_error for each in scores] == pytest.approx(expected, rel=1e-3)


def test_a_table_with_the_winner_first_gives_the_logits_of_choix_and_no_bias(rng):
    shown = all_pairs(own_scores(TRUTH, 8, 0.3, rng), rng)
    names = np.array(shown.conditions)
    choices = Choices.of(shown.observer, names[shown.winner], names[shown.loser], shown.count > 0, simulated=True)
    theirs = choix.ilsr_pairwise(6, list(zip(shown.winner, shown.loser, strict=True)))
    fit = fit_choices(choices, "Bradley-Terry")
    assert by_name(fit.scores)[0] == pytest.approx(theirs, abs=1e-4)
    assert fit.bias is None
    assert {each.first_share for each in fit.by_observer} == {None}


def test_real_choices_load_as_saved_and_agree_with_statsmodels(reference_data):
    file = reference_data / "choices" / "tone_mapping_pairs.csv"
    frame = pd.read_csv(file)
    fit = fit_choices(read_choices(file))
    assert (fit.choices, fit.observers, len(fit.by_exhibit)) == (1213, 18, 5)
    for scores, rows in [(fit.scores, frame), (fit.by_exhibit["window"], frame[frame.scene == "window"])]:
        choices = Choices.of(rows.observer, rows.condition_A, rows.condition_B, rows.is_A_selected, simulated=False)
        assert by_name(scores)[0] == pytest.approx(contrasts(7) @ glm_with_bias(choices).params[:-1], abs=1e-4)


@pytest.mark.parametrize(("observers", "studies"), [(5, 150), (30, 60)])
def test_intervals_hold_when_observers_differ_in_taste(observers, studies, rng):
    held = []
    for _ in range(studies):
        truth = centred_truth(8, rng)
        _, low, high = by_name(fit_choices(all_pairs(own_scores(truth, observers, 0.7, rng), rng, repeats=2)).scores)
        held.append((low < truth) & (truth < high))
    assert 0.925 < np.mean(held) < 0.975


def test_a_side_bias_does_not_bend_the_scores_of_an_unbalanced_design(rng):
    pairs = np.tile(list(combinations(range(6), 2)), (400, 1))
    turned = rng.random(len(pairs)) < 0.1
    pairs[turned] = pairs[turned, ::-1]
    pairs = np.vstack([pairs, np.full((600, 2), 3)])
    fit = fit_choices(choices_of(np.tile(TRUTH, (20, 1)), np.arange(len(pairs)) % 20, pairs, rng, bias=0.5))
    assert by_name(fit.scores)[0] == pytest.approx(TRUTH, abs=0.1)
    assert (fit.bias.bias, fit.null_bias.bias) == pytest.approx((0.5, 0.5), abs=0.1)
    assert fit.null_bias.trials == 600
    assert {each.flag for each in fit.by_observer} == {""}  # though some saw only close pairs
    assert any("side bias" in finding for finding in fit.findings)


@pytest.mark.parametrize(
    ("pairs", "bias", "is_fitted"),
    [
        ([(0, other) for other in range(1, 6)], 0.5, False),
        (list(combinations(range(6), 2)), 0.0, False),
        (list(combinations(range(6), 2)), 0.5, True),
    ],
    ids=["one light always first", "pairs listed in order", "pairs shown in order"],
)
def test_conditions_that_never_change_sides_get_a_bias_only_if_it_is_beyond_doubt(pairs, bias, is_fitted, rng):
    observer = np.repeat(np.arange(100), len(pairs))
    fit = fit_choices(choices_of(np.tile(TRUTH, (100, 1)), observer, pairs * 100, rng, bias))
    assert (fit.bias is not None) == is_fitted
    assert any("both ways round" in note for note in fit.notes)


def test_a_unanimous_pair_gets_half_a_choice_each_way_and_a_long_outer_interval():
    fit = fit_choices(of_wins(("a", "b", 20)))
    (difference,) = fit.comparisons
    assert difference.difference == pytest.approx(stats.norm.ppf(20.5 / 21), abs=1e-4)
    assert 0 < difference.low < stats.norm.ppf(stats.binomtest(20, 20).proportion_ci().low)
    assert difference.high > 4
    assert "Never lost: a." in " ".join(fit.notes)


def test_a_condition_that_always_wins_leaves_the_others_differences_alone():
    rest = [("b", "c", 12), ("c", "b", 8)]
    fit = fit_choices(of_wins(("a", "b", 20), *rest))
    (_, b, c), _, _ = by_name(fit.scores)
    assert b - c == pytest.approx(stats.norm.ppf(0.6), abs=1e-4)
    assert fit.scores[0].name == "a"


def test_unlinked_conditions_are_named_and_never_compared():
    fit = fit_choices(of_wins(("a", "b", 7), ("b", "a", 3), ("x", "y", 6), ("y", "x", 4), ("z", "z", 2)))
    assert {each.name: each.group for each in fit.scores} == {"a": 1, "b": 1, "x": 2, "y": 2}
    assert [(each.better, each.worse) for each in fit.comparisons] == [("a", "b"), ("x", "y")]
    assert "(a, b), (x, y)" in " ".join(fit.notes)
    assert "no score: z." in " ".join(fit.notes)
    assert "no comparison links" in fit.findings[0]


def test_goodness_of_fit_and_holms_correction_are_those_of_statsmodels(rng):
    shown = all_pairs(TRUTH[None], rng, repeats=25)
    wins = np.zeros((6, 6))
    np.add.at(wins, (shown.winner, shown.loser), 1)
    first, second = np.triu_indices(6, 1)
    design = (np.eye(6)[first] - np.eye(6)[second])[:, :-1]
    theirs = GLM(np.column_stack([wins[first, second], wins[second, first]]), design, PROBIT).fit()
    fit = fit_choices(read_choices(pd.DataFrame(wins, shown.conditions, shown.conditions)))
    assert (fit.goodness.deviance, fit.goodness.degrees_of_freedom) == pytest.approx((theirs.deviance, 10), abs=1e-4)
    corrected = multipletests([each.p for each in fit.comparisons], method="holm")[1]
    assert [each.p_holm for each in fit.comparisons] == pytest.approx(corrected)
    assert fit.observers is None


def test_many_conditions_are_compared_with_the_best_and_their_neighbours(rng):
    fit = fit_choices(random_pairs(centred_truth(40, rng)[None], 4000, rng))
    assert (fit.pairs, len(fit.comparisons)) == (780, 39 + 38)
    assert all(each.p_holm >= min(700 * each.p, 1) for each in fit.comparisons)


def test_bad_requests_are_refused():
    with pytest.raises(InputError, match="bradley-terry"):
        fit_choices(of_wins(("a", "b", 1)), "bradley")
    with pytest.raises(InputError, match="nothing to scale"):
        fit_choices(of_wins(("a", "a", 1)))
    with pytest.raises(InputError, match="over the limits"):
        Choices.of(np.zeros(2001), np.arange(2001), np.zeros(2001, int), np.ones(2001), simulated=True)


ROW = st.tuples(st.integers(0, 3), st.integers(0, 5), st.integers(0, 5), st.booleans(), st.integers(0, 1))


@settings(max_examples=100)
@given(st.lists(ROW, min_size=1, max_size=30), st.sampled_from(["thurstone", "bradley-terry"]), st.booleans())
def test_any_small_table_gives_finite_centred_scores(rows, model, has_prior):
    observer, first, second, chose_first, exhibit = zip((0, 0, 1, True, 0), *rows, strict=True)
    choices = Choices.of(observer, first, second, chose_first, True, exhibit)
    features = np.arange(len(choices.conditions))[:, None] if has_prior else None
    fit = fit_choices(choices, model, features)
    json.dumps(fit.model_dump(), allow_nan=False)
    assert all(each.low < each.score < each.high and abs(each.score) < 40 for each in fit.scores)
    assert sum(each.score for each in fit.scores) == pytest.approx(0, abs=1e-6)
    assert fit.findings[0] in list(choice_lines(fit))[:2]
