"""Why no interpretation fits the captures, in words. Bytes count from 1."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from .learn_interpretations import (
    Capture,
    Interpretation,
    LayoutPart,
    channel_parts,
    constant_and_address_parts,
    interpretations,
    offsets_of,
    packings,
)
from .learn_spans import fitting_spans

_BRIDGE = "drive the cube through a bridge (docs/instruments.md)"
_GROUPS = 5
_FEWEST_FRAMES_TO_OUTVOTE = 3
_INTERPRETATIONS_TRIED = 4
"""Of each packing, for each group of captures that is left out."""
_TEXT_BYTES = bytes(range(32, 127)) + b"\t\r\n\3"


def name_numbers(noun: str, numbers: Iterable[int]) -> str:
    """Name some numbers, like "bytes 3-5, 9"."""
    ordered = sorted(numbers)
    runs: list[list[int]] = []
    for number in ordered:
        if runs and number == runs[-1][-1] + 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    listed = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"{noun}s {listed}" if len(ordered) > 1 else f"{noun} {listed}"


def _name_bytes(offsets: Iterable[int]) -> str:
    return name_numbers("byte", [offset + 1 for offset in offsets])


def explain_uneven_frames(captures: Sequence[Capture]) -> str:
    """Say which frames differ in length, or return an empty text if none does."""
    usual_length, _ = Counter(len(capture.frame) for capture in captures).most_common(1)[0]
    lines = [capture.line for capture in captures if len(capture.frame) != usual_length]
    if not lines:
        return ""
    return _explain_text_frames(captures) or (
        f"the frames differ in length: {usual_length} bytes, except on {name_numbers('line', lines)}. Give each "
        f"capture one whole frame. If the length does vary, as with escaped bytes, {_BRIDGE}."
    )


def explain_no_fit(captures: Sequence[Capture], max_level: int | None) -> str:
    """Give the most telling reason why frames of one length have no interpretation."""
    return (
        _explain_max_level(captures, max_level)
        or _explain_odd_one_out(captures, max_level)
        or _explain_text_frames(captures)
        or _explain_loose_bytes(captures, max_level)
    )


def _explain_max_level(captures: Sequence[Capture], max_level: int | None) -> str:
    """Blame --max-level if it needs two bytes, and the captures fit with one."""
    narrowest = packings(captures, None)[0]
    if max_level and max_level > 255 and narrowest.level_bytes == 1 and any(interpretations(captures, narrowest)):
        return f"the frames have one byte for a level, which cannot hold {max_level}. Check --max-level."
    return ""


def _explain_text_frames(captures: Sequence[Capture]) -> str:
    # A byte at either end may be a control code or a checksum.
    inner = b"".join(capture.frame[1:-2] for capture in captures)
    if not inner or not all(byte in _TEXT_BYTES for byte in inner):
        return ""
    return f"the frames are ASCII text, like {captures[0].frame[:30]!r}, and profiles are binary. Instead, {_BRIDGE}."


def _explain_odd_one_out(captures: Sequence[Capture], max_level: int | None) -> str:
    """Name the one capture that disagrees with an interpretation of all the others."""
    for others, candidate in _interpretations_of_most(captures, max_level):
        odd = [capture for capture in captures if candidate.frame_for(capture.levels, capture.address) != capture.frame]
        if len(odd) != 1 or candidate.may_be_chance(others):
            continue
        (capture,) = odd
        expected = candidate.frame_for(capture.levels, capture.address) or b""
        wrong = [offset for offset, byte in enumerate(expected) if byte != capture.frame[offset]]
        where = _name_bytes(wrong) if wrong else "a level over 255"
        return (
            f"line {capture.line} disagrees with the other captures, at {where}. Check its levels and its frame, or "
            f"capture it again. If it is right, {_BRIDGE}."
        )
    return ""


def _interpretations_of_most(
    captures: Sequence[Capture], max_level: int | None
) -> Iterator[tuple[list[Capture], Interpretation]]:
    """Leave out a group of captures at a time, and yield the others with each of their first interpretations.

    By groups, many captures take no longer than five.
    """
    for group in range(min(_GROUPS, len(captures))):
        others = [capture for index, capture in enumerate(captures) if index % _GROUPS != group]
        if len({capture.frame for capture in others}) < _FEWEST_FRAMES_TO_OUTVOTE:
            continue
        for packing in packings(others, max_level):
            for candidate in islice(interpretations(others, packing), _INTERPRETATIONS_TRIED):
                yield others, candidate


def _explain_loose_bytes(captures: Sequence[Capture], max_level: int | None) -> str:
    """Name the channels that are nowhere in the frames, and the bytes that nothing explains."""
    length = len(captures[0].frame)
    parts_by_channel = max(
        (channel_parts(captures, each) for each in packings(captures, max_level)), key=_channels_found
    )
    loose = set(range(length)) - offsets_of(constant_and_address_parts(captures))
    for parts in parts_by_channel:
        loose -= offsets_of(parts)
    if missing := [channel for channel, parts in enumerate(parts_by_channel, start=1) if not parts]:
        also = f", and nothing explains {_name_bytes(loose)}" if loose else ""
        return (
            f"the frames do not hold the levels of {name_numbers('channel', missing)}{also}. Give the levels as the "
            f"counts that are sent, not as percentages. If the program scales or packs them, {_BRIDGE}."
        )
    if not loose:
        return f"the channels' fields overlap. Check the number of levels, and capture more varied ones, or {_BRIDGE}."
    return (
        f"nothing explains {_name_bytes(_without_known_checksum(captures, loose))} of the {length}: no level, address "
        f"or known checksum. Check the captures, and add an address column if they come from several cubes. For a "
        f"counter or another checksum, {_BRIDGE}."
    )


def _channels_found(parts_by_channel: list[list[LayoutPart]]) -> int:
    return sum(1 for parts in parts_by_channel if parts)


def _without_known_checksum(captures: Sequence[Capture], loose: set[int]) -> set[int]:
    """Take a known checksum out of the loose bytes, if others remain. It is not to blame for a counter beside it."""
    if len(loose) == 1:
        return loose
    frames = [capture.frame for capture in captures]
    offsets = range(len(frames[0]))
    places = [(at, size) for at in sorted(loose) for size in (1, 2) if at + size - 1 in loose]
    span = next(fitting_spans(frames, places, offsets, varying=offsets), None)
    if span is None:
        return loose
    remaining = loose - set(range(span.at, span.at + span.size))
    return remaining or loose
