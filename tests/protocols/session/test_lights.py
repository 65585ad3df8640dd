import asyncio
import json
import shutil

import h5py
import numpy as np
import pytest

import labctl
from labctl.clock import JumpingClock
from labctl.errors import InputError, LabError
from labctl.job.lamps import GuardedLamps
from labctl.records.events import Answer
from labctl.records.journal import Journal, as_rows
from labctl.records.revisions import Dose
from labctl.study.folder import read_rig
from labctl_protocols.session.timeline import Timeline
from tests.support.lab import do_jobs, is_dark, open_lab
from tests.support.studies import edit, ledger_of, set_keys, tuning_of

RUN_A = "runs/0004-simulated-session-A"


def test_plain_h5py_reads_a_run_that_describes_itself(rated):
    with h5py.File(rated / RUN_A / "run.h5") as file:
        assert file.attrs["simulated"]
        assert (file.attrs["format_version"], file.attrs["labctl_version"]) == (2, labctl.__version__)
        assert file["setup/study_toml"].asstr()[()] == (rated / "study.toml").read_bytes().decode()
        assert json.loads(file["setup/rig_json"][()])["meter"]["profile"]["simulated"]
        assert file["lights/test/irradiance"].attrs["unit"] == "W/(m2 nm)"
        assert file["trials/scored"][()].sum() == 28
        undescribed = []
        file.visititems(lambda n, o: undescribed.append(n) if isinstance(o, h5py.Dataset) and not o.attrs else None)
        assert not undescribed
        events = [json.loads(line) for line in file["events_jsonl"][()].tobytes().splitlines()]
        assert events[-1]["number"] == file.attrs["last_event"] == len(events)
        assert [e["rating"] for e in events if e["type"] == "answer"] == file["trials/rating"][()].tolist()


def test_every_phase_has_its_stated_light_and_time(rated):
    tables = labctl.load(rated / RUN_A).tables
    phases, switches, trials, schedule = (tables[name] for name in ("phases", "switches", "trials", "schedule"))

    def showing(time_s):
        """The names of both cabinets' lights, found from the drives that were sent."""
        row = np.searchsorted(switches["time_s"], time_s, side="right") - 1
        lights = {cabinet: tables[f"lights/{cabinet}"] for cabinet in ("test", "reference")}
        return [
            table["name"][(table["drives"] == switches[f"{cabinet}_drives"][row]).all(axis=1)][0]
            for cabinet, table in lights.items()
        ]

    assert not phases["late"].any()
    for phase, step, onset_s in zip(phases["phase"], phases["step"], phases["actual_s"], strict=True):
        condition = schedule["condition"][step]
        pair = [condition, condition.split("-")[0] + "-reference"]
        if phase in ("warm_up", "adaptation", "exhibit", "break"):
            assert showing(onset_s) == ["D65", "D65"] or schedule["duration_s"][step] == 0
        elif phase == "preview":
            assert showing(onset_s) == pair
        elif phase == "rest":
            during = switches["time_s"][(switches["time_s"] >= onset_s) & (switches["time_s"] < onset_s + 24.99)]
            assert during - onset_s == pytest.approx([1])
            assert showing(onset_s + 5) == pair
            assert phases["actual_s"][phases["step"] == step] - onset_s == pytest.approx([0, 5, 20])
            row = trials["step"] == step
            for cabinet, name in zip(("test", "reference"), pair, strict=True):
                assert trials[f"{cabinet}_measurement_id"][row] == [f"0003-simulated-tune/{cabinet}/{name}"]
    assert not switches["test_drives"][-1].any()
    assert not switches["reference_drives"][-1].any()


