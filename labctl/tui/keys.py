"""From key presses to a rating. A terminal reports a held key as fresh presses, and never its release."""

import math
import re
from dataclasses import dataclass

REPEAT_DELAY_S = 0.75
"""Longer than any system's default wait before a held key repeats."""
_REPEAT_GAP_S = 0.1
_TYPING_GAP_S = 3
_POINT_GAP_S = 15
_LONGEST_ENTRY = 12
_CHARACTERS = {"full_stop": ".", "comma": ".", "decimal": ".", "separator": ".", "minus": "-", "subtract": "-"}
_CHARACTERS |= {digit: digit for digit in "0123456789"}
ENTERS = ("enter", "ctrl+j")  # some terminals send a line feed for the keypad's
RATING_KEYS = {*_CHARACTERS, *ENTERS, "backspace", "delete", "escape"}


class HeldKeys:
    def __init__(self) -> None:
        self._key, self._at_s, self._rapid = "", 0.0, 0
        self._began_in: object = None

    def is_held(self, key: str, at_s: float, occasion: object) -> bool:
        """Whether the press only goes on from before this window or prompt, or comes faster than a finger can."""
        gap_s, self._at_s = at_s - self._at_s, at_s
        if key != self._key or gap_s > REPEAT_DELAY_S:
            self._key, self._began_in, self._rapid = key, occasion, 0
        elif gap_s < _REPEAT_GAP_S or self._rapid < 2:
            self._rapid = self._rapid + 1 if gap_s < _REPEAT_GAP_S else 0
        return self._began_in != occasion or self._rapid >= 2


@dataclass(frozen=True)
class Window:
    trial: int
    opened_s: float


@dataclass(frozen=True)
class Rating:
    trial: int
    value: float


@dataclass(frozen=True)
class Rejection:
    entry: str
    reason: str


class TypedRating:
    """A number counts if all of it was typed, and confirmed, in one window."""

    def __init__(self) -> None:
        self.text = ""
        self._began_in: Window | None = None
        self._typed_at_s = self._lost_at_s = -math.inf
        self._was_held = self._is_a_tail = False

    def press(self, key: str, now_s: float, window: Window | None, is_held: bool) -> Rating | Rejection | None:
        was_held, self._was_held = self._was_held, is_held
        if is_held and key != "backspace":
            text = self.lose(key, now_s)
            return None if was_held or not text else Rejection(text, "a key was held down")
        if key in ENTERS:
            return self._confirm(window)
        if character := _CHARACTERS.get(key):
            if not self.text:  # the .5 of a 7.5 whose 7 was lost must not count
                self._began_in = window
                self._is_a_tail = now_s - self._lost_at_s < (_POINT_GAP_S if character == "." else _TYPING_GAP_S)
            self.text, self._typed_at_s = (self.text + character)[:_LONGEST_ENTRY], now_s
        elif key == "backspace":
            self.text = self.text[:-1]
        else:
            self.text, self._lost_at_s = "", -math.inf
        return None

    def lose(self, key: str, now_s: float) -> str:
        """The key was held, or went to a dialog. Returns what is dropped with it."""
        text, self.text = self.text + _CHARACTERS.get(key, ""), ""
        self._lost_at_s = now_s if key in _CHARACTERS else -math.inf
        return text

    def expire(self, now_s: float, window: Window | None) -> Rejection | None:
        """Drop what was typed for no open window, once the typing has stopped."""
        if self.text and (window is None or window != self._began_in) and now_s - self._typed_at_s > _TYPING_GAP_S:
            text, self.text, self._lost_at_s = self.text, "", self._typed_at_s
            return Rejection(text, "Enter was not pressed in time" if self._began_in else "it was typed before the cue")
        return None

    def _confirm(self, window: Window | None) -> Rating | Rejection | None:
        text, self.text, self._lost_at_s = self.text, "", -math.inf
        if not text:
            return None
        if window is None or window != self._began_in:
            return Rejection(text, "Enter came too late" if self._began_in else "it was begun outside a rating window")
        if self._is_a_tail:
            return Rejection(text, "its start may have been lost; type it again")
        rating = typed_rating(text)
        return Rejection(text, "it is not a number") if rating is None else Rating(window.trial, rating)


def typed_rating(text: str) -> float | None:
    """A number with a decimal point or comma, as every terminal face takes it."""
    is_number = re.fullmatch(r"[-+]?(\d{1,6}([.,]\d{0,6})?|[.,]\d{1,6})", text)
    return float(text.replace(",", ".")) if is_number else None
