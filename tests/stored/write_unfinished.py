"""Write two unfinished sessions with today's labctl, for later releases to resume. All of it is simulated.

A session of lights is left as a crash leaves it, with its last events in the write-ahead log. A session of samples is
stopped by the operator. Run this in a new, empty folder. Add the archive that it makes beside this file, and never
change an earlier one.
"""

import json
import shutil
import sys
import tarfile
from pathlib import Path

import labctl
from labctl.study.folder import create

sys.path.append(str(Path(__file__).parents[2]))
from tests.support.studies import edit, set_keys, small_study

ANSWERS_GIVEN = 8


def start_and_rate_some(client, speed):
    """Start a session, and return its run's name once it has a few answers."""
    run = client.start("run", observer="A", simulate=True, speed=speed)
    answers = 0
    for event in client.events(run):
        if event["type"] == "answer":
            answers += 1
        if answers == ANSWERS_GIVEN:
            return run
    raise SystemExit(f"{run} ended too soon.")


def write_crashed_session(study):
    running = small_study(Path("running"))
    set_keys(running / "study.toml", per_cct=2, measured_check=False, preview_s=0, adaptation_s=10, exhibit_break_s=10)
    edit(running / "study.toml", "[session]\n", "[calibrate]\nlevels = 5\n\n[session]\n")
    with labctl.connect(running) as client:
        try:
            for job in ("calibrate", "design", "tune"):
                client.wait(client.start(job))
            run = start_and_rate_some(client, speed=50)
            client.void(2, "a sneeze")
            # The files of a running session are those that a power cut would leave. Other runs hold megabytes.
            shutil.copytree(running, study, ignore=shutil.ignore_patterns(".labctl", "runs"))
            shutil.copytree(running / "runs" / run, study / "runs" / run, ignore=shutil.ignore_patterns("*-shm"))
        finally:
            client.shutdown()
    shutil.rmtree(running)


def write_stopped_session(study):
    create(study, "semantic")
    set_keys(study / "study.toml", count=4, repeats=1, practice_trials=0)
    with labctl.connect(study) as client:
        try:
            client.wait(client.start("samples", names=["multi-01", "multi-02", "multi-03", "multi-04"]))
            start_and_rate_some(client, speed=20)
        finally:
            client.shutdown()
    shutil.rmtree(study / ".labctl")


def trials_of(study):
    """Read the trials from a copy, since reading a crashed journal leaves SQLite's index beside it."""
    copy = shutil.copytree(study, Path("copy"))
    trials = labctl.load(copy).trials
    shutil.rmtree(copy)
    return json.loads(trials.to_json(orient="records", date_format="iso", double_precision=15))


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    write_crashed_session(Path("lights"))
    write_stopped_session(Path("glazes"))
    trials = {name: trials_of(Path(name)) for name in ("lights", "glazes")}
    Path("trials.json").write_text(json.dumps(trials), encoding="utf-8")
    with tarfile.open(f"../unfinished-{labctl.__version__}.tar.xz", "x:xz") as archive:
        archive.add(".", filter=without_owner)
