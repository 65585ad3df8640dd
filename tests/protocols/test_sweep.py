import asyncio
import csv
import itertools
from pathlib import Path

import h5py
import numpy as np
import psutil
import pytest

import labctl
from labctl.errors import InputError, LabError
from tests.support.colour_science import assert_meets, by_colour_science, lux_by_colour_science
from tests.support.commands import labctl_json
from tests.support.lab import attend, do_jobs, is_dark, open_lab, real_rig
from tests.support.odd_lamps import ODD_LAMPS, OddLamp
from tests.support.studies import edit, set_keys, sweep_study
from tests.support.waiting import wait_for


def swept(folder, **options):
    result = do_jobs(folder, "sweep", options=options)
    return result, labctl.load(result["hdf5"]).tables["sweep"]


@pytest.mark.thorough
def test_the_template_sweeps_ramps_from_the_command_line(tmp_path, folder):
    labctl_json(tmp_path, "init", folder, "--template", "sweep")
    assert list(labctl_json(folder, "check")["instruments"]) == ["test", "meter"]
    result = labctl_json(folder, "sweep")
    run = labctl.load(result["hdf5"])
    table = run.tables["sweep"]
    assert (result["points"], run.attrs["simulated"], run.attrs["outcome"]) == (14 * 8, True, "done")
    assert table["drives"][:9, :2].tolist() == [*([round(1023 * n / 8), 0] for n in range(1, 9)), [0, 128]]
    assert table["lux"] == pytest.approx([lux_by_colour_science(each) for each in table["irradiance"]], rel=0.002)
    assert table["irradiance"] == pytest.approx(table["raw"] * np.pi / 0.98)
    assert table["cct_k"][7] == pytest.approx(by_colour_science(table["irradiance"][7]).CCT, abs=1)
    assert np.isnan(table["rf"][8 * 6 + 7])  # a green channel alone
    assert "coloured" in table["undefined"][8 * 6 + 7]
    with Path(result["table"]).open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["lux"]) for row in rows] == pytest.approx(table["lux"], rel=1e-6)
    assert {row["simulated"] for row in rows} == {"TRUE"}
    with h5py.File(result["hdf5"]) as file:
        assert all(dataset.attrs["description"] for dataset in file["sweep"].values())
    assert Path(labctl_json(folder, "report")["report"]).read_text(encoding="utf-8").count("data:image/png") == 1


