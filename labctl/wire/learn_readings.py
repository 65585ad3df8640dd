"""Every way to read the captures as constants, channels, an address and at most one checksum."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .checksums import CHECKSUMS, ByteOrder
from .learn_spans import Span, fitting_spans

ADDRESS, CHECKSUM = "{address}", "{checksum}"
_TOLERATED_CHANCE = 1e-3


class Capture(NamedTuple):
    line: int
    levels: tuple[int, ...]
    frame: bytes
    address: int | None = None
    reply: bytes = b""


class Packing(NamedTuple):
    level_bytes: int
    byte_order: ByteOrder


class LayoutPart(NamedTuple):
    """A token of a layout, and the bytes that it takes."""

    token: str
    start: int
    end: int


class Interpretation(NamedTuple):
    packing: Packing
    parts: tuple[LayoutPart, ...]
    span: Span | None

    @property
    def layout(self) -> str:
        marks = {self.span.start: "[ ", self.span.end: "] "} if self.span else {}
        return " ".join(marks.get(part.start, "") + part.token for part in self.parts)

    def frame_for(self, levels: Sequence[int], address: int | None) -> bytes | None:
        """None for levels that it has no room for. Unlike a profile, a reading may leave a channel out."""
        if max(levels) >= 256**self.packing.level_bytes:
            return None
        frame = b""
        for token, _, _ in self.parts:
            if token == CHECKSUM and self.span:
                frame += self.span.of(frame)
            elif token == ADDRESS:
                frame += bytes([address or 0])
            else:
                frame += levels[int(token[1:-1]) - 1].to_bytes(*self.packing) if "{" in token else bytes.fromhex(token)
        return frame

    def may_be_chance(self, captures: Sequence[Capture]) -> bool:
        """Among so many checksums and spans, one may fit a counter or an unknown checksum in a few frames."""
        if not self.span:
            return False
        tried = len(CHECKSUMS) * self.span.at**2 / 4
        return tried > _TOLERATED_CHANCE * 256.0 ** min(self.span.size * len({each.frame for each in captures}), 8)


def packings(captures: Sequence[Capture], max_level: int | None) -> list[Packing]:
    """Below 256, two bytes are one byte and a constant 00."""
    narrow = (max_level or highest_level(captures)) < 256
    wide = max_level is None or max_level > 255
    return [Packing(1, "big")] * narrow + [Packing(2, "big"), Packing(2, "little")] * wide


def highest_level(captures: Sequence[Capture]) -> int:
    return max(max(capture.levels) for capture in captures)


def by_channel(captures: Sequence[Capture]) -> list[tuple[int, ...]]:
    return list(zip(*(capture.levels for capture in captures), strict=True))


def channel_parts(captures: Sequence[Capture], packing: Packing) -> list[list[LayoutPart]]:
    """For each channel, wherever its level is in every frame."""
    size = packing.level_bytes
    offsets: dict[tuple[bytes, ...], list[int]] = {}
    for at in range(len(captures[0].frame) - size + 1):
        offsets.setdefault(tuple(capture.frame[at : at + size] for capture in captures), []).append(at)
    packed = [tuple(level.to_bytes(*packing) for level in levels) for levels in by_channel(captures)]
    return [
        [LayoutPart(f"{{{n}}}", at, at + size) for at in offsets.get(each, [])]
        for n, each in enumerate(packed, start=1)
    ]


def other_parts(captures: Sequence[Capture]) -> list[LayoutPart]:
    """Constants, and the address."""
    parts = []
    for at, column in enumerate(zip(*(capture.frame for capture in captures), strict=True)):
        parts += [LayoutPart(f"{column[0]:02X}", at, at + 1)] * (len(set(column)) == 1)
        parts += [LayoutPart(ADDRESS, at, at + 1)] * (column == tuple(capture.address for capture in captures))
    return parts


def readings(captures: Sequence[Capture], packing: Packing) -> Iterator[Interpretation]:
    """Lazily, since poor captures have countless readings."""
    channels = channel_parts(captures, packing)
    if not all(channels):
        return
    length = len(captures[0].frame)
    # A channel that changes, and fits in one place only, is there: nothing else may claim its bytes.
    sure = [p[0] for p, levels in zip(channels, by_channel(captures), strict=True) if len(p) == 1 < len(set(levels))]
    taken = {at for part in sure for at in range(part.start, part.end)}
    if len(taken) < len(sure) * packing.level_bytes:
        return
    possible = [*other_parts(captures), *(part for each in channels for part in each)]
    parts = sorted([*sure, *(p for p in possible if taken.isdisjoint(range(p.start, p.end)))], key=lambda p: p.start)
    yield from (Interpretation(packing, tiling, None) for tiling in _tilings(parts, length))

    heads, tails = _heads(parts), _tails(parts, length)
    places = [(at, size) for at in sorted(heads) for size in (1, 2) if at + size in tails]
    places = [(at, size) for at, size in places if taken.isdisjoint(range(at, at + size))]
    live = {at for part in parts if "{" in part.token for at in range(part.start, part.end)}
    for span in fitting_spans([each.frame for each in captures], places, heads, [at in live for at in range(length)]):
        whole = [p for p in parts if not (p.start < span.start < p.end or p.start < span.end < p.end)]
        checksum = LayoutPart(CHECKSUM, span.at, span.at + span.size)
        around = [*(p for p in whole if p.end <= span.at), checksum, *(p for p in whole if p.start >= checksum.end)]
        yield from (Interpretation(packing, tiling, span) for tiling in _tilings(around, length))


def _heads(parts: Sequence[LayoutPart]) -> set[int]:
    """The offsets that parts, in order, lead to from the frame's start."""
    reached = {0}
    for part in parts:
        if part.start in reached:
            reached.add(part.end)
    return reached


def _tails(parts: Sequence[LayoutPart], length: int) -> set[int]:
    """The offsets from which they lead to its end."""
    reached = {length}
    for part in reversed(parts):
        if part.end in reached:
            reached.add(part.start)
    return reached


def _tilings(parts: Sequence[LayoutPart], length: int) -> Iterator[tuple[LayoutPart, ...]]:
    """Each row of parts that fills the frame. No dead end is entered."""
    tails = _tails(parts, length)
    onward: dict[int, list[LayoutPart]] = {}
    for part in parts:
        if part.end in tails:
            onward.setdefault(part.start, []).append(part)
    rows: list[tuple[LayoutPart, ...]] = [(part,) for part in onward.get(0, [])]
    while rows:
        row = rows.pop()
        if row[-1].end == length:
            yield row
        rows += [(*row, part) for part in onward.get(row[-1].end, [])]
