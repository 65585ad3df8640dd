"""How late a session's cues are, with the terminal UI attached and a fit running, beside a bare asyncio timer."""

import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
from harness import peer, report

import labctl
from labctl.errors import InputError
from labctl.study.folder import create

PHASES = 1000
PSYCHOPY_PHASES = 300
# Unequal, so that no period of the machine's keeps step with them.
TRIAL_S = {"rest_s": 0.231, "view_s": 0.217, "rate_s": 0.243}
WAITS = ("adaptation_s", "preview_s", "switch_after_s", "block_break_s", "warm_up_s")
UI = "import sys, labctl; from labctl.tui.app import LabApp; LabApp(labctl.connect(sys.argv[1])).run()"


def prepare(folder, fitted=None):
    """A session of one exhibit with no prompt between its trials, and a study with enough ratings to fit."""
    create(folder, "fidelity", settle_s=0.05, catch_trials=1, per_cct=30)
    with labctl.connect(folder) as client:
        for job in ("calibrate", "design", "tune"):
            client.wait(client.start(job))
        client.shutdown()
    if fitted:
        with labctl.connect(shutil.copytree(folder, fitted)) as client:
            for observer in "ABCD":
                client.wait(client.start("run", observer=observer, simulate=True))
            client.shutdown()
    keys = (
        TRIAL_S
        | dict.fromkeys(WAITS, 0)
        | {"block_size": 1000, "practice_trials": 100, "repeats": 120, "catch_trials": 100}
    )
    keys |= {"measured_check": "false"}
    for file in (folder / "study.toml", folder / "rig.toml"):
        text = file.read_text(encoding="utf-8")
        for key, value in keys.items():
            text = re.sub(rf"(?m)^{key} = \S+", f"{key} = {value}", text)
        file.write_text(text, encoding="utf-8")


@contextmanager
def under_load(folder, fitted):
    is_over, quiet = threading.Event(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    def keep_fitting():
        while not is_over.is_set():
            subprocess.run([sys.executable, "-m", "labctl", "-C", fitted, "fit"], check=True, **quiet)

    with (
        ThreadPoolExecutor(1) as pool,
        subprocess.Popen([sys.executable, "-c", UI, folder], stdin=subprocess.PIPE, **quiet) as ui,
    ):
        fitting = pool.submit(keep_fitting)
        try:
            yield
            assert ui.poll() is None, "the terminal UI ended early"
        finally:
            is_over.set()
            ui.kill()
        fitting.result()


def attend(client, run):
    """Confirm and answer as people would, and yield each trial's phases."""
    for event in client.events(run):
        if event["type"] == "prompt":
            client.confirm(event["id"])
        elif event["type"] == "phase" and event["trial"]:
            if event["phase"] == "rate":
                with suppress(InputError):
                    client.answer(event["trial"], 5)
            yield event


def run():
    durations_s = np.resize([*TRIAL_S.values()], PHASES)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as pool:
        folder, fitted = Path(scratch) / "timed", Path(scratch) / "fitted"
        prepare(folder, fitted)
        with labctl.connect(folder) as client:
            name = client.start("run", observer="T")
            with under_load(folder, fitted):
                time.sleep(5)  # the UI opens while the first prompt waits
                daemon, phases = psutil.Process(client.status()["pid"]), attend(client, name)
                bare = pool.submit(peer, "asyncio_lateness_s", durations_s=durations_s)
                daemon.cpu_percent()
                ours = [next(phases) for _ in range(PHASES)]
                busy, bare_s = daemon.cpu_percent() / 100, bare.result()
                drain = pool.submit(list, phases)
                psychopy_s, psychopy_busy = peer("psychopy_lateness_s", durations_s=durations_s[:PSYCHOPY_PHASES])
                client.stop()
                drain.result()
            client.shutdown()

    lateness_s = [phase["actual_s"] - phase["planned_s"] for phase in ours]
    (median, p99), (bare_median, bare_p99), (their_median, their_p99) = (
        1000 * np.percentile(each, [50, 99]) for each in (lateness_s, bare_s, psychopy_s)
    )
    ratio, ours_text = p99 / bare_p99, f"{median:.1f}, {p99:.1f} ms"
    theirs = f"asyncio {bare_median:.1f}, {bare_p99:.1f} ms"
    report("Cue lateness: median, p99", ours_text, theirs, f"{ratio:.2f}", "at most 1.5 at p99", ratio <= 1.5)
    theirs = f"psychopy {their_median:.2f}, {their_p99:.2f} ms"
    report("  beside psychopy.core.wait", ours_text, theirs, f"{p99 / their_p99:.1f}", "for comparison", True)
    theirs = f"psychopy, only waiting {psychopy_busy:.0%}"
    report("  share of a core", f"whole daemon {busy:.0%}", theirs, "", "no busy-waiting", busy < 0.25)
    drift_ms = 1000 * (ours[-1]["actual_s"] - ours[0]["planned_s"] - sum(each["duration_s"] for each in ours[:-1]))
    report(
        f"  drift over {PHASES:,} phases",
        f"{drift_ms:.1f} ms",
        "",
        "",
        "within one onset's",
        drift_ms <= 1.5 * bare_p99,
    )
