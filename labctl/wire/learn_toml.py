"""An interpretation of captures as the text of a profile."""

import tomllib
from collections.abc import Iterator, Sequence

from ..errors import LabError
from ..settings import validated
from .layout import ANY_BYTE
from .learn_interpretations import ADDRESS, Capture, Interpretation
from .profiles import CubeProfile


def as_toml(
    learnt: Interpretation, captures: Sequence[Capture], max_level: int | None, baud: int | None, reply: str | None
) -> tuple[CubeProfile, str]:
    """Return a profile and its text. The profile is read back from the text, and checked against every capture."""
    if reply is None:
        reply = _learn_reply(captures)
    lines = [
        *_heading_lines(len(captures), max_level),
        *_frame_lines(learnt, captures),
        *_reply_lines(_checked_reply(learnt, reply)),
        *_serial_lines(baud),
    ]
    text = "\n".join(lines) + "\n"
    profile = CubeProfile.model_validate(tomllib.loads(text))
    for capture in captures:
        if profile.frame_for(capture.levels, capture.address) != capture.frame:
            raise LabError(f"The learnt profile fails line {capture.line}. Report this bug, with the captures.")
    return profile, text


def _learn_reply(captures: Sequence[Capture]) -> str | None:
    """Work out the layout that all the replies share, if each capture has one and they have one length."""
    first = captures[0]
    if not first.reply or len({len(capture.reply) for capture in captures}) > 1:
        return None
    addresses = tuple(capture.address for capture in captures)
    columns = zip(*(capture.reply for capture in captures), strict=True)
    tokens = [_reply_token(column, addresses) for column in columns]
    echo_start = first.reply.find(first.frame)
    if echo_start >= 0 and all(capture.reply.startswith(capture.frame, echo_start) for capture in captures):
        tokens[echo_start : echo_start + len(first.frame)] = ["{frame}"]
    return " ".join(tokens)


def _reply_token(column: tuple[int, ...], addresses: tuple[int | None, ...]) -> str:
    if len(set(column)) == 1:
        return f"{column[0]:02X}"
    return ADDRESS if column == addresses else ANY_BYTE


def _checked_reply(learnt: Interpretation, reply: str | None) -> str | None:
    """Check and tidy a reply's layout as a profile would, before it goes into the text."""
    draft = {
        "format_version": 1,
        "source": "-",
        "checksum": learnt.span.name if learnt.span else "none",
        "frame": learnt.layout,
        "level_bytes": learnt.packing.level_bytes,
        "reply": reply,
    }
    return validated(CubeProfile, draft, "--reply").reply


def _heading_lines(capture_count: int, max_level: int | None) -> Iterator[str]:
    source = f"Learnt from {capture_count} captures"
    if max_level:
        source += f", for levels up to {max_level}"
    yield "# A cube's wire profile, from `labctl profile learn`. docs/profiles.md explains each key."
    yield "format_version = 1"
    yield f'source = "{source}"'


def _frame_lines(learnt: Interpretation, captures: Sequence[Capture]) -> Iterator[str]:
    """Describe the frame. Each channel is named, as {levels} would make a frame for any number of them."""
    yield "\n# Hexadecimal pairs are constant bytes, {1} is the first channel's level, and a checksum covers [ to ]."
    if captures[0].address is not None and ADDRESS not in learnt.layout:
        yield "# No byte holds the captures' address, so this frame may suit only the cubes that were captured."
    yield f'frame = "{learnt.layout}"'
    yield f"level_bytes = {learnt.packing.level_bytes}"
    if learnt.packing.level_bytes > 1:
        yield f'byte_order = "{learnt.packing.byte_order}"'
    if learnt.span:
        yield f'checksum = "{learnt.span.name}"'
        if learnt.span.size > 1:
            yield f'checksum_byte_order = "{learnt.span.byte_order}"'


def _reply_lines(reply: str | None) -> Iterator[str]:
    yield '\n# The answer to a frame: bytes, ?? for any byte and {frame} for an echo, or "" if the cube gives none.'
    if reply is None:
        yield "# The captures do not settle it. Fill it in, and remove the # before it."
        yield '# reply = "..."'
    else:
        yield f'reply = "{reply}"'


def _serial_lines(baud: int | None) -> Iterator[str]:
    if baud is None:
        yield "\n# Captures do not tell the port's settings. Fill in the vendor's baud rate, and remove both # marks."
        yield "# [serial]\n# baud = ..."
    else:
        yield f"\n[serial]\nbaud = {baud}"
    yield "# Unless data_bits, parity, stop_bits and flow_control say otherwise, the port is 8N1 with no flow control."
