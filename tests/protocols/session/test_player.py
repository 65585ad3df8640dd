"""What the player does between steps: getting ready, pauses, measured checks, doubts and resuming."""

from functools import partial

import pytest

from labctl.errors import LabError
from labctl.records.amendments import unvoid, void_trial
from tests.support.scripted_sessions import WARM_UP_S, ScriptedSession
from tests.support.virtual_time import DISK_FULL

CARD = "Take every exhibit out"
LAST_CHECK = "The trials are over"


@pytest.fixture
def scripted(tmp_path):
    return partial(ScriptedSession, tmp_path)


def setting(thing, name, value):
    return lambda: setattr(thing, name, value)


def command(session, amendment, trial, **options):
    return lambda: session.job.operator.amend(partial(amendment, trial=trial, reason="", **options))


def unplug_for_a_while(session, moment):
    session.at(moment, setting(session.lamps["test"], "is_plugged_in", False))
    session.at("instrument_lost", setting(session.lamps["test"], "is_plugged_in", True), after_s=10)


def test_a_session_warms_up_and_is_checked_before_and_after_its_trials(scripted):
    session = scripted("warm a", measured_check=True)
    result = session.run()
    expected = [CARD, "warm_up", "check_passed", "ready", "adaptation", "Put in", "answer 1", LAST_CHECK]
    assert session.labels(*expected) == [*expected, "check_passed"]
    assert session.events("warm_up")[0]["duration_s"] == pytest.approx(WARM_UP_S)
    assert (result["trials"], result["missed"], result["drift"]) == (1, 0, [])


# Pauses.


@pytest.mark.parametrize(("paused_s", "again"), [(590, []), (610, [CARD, "adaptation", "Put in"])])
def test_only_a_long_pause_repeats_the_adaptation_and_it_is_on_the_grey_card(scripted, paused_s, again):
    session = scripted("warm a")
    session.at("view 1", session.pause)
    session.reply("PAUSED", after_s=paused_s)
    session.run()
    assert session.labels(CARD, "adaptation", "Put in", "PAUSED", "answer")[3:] == ["PAUSED", *again, "answer 1"]
    assert session.events("gap")[0]["duration_s"] == pytest.approx(paused_s, abs=1)
    assert not any(event["late"] for event in session.disk.of_type("phase"))


def test_a_pause_that_has_not_begun_can_be_called_off(scripted):
    session = scripted("warm a break b")
    session.at("break", session.pause)
    session.at("break", lambda: session.job.operator.go_on(), after_s=5)
    session.run()
    assert not session.events("PAUSED")


@pytest.mark.parametrize("steps", ["warm a b", "warm a"], ids=["midway", "last trial"])
def test_a_failed_write_pauses_the_session_and_loses_no_answer(scripted, steps):
    async def mend():
        assert session.job.operator.open_prompt.text.startswith(f"PAUSED. {DISK_FULL}")
        session.disk.is_full = False
        await session.job.operator.go_on()

    async def rate():
        with pytest.raises(LabError, match="not on disk yet"):
            await session.job.responses.answer(1, 3)

    session = scripted(steps)
    session.unanswered = {1}
    session.at("rate 1", setting(session.disk, "is_full", True))
    session.at("rate 1", rate, after_s=1)
    session.at("rate 1", mend, after_s=60)
    assert session.run()["missed"] == 0
    assert session.events("answer 1")[0]["rating"] == 3
    assert session.labels("rate 1", "PAUSED") == ["rate 1", "PAUSED"]


def test_after_the_lamps_went_dark_in_a_pause_they_warm_up_and_the_observer_adapts_again(scripted):
    session = scripted("warm a b")
    session.at("view 2", session.pause)
    session.reply("PAUSED", after_s=2000)
    session.at("PAUSED", lambda: session.job.on_unattended("No one came."), after_s=1200)
    session.run()
    assert session.light_at("unattended") == session.light_at("gap") == "dark"
    expected = ["unattended", CARD, "warm_up", "ready", "adaptation", "Put in", "answer 2"]
    assert session.labels(*expected)[-len(expected) :] == expected
    assert session.counted() == [1, 2]


