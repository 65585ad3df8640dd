"""Repeated-measures effects, against statsmodels, SciPy and pingouin, and on SIMULATED ratings with gaps."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.anova import AnovaRM
from statsmodels.stats.multitest import multipletests

from labctl.analysis.factorial.anova import factorial_effects
from labctl.cli.effects import effects_lines
from tests.support.factorial_ratings import CCTS_K, analyse, grid_ratings, in_blocks, ratings_and_factors

# Invented: a row for each observer, of three CCTs by two illuminances.
SIX_OBSERVERS = [
    [4, 6, 5, 6, 6, 8],
    [5, 7, 5, 9, 5, 8],
    [5, 5, 7, 7, 9, 9],
    [6, 3, 7, 5, 9, 4],
    [2, 6, 3, 7, 5, 7],
    [5, 3, 6, 6, 8, 9],
]
ADDITIVE = np.add.outer([0, 1, 3], [0, 0.5, 1, 1.5])


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def small(rng):
    return grid_ratings(rng, 6, luxes=(50, 800)).assign(rating=np.ravel(SIX_OBSERVERS))


def column(rows, name):
    return [getattr(row, name) for row in rows]


def of_factor(rows, factor):
    return [row for row in rows if row.factor == factor]


@pytest.mark.parametrize("levels", [(2,), (5,), (3, 4), (2, 3, 2), (2, 2, 2, 3)])
@pytest.mark.parametrize("observers", [2, 7])
def test_complete_ratings_give_the_classical_anova(rng, levels, observers):
    factors = list("wxyz"[: len(levels)])
    rows = itertools.product(range(observers), *map(range, levels), ["vase", "robe"], ["first", "repeat"])
    table = pd.DataFrame(rows, columns=["observer", *factors, "exhibit", "showing"])
    table["rating"] = rng.normal(size=len(table)) + table.observer * table.w / 4 + 30 * table.observer
    theirs = AnovaRM(table, "rating", "observer", factors, aggregate_func="mean").fit().anova_table
    effects = {each.factor: each for each in analyse(table, factors, factors).effects}
    assert set(effects) == set(theirs.index)
    for name, (f, df_effect, df_error, p) in theirs.iterrows():
        ours = effects[name]
        assert (ours.f, ours.df_effect, ours.df_error, ours.p_uncorrected) == pytest.approx((f, df_effect, df_error, p))


def test_sphericity_is_corrected_as_pingouin_does(small):
    """The figures are those of rm_anova in pingouin 0.7.0."""
    effects = analyse(small).effects
    assert column(effects, "factor") == ["cct_k", "lux", "cct_k:lux"]
    assert column(effects, "epsilon") == pytest.approx([0.5789182, 1, 0.8133462], abs=1e-7)
    assert column(effects, "p") == pytest.approx([0.0077576, 0.5090428, 0.5000090], abs=1e-7)
    assert column(effects, "eta_squared") == pytest.approx([0.7511111, 0.0917481, 0.1212121], abs=1e-7)


def test_a_factor_between_observers_gives_the_mixed_anova(small):
    """The figures are those of mixed_anova in pingouin 0.7.0."""
    table = small[small.lux == 50].assign(group=lambda rows: np.where(rows.observer < "P03", "young", "old"))
    table.loc[table.group == "old", "rating"] += 2
    group, *within = analyse(table, ("group", "cct_k"), ("group", "cct_k")).effects
    assert column(within, "f") == pytest.approx([19, 1])
    assert column(within, "p") == pytest.approx([0.0120725, 0.3739010], abs=1e-7)
    means = table.groupby(["group", "observer"]).rating.mean()
    assert (group.f, group.p) == pytest.approx(tuple(stats.f_oneway(means["old"], means["young"])))


@pytest.mark.parametrize(("factor", "by"), [("lux", ["lux"]), ("condition", ["cct_k", "lux"])])
def test_post_hoc_comparisons_are_paired_t_tests_with_holms_correction(rng, factor, by):
    table = grid_ratings(rng, 8, ADDITIVE, slope_sd=1)
    table["level"] = table[by].astype(str).agg(" ".join, axis=1)
    means = table.pivot_table("rating", "observer", "level")
    ours = of_factor(analyse(table).post_hoc, factor)
    theirs = [stats.ttest_rel(means[str(each.first)], means[str(each.second)]) for each in ours]
    assert len(ours) == means.shape[1] * (means.shape[1] - 1) / 2
    assert column(ours, "t") == pytest.approx(column(theirs, "statistic"))
    assert column(ours, "high") == pytest.approx([each.confidence_interval().high for each in theirs])
    assert column(ours, "p") == pytest.approx(multipletests(column(theirs, "pvalue"), method="holm")[1])


def test_marginal_means_have_students_interval_over_observers(small):
    means = small.pivot_table("rating", "observer", "cct_k")
    ours = of_factor(analyse(small).by_level, "cct_k")
    low, high = stats.t.interval(0.95, 5, means.mean(), means.sem())
    assert column(ours, "level") == list(CCTS_K)
    assert column(ours, "low") == pytest.approx(low)
    assert column(ours, "high") == pytest.approx(high)


def test_a_factor_that_is_not_named_is_averaged_over(small):
    (ours,) = analyse(small, ["cct_k"]).effects
    assert ours.f == pytest.approx(analyse(small).effects[0].f)


def test_with_no_factors_the_factor_is_the_condition(small):
    (ours,) = analyse(small, []).effects
    theirs = AnovaRM(small.assign(both=small.cct_k + small.lux), "rating", "observer", ["both"]).fit().anova_table
    assert (ours.factor, ours.f) == ("condition", pytest.approx(theirs["F Value"].iloc[0]))


@pytest.mark.parametrize("observers", [5, 20])
def test_false_positives_stay_near_5_percent_with_slopes_in_incomplete_blocks(rng, observers):
    p_values = []
    for _ in range(150):
        table = in_blocks(rng, grid_ratings(rng, observers, slope_sd=1.5, luxes=(50, 200)), 5)
        p_values.append([(each.p or 1, each.p_uncorrected or 1) for each in analyse(table).effects])
    corrected, uncorrected = (np.array(p_values) < 0.05).mean(axis=(0, 1))
    assert 0.015 < corrected < 0.08
    assert corrected < uncorrected


def test_incomplete_blocks_recover_the_truth_though_no_observer_has_every_condition(rng):
    found = analyse(in_blocks(rng, grid_ratings(rng, 60, ADDITIVE), 5))
    assert [each.p < 0.001 for each in found.effects] == [True, True, False]
    assert column(of_factor(found.post_hoc, "cct_k"), "difference") == pytest.approx([-1, -3, -2], abs=0.35)
    assert "300 of 720" in found.notes[0]


def test_a_combination_that_nobody_saw_does_not_bias_the_marginal_means(rng):
    table = grid_ratings(rng, 5, 1000 * ADDITIVE).query("not (cct_k == 2850 and lux == 1600)")
    found = analyse(table)
    assert column(found.effects, "df_effect") == [2, 3, 5]
    assert column(of_factor(found.post_hoc, "cct_k"), "difference") == pytest.approx([-1000, -3000, -2000], abs=2)
    assert "11 of the 12 combinations" in found.notes[0]


def test_a_latin_square_gives_its_main_effects(rng):
    table = grid_ratings(rng, 6, ccts_k=range(3), luxes=range(3))
    table["duv"] = (table.cct_k + table.lux) % 3
    table["rating"] += 3 * table.duv
    found = analyse(table, ["cct_k", "lux", "duv"])
    assert {each.factor: each.p < 0.001 for each in found.effects} == {"cct_k": False, "lux": False, "duv": True}


def test_confounded_and_constant_factors_are_named_and_not_tested(small):
    found = analyse(small.assign(mired=1e6 / small.cct_k, rf=90), ["cct_k", "mired", "lux", "rf"])
    assert column(found.effects, "factor") == ["lux"]
    assert found.effects[0].f == pytest.approx(analyse(small).effects[1].f)
    assert "rf has one level" in found.notes[0]
    assert found.notes[-1].endswith("together with other factors: cct_k, mired.")


def test_a_level_that_is_not_set_is_free(small):
    ratings, factors = ratings_and_factors(small)
    found = factorial_effects(ratings, {"rf": [90.0 if lux == 50 else np.nan for lux in factors["lux"]]})
    assert column(found.by_level, "level") == [90, "free"]


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (lambda table: table[table.observer == "P01"], "two observers"),
        (lambda table: table.assign(rating=0.1), "agree exactly"),
        (lambda table: table.assign(rating=table.cct_k / 7 + table.observer.str[-1].astype(int)), "agree exactly"),
    ],
)
def test_without_an_error_to_test_against_there_is_no_p_value(small, change, note):
    found = analyse(change(small))
    assert set(column(found.effects + found.post_hoc, "p")) == {None}
    assert note in found.notes[-1]
    assert effects_lines(found) == []


def test_many_conditions_are_compared_with_the_highest_alone(rng):
    table = grid_ratings(rng, 4, ccts_k=range(6), luxes=range(10))
    pairs = of_factor(analyse(table).post_hoc, "condition")
    clearest = min(pairs, key=lambda each: each.p_uncorrected)
    assert len(pairs) == 59
    assert min(column(pairs, "difference")) > 0
    assert clearest.p == pytest.approx(min(1770 * clearest.p_uncorrected, 1))


def test_any_gaps_give_sound_figures_that_do_not_depend_on_the_unit(rng):
    for _ in range(60):
        table = grid_ratings(rng, rng.integers(1, 6)).round({"rating": 0})
        table = table.sample(rng.integers(1, len(table) + 1), random_state=rng)
        found = analyse(table)
        rescaled = analyse(table.assign(rating=100 - 20 * table.rating))
        json.dumps(found.model_dump(), allow_nan=False)
        assert all(each.p is None or each.p_uncorrected <= each.p <= 1 for each in found.post_hoc)
        p_values = np.array([column(found.effects, "p"), column(rescaled.effects, "p")], float)
        np.testing.assert_allclose(*p_values, rtol=1e-4)


def test_the_text_has_the_table_the_means_and_the_pairs_that_differ(small):
    assert effects_lines(analyse(small))[:6] == [
        "effect         F     df  epsilon      p  partial eta2",
        "cct_k      15.09  2, 10     0.58  0.008          0.75",
        "lux         0.51   1, 5     1.00  0.509          0.09",
        "cct_k:lux   0.69  2, 10     0.81  0.500          0.12",
        "Means by cct_k: 4.75 at 2850, 6.08 at 4000, 7.25 at 6500",
        "  3 of 3 pairs differ (Holm's p < 0.05): 4000 over 2850, 6500 over 2850, 6500 over 4000",
    ]
