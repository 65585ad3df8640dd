"""A serial port with a thread of its own, which does whole exchanges.

A cancelled caller leaves its exchange to finish, so a late reply cannot reach the next caller.
"""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import serial

from labctl.errors import InstrumentError
from labctl.wire import Profile

from .codecs import BadReplyError

T = TypeVar("T")

# One short, constant port time-out. Changing it reconfigures the port, at which some adapters drop bytes.
_POLL_S = 0.002
_QUIET_S = 0.2
_LONGEST_REPLY = 1_000_000


class Port:
    """The open port during one exchange, all of whose reads share a deadline."""

    def __init__(self, port: serial.Serial, timeout_s: float, closing: threading.Event) -> None:
        self._port, self._closing = port, closing
        self._deadline_s = time.monotonic() + timeout_s
        self._received = bytearray()

    def send(self, data: bytes) -> None:
        """Whatever came before a request cannot be its reply."""
        self._port.reset_input_buffer()
        self._received.clear()
        self._port.write(data)

    def read(self, count: int) -> bytes:
        while len(self._received) < count:
            self._receive(count - len(self._received))
        return self._take(count)

    def read_line(self, terminator: bytes) -> bytes:
        while (end := self._received.find(terminator)) < 0:
            self._receive(65536)
        return self._take(end + len(terminator))[:end]

    def wait_for_quiet(self) -> None:
        """Discard late replies. A line that will not fall quiet must not keep a command from being sent."""
        heard_s = began_s = time.monotonic()
        while time.monotonic() < min(heard_s + _QUIET_S, began_s + 5 * _QUIET_S):
            if self._port.read(65536):
                heard_s = time.monotonic()
        self._deadline_s += time.monotonic() - began_s

    def _take(self, count: int) -> bytes:
        taken = bytes(self._received[:count])
        del self._received[:count]
        return taken

    def _receive(self, count: int) -> None:
        # Judged before the read, so that a reply which came while this thread was held up still counts.
        expired = time.monotonic() > self._deadline_s or self._closing.is_set()
        data = self._port.read(count)
        self._received += data
        if len(self._received) > _LONGEST_REPLY:
            raise BadReplyError("the reply has no end")
        if expired and len(data) < count and (not data or time.monotonic() > self._deadline_s + _QUIET_S):
            raise TimeoutError


class SerialLink:
    def __init__(self, name: str, port: str, profile: Profile, resynchronise: Callable[[Port], object]) -> None:
        """`resynchronise` runs before the first exchange after one that failed."""
        self._name, self._address, self._profile, self._resynchronise = name, port, profile, resynchronise
        self._thread = ThreadPoolExecutor(1, name)
        self._closing = threading.Event()
        self._port: serial.Serial | None = None
        self._dirty = False

    async def exchange(self, doing: str, transaction: Callable[[Port], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._exchange, doing, transaction)

    async def close(self) -> None:
        self._closing.set()
        await asyncio.get_running_loop().run_in_executor(self._thread, self._close)
        self._thread.shutdown()

    def _exchange(self, doing: str, transaction: Callable[[Port], T]) -> T:
        where, timeout_s = f"{self._name} on {self._address}", self._profile.timeout_s
        try:
            port = self._port = self._port or self._open()
            if self._dirty:
                self._resynchronise(Port(port, timeout_s, self._closing))
            self._dirty = True
            reply = transaction(Port(port, timeout_s, self._closing))
            self._dirty = False
            return reply
        except TimeoutError:
            raise InstrumentError(
                f"{where}: no reply to {doing} within {timeout_s:g} s. Check its power, cable and profile."
            ) from None
        except BadReplyError as error:
            raise InstrumentError(f"{where}: {doing} failed: {error}. Check the instrument and its profile.") from None
        except (OSError, ValueError) as error:  # pyserial's own errors are among these
            self._close()
            raise InstrumentError(
                f"{where}: {error}. Check the cable, the port in rig.toml, and that no other program has it."
            ) from None

    def _open(self) -> serial.Serial:
        line = self._profile.serial
        return serial.serial_for_url(
            self._address,
            baudrate=line.baud,
            bytesize=line.data_bits,
            parity=line.parity,
            stopbits=line.stop_bits,
            timeout=_POLL_S,
            write_timeout=self._profile.timeout_s,
            exclusive=True,
        )

    def _close(self) -> None:
        port, self._port = self._port, None
        if port:
            port.close()
