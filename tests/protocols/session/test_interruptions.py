"""Misses, pauses, the operator's amendments and break-offs lose no rating, and ask for none twice."""

import asyncio
import json
import os
import random
import re
import shutil
import threading
from collections import Counter
from contextlib import suppress

import h5py
import numpy as np
import psutil
import pytest

import labctl
from labctl.analysis.study import fit_study
from labctl.errors import InputError, LabError
from labctl.records.events import Answer, Phase
from labctl.records.journal import Journal
from labctl.report.page import write_report
from labctl.spectrum import GRID_NM
from labctl.study.folder import read_setup
from tests.support.commands import labctl as run_labctl
from tests.support.commands import labctl_json
from tests.support.lab import amend_in, attend, do_jobs, is_dark, open_lab, play, real_rig
from tests.support.studies import ledger_of, make_brief, set_keys, tuning_of
from tests.support.waiting import wait_for

RUN_A = "runs/0004-simulated-session-A"
KILLS = int(os.environ.get("LABCTL_KILLS", "8"))


@pytest.fixture
def brief(tuned):
    return make_brief(tuned, rest_s=1, view_s=1, rate_s=20)


def stop_at(trial):
    return lambda folder, *observer, **options: break_off(
        folder, lambda event: (event.get("phase"), event.get("trial")) == ("rest", trial), *observer, **options
    )


def resumed(folder, **options):
    return do_jobs(folder, "run", **{"observer": "a", "simulate": True, "options": {"resume": True}} | options)


def test_a_missed_trial_comes_once_more_with_its_own_exhibit(brief):
    never = set()

    async def on_event(lab, event):
        if event["type"] == "requeued" and event["step"]["again_of"] == 4:
            never.add(event["step"]["trial"])
        if event.get("phase") == "rate" and event["trial"] not in {1, 3, 4, *never}:  # 1 is practice
            await lab.answer(event["trial"], 5)

    assert play(brief, on_event)["result"].items() >= {"trials": 27, "missed": 1}.items()
    trials = labctl.load(brief / RUN_A).tables["trials"]
    assert trials["trial"][:11].tolist() == [*range(1, 9), 33, 34, 9]
    assert trials["again_of"][trials["again_of"] > 0].tolist() == [3, 4]
    for name in ("condition", "exhibit", "kind"):
        assert trials[name][[8, 9]].tolist() == trials[name][[2, 3]].tolist()


def test_the_operator_repeats_voids_and_notes_and_the_originals_stay(brief):
    async def on_event(lab, event):
        if event.get("phase") == "rate":
            if event["trial"] == 4:
                await amend_in(lab, 2, "sneezed", repeat=True)
                await amend_in(lab, 3, "=wrong key", repeat=False)
                await lab.operator.note("门开了")
                for trial, repeat, cause in [(2, True, "already"), (3, False, "no answer"), (20, False, "not over")]:
                    with pytest.raises(InputError, match=cause):
                        await amend_in(lab, trial, "", repeat=repeat)
            if event["trial"] == 10:
                with pytest.raises(InputError, match="no longer in the cabinets"):
                    await amend_in(lab, 5, "", repeat=True)
            await lab.answer(event["trial"], event["trial"] / 4)

    assert play(brief, on_event)["result"].items() >= {"trials": 27, "missed": 1}.items()
    tables = labctl.load(brief / RUN_A).tables
    trials = tables["trials"]
    assert trials["trial"][:6].tolist() == [1, 2, 3, 4, 33, 5]
    assert trials["rating"][trials["voided"]].tolist() == [0.5, 0.75]
    assert (tables["voids"]["reason"].tolist(), tables["notes"]["text"].tolist()) == (
        ["sneezed", "=wrong key"],
        ["门开了"],
    )
    assert fit_study(read_setup(brief)).trials == 27


