"""Whole jobs on each instrument, instruments that go missing, and the commands that set them up."""

import asyncio
import json
import re
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pytest

import labctl
from labctl.errors import InputError, LabError
from labctl.light import white
from labctl.study.folder import create, read_rig
from labctl_simulators.observers import SimulatedRater
from labctl_simulators.settings import BenchSettings
from tests.support import rigs
from tests.support.commands import labctl as run_labctl
from tests.support.commands import labctl_json
from tests.support.lab import do_jobs, open_lab, play
from tests.support.paths import ROOT
from tests.support.studies import edit, make_brief, set_keys, sweep_study, tuning_of, write_rig

I5 = rigs.spectrophotometer("Color i5", timeout_s=0.5)


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("labctl_drivers.dmx.FRAME_S", 0.0005)
    monkeypatch.setattr("labctl.job.reconnect.POLL_S", 0.05)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("lamp", "meter", "link"),
    [
        ("cubes on one port", "PR-670", None),
        ("enttec", "specbos 1211", None),
        ("art-net", "binary profile", None),
        ("8-bit art-net", "specbos 1201", None),
        ("bridged cube", "bridged meter", None),
        ("cube", "folder", None),
        ("cube", "PR-655", "visa"),
    ],
)
def test_a_study_runs_on_each_lamp_and_meter(folder, lamp, meter, link):
    create(folder, "taster")
    tables = rigs.lamps(lamp) | rigs.meter(meter)
    for name in ("test", "reference", "meter") if link else ():
        tables[name] = tables[name] | {"link": link}
    write_rig(folder, **tables)
    set_keys(folder / "study.toml", per_cct=2, measured_check=True)
    edit(
        folder / "study.toml",
        "[session]",
        f"[calibrate]\nlevels = 6\n[tolerance]\ncct_k = {20 if '8' in lamp else 10}\n[session]",
    )

    async def main():
        async with open_lab(folder) as lab:
            assert not (await lab.do("calibrate", "design", "tune"))["failures"]
            seen = []

            def look(cabinet):
                seen.append(lab.bench.look(cabinet))
                return seen[-1]

            lab.bench.observer = lambda name: SimulatedRater(name, BenchSettings(), look)
            return await lab.do("run", observer="A", simulate=True), seen

    result, seen = asyncio.run(main())
    assert (result["trials"], result["drift"]) == (2, [])
    assert white.lux(np.array(seen)) == pytest.approx([50] * 6, rel=0.015)


def test_a_meter_that_is_unplugged_pauses_a_sweep_which_then_goes_on(folder):
    write_rig(sweep_study(folder), **rigs.meter("PR-655", timeout_s=0.2))

    async def main():
        async with open_lab(folder) as lab:
            faults, expose, readings = (
                lab.bench.faults["meter"],
                lab.bench.faults["meter"].device._expose,
                iter(range(999)),
            )

            async def expose_until_unplugged():
                if next(readings) == 120:
                    faults.add("unplug", 1000)
                return await expose()

            faults.device._expose = expose_until_unplugged
            async for event in lab.follow("sweep"):
                if event["type"] == "instrument_lost" and faults.is_unplugged:
                    await asyncio.sleep(0.05)
                    status = lab.status()
                    assert (status["state"], status["instruments"]["meter"]["ok"]) == ("paused", False)
                    assert "Check" in status["trouble"]
                    faults.replug()
            return event

    assert asyncio.run(main())["result"]["readings"] == 14 * 8
    tables = labctl.load(folder)[-1].tables
    assert "meter on" in tables["gaps"]["cause"][0]
    assert (np.diff(tables["sweep"]["power_w_m2"].reshape(14, 8)) > 0).all()


