"""Running jobs in this process, or against instruments outside the daemon."""

import asyncio
import json
import threading
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from unittest import mock

import numpy as np

from labctl.daemon.lab import Lab
from labctl.daemon.worker import Worker
from labctl.job import Request
from labctl.records import amendments
from labctl.records.events import Prompt
from labctl.study.folder import read_rig
from labctl_simulators.bench import SimulatedBench
from tests.support.studies import set_keys


def play(folder, on_event, speed=100, **options):
    """A person's session, in which each prompt is confirmed unless `on_event` returns True. Returns its last event."""

    async def main():
        async with open_lab(folder) as lab:
            async for event in lab.follow("run", observer="A", speed=speed, **options):
                if not await on_event(lab, event) and event["type"] == "prompt":
                    await lab.operator.confirm(event["id"])
            return event

    return asyncio.run(main())


async def amend_in(lab, trial, reason, session="", **options):
    await lab.amend(partial(amendments.void_trial, trial=trial, reason=reason, **options), session)


def is_dark(bench):
    return not any(np.any(lamp.state.drives) for lamp in bench.scene.lamps.values())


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
        with mock.patch("labctl.daemon.lab.check_feasible"):  # it is slow, and has tests of its own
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
