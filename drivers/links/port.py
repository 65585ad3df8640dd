"""An open line during exchanges: requests, replies within a deadline, and getting back in step."""

import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from labctl.instruments import Direction

from ..codecs import BadReplyError
from .lines import Line, RecordedSilenceError

T = TypeVar("T")
Decoder = Callable[[bytes], T | None]
"""Given all that has come since the request: its meaning, or None while more must come."""

QUIET_S = 0.2
_LONGEST_REPLY = 1_000_000
_CHUNK = 65536


class AbandonedError(Exception):
    """No one waits for this exchange any more."""


class Port:
    def __init__(self, line: Line) -> None:
        self.line = line
        # The link sets these three for each exchange.
        self.timeout_s = 0.0
        self.abandoned = threading.Event()
        self.tap: Callable[[Direction, bytes], None] | None = None
        self._received = b""
        self._hails_owed = self._replies_owed = 0

    def send(self, data: bytes, gap_s: float = 0) -> None:
        """Whatever came before a request cannot be its reply. With `gap_s`, it goes a byte at a time."""
        self.line.reset_input_buffer()
        self._received = b""
        for piece in [bytes([byte]) for byte in data] if gap_s else [data]:
            if self.tap:
                self.tap("sent", piece)
            self.line.write(piece)
            if gap_s:
                time.sleep(gap_s)

    def ask(self, request: bytes, decode: Decoder[T], timeout_s: float | None = None) -> T:
        self.send(request)
        return self.receive(decode, timeout_s)

    def receive(self, decode: Decoder[T], timeout_s: float | None = None) -> T:
        timeout_s = timeout_s or self.timeout_s
        deadline_s, is_news = time.monotonic() + timeout_s, True
        self._replies_owed += 1
        while not is_news or (reply := decode(self._received)) is None:
            # Judged before the read, so that a reply which came while this thread was held up still counts.
            overdue_s = time.monotonic() - deadline_s
            data = self._read(_CHUNK if self._received else 1)
            self._received, is_news = self._received + data, bool(data)
            if len(self._received) > _LONGEST_REPLY:
                raise BadReplyError("the reply has no end")
            if overdue_s > (QUIET_S if data else 0):
                raise TimeoutError(f"{'an unfinished' if self._received else 'no'} reply within {timeout_s:g} s")
        self._replies_owed -= 1
        return reply

    def wait_out_owed_replies(self) -> None:
        if self._replies_owed:
            self.wait_for_quiet(self.timeout_s)
            self._replies_owed = 0

    def hail(self, request: bytes, reply: re.Pattern[bytes], gap_s: float = 0) -> re.Match[bytes]:
        """Replies come in order, so every late one is past once each hail that was sent has its own."""
        self._hails_owed += 1
        self.send(request, gap_s)
        found = self.receive(reply.search)
        with suppress(TimeoutError):  # the earlier hails were lost
            self.receive(lambda data: len(reply.findall(data)) >= self._hails_owed or None)
        self._hails_owed = 0
        return found

    def wait_for_quiet(self, quiet_s: float = QUIET_S) -> None:
        """Discard late replies. A line that will not fall quiet must not keep a command from being sent."""
        heard_s = began_s = time.monotonic()
        with suppress(RecordedSilenceError):
            while (now_s := time.monotonic()) < began_s + 5 * quiet_s:
                if self._read(_CHUNK):
                    heard_s = time.monotonic()
                elif now_s > heard_s + quiet_s:
                    return

    def _read(self, most: int) -> bytes:
        if self.abandoned.is_set():
            raise AbandonedError
        if (data := self.line.read(most)) and self.tap:
            self.tap("received", data)
        return data