def test_a_lamp_lost_during_a_trial_voids_its_rating_and_shows_no_trial_until_it_is_back(tuned):
    make_brief(tuned, rest_s=1, view_s=1, rate_s=30)
    set_keys(tuned / "profiles" / "simulated-cube.toml", timeout_s=0.2)
    white_drives = next(
        each.drives for each in tuning_of(tuned).lights if (each.cabinet, each.name) == ("reference", "D65")
    )
    story = []

    async def on_event(lab, event):
        faults = lab.bench.faults["test"]
        if event.get("phase") == "rate":
            story.append(event["trial"])
            if event["trial"] == 3:
                faults.unplug()
            await (lab.stop() if event["trial"] == 4 else lab.answer(event["trial"], 5))
        elif event["type"] == "instrument_lost" and faults.is_unplugged:
            while lab.bench.scene.lamps["reference"].state.drives != white_drives:
                await asyncio.sleep(0.02)
            faults.replug()
        elif event["type"] in ("prompt", "voided") and story:
            story.append(event.get("text", "voided")[:30])

    play(tuned, on_event)
    assert story == [1, 2, 3, "voided", "PAUSED. A lamp was lost, and i", "1 rating is IN DOUBT, since a ", 33, 4]
    phases = labctl.load(tuned)[-1].tables["phases"]
    assert phases["phase"][phases["trial"] == 4].tolist() == ["rest", "rest", "view", "rate"]


@pytest.mark.parametrize("way", ["stopped in the outage", "stopped in the trial", "healed unseen", "last trial"])
@pytest.mark.thorough
def test_a_rating_made_under_a_dead_lamp_is_asked_again(tuned, way):
    make_brief(tuned, rest_s=1, view_s=1, rate_s=15)
    set_keys(tuned / "profiles" / "simulated-cube.toml", timeout_s=0.2)
    trial = 32 if way == "last trial" else 3

    async def on_event(lab, event):
        faults = lab.bench.faults["test"]
        if event.get("phase") == "rate":
            if event["trial"] == trial:
                faults.unplug(0 if way == "healed unseen" else 1000)
                if way == "healed unseen":
                    for task in list(lab.bench._servers._tasks):
                        task.cancel()  # the connections go with the power
            with suppress(InputError):  # too late, on a busy machine
                await lab.answer(event["trial"], 5)
            if event["trial"] == (trial if way == "stopped in the trial" else 4) and way != "last trial":
                with suppress(LabError):
                    await lab.stop()
        elif event["type"] == "instrument_lost" and way == "last trial":
            faults.replug()
        elif event["type"] == "instrument_lost":
            with suppress(LabError):
                await lab.stop()

    play(tuned, on_event)
    if way.startswith("stopped"):
        play(tuned, on_event, options={"resume": True})
    trials = labctl.load(tuned)[-1].tables["trials"]
    assert trials["trial"][trials["voided"]].tolist() == [trial]
    assert trials["again_of"][trials["trial"].tolist().index(trial) + 1] == trial


@pytest.mark.parametrize("kind", ["cube", "art-net"])
def test_a_reading_during_which_the_lamp_died_is_taken_again(folder, kind):
    write_rig(sweep_study(folder), test=rigs.lamps(kind, timeout_s=0.1)["test"])

    async def main():
        async with open_lab(folder) as lab:
            meter, readings = lab.bench.faults["meter"].device, iter(range(9999))
            expose = meter._expose

            async def cut_the_power_and_expose():
                if next(readings) == 121:
                    lab.bench.faults["test"].unplug(1.5)
                return await expose()

            meter._expose = cut_the_power_and_expose
            await lab.do("sweep")

    asyncio.run(main())
    tables = labctl.load(folder)[-1].tables
    assert (np.diff(tables["sweep"]["power_w_m2"].reshape(14, 8)) > 0).all()
    assert len(tables["gaps"]["cause"]) == 1


