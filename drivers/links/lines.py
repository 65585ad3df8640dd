"""An open way to an instrument: a pyserial port or URL, a VISA resource, or a transcript played back."""

import re
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, Protocol

import serial

from labctl.instruments import Direction
from labctl.ports import resolve
from labctl.wire.profiles import SerialLine

from ..codecs import RefusedError
from ..settings import SerialSettings

# One short, constant time-out. Changing it reconfigures the port, at which some adapters drop bytes.
POLL_S = 0.002
_WRITE_S = 5


class Line(Protocol):
    """Its failures are OSErrors."""

    def read(self, most: int) -> bytes:
        """What comes within a few milliseconds."""

    def write(self, data: bytes, /) -> object: ...

    def reset_input_buffer(self) -> None: ...

    def close(self) -> None: ...


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """termios and VISA's backends raise errors of their own, plain Exception among them."""
    try:
        yield
    except Exception as error:
        raise OSError(str(error)) from error


def open_serial(settings: SerialSettings, line: SerialLine) -> Line:
    address = resolve(settings.endpoint)
    if settings.link == "visa":
        return VisaLine(address, settings.visa_library, line)
    with _as_os_errors():
        return _Serial(address, line)


class _Serial:
    def __init__(self, address: str, line: SerialLine) -> None:
        self._port = serial.serial_for_url(
            address,
            baudrate=line.baud,
            bytesize=line.data_bits,
            parity=line.parity,
            stopbits=line.stop_bits,
            rtscts=line.flow_control == "rts_cts",
            xonxoff=line.flow_control == "xon_xoff",
            timeout=POLL_S,
            write_timeout=None if address.lower().startswith("rfc2217:") else _WRITE_S,  # which has none
            exclusive=True,
        )
        self.write = self._port.write

    def close(self) -> None:
        with getattr(self._port, "_socket", None) or nullcontext():  # pyserial leaves a broken socket open
            self._port.close()

    def read(self, most: int) -> bytes:
        return self._port.read(most)

    def reset_input_buffer(self) -> None:
        with _as_os_errors():
            self._port.reset_input_buffer()


def visa_resource(address: str) -> str:
    if found := re.fullmatch(r"socket://(.+):(\d+)", address):
        return f"TCPIP::{found[1]}::{found[2]}::SOCKET"
    return address if "::" in address else f"ASRL{re.sub('(?i)^COM', '', address)}::INSTR"


class VisaLine:
    """It never sends VISA's `clear`, which freezes some serial instruments."""

    def __init__(self, address: str, library: str, line: SerialLine) -> None:
        import pyvisa
        from pyvisa import constants

        with _as_os_errors():
            manager: Any = pyvisa.ResourceManager(library)
            self._resource = manager.open_resource(visa_resource(address))
            self._is_serial = isinstance(self._resource, pyvisa.resources.SerialInstrument)
            if self._is_serial:
                parities = {"N": constants.Parity.none, "E": constants.Parity.even, "O": constants.Parity.odd}
                self._resource.baud_rate, self._resource.data_bits = line.baud, line.data_bits
                self._resource.parity = parities[line.parity]
                self._resource.stop_bits = constants.StopBits(10 * line.stop_bits)
                self._resource.flow_control = constants.ControlFlow[line.flow_control]
                self._resource.end_input = constants.SerialTermination.none
            self._resource.timeout = 1000 * (_WRITE_S if self._is_serial else POLL_S)

    def read(self, most: int) -> bytes:
        """A VISA read that times out drops what it had, so ask only for what has come, or for one byte."""
        import pyvisa

        with _as_os_errors():
            if self._is_serial:
                if not (waiting := self._resource.bytes_in_buffer):
                    time.sleep(POLL_S)
                return bytes(self._resource.read_bytes(min(waiting, most))) if waiting else b""
            received = bytearray()
            try:
                while len(received) < most:
                    received += self._resource.read_bytes(1)
            except pyvisa.VisaIOError as error:
                if error.error_code != pyvisa.constants.StatusCode.error_timeout:
                    raise
            return bytes(received)

    def write(self, data: bytes) -> None:
        with _as_os_errors():
            self._resource.write_raw(data)

    def reset_input_buffer(self) -> None:
        self.read(65536)

    def close(self) -> None:
        with _as_os_errors():
            self._resource.close()


class RecordedSilenceError(TimeoutError):
    """A transcript has no more of a reply, and waiting would bring none."""


class Playback:
    """It gives the recorded replies, and only to the recorded requests."""

    def __init__(self, traffic: Sequence[tuple[Direction, bytes]]) -> None:
        self._traffic = deque(traffic)

    def read(self, most: int) -> bytes:
        if self._traffic and self._traffic[0][0] == "received":
            return self._traffic.popleft()[1]
        raise RecordedSilenceError("the transcript has no whole reply")

    def write(self, data: bytes) -> None:
        self.reset_input_buffer()
        if (recorded := self._traffic.popleft()[1] if self._traffic else b"") != data:
            raise RefusedError(f"the driver sent {data[:60]!r} where the transcript has {recorded[:60]!r}")

    def reset_input_buffer(self) -> None:
        while self._traffic and self._traffic[0][0] == "received":
            self._traffic.popleft()

    def close(self) -> None:
        pass
