"""The plans' formulas against whole simulated studies, and `labctl plan` on each kind of study."""

import re

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

import labctl
from labctl.analysis.paired.fit import fit_choices
from labctl.analysis.precision.means import ratings_outlook
from labctl.analysis.precision.pairs import choices_outlook
from labctl.analysis.ratings import Ratings
from labctl.cli import app
from labctl.errors import InputError
from labctl.messages.status_text import forecast_text
from labctl.records.study_status import forecast
from labctl.study.folder import create, read_setup
from labctl.trials.questions import Scale
from labctl_protocols.procedures.quest import Quest
from tests.support.choosers import active_study, by_name, own_scores, random_pairs
from tests.support.commands import json_of
from tests.support.detectors import Detector, adaptive_track, fitted


def panel(rng, observers, repeats, conditions=6):
    """Ratings with an SD of 0.8 between observers, and of 1.2 within one."""
    observer, condition, _ = np.indices((observers, conditions, repeats)).reshape(3, -1)
    rating = rng.normal(5, 0.8, (observers, conditions))[observer, condition] + rng.normal(0, 1.2, observer.size)
    return Ratings.of(observer, np.zeros_like(observer), condition, rating, simulated=True)


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_plan_from_a_pilot_foretells_the_intervals_of_new_panels(repeats):
    rng = np.random.default_rng(1)
    outlook = ratings_outlook("rating", Scale(), panel(rng, 60, repeats), 6, 6 * repeats)
    (sampling,) = (each for each in outlook.samplings if each.trials == 6 * repeats)
    observers = outlook.observers_for(sampling.variance, 0.5)
    own_means = panel(rng, observers, repeats, 400).rating.reshape(observers, 400, repeats).mean(axis=2)
    low, high = stats.ttest_1samp(own_means, 0).confidence_interval()
    assert np.mean(high - low) / 2 == pytest.approx(0.5, rel=0.1)
    assert not outlook.assumed
    if repeats > 1:
        assert outlook.noise == pytest.approx({"between_sd": 0.8, "within_sd": 1.2}, rel=0.15)


@pytest.mark.parametrize("procedure", ["fixed", pytest.param("active", marks=pytest.mark.thorough)])
def test_the_formula_for_pairs_agrees_with_simulated_studies(procedure):
    rng = np.random.default_rng(1)
    truth = 0.7 * stats.norm.ppf((np.arange(12) + 0.5) / 12)
    errors = []
    for _ in range(25):
        scores = own_scores(truth, 8, 0.27, rng)
        if procedure == "active":
            choices = active_study(rng.normal(size=(12, 6)), scores, 8 * 30, rng)
        else:
            choices = random_pairs(scores, 8 * 30, rng)
        errors.append(by_name(fit_choices(choices).scores)[0] - truth)
    samplings = choices_outlook(None, 12, 30, are_paired=True).samplings
    (variance,) = (each.variance for each in samplings if each[:2] == (procedure, 30))
    assert np.sqrt(variance / 8) == pytest.approx(np.sqrt(np.mean(np.square(errors))), rel=0.15)


@pytest.mark.thorough
def test_a_plan_of_thresholds_agrees_with_simulated_panels(tmp_path):
    create(tmp_path, "threshold")
    options = {(each.procedure, each.trials): each for each in labctl.plan(tmp_path, precision=25).options}
    now = options["quest", 40]
    assert now.is_now
    assert options["fixed", 40].observers > now.observers > options["quest", 80].observers
    rng = np.random.default_rng(1)
    detectors = [Detector(0.0017 * rng.lognormal(0, 0.3), width=0.74, shape="weibull") for _ in range(150)]
    found = [fitted(adaptive_track(Quest, each, 40, rng)).threshold for each in detectors]
    standard_error = np.log([each for each in found if each]).std() / np.sqrt(now.observers)
    assert np.exp(stats.t.ppf(0.975, now.observers - 1) * standard_error) == pytest.approx(1.25, abs=0.04)


@pytest.mark.parametrize(
    ("template", "procedures"), [("ratings", {"fixed"}), ("pairs", {"fixed", "active"}), ("adjust", {"adjust"})]
)
def test_a_finer_precision_needs_more_observers_in_each_kind_of_study(tmp_path, template, procedures):
    create(tmp_path, template)
    plan = json_of("-C", tmp_path, "plan")
    assert {each["procedure"] for each in plan["options"]} == procedures
    assert plan["assumed"] == list(plan["noise"])
    finer = labctl.plan(tmp_path, precision=plan["precision"] / 2)
    for usual, fine in zip(plan["options"], finer.options, strict=True):
        assert 3.3 < fine.observers / usual["observers"] <= 4
    (now,) = (each for each in plan["options"] if each["is_now"])
    assert f"The aim needs {now['observers']}." in CliRunner().invoke(app, ["-C", str(tmp_path), "plan"]).stdout


@pytest.mark.parametrize(
    ("template", "options", "message"),
    [("pairs", {"precision": 0}, "above 0"), ("pairs", {"apply": True}, "Leave them out"), ("sweep", {}, "observers")],
)
def test_what_cannot_be_planned_is_refused(tmp_path, template, options, message):
    create(tmp_path, template)
    with pytest.raises(InputError, match=message):
        labctl.plan(tmp_path, **options)


def test_a_plan_says_that_its_observers_are_assumed_and_keeps_two_digits(tmp_path):
    create(tmp_path, "adjust")
    assert not any("assumed" in note for note in labctl.plan(tmp_path).notes)
    study = tmp_path / "study.toml"
    study.write_text(re.sub(r"(?m)^observers = .*", "", study.read_text("utf-8")), "utf-8")
    printed = CliRunner().invoke(app, ["-C", str(tmp_path), "plan", "--precision", "0.001"]).stdout
    assert "gives no `observers`, so 34 are assumed" in printed
    assert "+/-0.0010 " in printed


def test_a_common_standard_is_not_counted_as_judged(tmp_path):
    create(tmp_path, "adjust")
    (tmp_path / "study.toml").write_text(
        'format_version = 1\nname = "match"\n[conditions]\ncct_k = [3000, 6500]\nlux = 150\n'
        '[trial]\nshow = "sequential"\nagainst = "6500K"\n[choice]\n'
    )
    assert "of 1 condition (against 6500K" in next(forecast_text(forecast(read_setup(tmp_path))))
