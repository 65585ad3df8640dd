"""Ladders from design to the stored session, judged by colour-science on the light that the scene really emits."""

import asyncio
import shutil

import numpy as np
import pytest

from labctl.errors import InputError
from labctl.records.revisions import Tuning
from labctl.records.runs import read_run
from labctl.records.showing import steps_by_ladder
from labctl.study.folder import create
from labctl_protocols.tuning.ladder import LadderTuner
from tests.support.colour_science import by_colour_science, lux_by_colour_science, uv_prime_by_colour_science
from tests.support.experiments import CHOICE, write_study
from tests.support.lab import do_jobs, open_lab
from tests.support.studies import edit, ledger_of, set_keys, tuning_of

STUDY = f"""
[conditions]
cct_k = 4000
lux = 50
rf = 90
{CHOICE}
[session]
voice = false
[procedure]
vary = {{ u_prime = [0.0003, 0.01] }}
trials = 14
"""


@pytest.fixture(scope="module")
def original(tuned_original, tmp_path_factory):
    folder = shutil.copytree(tuned_original, tmp_path_factory.mktemp("ladders") / "study")
    do_jobs(write_study(folder, STUDY), "design", "tune")
    return folder


@pytest.fixture
def laddered(original, folder):
    return shutil.copytree(original, folder, dirs_exist_ok=True)


def in_lab(folder, work):
    async def main():
        async with open_lab(folder) as lab:
            return await work(lab)

    return asyncio.run(main())


def ladders_in_truth(folder):
    """Give each ladder's steps, and the true light of its standard and of each step on the warm lamp."""
    lights = ledger_of(folder).latest(Tuning).lights
    drives = {light.name: light.drives for light in lights}

    async def look(lab):
        lamp = lab.bench.scene.lamps["test"]
        now_s = lab.bench.state.time_s
        truths = {}
        for name in drives:
            lamp.set(drives[name], now_s)
            lamp.state.heat = 1
            truths[name] = lab.bench.scene.irradiance("test", now_s)
        return truths

    truths = in_lab(folder, look)
    return [
        (steps, np.array([truths[standard], *(truths[step.name] for step in steps)]))
        for (standard, _), steps in steps_by_ladder(lights).items()
    ]


def assert_changes_in_u_prime_alone(steps, truths):
    u_prime, v_prime = uv_prime_by_colour_science(truths).T
    lux = np.array([lux_by_colour_science(truth) for truth in truths])
    assert [step.problem for step in steps if step.problem] == []
    assert (np.diff(u_prime) > 0).all()
    assert [step.values["level"] for step in steps] == pytest.approx(u_prime[1:] - u_prime[0], abs=5e-5, rel=0.01)
    assert [step.level for step in steps] == pytest.approx(u_prime[1:] - u_prime[0], rel=0.3)
    assert v_prime == pytest.approx(v_prime[0], abs=0.0003)
    assert lux == pytest.approx(lux[0], rel=0.006)


def test_a_tuned_ladder_changes_along_its_axis_and_in_nothing_else(laddered):
    ((steps, truths),) = ladders_in_truth(laddered)
    assert_changes_in_u_prime_alone(steps, truths)
    assert by_colour_science(truths[-1]).R_f == pytest.approx(by_colour_science(truths[0]).R_f, abs=0.3)


def test_a_session_stores_measured_levels_and_only_the_light_tells_its_intervals_apart(laddered):
    result = do_jobs(laddered, "run", observer="A", simulate=True)
    tables = read_run(laddered / "runs" / result["run"]).tables
    ladders, trials, phases = tables["ladders"], tables["trials"], tables["phases"]
    assert ladders["level"] == pytest.approx(np.geomspace(0.0003, 0.01, 7), rel=1e-5)
    assert set(ladders["condition"]) == set(trials["against"]) == set(tables["conditions"]["name"])

    lights = tables["lights/test"]
    u_prime = dict(zip(lights["measurement_id"], uv_prime_by_colour_science(lights["irradiance"])[:, 0], strict=True))
    shown = zip(trials["test_measurement_id"], trials["reference_measurement_id"], strict=True)
    differences = [u_prime[step] - u_prime[standard] if step != standard else np.nan for step, standard in shown]
    assert trials["level"] == pytest.approx(differences, abs=1e-7, nan_ok=True)
    assert np.isnan(trials["level"]).tolist() == (trials["kind"] == "catch").tolist()

    # Whichever light comes first, and even if the two are one, a trial has the same phases, cues and commands.
    forms = set()
    switches_s = tables["switches"]["time_s"]
    for trial in trials["trial"]:
        own = phases["trial"] == trial
        onsets_s = phases["actual_s"][own]
        commands = np.histogram(switches_s, onsets_s + 1e-6)[0]
        forms.add((*phases["phase"][own], *phases["cue"][own], *np.diff(onsets_s).round(2), *commands))
    assert len(forms) == 1
    assert sum("u_prime 07" in each for each in tables["checks"]["measurement_id"]) == 2


