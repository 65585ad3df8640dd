"""The prior over colorimetry, on SIMULATED choices."""

import numpy as np
import pytest

from labctl.analysis.paired.fit import fit_choices
from labctl.analysis.paired.prior import light_features, sample_features
from labctl.light.tables import illuminant
from labctl.spectrum import GRID_NM
from tests.support.choosers import by_name, centred_truth, random_pairs


def test_the_prior_helps_a_smooth_truth_and_fades_for_an_unrelated_one():
    rng = np.random.default_rng(20)
    features = sample_features(rng.uniform((30, -40, -40), (80, 40, 40), (40, 3)))
    smooth = np.sin(features[:, 1]) + 0.5 * features[:, 0]
    gains = []
    shares = []
    for truth in (smooth - smooth.mean(), centred_truth(40, rng, sd=0.9)):
        fit = fit_choices(random_pairs(np.tile(truth, (10, 1)), 800, rng), features=features)
        with_prior, plain = (np.std(by_name(scores)[0] - truth) for scores in (fit.scores, fit.plain_scores))
        gains.append(plain / with_prior)
        shares.append(fit.prior_noise_share)
    assert gains[0] > 1.4
    assert gains[1] > 0.95
    assert shares[0] < 0.2
    assert shares[1] > 0.6


def test_a_light_with_no_colour_rendition_still_has_features():
    red = np.exp(-np.square((GRID_NM - 630) / 10))
    features = light_features(np.array([illuminant("A"), illuminant("D65"), illuminant("LED-B3"), red]))
    assert np.isfinite(features).all()
    assert np.linalg.norm(features - features.mean(axis=0), axis=1).argmax() == 3


def test_errors_of_tuning_are_not_blown_up_into_features():
    lights = np.outer([1, 1.005, 0.995], illuminant("A"))
    assert light_features(lights) == pytest.approx(np.zeros((3, 6)), abs=0.06)
