"""Replies as a wire profile describes them."""

import re
from collections.abc import Mapping

import numpy as np

from labctl.spectrum import Floats
from labctl.wire.checksums import CHECKSUMS
from labctl.wire.layout import ANY_BYTE, tokens
from labctl.wire.profiles import CubeProfile, MeterProfile, Profile

from . import BadReplyError, Overload, TooDark, numbers, on_wavelengths, readings


def _fields(profile: Profile, layout: str, data: bytes, sizes: Mapping[str, int]) -> dict[str, bytes] | None:
    """Cut the reply up by its layout, and check it by building it again."""
    sizes = {"[": 0, "]": 0, **sizes} | ({"{checksum}": CHECKSUMS[profile.checksum].size} if "]" in layout else {})
    pieces, end = [], 0
    for token in tokens(layout):
        start, end = end, end + sizes.get(token, 1)
        if token == ANY_BYTE or (token.startswith("{") and token != "{checksum}"):
            pieces.append((token, data[start:end]))
    if len(data) < end:
        return None
    rest = iter(pieces)
    if profile.fill(layout, lambda _: next(rest)[1]) != data:
        raise BadReplyError(f"the reply {data[:16].hex(' ')}{' ...' * (len(data) > 16)} does not fit {layout}")
    return dict(pieces)


def acknowledgement(profile: CubeProfile, frame: bytes, address: int | None, data: bytes) -> bool | None:
    expected = {"{frame}": frame, "{address}": bytes([address or 0])}
    if (fields := _fields(profile, profile.reply or "", data, {"{frame}": len(frame)})) is None:
        return None
    if any(fields.get(name, each) != each for name, each in expected.items()):
        raise BadReplyError(f"the reply {data[:16].hex(' ')} is for another frame or cube")
    return True


class MeterCodec:
    def __init__(self, profile: MeterProfile) -> None:
        self._profile, self._is_text = profile, profile.values == "text"
        self._end = (profile.reply_terminator or profile.terminator).encode()
        self.wavelength_nm = np.linspace(profile.first_nm, profile.last_nm, profile.points)
        prefix = re.escape(self._bytes(profile.identity_prefix))
        self.identity = re.compile(prefix + b".*?" + re.escape(self._end) if self._is_text else prefix, re.DOTALL)

    def _bytes(self, text: str) -> bytes:
        return text.encode() if self._is_text else bytes.fromhex("".join(tokens(text)))

    def command(self, text: str) -> bytes:
        return self._bytes(text) + self._profile.terminator.encode() * self._is_text

    def _reply(self, data: bytes) -> bytes | None:
        """Up to its end, where it has one. An error code is raised."""
        if self._is_text and self._end not in data.lstrip():
            return None
        reply = data.lstrip().partition(self._end)[0].strip() if self._is_text else data
        for code, verdict in [(self._profile.too_dark, TooDark), (self._profile.overload, Overload)]:
            if code and reply == self._bytes(code):
                raise verdict
        for code, meaning in self._profile.errors.items():
            if reply == self._bytes(code):
                raise BadReplyError(f"it reports {code!r}: {meaning}")
        return reply

    def accepted(self, expected: str, data: bytes) -> bool | None:
        reply, wanted = self._reply(data), self._bytes(expected)
        if reply is None or (not self._is_text and len(reply) < len(wanted)):
            return None
        if reply != wanted:
            raise BadReplyError(f"it replied {reply[:40]!r} in place of {expected!r}")
        return True

    def spectrum(self, data: bytes) -> Floats | None:
        profile, reply = self._profile, self._reply(data)
        if reply is None:
            return None
        if self._is_text:
            if not reply.startswith(prefix := profile.spectrum.encode()):
                raise BadReplyError(f"{reply[:40]!r} is not a spectrum")
            cells = reply.removeprefix(prefix).replace(profile.separator.encode(), b" ").split()
            is_paired = profile.has_wavelengths
            values = on_wavelengths(cells, self.wavelength_nm) if is_paired else numbers(cells, profile.points)
            return values * profile.scale_to_si
        kind = np.dtype(profile.values).newbyteorder(">" if profile.byte_order == "big" else "<")
        if (fields := _fields(profile, profile.spectrum, reply, {"{values}": kind.itemsize * profile.points})) is None:
            return None
        with np.errstate(invalid="ignore"):  # a signalling NaN
            return readings(np.frombuffer(fields["{values}"], kind).astype(float)) * profile.scale_to_si
