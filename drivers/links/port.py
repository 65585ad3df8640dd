"""An open line during exchanges: requests, replies within a deadline, and getting back in sync."""

import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from labctl.instruments import Direction

from ..codecs import BadReplyError
from .lines import CHUNK_BYTES, Line, RecordedSilenceError

T = TypeVar("T")
Decoder = Callable[[bytes], T | None]
"""Given all that has come since the request: its meaning, or None while more must come."""

QUIET_S = 0.2
_MAX_QUIET_PERIODS = 5
_MAX_REPLY_BYTES = 1_000_000


class AbandonedError(Exception):
    """No one waits for this exchange any more."""


class Port:
    """An open line, with what has come since the last request, and counts of the replies that are still owed."""

    def __init__(self, line: Line) -> None:
        self.line = line
        # The link sets these three for each exchange.
        self.timeout_s = 0.0
        self.abandoned = threading.Event()
        self.tap: Callable[[Direction, bytes], None] | None = None
        self._received = b""
        self._replies_owed = 0
        self._sync_replies_owed = 0

    def send(self, data: bytes, gap_s: float = 0) -> None:
        """Send a request, a byte at a time if there is a `gap_s`. Discard what came before, which is no reply to it."""
        self.line.reset_input_buffer()
        self._received = b""
        if not gap_s:
            self._write(data)
            return
        for byte in data:
            self._write(bytes([byte]))
            time.sleep(gap_s)

    def ask(self, request: bytes, decode: Decoder[T], timeout_s: float | None = None) -> T:
        self.send(request)
        return self.receive(decode, timeout_s)

    def receive(self, decode: Decoder[T], timeout_s: float | None = None) -> T:
        """Read until `decode` has a whole reply. One that is still arriving at the deadline gets QUIET_S more."""
        timeout_s = timeout_s or self.timeout_s
        deadline_s = time.monotonic() + timeout_s
        self._replies_owed += 1
        reply = decode(self._received)
        while reply is None:
            # Judged before the read, so that a reply which came while this thread was held up still counts.
            overdue_s = time.monotonic() - deadline_s
            data = self._read(CHUNK_BYTES if self._received else 1)
            self._received += data
            if len(self._received) > _MAX_REPLY_BYTES:
                raise BadReplyError("the reply has no end")
            grace_s = QUIET_S if data else 0
            if overdue_s > grace_s:
                what_came = "an unfinished" if self._received else "no"
                raise TimeoutError(f"{what_came} reply within {timeout_s:g} s")
            if data:
                reply = decode(self._received)
        self._replies_owed -= 1
        return reply

    def wait_out_owed_replies(self) -> None:
        if self._replies_owed:
            self.wait_for_quiet(self.timeout_s)
            self._replies_owed = 0

    def synchronise(self, request: bytes, reply: re.Pattern[bytes], gap_s: float = 0) -> re.Match[bytes]:
        """Get past every late reply, by sending a request whose own reply cannot be mistaken. Return that.

        Replies come in order, so every late one is past once each such request that was sent has its own.
        """

        def all_answered(data: bytes) -> bool | None:
            if len(reply.findall(data)) < self._sync_replies_owed:
                return None
            return True

        self._sync_replies_owed += 1
        self.send(request, gap_s)
        found = self.receive(reply.search)
        with suppress(TimeoutError):  # the earlier requests were lost
            self.receive(all_answered)
        self._sync_replies_owed = 0
        return found

    def wait_for_quiet(self, quiet_s: float = QUIET_S) -> None:
        """Discard late replies. A line that will not fall quiet must not keep a command from being sent."""
        last_heard_s = time.monotonic()
        give_up_at_s = last_heard_s + _MAX_QUIET_PERIODS * quiet_s
        with suppress(RecordedSilenceError):
            while True:
                now_s = time.monotonic()
                if now_s >= give_up_at_s:
                    return
                if self._read(CHUNK_BYTES):
                    last_heard_s = time.monotonic()
                elif now_s > last_heard_s + quiet_s:
                    return

    def _write(self, data: bytes) -> None:
        if self.tap:
            self.tap("sent", data)
        self.line.write(data)

    def _read(self, max_bytes: int) -> bytes:
        if self.abandoned.is_set():
            raise AbandonedError
        data = self.line.read(max_bytes)
        if data and self.tap:
            self.tap("received", data)
        return data