# The operator's amendments.


def test_a_repeat_comes_next_and_takes_the_place_of_the_first_answer(scripted):
    session = scripted("warm a b c")
    session.at("view 2", command(session, void_trial, 1, repeat=True))
    session.run()
    assert session.counted() == [2, 4, 3]
    assert session.light_at("view 4") == "a"


def test_a_repeat_asked_for_in_a_pause_comes_before_the_trial_that_was_cut_short(scripted):
    session = scripted("warm a b")
    session.at("view 2", session.pause)
    session.at("PAUSED", command(session, void_trial, 1, repeat=True))
    session.run()
    assert session.counted() == [3, 2]


def test_a_repeat_is_dropped_once_its_void_is_undone(scripted):
    session = scripted("warm a b")
    session.at("rest 2", command(session, void_trial, 1, repeat=True))
    session.at("view 2", command(session, unvoid, 1))
    session.run()
    assert session.labels("dropped", "view") == ["view 1", "view 2", "dropped 3"]
    assert session.counted() == [1, 2]


# Doubts.


def test_a_lost_lamp_costs_the_last_rating_and_comes_back_under_d65(scripted):
    session = scripted("warm a b c")
    unplug_for_a_while(session, "answer 2")
    session.run()
    expected = ["voided 2", "instrument_lost", "PAUSED", "1 rating is IN DOUBT", "answer 4", "answer 3"]
    assert session.labels(*expected) == expected
    assert session.light_at("gap") == "D65"
    assert session.counted() == [1, 4, 3]


def test_a_lost_lamp_that_gives_no_reply_costs_all_since_the_last_check(scripted):
    session = scripted("warm a break b c d", has_silent_lamp=True, measured_check=True)
    unplug_for_a_while(session, "answer 3")
    session.run()
    assert session.labels("voided") == ["voided 2", "voided 3"]
    assert session.counted() == [1, 5, 6, 4]


@pytest.mark.parametrize(("choice", "counted"), [("", [4, 5, 3]), ("keep", [1, 2, 3])])
def test_a_lamp_seen_to_be_wrong_has_its_trials_rated_again_unless_the_operator_keeps_them(scripted, choice, counted):
    session = scripted("warm a b c")
    session.at("view 3", session.pause)
    session.reply("PAUSED", "lamp")
    session.reply("2 ratings are IN DOUBT", choice)
    session.run()
    assert session.counted() == counted


def test_a_pause_comes_before_the_doubts_and_those_before_a_check_at_a_break(scripted):
    async def doubt_and_pause():
        await session.job.emit(*session.playlist.doubt([1], "it flickered"))
        session.pause()

    session = scripted("warm a b break c", has_silent_lamp=True, measured_check=True)
    session.at("answer 2", doubt_and_pause)
    session.run()
    expected = ["PAUSED", "1 rating is", "answer 4", "It is time for a break", "Put in", "break", "answer 3"]
    assert session.labels(*expected)[1:] == expected


@pytest.mark.parametrize(("has_silent_lamp", "checks"), [(False, 2), (True, 4)])
def test_only_a_lamp_that_gives_no_reply_is_checked_at_breaks_and_changes(scripted, has_silent_lamp, checks):
    session = scripted("warm a break b cool c", has_silent_lamp=has_silent_lamp, measured_check=True)
    session.run()
    assert len(session.events("check_passed")) == checks


def test_a_small_drift_is_flagged_and_its_ratings_count(scripted):
    session = scripted("warm a", measured_check=True)
    session.at("answer 1", setting(session.lamps["test"], "gain", 0.985))
    (flag,) = session.run()["drift"]
    assert flag.startswith("After the session")
    assert session.counted() == [1]


