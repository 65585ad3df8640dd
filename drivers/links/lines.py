"""An open way to an instrument: a pyserial port or URL, a VISA resource, or a transcript played back."""

import re
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

import serial

from labctl.instruments import Direction
from labctl.ports import resolve
from labctl.wire.profiles import SerialLine

from ..codecs import RefusedError
from ..settings import SerialSettings

# One short, constant time-out. Changing it reconfigures the port, at which some adapters drop bytes.
POLL_S = 0.002
CHUNK_BYTES = 65536
_WRITE_TIMEOUT_S = 5


class Line(Protocol):
    """A stream of bytes to and from an instrument. Its failures are OSErrors."""

    def read(self, max_bytes: int) -> bytes:
        """Return what comes within a few milliseconds."""

    def write(self, data: bytes, /) -> object: ...

    def reset_input_buffer(self) -> None: ...

    def close(self) -> None: ...


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """Raise any error as an OSError. termios and VISA's backends have their own, plain Exception among them."""
    try:
        yield
    except Exception as error:
        raise OSError(str(error)) from error


def open_serial(settings: SerialSettings, line: SerialLine) -> Line:
    """Open the instrument's port through VISA or pyserial, as its settings say."""
    address = resolve(settings.endpoint)
    if settings.link == "visa":
        return VisaLine(address, settings.visa_library, line)
    with _as_os_errors():
        return _PyserialLine(address, line)


class _PyserialLine:
    """A serial port, or one of pyserial's URLs."""

    def __init__(self, address: str, line: SerialLine) -> None:
        has_write_timeout = not address.lower().startswith("rfc2217:")
        self._port = serial.serial_for_url(
            address,
            baudrate=line.baud,
            bytesize=line.data_bits,
            parity=line.parity,
            stopbits=line.stop_bits,
            rtscts=line.flow_control == "rts_cts",
            xonxoff=line.flow_control == "xon_xoff",
            timeout=POLL_S,
            write_timeout=_WRITE_TIMEOUT_S if has_write_timeout else None,
            exclusive=True,
        )

    def read(self, max_bytes: int) -> bytes:
        return self._port.read(max_bytes)

    def write(self, data: bytes) -> None:
        self._port.write(data)

    def reset_input_buffer(self) -> None:
        with _as_os_errors():
            self._port.reset_input_buffer()

    def close(self) -> None:
        """Close the port and any socket under it, since pyserial leaves a broken socket open."""
        socket = getattr(self._port, "_socket", None)
        try:
            self._port.close()
        finally:
            if socket:
                socket.close()


def visa_resource(address: str) -> str:
    """Write a pyserial port or socket URL as a VISA resource. One that is a resource already stays as it is."""
    if found := re.fullmatch(r"socket://(.+):(\d+)", address):
        host, port = found.groups()
        return f"TCPIP::{host}::{port}::SOCKET"
    if "::" in address:
        return address
    board = re.sub("(?i)^COM", "", address)
    return f"ASRL{board}::INSTR"


class VisaLine:
    """A VISA resource. It never sends VISA's `clear`, which freezes some serial instruments."""

    def __init__(self, address: str, library: str, line: SerialLine) -> None:
        import pyvisa

        with _as_os_errors():
            manager: Any = pyvisa.ResourceManager(library)
            self._resource = manager.open_resource(visa_resource(address))
            self._is_serial = isinstance(self._resource, pyvisa.resources.SerialInstrument)
            if self._is_serial:
                self._configure_serial(line)
            timeout_s = _WRITE_TIMEOUT_S if self._is_serial else POLL_S
            self._resource.timeout = 1000 * timeout_s

    def _configure_serial(self, line: SerialLine) -> None:
        from pyvisa import constants

        parities = {"N": constants.Parity.none, "E": constants.Parity.even, "O": constants.Parity.odd}
        self._resource.baud_rate = line.baud
        self._resource.data_bits = line.data_bits
        self._resource.parity = parities[line.parity]
        self._resource.stop_bits = constants.StopBits(10 * line.stop_bits)
        self._resource.flow_control = constants.ControlFlow[line.flow_control]
        self._resource.end_input = constants.SerialTermination.none

    def read(self, max_bytes: int) -> bytes:
        """Ask only for what has come, or for one byte at a time, since a VISA read that times out drops what it had."""
        with _as_os_errors():
            if self._is_serial:
                return self._read_waiting(max_bytes)
            return self._read_until_timeout(max_bytes)

    def _read_waiting(self, max_bytes: int) -> bytes:
        waiting = self._resource.bytes_in_buffer
        if not waiting:
            time.sleep(POLL_S)
            return b""
        return bytes(self._resource.read_bytes(min(waiting, max_bytes)))

    def _read_until_timeout(self, max_bytes: int) -> bytes:
        import pyvisa

        received = bytearray()
        try:
            while len(received) < max_bytes:
                received += self._resource.read_bytes(1)
        except pyvisa.VisaIOError as error:
            if error.error_code != pyvisa.constants.StatusCode.error_timeout:
                raise
        return bytes(received)

    def write(self, data: bytes) -> None:
        with _as_os_errors():
            self._resource.write_raw(data)

    def reset_input_buffer(self) -> None:
        self.read(CHUNK_BYTES)

    def close(self) -> None:
        with _as_os_errors():
            self._resource.close()


class RecordedSilenceError(TimeoutError):
    """A transcript has no more of a reply, and waiting would bring none."""


class PlaybackLine:
    """A transcript in place of an instrument. It gives the recorded replies, and only to the recorded requests."""

    def __init__(self, traffic: Sequence[tuple[Direction, bytes]]) -> None:
        self._traffic = deque(traffic)

    def _reply_is_next(self) -> bool:
        if not self._traffic:
            return False
        direction, _ = self._traffic[0]
        return direction == "received"

    def _pop_bytes(self) -> bytes:
        _, data = self._traffic.popleft()
        return data

    def read(self, max_bytes: int) -> bytes:
        if not self._reply_is_next():
            raise RecordedSilenceError("the transcript has no whole reply")
        return self._pop_bytes()

    def write(self, data: bytes) -> None:
        """Check that the transcript's next request is this one."""
        self.reset_input_buffer()
        recorded = self._pop_bytes() if self._traffic else b""
        if recorded != data:
            raise RefusedError(f"the driver sent {data[:60]!r} where the transcript has {recorded[:60]!r}")

    def reset_input_buffer(self) -> None:
        while self._reply_is_next():
            self._traffic.popleft()

    def close(self) -> None:
        pass
