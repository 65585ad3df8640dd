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


def decode(raw: bytes | None) -> str:
    return (raw or b"").decode("latin-1").strip()


def split_list(raw: bytes | None, separators: str) -> list[str]:
    items = [item.strip() for item in re.split(f"[{separators}]", decode(raw))]
    return [item for item in items if item]


class XriteInstrument:
    """The loaded DLL. Each of a bridge's operations is the method of that name."""

    def __init__(self, path: str) -> None:
        load_library = getattr(ctypes, "WinDLL", ctypes.CDLL)  # __stdcall on Windows
        try:
            self.dll = load_library(str(Path(path).resolve()))
        except OSError as error:
            bits = 8 * ctypes.sizeof(ctypes.c_void_p)
            raise RuntimeError(f"{error}. This Python has {bits} bits; `python` in rig.toml can name another") from None
        missing = [name for name in EXPORTS if not hasattr(self.dll, name)]
        if missing:
            raise RuntimeError(f"{path} lacks {', '.join(missing)}")
        for name, (result, *arguments) in EXPORTS.items():
            function = getattr(self.dll, name)
            function.restype = result
            function.argtypes = arguments

    def call_checked(self, name: str, *arguments: str) -> None:
        """Call one of the DLL's functions, and raise the DLL's last error if it returns false."""
        encoded = [argument.encode("latin-1") for argument in arguments]
        if not getattr(self.dll, name)(*encoded):
            raise RuntimeError(f"{name}({', '.join(arguments)}) failed: {decode(self.dll.GetLastErrorString())}")

    def get_option(self, name: str) -> str:
        return decode(self.dll.GetOption(name.encode("latin-1")))

    def read_settings(self) -> dict[str, str]:
        names = split_list(self.dll.GetAvailableSettings(), ";,")
        return {name: self.get_option(name) for name in names}

    def connect(self, request: dict[str, Any]) -> dict[str, Any]:
        """Connect if need be, set the options that differ, and report the serial number and settings."""
        if not self.dll.IsConnected():
            self.call_checked("Connect")
        for name, value in request["options"].items():
            if self.get_option(name) != value:  # a change may void the calibration
                self.call_checked("SetOption", name, value)
        serial_number = decode(self.dll.GetSerialNum())
        return {"identity": f"serial number {serial_number}; settings {json.dumps(self.read_settings())}"}

    def calibration(self, request: dict[str, Any]) -> dict[str, Any]:
        self.call_checked("IsConnected")
        steps = split_list(self.dll.GetCalSteps(), ";")
        return {"calibrated": self.dll.GetCalStatus() == 0, "steps": steps}

    def calibrate(self, request: dict[str, Any]) -> dict[str, Any]:
        self.call_checked("CalibrateStep", request["step"])
        return {}

    def measure(self, request: dict[str, Any]) -> dict[str, Any]:
        """Measure, wait for the data, and return a reading for each of the DLL's spectral sets."""
        settings = self.read_settings()
        self.dll.GetSpectralData(0, 0)  # clears the flag that the instrument's own button may have set
        self.call_checked("Measure")
        while not self.dll.IsDataReady():  # labctl ends a bridge that takes too long
            self.call_checked("IsConnected")
            time.sleep(POLL_S)

        bands = range(self.dll.GetWavelengthCount())
        readings = []
        for index in range(self.dll.GetSpectralSetCount()):
            mode = decode(self.dll.GetSpectralSetName(index))
            reading = {
                "wavelength_nm": [self.dll.GetWavelengthValue(band) for band in bands],
                "values": [self.dll.GetSpectralData(index, band) for band in bands],
                "mode": mode,
                "specular": specular_mode(mode) or specular_mode(find_setting(settings, "specular")),
                "aperture": find_setting(settings, "aperture"),
                "uv": find_setting(settings, "uv"),
            }
            readings.append(reading)
        return {"readings": readings}


def find_setting(settings: dict[str, str], word: str) -> str:
    """Join the values of the settings that have `word` in their name, since the names are not documented."""
    return "; ".join(value for name, value in settings.items() if word in name.lower())


def specular_mode(words: str) -> str:
    """Return "SCI" or "SCE" if the words name just one of them, or else ""."""
    included = re.search(r"sci|spin|\bincl", words.lower())
    excluded = re.search(r"sce|spex|\bexcl", words.lower())
    if included and not excluded:
        return "SCI"
    if excluded and not included:
        return "SCE"
    return ""


def main() -> None:
    """Answer each request on standard input, loading the DLL at the first."""
    instrument = None
    for line in sys.stdin:
        request = json.loads(line)
        try:
            if instrument is None:
                instrument = XriteInstrument(request["port"])
            reply = getattr(instrument, request["op"])(request)
        except RuntimeError as error:
            reply = {"error": str(error)}
        print(json.dumps({"id": request["id"], **reply}), flush=True)
    if instrument:
        instrument.dll.Disconnect()


if __name__ == "__main__":
    main()
