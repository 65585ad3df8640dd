"""What the benchmarks share: the reference data, the peers' environment, and the table of results."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
missed = []


def reference_file(name):
    if "LABCTL_REFERENCE_DATA" not in os.environ:
        sys.exit("Set LABCTL_REFERENCE_DATA to the folder that holds lamps/ and reference/.")
    return Path(os.environ["LABCTL_REFERENCE_DATA"]) / name


def peer(function, **arrays):
    """Call a function of peers.py in the environment that `make bench` builds."""
    python = HERE.parent / ".venv-peers" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder) / "arguments.npz", **arrays)
        done = subprocess.run([python, HERE / "peers.py", function, folder], capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        return json.loads((Path(folder) / "result.json").read_text())


def report(work, ours, theirs, ratio, target, is_met):
    print(f"{work:46} {ours:>22} {theirs:>26} {ratio:>8}  {'met   ' if is_met else 'MISSED'} {target}", flush=True)
    if not is_met:
        missed.append(work)
