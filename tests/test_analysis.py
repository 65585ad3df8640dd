from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import labctl
from labctl.analysis import reliability
from labctl.analysis.gaussian_process import GroupedGaussianProcess
from labctl.analysis.models import Networks, models
from labctl.analysis.network import Network
from labctl.analysis.pool import Ratings, choose_sessions, pool
from labctl.analysis.validation import validate
from labctl.errors import InputError
from labctl.spectrum import GRID_NM

SHROUT_FLEISS = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]


def ratings_of(cube):
    places = np.nonzero(np.isfinite(cube))
    conditions, observers, exhibits = ([str(n) for n in range(size)] for size in cube.shape)
    condition, observer, exhibit = places
    return Ratings(observers, exhibits, conditions, None, observer, exhibit, condition, cube[places], condition < 0)


def test_agreement_matches_shrout_and_fleiss():
    assert reliability.agreement(np.array(SHROUT_FLEISS))[:3] == pytest.approx((0.909, 0.290, 0.620), abs=0.0005)


@given(st.integers(3, 30), st.integers(2, 10), st.integers(0, 999))
def test_alpha_matches_its_textbook_formula(cases, raters, seed):
    table = np.random.default_rng(seed).normal(size=(cases, raters))
    alpha = raters / (raters - 1) * (1 - table.var(axis=0).sum() / table.sum(axis=1).var())
    assert reliability.agreement(table).alpha == pytest.approx(alpha)


def test_one_rater_or_equal_ratings_have_no_alpha():
    assert reliability.agreement(np.arange(5.0)[:, None]) is None
    assert reliability.agreement(np.ones((5, 3))) is None


def test_scores_are_means_and_a_harsh_observer_who_left_early_does_not_skew_them():
    cube = np.random.default_rng(0).normal(5, 2, (6, 3, 2))
    assert reliability.scores(ratings_of(cube)) == pytest.approx(cube.mean(axis=(1, 2)), abs=1e-5)
    cube = np.arange(6.0)[:, None, None] + np.array([0, 0, -3])[:, None] + np.zeros(2)
    cube[3:, 2] = np.nan
    assert np.diff(reliability.scores(ratings_of(cube))) == pytest.approx([1] * 5, abs=1e-4)
    assert reliability.by_observer(ratings_of(cube)).shape == (6, 2)


@given(st.integers(0, 999))
def test_the_networks_jacobian_matches_finite_differences(seed):
    rng = np.random.default_rng(seed)
    network, x = Network.nguyen_widrow(5, 10, rng), rng.random((4, 5))
    assert len(network.weights) == 71
    numeric = approx_fprime(network.weights, lambda weights: Network(weights, 10)(x))
    assert network.jacobian(x) == pytest.approx(numeric, abs=1e-5)


def test_the_network_learns_a_curved_function():
    x = np.random.default_rng(0).random((400, 5))
    y = np.sin(5 * x[:, 0]) * x[:, 1] + x[:, 2] ** 2
    errors = Networks(count=3).fit(x[:300], y[:300]).predict(x[300:]) - y[300:]
    assert errors.std() < 0.05 * y.std()


def test_the_gaussian_process_agrees_with_scikit_learns():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(50, 3))
    y = np.sin(x[:40, 0]) + x[:40, 1] / 2 + rng.normal(0, 0.1, 40)
    ours = GroupedGaussianProcess([3]).fit(x[:40], y)

    def theirs(logs):
        t, linear, s, noise = np.exp(logs)
        kernel = s * kernels.RBF((1.5 / t) ** 0.5) + linear / 3 * kernels.DotProduct(1e-12)
        return GaussianProcessRegressor(kernel, alpha=noise, optimizer=None).fit(x[:40], y)

    def log_posterior(logs):
        return theirs(logs).log_marginal_likelihood_value_ - np.square((logs - [-2, -2, -0.5, -2.5]) / 2).sum() / 2

    assert ours.predict(x[40:]) == pytest.approx(theirs(ours.logs_).predict(x[40:]))
    assert np.abs(approx_fprime(ours.logs_, log_posterior, 1e-6)).max() < 0.01


@pytest.mark.parametrize("name", ["paper", "default"])
def test_validation_rewards_signal_and_not_memory(name):
    rng = np.random.default_rng(0)
    heights = rng.random((60, 4))
    spectra = 1 + heights @ np.exp(-(((GRID_NM - np.array([[450], [520], [590], [650]])) / 25) ** 2))
    signal, noise = 5 + 4 * (heights[:, 0] - heights[:, 2]), rng.normal(5, 1, 60)
    assert validate(models()[name], spectra, signal, 0, 10).rmse < 0.4 * signal.std()
    assert validate(models()[name], spectra, noise, 0, 10).rmse > 0.95 * noise.std()


def test_only_like_sessions_are_pooled(rated_original):
    first, second = labctl.load(rated_original)[3:]
    assert len(pool([first, second]).rating) == 56
    for changed, reason in [({"simulated": False}, "real"), ({"design_id": "older"}, "earlier design")]:
        chosen, left_out = choose_sessions([replace(first, attrs=first.attrs | changed), second], simulated=True)
        assert [run.attrs["observer"] for run in chosen] == ["B"]
        assert reason in left_out[first.attrs["run"]]
    with pytest.raises(InputError, match="twice"):
        pool([first, first])
    second.tables["lights/reference"]["irradiance"][0] *= 1.06
    with pytest.raises(InputError, match=r"2650K-reference differ by 6\.0%"):
        pool([first, second])
