"""A user's function answers a whole session, and nothing that it does can lose an answer or hang the daemon."""

import asyncio
import shutil
import subprocess
import sys

import numpy as np
import pytest

import labctl
from labctl.errors import InputError, LabError
from labctl.study.folder import create
from tests.support.lab import do_jobs, real_rig
from tests.support.waiting import wait_for

STUDY = """
format_version = 1
name = "Two questions"
conditions = { cct_k = 4000, lux = [50, 100, 200] }
session = { practice_trials = 0, repeats = 0, catch_trials = 0, measured_check = false }
choice = { question = "Which is brighter?" }
scales = [{ low_label = "same", high_label = "different" }]
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rehearsal") / "study"
    create(folder, "pairs", warm_up_s=0, warm_up_loss=0)
    (folder / "study.toml").write_text(STUDY, encoding="utf-8")
    do_jobs(folder, "calibrate", "design", "tune")
    with labctl.connect(folder) as client:
        yield client
        client.shutdown()


def choose_brighter(trial):
    if trial.question == "same-different":
        return np.float32(trial.high)
    return np.argmax([labctl.metrics(light.wavelength_nm, light.irradiance).lux for light in trial.lights])


def failing_at(number, failure):
    """An observer who answers properly until this question, and then does what `failure` does."""
    asked = []

    def respond(trial):
        asked.append(trial)
        return failure(trial) if len(asked) >= number else choose_brighter(trial)

    return respond


def latest_run(lab):
    return labctl.load(lab.study)[-1]


def test_a_function_sees_the_true_lights_and_its_answers_are_stored(lab):
    asked = []
    result = lab.rehearse("A", lambda trial: asked.append(trial) or choose_brighter(trial))
    assert (result["trials"], result["simulated"], result["pilot"]) == (6, True, False)
    for light in asked[0].lights:
        assert f"{round(labctl.metrics(light.wavelength_nm, light.irradiance).lux, -1):g}lx" == light.name
    assert {(trial.question, trial.low, trial.high) for trial in asked} == {("choice", 0, 1), ("same-different", 1, 5)}

    run = latest_run(lab)
    trials = run.tables["trials"]
    is_choice = trials["scale"] == "choice"
    assert sorted(trials["chosen"][is_choice]) == ["100lx", "200lx", "200lx"]
    assert list(trials["rating"][~is_choice]) == [5, 5, 5]
    assert run.attrs["simulated_observer"]
    with pytest.raises(InputError, match="has ratings"):
        lab.rehearse("A", choose_brighter)


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_an_error_stops_the_session_which_can_be_resumed(lab, error):
    def fail(trial):
        raise error

    with pytest.raises(error, match="resume=True"):
        lab.rehearse(error.__name__, failing_at(4, fail))
    assert lab.status()["state"] == "idle"
    assert np.isfinite(latest_run(lab).tables["trials"]["rating"]).sum() == 3
    with pytest.raises(InputError, match="the observer that began it"):
        lab.start("run", observer=error.__name__, simulate=True, resume=True)
    assert lab.rehearse(error.__name__, choose_brighter, resume=True)["trials"] == 6


@pytest.mark.parametrize(
    ("question", "answer", "message"),
    [
        ("same-different", 2.5, r"2.5 is between the scale's steps of 1. Return one of 1, 2, 3, 4, 5\."),
        ("same-different", 0, "outside the scale of 1 to 5"),
        ("same-different", np.nan, "returned nan .* Return a number from 1 to 5"),
        ("choice", 2, "Return 0 for the left or first, and 1 for"),
        ("choice", np.True_, "returned True .* Return the index"),
        ("choice", None, "returned None"),
    ],
)
def test_an_answer_that_the_question_lacks_is_refused(lab, question, answer, message):
    with pytest.raises(InputError, match=message):
        lab.rehearse("W", lambda trial: answer if trial.question == question else choose_brighter(trial), pilot=True)
    assert lab.status()["state"] == "idle"


@pytest.mark.thorough
def test_someone_elses_stop_reaches_the_script(lab):
    with labctl.connect(lab.study) as operator, pytest.raises(LabError, match="The job was stopped"):
        lab.rehearse("B", failing_at(3, lambda trial: operator.stop() and 1))


@pytest.mark.thorough
def test_a_script_that_dies_frees_the_rig(lab):
    script = "import labctl, os, sys; labctl.connect(sys.argv[1]).rehearse('C', lambda trial: os._exit(9))"
    assert subprocess.run([sys.executable, "-c", script, lab.study], check=False).returncode == 9
    wait_for(lambda: lab.status()["state"] == "idle")
    ended = list(lab.events(lab.status()["run"]))[-1]
    assert (ended["outcome"], ended["dark"]) == ("stopped", True)
    assert "The script that was answering has ended" in ended["message"]


def test_with_asyncio_cancelling_stops_the_session(lab):
    async def main():
        async def never(trial):
            task.cancel()
            await asyncio.Event().wait()

        async def respond(trial):
            return choose_brighter(trial)

        async with labctl.connect_async(lab.study) as client:
            task = asyncio.create_task(client.rehearse("D", failing_at(3, never)))
            with pytest.raises(asyncio.CancelledError):
                await task
            return await client.rehearse("D", respond, resume=True)

    assert asyncio.run(main())["trials"] == 6


@pytest.mark.thorough
def test_lights_that_are_not_prepared_and_a_real_rig_are_refused(lab, folder):
    shutil.copytree(lab.study, folder, ignore=shutil.ignore_patterns("runs", ".labctl", "ledger*", "reports"))
    with labctl.connect(folder) as client:
        with pytest.raises(InputError, match="labctl calibrate"):
            client.rehearse("A", choose_brighter)
        with real_rig(folder), pytest.raises(InputError, match="never on a real rig"):
            client.rehearse("A", choose_brighter)
