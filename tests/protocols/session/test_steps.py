"""One step at a time: its light, its timing, its rating window, and what a miss, a pause or a stall does to it."""

from functools import partial

import pytest

from labctl.job.stalls import Stall
from tests.support.scripted_sessions import SETTLE_S, ScriptedSession, showings_of
from tests.support.virtual_time import slow_the_disk


@pytest.fixture
def scripted(tmp_path):
    return partial(ScriptedSession, tmp_path)


def onset_s(session, phase):
    return session.events(phase)[0]["actual_s"]


def stall(session):
    return lambda: session.job.stalls.on_stall(Stall("The computer froze.", session.job.clock.now_s() - 3))


def test_the_light_changes_in_the_rest_and_holds_through_the_rating(scripted):
    session = scripted("warm a b")
    assert session.run()["trials"] == 2
    moments = ("rest 1", "view 1", "answer 1", "rest 2", "view 2", "answer 2")
    assert [session.light_at(moment) for moment in moments] == ["D65", "a", "a", "a", "b", "b"]
    assert session.lights_seen[-1] == "D65"
    shown = next(event for event in session.events("shown") if event["step"] == 2)
    assert shown["time_s"] - onset_s(session, "rest 1") == pytest.approx(1 + SETTLE_S)


def test_neither_an_early_answer_nor_a_slow_disk_moves_a_phase(scripted):
    session = scripted("warm a? b?")
    session.at("rest 1", lambda: slow_the_disk(0.1))
    session.run()
    onsets_s = [onset_s(session, phase) - onset_s(session, "rest 1") for phase in ("view 1", "rate 1", "rest 2")]
    assert onsets_s == pytest.approx([5, 20, 25])
    assert not any(event["late"] for event in session.disk.of_type("phase"))


def test_a_viewing_waits_for_a_slow_lamp_and_keeps_its_length(scripted):
    session = scripted("warm a")
    session.lamps["test"].settle_s = 6
    session.run()
    assert onset_s(session, "view 1") - onset_s(session, "rest 1") == pytest.approx(7)
    assert onset_s(session, "rate 1") - onset_s(session, "view 1") == pytest.approx(15)
    assert [session.events(phase)[0]["late"] for phase in ("view 1", "rate 1")] == [True, False]


def test_with_no_rest_the_light_is_on_before_the_viewing(scripted):
    session = scripted("warm a b", phases=["view", "rate"])
    session.run()
    assert [session.light_at("view 1"), session.light_at("view 2")] == ["a", "b"]
    assert not session.events("view 2")[0]["late"]


def test_breaks_and_changes_of_exhibit_are_under_d65_and_a_slow_operator_makes_nothing_late(scripted):
    session = scripted("warm a break b cool c")
    session.reply("Put in 'cool'", after_s=200)
    session.run()
    expected = ["Put in 'warm'", "answer 1", "break", "answer 2", "Put in 'cool'", "Recovery check", "answer 3"]
    assert session.labels(*expected) == expected
    assert [session.light_at("rest 2"), session.light_at("Put in 'cool'")] == ["D65", "D65"]
    assert onset_s(session, "rest 2") - onset_s(session, "break") == pytest.approx(30)
    assert not any(event["late"] for event in session.disk.of_type("phase"))


def test_a_missed_trial_comes_once_more_after_its_exhibits_last_and_practice_does_not(scripted):
    session = scripted("warm a? b c cool d")
    session.unanswered = {1, 2, 5}
    result = session.run()
    assert session.labels("rate", "exhibit") == ["exhibit", "rate 1", "rate 2", "rate 3", "rate 5", "exhibit", "rate 4"]
    assert session.labels("missed") == ["missed 1", "missed 2", "missed 5"]
    assert session.light_at("view 5") == "b"
    assert (result["trials"], result["missed"]) == (2, 1)


@pytest.mark.parametrize(("unanswered", "limit", "pauses"), [({1, 2, 3}, 3, 1), ({1, 2, 4}, 3, 0), ({1, 2, 3}, 0, 0)])
def test_only_misses_in_a_row_pause_the_session(scripted, unanswered, limit, pauses):
    session = scripted("warm a b c d", pause_after_misses=limit)
    session.unanswered = unanswered
    assert session.run()["trials"] == 4
    assert len(session.events("PAUSED. 3 trials in a row")) == len(session.events("PAUSED")) == pauses


