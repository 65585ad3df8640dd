"""The Color i5's serial dialect, as one owner captured it from one unit. Each reply ends with a prompt."""

import re
from typing import NamedTuple

import numpy as np
from crccheck.crc import Crc

from labctl.spectrum import Floats

from . import BadReplyError, numbers

VERSION = re.compile(rb"(Color i5:[^\r\n>]*)[^>]*>")
WAVELENGTH_NM = np.arange(360.0, 751.0, 10)
_MODES = {"20": "SCI", "11": "SCE"}
_SUM_SLACK = 0.05


class ColorI5Status(NamedTuple):
    is_calibrated: bool
    specular: str


class Block(NamedTuple):
    status: ColorI5Status
    values: Floats
    """As fractions."""
    has_right_crc: bool


def crc(data: bytes) -> int:
    return int(Crc(32, 0x04C11DB7).calc(data))


def text(data: bytes) -> str | None:
    if not data.rstrip().endswith(b">"):
        return None
    if (reply := data.rstrip()[:-1].decode("latin-1").strip()).startswith("ERROR"):
        raise BadReplyError(f"it reports {reply[:80]!r}")
    return reply


def _status(word: str, command: str) -> ColorI5Status:
    if not (found := re.fullmatch(rf"(99|19|11)(20|11)[0-9]{{9}}{command}[0-9]{{2}}", word)):
        raise BadReplyError(f"{word[:40]!r} is not the status word that was due")
    return ColorI5Status(found[1] == "11", _MODES[found[2]])


def status(command: str, data: bytes) -> ColorI5Status | None:
    """`command` is the letter by which the word names what it answers."""
    return None if (word := text(data)) is None else _status(word, command)


def configuration(data: bytes) -> dict[str, str] | None:
    if (reply := text(data)) is None:
        return None
    items = {key: value.strip('"') for key, value in re.findall(r'-(\w+)=("[^"]*"|\S+)', reply)}
    if not items.keys() >= {"mode", "zoom", "uv", "aperture"}:
        raise BadReplyError(f"{reply[:40]!r} is not its configuration")
    return items


def block(data: bytes) -> Block | None:
    """The CRC's recipe is reported and unconfirmed, so only a wrong sum is an error."""
    if (reply := text(data)) is None:
        return None
    items = dict(re.findall(r"(?m)^(\w+)(?:\[sc[ie]\])?=(.*?)\r?$", reply))
    if not items.keys() >= {"status", "data", "datasum"}:
        raise BadReplyError(f"{reply[:40]!r} is not a measurement")
    *percent, total = numbers(
        f"{items['data']},{items['datasum']}".encode("latin-1").split(b","), len(WAVELENGTH_NM) + 1
    )
    if abs(sum(percent) - total) > _SUM_SLACK + 1e-9:
        raise BadReplyError("the values do not add up to their datasum")
    stated = re.fullmatch(r"0x([0-9a-f]{1,8})", items.get("crc", ""))
    is_right = stated is not None and int(stated[1], 16) == crc(data[data.find(b"\n") : data.rfind(b"crc=")])
    return Block(_status(items["status"], "[mr]"), np.array(percent) / 100, is_right)