@pytest.mark.parametrize("kind", ["art-net", "cube"])
def test_a_lamp_that_stops_following_is_seen_by_the_meter_whatever_it_replies(folder, kind):
    write_rig(sweep_study(folder), test=rigs.lamps(kind)["test"])

    async def main():
        async with open_lab(folder) as lab:
            lamp, expose, readings = (
                lab.bench.scene.lamps["test"],
                lab.bench.faults["meter"].device._expose,
                iter(range(9999)),
            )

            async def expose_and_pull_the_cable():
                reading = await expose()
                if next(readings) == 120:
                    lamp.set = lambda *_: None
                return reading

            lab.bench.faults["meter"].device._expose = expose_and_pull_the_cable
            async for event in lab.follow("sweep"):
                if event["type"] == "instrument_lost":
                    assert "the meter sees no change" in event["text"]
                    del lamp.set

    asyncio.run(main())
    tables = labctl.load(folder)[-1].tables
    power = tables["sweep"]["power_w_m2"].reshape(14, 8)
    assert len(tables["gaps"]["cause"]) == 1
    assert (power[:, 1:] > 1.02 * power[:, :-1]).all()


def test_a_session_on_lamps_that_give_no_reply_needs_its_measured_check(study):
    set_keys(write_rig(study, **rigs.lamps("enttec")) / "study.toml", measured_check=False)
    assert "LOOK that it is dark" in run_labctl(study, "off").stdout
    with pytest.raises(InputError, match="only the meter can show"):
        do_jobs(study, "run", observer="A", simulate=True)


def test_a_room_too_dark_for_the_meter_is_flagged_and_saturation_ends_the_job(folder):
    faults = [{"instrument": "meter", "kind": "saturation", "at": 60}]
    write_rig(sweep_study(folder), meter=rigs.meter("PR-655")["meter"], simulator={"room_lux": 0, "faults": faults})

    async def main():
        async with open_lab(folder) as lab:
            return await lab.finish("sweep")

    ended, readings = asyncio.run(main()), labctl.load(folder)[-1].tables["readings"]
    assert (ended["outcome"], ended["dark"], "too bright" in ended["message"]) == ("failed", True, True)
    assert readings["too_dark"].tolist()[:2] == [True, False]
    assert not readings["radiance"][0].any()


def prompts_of(folder, jobs):
    """Each job is its options, or something that happens before the next."""

    async def main():
        async with open_lab(folder) as lab:
            results = []
            for each in jobs:
                if callable(each):
                    each(lab)
                    continue
                events = [event async for event in lab.follow("samples", options=each)]
                results.append(([event["on_port"] for event in events if event["type"] == "prompt"], events[-1]))
            return results

    return asyncio.run(main())


def test_the_spectrophotometer_is_calibrated_when_due_and_each_reading_keeps_its_conditions(study, monkeypatch):
    write_rig(study, **I5)
    now_s, calibration = time.time, ["white", "black", "white tile"]

    def switch_off(lab):
        lab.bench.faults["spectrophotometer"].unplug(0)

    def next_day(lab):
        monkeypatch.setattr("labctl_protocols.samples.port.time.time", lambda: now_s() + 9 * 3600)

    one = {"names": ["b"]}
    results = prompts_of(study, jobs=[{"names": ["a", "b"]}, one, switch_off, one, next_day, one])
    assert [prompts for prompts, _ in results] == [[*calibration, "a", "b"], ["b"], *[[*calibration, "b"]] * 2]
    assert results[0][1]["result"]["samples"][1]["lab"] == pytest.approx(
        results[3][1]["result"]["samples"][0]["lab"], abs=0.2
    )
    samples = labctl.load(study)[0].tables["samples"]
    assert samples["name"].tolist() == ["white tile", "a", "b"]
    assert [samples[key][1] for key in ("specular", "aperture", "uv")] == ["SCI", "auto, lens rlav", "d65"]
    assert samples["reflectance"][0] == pytest.approx(0.9, abs=0.002)