@pytest.mark.parametrize("cause", ["operator", "disk"])
def test_a_pause_shows_the_adaptation_light_and_the_trial_is_seen_whole(brief, monkeypatch, cause):
    set_keys(brief / "study.toml", view_s=30, readapt_after_s=20, adaptation_s=3)
    usage, prompts = shutil.disk_usage(brief), []
    white = next(light.drives for light in tuning_of(brief).lights if (light.cabinet, light.name) == ("test", "D65"))

    async def on_event(lab, event):
        if (event.get("phase"), event.get("trial")) == ("view", 3) and not prompts:
            if cause == "operator":
                lab.operator.pause()
            else:
                monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=5e6))
        elif event["type"] == "prompt" and (prompts or "PAUSED" in event["text"]):
            prompts.append(event["text"])
            if len(prompts) == 1:
                assert (lab.status()["state"], lab.bench.scene.lamps["test"].state.drives) == ("paused", white)
                await asyncio.sleep(0.3)
                monkeypatch.undo()
        elif event.get("phase") == "rate":
            await lab.answer(event["trial"], 5)
            if event["trial"] == 5:
                await lab.stop()

    play(brief, on_event)
    assert (cause in prompts[0], "grey card" in prompts[1], "'mixed'" in prompts[2]) == (True, True, True)
    tables = labctl.load(brief / RUN_A).tables
    phases, again = tables["phases"], 3 if cause == "operator" else 4
    assert tables["trials"]["trial"].tolist() == [1, 2, 3, 4, 5]
    assert tables["gaps"]["duration_s"] >= [30]
    assert phases["phase"].tolist().count("adaptation") == 2
    assert phases["phase"][phases["trial"] == again][-3:].tolist() == ["rest", "view", "rate"]
    assert np.diff(phases["planned_s"][phases["trial"] == again])[-1] >= 29.999


def test_a_failed_write_pauses_the_session_and_holds_the_answer_unacknowledged(brief, monkeypatch):
    append = Journal.append

    def refuse(*_):
        raise LabError("The disk is full.")

    async def on_event(lab, event):
        if event.get("phase") == "rate" and event["trial"] == 2:  # the first scored one, so the ledger is written too
            monkeypatch.setattr(Journal, "append", refuse)
            for _ in ("at first", "on a retry"):
                with pytest.raises(LabError, match="not on disk yet"):
                    await lab.answer(2, 6.5)
            for mended in (False, True):
                while lab.status()["state"] != "paused":
                    await asyncio.sleep(0.01)
                assert "The disk is full." in lab.status()["prompt"]["text"]
                if mended:
                    monkeypatch.setattr(Journal, "append", append)
                await lab.operator.go_on()
            await lab.answer(2, 6.5)
        elif event.get("phase") == "rate":
            await (lab.stop() if event["trial"] == 4 else lab.answer(event["trial"], 5))
        return "PAUSED" in event.get("text", "")

    assert play(brief, on_event)["outcome"] == "stopped"
    tables = labctl.load(brief / RUN_A).tables
    np.testing.assert_equal(tables["trials"]["rating"], [5, 6.5, 5, np.nan])
    assert tables["gaps"]["cause"].tolist() == ["The disk is full."] * 2
    assert len(ledger_of(brief).places(ledger_of(brief).design())) == 1


def test_a_repeat_asked_for_in_a_pause_comes_next_even_across_a_stop(brief):
    async def on_event(lab, event):
        if event.get("phase") == "rate":
            await lab.answer(event["trial"], 5)
            if event["trial"] == 8:  # the last of its exhibit
                lab.operator.pause()
            elif event["trial"] == 9:
                await lab.stop()
        elif "PAUSED" in event.get("text", ""):
            await amend_in(lab, 8, "", repeat=True)
            await lab.stop()
            return True
        return False

    play(brief, on_event)
    play(brief, on_event, options={"resume": True})
    assert labctl.load(brief / RUN_A).tables["trials"]["trial"][-3:].tolist() == [8, 33, 9]


def test_three_misses_in_a_row_pause_the_session(brief):
    async def on_event(lab, event):
        if event.get("phase") == "rate" and event["trial"] == 3:
            await lab.answer(3, 5)
        elif "3 trials in a row got no rating" in event.get("text", ""):
            await lab.stop()
            return True
        return False

    play(brief, on_event)
    assert labctl.load(brief / RUN_A).tables["trials"]["trial"].tolist() == [1, 2, 3, 4, 5, 6]


def test_an_answer_can_be_voided_after_its_session(rated):
    async def main():
        async with open_lab(rated) as lab:
            await amend_in(lab, 32, "talked", "a", repeat=False)
            await lab.note("tired by the end", RUN_A[5:])
            for trial, observer, cause in [(32, "A", "no answer"), (99, "A", "no trial"), (2, "Z", "no observer")]:
                with pytest.raises(InputError, match=cause):
                    await amend_in(lab, trial, "", observer, repeat=False)

    asyncio.run(main())
    with h5py.File(rated / RUN_A / "run.h5") as file:
        assert (file.attrs["outcome"], np.flatnonzero(file["trials/voided"]).tolist()) == ("done", [31])
        assert file["notes/text"].asstr()[0] == "tired by the end"
    assert fit_study(read_setup(rated)).trials == 2 * 28 - 1


