"""The line that a person types at a terminal, kept by prompt_toolkit below the job's messages.

The editor runs in a thread of its own, which alone touches the line and the screen. That thread never waits for
the daemon, so that Ctrl-C always works: entered lines go to a queue, for another thread to send.
The terminal is in raw mode meanwhile, so the editor itself turns Ctrl-C and Ctrl-Z into signals.
"""

import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import FrameType

from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.input import Input, create_input
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import BufferControl, Layout, Window
from prompt_toolkit.output import DummyOutput, Output, create_output
from prompt_toolkit.output.vt100 import Vt100_Output

from .output import tell

_POLL_S = 0.1
_TIME_TO_STOP_S = 0.2


class LineEditor:
    """A `Keyboard` for a person at a terminal. Call `start` first."""

    def __init__(self, keys: Input, screen: Output, on_interrupt: Callable[[], None]) -> None:
        self._on_interrupt = on_interrupt
        self._line = Buffer(multiline=False)
        self._entered: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        """Lines that wait to be sent, and None once the editor has ended."""
        self._app: Application[None] = Application(
            Layout(Window(BufferControl(self._line), wrap_lines=True, dont_extend_height=True)),
            key_bindings=self._key_bindings(),
            erase_when_done=True,
            input=keys,
            output=screen,
        )
        self._started = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()
        self._wait_for(self._started)

    def lines(self) -> Iterator[str]:
        return iter(self._entered.get, None)

    def forget_typing(self) -> None:
        self._call_in_editor(self._forget)

    def tell(self, text: str) -> None:
        if not self._call_in_editor(lambda: self._print_above(text)):
            tell(text)

    def close(self) -> None:
        if self._call_in_editor(self._exit):
            self._thread.join()

    def _call_in_editor(self, action: Callable[[], None]) -> bool:
        """Run an action in the editor's thread, and wait for it. Return False if the editor has ended."""
        done = threading.Event()

        def act() -> None:
            try:
                action()
            finally:
                done.set()

        loop = self._app.loop
        if loop is None:
            return False
        try:
            loop.call_soon_threadsafe(act)
        except RuntimeError:  # the loop has just closed
            return False
        return self._wait_for(done)

    def _wait_for(self, event: threading.Event) -> bool:
        while self._thread.is_alive() and not event.is_set():
            event.wait(_POLL_S)
        return event.is_set()

    # In the editor's thread

    def _run(self) -> None:
        try:
            with suppress(EOFError, OSError):  # the terminal is gone
                self._app.run(pre_run=self._started.set, set_exception_handler=False)
        finally:
            self._entered.put(None)

    def _key_bindings(self) -> KeyBindings:
        """Bind only the keys for typing and erasing.

        Eager bindings hide prompt_toolkit's own, by which a stray arrow, Esc or undo could change a rating unseen.
        """
        bindings = KeyBindings()

        def bind(handler: Callable[[KeyPressEvent], object], *keys: str) -> None:
            for key in keys:
                bindings.add(key, eager=True)(handler)

        bind(lambda event: self._type(event.data), Keys.Any)
        bind(lambda event: self._paste(event.data), Keys.BracketedPaste)
        bind(lambda event: self._enter(), "enter", "c-j")
        bind(lambda event: self._line.delete_before_cursor(), "backspace")
        bind(lambda event: self._line.reset(), "escape", "c-u", "c-w")
        bind(lambda event: self._on_interrupt(), "c-c")
        bind(lambda event: self._suspend(), "c-z")
        return bindings

    def _type(self, text: str) -> None:
        if text.isprintable():  # an arrow's or a function key's code is not
            self._line.insert_text(text)

    def _paste(self, text: str) -> None:
        """Take pasted text as if it were typed. On Windows, keys that arrive together with Enter count as a paste."""
        for character in text.replace("\r\n", "\n"):
            if character in "\r\n":
                self._enter()
            else:
                self._type(character)

    def _enter(self) -> None:
        text = self._line.text
        self._line.reset()
        self._entered.put(text.strip())
        self._print_above(text)

    def _print_above(self, text: str) -> None:
        self._app.renderer.erase()
        tell(text)
        self._app.invalidate()

    def _forget(self) -> None:
        """Drop the lines that are not sent yet, the line being typed, and the keys that are not read yet."""
        with suppress(queue.Empty):
            while True:
                self._entered.get_nowait()
        self._line.reset()
        with self._app.input.raw_mode():  # a shell leaves raw mode off after `fg`, and a part of a line is then hidden
            while unread := self._app.input.read_keys():
                if any(press.key == Keys.ControlC for press in unread):
                    self._on_interrupt()
        self._app.invalidate()

    def _suspend(self) -> None:
        """Hand the terminal to the shell until `fg`, as Ctrl-Z does outside raw mode."""
        if sys.platform != "win32":
            self._app.renderer.erase()
            with self._app.input.cooked_mode():
                os.killpg(os.getpgrp(), signal.SIGTSTP)
                time.sleep(_TIME_TO_STOP_S)  # the main thread takes the signal, so this one is stopped a little later
            self._app.invalidate()

    def _exit(self) -> None:
        if self._app.is_running and not self._app.is_done:
            self._app.exit()


def open_line_editor(can_redraw: bool) -> LineEditor:
    """Start an editor on this process's terminal. If it cannot be redrawn, a line is shown once it is entered."""
    screen = create_output(sys.stderr) if can_redraw else DummyOutput()
    if isinstance(screen, Vt100_Output):
        screen.enable_cpr = False  # a terminal reports its cursor's position as keys, which could reach the shell
    editor = LineEditor(create_input(), screen, _send_interrupt)
    _close_when_terminated(editor)
    editor.start()
    return editor


def _send_interrupt() -> None:
    """Do what Ctrl-C does outside raw mode, so that the main thread gets a KeyboardInterrupt."""
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)
    else:
        os.killpg(os.getpgrp(), signal.SIGINT)  # also to a script that runs one session after another


def _close_when_terminated(editor: LineEditor) -> None:
    """Take the terminal out of raw mode before `kill` ends the process."""

    def close_and_end(number: int, _frame: FrameType | None) -> None:
        signal.signal(number, signal.SIG_DFL)
        editor.close()
        signal.raise_signal(number)

    is_main_thread = threading.current_thread() is threading.main_thread()
    if is_main_thread and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, close_and_end)
