"""DMX fixtures behind an Enttec USB Pro, or behind an Art-Net node. Both hold their last frame."""

from asyncio import StreamReader
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

from . import Device, Fixture

_SLOTS = 512

# The USB Pro's messages.
_START = b"\x7e"
_END = 0xE7
_MAX_DATA_BYTES = 600
_READ_SETTINGS = 3
_OUTPUT = 6
_SERIAL_NUMBER = 10

_ART_DMX_PREFIX = b"Art-Net\0\x00\x50\x00\x0e"
_ART_DMX_HEADER_BYTES = 18


@dataclass(frozen=True)
class DmxPatch:
    """Where a fixture's channels lie in a universe."""

    fixture: Fixture
    universe: int
    address: int
    bits: int
    fine_first: bool
    constants: Sequence[Sequence[int]]
    """The fixture stays dark unless each of these slots has its value, as with a shutter."""

    def apply(self, frame: bytes) -> None:
        """Set the fixture from a frame, whose missing slots count as zero."""
        slots = b"\0" + frame.ljust(_SLOTS, b"\0")  # so that they count from 1
        if any(slots[slot] != value for slot, value in self.constants):
            self.fixture.darken()
            return
        levels = [self._level(slots, channel) for channel in range(self.fixture.channels)]
        self.fixture.set_drives(tuple(min(level, self.fixture.max_drive) for level in levels))

    def _level(self, slots: bytes, channel: int) -> int:
        if self.bits == 8:
            return slots[self.address + channel]
        first = self.address + 2 * channel
        if self.fine_first:
            return slots[first] + 256 * slots[first + 1]
        return 256 * slots[first] + slots[first + 1]


class _Gateway(Device):
    """What passes DMX frames on to the fixtures behind it."""

    def __init__(self, patches: list[DmxPatch]) -> None:
        self._patches = patches

    def _output(self, universe: int, frame: bytes) -> None:
        for patch in self._patches:
            if patch.universe == universe:
                patch.apply(frame)

    def power_cycle(self) -> None:
        for patch in self._patches:
            patch.fixture.darken()


class SimulatedEnttec(_Gateway):
    """An Enttec DMX USB Pro. A request is a message's label, data and end byte."""

    async def request(self, reader: StreamReader) -> bytes:
        await reader.readuntil(_START)
        label, size_low, size_high = await reader.readexactly(3)
        size = min(size_low + 256 * size_high, _MAX_DATA_BYTES)
        return bytes([label]) + await reader.readexactly(size + 1)

    async def respond(self, request: bytes) -> AsyncIterator[bytes]:
        """Output a frame or answer a query. Ignore a message that does not end as it should."""
        if request[-1] != _END:
            return
        label = request[0]
        data = request[1:-1]
        if label == _OUTPUT and len(data) == 1 + _SLOTS and data[0] == 0:  # as the units that ignore a short frame
            self._output(0, data[1:])
        elif label == _READ_SETTINGS:
            yield bytes.fromhex("7E 03 05 00 2C 01 09 01 28 E7")
        elif label == _SERIAL_NUMBER:
            self._output(0, b"")  # this request stops the output
            yield bytes.fromhex("7E 0A 04 00 78 56 34 12 E7")


class SimulatedArtNetNode(_Gateway):
    """An Art-Net node. Each request is one datagram."""

    def __init__(self, patches: list[DmxPatch]) -> None:
        super().__init__(patches)
        self._last_sequences: dict[int, int] = {}

    def power_cycle(self) -> None:
        self._last_sequences.clear()
        super().power_cycle()

    async def respond(self, request: bytes) -> AsyncIterator[bytes]:
        self._receive(request)
        return
        yield  # a node gives no reply, and yet this must be a generator

    def _receive(self, packet: bytes) -> None:
        """Output a packet's frame, unless the packet is malformed or out of order."""
        header = packet[:_ART_DMX_HEADER_BYTES]
        frame = packet[_ART_DMX_HEADER_BYTES:]
        if not header.startswith(_ART_DMX_PREFIX) or not frame:
            return
        sequence = header[12]
        universe = header[14] + 256 * header[15]
        length = 256 * header[16] + header[17]
        if length != len(frame) or length % 2 or self._is_stale(universe, sequence):
            return
        self._last_sequences[universe] = sequence
        self._output(universe, frame)

    def _is_stale(self, universe: int, sequence: int) -> bool:
        """Tell whether a packet repeats the last one or the one before. Sequence 0 turns this check off."""
        if sequence == 0 or universe not in self._last_sequences:
            return False
        return (self._last_sequences[universe] - sequence) % 255 < 2
