"""A reading as the text of a profile."""

import tomllib
from collections.abc import Iterator, Sequence

from ..errors import LabError
from ..settings import validated
from .layout import ANY_BYTE
from .learn_readings import ADDRESS, Capture, Interpretation
from .profiles import CubeProfile


def as_toml(
    reading: Interpretation, captures: Sequence[Capture], max_level: int | None, baud: int | None, reply: str | None
) -> tuple[CubeProfile, str]:
    """The profile is read back from the text, and checked against every capture."""
    # Each channel is named, as {levels} would make a frame for any number of them.
    frame = {"frame": reading.layout, "level_bytes": reading.packing.level_bytes}
    known = {"format_version": 1, "source": "-", "checksum": reading.span.name if reading.span else "none", **frame}
    reply = validated(CubeProfile, known | {"reply": _reply(captures) if reply is None else reply}, "--reply").reply
    text = "\n".join(_lines(reading, captures, max_level, baud, reply)) + "\n"
    profile = CubeProfile.model_validate(tomllib.loads(text))
    for capture in captures:
        if profile.frame_for(capture.levels, capture.address) != capture.frame:
            raise LabError(f"The learnt profile fails line {capture.line}. Report this bug, with the captures.")
    return profile, text


def _reply(captures: Sequence[Capture]) -> str | None:
    """What all the replies share, if each capture has one and they have one length."""
    if not captures[0].reply or len({len(capture.reply) for capture in captures}) > 1:
        return None
    tokens = []
    for column in zip(*(capture.reply for capture in captures), strict=True):
        is_address = column == tuple(capture.address for capture in captures)
        tokens.append(f"{column[0]:02X}" if len(set(column)) == 1 else ADDRESS if is_address else ANY_BYTE)
    at = captures[0].reply.find(captures[0].frame)
    if at >= 0 and all(capture.reply.startswith(capture.frame, at) for capture in captures):
        tokens[at : at + len(captures[0].frame)] = ["{frame}"]
    return " ".join(tokens)


def _lines(
    reading: Interpretation, captures: Sequence[Capture], max_level: int | None, baud: int | None, reply: str | None
) -> Iterator[str]:
    yield "# A cube's wire profile, from `labctl profile learn`. docs/profiles.md explains each key."
    yield "format_version = 1"
    yield f'source = "Learnt from {len(captures)} captures' + f", for levels up to {max_level}" * bool(max_level) + '"'
    yield "\n# Hexadecimal pairs are constant bytes, {1} is the first channel's level, and a checksum covers [ to ]."
    if captures[0].address is not None and ADDRESS not in reading.layout:
        yield "# No byte holds the captures' address, so this frame may suit only the cubes that were captured."
    yield f'frame = "{reading.layout}"'
    yield f"level_bytes = {reading.packing.level_bytes}"
    if reading.packing.level_bytes > 1:
        yield f'byte_order = "{reading.packing.byte_order}"'
    if reading.span:
        yield f'checksum = "{reading.span.name}"'
        if reading.span.size > 1:
            yield f'checksum_byte_order = "{reading.span.byte_order}"'
    yield '\n# The answer to a frame: bytes, ?? for any byte and {frame} for an echo, or "" if the cube gives none.'
    if reply is None:
        yield "# The captures do not settle it. Fill it in, and remove the # before it."
    yield '# reply = "..."' if reply is None else f'reply = "{reply}"'
    if baud is None:
        yield "\n# Captures do not tell the port's settings. Fill in the vendor's baud rate, and remove both # marks."
        yield "# [serial]\n# baud = ..."
    else:
        yield f"\n[serial]\nbaud = {baud}"
    yield "# Unless data_bits, parity, stop_bits and flow_control say otherwise, the port is 8N1 with no flow control."
