"""Values to bytes and back, as a wire profile describes them. No I/O."""

from collections.abc import Sequence
from functools import reduce
from operator import xor

import numpy as np

from labctl.spectrum import Floats
from labctl.wire import CubeProfile, MeterProfile


class BadReplyError(Exception):
    """The instrument's fault, or the profile's; not the caller's."""


def cube_frame(profile: CubeProfile, drives: Sequence[int]) -> bytes:
    levels = (int(drive).to_bytes(profile.level_bytes, profile.byte_order) for drive in drives)
    body = bytes.fromhex(profile.header) + b"".join(levels)
    covered = body[profile.checksum_from :]
    if profile.checksum != "none":
        body += bytes([sum(covered) % 256 if profile.checksum == "sum8" else reduce(xor, covered, 0)])
    return body + bytes.fromhex(profile.trailer)


def meter_spectrum(profile: MeterProfile, line: bytes) -> tuple[Floats, Floats]:
    text = line.decode("latin-1").strip()
    if text in profile.errors:
        raise BadReplyError(f"it reports {text!r}: {profile.errors[text]}")
    if not text.startswith(profile.spectrum_prefix):
        raise BadReplyError(f"{text[:40]!r} is not a spectrum")
    cells = text.removeprefix(profile.spectrum_prefix).split(profile.separator.strip(" ") or None)
    try:
        values = np.array(cells, dtype=float)
    except ValueError:
        raise BadReplyError(f"the spectrum that starts {text[:40]!r} holds something other than numbers") from None
    if len(values) != profile.points or not np.isfinite(values).all():
        raise BadReplyError(f"the spectrum has {np.isfinite(values).sum()} values in place of {profile.points}")
    return np.linspace(profile.first_nm, profile.last_nm, profile.points), values * profile.scale_to_si
