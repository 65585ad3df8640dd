"""Whole studies of adjustment on the simulated bench, answered from the scene's true light."""

import subprocess
import sys
import threading

import colour
import numpy as np
import pandas as pd
import psutil
import pytest

import labctl
from labctl.errors import InputError
from labctl.spectrum import GRID_NM
from labctl.study.folder import create
from tests.support.adjustments import ADJUST, ONE_LIGHT, brief_adjustment
from tests.support.colour_science import lux_by_colour_science
from tests.support.commands import labctl as run_labctl
from tests.support.commands import labctl_json
from tests.support.experiments import write_study
from tests.support.lab import do_jobs
from tests.support.studies import set_keys

pytestmark = pytest.mark.thorough


def u_v_prime(light):
    cmfs = colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"][GRID_NM]
    return colour.xy_to_Luv_uv(colour.XYZ_to_xy(light.irradiance @ cmfs))


def test_a_hidden_white_is_found_on_two_axes(folder):
    create(folder, "adjust")
    vary = "vary = { u_prime = [-0.015, 0.015], v_prime = [-0.015, 0.015] }\nsteps = 11\n"
    do_jobs(write_study(folder, ONE_LIGHT + ADJUST + vary), "calibrate", "design", "tune")
    truth = np.array([0.2305, 0.4955])
    rng = np.random.default_rng(1)
    aims = []
    accepted = []

    def respond(trial):
        assert (trial.question, trial.axes) == ("adjust", ("u_prime", "v_prime"))
        if not trial.moved:
            aims.append(truth + rng.normal(0, 0.0015, 2))
        seen = u_v_prime(trial.lights[0])
        steps = np.round((aims[-1] - seen) / 0.0031)
        if not steps.any():
            accepted.append(seen)
        return tuple(steps)

    with labctl.connect(folder) as lab:
        for observer in "ABCD":
            assert lab.rehearse(observer, respond)["trials"] == 4
        with pytest.raises(InputError, match="a whole number of steps for u_prime and one for v_prime"):
            lab.rehearse("E", lambda trial: (0.5, 0))
    fit = labctl_json(folder, "fit")
    assert [each["axis"] for each in fit["settings"]] == ["u_prime", "v_prime"]
    assert [each["mean"] for each in fit["settings"]] == pytest.approx(truth, abs=0.0012)
    assert fit["adjustment"]["ellipses"][0]["semi_major"] == pytest.approx(0.002, abs=0.001)

    scored = np.reshape(accepted, (4, 5, 2))[:, 1:]  # after each observer's practice
    loaded = labctl.load(folder).settings
    assert loaded["is_measured"].all()
    assert loaded["setting"].to_numpy() == pytest.approx(scored.ravel(), abs=0.0003)
    run_labctl(folder, "export", "--settings", str(folder / "settings.csv"))
    assert pd.read_csv(folder / "settings.csv")["setting"].tolist() == pytest.approx(loaded["setting"].tolist())
    run_labctl(folder, "report")
    page = (folder / "reports" / "simulated-report.html").read_text(encoding="utf-8")
    assert "The scatter of the settings" in page
    assert "By the method of adjustment" in page


def test_a_hidden_brightness_match_is_found_beside_a_lamp_that_stays_steady_in_spite_of_leakage(folder):
    tables = '[conditions]\ncct_k = [3000, 5000]\nlux = 100\n[trial]\nagainst = "5000K"\n'
    write_study(folder, tables + ADJUST + "vary = { lux = [0.5, 3] }\nsteps = 21\n")
    set_keys(folder / "rig.toml", leakage=0.03, left_cabinet="reference")
    do_jobs(folder, "calibrate", "design", "tune")
    fixed_lux = []
    sides = []

    def respond(trial):
        lights = list(trial.lights)
        adjusted = lights.pop(trial.adjusted)
        assert (adjusted.name, lights[0].name) == ("3000K", "5000K")
        fixed_lux.append(lux_by_colour_science(lights[0].irradiance))
        error = np.log(1.6 * fixed_lux[-1] / lux_by_colour_science(adjusted.irradiance))
        if abs(error) < 0.05:
            sides.append(trial.adjusted)
            return (0,)
        return (np.sign(error),)

    with labctl.connect(folder) as lab:
        lab.rehearse("A", respond)
        (setting,) = labctl.fit(folder).settings
        assert (setting.mean, setting.ratio.mean) == pytest.approx((160, 1.6), rel=0.05)
        assert sorted(sides[1:]) == [0, 0, 1, 1]
        assert fixed_lux == pytest.approx([100] * len(fixed_lux), rel=0.015)  # leakage alone would add up to 6%

        run_labctl(folder, "withdraw", "A", "--yes")
        for observer in "BCDEF":
            lab.wait(lab.start("run", observer=observer, simulate=True))
    (setting,) = labctl.fit(folder).settings
    assert (setting.observers, setting.at_end) == (5, 0)
    assert setting.ratio.low < 1.25 ** ((1e6 / 3000 - 1e6 / 5000) / 100) < setting.ratio.high


def test_a_killed_session_keeps_its_predicted_settings_and_resumes_at_the_same_start(folder):
    brief_adjustment(folder, "vary = { duv = [-0.01, 0.01] }\nsteps = 11\ntrials = 2\n")

    def play_until_trial_2(lab, run):
        for event in lab.events(run):
            if event["type"] == "prompt":
                lab.confirm(event["id"])
            elif event.get("phase") == "rate":
                assert lab.adjust(event["trial"], [1])
                if event["trial"] == 2:
                    return
                lab.adjust(event["trial"], [0])

    with labctl.connect(folder) as lab:
        play_until_trial_2(lab, lab.start("run", observer="A", speed=20))
        daemon = psutil.Process(lab.status()["pid"])
        daemon.kill()
        psutil.wait_procs([daemon], 2)
    before = labctl.load(folder).settings
    assert before["is_measured"].tolist() == [False]
    assert "PREDICTED, and not measured: 1 of the 1" in " ".join(labctl.fit(folder).notes)

    typed = iter(["x", "d", "aa", "ok"])
    command = [sys.executable, "-m", "labctl", "-C", folder, "resume", "--plain", "--speed", "20", "--observer", "A"]
    said = ""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True, bufsize=1) as session:
        watchdog = threading.Timer(120, session.kill)
        watchdog.start()
        for line in session.stderr:
            said += line
            if "Type y" in line:
                print("y", file=session.stdin)
            elif "Trial 2: Adjust" in line:
                print("\n".join(typed), file=session.stdin)
        watchdog.cancel()
    assert "a pinker, d greener" in said
    assert "Not counted: 'x'" in said
    study = labctl.load(folder)
    assert study.settings["is_measured"].tolist() == [True, True]
    assert study.settings["predicted"][0] == before["setting"][0]
    start, *positions = study.frame("adjustments").query("trial == 2")["duv_position"]
    assert positions == [start + 1, start, start + 1, start - 1]


def test_check_and_design_refuse_a_range_that_the_lamp_cannot_give(folder):
    create(folder, "adjust")
    write_study(folder, ONE_LIGHT + ADJUST + "vary = { lux = [0.5, 50] }\n")
    with labctl.connect(folder) as lab:
        with pytest.raises(InputError, match="test lamp cannot adjust 4000K-100lx: at lux 50"):
            lab.check()
        lab.wait(lab.start("calibrate"))
        with pytest.raises(InputError, match="test lamp cannot adjust 4000K-100lx: at lux 50"):
            lab.wait(lab.start("design"))
