"""Work a cube's frame out from captures, or say which captures would settle it. docs/learning.md is the guide.

Every interpretation that fits the captures is tried on probes: levels that were not captured. If all give the same
frames, the simplest is learnt. If not, the user is asked to capture the probes that tell them apart.
Messages call an interpretation a reading.
"""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..errors import InputError
from .learn_faults import explain_no_fit, explain_uneven_frames, name_numbers
from .learn_interpretations import Capture, Interpretation, by_channel, highest_level, interpretations, packings

_MOST_RIVALS = 24
"""Of each packing. Past it the captures are plainly too few, and the next round sorts out the rest."""
_TEN_BITS = 1023
_VARIED_PROBES = 8
_PROBES_AT_KNOWN_ADDRESSES = 6
_MOST_CHECKSUMS_NAMED = 3

Rivals = dict[tuple[bytes | None, ...], Interpretation]
"""Interpretations that disagree, by the frames that each gives for the probes."""


class Probe(NamedTuple):
    """Levels and an address that the user could capture next."""

    levels: tuple[int, ...]
    address: int | None

    def __str__(self) -> str:
        levels = " ".join(map(str, self.levels))
        return levels if self.address is None else f"{levels}  (address {self.address})"


class AmbiguousCapturesError(InputError):
    """The captures leave more than one interpretation open."""

    def __init__(self, reasons: Sequence[str], probes: Sequence[Probe], advice: str) -> None:
        self.reasons = reasons
        self.probes = probes
        self.advice = advice
        lines = ["The captures leave more than one reading open, so nothing is saved."]
        lines += [f"- {reason}" for reason in reasons]
        lines.append(advice)
        lines += [f"  {probe}" for probe in probes]
        super().__init__("\n".join(lines))


def learn(captures: Sequence[Capture], max_level: int | None = None) -> Interpretation:
    """Return the simplest interpretation, if all give the same frames. `max_level` is the highest the cube takes."""
    highest = highest_level(captures)
    if max_level is not None and highest > max_level:
        raise InputError(f"The captures have a level of {highest}, over --max-level {max_level}. Correct one of them.")
    if fault := explain_uneven_frames(captures):
        raise InputError(f"Nothing was learnt: {fault}")
    probes = [probe for top in _possible_top_levels(max_level, highest) for probe in _probes(captures, top)]
    rivals = _find_rivals(captures, max_level, probes)
    if len(rivals) > 1:
        raise _unsettled_error(captures, max_level, probes, rivals)
    learnt = next(iter(rivals.values()), None)
    if learnt is None or not learnt.has_every_channel(len(captures[0].levels)):
        raise InputError(f"Nothing was learnt: {explain_no_fit(captures, max_level)}")
    if learnt.may_be_chance(captures):
        reason = f"{_describe_checksum(learnt)} fits, but in so few frames that may be chance."
        raise AmbiguousCapturesError([reason], probes[:1], _request_for_captures(max_level, highest))
    return learnt


def _possible_top_levels(max_level: int | None, highest: int) -> list[int]:
    """List the levels at which the cube may stop. Interpretations that differ only above those seen still differ."""
    if max_level:
        return [max_level]
    tops = [highest, _TEN_BITS, 255, 65535] if highest < 256 else [highest, 65535]
    return list(dict.fromkeys(tops))


def _probes(captures: Sequence[Capture], top: int) -> Iterator[Probe]:
    """Yield levels up to `top` on which different interpretations give different frames, the most telling first."""
    rng = random.Random(f"{len(captures)} {top}")
    channel_count = len(captures[0].levels)
    addresses = sorted({capture.address for capture in captures if capture.address is not None})
    usual_addresses: Sequence[int | None] = addresses or [None]
    new_address = min(set(range(1, 256)) - set(addresses)) if addresses else None

    varied = _varied_levels(rng, captures[0].levels, top)
    for levels in varied[:_PROBES_AT_KNOWN_ADDRESSES]:
        yield Probe(levels, rng.choice(usual_addresses))
    for levels in varied[_PROBES_AT_KNOWN_ADDRESSES:]:
        yield Probe(levels, new_address)

    yield from _extreme_probes(channel_count, top, usual_addresses[0], usual_addresses[-1])
    if addresses:
        yield from _extreme_probes(channel_count, top, 0, 255)


def _varied_levels(rng: random.Random, first_levels: tuple[int, ...], top: int) -> list[tuple[int, ...]]:
    """Draw rows of levels, with those first that least repeat the first capture's.

    A level that repeats it would leave a channel that never changes as it was.
    """
    count = len(first_levels)
    rows = []
    for _ in range(_VARIED_PROBES):
        levels = rng.sample(range(max(top + 1, count)), count)  # all different, if there is room
        rows.append(tuple(level % (top + 1) for level in levels))

    def repeats(row: tuple[int, ...]) -> int:
        return sum(level == first for level, first in zip(row, first_levels, strict=True))

    return sorted(rows, key=repeats)