@pytest.mark.thorough
def test_a_viewer_that_holds_the_hdf5_file_stops_no_session(tuned, monkeypatch):
    """As on Windows, where an open file cannot be replaced."""
    stop_at(6)(tuned)
    (tuned / RUN_A / "run.h5").unlink()
    (tuned / RUN_A / "run.h5" / "held").mkdir(parents=True)
    assert resumed(tuned, speed=1000)["trials"] == 28
    assert np.isfinite(labctl.load(tuned / RUN_A).tables["trials"]["rating"]).sum() == 32


def test_an_unusable_data_folder_is_reported_before_any_light(tuned):
    shutil.rmtree(tuned / "runs")
    (tuned / "runs").touch()
    done = run_labctl(tuned, "run", "--observer", "A", "--simulate")
    assert (done.returncode, "runs" in done.stderr, "Traceback" in done.stderr) == (1, True, False)


@pytest.mark.thorough
def test_a_stopped_session_goes_on_in_its_order_even_after_a_new_tuning(tuned):
    stop_at(6)(tuned)
    before = labctl.load(tuned / RUN_A).tables["trials"]["rating"]
    with pytest.raises(InputError, match="labctl resume"):
        do_jobs(tuned, "run", observer="a", simulate=True)
    with pytest.raises(InputError, match="Add --simulate"):
        resumed(tuned, simulate=False)
    set_keys(tuned / "study.toml", view_s=10)
    with pytest.raises(InputError, match=r"\[session\] in study.toml has changed.* restore view_s = 15"):
        resumed(tuned)
    set_keys(tuned / "study.toml", view_s=15, readapt_after_s=600)
    do_jobs(tuned, "tune")
    assert resumed(tuned).items() >= {"trials": 28, "missed": 0}.items()
    with pytest.raises(InputError, match="no unfinished session"):
        resumed(tuned)

    run = labctl.load(tuned / RUN_A)
    trials, schedule = run.tables["trials"], run.tables["schedule"]
    assert trials["condition"].tolist() == schedule["condition"][schedule["trial"] > 0].tolist()
    assert trials["rating"][:5].tolist() == before[:5].tolist()
    assert {each.partition("/")[0] for each in trials["test_measurement_id"]} == {
        "0003-simulated-tune",
        "0005-simulated-tune",
    }
    assert set(trials["test_measurement_id"]) <= set(run.tables["lights/test"]["measurement_id"])
    assert (run.attrs["outcome"], run.tables["gaps"]["cause"].tolist()) == ("done", ["break-off"])
    assert len(ledger_of(tuned).places(ledger_of(tuned).design())) == 1
    assert write_report(read_setup(tuned))[1].trials == 28


def test_a_days_gap_repeats_the_warm_up_and_the_adaptation(tuned, monkeypatch):
    stop_at(6)(tuned)
    monkeypatch.setattr("labctl.daemon.runner._resumed_at_s", lambda run: 86400)
    resumed(tuned)
    tables = labctl.load(tuned / RUN_A).tables
    after = tables["phases"]["actual_s"] >= 86400
    assert tables["checks"]["when"].tolist().count("before") == 2 * 7
    assert tables["phases"]["phase"][after][:3].tolist() == ["warm_up", "adaptation", "rest"]
    assert (np.diff(tables["phases"]["actual_s"][after])[:2] >= [1199, 899]).all()


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_channel_that_has_faded_stops_the_start_or_puts_the_ratings_in_doubt(tuned, when):
    async def main():
        async with open_lab(tuned) as lab:
            look, faded = lab.bench.look, np.where(np.abs(GRID_NM - 640) < 15, 0.9, 1)

            def with_red_faded(cabinet):
                is_over = len(lab.job.responses.ratings) == 32
                return look(cabinet) * (faded if cabinet == "test" and (when == "before" or is_over) else 1)

            lab.bench.look = with_red_faded
            return await lab.finish("run", observer="A", simulate=True)

    ended, tables = asyncio.run(main()), labctl.load(tuned / RUN_A).tables
    if when == "before":
        assert (ended["outcome"], "trials" in tables) == ("failed", False)
        assert "test cabinet" in ended["message"]
        assert resumed(tuned)["drift"] == []  # the fault has gone, and the check that stopped the start counts no more
        assert not any("tolerance" in note for note in fit_study(read_setup(tuned)).notes)
        assert labctl.load(tuned / RUN_A).tables["checks"]["stopped"].tolist() == [True] * 7 + [False] * 14
    else:
        assert (ended["outcome"], ended["message"][:17]) == ("failed", "After the session")
        assert tables["checks"]["miss"][tables["checks"]["when"] == "before"].max() < 1
        with pytest.raises(InputError, match="in doubt, since a measured check found the light wrong: 28"):
            fit_study(read_setup(tuned))