def test_a_wrong_light_stops_the_start(scripted):
    session = scripted("warm a", measured_check=True)
    session.lamps["test"].gain = 0.97
    with pytest.raises(LabError, match=r"Before the session, .* 3\.0 tolerances"):
        session.run()
    assert not session.labels("ready", "adaptation")


def test_a_failed_last_check_puts_all_in_doubt_and_a_resume_has_it_rated_again(scripted):
    session = scripted("warm a? a break b cool c", measured_check=True)
    session.at("answer 4", setting(session.lamps["test"], "gain", 0.8))
    with pytest.raises(LabError, match="After the session"):
        session.run()
    assert session.counted() == []
    assert "a measured check found the light wrong: 3." in session.remark

    session.lamps["test"].gain = 1
    session.run(away_s=5)
    expected = ["check_passed", "3 ratings are", "Put in 'warm'", "answer 5", "break", "answer 6", "Put in 'cool'"]
    expected += ["answer 7", LAST_CHECK, "check_passed"]
    assert session.labels(*set(expected))[-len(expected) :] == expected
    assert [session.light_at(f"view {trial}") for trial in session.counted()] == ["a", "b", "c"]


# Resuming.


@pytest.mark.parametrize(
    ("moment", "rated"),
    [
        ("view 2", ["rate 1", "rate 2", "rate 3"]),
        ("rate 2", ["rate 1", "rate 2", "rate 2", "rate 3"]),
        ("answer 2", ["rate 1", "rate 2", "rate 3"]),
    ],
)
def test_a_resume_shows_an_open_trial_from_its_start_and_no_answered_one(scripted, moment, rated):
    session = scripted("warm a b c")
    session.at(moment, session.crash)
    assert session.run() is None
    session.run(away_s=5)
    assert session.labels("rate") == rated
    assert len(session.events("rest")) == len(session.events("view"))
    assert session.labels("answer") == ["answer 1", "answer 2", "answer 3"]
    assert session.events("gap")[0]["cause"] == "break-off"


@pytest.mark.parametrize(("away_s", "again"), [(5, []), (700, ["check_passed", "adaptation"])])
def test_only_a_long_break_off_repeats_the_check_and_the_adaptation(scripted, away_s, again):
    session = scripted("warm a b", measured_check=True)
    session.at("view 2", session.stop)
    session.run()
    session.run(away_s)
    found = session.labels("run_resumed", "check_passed", "adaptation", "answer 2")
    assert found[2:-1] == ["run_resumed", *again, "answer 2"]
    is_whole = session.events("warm_up")[1]["duration_s"] == pytest.approx(WARM_UP_S)
    assert is_whole == bool(again)


@pytest.mark.parametrize("ending", ["stop", "crash"])
def test_what_a_silent_lamp_lit_since_its_last_check_is_rated_again_after_a_break_off(scripted, ending):
    session = scripted("warm a break b c", has_silent_lamp=True, measured_check=True)
    session.at("view 3", getattr(session, ending))
    session.run()
    assert ("no measured check followed: 1." in session.remark) == (ending == "stop")
    session.run(away_s=5)
    assert session.counted() == [1, 4, 3]


def test_a_crash_while_a_lamp_is_lost_keeps_the_last_rating_in_doubt_and_repeats_the_check(scripted):
    session = scripted("warm a b c", measured_check=True)
    session.at("answer 2", setting(session.lamps["test"], "is_plugged_in", False))
    session.at("instrument_lost", session.crash)
    session.run()
    session.lamps["test"].is_plugged_in = True
    session.run(away_s=5)
    assert session.counted() == [1, 4, 3]
    assert len(session.events("check_passed")) == 3


def test_a_session_that_was_stopped_before_its_last_check_resumes_with_only_that(scripted):
    session = scripted("warm a", measured_check=True)
    session.at(LAST_CHECK, session.stop)
    session.run()
    assert session.run(away_s=5)["trials"] == 1
    assert session.labels("run_resumed", "rate", "check_passed")[-2:] == ["run_resumed", "check_passed"]