def test_observers_take_turns_in_the_latin_square_and_exhibits_collect_their_dose(rated):
    first, second = (run.tables["schedule"] for run in labctl.load(rated)[3:])
    assert first["exhibit"][first["kind"] == "exhibit"].tolist() == ["mixed", "cool", "ink", "warm"]
    assert second["exhibit"][second["kind"] == "exhibit"].tolist() == ["cool", "warm", "mixed", "ink"]
    lit_s = sum(schedule["duration_s"][schedule["exhibit"] == "warm"].sum() for schedule in (first, second))
    dose = sum(dose.lux_hours["test"] for dose in ledger_of(rated).entries(Dose) if dose.exhibit == "warm")
    assert dose == pytest.approx(50 * lit_s / 3600, rel=0.05)
    lights = labctl.load(rated)[3].tables["lights/test"]
    damage_w_m2 = dict(zip(lights["name"], lights["irradiance"] @ np.exp(-0.0115 * np.arange(80, 481)), strict=True))
    steps = [
        row
        for each in (first, second)
        for row in zip(each["exhibit"], each["condition"], each["duration_s"], strict=True)
    ]
    damage = sum(dose.damage_j_m2["test"] for dose in ledger_of(rated).entries(Dose) if dose.exhibit == "warm")
    assert damage == pytest.approx(sum(damage_w_m2[c or "D65"] * s for e, c, s in steps if e == "warm"), rel=0.15)


@pytest.mark.parametrize("damage", ["behind", "torn", "absent"])
def test_the_journal_outranks_the_hdf5_file(rated, damage):
    file = rated / RUN_A / "run.h5"
    expected = labctl.load(file).tables["trials"]["rating"].copy()
    if damage == "behind":
        with Journal(rated / RUN_A / "journal.sqlite") as journal:
            journal.append(as_rows([(0, Answer(trial=1, rating=4.25, response_s=1))]))
        expected[0] = 4.25
    elif damage == "torn":
        file.write_bytes(file.read_bytes()[:5000])
    else:
        file.unlink()
    assert labctl.load(rated)[3].tables["trials"]["rating"].tolist() == expected.tolist()


def test_an_hdf5_file_stands_alone(rated, tmp_path):
    assert labctl.load(shutil.copy(rated / RUN_A / "run.h5", tmp_path / "sent.h5")).attrs["observer"] == "A"


def test_the_ledger_names_no_observer(tuned):
    do_jobs(tuned, "run", observer="Zebedee", simulate=True)
    outside = [file for file in tuned.rglob("*") if file.is_file() and "Zebedee" not in str(file)]
    assert [file.name for file in outside if b"Zebedee" in file.read_bytes()] in ([], ["simulated-fit.json"])


def test_no_one_hears_of_an_event_before_it_is_in_the_journal(tuned):
    async def main():
        async with open_lab(tuned) as lab:
            async for event in lab.follow("run", observer="A", simulate=True):
                with Journal(tuned / RUN_A / "journal.sqlite") as journal:
                    assert journal.last_number() >= event["number"]
            assert event["type"] == "run_ended"

    asyncio.run(main())


def test_an_answer_belongs_to_one_window(tuned):
    set_keys(tuned / "rig.toml", warm_up_s=0)
    set_keys(
        tuned / "study.toml",
        measured_check=False,
        adaptation_s=0,
        preview_s=0,
        rest_s=0.3,
        switch_after_s=0,
        view_s=1,
        rate_s=1,
    )

    async def main():
        async with open_lab(tuned) as lab:

            async def refused(trial, rating, reason):
                with pytest.raises(InputError, match=reason):
                    await lab.answer(trial, rating)

            async for event in lab.follow("run", observer="A"):
                match event["type"], event.get("phase"), event.get("trial"):
                    case "prompt", _, _:
                        await lab.operator.confirm(event["id"])
                    case "phase", "view", 1:
                        await refused(1, 1, "not open")
                    case "phase", "rate", 1:
                        await refused(1, 11, "outside the scale")
                        await refused(2, 2, "not open")
                        await lab.answer(1, 7.5)
                        await lab.answer(1, 7.5)  # a client's retry
                        await refused(1, 3, "answered already")
                    case "phase", "rate", 2:
                        await refused(1, 4, "not open")
                        await lab.answer(1, 7.5)
                    case "phase", "rest", 3:
                        await lab.stop()
            assert (event["outcome"], event["dark"], is_dark(lab.bench)) == ("stopped", True, True)

    asyncio.run(main())
    np.testing.assert_equal(labctl.load(tuned / RUN_A).tables["trials"]["rating"], [7.5, np.nan])
    with Journal(tuned / RUN_A / "journal.sqlite") as journal:
        assert sum("answer_rejected" in line.json for line in journal.lines()) == 5
    # That was practice and one missed trial: nothing is frozen, and the observer may start again.
    assert not ledger_of(tuned).places(ledger_of(tuned).design())


