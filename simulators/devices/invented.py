"""A cube and a meter for the profiles. Both dialects are labctl's own, and not THOUSLITE's or Everfine's."""

import struct
from asyncio import StreamReader
from collections.abc import AsyncIterator

from labctl.instruments import SIMULATED_MARK

from . import Device, Expose, Fixture

_ACK = b"\x06"
_NAK = b"\x15"


class SimulatedCubes(Device):
    """The cubes on one port. A frame is "SIM", a big-endian 16-bit level a channel, and the levels' byte sum.

    Cubes that have addresses take "SIA" and the address in place of "SIM". One for another address is ignored.
    """

    baud = 115200

    def __init__(self, cubes: dict[int | None, Fixture]) -> None:
        self._cubes = cubes

    async def request(self, reader: StreamReader) -> bytes:
        """Read the next frame that is for one of these cubes, and return it without its first three bytes."""
        if None in self._cubes:
            await reader.readuntil(b"SIM")
            return await reader.readexactly(2 * self._cubes[None].channels + 1)
        while True:
            await reader.readuntil(b"SIA")
            address = await reader.readexactly(1)
            if cube := self._cubes.get(address[0]):
                return address + await reader.readexactly(2 * cube.channels + 1)

    async def respond(self, request: bytes) -> AsyncIterator[bytes]:
        """Set the cube and acknowledge the frame, unless its sum is wrong or a level is too high."""
        address = None if None in self._cubes else request[0]
        cube = self._cubes[address]
        levels = request[-1 - 2 * cube.channels : -1]
        drives = struct.unpack(f">{cube.channels}H", levels)
        has_right_sum = sum(levels) & 0xFF == request[-1]
        if has_right_sum and max(drives) <= cube.max_drive:
            cube.set_drives(drives)
            yield _ACK
        else:
            yield _NAK

    def power_cycle(self) -> None:
        for cube in self._cubes.values():
            cube.darken()


class SimulatedMeter(Device):
    """A meter whose commands are lines of ASCII.

    A spectrum is 380-780 nm at 1 nm in milliwatts, as text or as floats with a sum.
    """

    baud = 115200

    def __init__(self, expose: Expose) -> None:
        self._expose = expose

    async def request(self, reader: StreamReader) -> bytes:
        return (await reader.readuntil(b"\r\n")).strip()

    async def respond(self, request: bytes) -> AsyncIterator[bytes]:
        if request == b"ID?":
            yield f"ID {SIMULATED_MARK} spectroradiometer\r\n".encode()
        elif request in (b"MEASURE", b"BINARY"):
            yield await self._measure(as_text=request == b"MEASURE")
        else:
            yield b"ERROR 1\r\n"

    async def _measure(self, *, as_text: bool) -> bytes:
        reading = await self._expose()
        if isinstance(reading, str):
            return b"ERROR 2\r\n" if reading == "too_dark" else b"ERROR 3\r\n"
        milliwatts = (reading * 1000).tolist()
        if as_text:
            return b"SPD " + b",".join(b"%.5e" % value for value in milliwatts) + b"\r\n"
        floats = struct.pack("<401f", *milliwatts)
        return b"\x02" + floats + struct.pack(">H", sum(floats) & 0xFFFF)
