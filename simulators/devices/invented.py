"""A cube and a meter for the profiles. Both dialects are labctl's own, and not THOUSLITE's or Everfine's."""

import struct
from asyncio import StreamReader
from collections.abc import AsyncIterator

from labctl.instruments import SIMULATED_MARK

from . import Device, Expose, Fixture

_ACK, _NAK = b"\x06", b"\x15"


class SimulatedCubes(Device):
    """A frame is "SIM", a big-endian 16-bit level a channel, and the levels' byte sum.

    Cubes that have addresses take "SIA" and the address in place of "SIM". One for another address is ignored.
    """

    baud = 115200

    def __init__(self, cubes: dict[int | None, Fixture]) -> None:
        self._cubes = cubes

    async def request(self, reader: StreamReader) -> bytes:
        while True:
            await reader.readuntil(b"SIM" if None in self._cubes else b"SIA")
            address = b"" if None in self._cubes else await reader.readexactly(1)
            if cube := self._cubes.get(address[0] if address else None):
                return address + await reader.readexactly(2 * cube.channels + 1)

    async def respond(self, request: bytes) -> AsyncIterator[bytes]:
        cube = self._cubes.get(None) or self._cubes[request[0]]
        levels = request[-1 - 2 * cube.channels : -1]
        drives = struct.unpack(f">{cube.channels}H", levels)
        if is_valid := sum(levels) & 0xFF == request[-1] and max(drives) <= cube.max_drive:
            cube.light(drives)
        yield _ACK if is_valid else _NAK

    def power_cycle(self) -> None:
        for cube in self._cubes.values():
            cube.darken()


class SimulatedMeter(Device):
    """Commands are lines of ASCII. A spectrum is 380-780 nm at 1 nm in milliwatts, as text or as floats with a sum."""

    baud = 115200

    def __init__(self, expose: Expose) -> None:
        self._expose = expose

    async def request(self, reader: StreamReader) -> bytes:
        return (await reader.readuntil(b"\r\n")).strip()

    async def respond(self, request: bytes) -> AsyncIterator[bytes]:
        if request == b"ID?":
            yield f"ID {SIMULATED_MARK} spectroradiometer\r\n".encode()
        elif request not in (b"MEASURE", b"BINARY"):
            yield b"ERROR 1\r\n"
        elif isinstance(reading := await self._expose(), str):
            yield b"ERROR 2\r\n" if reading == "too_dark" else b"ERROR 3\r\n"
        elif request == b"MEASURE":
            yield b"SPD " + b",".join(b"%.5e" % value for value in (reading * 1000).tolist()) + b"\r\n"
        else:
            floats = struct.pack("<401f", *reading * 1000)
            yield b"\x02" + floats + struct.pack(">H", sum(floats) & 0xFFFF)
