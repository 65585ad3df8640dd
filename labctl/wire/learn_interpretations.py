"""Every way to interpret the captures as constants, channels, an address and at most one checksum."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .checksums import CHECKSUMS, ByteOrder
from .layout import channel_token
from .learn_spans import Span, fitting_spans

ADDRESS = "{address}"
CHECKSUM = "{checksum}"
_TOLERATED_CHANCE = 1e-3


class Capture(NamedTuple):
    """The levels that were set in the vendor's program, and the bytes that it then sent and received."""

    line: int
    levels: tuple[int, ...]
    frame: bytes
    address: int | None = None
    reply: bytes = b""


class Packing(NamedTuple):
    """How a level becomes bytes."""

    level_bytes: int
    byte_order: ByteOrder


class LayoutPart(NamedTuple):
    """A token of a layout, and the bytes that it takes."""

    token: str
    start: int
    end: int

    @property
    def is_constant(self) -> bool:
        return not self.token.startswith("{")

    def straddles(self, offset: int) -> bool:
        return self.start < offset < self.end


class Interpretation(NamedTuple):
    """One account of every byte of the captured frames."""

    packing: Packing
    parts: tuple[LayoutPart, ...]
    span: Span | None

    @property
    def layout(self) -> str:
        """The frame as a profile writes it."""
        marks = {self.span.start: "[ ", self.span.end: "] "} if self.span else {}
        return " ".join(marks.get(part.start, "") + part.token for part in self.parts)

    def has_every_channel(self, channel_count: int) -> bool:
        """Say whether each channel has a place. Unlike a profile, an interpretation may leave one out."""
        tokens = {part.token for part in self.parts}
        return all(channel_token(channel) in tokens for channel in range(1, channel_count + 1))

    def frame_for(self, levels: Sequence[int], address: int | None) -> bytes | None:
        """Build the frame for some levels, or return None if it has no room for them."""
        if max(levels) >= 256**self.packing.level_bytes:
            return None
        frame = b""
        for part in self.parts:
            if part.token == CHECKSUM and self.span:
                frame += self.span.checksum_of(frame)
            elif part.token == ADDRESS:
                frame += bytes([address or 0])
            elif part.is_constant:
                frame += bytes.fromhex(part.token)
            else:
                channel = int(part.token.strip("{}"))
                frame += levels[channel - 1].to_bytes(*self.packing)
        return frame

    def may_be_chance(self, captures: Sequence[Capture]) -> bool:
        """Say whether the checksum rests on too few frames.

        Among so many checksums and spans, one may fit a counter or an unknown checksum in a few frames.
        """
        if not self.span:
            return False
        tried = len(CHECKSUMS) * self.span.at**2 / 4
        bytes_matched = self.span.size * len({capture.frame for capture in captures})
        return tried > _TOLERATED_CHANCE * 256.0 ** min(bytes_matched, 8)


def packings(captures: Sequence[Capture], max_level: int | None) -> list[Packing]:
    """List the ways in which the levels may be packed. Below 256, two bytes are one byte and a constant 00."""
    possible = []
    if (max_level or highest_level(captures)) < 256:
        possible.append(Packing(1, "big"))
    if max_level is None or max_level > 255:
        possible += [Packing(2, "big"), Packing(2, "little")]
    return possible


def highest_level(captures: Sequence[Capture]) -> int:
    return max(max(capture.levels) for capture in captures)


def by_channel(captures: Sequence[Capture]) -> list[tuple[int, ...]]:
    """List each channel's levels over the captures."""
    return list(zip(*(capture.levels for capture in captures), strict=True))


def offsets_of(parts: Iterable[LayoutPart]) -> set[int]:
    return {offset for part in parts for offset in range(part.start, part.end)}


def channel_parts(captures: Sequence[Capture], packing: Packing) -> list[list[LayoutPart]]:
    """Find, for each channel, all the places that hold its level in every frame."""
    size = packing.level_bytes
    starts_by_content: dict[tuple[bytes, ...], list[int]] = {}
    for start in range(len(captures[0].frame) - size + 1):
        content = tuple(capture.frame[start : start + size] for capture in captures)
        starts_by_content.setdefault(content, []).append(start)
    parts_by_channel = []
    for channel, levels in enumerate(by_channel(captures), start=1):
        packed = tuple(level.to_bytes(*packing) for level in levels)
        starts = starts_by_content.get(packed, [])
        parts_by_channel.append([LayoutPart(channel_token(channel), start, start + size) for start in starts])
    return parts_by_channel


