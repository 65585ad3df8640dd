"""Whether listeners make a session's cues late. One session runs with and without twenty, by turns."""

import subprocess
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

import numpy as np
from harness import report
from timing import attend, prepare

import labctl

TURNS, PHASES_A_TURN, LISTENERS = 20, 50, 20
# Sixteen keep up, two take a second over each event, and two have hung.
CROWD = """
import sys, threading, time, labctl
def listen(pause_s):
    for _ in labctl.connect(sys.argv[1]).events(sys.argv[2], int(sys.argv[3])):
        time.sleep(pause_s)
for pause_s in [0] * 16 + [1, 1, 3600, 3600]:
    threading.Thread(target=listen, args=[pause_s], daemon=True).start()
sys.stdin.read()
"""


def run():
    lateness_ms = {False: [], True: []}
    with tempfile.TemporaryDirectory() as scratch:
        prepare(folder := Path(scratch) / "study")
        with labctl.connect(folder) as client:
            phases = attend(client, name := client.start("run", observer="T"))
            for turn in range(TURNS):
                is_crowded = turn % 4 in (1, 2)
                command = [sys.executable, "-c", CROWD, folder, name, str(next(phases)["number"])]
                with subprocess.Popen(command, stdin=subprocess.PIPE) if is_crowded else nullcontext() as crowd:
                    heard = [next(phases) for _ in range(PHASES_A_TURN + 2)][2:]  # by then they have all joined
                    assert not crowd or crowd.poll() is None
                lateness_ms[is_crowded] += [1000 * (each["actual_s"] - each["planned_s"]) for each in heard]
            client.shutdown()
    alone, crowded = (np.percentile(lateness_ms[each], [50, 99]) for each in (False, True))
    # Unchanged means that the two differ by no more than do random halves of the same onsets.
    pooled = np.tile([*lateness_ms[False], *lateness_ms[True]], (2000, 1))
    first, second = (
        np.percentile(h, [50, 99], axis=1) for h in np.hsplit(np.random.default_rng(1).permuted(pooled, axis=1), 2)
    )
    is_met = bool((crowded - alone <= np.percentile(first - second, 97.5, axis=1)).all())
    ours, theirs = "{:.2f}, {:.2f} ms".format(*crowded), "with none {:.2f}, {:.2f} ms".format(*alone)
    report(
        f"Cue lateness, {LISTENERS} listeners: median, p99",
        ours,
        theirs,
        f"{crowded[1] / alone[1]:.2f}",
        "unchanged",
        is_met,
    )
