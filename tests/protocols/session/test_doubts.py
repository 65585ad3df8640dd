"""A rating counts only if its light and its timing are vouched for."""

import asyncio
import sqlite3
import tarfile
import time
from contextlib import closing, suppress

import h5py
import numpy as np
import pytest

import labctl
from labctl.daemon.commands import COMMANDS
from labctl.errors import InputError, LabError
from labctl.job import stalls
from labctl.records.amendments import keep_doubted, unvoid, void_trial
from labctl.records.events import Answer, CheckPassed, DriftChecked, InstrumentLost, Ready, Scheduled
from labctl.records.journal import Journal, as_rows
from labctl.records.playlist import Playlist
from labctl.study.rig import Rig
from labctl.study.steps import Step
from tests.support.lab import amend_in, do_jobs, open_lab, play
from tests.support.paths import STORED
from tests.support.studies import make_brief, set_keys

WRONG, RIGHT = 0, 7
"""What the observer answers under a dead lamp, and under a sound one."""


@pytest.fixture
def silent(tuned, monkeypatch):
    """Lamps whose replies are not trusted. Each exhibit has trials 1-5, a break, and trials 6-8."""
    monkeypatch.setattr(Rig, "silent_lamps", ["test", "reference"])
    return tuned


class Cable:
    """While it is out, the test lamp keeps the light that it had."""

    def __init__(self):
        self.is_out = False

    def pull(self, lab):
        self.is_out = True
        lab.bench.scene.lamps["test"].set = lambda *_: None

    def mend(self, lab):
        if self.is_out:
            self.is_out = False
            del lab.bench.scene.lamps["test"].set


def attend_quickly(folder, on_event, **options):
    """A person's session at 1000 times real time, in which each rating window waits for its answer."""
    set_keys(folder / "study.toml", preview_s=0, adaptation_s=30, block_break_s=5, exhibit_break_s=5)
    if "self_paced" not in (text := (folder / "study.toml").read_text(encoding="utf-8")):
        (folder / "study.toml").write_text(text.replace("[session]\n", "[session]\nself_paced = true\n"), "utf-8")
    return play(folder, on_event, speed=1000, **options)


def command(folder, name, **arguments):
    async def main():
        async with open_lab(folder) as lab:
            return await COMMANDS[name](lab, arguments)

    return asyncio.run(main())


@pytest.mark.thorough
def test_a_silent_lamp_that_fails_costs_one_block_which_is_rated_again(silent):
    cable = Cable()

    async def on_event(lab, event):
        if event.get("phase") == "rate":
            await lab.answer(event["trial"], WRONG if cable.is_out else RIGHT)
            if event["trial"] == 14:
                cable.pull(lab)
        elif event["type"] == "instrument_lost" or "does not see" in event.get("text", ""):
            cable.mend(lab)

    assert attend_quickly(silent, on_event)["result"].items() >= {"trials": 28, "missed": 0}.items()
    study = labctl.load(silent)
    trials = study.trials
    assert trials.trial[trials.left_out == "in doubt"].tolist() == [14, 15, 16]
    assert trials.trial.tolist()[15:20] == [16, 33, 34, 35, 17]
    assert set(study.ratings.rating) == {RIGHT}
    assert study.ratings.groupby("exhibit").size().tolist() == [7] * 4
    assert "left out as in doubt, since the meter did not see the test lamp follow its drives: 3" in study.notes[0]


def test_a_silent_lamps_unchecked_ratings_do_not_count_after_a_stop_unless_the_operator_vouches(silent):
    async def on_event(lab, event):
        if event.get("phase") == "rate":
            await (lab.stop() if event["trial"] == 8 else lab.answer(event["trial"], RIGHT))

    assert "no measured check followed: 2." in attend_quickly(silent, on_event)["message"]
    assert labctl.load(silent).ratings.trial.tolist() == [2, 3, 4, 5]
    run = labctl.load(silent)[-1].attrs["run"]
    with closing(sqlite3.connect(silent / "runs" / run / "journal.sqlite")) as journal, journal:  # as after a crash
        journal.execute("DELETE FROM events WHERE number >= (SELECT min(number) FROM events WHERE type = 'voided')")
    (silent / "runs" / run / "run.h5").unlink()
    assert labctl.load(silent).ratings.trial.tolist() == [2, 3, 4, 5]
    assert command(silent, "unvoid", doubtful=True, session="A") == {"trials": [6, 7]}
    assert labctl.load(silent).ratings.trial.tolist() == [2, 3, 4, 5, 6, 7]
    assert any("count on the operator's word: 2" in note for note in labctl.reliability(silent).notes)


