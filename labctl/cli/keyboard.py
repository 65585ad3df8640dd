"""Lines from standard input, such that what was typed and not entered can be thrown away."""

import io
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

_POLL_S = 0.01
_FUNCTION_KEY = ("\x00", "\xe0")  # each comes before a second code


class Keyboard:
    def __init__(self) -> None:
        self._forget = threading.Event()

    def forget_typing(self) -> None:
        """Digits that were typed too late for one trial must not begin the next one's rating."""
        self._forget.set()
        if sys.platform != "win32" and os.isatty(0):
            import termios

            termios.tcflush(0, termios.TCIFLUSH)

    def lines(self) -> Iterator[str]:
        if sys.platform == "win32" and os.isatty(0):
            yield from self._console_lines()
        # Unbuffered, since a thread that holds sys.stdin's lock can crash the interpreter as it exits.
        with suppress(OSError), io.FileIO(0, closefd=False) as keyboard:
            while (line := keyboard.readline()) or keyboard.isatty():  # Ctrl-D must not end the listening
                yield line.decode(errors="replace").strip()

    def _console_lines(self) -> Iterator[str]:
        """Windows' line editor cannot be flushed, so the line is kept here."""
        typed = ""
        for key in _console_keys():
            if self._forget.is_set():
                self._forget.clear()
                typed = ""
            if key == "\r":
                print(file=sys.stderr, flush=True)
                line, typed = typed.strip(), ""
                yield line
            elif key == "\b":
                print("\b \b" * bool(typed), end="", file=sys.stderr, flush=True)
                typed = typed[:-1]
            elif key.isprintable():
                print(key, end="", file=sys.stderr, flush=True)
                typed += key


def _console_keys() -> Iterator[str]:
    """Polling leaves Ctrl-C its meaning, which waiting in getwch would not."""
    if sys.platform == "win32":
        import msvcrt

        while True:
            if not msvcrt.kbhit():
                time.sleep(_POLL_S)
            elif (key := msvcrt.getwch()) in _FUNCTION_KEY:
                msvcrt.getwch()
            else:
                yield key
    yield from ()
