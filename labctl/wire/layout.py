"""A frame's layout, written like "AA {address} [ 01 {levels} ] {checksum} 0D".

Pairs of hexadecimal digits are constant bytes, and the brackets enclose what the checksum covers.
"""

import re
from collections.abc import Callable, Collection
from functools import cache

from .checksums import ByteOrder, Checksum

ANY_BYTE = "??"
_TOKEN = re.compile(r"(\{\w+\}|[0-9a-f]{2}|\?\?|[\[\]])")


@cache
def tokens(layout: str) -> tuple[str, ...]:
    plain = layout.lower()
    if stray := " ".join(_TOKEN.sub("", plain).split()):
        raise ValueError(f'{stray[:20]!r} is neither bytes like "AA 01" nor a field like {{levels}}. Correct it.')
    return tuple(_TOKEN.findall(plain))


def check(layout: str, allowed: Collection[str]) -> str:
    """Return it tidied. `allowed` are its fields, with "{1}" standing for any channel's."""
    found = tokens(layout)
    for token in found:
        if not re.fullmatch("[0-9a-f]{2}", token) and re.sub(r"^\{[1-9]\d?\}$", "{1}", token) not in allowed:
            raise ValueError(f"{token} has no meaning here. Use bytes{''.join(f', {each}' for each in allowed)}.")
    if [each for each in found if each in ("[", "]", "{checksum}")] not in ([], ["[", "]", "{checksum}"]):
        raise ValueError("write a checksum after the bytes that it covers, like [ 01 {levels} ] {checksum}.")
    return " ".join(each if each.startswith("{") else each.upper() for each in found)


def fill(layout: str, field: Callable[[str], bytes], checksum: Checksum | None, byte_order: ByteOrder) -> bytes:
    """`field` gives the bytes of each token that is no constant, bracket or checksum."""
    frame, start, end = bytearray(), 0, 0
    for token in tokens(layout):
        if token == "[":
            start = len(frame)
        elif token == "]":
            end = len(frame)
        elif token == "{checksum}":
            assert checksum is not None
            frame += checksum.to_bytes(bytes(frame[start:end]), byte_order)
        else:
            frame += field(token) if token[0] in "{?" else bytes.fromhex(token)
    return bytes(frame)
