"""The daemon as its own process, on instruments that it takes for real."""

import json
import shutil
import signal
import subprocess
import sys

import httpx
import psutil
import pytest

import labctl
from labctl.errors import InputError, LabError
from labctl.study.daemon_address import Address
from tests.support.commands import labctl as run_labctl
from tests.support.commands import labctl_json
from tests.support.lab import attend, is_dark, real_rig
from tests.support.studies import set_keys
from tests.support.waiting import wait_for

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


@pytest.fixture
def bench(study):
    with real_rig(study) as bench:
        yield bench


@pytest.fixture
def client(study, bench):
    with labctl.connect(study) as client:
        yield client
        client.shutdown()


def light_up(study, client, bench, *command):
    """Start a calibration, and leave it in a long warm-up."""
    set_keys(study / "rig.toml", warm_up_s=600)
    if command:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    run = wait_for(lambda: client.status().get("run")) if command else client.start("calibrate")
    events = attend(client, bench, run)
    next(event for event in events if event["type"] == "progress")
    events.close()
    assert not is_dark(bench)
    return process if command else None


@pytest.mark.thorough
def test_a_rehearsed_folder_becomes_a_real_study(rated):
    with real_rig(rated) as bench, labctl.connect(rated) as client:
        with pytest.raises(InputError, match="real rig has no calibration"):
            client.start("run", observer="A")
        assert "no real ratings" in run_labctl(rated, "fit").stderr
        for job in ("calibrate", "design", "tune"):
            assert not client.result_of(list(attend(client, bench, client.start(job)))[-1]).get("failures")
        for options in ({"simulate": True}, {"speed": 2}):
            with pytest.raises(InputError, match="refused on a real rig"):
                client.start("run", observer="A", **options)

        brief = {"adaptation_s": 0, "preview_s": 0, "practice_trials": 0, "switch_after_s": 0}
        set_keys(rated / "study.toml", rest_s=0.1, view_s=0.1, rate_s=1, **brief)
        for event in attend(client, bench, client.start("run", observer="A")):
            if event.get("phase") == "rate":
                client.answer(event["trial"], event["trial"] + 0.5)
                if event["trial"] == 3:
                    break
        daemon = psutil.Process(client.status()["pid"])
        workers = daemon.children()
        daemon.kill()
        wait_for(lambda: all(not each.is_running() or each.status() == "zombie" for each in workers))
        assert not is_dark(bench)

        run = labctl.load(rated)[-1]
        assert run.tables["trials"]["rating"].tolist() == [1.5, 2.5, 3.5]
        assert (run.attrs["simulated"], run.attrs["outcome"]) == (False, "unfinished")
        assert "MAY STILL BE ON" in run_labctl(rated, "status").stdout
        with pytest.raises(InputError, match="frozen"):
            client.start("design")
        client.stop()
        assert is_dark(bench)
        assert not client.status()["left_lit"]
        client.shutdown()
    fit = labctl_json(rated, "fit")
    assert (fit["simulated"], fit["trials"], list(fit["left_out"].values())) == (False, 3, ["simulated"] * 2)
    report = labctl_json(rated, "report")["report"]
    page = (rated / report).read_text(encoding="utf-8")
    assert "SIMULATED" not in page
    assert "Onsets" in page
    assert "mathdefault" not in page  # TeX, on the axis of the onsets


@pytest.mark.parametrize(
    "way_out",
    ["stop", "off", "shutdown", pytest.param("SIGTERM", marks=posix_only), pytest.param("SIGHUP", marks=posix_only)],
)
def test_lamps_go_dark_on_the_way_out(study, client, bench, way_out):
    light_up(study, client, bench)
    (study / "study.toml").write_text("not even TOML")
    if way_out.startswith("SIG"):
        psutil.Process(client.status()["pid"]).send_signal(getattr(signal, way_out))
        wait_for(lambda: client.status()["state"] == "stopped")
    else:
        assert run_labctl(study, way_out).returncode == 0
    assert is_dark(bench)
    assert labctl.load(study)[0].attrs["outcome"] == "stopped"


@posix_only
@pytest.mark.parametrize("event", ["Ctrl-C", "daemon killed", "terminal closed"])
def test_the_command_that_started_a_job_sees_it_safe(study, client, bench, event):
    command = light_up(study, client, bench, sys.executable, "-m", "labctl", "-C", study, "calibrate")
    if event == "daemon killed":
        psutil.Process(client.status()["pid"]).kill()
    else:
        command.send_signal(signal.SIGINT if event == "Ctrl-C" else signal.SIGHUP)
    errors = command.communicate(timeout=60)[1]
    assert "Traceback" not in errors
    if event == "terminal closed":
        assert client.status()["state"] == "running"
    else:
        assert (command.returncode, is_dark(bench)) == (1, True)


def test_a_lamp_that_will_not_go_dark_is_reported_and_the_other_still_does(study, client, bench):
    light_up(study, client, bench)
    bench.scene.lamps["reference"].set((9,) * 14, bench.now_s())
    bench.scene.lamps["test"].set = None  # its end of the link now fails
    with pytest.raises(LabError, match=r"(?s)test lamp.*MAY STILL BE ON"):
        client.stop()
    assert not any(bench.scene.lamps["reference"].state.drives)
    assert client.status()["left_lit"]
    del bench.scene.lamps["test"].set
    client.off()
    assert is_dark(bench)


def test_one_job_a_daemon_and_one_daemon_an_instrument(study, client, bench, tmp_path):
    copy = shutil.copytree(study, tmp_path / "copy")
    light_up(study, client, bench)
    with pytest.raises(LabError, match="is running"):
        client.start("calibrate")
    with labctl.connect(copy) as other:
        with pytest.raises(LabError, match="another study's daemon owns port"):
            other.check()
        other.shutdown()
    assert not is_dark(bench)


def test_a_mistake_or_an_early_step_changes_no_light(study, client, bench):
    for job, fix in [("design", "calibrate"), ("tune", "calibrate"), ("run", "calibrate")]:
        with pytest.raises(InputError, match=f"labctl {fix}"):
            client.start(job, observer="A")
    set_keys(study / "study.toml", typo=1)
    with pytest.raises(InputError, match="unknown key 'typo'"):
        client.start("calibrate")
    assert all(lamp.state.drives == () for lamp in bench.scene.lamps.values())
    assert not (study / "runs").exists()


def test_the_daemon_needs_its_token_and_its_version(study, client):
    client.check()
    address = Address.of(study)
    with httpx.Client(base_url=f"http://127.0.0.1:{address.port}", trust_env=False) as http:
        assert http.post("/off").status_code == 401
        http.headers = {"Authorization": f"Bearer {address.token}", "Labctl-Version": "0.0"}
        assert "labctl shutdown" in json.loads(http.post("/check").content)["error"]
        assert http.post("/off").status_code == 200