def fade(lab, is_faded):
    look = lab.bench.look
    lab.bench.look = lambda cabinet: look(cabinet) * (0.7 if is_faded() and cabinet == "test" else 1)


def test_a_last_check_that_fails_voids_every_exhibit_and_a_resume_shows_each_again_with_its_breaks(tuned):
    async def main():
        async with open_lab(tuned) as lab:
            fade(lab, lambda: len(lab.job.responses.ratings) > 20)
            return await lab.finish("run", observer="A", simulate=True)

    assert asyncio.run(main())["exit_status"] == 1
    assert labctl.load(tuned).ratings.empty
    assert do_jobs(tuned, "run", observer="A", simulate=True, options={"resume": True})["trials"] == 28
    run = labctl.load(tuned)[-1]
    first, again = (run.trials[run.trials.left_out == reason] for reason in ("in doubt", ""))
    columns = ["exhibit", "condition", "kind"]
    assert again[columns].to_numpy().tolist() == first[first.kind != "practice"][columns].to_numpy().tolist()
    phases = run.tables["phases"]["phase"].tolist()
    assert (phases.count("break"), phases.count("exhibit")) == (4 + 4, 4 + 3)


def test_a_lamp_found_wrong_at_the_next_start_puts_a_stopped_sessions_ratings_in_doubt(tuned):
    async def main():
        async with open_lab(tuned) as lab:
            async for event in lab.follow("run", observer="A", simulate=True, speed=1000):
                if event["type"] == "answer" and event["trial"] == 4:
                    await lab.stop()
            assert not labctl.load(tuned).ratings.empty
            fade(lab, lambda: True)
            return await lab.finish("run", observer="B", simulate=True)

    assert "last ratings of 0004-simulated-session-A are now in doubt" in asyncio.run(main())["message"]
    assert labctl.load(tuned).ratings.empty


@pytest.mark.thorough
def test_a_check_that_is_stopped_half_way_counts_for_what_it_found(tuned):
    async def on_event(lab, event):
        if event.get("phase") == "rate":
            await lab.answer(event["trial"], RIGHT)
        elif "last check" in event.get("text", ""):
            fade(lab, lambda: True)
        elif event.get("meter_in") == "reference" and lab.job.responses.ratings:
            await lab.stop()
            return True
        return False

    assert "found the light wrong: 28" in attend_quickly(tuned, on_event)["message"]
    assert labctl.load(tuned).ratings.empty


@pytest.mark.thorough
def test_a_new_tuning_does_not_vouch_for_ratings_under_the_old(tuned):
    async def main():
        async with open_lab(tuned) as lab:
            async for event in lab.follow("run", observer="A", simulate=True, speed=1000):
                if event["type"] == "answer" and event["trial"] == 4:
                    await lab.stop()
            look = lab.bench.look
            lab.bench.look = lambda cabinet: look(cabinet) * 0.95
            await lab.do("tune")
            return await lab.do("run", observer="A", simulate=True, options={"resume": True})

    assert asyncio.run(main())["trials"] == 28
    assert set(labctl.load(tuned).ratings.test_measurement_id.str[:4]) == {"0005"}


