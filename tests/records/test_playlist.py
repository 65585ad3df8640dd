"""Which ratings count, where a trial comes again, and where a resumed session goes on."""

from pathlib import Path

import pytest

from labctl.records.events import (
    Answer,
    CheckPassed,
    DriftChecked,
    Dropped,
    InstrumentLost,
    Missed,
    Phase,
    Ready,
    Scheduled,
    Unvoided,
    Voided,
)
from labctl.records.journal import Journal, as_rows
from labctl.records.playlist import Playlist
from tests.support.scripted_sessions import showings_of, steps_of


class Played:
    """A playlist, with the events that a session would have stored for it."""

    def __init__(self, steps):
        self.scheduled = Scheduled(place=0, steps=steps_of(steps) if isinstance(steps, str) else steps, visit=1)
        self.playlist = Playlist.of(self.scheduled)
        self.events = []

    def apply_event(self, *events):
        for event in events:
            self.playlist.apply_event(event)
        self.events += events

    def begin(self, trial):
        """Go to a trial, answering each one before it, and start it."""
        while self.playlist.step.trial != trial:
            self._note_phase()
            if self.playlist.step.trial:
                self.apply_event(Answer(trial=self.playlist.step.trial, rating=5, response_s=1))
            self.playlist.position += 1
        self._note_phase()
        return self.playlist

    def answer_through(self, trial):
        self.begin(trial)
        self.apply_event(Answer(trial=trial, rating=5, response_s=1))
        self.playlist.position += 1
        return self.playlist

    def step(self, trial):
        return next(step for step in self.playlist.steps if step.trial == trial)

    def to_come(self):
        """List the trials' numbers, and the other steps' kinds, from the current step on."""
        steps = [self.playlist.steps[index] for index in self.playlist.order[self.playlist.position :]]
        return [step.trial or step.kind for step in steps]

    def standing(self):
        return [trial for trial in self.playlist.ratings if self.playlist.stands(trial)]

    def resumed(self):
        with Journal.in_memory(Path("journal.sqlite")) as journal:
            journal.append(as_rows((0.0, event) for event in self.events))
            return Playlist.from_journal(self.scheduled, journal)

    def _note_phase(self):
        times = {"planned_s": 0, "actual_s": 0, "duration_s": 1, "late": False}
        self.events.append(Phase(phase="rest", step=self.playlist.index, trial=self.playlist.step.trial, **times))


def check_of(miss):
    return DriftChecked(when="after", measurement_id="tune/test/D65", quantity="lux", value=40, miss=miss)


# Which ratings count.


def test_a_void_and_a_doubt_each_leave_a_rating_out_until_each_is_undone():
    played = Played("warm a b")
    played.answer_through(2)
    played.apply_event(Voided(trial=1, reason=""), Voided(trial=1, reason="dark", in_doubt=True))
    played.apply_event(Unvoided(trial=1, reason=""))
    assert played.standing() == [2]
    played.apply_event(Voided(trial=1, reason=""), Unvoided(trial=1, reason="", in_doubt=True))
    assert played.standing() == [2]
    played.apply_event(Unvoided(trial=1, reason=""))
    assert played.standing() == [1, 2]


def test_practice_is_not_counted_and_a_doubted_rating_still_makes_a_visit():
    played = Played("warm a? b c")
    playlist = played.answer_through(1)
    assert (playlist.has_scored_rating, playlist.counts()) == (False, {"trials": 0, "missed": 2})
    played.answer_through(2)
    assert (playlist.has_scored_rating, playlist.counts()) == (True, {"trials": 1, "missed": 1})
    playlist.doubt([2], "dark")
    assert (playlist.has_scored_rating, playlist.has_scored_answer) == (False, True)
    played.apply_event(Voided(trial=2, reason=""))
    assert not playlist.has_scored_answer


@pytest.mark.parametrize(
    ("event", "standing"),
    [
        (check_of(miss=2), [1, 2]),
        (check_of(miss=2.1), [1]),
        (InstrumentLost(text="meter: no reply"), [1, 2]),
        (InstrumentLost(text="test lamp: the meter sees no change in its light."), [1]),
    ],
)
def test_a_wrong_light_puts_in_doubt_what_was_rated_since_the_last_check(event, standing):
    played = Played("warm a b")
    played.answer_through(1)
    played.apply_event(CheckPassed())
    played.answer_through(2)
    played.apply_event(event, CheckPassed())
    assert played.standing() == standing


def test_a_rating_that_the_operator_vouched_for_is_not_doubted_again():
    played = Played("warm a b")
    playlist = played.answer_through(2)
    playlist.doubt(playlist.unchecked, "dark")
    played.apply_event(Unvoided(trial=1, reason="", in_doubt=True))
    assert playlist.unchecked == []


def test_a_doubt_needs_a_rating_and_keeps_its_first_reason():
    playlist = Played("warm a b c").answer_through(2)
    playlist.doubt([1], "first")
    assert [event.trial for event in playlist.doubt([1, 2, 3], "second")] == [2]
    assert playlist.doubts == {1: "first", 2: "second"}


@pytest.mark.parametrize(("has_silent_lamp", "standing"), [(False, [1]), (True, [])])
def test_only_a_silent_lamps_ratings_need_a_later_check(has_silent_lamp, standing):
    played = Played("warm a")
    played.apply_event(Ready(has_silent_lamp=has_silent_lamp))
    played.answer_through(1).doubt_unchecked_silent()
    assert played.standing() == standing


# Trials that come again.


