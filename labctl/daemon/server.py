"""The daemon's life: take the study's lock, listen on a loopback port, and leave with the lamps dark."""

import asyncio
import logging
import secrets
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from types import FrameType

import uvicorn
from filelock import BaseFileLock, FileLock, Timeout

from ..errors import InputError
from ..messages.replies import Darkened
from ..study.daemon_address import Address
from ..study.paths import PRIVATE_FOLDER
from .api import build_api
from .lab import Lab
from .mqtt import Bridge
from .watchdog import Watchdog

_TICK_S = 0.1
_LOCK_WAIT_S = 5  # for a daemon that is on its way out


class _DaemonServer(uvicorn.Server):
    def __init__(self, lab: Lab, token: str) -> None:
        api = build_api(lab, token)
        super().__init__(uvicorn.Config(api, log_level="warning", lifespan="off", timeout_graceful_shutdown=3))
        self._lab = lab

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Ask the lab to leave. However often a signal comes, the job ends dark before the server does."""
        self._lab.leaving = True


def serve(study: Path, idle_limit_s: float = float("inf"), port: int = 0) -> None:
    """Be the daemon of a study, until told to leave or idle for `idle_limit_s`."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    try:
        with _study_lock(study):
            asyncio.run(_serve(study, idle_limit_s, port))
    except Timeout:
        raise InputError(f"A daemon already serves {study}. `labctl shutdown` ends it.") from None


def darken_alone(study: Path) -> Darkened:
    """Do `off` in the caller's own process. It needs no port, log or lock, and so works in a read-only folder."""
    return asyncio.run(Lab(study).off())


def _study_lock(study: Path) -> BaseFileLock:
    (study / PRIVATE_FOLDER).mkdir(exist_ok=True)
    return FileLock(study / PRIVATE_FOLDER / "daemon.lock", timeout=_LOCK_WAIT_S)


async def _serve(study: Path, idle_limit_s: float, port: int) -> None:
    """Serve HTTP and MQTT. At the end, the job stops and its lamps go dark before either does."""
    lab = Lab(study)
    token = secrets.token_urlsafe()
    server = _DaemonServer(lab, token)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, server.handle_exit)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"Port {port} cannot be served: {error}. Give another --port, or none.") from error
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
        lab.address = Address(listener.getsockname()[1], token)
        address_file = lab.address.publish(study)
        watchdog = Watchdog(study)
        lab.before_real_light = watchdog.start
        serving = asyncio.create_task(server.serve([listener]))
        bridge = Bridge(lab)
        try:
            await lab.recover()
            await _wait_until_unwanted(lab, bridge, server, serving, idle_limit_s)
        finally:
            await lab.leave()
            await bridge.close()
            await lab.close()
            watchdog.close()
            with suppress(OSError):  # on Windows, a client may be reading it
                address_file.unlink()
            server.should_exit = True
            await serving


async def _wait_until_unwanted(
    lab: Lab, bridge: Bridge, server: _DaemonServer, serving: asyncio.Task[None], idle_limit_s: float
) -> None:
    """Return once the daemon is told to leave, loses its server or its study, or has been idle for too long."""
    requests_seen = 0
    last_wanted_s = time.monotonic()
    while not lab.leaving and not serving.done():
        if time.monotonic() - last_wanted_s >= idle_limit_s:
            return
        await asyncio.sleep(_TICK_S)
        if not (lab.study / PRIVATE_FOLDER).exists():  # it was moved or deleted, so no client can reach us
            return
        http = server.server_state
        if lab.busy or bridge.is_sending or http.tasks or http.total_requests != requests_seen:
            requests_seen = http.total_requests
            last_wanted_s = time.monotonic()
