"""An X-Rite Color i5, as one owner's captures describe it."""

import time
from asyncio import StreamReader
from collections.abc import AsyncIterator, Callable

from labctl.instruments import SIMULATED_MARK
from labctl.spectrum import Floats

from . import Device

_DEAF_FOR_S = 0.25


def _crc(data: bytes) -> int:
    value = 0
    for byte in data:
        value ^= byte << 24
        for _ in range(8):
            value = (value << 1 ^ 0x104C11DB7) if value & 1 << 31 else value << 1
    return value


class SimulatedColorI5(Device):
    baud = 38400

    def __init__(self, reflect: Callable[[str], Floats]) -> None:
        """`reflect` gives what is on the port, in a specular mode, over 360-750 nm."""
        self._reflect, self._opened_at_s = reflect, 0.0
        self.power_cycle()

    def opened(self) -> None:
        self._opened_at_s = time.monotonic()

    def power_cycle(self) -> None:
        self._stage, self._mode, self._gain, self._block = "99", "sce", 1.0, ""

    async def request(self, reader: StreamReader) -> bytes:
        while True:
            command = await reader.readuntil(b"\r")
            if time.monotonic() > self._opened_at_s + _DEAF_FOR_S:
                return command.strip()

    async def respond(self, request: bytes) -> AsyncIterator[bytes]:
        yield f"{self._answer(request.decode('latin-1'))}>".encode()

    def _word(self, command: str) -> str:
        mode = "20" if self._mode == "sci" else "11"
        return f"{self._stage}{mode}070000300{command}{'19' if self._stage == '99' else '03'}"

    def _answer(self, command: str) -> str:
        match command.split():
            case ["status"] | ["button", "all", "-notify=off"]:
                return f"{self._word('s')}\r\n"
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
                return f"{self._word('c')}\r\n"
            case ["whitecal"]:  # it takes whatever is on the port for its tile
                self._stage, self._gain = "19", 0.9 / self._reflect("SCI")[20]
                return f"{self._word('w')}\r\n"
            case ["blackcal"]:
                self._stage = "99" if self._stage == "99" else "11"
                return f"{self._word('b')}\r\n"
            case ["fmeasure", "signature_version=4"]:
                self._block = self._measured()
                return self._block
            case ["recall", "signature_version=4"]:
                return self._block
        return f"ERROR:  unknown command '{command}'\n"

    def _measured(self) -> str:
        percent = (100 * self._gain * self._reflect(self._mode.upper())).round(2)
        lines = ["", "gloss=100.00", "measurement_date= 8-Jul-2026", "measurement_time=20:36:51", "flashes=4"]
        lines += [
            f"status[{self._mode}]={self._word('m')}",
            f"data[{self._mode}]={','.join(f'{v:.2f}' for v in percent)}",
        ]
        body = "\n".join([*lines, f"datasum[{self._mode}]={percent.sum():.2f}", ""])
        return f"{body}crc=0x{_crc(body.encode()):x}\n"
