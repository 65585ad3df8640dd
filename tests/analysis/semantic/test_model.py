"""The forward model and the paper's networks, against plain formulas, scikit-learn and the simulated raters' truth."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn.gaussian_process.kernels import Matern
from sklearn.neural_network import MLPRegressor

import labctl
from labctl.analysis.ratings import Ratings
from labctl.analysis.semantic.features import Features, pair_features, with_chroma
from labctl.analysis.semantic.fit import fit_semantic
from labctl.analysis.semantic.inverse import InverseNetworks
from labctl.analysis.semantic.process import Posterior, RatedPoints, Weights, with_constant
from labctl.analysis.semantic.scales import ScoredScale
from labctl.analysis.semantic.validation import held_out
from labctl.errors import InputError
from labctl_simulators.glazes import glaze_names, glaze_reflectance
from labctl_simulators.impressions import ColourRater, true_scores
from tests.support.glaze_ratings import (
    AT_NM,
    NAMES,
    SCALES,
    fitted,
    glazes,
    means_table,
    ratings_table,
    samples_table,
    some_pairs,
)


def points_of(ordered, count=40):
    rng, stimuli = np.random.default_rng(0), some_pairs(count)
    features = Features.of(glazes(), stimuli, ordered)
    points = RatedPoints(features, glazes(), stimuli, rng.normal(size=count), rng.uniform(0.01, 0.1, count))
    return points, rng.uniform(0.1, 1, 8 + len(points.terms()))


def plain_kernel(points, values, some, others):
    """The process's formula, term by term, on scikit-learn's Matérn kernel."""
    weights, lab = Weights.of(values), points.lab
    colours = points.features.colours(lab)
    g = weights.height * Matern((2 / weights.relevances) ** 0.5, nu=2.5)(colours) + weights.own * np.eye(len(lab))
    same, crossed = (sum(g[np.ix_(some[:, n], others[:, n ^ flip])] for n in (0, 1)) for flip in (0, 1))
    groups = zip(weights.terms, *(points.features.terms(*lab[each.T]) for each in (some, others)), strict=True)
    linear = sum(weight * a @ b.T / a.shape[1] for weight, a, b in groups)
    return 1 + linear + (same + crossed + points.features.ordered * weights.roles * (same - crossed)) / 4


def plain_posterior(points, values, new):
    known = plain_kernel(points, values, points.stimuli, points.stimuli)
    known += np.diag(points.sampling + Weights.of(values).noise)
    between = plain_kernel(points, values, new, points.stimuli)
    left = plain_kernel(points, values, new, new) - between @ np.linalg.solve(known, between.T)
    return between @ np.linalg.solve(known, points.y), left.diagonal()


def test_the_simulated_library_has_the_papers_families():
    families = pd.Series(glaze_names()).str.partition("-")[0].value_counts().to_dict()
    assert families == {"cyan": 70, "yellow": 70, "black": 50, "red": 60, "multi": 60}
    spots = {name: np.ptp([glaze_reflectance(name, AT_NM, n) for n in range(4)], axis=0).max() for name in NAMES}
    assert max(spread for name, spread in spots.items() if "multi" not in name) < 0.02
    assert np.median([spread for name, spread in spots.items() if "multi" in name]) > 0.05
    assert glaze_reflectance("cyan-71", AT_NM) is None


def test_simulated_raters_scatter_about_a_truth_that_ignores_order():
    orange, blue = [60, 35, 50], [45, -5, -35]
    assert true_scores("cold-warm", [[orange]]) > 0.7 > 0.3 > true_scores("cold-warm", [[blue]])
    assert true_scores("plain-fancy", [orange, blue]) == pytest.approx(true_scores("plain-fancy", [blue, orange]))
    ratings = [ColourRater(3, str(n)).rate("dark-light", [orange, blue]) for n in range(300)]
    assert np.mean(ratings) == pytest.approx(true_scores("dark-light", [orange, blue]), abs=0.03)


def test_a_pairs_features_are_the_stated_ones():
    found = pair_features(*with_chroma(np.array([[50.0, 3, 4], [62, -6, 8]]))[:, None])
    assert found[0] == pytest.approx([56, -1.5, 6, 7.5, 12, 9, 4, 5, 241**0.5, 72**0.5])


@pytest.mark.parametrize("ordered", [False, True])
def test_the_split_posterior_is_the_textbook_one(ordered):
    (points, values), new, places = points_of(ordered), some_pairs(30, 1), np.arange(len(NAMES))
    terms = with_constant(points.features.terms(*glazes()[new.T]))
    found = Posterior(points, values).predict(places, places, tuple(new.T), terms)
    np.testing.assert_allclose(found, plain_posterior(points, values, new), atol=1e-7)


@pytest.mark.parametrize("ordered", [False, True])
def test_the_kernels_gradient_is_its_slope(ordered):
    (points, values), slope = points_of(ordered), np.cov(np.random.default_rng(1).normal(size=(40, 5)))
    covariance = points.covariance()
    expected = approx_fprime(values, lambda each: np.vdot(covariance(each)[0], slope), 1e-6)
    np.testing.assert_allclose(covariance(values)[1](slope), expected, rtol=1e-4, atol=1e-4)


def test_held_out_predictions_are_those_of_a_model_that_never_saw_them(monkeypatch):
    points, values = points_of(False)
    monkeypatch.setattr(RatedPoints, "most_probable_weights", lambda self: values)
    found = held_out(points)
    for row, pair in enumerate(points.stimuli[:6]):
        others, strangers = np.arange(40) != row, ~np.isin(points.stimuli, pair).any(axis=1)
        for rows, predicted in [(others, found.alone), (strangers, found.with_samples)]:
            assert predicted[row] == pytest.approx(plain_posterior(points.subset(rows), values, pair[None])[0][0])


def test_a_stimulus_has_no_say_in_its_own_held_out_prediction():
    points = points_of(False)[0]
    before, points.y[0] = held_out(points).alone[0], 9
    assert held_out(points).alone[0] == pytest.approx(before)


def test_the_fit_finds_the_hidden_truth_and_knows_its_error():
    fit, new = fitted(), some_pairs(500, 2)
    assert (fit.simulated, fit.stimuli, fit.observers, fit.candidates) == (True, 120, 12, 62 * 61 // 2)
    for scale, predicted in zip(fit.scales.values(), fit.model.predict(*new.T)[0], strict=True):
        assert np.std(predicted - 4 * true_scores(scale.name, glazes()[new])) < scale.rmse < 0.45 * scale.rmse_constant
        assert scale.reliability.noise_floor < 1.1 * scale.rmse
        assert 0.88 < scale.coverage <= 1
    assert fit.scales["cold-warm"].correlations["b"] > 0.5
    assert fit.networks.search_miss < fit.networks.networks_miss / 2


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 61), st.integers(0, 61))
def test_without_roles_order_does_not_count(first, second):
    scores, variances = fitted().model.predict(np.array([first, second]), np.array([second, first]))
    np.testing.assert_allclose([scores[:, 0], variances[:, 0]], [scores[:, 1], variances[:, 1]], atol=1e-8)
    assert 1 <= scores.min() <= scores.max() <= 5


def test_roles_learn_that_the_body_counts_more():
    pairs = some_pairs(80)
    table = means_table({"pale": glazes()[pairs, 0] @ [0.8, 0.2]}, pairs)
    plain, with_roles = (
        labctl.fit_semantic(samples_table(), table, roles=roles, networks=False) for roles in (None, ("body", "trim"))
    )
    assert with_roles.scales["pale"].rmse < 0.5 < 5 < plain.scales["pale"].rmse
    assert with_roles.candidates == 62 * 61


def test_what_only_a_sample_itself_tells_shows_when_samples_are_held_out():
    pairs, gloss = some_pairs(250), np.random.default_rng(0).normal(size=len(NAMES))
    table = means_table({"matt-glossy": gloss[pairs].sum(axis=1)}, pairs)
    found = labctl.fit_semantic(samples_table(), table, networks=False).scales["matt-glossy"]
    assert found.rmse < 0.2 * found.rmse_constant
    assert found.rmse_new_samples > 0.9 * found.rmse_constant


def test_ratings_of_pure_noise_are_said_to_be_unpredictable():
    table = means_table({"luck": np.random.default_rng(0).normal(size=60)}, some_pairs(60))
    fit = labctl.fit_semantic(samples_table(), table, networks=False)
    assert any("hardly predicts luck" in note for note in fit.notes)


def test_greys_a_twin_and_a_scale_that_never_varies_do_no_harm():
    greys, pairs = samples_table().assign(a=0, b=0, L=lambda each: each.L.round(-1)), some_pairs(30)
    table = means_table({"pale": greys.L.to_numpy()[pairs].mean(axis=1), "same": 0.1}, pairs)
    fit = labctl.fit_semantic(greys, table, networks=False)
    assert (fit.scales["pale"].rmse < 0.1, fit.scales["same"].rmse) == (True, None)
    assert labctl.suggest(fit.model, {"pale": 55}).suggestions[0].scores["pale"].score == pytest.approx(55, abs=0.1)


def test_a_study_with_few_ratings_has_reliability_and_no_model():
    conditions = [f"{NAMES[n]} + {NAMES[n + 1]}" for n in range(4)]
    ratings = Ratings.of([*"AAAABBBB"], [""] * 8, conditions * 2, [1, 2, 4, 5, 1, 3, 4, 4], simulated=False)
    scales = [ScoredScale.named(name, 1, 5) for name in SCALES]
    fit = fit_semantic({"cold-warm": ratings}, NAMES, glazes(), scales, networks=True)
    assert fit.scales["cold-warm"].reliability.alpha == pytest.approx(2 * (1 - (10 + 6) / 30))
    with pytest.raises(InputError, match="at least 10"):
        fit.require_model()


@pytest.mark.thorough
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_networks_learn_as_well_as_scikit_learns():
    scores = np.random.default_rng(0).uniform(1, 5, (150, 3))
    labs = np.stack([15 * scores, 40 * np.sin(scores / 2)], axis=1)
    peer = MLPRegressor(hidden_layer_sizes=30, activation="logistic", alpha=0, learning_rate_init=0.01, max_iter=3000)
    errors = []
    for seed in range(4):  # either one's error varies threefold with its start
        ours = InverseNetworks.trained(scores[:120], np.array([[1, 5]] * 3), labs[:120], seed).colours(scores[120:])
        peer.set_params(n_iter_no_change=3000, random_state=seed)
        peer.fit((scores[:120] - 1) / 4, (labs[:120, :, 2] + 127) / 255)
        theirs = 255 * peer.predict((scores[120:] - 1) / 4) - 127
        errors.append([np.abs(each - labs[120:, :, 2]).mean() for each in (ours[..., 2], theirs)])
    assert np.mean(errors, axis=0)[0] < 1.2 * np.mean(errors, axis=0)[1] < labs[..., 2].std() / 3


def test_a_saved_model_predicts_the_same_and_a_damaged_one_is_refused(tmp_path):
    fitted().model.save(path := tmp_path / "model.json")
    model, new = labctl.read_semantic_model(path), some_pairs(9, 3).T
    np.testing.assert_allclose(model.predict(*new), fitted().model.predict(*new))
    assert (model.simulated, model.names) == (True, NAMES)
    stored = json.loads(path.read_text())
    for change, message in [({"format_version": 2}, "later labctl"), ({"lab": stored["lab"][:9]}, "not a whole")]:
        path.write_text(json.dumps(stored | change))
        with pytest.raises(InputError, match=message):
            labctl.read_semantic_model(path)


def test_real_colour_emotions_are_predicted_as_well_as_by_a_plain_process(reference_data):
    fit = labctl.fit_semantic(ratings=reference_data / "ratings/bcp37_means.csv", networks=False)
    assert [*fit.scales] == ["Happy", "Sad", "Angry"]
    assert np.less_equal([scale.rmse for scale in fit.scales.values()], [13.1, 8.5, 12.4]).all()


@pytest.mark.thorough
def test_the_report_has_each_part_and_keeps_names_as_text(tmp_path):
    ratings = ratings_table(30, 4).replace("cold-warm", "<b>$x$")
    page = labctl.write_report(labctl.fit_semantic(samples_table(), ratings), tmp_path / "fit.html").read_text("utf-8")
    for part in ("SIMULATED DATA", "Reliability of each scale", "New samples", "the paper's networks", "&lt;b&gt;$x$"):
        assert part in page
    assert "<b>$x$" not in page
    assert page.count("<img") == 3
    assert len(pd.read_csv(tmp_path / "fit-parts/semantic-stimuli.csv")) == 90