@pytest.mark.thorough
def test_the_operator_keeps_the_ratings_when_only_the_meter_was_at_fault(tuned):
    async def on_event(lab, event):
        text = event.get("text", "")
        if event.get("phase") == "rate":
            await lab.answer(event["trial"], RIGHT)
        elif "last check" in text:
            lab.bench.look = lambda cabinet: np.zeros(401)  # its cap is on
        elif "does not see" in text or event["type"] == "instrument_lost":
            vars(lab.bench).pop("look", None)
        elif "28 ratings are IN DOUBT" in text:
            await lab.operator.confirm(event["id"], "keep")
            return True
        return False

    assert attend_quickly(tuned, on_event)["message"] == ""
    tables = labctl.load(tuned)[-1].tables
    assert (len(tables["trials"]["trial"]), len(tables["unvoids"]["trial"])) == (32, 28)


def test_the_last_rating_under_a_lamp_that_died_is_left_out_even_if_no_one_resumes(tuned):
    make_brief(tuned, rest_s=1, view_s=1, rate_s=60)
    set_keys(tuned / "profiles" / "simulated-cube.toml", timeout_s=0.1)

    async def on_event(lab, event):
        if event.get("phase") == "rate":
            await lab.answer(event["trial"], RIGHT)
            if event["trial"] == 3:
                lab.bench.faults["test"].unplug()
                with suppress(LabError):
                    await lab.stop()

    play(tuned, on_event)
    assert labctl.load(tuned).ratings.trial.tolist() == [2]


@pytest.mark.parametrize(
    ("jumps_s", "cause"),
    [((0, 900, 900), "froze or slept for 900 s"), ((0, 0, -3600), "clock was changed by 3600 s"), (None, "froze")],
    ids=["sleep", "clock", "freeze"],
)
def test_a_stall_in_a_viewing_is_a_gap_and_its_trial_comes_again(tuned, monkeypatch, jumps_s, cause):
    make_brief(tuned, rest_s=1, view_s=30, rate_s=30, readapt_after_s=100, adaptation_s=1)
    times = stalls._times

    async def on_event(lab, event):
        if (event.get("phase"), event.get("trial")) == ("view", 2):
            if jumps_s:
                monkeypatch.setattr(stalls, "_times", lambda: stalls._Times(*np.add(times(), jumps_s)))
            else:
                time.sleep(stalls.STALL_S + 0.2)
        elif event.get("phase") == "rate":
            await (lab.stop() if event["trial"] == 3 else lab.answer(event["trial"], RIGHT))

    play(tuned, on_event)
    tables = labctl.load(tuned)[-1].tables
    assert (tables["trials"]["trial"].tolist(), tables["trials"]["again_of"][1]) == ([1, 33, 3], 2)
    assert cause in tables["gaps"]["cause"][0]
    assert tables["phases"]["phase"].tolist().count("adaptation") == 2


@pytest.mark.thorough
def test_a_resume_after_the_clock_was_put_back_repeats_the_check_and_the_adaptation(tuned):
    async def on_event(lab, event):
        if event.get("phase") == "rate":
            await (lab.stop() if event["trial"] in (3, 4) else lab.answer(event["trial"], RIGHT))

    attend_quickly(tuned, on_event)
    run = tuned / "runs" / labctl.load(tuned)[-1].attrs["run"]
    with closing(sqlite3.connect(run / "journal.sqlite")) as journal, journal:  # its times now lie in the future
        journal.execute("""UPDATE events SET data = replace(data, '"clock":"x1000"', '"clock":"real"')""")
    attend_quickly(tuned, on_event, options={"resume": True})
    tables = labctl.load(run).tables
    assert np.isnan(tables["gaps"]["duration_s"][0])
    assert tables["phases"]["phase"].tolist().count("adaptation") == 2
    assert tables["checks"]["when"].tolist() == ["before"] * 14
    assert "not known for how long" in labctl.write_report(tuned).read_text(encoding="utf-8")


