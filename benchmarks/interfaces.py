"""What the command line and the client cost, beside colour-science's import and an empty request."""

import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import httpx
import numpy as np
from harness import report

import labctl
from labctl.study.folder import create

STARTS, REQUESTS = 15, 2000


def medians_s(calls, rounds):
    """In turn, so that each meets the same machine."""
    taken_s = np.empty((rounds, len(calls)))
    for row, column in np.ndindex(taken_s.shape):
        began_s = time.perf_counter()
        calls[column]()
        taken_s[row, column] = time.perf_counter() - began_s
    return np.median(taken_s, axis=0)


def starting(folder):
    command, process = shutil.which("labctl", path=Path(sys.executable).parent), partial(subprocess.run, check=True)
    lines = [[sys.executable, "-c", "import colour"], [command, "--help"], [command, "-C", folder, "status"]]
    theirs_s, *ours = medians_s([partial(process, line, capture_output=True) for line in lines], STARTS)
    for work, ours_s in zip(["labctl --help", "labctl status, with a daemon"], ours, strict=True):
        ratio = ours_s / theirs_s
        report(work, f"{ours_s:.2f} s", f"import colour {theirs_s:.2f} s", f"{ratio:.2f}", "at most 0.3", ratio <= 0.3)


def setting(client, work, target):
    drives, address = iter(np.random.default_rng().integers(0, 25, (REQUESTS + 1, 14)).tolist()), client.address()
    client.set_drives(next(drives))
    headers = {"Authorization": f"Bearer {address.token}"}
    with httpx.Client(base_url=address.url, headers=headers, trust_env=False) as http:
        calls = [lambda: client.set_drives(next(drives)), partial(http.get, "/status")]
        ours_ms, empty_ms = 1000 * medians_s(calls, REQUESTS)
    ratio = ours_ms / empty_ms
    theirs = f"empty request {empty_ms:.2f} ms"
    report(
        work,
        f"{ours_ms:.2f} ms",
        theirs,
        f"{ratio:.2f}",
        "at most 2" if target else "for comparison",
        ratio <= 2 or not target,
    )
    client.stop()


def run():
    with tempfile.TemporaryDirectory() as scratch:
        create(folder := Path(scratch) / "study", "fidelity", settle_s=0)
        with labctl.connect(folder) as client:
            client.wait(client.start("calibrate"))
            starting(folder)
            setting(client, "Set a simulated cube through the client", target=True)
            client.start("manual")
            setting(client, "  in real time, each change synced to disk", target=False)
            client.shutdown()
