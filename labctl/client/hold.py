"""A client's hold on manual control. Once it is let go, no call that was made under it can light a lamp."""

import secrets
import threading
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from typing import Any

from ..errors import LabError
from ..study.daemon_address import hold_file
from .http import Connection, DaemonLostError

AS_CALLED: ContextVar["Hold"] = ContextVar("hold")
"""For a call that runs in a thread, the hold that there was when it was made."""


class Hold:
    def __init__(self, line: Connection) -> None:
        self._line, self._lock = line, threading.Lock()
        self._name, self._run = secrets.token_hex(8), ""
        self._is_used = self._is_over = False
        self._exits = ExitStack()

    def send(self, command: str, **arguments: Any) -> Any:
        """A command that begins or joins manual control."""
        if not self._run:
            self._line.wake()
        with self._lock:
            if self._is_over:
                raise LabError("The client was closed or stopped meanwhile. Nothing was done.")
            if not self._is_used:
                self._show_that_we_live()
            self._is_used = True
        reply = self._line.send(
            command, hold=self._name, **arguments, **{} if command == "start" else {"run": self._run}
        )
        self._run = reply["run"]
        return reply

    def _show_that_we_live(self) -> None:
        """Lock a file, which the system unlocks however this program ends."""
        from filelock import FileLock  # here, so that `labctl status` does not wait for it

        file = hold_file(self._name)
        self._exits.callback(file.unlink, missing_ok=True)
        self._exits.enter_context(FileLock(file, thread_local=False))

    def let_go(self) -> None:
        """End the hold. The lamps go dark if manual control began under it, or it called the cabinets empty."""
        with self._lock:
            was_over, self._is_over = self._is_over, True
        try:
            if self._is_used and not was_over:
                self._line.send("stop", hold=self._name)
        except DaemonLostError:
            self._line.darken_if_left_lit()
        finally:
            with suppress(OSError):
                self._exits.close()
