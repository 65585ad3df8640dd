"""An X-Rite Color i5, as one owner's captures describe it.

Its status word begins with the stage of its calibration:

    99  uncalibrated, as at power-on   `whitecal` leads to 19, from any stage
    19  white done                     `blackcal` leads to 11
    11  calibrated
"""

import time
from asyncio import StreamReader
from collections.abc import AsyncIterator, Callable

from labctl.instruments import SIMULATED_MARK
from labctl.spectrum import Floats

from . import Device

_DEAF_AFTER_OPENING_S = 0.25
_UNCALIBRATED = "99"
_WHITE_DONE = "19"
_CALIBRATED = "11"
_TILE_REFLECTANCE = 0.9
_BAND_560_NM = 20
_CRC_POLYNOMIAL = 0x104C11DB7


def _crc(data: bytes) -> int:
    value = 0
    for byte in data:
        value ^= byte << 24
        for _ in range(8):
            value <<= 1
            if value >> 32:
                value ^= _CRC_POLYNOMIAL
    return value


class SimulatedColorI5(Device):
    """A Color i5 on a serial line."""

    baud = 38400

    def __init__(self, reflect: Callable[[str], Floats]) -> None:
        """Make one whose `reflect` gives what is on the port, in a specular mode, over 360-750 nm."""
        self._reflect = reflect
        self._opened_at_s = 0.0
        self._stage = _UNCALIBRATED
        self._mode = "sce"
        self._gain = 1.0
        self._last_block = ""

    def opened(self) -> None:
        self._opened_at_s = time.monotonic()

    def power_cycle(self) -> None:
        self._stage = _UNCALIBRATED
        self._mode = "sce"
        self._gain = 1.0
        self._last_block = ""

    async def request(self, reader: StreamReader) -> bytes:
        """Read the next command, losing any that comes just after the port has opened."""
        while True:
            command = await reader.readuntil(b"\r")
            if time.monotonic() > self._opened_at_s + _DEAF_AFTER_OPENING_S:
                return command.strip()

    async def respond(self, request: bytes) -> AsyncIterator[bytes]:
        answer = self._answer(request.decode("latin-1"))
        yield f"{answer}>".encode()

    def _status_word(self, command_letter: str) -> str:
        mode = "20" if self._mode == "sci" else "11"
        ending = "19" if self._stage == _UNCALIBRATED else "03"
        return f"{self._stage}{mode}070000300{command_letter}{ending}"

    def _answer(self, command: str) -> str:
        """Carry out a command, and return what comes before the prompt."""
        match command.split():
            case ["status"] | ["button", "all", "-notify=off"]:
                return f"{self._status_word('s')}\r\n"
            case ["va"]:
                return f"Color i5: V2.23.00.001 {SIMULATED_MARK}\n"
            case ["r"]:
                return "i500001\n"
            case ["netprofiler", "disable"]:
                return "status=disable\n"
            case ["config"]:
                return f'-mode={self._mode} -zoom=rlav -uv=d65 -model="Color i5 (base)" -wlen=10 -aperture=auto\n'
            case ["config", "-mode=sci" | "-mode=sce" as mode, "-wlen=10"]:
                self._mode = mode.removeprefix("-mode=")
                return f"{self._status_word('c')}\r\n"
            case ["whitecal"]:  # it takes whatever is on the port for its tile
                self._gain = _TILE_REFLECTANCE / self._reflect("SCI")[_BAND_560_NM]
                self._stage = _WHITE_DONE
                return f"{self._status_word('w')}\r\n"
            case ["blackcal"]:
                if self._stage != _UNCALIBRATED:
                    self._stage = _CALIBRATED
                return f"{self._status_word('b')}\r\n"
            case ["fmeasure", "signature_version=4"]:
                self._last_block = self._measure()
                return self._last_block
            case ["recall", "signature_version=4"]:
                return self._last_block
        return f"ERROR:  unknown command '{command}'\n"

    def _measure(self) -> str:
        """Read the port, and write the block of lines that reports it."""
        percent = (100 * self._gain * self._reflect(self._mode.upper())).round(2)
        cells = ",".join(f"{value:.2f}" for value in percent)
        body = (
            "\ngloss=100.00\nmeasurement_date= 8-Jul-2026\nmeasurement_time=20:36:51\nflashes=4\n"
            f"status[{self._mode}]={self._status_word('m')}\n"
            f"data[{self._mode}]={cells}\n"
            f"datasum[{self._mode}]={percent.sum():.2f}\n"
        )
        return f"{body}crc=0x{_crc(body.encode()):x}\n"