def test_a_void_is_undone_during_its_session_or_afterwards_and_its_repeat_is_dropped(tuned):
    async def on_event(lab, event):
        if event.get("phase") == "rate":
            if event["trial"] == 4:
                await amend_in(lab, 2, "by mistake", repeat=True)
                await amend_in(lab, 3, "by mistake", repeat=False)
                await COMMANDS["unvoid"](lab, {"trial": 2})
            await (lab.stop() if event["trial"] == 6 else lab.answer(event["trial"], RIGHT))

    attend_quickly(make_brief(tuned), on_event)
    assert labctl.load(tuned).ratings.trial.tolist() == [2, 4, 5]
    command(tuned, "void", trial=2, session="a")
    with Journal(next(tuned.glob("runs/*-A/journal.sqlite"))) as journal:  # a resume would not go back for the repeat
        assert Playlist.from_journal(journal.first(Scheduled), journal).step.trial == 6
    for trial in (2, 3):
        command(tuned, "unvoid", trial=trial, session="a")
    assert labctl.load(tuned).ratings.trial.tolist() == [2, 3, 4, 5]
    for name, arguments, refusal in [
        ("unvoid", {"trial": 3}, "nothing to undo"),
        ("unvoid", {}, "Name one trial"),
        ("void", {"trial": True}, "trial: should be a number"),
    ]:
        with pytest.raises(InputError, match=refusal):
            command(tuned, name, session="A", **arguments)


def playlist_of(trials):
    steps = tuple(Step(kind="trial", duration_s=1, trial=n, condition=str(n)) for n in range(1, trials + 1))
    return Playlist.of(Scheduled(place=0, steps=steps, visit=1))


def answer_next(playlist):
    playlist.apply_event(Answer(trial=playlist.step.trial, rating=1, response_s=1))
    playlist.position += 1


def test_a_trial_never_has_two_ratings_that_count():
    playlist = playlist_of(3)
    answer_next(playlist)
    playlist.doubt(playlist.unchecked, "dark")
    playlist.queue_awaiting_repeats()
    answer_next(playlist)
    with pytest.raises(InputError, match="rated again as trial 4"):
        unvoid(playlist, 1, "")
    playlist.doubt(playlist.unchecked, "dark again")
    assert [event.trial for event in keep_doubted(playlist, "")] == [4]
    assert (playlist.counts(), playlist.awaiting_repeat) == ({"trials": 1, "missed": 2}, [])


@pytest.mark.parametrize(
    "fault",
    [
        DriftChecked(when="after", measurement_id="tune/test/D65", quantity="lux", value=40, miss=20),
        InstrumentLost(text="test lamp: the meter sees no change in its light. Check its cables."),
    ],
)
def test_a_fault_that_an_earlier_release_only_recorded_puts_its_ratings_in_doubt(fault, tmp_path):
    with tarfile.open(STORED / "simulated-0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    run = next(tmp_path.glob("lights/runs/*session-A"))
    with Journal(run / "journal.sqlite") as journal, h5py.File(run / "run.h5", "r+") as file:
        journal.append(as_rows([(journal.last_time_s(), fault), (journal.last_time_s(), journal.ending())]))
        file.attrs["last_event"] = journal.last_number()
    assert set(labctl.load(tmp_path / "lights").ratings.observer) == {"B"}


def test_keeping_the_ratings_that_a_prompt_names_keeps_no_others():
    playlist = playlist_of(3)
    answer_next(playlist)
    answer_next(playlist)
    playlist.doubt(playlist.unchecked, "dark")
    playlist.queue_awaiting_repeats()
    with pytest.raises(InputError, match="being shown again"):
        unvoid(playlist, 1, "")
    answer_next(playlist)
    playlist.doubt(playlist.unchecked, "stopped")
    keep_doubted(playlist, "", playlist.awaiting_repeat)
    assert [trial for trial in playlist.ratings if playlist.stands(trial)] == [4]


def test_undoing_a_void_does_not_lift_a_doubt_and_a_passed_check_bounds_one():
    playlist = playlist_of(4)
    playlist.apply_event(Ready(has_silent_lamp=True))
    answer_next(playlist)
    playlist.apply_event(CheckPassed())
    answer_next(playlist)
    void_trial(playlist, 2, "", repeat=False)
    assert [event.trial for event in playlist.doubt_unchecked_silent()] == [2]
    unvoid(playlist, 2, "")
    assert [playlist.stands(trial) for trial in (1, 2)] == [True, False]