def constant_and_address_parts(captures: Sequence[Capture]) -> list[LayoutPart]:
    """Find the bytes that never change, and those that hold the address in every frame."""
    addresses = tuple(capture.address for capture in captures)
    parts = []
    for offset, column in enumerate(zip(*(capture.frame for capture in captures), strict=True)):
        if len(set(column)) == 1:
            parts.append(LayoutPart(f"{column[0]:02X}", offset, offset + 1))
        if column == addresses:
            parts.append(LayoutPart(ADDRESS, offset, offset + 1))
    return parts


def interpretations(captures: Sequence[Capture], packing: Packing) -> Iterator[Interpretation]:
    """Yield each interpretation, those with no checksum first. It is lazy, since poor captures have countless."""
    parts_by_channel = channel_parts(captures, packing)
    if not all(parts_by_channel):
        return
    certain = _certain_parts(captures, parts_by_channel)
    taken = offsets_of(certain)
    if len(taken) < len(certain) * packing.level_bytes:  # two of them overlap
        return
    possible = constant_and_address_parts(captures)
    for channel in parts_by_channel:
        possible += channel
    parts = certain + [part for part in possible if taken.isdisjoint(range(part.start, part.end))]
    parts.sort(key=lambda part: part.start)

    length = len(captures[0].frame)
    for tiling in _tilings(parts, length):
        yield Interpretation(packing, tiling, None)
    for span in _checksum_spans(captures, parts, taken):
        for tiling in _tilings(_with_checksum(parts, span), length):
            yield Interpretation(packing, tiling, span)


def _certain_parts(captures: Sequence[Capture], parts_by_channel: list[list[LayoutPart]]) -> list[LayoutPart]:
    """Pick out each channel that changes and fits in one place only. Nothing else may claim its bytes."""
    return [
        parts[0]
        for parts, levels in zip(parts_by_channel, by_channel(captures), strict=True)
        if len(parts) == 1 and len(set(levels)) > 1
    ]


def _checksum_spans(captures: Sequence[Capture], parts: Sequence[LayoutPart], taken: set[int]) -> Iterator[Span]:
    """Find the checksums that fit where the parts can fill the rest of the frame, before and after."""
    from_start = _offsets_reached_from_start(parts)
    to_end = _offsets_leading_to_end(parts, len(captures[0].frame))
    places = []
    for at in sorted(from_start):
        for size in (1, 2):
            if at + size in to_end and taken.isdisjoint(range(at, at + size)):
                places.append((at, size))
    varying = offsets_of(part for part in parts if not part.is_constant)
    return fitting_spans([capture.frame for capture in captures], places, from_start, varying)


def _with_checksum(parts: Sequence[LayoutPart], span: Span) -> list[LayoutPart]:
    """Put a checksum among the parts, and drop those that it overlaps or that straddle an end of what it covers."""
    checksum = LayoutPart(CHECKSUM, span.at, span.at + span.size)
    whole = [part for part in parts if not part.straddles(span.start) and not part.straddles(span.end)]
    before = [part for part in whole if part.end <= checksum.start]
    after = [part for part in whole if part.start >= checksum.end]
    return [*before, checksum, *after]


def _offsets_reached_from_start(parts: Sequence[LayoutPart]) -> set[int]:
    """Find the offsets up to which parts, which are in order, can fill the frame."""
    reached = {0}
    for part in parts:
        if part.start in reached:
            reached.add(part.end)
    return reached


def _offsets_leading_to_end(parts: Sequence[LayoutPart], length: int) -> set[int]:
    """Find the offsets from which parts, which are in order, can fill the rest of the frame."""
    reached = {length}
    for part in reversed(parts):
        if part.end in reached:
            reached.add(part.start)
    return reached


def _tilings(parts: Sequence[LayoutPart], length: int) -> Iterator[tuple[LayoutPart, ...]]:
    """Yield each row of parts that fills the frame, by a depth-first search that enters no dead end."""
    to_end = _offsets_leading_to_end(parts, length)
    parts_by_start: dict[int, list[LayoutPart]] = {}
    for part in parts:
        if part.end in to_end:
            parts_by_start.setdefault(part.start, []).append(part)
    rows: list[tuple[LayoutPart, ...]] = [(part,) for part in parts_by_start.get(0, [])]
    while rows:
        row = rows.pop()
        if row[-1].end == length:
            yield row
        rows += [(*row, part) for part in parts_by_start.get(row[-1].end, [])]
