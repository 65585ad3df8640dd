"""How long a key press in the terminal UI takes to reach the lamp, beside the same step sent by a program."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import report

import labctl
from labctl.study.folder import create

PRESSES = 500
PRESS_EVERY_S = 0.113
TARGET_MS = 30
ARROWS = {1: b"\x1b[C", -1: b"\x1b[D"}
UI = "import sys, labctl; from labctl.tui.app import LabApp; LabApp(labctl.connect(sys.argv[1])).run()"


def open_first_trial(client):
    for job in ("calibrate", "design", "tune"):
        client.wait(client.start(job))
    run = client.start("run", observer="T")
    for event in client.events(run):
        if event["type"] == "prompt":
            client.confirm(event["id"])
        elif event.get("phase") == "rate":
            break
    return run


def job_clock_lead_s(client):
    """How far the job's clock is ahead of ours. Any error in it makes the delays look longer."""
    return max(client.status()["time_s"] - time.perf_counter() for _ in range(50))


def delays_ms(client, run, press):
    """Time each press until the lamp has acknowledged its command, which is a little later than the command itself."""
    lead_s = job_clock_lead_s(client)
    before = client.status()["last_event"]
    pressed_s = []
    for number in range(PRESSES):
        pressed_s.append(time.perf_counter() + lead_s)
        press(1 if number // 5 % 2 else -1)
        time.sleep(PRESS_EVERY_S)
    client.note("done")
    switched_s = []
    for event in client.events(run, before):
        if event["type"] == "note":
            break
        if event["type"] == "switched":
            switched_s.append(event["time_s"])
    # A press that was dropped counts until the next that was not.
    following_s = np.append(switched_s, np.inf)[np.searchsorted(switched_s, pressed_s)]
    return 1000 * (following_s - pressed_s)


def run():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "adjusted"
        create(folder, "adjust", warm_up_s=0, warm_up_loss=0, adaptation_s=0, top_up_s=0)
        with labctl.connect(folder) as client:
            name = open_first_trial(client)
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            with subprocess.Popen([sys.executable, "-c", UI, folder], stdin=subprocess.PIPE, bufsize=0, **quiet) as ui:
                try:
                    time.sleep(8)  # for the UI to open
                    by_key = delays_ms(client, name, lambda step: ui.stdin.write(ARROWS[step]))
                    by_program = delays_ms(client, name, lambda step: client.adjust(1, [step]))
                finally:
                    ui.kill()
                    client.stop()
                    client.shutdown()
    (median, p99), (their_median, their_p99) = (np.percentile(each, [50, 99]) for each in (by_key, by_program))
    ours = f"{median:.1f}, {p99:.1f} ms"
    theirs = f"by HTTP {their_median:.1f}, {their_p99:.1f} ms"
    ratio = f"{p99 / their_p99:.1f}"
    report("Key press to the lamp: median, p99", ours, theirs, ratio, f"p99 under {TARGET_MS} ms", p99 < TARGET_MS)