def test_a_calibration_on_the_wrong_tile_is_caught(study):
    def forget_the_tile(lab):
        carry_out = lab.bench.carry_out
        lab.bench.on_port = "dark glaze"
        lab.bench.carry_out = lambda prompt: prompt.on_port == "white" or carry_out(prompt)

    ((_, ended),) = prompts_of(write_rig(study, **I5), jobs=[forget_the_tile, {"names": ["a"]}])
    assert (ended["outcome"], "white tile" in ended["message"]) == ("failed", True)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"test": rigs.lamps("art-net")["test"] | {"port": "2.255.255.255"}}, "no broadcast"),
        ({"test": rigs.lamps("enttec")["test"] | {"address": 500}}, "slots 1-512"),
        ({"test": rigs.lamps("cubes on one port")["test"] | {"profile": rigs.CUBE}}, "needs both `address`"),
        ({"test": rigs.lamps("cube")["test"] | {"port": "COM3"}}, "simulator's own invention"),
        ({"meter": rigs.meter("folder")["meter"] | {"unit": "W/m2/nm"}}, "gives irradiance, and .geometry."),
        (
            {"meter": {"driver": "src200s", "profile": rigs.METER | rigs.BINARY | {"too_dark": "02"}}},
            "could begin like",
        ),
        ({"meter": rigs.meter("PR-655")["meter"] | {"port": "usb:403"}}, "usb:0403:6001"),
        (
            {name: rigs.lamps("enttec")["test"] | {"port": "COM3"} for name in ("test", "reference")}
            | {"meter": rigs.meter("PR-655")["meter"] | {"port": "COM4"}},
            "addresses that do not overlap",
        ),
    ],
)
def test_a_rig_that_could_light_the_wrong_thing_is_refused(study, tables, message):
    with pytest.raises(InputError, match=message):
        read_rig(write_rig(study, **tables))


@pytest.mark.thorough
def test_an_owner_probes_one_real_port_records_it_and_cannot_take_a_simulator_for_real(study, tmp_path):
    write_rig(study, **rigs.meter("specbos 1211"), **I5)
    line = [sys.executable, "-m", "labctl", "-C", study, "simulate", "--json"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as simulator:
        try:
            ports, other = json.loads(simulator.stdout.readline())["ports"], tmp_path / "other"
            create(other, "fidelity")
            write_rig(other, meter={"driver": "specbos", "port": ports["meter"]})
            done = run_labctl(other, "probe", "meter")
            assert (done.returncode, "it is a simulator" in done.stderr) == (1, True)
            assert "-> 2a 49 44 4e 3f 0d" in done.stdout
            assert "*IDN?." in done.stdout
            write_rig(other, meter={"driver": "specbos", "port": f"simulator@{ports['meter']}"})
            probed = labctl_json(other, "probe", "meter", "--record", tmp_path / "t.jsonl")
            assert (probed["simulated"], "401 values of radiance" in probed["meaning"][0]) == (True, True)
        finally:
            simulator.kill()
    assert labctl_json(other, "replay", tmp_path / "t.jsonl") == {"calls": 2}
    assert "Is the cabinet empty" in run_labctl(study, "probe", "test", "--levels", "1," * 14).stderr
    traffic = labctl_json(study, "probe", "test", "--levels", "1," * 14, "--yes")["traffic"]
    assert [turn["hex"] for turn in traffic] == [f"53494d{'0001' * 14}0e", "06", f"53494d{'0000' * 14}00", "06"]
    assert isinstance(labctl_json(other, "ports"), list)


def test_a_labs_own_driver_installs_through_the_entry_point(study, tmp_path, monkeypatch):
    """The one that docs/drivers.md shows, with its test."""
    page = (ROOT / "docs" / "drivers.md").read_text(encoding="utf-8")
    driver, test = re.findall(r"(?s)```python\n(.*?)```", page)
    (site := tmp_path / "site" / "our_lamp-1.dist-info").mkdir(parents=True)
    (site / "METADATA").write_text("Name: our-lamp\nVersion: 1\n")
    (site / "entry_points.txt").write_text("[labctl.light_sources]\nour_lamp = our_lamp:PLUGIN\n")
    (site.parent / "our_lamp.py").write_text(driver, encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(site.parent))
    subprocess.run([sys.executable, "-c", f"{test}\ntest_the_contract()"], check=True)
    write_rig(study, test={"driver": "our_lamp", "port": str(tmp_path / "absent"), "channels": 3, "max_drive": 255})
    assert "test lamp: " in run_labctl(study, "probe", "test").stderr
