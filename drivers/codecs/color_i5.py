"""The Color i5's serial dialect, as one owner captured it from one unit. Each reply ends with a prompt."""

import re
from typing import NamedTuple

import numpy as np
from crccheck.crc import Crc

from labctl.spectrum import Floats

from . import BadReplyError, parse_numbers

VERSION = re.compile(rb"(Color i5:[^\r\n>]*)[^>]*>")
WAVELENGTH_NM = np.arange(360.0, 751.0, 10)
_PROMPT = b">"
_CALIBRATED = "11"
_SPECULAR_MODES = {"20": "SCI", "11": "SCE"}
_SUM_TOLERANCE_PERCENT = 0.05


class ColorI5Status(NamedTuple):
    """What a status word says."""

    is_calibrated: bool
    specular: str


class ColorI5Block(NamedTuple):
    """The block of lines that reports one measurement."""

    status: ColorI5Status
    values: Floats
    """As fractions."""
    has_right_crc: bool


def crc(data: bytes) -> int:
    return int(Crc(32, 0x04C11DB7).calc(data))


def text(data: bytes) -> str | None:
    """Decode the text before the prompt, and raise it if it reports an error."""
    data = data.rstrip()
    if not data.endswith(_PROMPT):
        return None
    reply = data.removesuffix(_PROMPT).decode("latin-1").strip()
    if reply.startswith("ERROR"):
        raise BadReplyError(f"it reports {reply[:80]!r}")
    return reply


def _parse_status(word: str, command: str) -> ColorI5Status:
    found = re.fullmatch(rf"(99|19|11)(20|11)[0-9]{{9}}{command}[0-9]{{2}}", word)
    if not found:
        raise BadReplyError(f"{word[:40]!r} is not the status word that was due")
    calibration_stage, mode = found.groups()
    return ColorI5Status(calibration_stage == _CALIBRATED, _SPECULAR_MODES[mode])


def status(command: str, data: bytes) -> ColorI5Status | None:
    """Decode a status word. `command` is the letter by which the word names what it answers."""
    word = text(data)
    if word is None:
        return None
    return _parse_status(word, command)


def configuration(data: bytes) -> dict[str, str] | None:
    """Decode the reply to `config`, whose items are written -key=value."""
    reply = text(data)
    if reply is None:
        return None
    items = {key: value.strip('"') for key, value in re.findall(r'-(\w+)=("[^"]*"|\S+)', reply)}
    if not items.keys() >= {"mode", "zoom", "uv", "aperture"}:
        raise BadReplyError(f"{reply[:40]!r} is not its configuration")
    return items


def block(data: bytes) -> ColorI5Block | None:
    """Decode a measurement. The CRC's recipe is reported and unconfirmed, so only a wrong sum is an error."""
    reply = text(data)
    if reply is None:
        return None
    items = dict(re.findall(r"(?m)^(\w+)(?:\[sc[ie]\])?=(.*?)\r?$", reply))
    if not items.keys() >= {"status", "data", "datasum"}:
        raise BadReplyError(f"{reply[:40]!r} is not a measurement")
    cells = f"{items['data']},{items['datasum']}".encode("latin-1").split(b",")
    *percent, total = parse_numbers(cells, len(WAVELENGTH_NM) + 1)
    if abs(sum(percent) - total) > _SUM_TOLERANCE_PERCENT + 1e-9:
        raise BadReplyError("the values do not add up to their datasum")
    has_right_crc = _crc_matches(data, items.get("crc", ""))
    return ColorI5Block(_parse_status(items["status"], "[mr]"), np.array(percent) / 100, has_right_crc)


def _crc_matches(data: bytes, stated: str) -> bool:
    digits = re.fullmatch(r"0x([0-9a-f]{1,8})", stated)
    if not digits:
        return False
    covered = data[data.find(b"\n") : data.rfind(b"crc=")]
    return int(digits[1], 16) == crc(covered)
