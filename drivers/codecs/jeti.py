"""The specbos 1201's and 1211's command set. Their successors speak another."""

import re

from labctl.spectrum import GRID_NM, Floats

from . import BadReplyError, parse_pairs

ACK = b"\x06"
BEL = b"\x07"
NAK = b"\x15"
ESC = b"\x1b"
_FILLER = b"\x05"
IDENTITY = re.compile(rb"((?:JETI_|SB05|DCM3_|SPECFIRM_)[^\r]*)\r")
SUPPORTED_MODELS = ("JETI_SB1211", "JETI_SB1201", "SB05")
OVEREXPOSED = 120
UNDEREXPOSED = 121
ERRORS = {
    4: "an unknown command",
    123: "its exposure did not adapt",
    131: "no dark reading",
    138: "no light reading",
    140: "faulty calibration data",
    141: "a range beyond its calibration",
    147: "the reading was aborted",
}


class NakError(BadReplyError):
    """The meter's refusal of a command. `*STAT:ERR?` says why."""


def signals(expected: bytes, data: bytes) -> bool | None:
    """Check the control bytes: ACK for a setting, ACK and then BEL for a measurement. NAK can replace either."""
    data = data.replace(_FILLER, b"")
    if data.endswith(NAK) and expected.startswith(data[:-1]):
        raise NakError("it refused the command")
    if not expected.startswith(data):
        raise BadReplyError(f"it replied {data[:40]!r} in place of {expected!r}")
    if data != expected:
        return None
    return True


def number(data: bytes) -> int | None:
    """Decode a reply like "mhead: 0", or the bare number."""
    data = data.replace(_FILLER, b"")
    if data == NAK:
        raise NakError("it refused the query")
    if b"\r" not in data:
        return None
    found = re.fullmatch(rb"(?:[A-Za-z ]+:)?\s*([0-9]{1,12})\s*", data)
    if not found:
        raise BadReplyError(f"{data[:40]!r} is not a number")
    return int(found[1])


def spectrum(data: bytes) -> Floats | None:
    """Decode the first whole block that has rows of numbers. Firmware 3 and later put a header block first."""
    if data == NAK:
        raise NakError("it has no spectrum to give")
    *whole_blocks, _ = data.replace(_FILLER, b"").split(b"\r\r")
    for block in whole_blocks:
        if re.search(rb"(^|\r) *[0-9.]+\t", block):
            return parse_pairs(block.split(), GRID_NM)
    return None
