"""Frames captured from a vendor's program: `levels` and `frame`, and optionally `address` and `reply`."""

import re
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .headings import heading
from .tables import read_table

LIMIT_MB = 2
MOST_CAPTURES = 200
MOST_CHANNELS = 99
MOST_BYTES = 600
_HIGHEST_LEVEL = 65535
_COLUMNS = ("levels", "frame", "address", "reply")


class CaptureRow(NamedTuple):
    """The levels that were set in the vendor's program, and the bytes that it then sent and received."""

    line: int
    levels: tuple[int, ...]
    frame: bytes
    address: int | None
    reply: bytes


def read_captures(path: Path) -> list[CaptureRow]:
    """Read the captures, which must agree in their number of channels and in having an address."""
    table = read_table(path, _is_header, "the columns levels and frame", limit_mb=LIMIT_MB)
    table.check_unique(_COLUMNS)
    if not 0 < len(table.rows) <= MOST_CAPTURES:
        raise InputError(f"{path.name} has {len(table.rows)} captures. Give 1 to {MOST_CAPTURES}; six usually do.")
    rows: list[CaptureRow] = []
    columns = [table.texts(key) for key in _COLUMNS]
    for (line, _), levels, frame, address, reply in zip(table.rows, *columns, strict=True):
        try:
            row = CaptureRow(
                line, parse_levels(levels), _parse_bytes(frame), _parse_address(address), _parse_bytes(reply)
            )
            _check_row(row, first=rows[0] if rows else row)
        except InputError as error:
            raise InputError(f"{table.place(line)}: {error}") from error
        rows.append(row)
    return rows


def _is_header(cells: list[str]) -> bool:
    return {"levels", "frame"} <= set(map(heading, cells))


def parse_levels(text: str) -> tuple[int, ...]:
    """Parse a level for each channel, written like "0 255 12" or "[0, 255, 12]"."""
    words = re.findall(r"[^\s,;]+", text.strip("[]() "))
    if not 0 < len(words) <= MOST_CHANNELS:
        raise InputError(f"{len(words)} levels are given. Give one for each channel, up to {MOST_CHANNELS}.")
    for word in words:
        if not re.fullmatch("[0-9]{1,5}", word) or int(word) > _HIGHEST_LEVEL:
            raise InputError(f"{word[:30]!r} is not a level. Give whole counts from 0 to 65535.")
    return tuple(map(int, words))


def _parse_bytes(text: str) -> bytes:
    """Parse hexadecimal bytes as programs show them, like "AA 01", "aa:1" or "0xAA, 0x01"."""
    words = re.sub(r"0x|\\x|[:,;-]", " ", text.lower().strip("[]{} ")).split()
    for word in words:
        if not re.fullmatch("([0-9a-f]{2})+|[0-9a-f]", word):
            raise InputError(f"{word[:30]!r} is not hexadecimal bytes. Write them like AA 01 FF, and nothing else.")
    parsed = bytes.fromhex("".join(word.zfill(2) for word in words))
    if len(parsed) > MOST_BYTES:
        raise InputError(f"{len(parsed)} bytes are over the limit of {MOST_BYTES}. Give one frame a row.")
    return parsed


def _parse_address(text: str) -> int | None:
    if not text:
        return None
    if match := re.fullmatch(r"([0-9]{1,3})(?:[.,]0+)?|0x([0-9a-f]{1,2})", text.lower()):
        address = int(match[1]) if match[1] else int(match[2], 16)
        if address < 256:
            return address
    raise InputError(f"{text[:30]!r} is not an address. Give a number from 0 to 255.")


def _check_row(row: CaptureRow, first: CaptureRow) -> None:
    if not row.frame:
        raise InputError("the frame is missing. Add it, or remove the row.")
    if len(row.levels) != len(first.levels):
        raise InputError(
            f"the levels number {len(row.levels)}, and {len(first.levels)} on line {first.line}. Give every channel's."
        )
    if (row.address is None) != (first.address is None):
        raise InputError(f"only one of this and line {first.line} has an address. Give it on every row, or on none.")
