"""Thresholds and JNDs against known functions, psignifit and scipy; and what is said when there is no threshold."""

import warnings

import numpy as np
import pytest
from scipy import stats

import labctl
from labctl.analysis.psychometric.fit import fit_thresholds
from labctl.analysis.psychometric.trials import ThresholdTrials, Track
from labctl.errors import InputError
from labctl.formats.responses_table import NullTrial
from tests.support.commands import json_of
from tests.support.detectors import LEVELS, Detector, constant_track, fitted

QUARTILE = stats.norm.ppf(0.75)


def table(levels, chances, total=2000, observer="P1"):
    correct = np.rint(total * np.asarray(chances)).astype(int)
    return {"observer": observer, "condition": "A", "level": levels, "correct": correct, "total": total}


def only(responses, **options):
    (threshold,) = labctl.fit(responses=responses, **options).thresholds
    return threshold


@pytest.mark.parametrize(("guess", "direction"), [(0.5, 1), (0.25, 1), (0, 1), (0, -1), (0.5, -1)])
def test_a_linear_function_is_recovered_with_levels_of_both_signs(guess, direction):
    levels = np.arange(-8.0, 7, 2)
    floor = guess or 0.02
    chances = floor + (0.97 - floor) * stats.norm.cdf(direction * (levels + 1.3) / 2)
    found = only(table(levels, chances), guess=guess)
    assert found.low < -1.3 < found.high
    assert found.threshold == pytest.approx(-1.3, abs=0.08)
    assert found.jnd == pytest.approx(2 * QUARTILE, rel=0.05)
    assert found.function.chance(levels) == pytest.approx(chances, abs=0.015)


def test_levels_in_equal_ratios_get_a_logarithmic_axis_on_which_zero_is_chance():
    levels = np.r_[0, np.geomspace(0.5, 32, 7)]
    chances = 0.5 + 0.49 * stats.lognorm.cdf(levels, 0.6, scale=5)
    found = only(table(levels, chances), guess=0.5)
    assert found.function.axis.spacing == "log"
    assert found.threshold == pytest.approx(5, rel=0.02)
    assert found.jnd == pytest.approx(np.ptp(stats.lognorm.ppf([0.25, 0.75], 0.6, scale=5)) / 2, rel=0.04)
    assert only(table(levels, chances), guess=0.5, axis="linear").function.axis.spacing == "linear"


@pytest.mark.parametrize("seed", range(6))
def test_a_change_of_unit_or_of_rows_changes_no_result(seed):
    rng = np.random.default_rng(seed)
    levels = rng.integers(1, 10, 120).astype(float)
    correct = (rng.random(120) < 0.5 + 0.5 * stats.norm.cdf(levels, 5, 1.5)).astype(int)
    found = only({"level": levels, "correct": correct}, guess=0.5)
    scale, offset = 10 ** rng.uniform(-5, 5), rng.uniform(-20, 20)
    counts = {
        "level": (np.arange(1, 10) + offset) * scale,
        "correct": np.bincount(levels.astype(int), correct)[1:],
        "total": np.bincount(levels.astype(int))[1:],
    }
    moved = only(counts, guess=0.5, axis="linear")
    expected = (np.array([found.low, found.threshold, found.high]) + offset) * scale
    assert [moved.low, moved.threshold, moved.high] == pytest.approx(expected)
    assert moved.jnd == pytest.approx(found.jnd * scale)


def test_many_distinct_levels_are_pooled_with_no_loss():
    rng = np.random.default_rng(1)
    levels = rng.uniform(0, 10, 20_000)
    found = only({"level": levels, "correct": rng.random(20_000) < stats.norm.cdf(levels, 4, 1)}, guess=0)
    assert found.threshold == pytest.approx(4, abs=0.06)
    assert found.jnd == pytest.approx(QUARTILE, rel=0.06)


@pytest.mark.parametrize(
    ("chances", "guess", "problem"),
    [
        ([1] * 5, 0.5, "below_range"),
        ([1, 0.95, 1, 1, 0.95], 0.5, "below_range"),
        ([0.5, 0.45, 0.6, 0.5, 0.55], 0.5, "above_range"),
        ([0] * 5, 0, "above_range"),
        ([0.5, 0.45, 0.55, 0.5, 0.5], 0, "flat"),
        ([0.4, 0.3, 0.1, 0, 0], 0.5, "below_chance"),
        ([1, 0.8, 0.5, 0.8, 1], 0.5, "not_monotone"),
        ([0, 0.5, 1, 0.5, 0], 0, "not_monotone"),
        ([0.1, 0.1, 0.9, 1, 1], 0.5, "bad_fit"),
    ],
)
def test_answers_that_show_no_threshold_give_no_number(chances, guess, problem):
    fit = labctl.fit(responses=table([1, 2, 3, 4, 5], chances, 40), guess=guess)
    (found,) = fit.thresholds
    assert (found.problem, found.threshold, found.low, found.high, found.jnd) == (problem, None, None, None, None)
    assert "no threshold" in fit.findings[0]
    assert fit.notes[0].startswith("No threshold for P1 (A)")


def test_one_level_gives_no_threshold():
    assert only(table([3], [0.8]), guess=0.5).problem == "one_level"


def test_a_staircase_stuck_at_its_top_by_wrong_answers_blames_the_question():
    fit = labctl.fit(responses=table([3], [0], 50), guess=0.5)
    assert "far below chance. The question may point the wrong way" in fit.notes[-1]


