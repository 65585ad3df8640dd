"""A frame's layout, written like "AA {address} [ 01 {levels} ] {checksum} 0D".

Pairs of hexadecimal digits are constant bytes, and the brackets enclose what the checksum covers.
"""

import re
from collections.abc import Callable, Collection
from functools import cache

from .checksums import ByteOrder, Checksum

ANY_BYTE = "??"
CHECKSUM_TOKENS = ("[", "]", "{checksum}")
_TOKEN = re.compile(r"(\{\w+\}|[0-9a-f]{2}|\?\?|[\[\]])")


@cache
def tokens(layout: str) -> tuple[str, ...]:
    """Split a layout into its bytes, fields and brackets, in lower case."""
    lower_case = layout.lower()
    if stray := " ".join(_TOKEN.sub("", lower_case).split()):
        raise ValueError(f'{stray[:20]!r} is neither bytes like "AA 01" nor a field like {{levels}}. Correct it.')
    return tuple(_TOKEN.findall(lower_case))


def channel_token(channel: int) -> str:
    """Write the field for one channel's level, like {3}."""
    return f"{{{channel}}}"


def is_constant(token: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{2}", token))


def check(layout: str, allowed: Collection[str]) -> str:
    """Check a layout, and return it tidied. `allowed` are its fields, with "{1}" standing for any channel's."""
    found = tokens(layout)
    for token in found:
        field = re.sub(r"^\{[1-9]\d?\}$", "{1}", token)
        if not is_constant(token) and field not in allowed:
            choices = ", ".join(["bytes", *allowed])
            raise ValueError(f"{token} has no meaning here. Use {choices}.")
    checksum_tokens = tuple(token for token in found if token in CHECKSUM_TOKENS)
    if checksum_tokens not in ((), CHECKSUM_TOKENS):
        raise ValueError("write a checksum after the bytes that it covers, like [ 01 {levels} ] {checksum}.")
    return " ".join(token if token.startswith("{") else token.upper() for token in found)


def fill(layout: str, field: Callable[[str], bytes], checksum: Checksum | None, byte_order: ByteOrder) -> bytes:
    """Build a frame. `field` gives the bytes of each token that is no constant, bracket or checksum."""
    frame = bytearray()
    start, end = 0, 0
    for token in tokens(layout):
        if token == "[":
            start = len(frame)
        elif token == "]":
            end = len(frame)
        elif token == "{checksum}":
            assert checksum is not None
            frame += checksum.to_bytes(bytes(frame[start:end]), byte_order)
        elif token.startswith("{") or token == ANY_BYTE:
            frame += field(token)
        else:
            frame += bytes.fromhex(token)
    return bytes(frame)
