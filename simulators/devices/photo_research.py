"""A PR-655 or PR-670, as its manual and others' drivers describe it."""

from asyncio import IncompleteReadError, StreamReader
from collections.abc import AsyncIterator

from labctl.instruments import SIMULATED_MARK

from . import Device, Expose

_LOWEST_RADIANCE = 2e-5
_FOOT_LAMBERTS = 0.2919
"""For each cd/m2. Whether SU0 scales the spectrum is not known, and a driver must not count on it either way."""


class SimulatedPhotoResearch(Device):
    baud = 9600

    def __init__(self, expose: Expose, model: str, is_slow: bool) -> None:
        """One that `is_slow` loses a command whose characters come all at once."""
        self._expose, self._model, self._is_slow = expose, model, is_slow
        self.power_cycle()

    def power_cycle(self) -> None:
        self._is_remote, self._is_metric, self._typed, self._unread = False, False, b"", b""

    async def request(self, reader: StreamReader) -> bytes:
        while not (self._typed.endswith((b"\r", b"PHOTO", b"Q"))):
            if not self._unread:
                if not (chunk := await reader.read(4096)):
                    raise IncompleteReadError(b"", None)
                is_burst = chunk == b"PHOTO" or (len(chunk) > 2 and chunk.endswith(b"\r") and chunk[:1].isalpha())
                self._unread = chunk[:1] if self._is_slow and is_burst else chunk
            self._typed, self._unread = self._typed[-100:] + self._unread[:1], self._unread[1:]
        command, self._typed = self._typed, b""
        return command

    async def respond(self, request: bytes) -> AsyncIterator[bytes]:
        if request.endswith(b"Q"):
            self._is_remote = False
        elif request.endswith(b"PHOTO") and not self._is_remote:
            self._is_remote = True
            yield b" REMOTE MODE"
        elif self._is_remote and request.endswith(b"\r"):
            yield f"{await self._answer(request.decode('latin-1').strip())}\r\n".encode()

    async def _answer(self, command: str) -> str:
        self._is_metric = {"SU0": False, "SU1": True}.get(command, self._is_metric)
        if command in ("D110", "D111"):
            return f"00000,{self._model if command == 'D111' else f'65500001 {SIMULATED_MARK}'}"
        if command[:2] in ("SU", "SE", "SN", "SS", "SK") and command[2:].isdecimal():
            return "-1010" if command[:2] == "SE" and 0 < int(command[2:]) < 3 else "0000"
        if command != "M5":
            return "-1000"
        reading = await self._expose()
        if isinstance(reading, str) or reading.sum() < _LOWEST_RADIANCE:
            return "-0002" if isinstance(reading, str) and reading == "saturation" else "-0008"
        step_nm, values = 4 if self._model == "PR-655" else 2, reading * (1 if self._is_metric else _FOOT_LAMBERTS)
        lines = [f"00000,0,{380 + values.argmax():.3e},{values.sum():.3e},0.000e+000"]
        return "\r\n".join([*lines, *(f"{380 + at},{values[at]: .3e}" for at in range(0, 401, step_nm))])
