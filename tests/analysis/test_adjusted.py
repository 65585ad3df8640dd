"""The fit of an adjustment, against SciPy, statsmodels and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.decomposition import PCA

from labctl.analysis.adjusted.fit import fit_settings
from labctl.analysis.adjusted.settings import PooledSettings


def pooled(observer, from_above=None, standard=100.0, step=1e-6, **by_axis):
    """One condition's settings, from each trial's observer and its value on each axis."""
    count = len(observer)
    from_above = np.arange(count) % 2 == 1 if from_above is None else from_above
    constant = {"condition": "A", "exhibit": "", "is_measured": True, "at_end": False, "moves": 3, "standard": standard}
    trials = pd.DataFrame({"trial": range(count), "observer": observer, "from_above": from_above} | constant | by_axis)
    rows = pd.concat(trials.assign(axis=axis, value=values) for axis, values in by_axis.items())
    rows = rows.sort_values("trial", kind="stable")
    table = {name: np.array(column.tolist()) for name, column in rows.items()}
    return PooledSettings(table, simulated=True, is_matched=True, step_sizes=dict.fromkeys(by_axis, step))


def panel(rng, observers, trials, within_sd=1.0, between_sd=2.0):
    observer = np.repeat([f"S{number}" for number in range(observers)], trials)
    return observer, np.repeat(rng.normal(0, between_sd, observers), trials) + rng.normal(0, within_sd, len(observer))


def test_the_observer_is_the_unit_of_the_mean_and_of_the_effect_of_the_start():
    observer, values = panel(np.random.default_rng(1), 6, [4, 4, 4, 4, 4, 20])
    table = pd.DataFrame({"observer": observer, "above": np.arange(40) % 2 == 1})
    table["value"] = values + 1.5 * table["above"]
    found = fit_settings(pooled(observer, rf=table["value"].to_numpy()))
    (setting,) = found.settings
    own = table.groupby("observer")["value"].mean()
    assert (setting.low, setting.high) == pytest.approx(stats.ttest_1samp(own, 0).confidence_interval())
    assert (setting.mean, setting.difference.mean) == pytest.approx((own.mean(), own.mean() - 100))
    sides = table.pivot_table("value", "observer", "above")
    paired = stats.ttest_rel(sides[True], sides[False])
    effect = setting.start_effect
    assert (effect.low, effect.high, effect.p) == pytest.approx((*paired.confidence_interval(), paired.pvalue))
    assert "The start mattered" in found.findings[-1]


def test_the_two_standard_deviations_are_those_of_a_mixed_model():
    from statsmodels.regression.mixed_linear_model import MixedLM

    observer, values = panel(np.random.default_rng(2), 10, 4)
    theirs = MixedLM(values, np.ones(len(values)), observer).fit()
    (setting,) = fit_settings(pooled(observer, rf=values)).settings
    assert (setting.within_sd**2, setting.between_sd**2) == pytest.approx((theirs.scale, theirs.cov_re[0, 0]), rel=1e-3)


def test_illuminances_are_averaged_as_ratios():
    (setting,) = fit_settings(pooled(["A", "B"], standard=np.array([100, 125]), lux=[50.0, 200.0])).settings
    assert (setting.mean, setting.ratio.mean) == pytest.approx((100, stats.gmean([0.5, 1.6])))
    assert setting.low * setting.high == pytest.approx(100**2)


def test_the_ellipses_are_the_principal_components_of_the_settings():
    rng = np.random.default_rng(3)
    observer = np.repeat(list("ABCDE"), 8)
    points = rng.multivariate_normal([0.2, 0.47], [[4e-6, -3e-6], [-3e-6, 9e-6]], 40)
    points += np.repeat(rng.normal(0, 0.003, (5, 2)), 8, axis=0)
    of_all, within = fit_settings(pooled(observer, v_prime=points[:, 1], u_prime=points[:, 0])).ellipses
    centred = points - pd.DataFrame(points).groupby(observer).transform("mean").to_numpy()
    for ours, theirs, share in [(of_all, PCA().fit(points), 1), (within, PCA().fit(centred), 39 / 35)]:
        assert (ours.semi_major, ours.semi_minor) == pytest.approx(np.sqrt(theirs.explained_variance_ * share))
        u, v = theirs.components_[0]
        assert ours.angle_deg == pytest.approx(np.degrees(np.arctan(v / u)) % 180)
        assert ours.centre == pytest.approx(points.mean(axis=0))


def test_intervals_cover_the_truth_with_five_observers():
    rng = np.random.default_rng(4)
    table = pooled(panel(rng, 5, 4)[0], rf=np.zeros(20))
    covered = []
    for _ in range(600):
        table.table["value"] = panel(rng, 5, 4)[1]
        (setting,) = fit_settings(table).settings
        covered.append(setting.low < 0 < setting.high)
    assert 0.93 <= np.mean(covered) <= 0.97


def test_observers_who_agree_on_a_step_by_chance_give_no_false_precision():
    (setting,) = fit_settings(pooled(list("AABB"), step=1, rf=[90, 91, 90.001, 91.002])).settings
    error = stats.uniform(0, 1).std() / 2
    assert setting.high - setting.mean == pytest.approx(stats.t(1).ppf(0.975) * error)
    assert setting.start_effect.p > 0.05


@pytest.mark.parametrize("observer", ["A", "AA", "AB", "AAB", "AABB"])
def test_few_or_equal_settings_give_what_can_be_said_and_no_nan(observer):
    same = np.full(len(observer), 0.2)
    found = fit_settings(pooled(list(observer), u_prime=same, v_prime=same))
    assert "NaN" not in found.model_dump_json()
    assert found.settings[0].mean == pytest.approx(0.2)
    assert ("describes them alone" in " ".join(found.notes)) == ("B" not in observer)


def test_settings_at_an_end_and_those_not_measured_are_counted_and_noted():
    table = pooled(list("AABB"), duv=[0.01, 0.02, 0.02, 0.0])
    table.table["at_end"][1:3] = True
    table.table["is_measured"][3] = False
    found = fit_settings(table)
    assert (found.settings[0].at_end, found.settings[0].predicted) == (2, 1)
    assert "2 of 4 for A on duv" in found.notes[0]
    assert "PREDICTED, and not measured: 1 of the 4" in found.notes[1]
