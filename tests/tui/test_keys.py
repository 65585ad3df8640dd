"""A terminal's key presses, with the timing of real fingers and of auto-repeat."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labctl.tui.keys import HeldKeys, Rating, Rejection, SteeringKeys, TypedRating, Window

NAMES = {".": "full_stop", ",": "comma", "-": "minus", "\n": "enter", "\b": "backspace", "<": "left", ">": "right"}


def window_at(time_s, is_choice=False):
    """Trials of 10 s, each with its window in the second half."""
    trial, into_s = divmod(time_s, 10)
    return Window(int(trial) + 1, 10 * trial + 5, is_choice) if into_s >= 5 else None


def outcomes(*presses, is_choice=False):
    keys, entry, found = HeldKeys(), TypedRating(), []
    for time_s, key in sorted(press for group in presses for press in group):
        window, key = window_at(time_s, is_choice), NAMES.get(key, key)
        found += [entry.expire(time_s, window), entry.press(key, time_s, window, keys.is_held(key, time_s, window))]
    return [each for each in [*found, entry.expire(1e6, None)] if each]


def typed(text, at_s, gap_s=0.15):
    return [(at_s + gap_s * index, key) for index, key in enumerate(text)]


def held(key, from_s, until_s, delay_s=0.5):
    return [
        (from_s, key),
        *((from_s + delay_s + 0.03 * n, key) for n in range(int((until_s - from_s - delay_s) / 0.03))),
    ]


@pytest.mark.parametrize(
    ("text", "value"), [("7\n", 7), ("7,5\n", 7.5), ("100\n", 100), ("8\b-.5\n", -0.5), ("7.777\n", 7.777)]
)
def test_a_number_and_enter_is_a_rating(text, value):
    assert outcomes(typed(text, 6)) == [Rating(1, value)]


@pytest.mark.parametrize(
    ("presses", "rejection"),
    [
        (typed("7\n", 2), Rejection("7", "it was begun outside a rating window")),
        (typed("7.5\n", 4.9), Rejection("7.5", "it was begun outside a rating window")),
        (typed("7.5\n", 9.6), Rejection("7.5", "Enter came too late")),
        (typed("7", 8), Rejection("7", "Enter was not pressed in time")),
        (typed("7..5\n", 6), Rejection("7..5", "it is not a number")),
    ],
)
def test_what_strays_from_its_window_is_rejected_whole(presses, rejection):
    assert outcomes(presses) == [rejection]


@pytest.mark.parametrize(
    "presses",
    [
        [*held("7", 6, 6.7), *typed(".5\n", 6.9)],
        [*held("1", 6, 6.7), *typed("0\n", 6.9)],
        [*typed("7", 1), *typed(".5\n", 6)],
        [*typed("1", 4), *typed("0\n", 6)],
        typed("77.5\n", 4.9),
    ],
)
def test_the_tail_of_a_lost_number_is_no_rating_and_the_number_can_be_typed_again(presses):
    assert [each for each in outcomes(presses, typed("7.5\n", 8.5)) if isinstance(each, Rating)] == [Rating(1, 7.5)]


def test_an_early_digit_is_no_part_of_the_rating():
    assert outcomes(typed("1", 2), typed("0\n", 6)) == [Rejection("1", "it was typed before the cue"), Rating(1, 0)]


@given(st.sampled_from("0157"), st.floats(0, 14.9), st.floats(15.2, 19), st.floats(0.25, 1))
def test_a_digit_held_into_a_window_never_answers_it(key, from_s, until_s, delay_s):
    found = outcomes(held(key, from_s, max(until_s, from_s + 1.2), delay_s), typed("\n", 19.5))
    assert found
    assert not [each for each in found if isinstance(each, Rating)]


def test_a_held_enter_answers_once_and_a_fresh_number_still_counts():
    assert outcomes(typed("3", 6), held("\n", 6.2, 16), typed("4\n", 17)) == [Rating(1, 3), Rating(2, 4)]


def choices(*presses):
    return outcomes(*presses, is_choice=True)


def test_an_arrow_takes_a_side_in_place_of_what_was_typed_and_enter_confirms_it():
    assert choices(typed("<\n", 6)) == [Rating(1, 1)]
    assert choices(typed("1<>\n", 6)) == [Rating(1, 2)]
    assert choices(typed("<", 6)) == [Rejection("1", "Enter was not pressed in time")]


def test_an_arrow_that_is_early_or_held_or_meets_a_scale_answers_nothing():
    refused = Rejection("left arrow", "no choice was open")
    assert choices(typed("<", 4.9), typed("\n", 6)) == [refused]
    assert outcomes(typed("<\n", 6)) == [refused]
    assert set(choices(held("<", 4.8, 7), typed("\n", 7.2))) == {refused}


def test_a_held_arrow_steers_at_a_fingers_pace_and_a_held_enter_accepts_nothing():
    keys = SteeringKeys()
    held = [keys.press("up", at_s / 30, axes=2, is_held=True) for at_s in range(30)]
    assert [steps for steps in held if steps] == [(0, 1)] * 10
    assert keys.press("up", 5, axes=1, is_held=False) is None
    assert [keys.press("enter", 6, axes=1, is_held=is_held) for is_held in (True, False)] == [None, (0,)]
