"""A client's hold on manual control. Once it is released, no call that was made under it can light a lamp."""

import secrets
import threading
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from typing import Any

from ..errors import LabError
from ..study.daemon_address import hold_file
from .http import Connection, DaemonLostError

HOLD_AT_CALL: ContextVar["Hold"] = ContextVar("hold")
"""For a call that runs in a thread, the hold that there was when it was made."""


class Hold:
    """A random name that is sent with each manual command. It is unused, then in use, and at last released."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._name = secrets.token_hex(8)
        self._run = ""
        """The run of manual control that it has joined."""
        self._lock = threading.Lock()
        self._is_used = False
        self._is_released = False
        self._exits = ExitStack()

    def send(self, command: str, **arguments: Any) -> Any:
        """Send a command that begins or joins manual control."""
        if not self._run:
            self._connection.ensure_daemon()
        with self._lock:
            if self._is_released:
                raise LabError("The client was closed or stopped meanwhile. Nothing was done.")
            if not self._is_used:
                self._lock_hold_file()
            self._is_used = True
        if command != "start":
            arguments["run"] = self._run
        reply = self._connection.send(command, hold=self._name, **arguments)
        self._run = reply["run"]
        return reply

    def _lock_hold_file(self) -> None:
        """Show the daemon that we live, by locking a file. The system unlocks it however this program ends."""
        from filelock import FileLock  # here, so that `labctl status` does not wait for it

        file = hold_file(self._name)
        self._exits.callback(file.unlink, missing_ok=True)
        self._exits.enter_context(FileLock(file, thread_local=False))

    def release(self) -> None:
        """End the hold. The lamps go dark if manual control began under it, or it called the cabinets empty."""
        with self._lock:
            was_released = self._is_released
            self._is_released = True
        try:
            if self._is_used and not was_released:
                self._connection.send("stop", hold=self._name)
        except DaemonLostError:
            self._connection.darken_if_left_lit()
        finally:
            with suppress(OSError):
                self._exits.close()
