import asyncio
import inspect
import math
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

import labctl
from labctl.client import Client
from labctl.client.aio import AsyncClient, connect_async
from labctl.errors import BusyError, InputError, LabError
from labctl.records.events import Prompt
from tests.support.colour_science import assert_meets
from tests.support.lab import is_dark, real_rig
from tests.support.paths import ROOT
from tests.support.studies import make_brief, small_study
from tests.support.waiting import wait_for

EXAMPLES = ROOT / "examples"


def test_a_script_sets_measures_and_tunes_and_cannot_undo_an_off(tuned, tmp_path):
    with labctl.connect(tuned) as lab, labctl.connect(tuned) as operator:
        for drives, message in [
            ([1023] * 14, "over the exhibit's max_lux"),
            ([0.5] * 14, "drives #1: .*fractional"),
            ([True] * 14, "should be a number"),
            ([math.nan] * 14, "finite"),
            (dict.fromkeys(range(14), 5), "one list"),
            ([object()] * 14, "cannot be sent"),
        ]:
            with pytest.raises(InputError, match=message):
                lab.set_drives(drives)
        assert lab.status()["state"] == "idle"

        assert lab.set_drives(np.full(14, 20.0), "reference").drives == (20,) * 14
        reading = lab.tune_light(cct_k=3000, lux=50, rf=90, chroma_shifts={1: -0.05})
        assert_meets(reading.irradiance, 3000, 50, rf=90)
        assert lab.status()["drives"] == {"test": list(reading.drives), "reference": [20] * 14}
        assert lab.measure().cct_k == pytest.approx(3000, abs=20)
        assert reading.simulated
        events = lab.events(reading.run)
        assert "warms up for 20 min" in next(event["text"] for event in events if event["type"] == "waiting")
        events.close()

        (spectrum := tmp_path / "wanted.csv").write_text("\n".join(f"{nm},1" for nm in range(380, 781, 5)))
        lab.set_light(match=spectrum, lux=30)
        assert (lab.measure().x, lab.measure().y) == pytest.approx((1 / 3, 1 / 3), abs=0.005)
        with pytest.raises(BusyError, match="manual is running"):
            operator.start("tune")
        assert operator.measure().run == reading.run  # it joins, and so ends nothing when it closes
        operator.close()
        assert lab.status()["state"] == "running"

        operator.off()
        with pytest.raises(LabError, match="has been ended"):
            lab.set_drives([5] * 14)
        assert lab.status()["state"] == "idle"
        lab.confirm_empty()
        lab.set_drives([0] * 7 + [900] + [0] * 6)
        assert math.isnan(lab.measure().cct_k)
        result = lab.wait(
            lab.start(
                "sweep", points=[{"match": "D65", "lux": 40}, {"cct_k": 2700, "lux": 20, "chroma_shifts": {1: -0.05}}]
            )
        )
    swept = labctl.load(result["hdf5"]).tables["sweep"]
    assert list(swept["lux"]) == pytest.approx([40, 20], rel=0.01)


@pytest.mark.thorough
def test_on_a_real_rig_prompts_are_asked_a_blind_meter_tunes_nothing_and_a_script_ends_dark(study, caplog):
    asked = []

    def operator(text):
        asked.append(text)
        bench.carry_out(Prompt(text="", meter_in="reference" if "reference cabinet" in text else "test"))

    def script():
        with labctl.connect(study) as lab:
            lab.wait(lab.start("calibrate"), on_prompt=operator)
            with pytest.raises(InputError, match=r"test lamp is dark.*does not see"):
                lab.tune_light(cct_k=3000, lux=50)  # the meter was left in the other cabinet
            assert is_dark(bench)
            assert_meets(lab.tune_light("reference", cct_k=4000, lux=50).irradiance, 4000, 50)
            assert not is_dark(bench)
            raise ZeroDivisionError

    with real_rig(study) as bench:
        with pytest.raises(ZeroDivisionError):
            script()
        assert is_dark(bench)
        assert "Take out every exhibit" in asked[0]

        async def unanswered():
            async with connect_async(study) as lab:
                waiting = asyncio.create_task(lab.wait(await lab.start("sweep")))
                await asyncio.to_thread(wait_for, lambda: "Take out every exhibit" in caplog.text)
                await lab.wait("0001-calibrate", on_prompt=pytest.fail)  # whose first prompt had the same ID
                await lab.confirm((await lab.status())["prompt"]["id"])
                await asyncio.to_thread(wait_for, lambda: "white tile" in caplog.text)
                await lab.confirm((await lab.status())["prompt"]["id"])
                await asyncio.to_thread(wait_for, lambda: not is_dark(bench))
                psutil.Process((await lab.status())["pid"]).kill()
                await waiting

        with pytest.raises(LabError, match="dark now"):
            asyncio.run(unanswered())
        assert is_dark(bench)


def test_asyncio_has_every_call_and_a_notebook_may_use_either_client(tuned):
    for_faces = {"result_of", "make_safe", "end_daemon"}
    for name in {name for name in vars(Client) if not name.startswith("_")} - for_faces - {"events"}:
        assert inspect.iscoroutinefunction(getattr(AsyncClient, name)), name

    async def cell():  # Jupyter runs each inside its loop
        with labctl.connect(make_brief(tuned)) as blocking:
            blocking.start("manual")
            assert blocking.set_drives([9] * 14).drives == (9,) * 14
        assert blocking.status()["state"] == "idle"
        blocking.close()
        async with connect_async(tuned) as lab:
            lights = await asyncio.gather(*(lab.set_drives([level] * 14) for level in range(10)))
            assert len({light.run for light in lights}) == 1
            late = asyncio.create_task(lab.set_light(match="D65", lux=50))
            await asyncio.sleep(0)
            await lab.off()
            await asyncio.gather(late, return_exceptions=True)
            assert (await lab.status())["state"] == "idle"
            orders = lab.set_drives([5] * 13), lab.set_drives([5] * 14, "reference")
            assert isinstance((await asyncio.gather(*orders, return_exceptions=True))[0], InputError)
            assert (await lab.status())["drives"]["reference"] == [5] * 14
            run = await lab.start("run", observer="A")
            began_s = time.monotonic()
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(lab.wait(run, on_prompt=lambda _: asyncio.sleep(0)), 1)
            assert time.monotonic() - began_s < 5
            await lab.stop()
            return [event async for event in lab.events(run)]

    events = asyncio.run(cell())
    assert [event["number"] for event in events] == list(range(1, len(events) + 1))
    assert "confirmed" in {event["type"] for event in events}


@pytest.mark.thorough
def test_the_examples_run(folder):
    def output(*arguments):
        done = subprocess.run(
            [sys.executable, "-X", "utf8", *arguments], capture_output=True, encoding="utf-8", cwd=folder
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    small_study(folder)
    assert output(EXAMPLES / "each_channel.py", folder).count(" nm, ") == 14
    cct_k = output(EXAMPLES / "tune_a_light.py", folder).split("tuned: ")[1].split()[0]
    assert int(cct_k) == pytest.approx(3000, abs=10)
    assert "point 2 is read" in output(EXAMPLES / "follow_a_sweep.py", folder)
    (folder / "test_lab_script.py").write_bytes((EXAMPLES / "test_lab_script.py").read_bytes())
    assert "1 passed" in output("-m", "pytest", "-W", "error", "--basetemp", "temporary", "test_lab_script.py")
