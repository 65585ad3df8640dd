"""A PR-655 or PR-670, as its manual and others' drivers describe it."""

from asyncio import IncompleteReadError, StreamReader
from collections.abc import AsyncIterator

from labctl.instruments import SIMULATED_MARK

from . import Device, Expose

_LOWEST_RADIANCE = 2e-5
_FOOT_LAMBERTS = 0.2919
"""For each cd/m2. Whether SU0 scales the spectrum is not known, and a driver must not count on it either way."""
_SHORTEST_EXPOSURE_MS = 3
_INPUT_BUFFER_BYTES = 100

_OK = "0000"
_OVERLOAD = "-0002"
_TOO_DARK = "-0008"
_UNKNOWN_COMMAND = "-1000"
_BAD_EXPOSURE = "-1010"


def _is_whole_command(chunk: bytes) -> bool:
    return chunk == b"PHOTO" or (len(chunk) > 2 and chunk.endswith(b"\r") and chunk[:1].isalpha())


class SimulatedPhotoResearch(Device):
    """A meter that takes commands only in remote mode, which PHOTO begins and Q ends."""

    baud = 9600

    def __init__(self, expose: Expose, model: str, is_slow: bool) -> None:
        """Make a meter. One that `is_slow` loses a command whose characters come all at once."""
        self._expose = expose
        self._model = model
        self._is_slow = is_slow
        self._is_remote = False
        self._is_metric = False
        self._typed = b""
        self._unread = b""

    def power_cycle(self) -> None:
        self._is_remote = False
        self._is_metric = False
        self._typed = b""
        self._unread = b""

    async def request(self, reader: StreamReader) -> bytes:
        """Take one character at a time until a command is complete. PHOTO and Q need no carriage return."""
        while not self._typed.endswith((b"\r", b"PHOTO", b"Q")):
            if not self._unread:
                self._unread = await self._read_chunk(reader)
            self._typed = self._typed[-_INPUT_BUFFER_BYTES:] + self._unread[:1]
            self._unread = self._unread[1:]
        command = self._typed
        self._typed = b""
        return command

    async def _read_chunk(self, reader: StreamReader) -> bytes:
        chunk = await reader.read(4096)
        if not chunk:
            raise IncompleteReadError(b"", None)
        if self._is_slow and _is_whole_command(chunk):
            return chunk[:1]
        return chunk

    async def respond(self, request: bytes) -> AsyncIterator[bytes]:
        if request.endswith(b"Q"):
            self._is_remote = False
        elif request.endswith(b"PHOTO") and not self._is_remote:
            self._is_remote = True
            yield b" REMOTE MODE"
        elif self._is_remote and request.endswith(b"\r"):
            answer = await self._answer(request.decode("latin-1").strip())
            yield f"{answer}\r\n".encode()

    async def _answer(self, command: str) -> str:
        if command == "D110":
            return f"00000,65500001 {SIMULATED_MARK}"
        if command == "D111":
            return f"00000,{self._model}"
        if command == "M5":
            return await self._measure()
        if command[:2] in ("SU", "SE", "SN", "SS", "SK") and command[2:].isdecimal():
            return self._set(command)
        return _UNKNOWN_COMMAND

    def _set(self, command: str) -> str:
        if command in ("SU0", "SU1"):
            self._is_metric = command == "SU1"
        if command.startswith("SE") and 0 < int(command[2:]) < _SHORTEST_EXPOSURE_MS:
            return _BAD_EXPOSURE
        return _OK

    async def _measure(self) -> str:
        """Take a reading, and write report 5: a heading, and then a line for each wavelength."""
        reading = await self._expose()
        if isinstance(reading, str):
            return _OVERLOAD if reading == "saturation" else _TOO_DARK
        if reading.sum() < _LOWEST_RADIANCE:
            return _TOO_DARK
        values = reading if self._is_metric else reading * _FOOT_LAMBERTS
        step_nm = 4 if self._model == "PR-655" else 2
        heading = f"00000,0,{380 + values.argmax():.3e},{values.sum():.3e},0.000e+000"
        rows = [f"{nm},{values[nm - 380]: .3e}" for nm in range(380, 781, step_nm)]
        return "\r\n".join([heading, *rows])
