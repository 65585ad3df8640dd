"""The simulated raters of colour differences."""

import colour
import numpy as np
import pytest

from labctl.trials.questions import Differential
from labctl_simulators.impressions import ColourRater, true_difference


def test_the_true_difference_is_din99():
    labs = np.random.default_rng(1).uniform((0, -80, -80), (100, 80, 80), (200, 2, 3))
    assert true_difference(labs) == pytest.approx(colour.delta_E(labs[:, 0], labs[:, 1], "DIN99"))


@pytest.mark.parametrize(
    ("keys", "rating_of"),
    [
        ({"visual_difference": "rating", "low": 0, "high": 20}, lambda difference: difference),
        ({"visual_difference": [20, 10, 0], "low": 1, "high": 3}, lambda difference: 3 - difference / 10),
    ],
)
def test_a_panel_rates_a_pair_by_its_true_difference(keys, rating_of):
    scale = Differential(low_label="a", high_label="b", step=0, **keys)
    labs = [(50, 0, 0), (53, 3, 2)]
    shares = [ColourRater(1, f"P{number}").rate_on(scale, labs) for number in range(400)]
    mean_rating = scale.low + np.mean(shares) * (scale.high - scale.low)
    assert mean_rating == pytest.approx(rating_of(colour.delta_E(*labs, "DIN99")), abs=0.01 * (scale.high - scale.low))
