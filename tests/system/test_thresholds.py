"""Threshold studies through the simulated lamps: hidden truths, exports, reports, a killed daemon and a void."""

import html
import shutil
from pathlib import Path

import numpy as np
import psutil
import pytest

import labctl
from labctl.errors import LabError
from labctl.study.folder import create
from tests.support.commands import json_of
from tests.support.detectors import Detector
from tests.support.lab import do_jobs
from tests.support.waiting import wait_for

pytestmark = pytest.mark.thorough

STUDY = """format_version = 1
name = "Thresholds"
[conditions]
cct_k = 4000
lux = 200
[choice]
question = "Which light was changed?"
[procedure]
vary = {{ u_prime = [0.0004, 0.01], lux = [0.6, 0.98] }}
steps = 12
kind = "{kind}"
trials = {trials}
[session]
catch_trials = 4
"""


def write_study(folder, kind, trials):
    (folder / "study.toml").write_text(STUDY.format(kind=kind, trials=trials), encoding="utf-8")


@pytest.fixture(scope="module")
def tuned_ladders(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ladders")
    create(folder, "threshold")
    write_study(folder, "quest", 80)
    assert not do_jobs(folder, "calibrate", "design", "tune")["failures"]
    return folder


@pytest.fixture
def ladders(tuned_ladders, folder):
    shutil.copytree(tuned_ladders, folder, dirs_exist_ok=True)
    return folder


def changes(trial):
    """How much redder and how much dimmer the second light truly is. Only the spectra are used."""
    first, second = (labctl.metrics(light.wavelength_nm, light.irradiance) for light in trial.lights)
    return second.u_prime - first.u_prime, np.log(first.lux / second.lux)


def changed_light(trial):
    return int(trial.lights[1].name.startswith(f"{trial.lights[0].name} "))


@pytest.mark.parametrize("kind", ["quest", "staircase", "fixed"])
def test_a_hidden_threshold_is_recovered_on_each_axis(ladders, kind):
    write_study(ladders, kind, 192 if kind == "fixed" else 120)
    rng = np.random.default_rng(1)

    def respond(trial):
        in_thresholds = max(np.divide(changes(trial), [0.0025, -np.log(0.9)]), key=abs)
        is_right = rng.random() < Detector(1, width=0.5, shape="logistic").chance(abs(in_thresholds) + 1e-9)
        return int((in_thresholds > 0) == is_right)

    with labctl.connect(ladders) as lab:
        for observer in ("S1", "S2"):
            lab.rehearse(observer, respond)
    means = {each.axis: each.threshold for each in labctl.fit(ladders).psychometric.means}
    assert means["u_prime"] == pytest.approx(0.0025, rel=0.3)
    assert means["lux"] == pytest.approx(0.9, abs=0.03)


def test_simulated_observers_are_fitted_exported_and_reported(ladders):
    write_study(ladders, "quest", 80)
    for number in range(5):
        do_jobs(ladders, "run", observer=f"S{number}", simulate=True)
    fit = json_of("-C", ladders, "fit")
    means = {each["axis"]: each for each in fit["psychometric"]["means"]}
    assert means["u_prime"]["low"] < 0.0015 < means["u_prime"]["high"]  # as the manual states the truths
    assert means["lux"]["low"] < np.exp(-0.08) < means["lux"]["high"]
    assert fit["psychometric"]["null_bias"]["trials"] == 20

    json_of("-C", ladders, "export", "--ratings", ladders / "trials.csv", "--all")
    read_back = json_of("fit", "--responses", ladders / "trials.csv")
    assert read_back["simulated"]
    assert read_back["psychometric"]["null_bias"] == fit["psychometric"]["null_bias"]
    for ours, theirs in zip(fit["thresholds"], read_back["thresholds"], strict=True):
        assert all(theirs[key] == ours[key] for key in ("observer", "condition", "axis"))
        assert all(theirs[key] == pytest.approx(ours[key], rel=1e-4) for key in ("threshold", "low", "high", "jnd"))

    page = html.unescape(Path(json_of("-C", ladders, "report")["report"]).read_text(encoding="utf-8"))
    assert all(finding in page for finding in fit["findings"])
    assert "chosen by QUEST+" in page
    assert "Ratio of illuminance" in next(ladders.rglob("threshold-tracks.svg")).read_text(encoding="utf-8")
    assert "function_sd" not in labctl.plan(ladders).assumed


def session_of(folder, interrupt, resume=False):
    """Answer rightly but for the eighth trial, and list what was shown. `interrupt` is called before each answer."""
    shown = []

    def respond(trial):
        shown.append(tuple(light.name for light in trial.lights))
        interrupt(lab, len(shown))
        is_slip = len(shown) == 8 and not resume
        return changed_light(trial) ^ is_slip

    with labctl.connect(folder) as lab:
        try:
            lab.rehearse("S1", respond, resume=resume)
        except LabError:
            assert not resume
        lab.shutdown()
    return shown


@pytest.fixture
def twins(ladders, tmp_path_factory):
    """Two copies of a study, in which one observer gets the same trials."""

    def make(kind):
        write_study(ladders, kind, 24)
        text = (ladders / "study.toml").read_text(encoding="utf-8")
        (ladders / "study.toml").write_text(text.replace("catch_trials = 4", "catch_trials = 0"), encoding="utf-8")
        return ladders, shutil.copytree(ladders, tmp_path_factory.mktemp("twin"), dirs_exist_ok=True)

    return make


@pytest.mark.parametrize("kind", ["quest", "staircase"])
def test_a_killed_session_resumes_with_the_very_trial_that_it_would_have_shown(twins, kind):
    def kill(lab, count):
        if count == 15:
            pid = lab.status()["pid"]
            psutil.Process(pid).kill()
            wait_for(lambda: lab.status()["pid"] != pid)

    killed, undisturbed = twins(kind)
    whole = session_of(undisturbed, lambda lab, count: None)
    assert session_of(killed, kill) == whole[:15]
    assert session_of(killed, lambda lab, count: None, resume=True) == whole[14:]


def test_voiding_a_slip_makes_the_next_changes_smaller_and_adds_a_trial(twins):
    def void(lab, count):
        if count == 9:
            lab.void(8, "a slip of the finger")

    voided, undisturbed = twins("quest")
    with_slip = session_of(undisturbed, lambda lab, count: None)
    without = session_of(voided, void)
    assert (without[:9], len(without)) == (with_slip[:9], len(with_slip) + 1)
    ladder = max(with_slip[7], key=len).rpartition(" ")[0]
    after_void, after_slip = (
        next(name for pair in shown[9:] for name in pair if name.startswith(ladder)) for shown in (without, with_slip)
    )
    assert after_void < after_slip
    assert labctl.fit(voided).psychometric.trials == 24
