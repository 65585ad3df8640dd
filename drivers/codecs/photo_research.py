"""The PR-655's and PR-670's remote mode. Each reply begins with a status number, whose padding varies."""

import re

import numpy as np

from labctl.spectrum import Floats

from . import BadReplyError, Overload, RefusedError, TooDark, parse_pairs

REMOTE_MODE = re.compile(rb"REMOTE MODE")  # no line ending need follow
STEPS_NM = {"PR-655": 4, "PR-670": 2}
_OVERLOAD = -2
_TOO_DARK = -8
_WORTH_A_RETRY = {
    -1: "the light is not steady; a pulsed lamp needs sync_hz",
    -3: "it cannot sync to the light",
    -4: "its adaptive exposure failed",
    -9: "a sync error",
    -10: "its automatic sync failed",
    -12: "its adaptive exposure timed out",
    -1000: "an unknown command",
}
_BAD_SETTINGS = {-1008: "aperture", -1010: "exposure", -1012: "averaging", -1019: "sync", -1023: "sync rate"}
_SPECTRUM_HEADING_FIELDS = 4


def wavelengths_nm(model: str) -> Floats:
    return np.arange(380.0, 781.0, STEPS_NM[model])


def fields(data: bytes) -> list[str] | None:
    """Decode the first line's fields after its status, and raise if the status is an error."""
    line, line_ending, _ = data.lstrip().partition(b"\r\n")
    if not line_ending:
        return None
    status, *rest = line.decode("latin-1").split(",")
    if not re.fullmatch(r"\s*-?[0-9]{1,5}\s*", status, re.ASCII):
        raise BadReplyError(f"{line[:40]!r} has no status")
    code = int(status)
    if code == _OVERLOAD and not rest:
        raise Overload
    if code == _TOO_DARK and not rest:
        raise TooDark
    if code in _BAD_SETTINGS:
        raise RefusedError(f"it refuses the {_BAD_SETTINGS[code]} setting (error {code}). Correct rig.toml")
    if code:
        raise BadReplyError(f"it reports error {code}: {_WORTH_A_RETRY.get(code, 'see its manual')}")
    return [field.strip() for field in rest]


def spectrum(wavelength_nm: Floats, data: bytes) -> Floats | None:
    """Decode report 5, whose values are per nm already. It has no end marker, so its lines are counted."""
    heading = fields(data)
    if heading is None:
        return None
    if len(heading) != _SPECTRUM_HEADING_FIELDS:
        raise BadReplyError(f"{data[:40]!r} is not a spectrum")
    rows = data.lstrip().split(b"\r\n")[1:-1]  # between the heading and any unfinished line
    has_last_row = bool(rows) and rows[-1].lstrip().startswith(b"780,")
    if len(rows) < len(wavelength_nm) and not has_last_row:
        return None
    cells = b",".join(rows).split(b",")
    return parse_pairs(cells, wavelength_nm)
