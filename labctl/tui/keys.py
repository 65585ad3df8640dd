"""From key presses to a rating. A terminal reports a held key as fresh presses, and never its release.

An entry begins with its first character, and belongs to the rating window that was open then, if any. It ends so:

- Enter in the same window makes it a `Rating`, if it is a number.
- Enter at any other time, a held key, or a pause in typing outside its window makes it a `Rejection`.
- Esc or Delete clears it, and a key that goes to a dialog loses it.

In a choice, the left or right arrow begins the entry anew, as 1 or 2. At any other time it is a `Rejection`.

An entry that begins soon after characters were lost may be the tail of their number, and is rejected too.
"""

import math
import re
from dataclasses import dataclass

REPEAT_DELAY_S = 0.75
"""Longer than any system's default wait before a held key repeats."""
_REPEAT_GAP_S = 0.1
"""Presses that are closer than this are faster than a finger."""
_RAPID_PRESSES_WHEN_HELD = 2
_TYPING_GAP_S = 3
"""The longest pause within one number."""
_POINT_GAP_S = 15
"""The same before a decimal point, with which a number seldom begins."""
_LONGEST_ENTRY = 12
_CHARACTERS = {"full_stop": ".", "comma": ".", "decimal": ".", "separator": ".", "minus": "-", "subtract": "-"}
_CHARACTERS |= {digit: digit for digit in "0123456789"}
ENTERS = ("enter", "ctrl+j")  # some terminals send a line feed for the keypad's
ARROWS = {"left": "1", "right": "2"}
STEERING_KEYS = {"left": (-1, 0), "right": (1, 0), "down": (0, -1), "up": (0, 1)}
_STEP_GAP_S = 0.08
"""So that a held key crosses a range in seconds, and keys that the terminal has buffered count once."""
RATING_KEYS = {*_CHARACTERS, *ENTERS, "backspace", "delete", "escape"}


class HeldKeys:
    """A record of the latest key's repeats, which tells a held key from fresh presses."""

    def __init__(self) -> None:
        self._key = ""
        self._pressed_at_s = 0.0
        self._rapid_presses = 0
        self._first_occasion: object = None

    def is_held(self, key: str, at_s: float, occasion: object) -> bool:
        """Say whether a press only goes on from before this window or prompt, or comes faster than a finger can."""
        gap_s = at_s - self._pressed_at_s
        self._pressed_at_s = at_s
        if key != self._key or gap_s > REPEAT_DELAY_S:
            self._key = key
            self._first_occasion = occasion
            self._rapid_presses = 0
        elif gap_s < _REPEAT_GAP_S:
            self._rapid_presses += 1
        elif self._rapid_presses < _RAPID_PRESSES_WHEN_HELD:  # once held, a slow repeat does not free it
            self._rapid_presses = 0
        return self._first_occasion != occasion or self._rapid_presses >= _RAPID_PRESSES_WHEN_HELD


@dataclass(frozen=True)
class Window:
    """One chance to rate a trial."""

    trial: int
    opened_s: float
    is_choice: bool = False


@dataclass(frozen=True)
class Rating:
    """An entry that counts."""

    trial: int
    value: float


@dataclass(frozen=True)
class Rejection:
    """An entry that does not count, and why."""

    entry: str
    reason: str


class TypedRating:
    """The entry being typed. A number counts if all of it was typed, and confirmed, in one window."""

    def __init__(self) -> None:
        self.text = ""
        self._began_in: Window | None = None
        self._typed_at_s = -math.inf
        self._lost_at_s = -math.inf
        self._was_held = False
        self._is_a_tail = False

    def press(self, key: str, now_s: float, window: Window | None, is_held: bool) -> Rating | Rejection | None:
        """Take one of `RATING_KEYS` or `ARROWS`, and return the entry's outcome if that ends it."""
        was_held = self._was_held
        self._was_held = is_held
        if is_held and key != "backspace":
            lost = self.lose(key, now_s)
            if lost and not was_held:
                return Rejection(lost, "a key was held down")
        elif key in ENTERS:
            return self._confirm(window)
        elif key in ARROWS:
            return self._choose(key, now_s, window)
        elif key in _CHARACTERS:
            self._append(_CHARACTERS[key], now_s, window)
        elif key == "backspace":
            self.text = self.text[:-1]
        else:
            self._clear()
        return None

    def lose(self, key: str, now_s: float) -> str:
        """Drop the entry because a key was held or went to a dialog, and return what is dropped."""
        lost = self.text + _CHARACTERS.get(key, "")
        self._clear()
        if key in _CHARACTERS:
            self._lost_at_s = now_s
        return lost

    def expire(self, now_s: float, window: Window | None) -> Rejection | None:
        """Drop what was typed for no open window, once the typing has stopped."""
        if not self.text or self.belongs_to(window) or now_s - self._typed_at_s <= _TYPING_GAP_S:
            return None
        text = self.text
        self.text = ""
        self._lost_at_s = self._typed_at_s
        return Rejection(text, "Enter was not pressed in time" if self._began_in else "it was typed before the cue")

    def belongs_to(self, window: Window | None) -> bool:
        return window is not None and window == self._began_in

    def _append(self, character: str, now_s: float, window: Window | None) -> None:
        if not self.text:
            self._began_in = window
            # The .5 of a 7.5 whose 7 was lost must not count.
            longest_gap_s = _POINT_GAP_S if character == "." else _TYPING_GAP_S
            self._is_a_tail = now_s - self._lost_at_s < longest_gap_s
        self.text = (self.text + character)[:_LONGEST_ENTRY]
        self._typed_at_s = now_s

    def _choose(self, arrow: str, now_s: float, window: Window | None) -> Rejection | None:
        if not (window and window.is_choice):
            return Rejection(f"{arrow} arrow", "no choice was open")
        self._clear()
        self._append(ARROWS[arrow], now_s, window)
        return None

    def _clear(self) -> None:
        self.text = ""
        self._lost_at_s = -math.inf

    def _confirm(self, window: Window | None) -> Rating | Rejection | None:
        """End the entry at Enter, and judge it."""
        text = self.text
        self._clear()
        if not text:
            return None
        if window is None or window != self._began_in:
            return Rejection(text, "Enter came too late" if self._began_in else "it was begun outside a rating window")
        if self._is_a_tail:
            return Rejection(text, "its start may have been lost; type it again")
        rating = typed_rating(text)
        if rating is None:
            return Rejection(text, "it is not a number")
        return Rating(window.trial, rating)


class SteeringKeys:
    """The keys of an adjustment. An arrow may be held, and Enter must be pressed afresh."""

    def __init__(self) -> None:
        self._stepped_at_s = -math.inf

    def press(self, key: str, now_s: float, axes: int, is_held: bool) -> tuple[int, ...] | None:
        """Give a key's steps on each axis, which are zeros to accept the light. Return None if it does nothing."""
        if key in ENTERS:
            return None if is_held else (0,) * axes
        steps = STEERING_KEYS.get(key, ())[:axes]
        if not any(steps) or now_s - self._stepped_at_s < _STEP_GAP_S:
            return None
        self._stepped_at_s = now_s
        return steps


def typed_rating(text: str) -> float | None:
    """Read a number with a decimal point or comma, alike in the UI and under --plain. Return None for other text."""
    is_number = re.fullmatch(r"[-+]?(\d{1,6}([.,]\d{0,6})?|[.,]\d{1,6})", text)
    return float(text.replace(",", ".")) if is_number else None