def test_a_missed_trial_goes_after_the_last_of_its_exhibit_under_a_new_number():
    played = Played("warm a b cool c")
    again = played.begin(1).postpone(played.step(1)).step
    assert played.to_come() == [1, 2, 4, "exhibit", 3]
    assert (again.condition, again.exhibit, again.again_of) == ("a", "warm", 1)
    assert played.playlist.counts() == {"trials": 0, "missed": 3}


def test_scales_that_were_missed_in_one_showing_come_again_in_one():
    played = Played(showings_of("xy"))
    again = [played.begin(trial).postpone(played.step(trial)).step for trial in (1, 2, 3)]
    assert [step.showing for step in again] == [3, 3, 4]


def test_a_repeat_follows_the_trial_in_view_or_leads_after_a_pause():
    played = Played("warm a b c")
    playlist = played.begin(3)
    playlist.repeat([played.step(1)])
    assert played.to_come() == [3, 4]
    with playlist.held():
        playlist.repeat([played.step(2)])
    assert played.to_come() == [5, 3, 4]


def test_a_repeat_of_another_sample_waits_for_the_one_in_view():
    played = Played(showings_of("xyz"))
    playlist = played.begin(3)
    (other,) = playlist.repeat([played.step(1)])
    (same,) = playlist.repeat([played.step(3)])
    assert played.to_come() == [3, 8, 4, 7, 5, 6]
    assert (other.step.showing, same.step.showing) == (4, 2)


def test_doubted_trials_come_again_in_their_order_with_what_lay_between():
    played = Played("warm a? a break b c cool d a")
    playlist = played.answer_through(5)
    playlist.doubt(playlist.unchecked, "dark")
    played.apply_event(Voided(trial=4, reason=""))
    assert [step.trial for step in playlist.awaiting_repeat] == [2, 3, 5]
    playlist.queue_awaiting_repeats()
    assert played.to_come() == [7, "break", 8, "exhibit", 9, 6]
    assert [played.step(trial).again_of for trial in (7, 8, 9)] == [2, 3, 5]
    assert playlist.awaiting_repeat == []


def test_doubted_scales_come_again_by_showing_and_join_one_that_is_unfinished():
    played = Played(showings_of("xy"))
    playlist = played.answer_through(3)
    playlist.doubt(playlist.unchecked, "dark")
    assert [event.step.showing for event in playlist.queue_awaiting_repeats()] == [3, 3, 2]


def test_a_repeat_is_needless_once_the_first_rating_is_restored_and_owed_again_if_that_is_doubted():
    played = Played("warm a")
    playlist = played.answer_through(1)
    played.apply_event(Voided(trial=1, reason=""))
    with playlist.held():
        playlist.repeat([played.step(1)])
    assert (playlist.is_needless(playlist.step), playlist.is_requeued(played.step(1))) == (False, True)
    played.apply_event(Unvoided(trial=1, reason=""))
    assert playlist.is_needless(playlist.step)
    played.apply_event(Dropped(trial=2))
    playlist.doubt([1], "dark")
    assert (playlist.awaiting_repeat, playlist.is_requeued(played.step(1))) == ([played.step(1)], False)


def test_a_repeat_of_a_repeat_stands_in_for_the_first():
    played = Played("warm a b")
    playlist = played.answer_through(1)
    for doubted, again in [(1, 3), (3, 4)]:
        playlist.doubt([doubted], "dark")
        playlist.queue_awaiting_repeats()
        assert playlist.is_being_repeated(played.step(1))
        played.answer_through(again)
    assert playlist.stand_in_for(played.step(1)) == played.step(4)
    assert playlist.stand_in_for(played.step(2)) is None


def test_a_pause_before_a_change_still_has_the_old_exhibit_in_view():
    playlist = Played("warm a cool b").answer_through(1)
    with playlist.held():
        assert playlist.exhibit_in_view == "warm"
    assert playlist.exhibit_in_view == "cool"


def test_the_time_left_grows_with_a_repeat():
    played = Played("warm a b")
    playlist = played.begin(2)
    assert playlist.remaining_s() == 25
    playlist.repeat([played.step(1)])
    assert playlist.remaining_s() == 50


# Resuming.


def test_a_session_that_never_began_resumes_at_its_start():
    assert Played("warm a").resumed().position == 0


@pytest.mark.parametrize(
    ("last_events", "trial"),
    [
        ([], 2),
        ([Answer(trial=2, rating=5, response_s=1)], 3),
        ([Missed(trial=2)], 3),
        ([Missed(trial=2), Missed(trial=3)], 4),
        ([Missed(trial=2), Dropped(trial=3)], 4),
    ],
)
def test_a_resume_goes_on_with_the_first_trial_that_is_still_open(last_events, trial):
    played = Played("warm a b c d")
    played.begin(2)
    played.apply_event(*last_events)
    assert played.resumed().step.trial == trial


def test_a_resume_begins_with_a_repeat_that_was_asked_for_in_a_pause():
    played = Played("warm a b")
    with played.begin(2).held():
        played.events += played.playlist.repeat([played.step(1)])
    assert played.resumed().step.trial == 3


def test_the_journal_rebuilds_the_playlist_that_was_played():
    played = Played("warm a b break c d")
    played.apply_event(Ready(has_silent_lamp=True))
    playlist = played.answer_through(1)
    played.apply_event(CheckPassed(), Voided(trial=1, reason=""))
    played.answer_through(3)
    played.events += playlist.doubt(playlist.unchecked, "dark")
    played.events += playlist.queue_awaiting_repeats()
    played.answer_through(4)
    assert played.resumed() == playlist
    assert playlist.is_over
