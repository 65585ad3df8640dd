"""DMX fixtures behind an Enttec USB Pro, or behind an Art-Net node. Both hold their last frame."""

from asyncio import StreamReader
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

from . import Device, Fixture


@dataclass(frozen=True)
class Patch:
    fixture: Fixture
    universe: int
    address: int
    bits: int
    fine_first: bool
    constants: Sequence[Sequence[int]]
    """The fixture stays dark unless each of these slots has its value, as with a shutter."""

    def take(self, slots: bytes) -> None:
        width, slots = self.bits // 8, b"\0" + slots.ljust(512, b"\0")
        cells = [slots[self.address + width * n :][:width] for n in range(self.fixture.channels)]
        drives = [cell[0] if width == 1 else 256 * cell[self.fine_first] + cell[not self.fine_first] for cell in cells]
        is_open = all(slots[slot] == value for slot, value in self.constants)
        self.fixture.light(tuple(min(drive, self.fixture.max_drive) * is_open for drive in drives))


class _Gateway(Device):
    def __init__(self, patches: list[Patch]) -> None:
        self._patches, self._sequences = patches, dict[int, int]()

    def _output(self, universe: int, slots: bytes) -> None:
        for patch in self._patches:
            if patch.universe == universe:
                patch.take(slots)

    def power_cycle(self) -> None:
        self._sequences.clear()
        for patch in self._patches:
            patch.fixture.darken()


class SimulatedEnttec(_Gateway):
    async def request(self, reader: StreamReader) -> bytes:
        await reader.readuntil(b"\x7e")
        label, low, high = await reader.readexactly(3)
        return bytes([label]) + await reader.readexactly(min(low + 256 * high, 600) + 1)

    async def respond(self, request: bytes) -> AsyncIterator[bytes]:
        label, data = request[0] if request[-1] == 0xE7 else None, request[1:-1]
        if label == 6 and len(data) == 513 and data[0] == 0:  # as the units that ignore a short frame
            self._output(0, data[1:])
        elif label == 3:
            yield bytes.fromhex("7E 03 05 00 2C 01 09 01 28 E7")
        elif label == 10:
            self._output(0, b"")  # this request stops the output
            yield bytes.fromhex("7E 0A 04 00 78 56 34 12 E7")


class SimulatedArtNetNode(_Gateway):
    """Each request is one datagram."""

    async def respond(self, request: bytes) -> AsyncIterator[bytes]:
        head, slots = request[:18], request[18:]
        if head[:12] == b"Art-Net\0\x00\x50\x00\x0e" and slots and 256 * head[16] + head[17] == len(slots):
            sequence, universe = head[12], head[14] + 256 * head[15]
            is_old = sequence and (self._sequences.get(universe, sequence - 2) - sequence) % 255 < 2
            if not is_old and len(slots) % 2 == 0:
                self._sequences[universe] = sequence
                self._output(universe, slots)
        for reply in list[bytes]():  # it gives none
            yield reply
