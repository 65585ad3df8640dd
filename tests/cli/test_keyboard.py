"""Typing ratings at a plain console."""

import itertools
import sys
from types import SimpleNamespace

from labctl.cli.keyboard import Keyboard


def test_the_console_drops_digits_that_were_left_from_an_earlier_trial(monkeypatch):
    keyboard, keys = Keyboard(), iter("7\xe0K,6\b5\r1|0\r")  # with a left arrow, and a new cue at the bar

    def getwch():
        if (key := next(keys)) == "|":
            keyboard.forget_typing()
        return key if key != "|" else next(keys)

    monkeypatch.setitem(sys.modules, "msvcrt", SimpleNamespace(kbhit=lambda: True, getwch=getwch))
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr("os.isatty", lambda descriptor: True)
    assert [*itertools.islice(keyboard.lines(), 2)] == ["7,5", "0"]
