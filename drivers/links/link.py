"""An instrument's link. Its port has one thread, which does whole exchanges for all that share it.

A port is in one of three states:

    closed       An exchange opens the line, which is then out of sync.
    out of sync  A late reply may be on its way, or the instrument may have lost its settings.
                 An exchange begins with the driver's handshake.
    in sync      An exchange runs its transaction at once.

An exchange that gets the instrument's whole answer leaves the port in sync. A bad reply, a time-out or a cancellation
leaves it out of sync, and a failure of the line itself closes it. An exchange that fails is tried ATTEMPTS times.
"""

import asyncio
import re
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from labctl.errors import InstrumentError, LostInstrumentError
from labctl.instruments import InstrumentSettings, Site

from ..codecs import BadReplyError, RefusedError
from . import ATTEMPTS
from .lines import Line, PlaybackLine
from .port import Port

T = TypeVar("T")


@dataclass
class _SharedPort:
    """The state of a port, which is the same for all the links that use it."""

    thread: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1, "link"))
    users: int = 0
    port: Port | None = None
    """None while it is closed."""
    is_in_sync: bool = False
    identity: str = ""
    breaks: int = 0
    """How often an open line has failed."""


class Link:
    """One driver's use of a port: exchanges in turn, with retries, and errors that say what to check."""

    def __init__(
        self,
        name: str,
        settings: InstrumentSettings,
        site: Site,
        open_line: Callable[[], Line],
        handshake: Callable[[Port], str],
        timeout_s: float,
        *,
        replies_are_alike: bool = False,
        restarts: bool = False,
    ) -> None:
        """Make a link, without opening its line.

        `handshake` gets in sync and sets the instrument up, on opening and after each failure, and returns its
        identity.
        With `replies_are_alike`, a late reply may pass for a retry's, whose own is waited out before the next request.
        With `restarts`, a line that falls silent is opened anew.
        """
        self.where = f"{name} on {settings.endpoint}"
        self._site = site
        self._open_line = open_line
        self._playback = None if site.playback is None else PlaybackLine(site.playback)
        self._handshake = handshake
        self._timeout_s = timeout_s
        self._replies_are_alike = replies_are_alike
        self._restarts = restarts
        self._serial_number = settings.serial_number
        self._shared: _SharedPort = site.shared.setdefault((Link, settings.port_key), _SharedPort())
        self._shared.users += 1
        self._breaks_seen: int = self._shared.breaks
        self._abandoned = threading.Event()
        self._is_open = True

    async def connect(self, *, resync: bool = True) -> str:
        """Return the instrument's identity. Without `resync`, a port that is in sync is not asked again."""
        return await self.exchange("connect", lambda _: self._shared.identity, resync=resync)

    def check_serial_number(self, found: str) -> None:
        """Refuse an instrument unless rig.toml's serial number, if it has one, is a whole word of `found`."""
        if not self._serial_number:
            return
        if not re.search(rf"(?<![^\W_]){re.escape(self._serial_number)}(?![^\W_])", found):
            raise RefusedError(f"it is {found!r}, and not rig.toml's serial_number {self._serial_number!r}")

    async def exchange(self, action: str, transaction: Callable[[Port], T], *, resync: bool = False) -> T:
        """Run a transaction on the port's thread. `action` completes the error's "could not ..."."""
        abandoned = threading.Event()
        self._abandoned = abandoned
        try:
            return await asyncio.get_running_loop().run_in_executor(
                self._shared.thread, self._run_with_retries, action, transaction, abandoned, resync
            )
        finally:
            abandoned.set()  # cancelling does not stop a thread, but this ends its next read

    def was_reopened(self) -> bool:
        """Tell whether the line has broken since this was last asked."""
        seen_before = self._breaks_seen
        self._breaks_seen = self._shared.breaks
        return self._breaks_seen != seen_before

    def _run_with_retries(
        self, action: str, transaction: Callable[[Port], T], abandoned: threading.Event, resync: bool
    ) -> T:
        """Attempt the transaction until it succeeds, or ATTEMPTS times."""
        if resync:
            self._shared.is_in_sync = False
        errors: list[Exception] = []
        for attempt in range(ATTEMPTS):
            try:
                return self._attempt(transaction, abandoned, is_retry=attempt > 0)
            except (RefusedError, BadReplyError) as error:
                errors.append(error)
            except OSError as error:  # pyserial's own errors, and time-outs, are OSErrors
                errors.append(error)
                if self._restarts or not isinstance(error, TimeoutError):
                    self._close_broken_line()
        raise self._final_error(action, errors)

    def _final_error(self, action: str, errors: list[Exception]) -> InstrumentError:
        """Make the error to report when every attempt has failed."""
        # One flipped bit can look like another instrument, so it is refused only if it says so every time.
        faults = [error for error in errors if not isinstance(error, RefusedError)]
        if not faults:
            return InstrumentError(f"{self.where}: {errors[0]}.")
        if self._restarts:
            advice = "Check the instrument, and the bridge's command and code"
        elif isinstance(faults[0], TimeoutError | BadReplyError):  # so the line itself is open
            advice = "Check its power, cable and settings"
        else:
            advice = "Check the cable, the port, and that no other program has it"
        return LostInstrumentError(f"{self.where}: could not {action}: {faults[0]}. {advice}.")

    def _attempt(self, transaction: Callable[[Port], T], abandoned: threading.Event, *, is_retry: bool) -> T:
        """Open the line and get in sync, as far as need be, and run the transaction once."""
        shared = self._shared
        was_in_sync = shared.is_in_sync
        shared.is_in_sync = False
        if shared.port is None:
            shared.port = Port(self._playback or self._open_line())
        port = shared.port
        port.timeout_s = self._timeout_s
        port.abandoned = abandoned
        port.tap = self._site.tap
        if self._replies_are_alike and not is_retry:
            port.wait_out_owed_replies()  # a reply that is owed to an earlier request must not pass for ours
        if not was_in_sync:
            shared.identity = self._handshake(port)
        try:
            reply = transaction(port)
        except InstrumentError:  # the instrument's own, whole answer
            shared.is_in_sync = True
            raise
        shared.is_in_sync = True
        return reply

    def _close_broken_line(self) -> None:
        if self._shared.port is not None:
            self._shared.breaks += 1
        self._close_line()

    def _close_line(self) -> None:
        port = self._shared.port
        self._shared.port = None
        self._shared.is_in_sync = False
        if port:
            with suppress(OSError):
                port.line.close()

    async def close(self, last_command: Callable[[Port], object] | None = None) -> None:
        """Abandon any exchange. The port's last user also sends `last_command`, and closes the line."""
        self._abandoned.set()
        if not self._is_open:
            return
        self._is_open = False
        self._shared.users -= 1
        if not self._shared.users:
            await asyncio.get_running_loop().run_in_executor(self._shared.thread, self._release_port, last_command)
            self._shared.thread.shutdown()

    def _release_port(self, last_command: Callable[[Port], object] | None) -> None:
        if last_command and self._shared.port:
            with suppress(OSError, RefusedError):
                last_command(self._shared.port)
        self._close_line()