def test_each_reading_is_of_its_own_drives(folder):
    odd = OddLamp(channels=4, max_drive=255)
    ideal = dict.fromkeys(["unit_spread", "drift", "warm_up_loss", "non_additivity", "room_lux"], 0)
    set_keys(sweep_study(folder, odd) / "rig.toml", **ideal)
    set_keys(folder / "study.toml", repeats=2, others=7, count=30, settle_s=20)
    (folder / "list.csv").write_text("Name;Drive 1;Drive 2;Drive 3;Drive 4\nfirst;10;20;30;40\n+second;255;0;0;0\n")
    tables = {kind: swept(folder, kind=kind)[1] for kind in ("drives", "random")}
    tables["list"] = swept(folder, file="list.csv")[1]
    for table in tables.values():
        for drives, spectrum in zip(table["drives"], table["irradiance"], strict=True):
            assert spectrum == pytest.approx(odd.light(drives), abs=0.01 * spectrum.max())
        assert table["repeat"].tolist() == [0, 1] * (len(table["repeat"]) // 2)
        assert (np.diff(table["time_s"])[1::2] > 20).all()
    grid = [[first, 7, third, 7] for first, third in itertools.product([0, 50, 100, 200], repeat=2)]
    assert tables["drives"]["drives"][::2].tolist() == grid
    assert len({*map(tuple, tables["random"]["drives"])}) == 30
    assert tables["random"]["drives"].max() <= 128
    assert tables["list"]["name"].tolist() == ["first", "first", "+second", "+second"]


def test_one_light_over_time_keeps_its_interval_and_shows_the_warm_up(folder):
    _, table = swept(sweep_study(folder), kind="time")
    assert table["time_s"] - table["time_s"][0] == pytest.approx(np.arange(121) * 30, abs=1)
    loss = table["lux"][0] - table["lux"][-20:].mean()
    assert (table["lux"][10] - table["lux"][-20:].mean()) / loss == pytest.approx(np.exp(-1), abs=0.15)


@pytest.mark.parametrize("name", ODD_LAMPS)
@pytest.mark.thorough
def test_odd_lamps_are_calibrated_and_tuned_to_a_grid_of_targets(folder, name):
    edit(sweep_study(folder, ODD_LAMPS[name]) / "study.toml", "[2700, 4000, 6500]", "[2700, 5000]")

    async def main():
        async with open_lab(folder) as lab:
            await lab.do("calibrate")
            look, truths = lab.bench.look, {}

            def spy(cabinet):
                truths[lab.bench.scene.lamps[cabinet].state.drives] = look(cabinet)
                return look(cabinet)

            lab.bench.look = spy
            return await lab.do("sweep", options={"kind": "targets"}), truths

    result, truths = asyncio.run(main())
    assert (result["points"], result["failures"], result["unreachable"]) == (8, [], [])
    table = labctl.load(result["hdf5"]).tables["sweep"]
    for row, drives in enumerate(table["drives"].tolist()):
        assert_meets(
            truths[tuple(drives)], **{key: table[f"target_{key}"][row] for key in ("cct_k", "lux", "rf", "rg")}
        )


def test_a_target_that_is_not_met_is_never_stored_as_met(folder):
    (sweep_study(folder) / "targets.csv").write_text("name,cct_k,lux,rf,rg\nfar,3000,50,95,125\ngreen,3000,50,70,120")

    async def main():
        async with open_lab(folder) as lab:
            await lab.do("calibrate")
            lab.bench.scene.lamps["test"]._gains[[5, 6]] = 0
            lab.bench.scene.lamps["test"]._cold_channels.cache_clear()
            return await lab.do("sweep", options={"file": "targets.csv"})

    result = asyncio.run(main())
    assert [each.partition(":")[0] for each in result["unreachable"] + result["failures"]] == ["far", "green"]
    assert all(labctl.load(result["hdf5"]).tables["sweep"]["problem"])


def test_a_saved_design_keeps_its_warning_in_a_sweep(folder):
    do_jobs(sweep_study(folder), "calibrate")
    (folder / "targets.csv").write_text("name,cct_k,lux,rf,rg\n+far,3000,50,95,125\nnear,3000,50,90,100")
    labctl_json(folder, "design", "--targets", folder / "targets.csv", "--save", folder / "lights.csv")
    result, table = swept(folder, file="lights.csv")
    assert (table["name"].tolist(), (table["problem"] != "").tolist()) == (["+far", "near"], [True, False])
    assert len(result["unreachable"]) == 1


@pytest.mark.thorough
def test_stray_readings_do_not_fail_targets(folder):
    set_keys(sweep_study(folder) / "rig.toml", meter_glitches=0.05)
    do_jobs(folder, "calibrate")
    assert [swept(folder, kind="targets")[0]["failures"] for _ in range(3)] == [[]] * 3


def test_a_slow_meter_does_not_stretch_a_sweep_over_time(folder):
    set_keys(sweep_study(folder) / "study.toml", duration_s=60, interval_s=0.1, drives=[1] * 14)
    result, table = swept(folder, kind="time")
    assert np.ptp(table["time_s"]) == pytest.approx(55, abs=10)
    assert result["late"] + 1 == result["readings"] == len(table["time_s"])


def test_a_sweep_that_is_stopped_while_it_designs_is_the_one_resumed(folder):
    async def main():
        async with open_lab(sweep_study(folder)) as lab:
            await lab.do("calibrate")
            async for event in lab.follow("sweep", options={"kind": "targets"}):
                if event["type"] == "sweep_planned" and not event["drives"]:
                    await lab.stop()
            assert event["outcome"] == "stopped"
            return await lab.do("sweep", options={"resume": True})

    result = asyncio.run(main())
    assert (result["kind"], result["readings"], result["failures"]) == ("targets", 12, [])


@pytest.mark.thorough
def test_a_sweep_survives_a_killed_daemon_and_a_stop(folder):
    set_keys(sweep_study(folder) / "study.toml", kind="random", count=150, repeats=2, settle_s=0.01)
    heard = []

    def listen(client, run, until):
        for event in attend(client, bench, run):
            if event["type"] == "sweep_reading":
                heard.append(event)
                if len(heard) == until:
                    return

    with real_rig(folder) as bench, labctl.connect(folder) as client:
        run = client.start("sweep")
        listen(client, run, 41)
        psutil.Process(client.status()["pid"]).kill()
        wait_for(lambda: client.status()["state"] == "stopped")
        with pytest.raises(LabError, match="broke off"):
            client.wait(run)
        assert labctl.load(folder / "runs" / run).attrs["outcome"] == "unfinished"

        set_keys(folder / "study.toml", count=5, seed=2)  # the plan is the journal's
        assert client.start("sweep", resume=True) == run
        listen(client, run, 100)
        client.stop()
        set_keys(folder / "rig.toml", tile_radiance_factor=0.9)
        with pytest.raises(InputError, match="rig has changed"):
            client.start("sweep", resume=True)
        set_keys(folder / "rig.toml", tile_radiance_factor=0.98)
        result = client.result_of(list(attend(client, bench, client.start("sweep", resume=True)))[-1])
        assert is_dark(bench)
        with pytest.raises(InputError, match="No sweep is unfinished"):
            client.start("sweep", resume=True)

    stored = labctl.load(result["hdf5"])
    table = stored.tables["sweep"]
    assert (result["resumed"], stored.attrs["outcome"], stored.attrs["simulated"]) == (2, "done", False)
    assert (2 * table["point"] + table["repeat"]).tolist() == list(range(300))
    assert set(table["segment"]) == {0, 1, 2}
    assert (np.diff(table["time_s"]) > 0).all()
    for event in heard:
        assert table["raw"][2 * event["point"] + event["repeat"]].tolist() == event["values"]


def test_progress_gives_the_time_left(folder):
    set_keys(sweep_study(folder) / "study.toml", kind="time", duration_s=1000, interval_s=10)
    with labctl.connect(folder) as client:
        events = list(client.events(client.start("sweep", speed=500)))
    end_s = [event for event in events if event["type"] == "sweep_reading"][-1]["time_s"]
    told = [event for event in events if event["type"] == "progress" and event["remaining_s"]]
    assert len(told) > 2
    assert told[-1]["time_s"] + told[-1]["remaining_s"] == pytest.approx(end_s, rel=0.15)


@pytest.mark.parametrize(
    ("keys", "options", "cause"),
    [
        ({"channels": [15]}, {}, "names channel 15, and the lamp has 14"),
        ({"others": 2000}, {"kind": "drives"}, "drive of 2000"),
        ({"count": 10**9}, {"kind": "random"}, "limits are 250,000"),
        ({"drives": [1, 2]}, {"kind": "time"}, "each of 14 channels"),
        ({}, {"kind": "targets"}, "no calibration yet"),
        ({}, {"kind": "list"}, "Name the list"),
        ({}, {"kind": "spiral"}, "should be 'ramps'"),
        ({}, {"file": "short.csv"}, "drive_1 to drive_14"),
        ({}, {"file": "fraction.csv"}, "line 2: drive_1 is 0.5"),
        ({}, {"colour": "red"}, "unknown key 'colour'"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_light(folder, keys, options, cause):
    set_keys(sweep_study(folder) / "study.toml", **keys)
    (folder / "short.csv").write_text("drive_1,drive_2\n1,2")
    (folder / "fraction.csv").write_text(",".join(f"drive_{n}" for n in range(1, 15)) + "\n0.5" + ",0" * 13)
    with pytest.raises(InputError, match=cause):
        swept(folder, **options)
    assert not (folder / "runs").exists()
