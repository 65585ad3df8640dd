"""No exhibit stays lit with no one there, and `off` works from any copy of a study."""

import asyncio
import shutil
import subprocess
import sys
import time
from unittest import mock

import pytest

import labctl
from labctl.daemon.server import darken_alone
from labctl.errors import InputError, LabError
from labctl.job import Request
from labctl.job.manual_commands import ManualCommand
from labctl.records.revisions import Dose
from tests.support.commands import labctl as run_labctl
from tests.support.lab import attend, is_dark, open_lab, play, real_rig
from tests.support.studies import edit, ledger_of, make_brief, set_keys
from tests.support.waiting import wait_for

FULL = (1023,) * 14


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("labctl.daemon.supervisor.UNATTENDED_LIMIT_S", 60)
    monkeypatch.setattr("labctl.daemon.supervisor._LEAST_REAL_WAIT_S", 0)


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.02)


@pytest.mark.parametrize("state", ["paused", "exhibit prompt", "self-paced", "lost lamp"])
def test_a_session_that_no_one_attends_goes_dark_and_then_warms_up_and_adapts_again(tuned, impatient, state):
    make_brief(tuned, rest_s=1, view_s=1, adaptation_s=1, readapt_after_s=50)
    edit(tuned / "study.toml", "[session]\n", "[session]\nself_paced = true\n")
    set_keys(tuned / "rig.toml", warm_up_s=20)
    set_keys(tuned / "profiles" / "simulated-cube.toml", timeout_s=0.1)
    left = []

    async def leave(lab):
        left.append(True)
        await until(lambda: not any(lab.bench.scene.lamps["reference"].state.drives))
        lab.bench.faults["test"].replug()

    async def on_event(lab, event):
        text = event.get("text", "")
        leaves_at = {
            "paused": text.startswith("PAUSED"),
            "exhibit prompt": text.startswith("Put in"),
            "self-paced": event.get("phase") == "rate" and event["trial"] == 3,
            "lost lamp": event["type"] == "instrument_lost",
        }
        if leaves_at[state] and not left:
            await leave(lab)
        elif event.get("phase") == "rate":
            if event["trial"] == 2 and state == "paused":
                await lab.answer(2, 5)
                lab.operator.pause()
                return
            if event["trial"] == 2 and state == "lost lamp":
                lab.bench.faults["test"].unplug()
            assert state == "lost lamp" or not is_dark(lab.bench)
            await (lab.stop() if event["trial"] == 5 else lab.answer(event["trial"], 5))

    play(tuned, on_event)
    study = labctl.load(tuned)
    phases = study[-1].tables["phases"]["phase"].tolist()
    assert (left, phases.count("warm_up"), phases.count("adaptation")) == ([True], 2, 2)
    assert len(study.ratings) == 3


def test_manual_control_that_waits_for_a_lost_meter_is_stopped(tuned, impatient):
    set_keys(tuned / "profiles" / "simulated-meter.toml", timeout_s=0.1)

    async def main():
        async with open_lab(tuned) as lab:
            await lab.start(Request(job="manual", speed=100))
            await lab.run_manual_command(ManualCommand("design", target={"cct_k": 3000, "lux": 50}))
            lab.bench.faults["meter"].unplug()
            with pytest.raises(LabError):
                await lab.run_manual_command(ManualCommand("measure"))
            assert is_dark(lab.bench)

    asyncio.run(main())


def test_empty_holds_only_for_who_said_it_and_ends_with_their_silence(tuned, monkeypatch):
    monkeypatch.setattr("labctl_protocols.manual.IDLE_LIMIT_MIN", 5)

    async def main():
        async with open_lab(tuned) as lab:
            await lab.start(Request(job="manual", speed=1000))
            await lab.run_manual_command(ManualCommand("fill"), hold="MATLAB")
            for stranger in ("", "curl"):
                with pytest.raises(InputError, match="holds only for its own lights"):
                    await lab.run_manual_command(ManualCommand("set", drives=FULL), hold=stranger)
            await lab.run_manual_command(ManualCommand("set", drives=FULL), hold="MATLAB")
            assert not is_dark(lab.bench)
            await until(lambda: lab.status()["state"] == "idle")
            assert is_dark(lab.bench)

    asyncio.run(main())


@pytest.fixture
def bench(study):
    with real_rig(study) as bench:
        yield bench
        with labctl.connect(study) as client:
            client.shutdown()


