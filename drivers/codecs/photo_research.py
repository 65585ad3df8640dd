"""The PR-655's and PR-670's remote mode. Each reply begins with a status number, whose padding varies."""

import re

import numpy as np

from labctl.spectrum import Floats

from . import BadReplyError, Overload, RefusedError, TooDark, on_wavelengths

REMOTE_MODE = re.compile(rb"REMOTE MODE")  # no line ending need follow
STEPS_NM = {"PR-655": 4, "PR-670": 2}
_OVERLOAD, _TOO_DARK = -2, -8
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


def wavelengths_nm(model: str) -> Floats:
    return np.arange(380.0, 781.0, STEPS_NM[model])


def fields(data: bytes) -> list[str] | None:
    """Those of the first line, after its status."""
    line, end, _ = data.lstrip().partition(b"\r\n")
    if not end:
        return None
    status, *rest = line.decode("latin-1").split(",")
    if not re.fullmatch(r"\s*-?[0-9]{1,5}\s*", status, re.ASCII):
        raise BadReplyError(f"{line[:40]!r} has no status")
    if (code := int(status)) in (_OVERLOAD, _TOO_DARK) and not rest:
        raise Overload if code == _OVERLOAD else TooDark
    if code in _BAD_SETTINGS:
        raise RefusedError(f"it refuses the {_BAD_SETTINGS[code]} setting (error {code}). Correct rig.toml")
    if code:
        raise BadReplyError(f"it reports error {code}: {_WORTH_A_RETRY.get(code, 'see its manual')}")
    return [each.strip() for each in rest]


def spectrum(wavelength_nm: Floats, data: bytes) -> Floats | None:
    """Report 5 has no end marker, so its lines are counted. Its values are per nm already."""
    if (heading := fields(data)) is None:
        return None
    if len(heading) != 4:
        raise BadReplyError(f"{data[:40]!r} is not a spectrum")
    *lines, _ = data.lstrip().split(b"\r\n")[1:]
    if len(lines) < len(wavelength_nm) and not (lines and lines[-1].lstrip().startswith(b"780,")):
        return None
    return on_wavelengths(b",".join(lines).split(b","), wavelength_nm)
