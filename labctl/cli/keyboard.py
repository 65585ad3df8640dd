"""Lines from standard input, such that what was typed and not entered can be thrown away."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Protocol

from .output import tell


class Keyboard(Protocol):
    """Where the operator's confirmations and the observer's ratings come from."""

    def lines(self) -> Iterator[str]:
        """Wait for each line that is entered."""

    def forget_typing(self) -> None:
        """Drop what has been typed: digits that came too late for one trial must not begin the next one's rating."""

    def tell(self, text: str) -> None:
        """Print a message on standard error, apart from what is being typed."""

    def close(self) -> None:
        """Leave the terminal as it was."""


class StandardInput:
    """Lines from a pipe or a file, or from a POSIX terminal that does its own editing."""

    def lines(self) -> Iterator[str]:
        """Read each line, until a pipe or a file ends."""
        # Unbuffered, since a thread that holds sys.stdin's lock can crash the interpreter as it exits.
        with suppress(OSError), io.FileIO(0, closefd=False) as stream:
            while True:
                line = stream.readline()
                if not line and not stream.isatty():  # at a terminal, Ctrl-D must not end the listening
                    return
                yield line.decode(errors="replace").strip()

    def forget_typing(self) -> None:
        """Empty a terminal's input queue. What a pipe holds is kept."""
        if sys.platform != "win32" and os.isatty(0):
            import termios

            termios.tcflush(0, termios.TCIFLUSH)

    def tell(self, text: str) -> None:
        tell(text)

    def close(self) -> None:
        pass


def open_keyboard() -> Keyboard:
    """Open a line editor if a person is at a terminal, and otherwise read standard input as it comes."""
    can_redraw = sys.stderr.isatty() and os.getenv("TERM") != "dumb"
    # Windows' own line editor cannot be flushed, so there ours is needed even if it cannot be drawn.
    if os.isatty(0) and (can_redraw or sys.platform == "win32"):
        from .line_editor import open_line_editor

        return open_line_editor(can_redraw)
    return StandardInput()
