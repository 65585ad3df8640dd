"""The daemon's life: take the study's lock, listen on a free loopback port, and leave with the lamps dark."""

import asyncio
import logging
import secrets
import signal
import socket
import sys
import time
from pathlib import Path
from types import FrameType

import uvicorn
from filelock import FileLock, Timeout

from ..address import PRIVATE_FOLDER, Address
from ..errors import InputError
from .api import build_api
from .lab import Lab

_TICK_S = 0.1
_LOCK_WAIT_S = 5  # for a daemon that is on its way out


class _Server(uvicorn.Server):
    def __init__(self, lab: Lab, token: str) -> None:
        api = build_api(lab, token)
        super().__init__(uvicorn.Config(api, log_level="warning", lifespan="off", timeout_graceful_shutdown=3))
        self._lab = lab

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """However often a signal comes, the job ends dark before the server does."""
        self._lab.leaving = True


def serve(study: Path, idle_limit_s: float = float("inf")) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    (study / PRIVATE_FOLDER).mkdir(exist_ok=True)
    try:
        with FileLock(study / PRIVATE_FOLDER / "daemon.lock", timeout=_LOCK_WAIT_S):
            asyncio.run(_serve(study, idle_limit_s))
    except Timeout:
        raise InputError(f"A daemon already serves {study}. `labctl shutdown` ends it.") from None


async def _serve(study: Path, idle_limit_s: float) -> None:
    lab, token = Lab(study), secrets.token_urlsafe()
    server = _Server(lab, token)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, server.handle_exit)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
        address_file = Address(listener.getsockname()[1], token).publish(study)
        serving = asyncio.create_task(server.serve([listener]))
        try:
            await _until_unwanted(lab, server, serving, idle_limit_s)
        finally:
            await lab.close()
            address_file.unlink(missing_ok=True)
            server.should_exit = True
            await serving


async def _until_unwanted(lab: Lab, server: _Server, serving: asyncio.Task[None], idle_limit_s: float) -> None:
    requests, wanted_at_s = 0, time.monotonic()
    while not (lab.leaving or serving.done()) and time.monotonic() - wanted_at_s < idle_limit_s:
        await asyncio.sleep(_TICK_S)
        if lab.busy or server.server_state.tasks or server.server_state.total_requests != requests:
            requests, wanted_at_s = server.server_state.total_requests, time.monotonic()
