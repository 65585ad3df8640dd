"""The bridge to X-Rite's shared DLL interface. It has been seen for the Ci62, Ci64 and eXact, and not for a Ci7600."""

from __future__ import annotations

import ctypes
import json
import re
import sys
import time
from ctypes import c_bool, c_char_p, c_float, c_int
from pathlib import Path
from typing import Any

POLL_S = 0.1
EXPORTS: dict[str, list[Any]] = {  # each one's result, and then its arguments
    "Connect": [c_bool],
    "Disconnect": [c_bool],
    "IsConnected": [c_bool],
    "GetSerialNum": [c_char_p],
    "GetWavelengthCount": [c_int],
    "GetWavelengthValue": [c_int, c_int],
    "GetSpectralSetCount": [c_int],
    "GetSpectralSetName": [c_char_p, c_int],
    "Measure": [c_bool],
    "IsDataReady": [c_bool],
    "GetSpectralData": [c_float, c_int, c_int],
    "GetCalStatus": [c_int],
    "GetCalSteps": [c_char_p],
    "CalibrateStep": [c_bool, c_char_p],
    "GetAvailableSettings": [c_char_p],
    "GetOption": [c_char_p, c_char_p],
    "SetOption": [c_bool, c_char_p, c_char_p],
    "GetLastErrorString": [c_char_p],
}


def text(raw: bytes | None) -> str:
    return (raw or b"").decode("latin-1").strip()


def listed(raw: bytes | None) -> list[str]:
    return [each.strip() for each in re.split("[;,]", text(raw)) if each.strip()]


class XriteInstrument:
    def __init__(self, path: str) -> None:
        try:
            self.dll = getattr(ctypes, "WinDLL", ctypes.CDLL)(str(Path(path).resolve()))  # __stdcall on Windows
        except OSError as error:
            bits = 8 * ctypes.sizeof(ctypes.c_void_p)
            raise RuntimeError(f"{error}. This Python has {bits} bits; `python` in rig.toml can name another") from None
        missing = [name for name in EXPORTS if not hasattr(self.dll, name)]
        if missing:
            raise RuntimeError(f"{path} lacks {', '.join(missing)}")
        for name, (result, *arguments) in EXPORTS.items():
            getattr(self.dll, name).restype, getattr(self.dll, name).argtypes = result, arguments

    def must(self, name: str, *arguments: str) -> None:
        if not getattr(self.dll, name)(*(each.encode("latin-1") for each in arguments)):
            raise RuntimeError(f"{name}({', '.join(arguments)}) failed: {text(self.dll.GetLastErrorString())}")

    def connect(self, request: dict[str, Any]) -> dict[str, Any]:
        if not self.dll.IsConnected():
            self.must("Connect")
        for name, value in request["options"].items():
            if text(self.dll.GetOption(name.encode("latin-1"))) != value:  # a change may void the calibration
                self.must("SetOption", name, value)
        return {"identity": f"serial number {text(self.dll.GetSerialNum())}; settings {json.dumps(self.settings())}"}

    def settings(self) -> dict[str, str]:
        return {
            name: text(self.dll.GetOption(name.encode("latin-1"))) for name in listed(self.dll.GetAvailableSettings())
        }

    def calibration(self, request: dict[str, Any]) -> dict[str, Any]:
        self.must("IsConnected")
        steps = [step.strip() for step in text(self.dll.GetCalSteps()).split(";") if step.strip()]
        return {"calibrated": self.dll.GetCalStatus() == 0, "steps": steps}

    def calibrate(self, request: dict[str, Any]) -> dict[str, Any]:
        self.must("CalibrateStep", request["step"])
        return {}

    def measure(self, request: dict[str, Any]) -> dict[str, Any]:
        dll, settings = self.dll, self.settings()
        dll.GetSpectralData(0, 0)  # clears the flag that the instrument's own button may have set
        self.must("Measure")
        while not dll.IsDataReady():  # labctl ends a bridge that takes too long
            self.must("IsConnected")
            time.sleep(POLL_S)
        bands, readings = range(dll.GetWavelengthCount()), []
        for index in range(dll.GetSpectralSetCount()):
            mode = text(dll.GetSpectralSetName(index))
            reading = {
                "wavelength_nm": [dll.GetWavelengthValue(band) for band in bands],
                "values": [dll.GetSpectralData(index, band) for band in bands],
                "mode": mode,
                "specular": specular(mode) or specular(setting(settings, "specular")),
            }
            readings.append({**reading, "aperture": setting(settings, "aperture"), "uv": setting(settings, "uv")})
        return {"readings": readings}


def setting(settings: dict[str, str], word: str) -> str:
    """The names of the settings are not documented."""
    return "; ".join(value for name, value in settings.items() if word in name.lower())


def specular(words: str) -> str:
    included, excluded = (re.search(each, words.lower()) for each in (r"sci|spin|\bincl", r"sce|spex|\bexcl"))
    return "" if bool(included) == bool(excluded) else "SCI" if included else "SCE"


def main() -> None:
    instrument = None
    for line in sys.stdin:
        request = json.loads(line)
        try:
            instrument = instrument or XriteInstrument(request["port"])
            reply = getattr(instrument, request["op"])(request)
        except RuntimeError as error:
            reply = {"error": str(error)}
        print(json.dumps({"id": request["id"], **reply}), flush=True)
    if instrument:
        instrument.dll.Disconnect()


if __name__ == "__main__":
    main()
