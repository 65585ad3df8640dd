"""One daemon for 1,000 simulated hours of sessions and sweeps, with faults, passing clients and broker restarts."""

import hashlib
import itertools
import json
import os
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import h5py
import numpy as np
import psutil
from harness import HERE, report

import labctl
from labctl.errors import LabError
from labctl.study.folder import create

sys.path.append(str(HERE.parent))
from tests.support.brokers import Broker

HOURS = float(os.environ.get("LABCTL_SOAK_HOURS", 1000))
JOBS_A_BROKER = 12
FAULTS = {
    "meter": (4e-4, ["silence", "late", "torn", "noise", "saturation", "too_dark", "unplug"]),
    "test": (1e-4, ["silence", "late", "torn", "corrupt", "noise", "unplug"]),
    "reference": (1e-4, ["silence", "late", "torn", "corrupt", "noise", "unplug"]),
}
"""Each kind's share of the instrument's requests."""


def prepare(folder, client, broker):
    profile = folder / "profiles" / "simulated-meter.toml"  # whose silences take real time
    profile.write_text(profile.read_text().replace("timeout_s = 30", "timeout_s = 2"))
    for job in ("calibrate", "design", "tune"):
        client.wait(client.start(job))
    with (folder / "study.toml").open("a") as study:
        study.write('\n[sweep]\nkind = "time"\ntime = { duration_s = 14400, interval_s = 120 }\n')
    with (folder / "rig.toml").open("a") as rig:
        for name, (share, kinds) in FAULTS.items():
            for kind in kinds:
                rig.write(
                    f'\n[[simulator.faults]]\ninstrument = "{name}"\nkind = "{kind}"\nshare = {share}\nduration_s = 1\n'
                )
        rig.write(f'\n[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n')


def come_and_go(folder, is_over, visits):
    """Each hears a few events, or none, and hangs up."""
    while not is_over.wait(0.1):
        with (
            suppress(LabError),
            labctl.connect(folder) as client,
            closing(client.events(client.status()["run"])) as events,
        ):
            visits.append(sum(1 for _ in itertools.islice(events, random.randrange(50))))


def digest(event):
    return hashlib.blake2b(json.dumps(event, sort_keys=True).encode(), digest_size=8).digest()


def begin(client, job, **options):
    """A fault may befall connecting, too."""
    for _ in range(3):
        with suppress(LabError):
            return client.start(job, **options)
        time.sleep(1)
    return client.start(job, **options)


def see_through(client, heard, counts, job, **options):
    """Resume it after each failure, as an operator would. Returns its hours."""
    run, lab_s = begin(client, job, **options), 0
    while True:
        times_s = []
        for event in client.events(run):
            counts[event["type"]] += 1
            times_s.append(event["time_s"])
            heard.setdefault(run, []).append("point" if event["type"] == "sweep_reading" else digest(event))
        lab_s += times_s[-1] - times_s[0]
        if event["outcome"] == "done":
            return lab_s / 3600
        counts["failed"] += 1
        if "labctl tune" in event["message"]:
            see_through(client, heard, counts, "tune")
        run = begin(client, job, **options, **{"resume": True} if job != "tune" else {})


def lost(folder, heard):
    missing = 0
    for run, digests in heard.items():
        with h5py.File(folder / "runs" / run / "run.h5") as file:
            stored = Counter(digest(json.loads(line)) for line in file["events_jsonl"][()].tobytes().splitlines())
            stored["point"] = len(file["sweep/point"]) if "sweep" in file else 0
        missing += (Counter(digests) - stored).total()
    return missing


def run():
    heard, counts, visits, loads, hours, is_over = {}, Counter(), [], [], 0, threading.Event()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as brokers:
        create(folder := Path(scratch) / "study", "fidelity")
        broker = Broker(Path(scratch) / "broker")
        with labctl.connect(folder) as client:
            prepare(folder, client, broker)
            daemon = psutil.Process(client.status()["pid"])
            (crowd := threading.Thread(target=come_and_go, args=[folder, is_over, visits])).start()
            try:
                while hours < HOURS:
                    if len(loads) % JOBS_A_BROKER == 0:
                        brokers.enter_context(broker)
                    elif len(loads) % JOBS_A_BROKER == JOBS_A_BROKER - 2:
                        brokers.close()
                    options = {"observer": f"S{len(loads)}", "simulate": True} if len(loads) % 2 else {}
                    hours += see_through(client, heard, counts, "run" if options else "sweep", **options)
                    handles = daemon.num_handles() if os.name == "nt" else daemon.num_fds()
                    loads.append((daemon.memory_info().rss / 1e6, daemon.num_threads(), handles))
                    print(f"{hours:.0f} h: {loads[-1]}", end="\r", file=sys.stderr)
                assert client.status()["pid"] == daemon.pid
            finally:
                is_over.set()
                crowd.join()
                client.shutdown()
        missing = lost(folder, heard)
    print(
        f"{len(loads)} jobs, {counts['failed']} failures, {counts['gap']} gaps, {len(visits)} passing clients",
        file=sys.stderr,
    )
    fifths = [np.median(each, axis=0) for each in np.array_split(np.array(loads), 5)]
    for name, early, late in zip(("memory, MB", "threads", "open files"), fifths[1], fifths[-1], strict=True):
        about = f"Soak of {hours:.0f} h: the daemon's {name}", f"last fifth {late:.0f}", f"second fifth {early:.0f}"
        report(*about, f"{late / early:.2f}", "flat, within 10%", late <= 1.1 * early)
    total = sum(map(len, heard.values()))
    report("Soak: events heard and not in HDF5", f"{missing} of {total:,}", "", "", "0", not missing)