def light_up(client):
    client.confirm_empty()
    client.set_drives(FULL)


@pytest.mark.parametrize("end", ["killed", "a refused fill"])
def test_a_scripts_word_ends_with_it_and_the_next_script_has_the_ceiling(study, bench, end):
    script = f"import labctl, sys; lab = labctl.connect(sys.argv[1]); lab.confirm_empty(); lab.set_drives({FULL}); "
    script += "input(); lab.fill('a typo')"
    with subprocess.Popen([sys.executable, "-c", script, study], stdin=subprocess.PIPE) as first:
        wait_for(lambda: not is_dark(bench))
        if end == "killed":
            first.kill()
        else:
            first.communicate(b"\n")
    wait_for(lambda: is_dark(bench))
    with labctl.connect(study) as second, pytest.raises(InputError, match="confirmed empty"):
        second.set_drives(FULL)


@pytest.mark.thorough
def test_a_script_that_takes_over_from_one_that_has_ended_leaves_the_lamps_dark(tuned):
    script = "import labctl, sys; labctl.connect(sys.argv[1]).set_light(cct_k=3000, lux=50)"
    subprocess.run([sys.executable, "-c", script, tuned], check=True)
    with labctl.connect(tuned) as second:
        assert any(second.status()["drives"]["test"])
        second.measure()
    assert second.status()["state"] == "idle"
    second.close()


def test_off_in_a_copy_ends_the_originals_job_and_other_commands_leave_it_alone(study, bench, tmp_path):
    with labctl.connect(study) as client:
        light_up(client)
        copy = shutil.copytree(study, tmp_path / "copy")
        assert "MAY STILL BE ON" in run_labctl(copy, "shutdown").stderr
        assert not is_dark(bench)
        with labctl.connect(copy) as other:
            assert other.off()["dark"]
            assert not other.status()["left_lit"]
        assert is_dark(bench)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows renames no folder that is in use")
def test_renaming_a_lit_study_darkens_it(study, bench, tmp_path):
    with labctl.connect(study) as client:
        light_up(client)
        renamed = study.rename(tmp_path / "renamed")
        wait_for(lambda: is_dark(bench))
        assert run_labctl(renamed, "off").returncode == 0
        renamed.rename(study)


def test_off_writes_nothing_and_says_loudly_when_it_fails(study, bench):
    bench.scene.lamps["test"].set(FULL, bench.now_s())
    set_keys(study / "profiles" / "simulated-cube.toml", timeout_s=0.1)
    edit(study / "rig.toml", "[cabinets.test]\n", '[cabinets.test]\ntranscript = "traffic"\n')
    before = sorted(study.rglob("*"))
    with mock.patch("labctl.daemon.managed_driver.FileLock.acquire", side_effect=OSError(30, "Read-only file system")):
        assert darken_alone(study)["dark"]
    assert (is_dark(bench), sorted(study.rglob("*"))) == (True, before)
    bench.faults["test"].unplug()
    with pytest.raises(LabError, match=r"(?s)test lamp.*MAY STILL BE ON"):
        darken_alone(study)


def test_the_watchdog_has_a_killed_daemons_lamps_darkened(study, bench):
    script = "import pathlib, sys; from labctl.daemon import server, watchdog; watchdog.GRACE_S = 0.5; "
    script += "server.serve(pathlib.Path(sys.argv[1]))"
    with subprocess.Popen([sys.executable, "-c", script, study]) as daemon, labctl.connect(study) as client:
        wait_for(lambda: client.status()["pid"])
        light_up(client)
        daemon.kill()
        wait_for(lambda: is_dark(bench))


@pytest.mark.thorough
def test_a_copy_made_while_the_lamps_were_lit_adds_no_dose_when_it_is_opened_later(study, bench, tmp_path):
    with labctl.connect(study) as client:
        client.result_of([*attend(client, bench, client.start("calibrate"))][-1])
        client.fill("ink")
        client.set_light(cct_k=3000, lux=50)
        client.measure()
        wait_for(lambda: any(dose.shining for dose in ledger_of(study).entries(Dose)))
        copy = shutil.copytree(study, tmp_path / "copy", ignore=shutil.ignore_patterns("*-journal"))
        client.shutdown()
    doses = ledger_of(copy).entries(Dose)
    assert doses[-1].shining
    with mock.patch("time.time", return_value=time.time() + 30 * 86400):
        assert darken_alone(copy)["dark"]
    assert ledger_of(copy).entries(Dose) == doses