def break_off(folder, is_last, observer="A", **options):
    """A simulated session, stopped at the first event that `is_last` picks. Returns its last event."""

    async def main():
        async with open_lab(folder) as lab:
            async for event in lab.follow("run", observer=observer, simulate=True, speed=1000, options=options):
                if is_last(event):
                    await lab.stop()
            return event

    return asyncio.run(main())


@pytest.mark.thorough
def test_a_quick_resume_skips_no_warm_up_or_check_that_was_still_due(tuned, monkeypatch):
    def soon(run):
        with Journal(run / "journal.sqlite") as journal:
            return journal.last_time_s() + 20

    monkeypatch.setattr("labctl.daemon.runner._resumed_at_s", soon)
    break_off(tuned, lambda event: event.get("phase") == "warm_up")
    break_off(tuned, lambda event: event.get("trial") == 4, resume=True)
    break_off(tuned, lambda event: "last check" in event.get("text", ""), resume=True)
    resumed(tuned)
    with Journal(tuned / RUN_A / "journal.sqlite") as journal:
        warm_ups_s = [phase.duration_s for phase in journal.all(Phase) if phase.phase == "warm_up"]
    assert warm_ups_s[:2] == pytest.approx([1200, 1200])
    assert 300 < warm_ups_s[2] < 900
    assert labctl.load(tuned / RUN_A).tables["checks"]["when"].tolist()[-14:] == ["before"] * 7 + ["after"] * 7


@pytest.mark.thorough
def test_a_visit_is_resumed_before_a_pilot_and_never_into_a_taken_place(tuned):
    break_off(tuned, lambda event: event.get("phase") == "warm_up", "early")
    stop_at(4)(tuned)
    stop_at(2)(tuned, pilot=True)
    assert resumed(tuned).items() >= {"run": RUN_A[5:].replace("0004", "0005"), "pilot": False}.items()
    assert resumed(tuned)["pilot"]
    with pytest.raises(InputError, match="another observer has taken its place"):
        resumed(tuned, observer="early")


@pytest.mark.thorough
def test_the_resume_command_finds_the_session_or_asks_which(tuned):
    assert "No session or sweep" in run_labctl(tuned, "resume").stderr
    for observer in "AB":
        stop_at(4)(tuned, observer)
    assert "A, B are unfinished" in run_labctl(tuned, "resume", "--simulate").stderr
    assert labctl_json(tuned, "resume", "--observer", "B", "--simulate")["trials"] == 28
    assert labctl_json(tuned, "resume", "--simulate")["run"].endswith("-A")
    labctl_json(tuned, "run", "--observer", "C", "--simulate", "--speed", "1000", "--detach")
    assert run_labctl(tuned, "pause").returncode == 0
    wait_for(lambda: labctl_json(tuned, "status")["state"] == "paused")
    assert "is C's" in run_labctl(tuned, "resume", "--observer", "B").stderr
    assert labctl_json(tuned, "resume")["run"].endswith("-C")
    assert labctl_json(tuned, "status")["state"] == "running"


def test_pilots_are_left_out_and_visits_are_one_observer(rated):
    do_jobs(rated, "run", observer="C", simulate=True, options={"pilot": True})
    do_jobs(rated, "run", observer="a", simulate=True, options={"new_visit": True})
    fit, (first, _, pilot, second) = fit_study(read_setup(rated)), labctl.load(rated)[3:]
    assert (fit.observers, fit.trials, list(fit.left_out.values())) == (2, 3 * 28, ["a pilot"])
    assert (pilot.attrs["pilot"], second.attrs["visit"], second.attrs["latin_square_place"]) == (True, 2, 2)
    assert first.tables["trials"]["condition"].tolist() != second.tables["trials"]["condition"].tolist()
    do_jobs(rated, "run", observer="C", simulate=True)


