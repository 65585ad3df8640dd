import asyncio
import time

import numpy as np
import psutil
import pytest

import labctl
from labctl.errors import InputError
from labctl.job import Request
from labctl.job.manual_commands import ManualCommand
from labctl.records.revisions import Dose
from tests.support.commands import labctl_json
from tests.support.lab import attend, is_dark, open_lab, real_rig
from tests.support.studies import ledger_of, sweep_study
from tests.support.waiting import wait_for

FULL = (1023,) * 14


def by_hand(folder, steps, **options):
    async def main():
        async with open_lab(folder) as lab:
            await lab.start(Request(job="manual", **options))
            await steps(lab, lambda action, **fields: lab.run_manual_command(ManualCommand(action, **fields)))
            await lab.stop()
            assert is_dark(lab.bench)

    asyncio.run(main())
    return labctl.load(folder)[-1]


def test_manual_control_designs_and_measures_and_cannot_pass_the_ceiling(tuned):
    async def steps(lab, order):
        drives = (await order("design", cabinet="reference", target={"cct_k": 4000, "lux": 50}))["drives"]
        for action, fields, message in [
            ("set", {"drives": FULL}, "over the exhibit's max_lux of 75"),
            ("design", {"target": {"cct_k": 4000, "lux": 80}}, "over the exhibit's max_lux of 75"),
            ("design", {"target": {"cct_k": 4000, "lux": 73}}, "could give 7[67] lx"),
            ("set", {"drives": (2000,) * 14}, "0-1023"),
            ("design", {"target": {"cct_k": 40, "lux": 5}}, "cct_k"),
            ("fill", {"exhibit": "inc"}, "Did you mean 'ink'"),
        ]:
            with pytest.raises(InputError, match=message):
                await order(action, **fields)
        assert {name: lamp.state.drives for name, lamp in lab.bench.scene.lamps.items()}["reference"] == drives[
            "reference"
        ]
        measured = np.array((await order("measure", cabinet="reference"))["irradiance"])
        assert measured == pytest.approx(lab.bench.look("reference"), abs=0.01 * measured.max())
        assert labctl.metrics(np.arange(380, 781), measured).cct_k == pytest.approx(4000, abs=100)
        await order("fill", exhibit=None)
        await order("set", drives=FULL)
        await order("fill", exhibit="ink")
        assert is_dark(lab.bench)
        with pytest.raises(InputError, match="max_lux"):
            await order("set", drives=FULL)

    run = by_hand(tuned, steps, speed=20)
    assert (run.attrs["outcome"], run.tables["readings"]["cabinet"].tolist()) == ("done", ["reference"])


def test_a_lamp_with_no_calibration_needs_an_empty_cabinet(folder):
    async def steps(lab, order):
        with pytest.raises(InputError, match="confirmed empty"):
            await order("set", drives=(1,) * 14)
        with pytest.raises(InputError, match="second lamp"):
            await order("set", cabinet="reference", drives=(1,) * 14)
        await order("fill")
        await order("set", drives=FULL)
        assert not is_dark(lab.bench)

    assert by_hand(sweep_study(folder), steps).tables["switches"]["test_drives"].max() == 1023


def test_a_light_forgotten_on_an_exhibit_goes_dark_and_its_dose_is_counted(tuned, monkeypatch):
    monkeypatch.setattr("labctl_protocols.manual.IDLE_LIMIT_MIN", 12)

    async def steps(lab, order):
        await order("fill", exhibit="ink")
        await order("design", target={"cct_k": 3000, "lux": 50})
        while lab.status()["state"] != "idle":
            await asyncio.sleep(0.02)

    lit_s = np.diff(by_hand(tuned, steps, speed=1000).tables["switches"]["time_s"])[-1]
    assert lit_s >= 12 * 60
    dose = sum(dose.lux_hours["test"] for dose in ledger_of(tuned).entries(Dose) if dose.exhibit == "ink")
    assert dose == pytest.approx(49 * lit_s / 3600, rel=0.1)  # the room gives 1 lx of the 50


@pytest.mark.thorough
def test_off_needs_no_daemon_and_counts_the_light_that_a_crash_left_on(tuned):
    with real_rig(tuned) as bench, labctl.connect(tuned) as client:
        client.result_of([*attend(client, bench, client.start("calibrate"))][-1])
        client.start("manual")
        client.fill("ink")
        client.set_light(cct_k=3000, lux=50)
        lit_at_s = time.time()
        client.measure()
        psutil.Process(client.status()["pid"]).kill()
        wait_for(lambda: client.status()["state"] == "stopped")
        time.sleep(1.5)
        assert not is_dark(bench)
        assert labctl_json(tuned, "off")["dark"]
        lit_s = time.time() - lit_at_s
        assert is_dark(bench)
        assert client.status().items() >= {"pid": None, "state": "stopped", "left_lit": False}.items()
    doses = ledger_of(tuned).entries(Dose)
    assert doses[-1].is_estimate
    assert 0.5 < sum(dose.lux_hours["test"] for dose in doses) / (50 * lit_s / 3600) < 1.1