@pytest.mark.parametrize("fault", ["bug", "full disk"])
def test_a_failing_job_ends_dark(tuned, monkeypatch, fault):
    append = Journal.append

    def fail(*_):
        raise ZeroDivisionError

    def fill_up(journal, events):
        if (events := list(events)) and is_full(events):
            raise LabError("disk full")
        append(journal, events)

    def is_full(events):
        return any(kind in ("answer", "run_ended") for _, kind, _ in events)

    if fault == "bug":
        monkeypatch.setattr("labctl_simulators.observers.SimulatedRater.respond", fail)
    else:
        monkeypatch.setattr(Journal, "append", fill_up)

    async def main():
        async with open_lab(tuned) as lab:
            await lab.finish("run", observer="A", simulate=True)
            assert ("ZeroDivisionError" if fault == "bug" else "disk full") in lab.status()["problem"]
            assert lab.bench.scene.lamps["test"].state.heat > 0.9
            assert is_dark(lab.bench)

    asyncio.run(main())


@pytest.mark.parametrize(
    ("changes", "observer", "message"),
    [
        ({}, "a", "Observer A has ratings"),
        ({}, "../x", "letters, digits"),
        ({"high": 7}, "C", r"\[scale\] in study.toml has changed"),
        ({"lux": 40}, "C", r"changed since design .* \(lux\). Run `labctl design`"),
        ({"lux_percent": 0.5}, "C", "Run `labctl tune`"),
    ],
)
def test_a_session_that_could_not_be_pooled_does_not_start(rated, changes, observer, message):
    set_keys(rated / "study.toml", **changes)
    with pytest.raises(InputError, match=message):
        do_jobs(rated, "run", observer=observer, simulate=True)
    assert len(list((rated / "runs").iterdir())) == 5


def test_exhibits_cannot_change_between_observers(rated):
    edit(rated / "study.toml", '"cool"', '"Cool"')
    with pytest.raises(InputError, match=r"exhibits.* has changed"):
        do_jobs(rated, "run", observer="C", simulate=True)


def test_a_changed_rig_makes_the_calibration_stale(tuned):
    set_keys(tuned / "rig.toml", tile_radiance_factor=0.9)
    with pytest.raises(InputError, match=r"rig has changed.*labctl calibrate"):
        do_jobs(tuned, "run", observer="A", simulate=True)


def test_no_light_passes_an_occupied_cabinets_ceiling(tuned):
    sent = []

    class Source:
        async def apply(self, drives):
            sent.append(drives)

    def apply(calibration, reference, ceiling_lux=75):
        sources = {"test": Source(), "reference": Source()}
        cabinets = GuardedLamps(sources, read_rig(tuned), calibration, ceiling_lux, JumpingClock())
        asyncio.run(cabinets.apply({"test": (0,) * 14, "reference": reference}))

    calibration = ledger_of(tuned).calibration()
    fifty_lux = next(light.drives for light in tuning_of(tuned).lights if light.cabinet == "reference")
    for arguments, message in [
        ((calibration, fifty_lux, 45), "over the exhibit's max_lux of 45"),
        ((None, (1,) * 14), "confirmed empty"),
        ((calibration, (1024,) + (0,) * 13, None), "0-1023"),
        ((calibration, (float("nan"),) * 14, None), "whole drives"),
    ]:
        with pytest.raises(LabError, match=message):
            apply(*arguments)
    assert not sent
    apply(calibration, fifty_lux)
    assert sent == [(0,) * 14, fifty_lux]


def test_jitter_does_not_add_up_and_a_late_phase_keeps_its_length():
    async def onsets(delays_s):
        clock = JumpingClock()
        timeline, phases = Timeline(clock), []
        for delay_s in delays_s:
            await clock.sleep_until(timeline.due_s + delay_s)
            phases.append(await timeline.next("view", 15, 0))
        return phases

    assert asyncio.run(onsets([0.01] * 1000))[-1].planned_s == 999 * 15
    phases = asyncio.run(onsets([0, 2, 0]))
    assert [(phase.actual_s, phase.late) for phase in phases] == [(0, False), (17, True), (32, False)]