@pytest.mark.thorough
def test_a_withdrawn_observer_is_in_no_file_and_keeps_a_place(rated):
    for options in ({}, {"new_visit": True}):
        do_jobs(rated, "run", observer="Zebedee", simulate=True, options=options)
    labctl_json(rated, "report")
    assert run_labctl(rated, "withdraw", "Zebedee").returncode != 0  # no one said yes
    assert len(labctl_json(rated, "withdraw", "zebedee", "--yes")["deleted"]) == 2
    files = [file for file in rated.rglob("*") if file.is_file()]
    assert not [file for file in files if "Zebedee" in str(file) or b"Zebedee" in file.read_bytes()]
    assert json.loads((rated / "reports" / "simulated-fit.json").read_bytes())["observers"] == 2
    do_jobs(rated, "run", observer="D", simulate=True)
    assert labctl.load(rated)[-1].attrs["latin_square_place"] == 4


def ask_for_choices(study):
    """Turn the small study into a paired comparison of its six lights, with six pairs for each exhibit."""
    file = study / "study.toml"
    set_keys(file, swap_sides=True, catch_trials=1)
    text = re.sub(r"(?s)\[scale\].*?\n\n", "[choice]\n[procedure]\ntrials = 24\n\n", file.read_text(encoding="utf-8"))
    file.write_text(text, encoding="utf-8")


@pytest.mark.thorough
@pytest.mark.parametrize("is_choice", [False, True], ids=["ratings", "choices"])
def test_no_acknowledged_answer_is_lost_or_doubled_by_kill_9(study, is_choice):
    """LABCTL_KILLS sets how many times the daemon is killed. The study of choices gets half as many."""
    rng, acknowledged, kills, observer, is_new = random.Random(1), {}, 0, 0, True
    make_brief(study, rest_s=0.02, view_s=0.02, rate_s=0.15)
    most_kills = KILLS // 2 if is_choice else KILLS
    if is_choice:
        ask_for_choices(study)
    with real_rig(study) as bench, labctl.connect(study) as client:
        for job in ("calibrate", "design", "tune"):
            assert not client.result_of(list(attend(client, bench, client.start(job)))[-1]).get("failures")
        while kills < most_kills or not is_new:
            client.check()
            assert is_dark(bench)
            killer = threading.Timer(rng.uniform(0, 1.2), psutil.Process(pid := client.status()["pid"]).kill)
            if is_doomed := kills < most_kills:
                killer.start()
            try:
                for event in attend(client, bench, client.start("run", observer=f"P{observer}", resume=not is_new)):
                    is_new = is_new and event["type"] != "scheduled"
                    if event.get("phase") == "rate":
                        assert (observer, event["trial"]) not in acknowledged
                        with suppress(InputError):  # too late, on a busy machine
                            rating = rng.choice([1, 2]) if is_choice else round(rng.uniform(0, 10), 6)
                            client.answer(event["trial"], rating)
                            acknowledged[observer, event["trial"]] = rating
                    if event["type"] == "run_ended":
                        observer, is_new = observer + 1, True
            except InputError as error:  # the kill came before we heard how far the session had got
                assert "has ratings" in str(error) or "no unfinished" in str(error)  # noqa: PT017
                observer, is_new = observer + (not is_new), not is_new
            except LabError:
                pass
            if is_doomed:
                killer.join()
                wait_for(lambda pid=pid: client.status()["pid"] != pid)
                kills += 1
            for file in study.rglob("run.h5"):
                h5py.File(file).close()
        client.shutdown()

    stored, answers = {}, Counter()
    for run in labctl.load(study)[3:]:
        number = int(run.attrs["observer"][1:])
        if trials := run.tables.get("trials"):
            rated = np.isfinite(trials["rating"])
            stored |= {(number, t): r for t, r in zip(trials["trial"][rated], trials["rating"][rated], strict=True)}
            if is_choice:
                on_that_side = np.where(trials["rating"] == 1, trials["first"], trials["second"])
                assert list(trials["chosen"][rated]) == list(on_that_side[rated])
        with Journal(study / "runs" / run.attrs["run"] / "journal.sqlite") as journal:
            answers.update((number, answer.trial) for answer in journal.all(Answer))
    assert len(acknowledged) >= 24
    assert stored.items() >= acknowledged.items()
    assert set(answers.values()) == {1}
