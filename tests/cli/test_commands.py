"""The command line, as users call it."""

import json
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from typer.testing import CliRunner

from labctl import connect, load
from labctl.cli import app
from labctl.cli.output import show_rows
from tests.support.commands import labctl, labctl_json
from tests.support.studies import edit, set_keys
from tests.support.waiting import wait_for


def ratings_of(folder):
    return [run.tables["trials"]["rating"].tolist() for run in load(folder) if "trials" in run.tables]


@pytest.mark.thorough
def test_the_demo_is_the_separate_commands(tmp_path, folder):
    demo = labctl_json(tmp_path, "demo", "demo", "--observers", 2)
    assert (demo["trials"], demo["conditions"]) == (512, 60)
    page = Path(demo["report"]).read_text(encoding="utf-8")
    assert "SIMULATED DATA" in page
    assert [source[:5] for source in re.findall(r'(?:src|href)="([^"#][^"]*)', page)] == ["data:"] * 13
    assert labctl_json(tmp_path / "demo", "status")["state"] == "stopped"

    assert labctl(tmp_path, "init", folder.name).returncode == 0
    assert labctl_json(folder, "check")["session_s"] == 10_660
    for step, later in [("calibrate", "design"), ("design", "tune"), ("tune", "run --observer S01 --simulate")]:
        early = labctl(folder, *later.split())
        assert (early.returncode, early.stdout) == (2, "")
        assert f"Run `labctl {step}`" in early.stderr
        result = labctl_json(folder, step)
    assert (result["passed"], result["conditions"]) == (60, 60)
    assert labctl(folder, "fit").returncode == 2
    assert "No rating of these" in Path(labctl_json(folder, "report")["report"]).read_text(encoding="utf-8")
    for observer in ("S01", "S02"):
        assert labctl(folder, "run", "--observer", observer, "--simulate").stdout.startswith("[SIMULATED] Stored 256")
    assert ratings_of(folder) == ratings_of(tmp_path / "demo")

    with connect(folder) as client:
        wait_for(lambda: not client.status()["refitting"])
        assert client.status()["fit"]["alpha"] == demo["alpha"]
    assert labctl_json(folder, "fit")["models"]["paper"]["rmse"] == pytest.approx(demo["models"]["paper"]["rmse"])


def test_the_demo_overwrites_nothing(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    done = labctl(tmp_path, "demo", ".")
    assert (done.returncode, [file.name for file in tmp_path.iterdir()]) == (2, ["notes.txt"])
    assert "not empty" in done.stderr


@pytest.mark.parametrize("command", ["check", "calibrate", "fit", "report", "status", "off"])
def test_a_folder_with_no_study_is_left_alone(tmp_path, command):
    done = labctl(tmp_path, command)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "labctl init" in done.stderr


@pytest.mark.parametrize("command", ["--help", "status"])
def test_quick_commands_load_no_heavy_library(study, command):
    line = [sys.executable, "-X", "importtime", "-m", "labctl", "-C", study, command]
    imported = set(re.findall(r"\| +(\w+)", subprocess.run(line, capture_output=True, text=True, check=True).stderr))
    assert "typer" in imported
    assert not imported & {"numpy", "colour", "sklearn", "matplotlib", "fastapi", "textual", "prompt_toolkit"}


def test_a_person_answers_in_the_terminal(tuned):
    set_keys(tuned / "rig.toml", warm_up_s=0)
    set_keys(tuned / "study.toml", measured_check=False, adaptation_s=0, preview_s=0, practice_trials=0, rate_s=100)
    line = [sys.executable, "-m", "labctl", "-C", tuned, "run", "--observer", "me", "--speed", "50"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True, bufsize=1) as terminal:
        for said in terminal.stderr:
            if "Type y" in said:
                terminal.stdin.write("y\n")
            elif "Trial 1: How alike" in said:
                assert said.startswith("[SIMULATED]")
                terminal.stdin.write("seven\n" + "7" * 400 + "\n7,5\n")
            elif "stored" in said:
                labctl(tuned, "stop")
    assert terminal.returncode == 1
    assert ratings_of(tuned)[0][0] == 7.5


def test_a_detached_session_can_be_watched(tuned):
    labctl_json(tuned, "run", "--observer", "A", "--simulate", "--detach")
    events = [json.loads(line) for line in labctl(tuned, "watch", "--json").stdout.splitlines()]
    assert [event["number"] for event in events] == list(range(1, len(events) + 1))
    assert [event["rating"] for event in events if event["type"] == "answer"] == ratings_of(tuned)[0]


def test_users_text_stays_text_in_the_report(rated):
    edit(rated / "study.toml", "Museum lighting", "<script>$x^$ 色")
    page = Path(labctl_json(rated, "report")["report"]).read_text(encoding="utf-8")
    assert "<script>" not in page
    assert "&lt;script&gt;$x^$ 色" in page
    assert "one needs 12 conditions and there are 6" in page


def test_an_idle_daemon_leaves(study):
    script = "import pathlib, sys; from labctl.daemon.server import serve; serve(pathlib.Path(sys.argv[1]), 1)"
    assert subprocess.run([sys.executable, "-c", script, study], timeout=60).returncode == 0
    with connect(study) as client:
        assert client.status()["state"] == "stopped"


def test_the_help_has_headings_and_cuts_no_line_short():
    text = CliRunner().invoke(app, ["--help"]).output
    assert text.index("Sessions:") < text.index("\n  pause ") < text.index("Results:")
    assert "...\n" not in text.partition("Starting:")[2]


@pytest.mark.thorough
def test_after_a_crash_status_and_check_lead_to_resume(tuned):
    with connect(tuned) as lab:
        run = lab.start("run", observer="A", simulate=True, speed=1)
        next(event for event in lab.events(run) if event["type"] == "scheduled")
        psutil.Process(lab.status()["pid"]).kill()
        wait_for(lambda: lab.status()["state"] == "stopped")
    assert "crashed or was killed: `labctl check`" in labctl(tuned, "status").stdout
    assert labctl_json(tuned, "check")["next"] == f"{run} is unfinished. Run `labctl resume --simulate`."
    labctl_json(tuned, "resume", "--simulate")
    assert "resume" not in labctl_json(tuned, "check")["next"]
    labctl(tuned, "shutdown")
    assert "crashed" not in labctl(tuned, "status").stdout


def test_columns_line_up_beside_chinese_names(capsys):
    rows = [{"name": name, "rf": 90, "simulated": False, "note": ""} for name in ("射灯甲", "spot")]
    show_rows(rows, {"rf": "d"})
    assert capsys.readouterr().out.splitlines() == ["name    rf", "射灯甲  90", "spot    90"]