def test_a_changed_ladder_needs_a_new_design(laddered):
    edit(laddered / "study.toml", "0.01]", "0.02]")
    with pytest.raises(InputError, match=r"\[procedure\] in study.toml has changed .* Run `labctl design`"):
        tuning_of(laddered)


@pytest.mark.thorough
def test_check_refuses_steps_that_are_finer_than_the_lamp(laddered):
    set_keys(laddered / "study.toml", lux=10, steps=20)
    edit(laddered / "study.toml", "rf = 90\n", "")
    with pytest.raises(InputError, match=r"procedure.vary.u_prime: for .*finer than its drives. It can set \["):
        in_lab(laddered, lambda lab: lab.check())


@pytest.mark.thorough
def test_the_observer_adapts_to_the_standard_whichever_light_comes_first(laddered):
    edit(laddered / "study.toml", "[session]", '[trial]\nadapt_to = "condition"\n[session]\ntop_up_s = 5')
    do_jobs(laddered, "design", "tune")  # the adaptation light is now another
    result = do_jobs(laddered, "run", observer="A", simulate=True)
    tables = read_run(laddered / "runs" / result["run"]).tables
    ends_s = tables["phases"]["actual_s"][tables["phases"]["phase"] == "adaptation"] + 4
    lit = tables["switches"]["test_drives"][np.searchsorted(tables["switches"]["time_s"], ends_s) - 1]
    assert {tuple(drives) for drives in lit.tolist()} == {tuning_of(laddered).lights[0].drives}


@pytest.mark.thorough
def test_the_same_ladder_comes_back_after_the_lamp_has_drifted(laddered):
    do_jobs(laddered, "run", observer="A", simulate=True)
    ((_, seen),) = ladders_in_truth(laddered)

    async def tune_two_months_later(lab):
        lab.bench.state.time_s += 60 * 86400
        await lab.do("tune", "tune")

    in_lab(laddered, tune_two_months_later)
    ((steps, truths),) = ladders_in_truth(laddered)
    assert_changes_in_u_prime_alone(steps, truths)
    assert (np.linalg.norm(truths - seen, axis=1) / np.linalg.norm(seen, axis=1)).max() < 0.03


@pytest.mark.thorough
def test_drift_during_tuning_cancels_and_stray_readings_are_left_out(folder):
    create(folder, "fidelity")
    set_keys(folder / "rig.toml", meter_glitches=0.03)
    write_study(folder, STUDY.replace("u_prime = [0.0003, 0.01]", "lux = [1.01, 1.5]") + "steps = 20\n")

    async def tune_on_a_fading_lamp(lab):
        await lab.do("calibrate", "design")
        look = lab.bench.look
        readings = []

        def fading(cabinet):
            """Lose 0.4%, a whole small step, over the ladder's first 60 readings."""
            readings.append(cabinet)
            return look(cabinet) * (1 - np.interp(len(readings), [30, 90], [0, 0.004]))

        lab.bench.look = fading
        return await lab.do("tune")

    assert in_lab(folder, tune_on_a_fading_lamp)["failures"] == []
    ((steps, truths),) = ladders_in_truth(folder)
    lux = np.array([lux_by_colour_science(truth) for truth in truths])
    errors = np.array([step.values["level"] for step in steps]) / (lux[1:] / lux[0]) - 1
    assert (np.diff(lux) > 0).all()
    assert abs(errors.mean()) < 0.001
    assert np.abs(errors).max() < 0.003
    assert np.ptp(uv_prime_by_colour_science(truths), axis=0).max() < 0.0005


@pytest.mark.thorough
def test_a_ladder_that_is_out_of_order_as_measured_fails_and_no_session_shows_it(laddered, monkeypatch):
    edit(laddered / "study.toml", "[session]", "[tune]\nattempts = 2\n[session]")
    tune = LadderTuner.tune

    async def tune_on_a_lamp_that_sticks_at_the_third_step(lab):
        lamp = lab.bench.scene.lamps["test"]

        async def sticking(tuner, aim):
            with monkeypatch.context() as patches:
                if aim.name.endswith("03"):
                    patches.setattr(lamp, "set", lambda drives, now_s: None)
                return await tune(tuner, aim)

        monkeypatch.setattr(LadderTuner, "tune", sticking)
        return await lab.finish("tune")

    failures = in_lab(laddered, tune_on_a_lamp_that_sticks_at_the_third_step)["result"]["failures"]
    assert any("u_prime 03" in failure and "the ladder is out of order" in failure for failure in failures)
    with pytest.raises(InputError, match="failed tuning"):
        tuning_of(laddered)


@pytest.mark.thorough
def test_the_measured_check_stops_a_session_whose_steps_have_changed(laddered):
    largest = tuning_of(laddered).lights[-1]

    async def run_with_one_wrong_step(lab):
        look = lab.bench.look
        lamp = lab.bench.scene.lamps["test"]
        lab.bench.look = lambda cabinet: look(cabinet) * (1.04 if lamp.state.drives == largest.drives else 1)
        return await lab.finish("run", observer="A", simulate=True)

    assert f"{largest.name} in the test cabinet measured lux" in in_lab(laddered, run_with_one_wrong_step)["message"]
