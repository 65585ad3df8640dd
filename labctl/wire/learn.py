"""Work a cube's frame out from captures, or say which captures would settle it. docs/learning.md is the guide."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..errors import InputError
from .learn_faults import named, uneven, unexplained
from .learn_readings import Capture, Interpretation, by_channel, highest_level, packings, readings

_MOST_READINGS = 24
"""Of each packing. Past it the captures are plainly too few, and the next round sorts out the rest."""
_TEN_BITS = 1023


class Probe(NamedTuple):
    levels: tuple[int, ...]
    address: int | None


class Unsettled(InputError):
    """The captures leave more than one reading open."""

    def __init__(self, reasons: Sequence[str], probes: Sequence[Probe], advice: str) -> None:
        self.reasons, self.probes, self.advice = reasons, probes, advice
        rows = [" ".join(map(str, p.levels)) + f"  (address {p.address})" * (p.address is not None) for p in probes]
        lines = [*(f"- {reason}" for reason in reasons), advice, *(f"  {row}" for row in rows)]
        super().__init__("\n".join(["The captures leave more than one reading open, so nothing is saved.", *lines]))


def learn(captures: Sequence[Capture], max_level: int | None = None) -> Interpretation:
    """The simplest reading, if all of them give the same frames. `max_level` is the highest that the cube takes."""
    highest = highest_level(captures)
    if max_level is not None and highest > max_level:
        raise InputError(f"The captures have a level of {highest}, over --max-level {max_level}. Correct one of them.")
    if fault := uneven(captures):
        raise InputError(f"Nothing was learnt: {fault}")
    # Readings that differ only above the highest level seen still differ, unless the cube stops there.
    tops = [max_level] if max_level else [highest, *[_TEN_BITS, 255] * (highest < 256), 65535]
    probes = [probe for top in dict.fromkeys(tops) for probe in _probes(captures, top)]
    rivals = _rivals(captures, max_level, probes)
    if len(rivals) > 1:
        raise _unsettled(captures, max_level, probes, rivals)
    reading = next(iter(rivals.values()), None)
    if not reading or not {f"{{{n + 1}}}" for n in range(len(captures[0].levels))} <= {p.token for p in reading.parts}:
        raise InputError(f"Nothing was learnt: {unexplained(captures, max_level)}")
    if reading.may_be_chance(captures):
        reason = f"{_checksum(reading)} fits, but in so few frames that may be chance."
        raise Unsettled([reason], probes[:1], _request(max_level, highest))
    return reading


def _probes(captures: Sequence[Capture], top: int) -> Iterator[Probe]:
    """Levels up to `top` on which different readings give different frames, the most telling first."""
    rng, first = random.Random(f"{len(captures)} {top}"), captures[0].levels
    seen = sorted({capture.address for capture in captures if capture.address is not None})
    usual: Sequence[int | None] = seen or (None,)
    other = next(address for address in range(1, 256) if address not in seen) if seen else None

    def varied() -> tuple[int, ...]:
        levels = rng.sample(range(max(top + 1, len(first))), len(first))  # all different, if there is room
        return tuple(level % (top + 1) for level in levels)

    # A level that repeats the first capture's would leave a channel that never changes as it was.
    rows = sorted((varied() for _ in range(8)), key=lambda row: sum(a == b for a, b in zip(row, first, strict=True)))
    yield from (Probe(row, rng.choice(usual)) for row in rows[:6])
    yield from (Probe(row, other) for row in rows[6:])
    # The upper byte of a 16-bit sum may move only at the extremes. 767 has a greater sum of bytes than 1000.
    for lowest, highest in [(usual[0], usual[-1]), *[(0, 255)] * bool(seen)]:
        yield Probe((0,) * len(first), lowest)
        yield from (Probe((level,) * len(first), highest) for level in (top, max(top // 256 * 256 - 1, 0)))


def _rivals(
    captures: Sequence[Capture], max_level: int | None, probes: Sequence[Probe]
) -> dict[tuple[bytes | None, ...], Interpretation]:
    """The simplest of each set of readings that agree, by the frames that they give for the probes."""

    def complexity(reading: Interpretation) -> tuple[int, int]:
        return (reading.span.size, reading.span.at - reading.span.end) if reading.span else (0, 0)

    rivals: dict[tuple[bytes | None, ...], Interpretation] = {}
    for packing in packings(captures, max_level):
        most = len(rivals) + _MOST_READINGS
        for reading in readings(captures, packing):
            frames = tuple(reading.frame_for(*probe) for probe in probes)
            rivals[frames] = min(rivals.get(frames, reading), reading, key=complexity)
            if len(rivals) == most:
                break
    return rivals


def _unsettled(
    captures: Sequence[Capture],
    max_level: int | None,
    probes: Sequence[Probe],
    rivals: dict[tuple[bytes | None, ...], Interpretation],
) -> Unsettled:
    highest = highest_level(captures)
    is_width_open = len({reading.packing.level_bytes for reading in rivals.values()}) > 1
    top = max_level or (_TEN_BITS if is_width_open else highest)
    typable = [index for index, probe in enumerate(probes) if max(probe.levels) <= top]

    def told_apart(indices: Sequence[int]) -> int:
        return len({tuple(frames[index] for index in indices) for frames in rivals})

    chosen: list[int] = []
    while told_apart(chosen) < told_apart(typable):
        chosen.append(max(typable, key=lambda index: told_apart([*chosen, index])))
    if not chosen:
        advice = f"They agree up to {highest}, the highest level seen. Give the cube's highest as --max-level."
    elif is_width_open:
        advice = f"If the cube's levels stop at 255, give --max-level 255. If not, capture these (up to {top}):"
    else:
        advice = _request(max_level, highest)
    reasons = [*_reasons(captures, list(rivals.values()))] or ["The fields fit the frames in more than one way."]
    return Unsettled(reasons, [probes[index] for index in chosen], advice)


def _request(max_level: int | None, highest: int) -> str:
    limit = f"{max_level}" if max_level else f"{highest}, the highest seen"
    return f"Capture these levels (up to {limit}), add them to the table and run this again:"


def _reasons(captures: Sequence[Capture], rivals: Sequence[Interpretation]) -> Iterator[str]:
    alike: dict[tuple[int, ...], list[int]] = {}
    for number, levels in enumerate(by_channel(captures), start=1):
        alike.setdefault(levels, []).append(number)
    if still := [number for levels, numbers in alike.items() if len(set(levels)) == 1 for number in numbers]:
        yield f"The level never changes in {named('channel', still)}."
    equal = [numbers for levels, numbers in alike.items() if len(set(levels)) > 1 and numbers[1:]]
    yield from (f"The levels are always equal in {named('channel', numbers)}." for numbers in equal)
    if len({reading.packing.level_bytes for reading in rivals}) > 1:
        yield "No level is over 255, so a 00 beside each may be a constant or its upper byte."
    if len({reading.packing.byte_order for reading in rivals if reading.packing.level_bytes == 2}) > 1:
        yield "Both byte orders fit."
    addresses = {capture.address for capture in captures}
    if len(addresses) == 1 and any(byte in addresses for byte in captures[0].frame):
        yield "The address never changes. If you have only this cube, remove the address column."
    if len(checksums := dict.fromkeys(map(_checksum, rivals))) > 1:
        yield f"The checksum is open: {'; '.join(list(checksums)[:3])}{'; and more' * (len(checksums) > 3)}."


def _checksum(reading: Interpretation) -> str:
    if not (span := reading.span):
        return "none"
    covered, place = named("byte", range(span.start + 1, span.end + 1)), range(span.at + 1, span.at + span.size + 1)
    return f"{span.name} of {covered} in {named('byte', place)}" + f", {span.byte_order}-endian" * (span.size > 1)
