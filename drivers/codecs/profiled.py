"""Replies as a wire profile describes them."""

import re
from collections.abc import Mapping

import numpy as np

from labctl.spectrum import Floats
from labctl.wire.checksums import CHECKSUMS
from labctl.wire.layout import ANY_BYTE, tokens
from labctl.wire.profiles import CubeProfile, MeterProfile, Profile

from . import BadReplyError, Overload, TooDark, check_readings, parse_numbers, parse_pairs

_BYTES_SHOWN = 16


def _split_fields(
    profile: Profile, layout: str, data: bytes, field_sizes: Mapping[str, int]
) -> dict[str, bytes] | None:
    """Cut the reply up by its layout, and check it by building it again.

    A token that `field_sizes` does not name is one byte long.
    """
    sizes = {"[": 0, "]": 0, **field_sizes}
    if "]" in layout:
        sizes["{checksum}"] = CHECKSUMS[profile.checksum].size

    fields = []
    position = 0
    for token in tokens(layout):
        size = sizes.get(token, 1)
        if token == ANY_BYTE or (token.startswith("{") and token != "{checksum}"):
            fields.append((token, data[position : position + size]))
        position += size
    if len(data) < position:
        return None

    values_in_order = (value for _, value in fields)
    rebuilt = profile.fill(layout, lambda _: next(values_in_order))
    if rebuilt != data:
        shown = data[:_BYTES_SHOWN].hex(" ")
        if len(data) > _BYTES_SHOWN:
            shown += " ..."
        raise BadReplyError(f"the reply {shown} does not fit {layout}")
    return dict(fields)


def acknowledgement(profile: CubeProfile, frame: bytes, address: int | None, data: bytes) -> bool | None:
    """Check that a cube's reply fits its profile, and that any frame or address which it echoes is ours."""
    fields = _split_fields(profile, profile.reply or "", data, {"{frame}": len(frame)})
    if fields is None:
        return None
    echoes = {"{frame}": frame, "{address}": bytes([address or 0])}
    for name, expected in echoes.items():
        if name in fields and fields[name] != expected:
            raise BadReplyError(f"the reply {data[:_BYTES_SHOWN].hex(' ')} is for another frame or cube")
    return True


class MeterCodec:
    """The commands and replies of a meter, in text or in binary as its profile says."""

    def __init__(self, profile: MeterProfile) -> None:
        self._profile = profile
        self._is_text = profile.values == "text"
        self._reply_terminator = (profile.reply_terminator or profile.terminator).encode()
        self.wavelength_nm = np.linspace(profile.first_nm, profile.last_nm, profile.points)
        identity_pattern = re.escape(self._encode(profile.identity_prefix))
        if self._is_text:
            identity_pattern += b".*?" + re.escape(self._reply_terminator)
        self.identity = re.compile(identity_pattern, re.DOTALL)

    def _encode(self, text: str) -> bytes:
        if self._is_text:
            return text.encode()
        return bytes.fromhex("".join(tokens(text)))

    def command(self, text: str) -> bytes:
        """Encode one of the profile's commands, with its terminator if it is text."""
        command = self._encode(text)
        if self._is_text:
            command += self._profile.terminator.encode()
        return command

    def _extract_reply(self, data: bytes) -> bytes | None:
        """Return the reply, up to its terminator where it has one. Raise if it is an error code."""
        reply = data
        if self._is_text:
            if self._reply_terminator not in data.lstrip():
                return None
            line, _, _ = data.lstrip().partition(self._reply_terminator)
            reply = line.strip()
        for code, range_error in [(self._profile.too_dark, TooDark), (self._profile.overload, Overload)]:
            if code and reply == self._encode(code):
                raise range_error
        for code, meaning in self._profile.errors.items():
            if reply == self._encode(code):
                raise BadReplyError(f"it reports {code!r}: {meaning}")
        return reply

    def accepted(self, expected: str, data: bytes) -> bool | None:
        """Check that a set-up command got the reply that the profile expects."""
        reply = self._extract_reply(data)
        wanted = self._encode(expected)
        if reply is None or (not self._is_text and len(reply) < len(wanted)):
            return None
        if reply != wanted:
            raise BadReplyError(f"it replied {reply[:40]!r} in place of {expected!r}")
        return True

    def spectrum(self, data: bytes) -> Floats | None:
        """Decode a spectrum, in SI units."""
        reply = self._extract_reply(data)
        if reply is None:
            return None
        if self._is_text:
            return self._text_spectrum(reply)
        return self._binary_spectrum(reply)

    def _text_spectrum(self, reply: bytes) -> Floats:
        """Parse the numbers that follow the profile's prefix."""
        profile = self._profile
        prefix = profile.spectrum.encode()
        if not reply.startswith(prefix):
            raise BadReplyError(f"{reply[:40]!r} is not a spectrum")
        cells = reply.removeprefix(prefix).replace(profile.separator.encode(), b" ").split()
        if profile.has_wavelengths:
            return parse_pairs(cells, self.wavelength_nm) * profile.scale_to_si
        return parse_numbers(cells, profile.points) * profile.scale_to_si

    def _binary_spectrum(self, reply: bytes) -> Floats | None:
        """Unpack the {values} field of the profile's layout."""
        profile = self._profile
        dtype = np.dtype(profile.values).newbyteorder(">" if profile.byte_order == "big" else "<")
        fields = _split_fields(profile, profile.spectrum, reply, {"{values}": dtype.itemsize * profile.points})
        if fields is None:
            return None
        with np.errstate(invalid="ignore"):  # a signalling NaN
            values: Floats = np.frombuffer(fields["{values}"], dtype).astype(float)
            check_readings(values)
            return values * profile.scale_to_si
