"""Ways to drive labctl from a test: by command, in this process, and against instruments outside the daemon."""

import asyncio
import json
import re
import subprocess
import sys
import threading
import time
import tomllib
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from unittest import mock

import colour
import numpy as np

from labctl.daemon.lab import Lab
from labctl.daemon.worker import Worker
from labctl.job import Request
from labctl.records import amendments
from labctl.records.events import Prompt
from labctl.records.ledger import Ledger
from labctl.spectrum import GRID_NM
from labctl.study.folder import create, read_rig, read_setup
from labctl_simulators.bench import SimulatedBench


def labctl(folder, *arguments):
    command = [sys.executable, "-X", "utf8", "-m", "labctl", "-C", str(folder), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL, timeout=300)


def labctl_json(folder, *arguments):
    done = labctl(folder, *arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def set_keys(path, **values):
    """Set each key wherever the file has it, or add it to the file's last table."""
    text = path.read_text(encoding="utf-8")
    for key, value in values.items():
        line = f"{key} = {json.dumps(value)}"
        text, count = re.subn(rf"(?m)^{key} = .*$", lambda _, line=line: line, text)
        text += "" if count else f"\n{line}\n"
    path.write_text(text, encoding="utf-8")


def small_study(folder):
    """Six conditions, and one repeat for each of the four exhibits: 28 scored trials."""
    create(folder, "fidelity")
    edit(folder / "study.toml", "[2650, 3150, 3650, 4150]", "[2650, 4150]")
    set_keys(folder / "study.toml", per_cct=3, repeats=1, practice_trials=1, block_size=4, voice=False)
    return folder


def make_brief(folder, **session):
    """A session with no waiting but its trials."""
    set_keys(folder / "rig.toml", warm_up_s=0)
    waits = ("adaptation_s", "preview_s", "switch_after_s", "block_break_s", "exhibit_break_s")
    set_keys(folder / "study.toml", **dict.fromkeys(waits, 0) | {"measured_check": False} | session)
    return folder


def play(folder, on_event, speed=100, **options):
    """A person's session, in which each prompt is confirmed unless `on_event` returns True. Returns its last event."""

    async def main():
        async with open_lab(folder) as lab:
            async for event in lab.follow("run", observer="A", speed=speed, **options):
                if not await on_event(lab, event) and event["type"] == "prompt":
                    await lab.desk.confirm(event["id"])
            return event

    return asyncio.run(main())


async def amend_in(lab, trial, reason, session="", **options):
    await lab.amend(partial(amendments.amend, trial=trial, reason=reason, **options), session)


def sweep_study(folder, lamp=None):
    """One lamp and no observers. An OddLamp takes the place of the cube."""
    create(folder, "sweep")
    if lamp:
        lamp.write(folder / "lamp.csv", levels=129)
        set_keys(folder / "rig.toml", lamp_table="lamp.csv", channels=lamp.channels, max_drive=lamp.max_drive)
    return folder


def assert_meets(spectrum, cct_k, lux, duv=0, rf=None, rg=None):
    """The default tolerances, by colour-science."""
    theirs = by_colour_science(spectrum)
    assert abs(theirs.CCT - cct_k) <= 10
    assert abs(theirs.D_uv - duv) <= 0.0005
    assert abs(lux_by_colour_science(spectrum) / lux - 1) <= 0.01
    assert rf is None or abs(theirs.R_f - rf) <= 0.5
    assert rg is None or abs(theirs.R_g - rg) <= 0.5


def ledger_of(folder):
    return Ledger(read_setup(folder))


def tuning_of(folder):
    ledger = ledger_of(folder)
    return ledger.tuning(ledger.calibration(), ledger.design())


def by_colour_science(spectrum):
    return colour.quality.colour_fidelity_index_ANSIIESTM3018(colour.SpectralDistribution(spectrum, GRID_NM), True)


def lux_by_colour_science(spectrum):
    return colour.luminous_flux(colour.SpectralDistribution(spectrum, GRID_NM))


def is_dark(bench):
    return not any(np.any(lamp.state.drives) for lamp in bench.scene.lamps.values())


def wait_for(condition, within_s=60):
    deadline_s = time.monotonic() + within_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "timed out"
        time.sleep(0.01)
    return result


class OpenLab(Lab):
    """The daemon without its HTTP face, so that a test can reach the scene behind the instruments.

    All share one worker, and none refits, since starting those processes would take most of the suite's time.
    """

    shared_worker = Worker()

    def __init__(self, study):
        super().__init__(study)
        self._job_worker = self.shared_worker

    async def _refit(self):
        pass

    async def close(self):
        with mock.patch("labctl.daemon.lab.end_workers"):
            await super().close()

    @property
    def bench(self):
        return self._hardware.bench

    async def follow(self, job, **options):
        started = await self.start(Request(job=job, **options))
        async for lines in await self.events(started["run"], started["after"]):
            for line in lines:
                yield json.loads(line.json)

    async def finish(self, job, **options):
        """The job's last event."""
        return [event async for event in self.follow(job, **options)][-1]

    async def do(self, *jobs, **options):
        for job in jobs:
            ended = await self.finish(job, **options)
            assert ended["outcome"] == "done", ended["message"]
        return ended["result"]


@asynccontextmanager
async def open_lab(folder):
    lab = OpenLab(folder)
    try:
        await lab.check()
        yield lab
    finally:
        await lab.close()


def do_jobs(folder, *jobs, **options):
    async def main():
        async with open_lab(folder) as lab:
            return await lab.do(*jobs, **options)

    return asyncio.run(main())


@contextmanager
def real_rig(folder):
    """Point rig.toml at instruments outside the daemon. To labctl they are real, and they outlive its crash."""
    set_keys(folder / "rig.toml", warm_up_s=0, warm_up_loss=0)
    bench = SimulatedBench(read_rig(folder), folder / "outside")
    loop = asyncio.new_event_loop()
    ports = loop.run_until_complete(bench.start())
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    text = (folder / "rig.toml").read_text(encoding="utf-8")
    for name in read_rig(folder).instruments:
        text = text.replace('port = "simulator"', f'port = "{ports[name]["port"]}"', 1)
    (folder / "rig.toml").write_text(text, encoding="utf-8")
    for profile in (folder / "profiles").iterdir():
        set_keys(profile, simulated=False)
    set_keys(folder / "profiles" / "simulated-cube.toml", settle_s=0)
    try:
        with mock.patch("labctl_simulators.devices.invented.SIMULATED_MARK", "disguised"):
            yield bench
    finally:
        asyncio.run_coroutine_threadsafe(bench.close(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def attend(client, bench, run):
    """Follow a run as its operator, and pass its events on."""
    for event in client.events(run):
        if event["type"] == "prompt":
            bench.carry_out(Prompt(text="", meter_in=event["meter_in"]))
            client.confirm(event["id"])
        yield event


def toml_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml_value(each)}" for key, each in value.items()) + "}"
    return f"[{', '.join(map(toml_value, value))}]" if isinstance(value, list) else json.dumps(value)


def write_rig(folder, **tables):
    """Replace tables of rig.toml, with `test` and `reference` for the cabinets'. Ports default to the simulator."""
    rig = tomllib.loads((folder / "rig.toml").read_text(encoding="utf-8"))
    for name, table in tables.items():
        port = {"port": "simulator"} if isinstance(table, dict) and "driver" in table else None
        (rig["cabinets"] if name in ("test", "reference") else rig)[name] = port | table if port else table
    (folder / "rig.toml").write_text("".join(f"{k} = {toml_value(v)}\n" for k, v in rig.items()), encoding="utf-8")
    return folder