@pytest.mark.parametrize("total", [4, 200])
def test_levels_on_both_sides_of_zero_are_named_with_the_way_out(total):
    levels = np.array([-4, -3, -2, -1, 1, 2, 3, 4])
    chances = [0.99, 0.965, 0.745, 0.525, 0.525, 0.745, 0.965, 0.99]
    assert "sizes with no sign" in labctl.fit(responses=table(levels, chances, total), guess=0.5).notes[-1]
    assert only(table(abs(levels), chances, 200), guess=0.5).threshold == pytest.approx(2, abs=0.1)


def test_observers_who_agree_by_chance_do_not_narrow_the_mean():
    track = constant_track(Detector(0.002), LEVELS, 5, np.random.default_rng(1))
    fit = fit_thresholds(ThresholdTrials([track, track._replace(observer="P2")], 0.5, simulated=True))
    own, (mean,) = fit.thresholds[0], fit.means
    assert np.log(mean.high / mean.low) == pytest.approx(np.log(own.high / own.low) / np.sqrt(2))


def test_a_wrong_guess_rate_is_noticed():
    levels = np.arange(1.0, 8)
    fit = labctl.fit(responses=table(levels, stats.norm.cdf(levels, 4, 1), 40))
    assert "give --guess 0" in fit.notes[0]
    assert "fits far too poorly" in fit.notes[1]


def test_the_mean_has_students_interval_over_observers():
    rng = np.random.default_rng(2)
    tracks = [
        constant_track(Detector(threshold), LEVELS[::3], 50, rng)._replace(observer=f"P{number}")
        for number, threshold in enumerate([0.001, 0.0015, 0.002, 0.003, 1])
    ]
    fit = fit_thresholds(ThresholdTrials(tracks, 0.5, simulated=True))
    logs = np.log([each.threshold for each in fit.thresholds[:4]])
    (mean,) = fit.means
    assert mean.threshold == pytest.approx(np.exp(logs.mean()))
    assert [mean.low, mean.high] == pytest.approx(np.exp(stats.ttest_1samp(logs, 0).confidence_interval()))
    assert "over 4 observers of 5" in fit.findings[0]


@pytest.mark.parametrize(("axis", "sign"), [("u_prime", -1), ("lux", 1), ("lux", -1)])
def test_a_ladder_may_go_down_and_may_be_of_ratios(axis, sign):
    def level_of(size):
        return np.exp(sign * size) if axis == "lux" else sign * size

    sizes = np.geomspace(0.01, 0.4, 8)
    correct = np.rint(1000 * Detector(0.07).chance(sizes))
    found = fitted(Track("P1", "A", axis, level_of(sizes), correct, np.full(8, 1000.0)))
    assert found.low < level_of(0.07) < found.high
    assert found.jnd == pytest.approx(abs(level_of(0.07 * np.exp(0.3)) - level_of(0.07 / np.exp(0.3))) / 2, rel=0.06)


def test_null_trials_give_the_bias():
    track = constant_track(Detector(0.002), LEVELS, 5, np.random.default_rng(1))
    nulls = [NullTrial("S01", number % 4 == 0) for number in range(200)]
    fit = fit_thresholds(ThresholdTrials([track], 0.5, simulated=True, nulls=nulls))
    assert fit.null_bias.first_share == pytest.approx(0.25, abs=0.01)
    assert "null trials show a bias: 50 of 200 went to the left or first" in fit.findings[-1]


def test_the_command_gives_the_documented_keys(tmp_path):
    rows = [f"{who},A,{level},{right},20" for who in ("P1", "P2") for level, right in enumerate([10, 12, 15, 18, 20])]
    (tmp_path / "T.csv").write_text("\n".join(["Subj,condition,level,correct,total", *rows]))
    options = ["--responses", tmp_path / "T.csv", "--guess", 0.5, "--column", "observer=Subj", "--exclude", "p2"]
    (found,) = json_of("fit", *options)["thresholds"]
    assert (found["observer"], found["condition"]) == ("P1", "A")
    assert found["low"] < 2 < found["high"]
    assert found["threshold"] == pytest.approx(2, abs=0.2)
    assert 0.3 < found["jnd"] < 1.2


@pytest.mark.parametrize(
    ("options", "message"),
    [({"guess": 50}, "--guess is 50"), ({"axis": "dB"}, "linear or log"), ({"axis": "log"}, "one side of 0")],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        labctl.fit(responses=table([-1, 0, 1], [0.5, 0.7, 0.9]), **options)


@pytest.mark.thorough
def test_thresholds_agree_with_psignifit():
    psignifit = pytest.importorskip("psignifit")
    track = constant_track(Detector(0.002, shape="weibull"), LEVELS[::3], 60, np.random.default_rng(3))
    with warnings.catch_warnings(action="ignore"):
        data = np.column_stack([np.log(track.level), track.correct, track.total])
        theirs = psignifit.psignifit(data, experiment_type="2AFC", fixed_parameters={"eta": 0})
    ours = fitted(track, is_of_ladders=False)
    assert np.log(ours.threshold) == pytest.approx(theirs.parameter_estimate["threshold"], abs=0.04)
    assert np.log([ours.low, ours.high]) == pytest.approx(theirs.confidence_intervals["threshold"]["0.95"], abs=0.06)
