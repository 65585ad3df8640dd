"""Which checksums, over which spans, give the bytes seen. It works on every span at once, as the library is slow."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from crccheck.crc import ALLCRCCLASSES, Crc
from numpy.typing import NDArray

from .checksums import CHECKSUMS, ByteOrder

Words = NDArray[np.uint16]
Offsets = NDArray[np.intp]

_CRCS = {crc._names[0].lower(): crc for crc in ALLCRCCLASSES}
_BATCH_FRAMES = 4  # whose four 16-bit checksums compare as one 64-bit number
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_WORDS = np.arange(2**16, dtype=np.uint16)
_MIRRORED_BYTES = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint16)
_MIRRORED_WORDS = _MIRRORED_BYTES[_WORDS & 255] << 8 | _MIRRORED_BYTES[_WORDS >> 8]


class Span(NamedTuple):
    """A checksum of frame[start:end], which lies at frame[at]."""

    name: str
    byte_order: ByteOrder
    start: int
    end: int
    at: int

    @property
    def size(self) -> int:
        return CHECKSUMS[self.name].size

    def checksum_of(self, frame: bytes) -> bytes:
        return CHECKSUMS[self.name].to_bytes(frame[self.start : self.end], self.byte_order)


def fitting_spans(
    frames: Sequence[bytes], places: Sequence[tuple[int, int]], edges: Iterable[int], varying: Container[int]
) -> Iterator[Span]:
    """Yield each checksum and span that gives the bytes at one of `places`, an offset and a size, in every frame.

    A span starts and ends at `edges`, and covers some of the `varying` offsets.
    Of spans that differ only in constants without effect, the one that starts and ends last is given.
    """
    if not places:
        return
    varying_before = np.cumsum([0, *(offset in varying for offset in range(len(frames[0])))])
    last_place = max(at for at, _ in places)
    starts, ends = _spans_to_try([edge for edge in edges if edge <= last_place], varying_before)
    for name, checksum in CHECKSUMS.items():
        offsets = [at for at, size in places if size == checksum.size]
        seen = set()
        for span in _matches(name, frames, offsets, starts, ends):
            end = span.end if name in _CRCS else varying_before[span.end]  # trailing zeros do change a CRC
            effect = (span.at, span.byte_order, varying_before[span.start], end)
            if effect not in seen:
                seen.add(effect)
                yield span


def _spans_to_try(edges: list[int], varying_before: Offsets) -> tuple[Offsets, Offsets]:
    """Return the starts and ends of the spans between edges, the last first.

    Each covers a byte that varies, since a checksum of constants is only one more constant.
    """
    falling = np.array(sorted(edges, reverse=True), int)
    end_indices, start_indices = np.nonzero(varying_before[falling, None] > varying_before[falling])
    return falling[start_indices], falling[end_indices]


def _matches(name: str, frames: Sequence[bytes], offsets: list[int], starts: Offsets, ends: Offsets) -> Iterator[Span]:
    """Yield the spans whose checksum of that name lies at one of the offsets in every frame.

    Each place's bytes, and each span's checksums, are hashed over a few frames at a time.
    A span is dropped as soon as its hash is no place's.
    """
    size = CHECKSUMS[name].size
    orders: Sequence[ByteOrder] = ("big", "little") if size > 1 else ("big",)
    places = [(at, order) for at in offsets for order in orders]
    place_hashes = np.zeros(len(places), np.uint64)
    span_hashes = np.zeros(len(starts), np.uint64)
    for batch in _batches(frames):
        if not places or not span_hashes.size:
            return
        stated = [[int.from_bytes(frame[at : at + size], order) for frame in batch] for at, order in places]
        place_hashes = _extend_hashes(place_hashes, np.array(stated, np.uint16))
        span_hashes = _extend_hashes(span_hashes, checksums_of(name, batch, starts, ends))
        kept = np.isin(span_hashes, place_hashes)
        starts, ends = starts[kept], ends[kept]
        span_hashes = span_hashes[kept]
    places_by_hash = defaultdict(list)
    for place_hash, place in zip(place_hashes.tolist(), places, strict=True):
        places_by_hash[place_hash].append(place)
    for start, end, span_hash in zip(starts.tolist(), ends.tolist(), span_hashes.tolist(), strict=True):
        for at, order in places_by_hash[span_hash]:
            if at >= end:
                yield Span(name, order, start, end, at)


def _batches(frames: Sequence[bytes]) -> Iterator[list[bytes]]:
    """Yield the frames four at a time. The first ones fill up the last batch."""
    for first in range(0, len(frames), _BATCH_FRAMES):
        yield [frames[index % len(frames)] for index in range(first, first + _BATCH_FRAMES)]


def _extend_hashes(hashes: NDArray[np.uint64], words: Words) -> NDArray[np.uint64]:
    """Mix a row of four words into each hash."""
    return hashes * _HASH_MULTIPLIER + words.view(np.uint64)[:, 0]


def checksums_of(name: str, frames: Sequence[bytes], starts: Offsets, ends: Offsets) -> Words:
    """Compute a checksum with a row for each span and a column for each frame."""
    by_offset = np.array([list(frame[: ends.max()]) for frame in frames], np.uint16).T
    if name in _CRCS:
        return _crcs_of(name, by_offset, starts, ends)
    after_a_zero = np.pad(by_offset, [(1, 0), (0, 0)])
    if name == "xor8":
        running = np.bitwise_xor.accumulate(after_a_zero)
        return np.ascontiguousarray(running[ends] ^ running[starts])
    # The others are a sum, perhaps negated or inverted, which two trials of the checksum reveal.
    checksum = CHECKSUMS[name]
    of_nothing = checksum.compute(b"")
    sign = checksum.compute(b"\1") - of_nothing
    totals = np.cumsum(after_a_zero, axis=0, dtype=np.int32)
    values = of_nothing + sign * (totals[ends] - totals[starts])
    return np.ascontiguousarray(values & (256**checksum.size - 1), np.uint16)


def _crcs_of(name: str, by_offset: Words, starts: Offsets, ends: Offsets) -> Words:
    """Compute a CRC by running a 16-bit register from each start. An 8-bit CRC lives in the register's upper half."""
    crc = _CRCS[name]
    length, frame_count = by_offset.shape
    spare_bits = 16 - crc.width()
    one_byte_later = _registers_one_byte_later(crc.poly() << spare_bits)
    inputs = _MIRRORED_WORDS[by_offset] if crc.reflect_input() else by_offset << 8
    registers = np.full((length + 1, length, frame_count), crc.initvalue() << spare_bits, np.uint16)  # by end and start
    for end, row in enumerate(inputs, start=1):
        registers[end, :end] = one_byte_later.take(registers[end - 1, :end] ^ row)
    outputs = _MIRRORED_WORDS if crc.reflect_output() else _WORDS >> spare_bits
    crc_by_register = outputs ^ crc.xor_output()
    at_span_ends = registers.reshape(-1, frame_count).take(ends * length + starts, axis=0)
    crcs: Words = crc_by_register.take(at_span_ends)
    return crcs


@cache
def _registers_one_byte_later(polynomial: int) -> Words:
    """Tabulate what each value of a register becomes once a byte is shifted through it."""
    table = np.array([Crc(16, polynomial).calc([byte]) for byte in range(256)], np.uint16)
    return np.asarray(_WORDS << 8 ^ table[_WORDS >> 8], np.uint16)
