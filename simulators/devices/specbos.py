"""A JETI specbos 1211 or, with old firmware that prints no header, a 1201. The header's wording is made up."""

import re
from asyncio import StreamReader
from collections.abc import AsyncIterator

import numpy as np

from labctl.instruments import SIMULATED_MARK
from labctl.spectrum import GRID_NM, Floats

from . import Device, Expose

_ACK, _BEL, _NAK = b"\x06", b"\x07", b"\x15"
_LASER = 0.01 * np.exp(-(((GRID_NM - 650) / 2) ** 2))
_SETTINGS = re.compile(r"\*(CONF:(?:EXPO|TINT|AVER|FUNC|WRAN|FORM)|CONTR:LASER) ([0-9 ]+)")


class SimulatedSpecbos(Device):
    def __init__(self, expose: Expose, model: str, baud: int, has_diffuser: bool) -> None:
        self._expose, self._model, self.baud, self.has_diffuser = expose, model, baud, has_diffuser
        self.power_cycle()

    def power_cycle(self) -> None:
        self.settings = {"CONF:WRAN": "380 780 5", "CONTR:LASER": "1", "CONF:FUNC": "1"}
        self._reading: Floats | None = None
        self._error = 0

    async def request(self, reader: StreamReader) -> bytes:
        """A line feed is no terminator, and spoils the next command."""
        return (await reader.readuntil(b"\r"))[:-1].replace(b"\x1b", b"")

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
            yield self._refuse(138) if self._reading is None else self._table(self._reading)
        else:
            yield self._refuse(4)

    def _refuse(self, error: int) -> bytes:
        self._error = error
        return _NAK

    async def _measure(self) -> bytes:
        self._reading = None
        if isinstance(reading := await self._expose(), str):
            return self._refuse(120 if reading == "saturation" else 121)
        if self.settings["CONF:FUNC"] == "6":
            self._reading = reading + _LASER * (self.settings["CONTR:LASER"] != "0")
        return b"\x05" + _BEL

    def _table(self, reading: Floats) -> bytes:
        first_nm, last_nm, step_nm = map(int, self.settings["CONF:WRAN"].split())
        rows = "".join(f"{nm}\t{reading[nm - 380]:.4e}\r" for nm in range(first_nm, last_nm + 1, step_nm))
        header = f"Spectral {'Irradiance' if self.has_diffuser else 'Radiance'}\r\r" * (self._model == "1211")
        return f"{header}{rows}\r".encode()
