"""A JETI specbos 1211 or, with old firmware that prints no header, a 1201. The header's wording is made up."""

import re
from asyncio import StreamReader
from collections.abc import AsyncIterator

import numpy as np

from labctl.instruments import SIMULATED_MARK
from labctl.spectrum import GRID_NM, Floats

from . import Device, Expose

_FILLER = b"\x05"
_ACK = b"\x06"
_BEL = b"\x07"
_NAK = b"\x15"
_ESC = b"\x1b"
_LASER = 0.01 * np.exp(-(((GRID_NM - 650) / 2) ** 2))
_SETTINGS = re.compile(r"\*(CONF:(?:EXPO|TINT|AVER|FUNC|WRAN|FORM)|CONTR:LASER) ([0-9 ]+)")
_POWER_ON_SETTINGS = {"CONF:WRAN": "380 780 5", "CONTR:LASER": "1", "CONF:FUNC": "1"}

_UNKNOWN_COMMAND = 4
_OVEREXPOSED = 120
_UNDEREXPOSED = 121
_NO_LIGHT_READING = 138


class SimulatedSpecbos(Device):
    """A meter that *INIT makes measure, and *FETCH report. Its aiming laser, while on, shows in the spectrum."""

    def __init__(self, expose: Expose, model: str, baud: int, has_diffuser: bool) -> None:
        self._expose = expose
        self._model = model
        self.baud = baud
        self.has_diffuser = has_diffuser
        self.settings = dict(_POWER_ON_SETTINGS)
        self._reading: Floats | None = None
        self._error = 0

    def power_cycle(self) -> None:
        self.settings = dict(_POWER_ON_SETTINGS)
        self._reading = None
        self._error = 0

    async def request(self, reader: StreamReader) -> bytes:
        """Read up to a carriage return. A line feed is no terminator, and spoils the next command."""
        line = await reader.readuntil(b"\r")
        return line[:-1].replace(_ESC, b"")

    async def respond(self, request: bytes) -> AsyncIterator[bytes]:
        command = request.decode("latin-1").upper()
        answers = {
            "*IDN?": f"JETI_SB{self._model} {SIMULATED_MARK}",
            "*PARA:SPNUM?": "spectrometer number: 2000001",
            "*CONTR:MHEAD?": f"mhead: {self.has_diffuser:d}",
            "*STAT:ERR?": f"Error Code: {self._error}",
        }
        if command in answers:
            yield f"{answers[command]}\r".encode()
        elif setting := _SETTINGS.fullmatch(command):
            self.settings[setting[1]] = setting[2]
            yield _ACK
        elif command == "*INIT":
            yield _ACK
            yield await self._measure()
        elif command == "*FETCH:SPRAD 7":
            yield self._refuse(_NO_LIGHT_READING) if self._reading is None else self._table(self._reading)
        else:
            yield self._refuse(_UNKNOWN_COMMAND)

    def _refuse(self, error: int) -> bytes:
        self._error = error
        return _NAK

    async def _measure(self) -> bytes:
        self._reading = None
        reading = await self._expose()
        if isinstance(reading, str):
            return self._refuse(_OVEREXPOSED if reading == "saturation" else _UNDEREXPOSED)
        if self.settings["CONTR:LASER"] != "0":
            reading = reading + _LASER
        if self.settings["CONF:FUNC"] == "6":
            self._reading = reading
        return _FILLER + _BEL

    def _table(self, reading: Floats) -> bytes:
        first_nm, last_nm, step_nm = map(int, self.settings["CONF:WRAN"].split())
        rows = "".join(f"{nm}\t{reading[nm - 380]:.4e}\r" for nm in range(first_nm, last_nm + 1, step_nm))
        header = ""
        if self._model == "1211":
            quantity = "Irradiance" if self.has_diffuser else "Radiance"
            header = f"Spectral {quantity}\r\r"
        return f"{header}{rows}\r".encode()