@pytest.mark.parametrize(("phase", "seen"), [("rest 1", ["rest 1"]), ("view 1", ["rest 1", "view 1"])])
def test_a_pause_cuts_a_rest_or_a_viewing_short_and_the_trial_starts_again(scripted, phase, seen):
    session = scripted("warm a")
    session.at(phase, session.pause)
    session.run()
    assert session.labels("rest", "view", "rate", "PAUSED") == [*seen, "PAUSED", "rest 1", "view 1", "rate 1"]
    assert session.events("PAUSED")[0]["time_s"] - onset_s(session, phase) < 1
    assert session.light_at("PAUSED") == "D65"
    assert session.counted() == [1]


@pytest.mark.parametrize(("phase", "duration_s"), [("rate 1", 5), ("break", 30), ("adaptation", 60)])
def test_any_other_phase_ends_before_a_pause(scripted, phase, duration_s):
    session = scripted("warm a break b")
    session.at(phase, session.pause)
    session.run()
    assert session.events("PAUSED")[0]["time_s"] - onset_s(session, phase) == pytest.approx(duration_s + SETTLE_S)
    assert (session.labels(phase), session.counted()) == ([phase], [1, 2])


def test_a_self_paced_window_waits_for_its_answer_and_ends_with_it(scripted):
    session = scripted("warm a b", self_paced=True)
    session.unanswered = {1}
    session.at("rate 1", lambda: session.job.responses.answer(1, 3), after_s=500)
    session.run()
    assert onset_s(session, "rest 2") - onset_s(session, "rate 1") == pytest.approx(500)
    assert onset_s(session, "view 2") - onset_s(session, "rest 2") == pytest.approx(5)
    assert (session.counted(), session.labels("missed")) == ([1, 2], [])


def test_a_pause_in_a_self_paced_window_is_no_miss(scripted):
    session = scripted("warm a", self_paced=True)
    session.at("rate 1", session.pause)
    session.run()
    assert session.labels("view", "PAUSED", "missed", "answer 1") == ["view 1", "PAUSED", "view 1", "answer 1"]


def test_a_stall_in_a_viewing_asks_for_no_rating_and_the_trial_comes_next_under_a_new_number(scripted):
    session = scripted("warm a b")
    session.at("view 1", stall(session))
    session.run()
    assert session.labels("missed", "PAUSED", "rate") == ["missed 1", "PAUSED", "rate 3", "rate 2"]
    assert session.light_at("view 3") == "a"


def test_a_stall_in_a_window_that_gets_no_answer_brings_the_trial_back_next(scripted):
    session = scripted("warm a b")
    session.unanswered = {1}
    session.at("rate 1", stall(session))
    session.run()
    assert session.counted() == [3, 2]


@pytest.mark.parametrize(("after_s", "counted"), [(0.5, [3, 2]), (2, [1, 2])], ids=["before", "after"])
def test_a_stall_puts_an_answer_in_doubt_only_if_it_came_first(scripted, after_s, counted):
    session = scripted("warm a b")
    session.at("rate 1", stall(session), after_s)
    session.run()
    assert session.counted() == counted


def test_a_viewing_that_a_hung_disk_made_too_long_is_not_rated(scripted):
    session = scripted("warm a")
    session.at("rest 1", lambda: slow_the_disk(20), after_s=3)
    session.at("view 1", lambda: slow_the_disk(0), after_s=0)
    session.run()
    assert session.events("PAUSED. A viewing lasted 5 s too long.")
    assert session.labels("rate") == ["rate 2"]


def test_a_sample_is_put_in_and_viewed_once_for_all_its_scales(scripted):
    session = scripted(showings_of("xy"))
    session.run()
    expected = ["Put in 'x'", "view 1", "rate 1", "rate 2", "Put in 'y'", "view 3", "rate 3", "rate 4"]
    assert session.labels("Put in 'x'", "Put in 'y'", "view", "rate") == expected


def test_a_skipped_sample_misses_all_its_scales_and_does_not_come_again(scripted):
    session = scripted(showings_of("xy"))
    session.reply("Put in 'x'", "skip")
    session.run()
    assert session.labels("missed", "rate") == ["missed 1", "missed 2", "rate 3", "rate 4"]


@pytest.mark.parametrize(("visit", "stop_at", "places"), [(1, "rest 2", 0), (1, "answer 2", 1), (0, "answer 3", 0)])
def test_the_first_scored_rating_takes_a_place_unless_it_is_a_pilots(scripted, visit, stop_at, places):
    session = scripted("warm a? b c", visit=visit)
    session.at(stop_at, session.stop)
    session.run()
    assert [entry.type for entry in session.ledger_entries].count("place_taken") == places
    session.run()
    assert [entry.type for entry in session.ledger_entries].count("place_taken") == visit