def _extreme_probes(channel_count: int, top: int, low_address: int | None, high_address: int | None) -> list[Probe]:
    """Make the probes with the least and the greatest sum of bytes. Only they may move a 16-bit sum's upper byte."""
    last_ending_in_ff = max(top // 256 * 256 - 1, 0)  # 767 has a greater sum of bytes than 1000
    return [
        Probe((0,) * channel_count, low_address),
        Probe((top,) * channel_count, high_address),
        Probe((last_ending_in_ff,) * channel_count, high_address),
    ]


def _find_rivals(captures: Sequence[Capture], max_level: int | None, probes: Sequence[Probe]) -> Rivals:
    """Group the interpretations by the frames that they give for the probes, and keep the simplest of each group."""
    rivals: Rivals = {}
    for packing in packings(captures, max_level):
        most = len(rivals) + _MOST_RIVALS
        for candidate in interpretations(captures, packing):
            frames = tuple(candidate.frame_for(*probe) for probe in probes)
            if frames not in rivals or _complexity(candidate) < _complexity(rivals[frames]):
                rivals[frames] = candidate
            if len(rivals) == most:
                break
    return rivals


def _complexity(interpretation: Interpretation) -> tuple[int, int]:
    """Rank by the checksum's size, and then by how far it lies from the bytes that it covers."""
    span = interpretation.span
    return (span.size, span.at - span.end) if span else (0, 0)


def _unsettled_error(
    captures: Sequence[Capture], max_level: int | None, probes: Sequence[Probe], rivals: Rivals
) -> AmbiguousCapturesError:
    """Say why the rivals cannot be told apart, and what would settle it."""
    highest = highest_level(captures)
    is_width_open = len({rival.packing.level_bytes for rival in rivals.values()}) > 1
    top = max_level or (_TEN_BITS if is_width_open else highest)
    chosen = _telling_probes(probes, rivals, top)
    if not chosen:
        advice = f"They agree up to {highest}, the highest level seen. Give the cube's highest as --max-level."
    elif is_width_open:
        advice = f"If the cube's levels stop at 255, give --max-level 255. If not, capture these (up to {top}):"
    else:
        advice = _request_for_captures(max_level, highest)
    reasons = [*_reasons_in_levels(captures), *_reasons_in_rivals(captures, list(rivals.values()))]
    return AmbiguousCapturesError(reasons or ["The fields fit the frames in more than one way."], chosen, advice)


def _telling_probes(probes: Sequence[Probe], rivals: Rivals, top: int) -> list[Probe]:
    """Choose, greedily, a few of the probes up to `top` that tell as many rivals apart as all of those do."""
    usable = [index for index, probe in enumerate(probes) if max(probe.levels) <= top]

    def told_apart(indices: Sequence[int]) -> int:
        return len({tuple(frames[index] for index in indices) for frames in rivals})

    chosen: list[int] = []
    while told_apart(chosen) < told_apart(usable):
        chosen.append(max(usable, key=lambda index: told_apart([*chosen, index])))
    return [probes[index] for index in chosen]


def _request_for_captures(max_level: int | None, highest: int) -> str:
    limit = f"{max_level}" if max_level else f"{highest}, the highest seen"
    return f"Capture these levels (up to {limit}), add them to the table and run this again:"


def _reasons_in_levels(captures: Sequence[Capture]) -> Iterator[str]:
    """Name the channels that never change, and those that always change together."""
    channels_by_levels: dict[tuple[int, ...], list[int]] = {}
    for channel, levels in enumerate(by_channel(captures), start=1):
        channels_by_levels.setdefault(levels, []).append(channel)
    constant = []
    always_equal = []
    for levels, channels in channels_by_levels.items():
        if len(set(levels)) == 1:
            constant += channels
        elif len(channels) > 1:
            always_equal.append(channels)
    if constant:
        yield f"The level never changes in {name_numbers('channel', constant)}."
    for channels in always_equal:
        yield f"The levels are always equal in {name_numbers('channel', channels)}."


def _reasons_in_rivals(captures: Sequence[Capture], rivals: Sequence[Interpretation]) -> Iterator[str]:
    """Name what the rivals may disagree about: a level's width, its byte order, the address and the checksum."""
    if len({rival.packing.level_bytes for rival in rivals}) > 1:
        yield "No level is over 255, so a 00 beside each may be a constant or its upper byte."
    if len({rival.packing.byte_order for rival in rivals if rival.packing.level_bytes == 2}) > 1:
        yield "Both byte orders fit."
    addresses = {capture.address for capture in captures}
    if len(addresses) == 1 and not addresses.isdisjoint(captures[0].frame):
        yield "The address never changes. If you have only this cube, remove the address column."
    checksums = list(dict.fromkeys(map(_describe_checksum, rivals)))
    if len(checksums) > 1:
        named = "; ".join(checksums[:_MOST_CHECKSUMS_NAMED])
        if len(checksums) > _MOST_CHECKSUMS_NAMED:
            named += "; and more"
        yield f"The checksum is open: {named}."


def _describe_checksum(interpretation: Interpretation) -> str:
    span = interpretation.span
    if span is None:
        return "none"
    covered = name_numbers("byte", range(span.start + 1, span.end + 1))
    place = name_numbers("byte", range(span.at + 1, span.at + span.size + 1))
    words = f"{span.name} of {covered} in {place}"
    return f"{words}, {span.byte_order}-endian" if span.size > 1 else words
