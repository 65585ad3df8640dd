"""Where a driver can reach a simulated device: on loopback, on a pty, or behind a folder."""

import asyncio
import os
import sys
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack, closing, suppress
from pathlib import Path
from typing import Any

from labctl.errors import InputError

from .devices.exporter import export_on_request
from .faults import Faults

_HOST = "127.0.0.1"
_TERMIOS_OUTPUT_SPEED = 5


class Servers:
    """All that serves a bench's devices. Each way of serving takes a device's `faults`, and returns its port."""

    def __init__(self) -> None:
        self._exits = AsyncExitStack()
        self._tasks: set[asyncio.Task[None]] = set()

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def on_socket(self, faults: Faults) -> str:
        """Serve on a TCP port. Unplugging drops the connection, as a USB port vanishes."""

        async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with closing(writer), suppress(asyncio.IncompleteReadError, asyncio.LimitOverrunError, ConnectionError):
                faults.device.opened()
                while not faults.is_unplugged:
                    request = await faults.device.request(reader)
                    await _answer(faults, request, writer.write)

        server = await asyncio.start_server(lambda reader, writer: self._start(serve(reader, writer)), _HOST, 0)
        self._exits.callback(server.close)
        _, port = server.sockets[0].getsockname()
        return f"socket://{_HOST}:{port}"

    async def on_pty(self, faults: Faults) -> str:
        """Serve on a pseudo-terminal. Unplugging leaves it silent, as an RS-232 port is."""
        if sys.platform == "win32":
            raise InputError("Windows has no ptys. Leave out --pty, and use the socket:// ports.")
        import termios
        import tty

        device_end, driver_end = os.openpty()
        tty.setraw(driver_end)
        os.set_blocking(device_end, False)
        loop = asyncio.get_running_loop()
        reader = asyncio.StreamReader()
        required_speed = getattr(termios, f"B{faults.device.baud}", None)

        def on_readable() -> None:
            with suppress(BlockingIOError):
                data = os.read(device_end, 65536)
                speed = termios.tcgetattr(driver_end)[_TERMIOS_OUTPUT_SPEED]
                if required_speed is None or speed == required_speed:
                    reader.feed_data(data)

        async def serve() -> None:
            pipe, _ = await loop.connect_write_pipe(asyncio.Protocol, os.fdopen(os.dup(device_end), "wb", 0))
            self._exits.callback(pipe.abort)
            while True:
                try:
                    request = await faults.device.request(reader)
                    await _answer(faults, request, pipe.write)
                except asyncio.LimitOverrunError as overrun:
                    await reader.read(overrun.consumed)

        loop.add_reader(device_end, on_readable)
        for end in (device_end, driver_end):
            self._exits.callback(os.close, end)
        self._exits.callback(loop.remove_reader, device_end)
        self._start(serve())
        return os.ttyname(driver_end)

    async def on_datagrams(self, faults: Faults) -> str:
        """Serve on a UDP port, which sends no replies."""
        arrived = asyncio.Queue[bytes]()

        class Receiver(asyncio.DatagramProtocol):
            def datagram_received(self, data: bytes, addr: object) -> None:
                arrived.put_nowait(data)

        async def serve() -> None:
            while True:
                request = await arrived.get()
                await _answer(faults, request, write=lambda _: None)

        transport, _ = await asyncio.get_running_loop().create_datagram_endpoint(Receiver, local_addr=(_HOST, 0))
        self._exits.callback(transport.close)
        self._start(serve())
        _, port = transport.get_extra_info("sockname")
        return f"{_HOST}:{port}"

    def in_folder(self, faults: Faults, folder: Path, suffix: str, again_after_s: float) -> str:
        """Serve as a program that exports into this folder, which is emptied first."""
        folder.mkdir(parents=True, exist_ok=True)
        for old in folder.iterdir():
            old.unlink()
        self._start(export_on_request(faults.device, faults, folder, suffix, again_after_s))
        return str(folder.resolve())

    async def close(self) -> None:
        await self._exits.aclose()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


async def _answer(faults: Faults, request: bytes, write: Callable[[bytes], object]) -> None:
    async for piece in faults.answer(faults.device, request):
        write(piece)
