"""A vendor's program that exports into a folder whenever labctl asks. The layouts are generic, and no vendor's."""

import asyncio
import itertools
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from pathlib import Path

from labctl.spectrum import Floats

from ..faults import Faults
from . import Device, Expose

_REQUEST_FILE = ".labctl-request"
_POLL_S = 0.002
_FILES_KEPT = 5


class SpectrumExporter(Device):
    """A meter's program, which exports CSV with Chinese headings, and nothing if the light is out of range."""

    def __init__(self, expose: Expose, units_per_si: float) -> None:
        self._expose = expose
        self._units_per_si = units_per_si

    async def respond(self, request: bytes) -> AsyncIterator[bytes]:
        reading = await self._expose()
        if isinstance(reading, str):
            return
        rows = "".join(f"{nm},{value:.5e}\r\n" for nm, value in enumerate(reading * self._units_per_si, start=380))
        yield f"SIMULATED by labctl\r\n波长,光谱\r\n{rows}".encode("gb18030")


class QtxExporter(Device):
    """A spectrophotometer's program, which exports QTX in both specular modes."""

    def __init__(self, reflect: Callable[[str], Floats]) -> None:
        self._reflect = reflect

    async def respond(self, request: bytes) -> AsyncIterator[bytes]:
        yield (self._section(0, "SCI") + self._section(1, "SCE")).encode()

    def _section(self, number: int, mode: str) -> str:
        percent = ",".join(f"{100 * value:.3f}" for value in self._reflect(mode))
        return (
            f"[STANDARD_DATA {number}]\nSTD_NAME=SIMULATED\n"
            "STD_REFLPOINTS=40,\nSTD_REFLINTERVAL=10,\nSTD_REFLLOW=360,\n"
            f"STD_VIEWING=%R LAV {mode} d/8 UV Inc\nSTD_R={percent},\n"
        )


async def export_on_request(device: Device, faults: Faults, folder: Path, suffix: str, again_after_s: float) -> None:
    """Write an export whenever the request file changes, and delete all but the latest few.

    With `again_after_s`, act as a program that runs on: its first export is the last one's, from before the request.
    """
    file_numbers = itertools.count()
    kept_files: deque[Path] = deque()

    def write(content: bytes) -> None:
        file = folder / f"simulated-{next(file_numbers)}{suffix}"
        kept_files.append(file)
        file.write_bytes(content)
        if len(kept_files) > _FILES_KEPT:
            with suppress(OSError):
                kept_files.popleft().unlink()

    last_request = b""
    last_export = b"380,0\r\n"
    while True:
        await asyncio.sleep(_POLL_S)
        with suppress(OSError):
            request = (folder / _REQUEST_FILE).read_bytes()
            if not request or request == last_request:
                continue
            last_request = request
            if again_after_s:
                write(last_export)
                await asyncio.sleep(again_after_s)
            async for export in faults.answer(device, request):
                last_export = export
                write(export)
