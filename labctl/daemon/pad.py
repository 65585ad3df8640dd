"""The response pad's server. It has a port and a token of its own, and reaches nothing but one session's booth."""

import asyncio
import ipaddress
import json
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path
from time import perf_counter
from typing import Annotated, Self

import uvicorn
from fastapi import Depends, FastAPI, Query
from fastapi.responses import HTMLResponse, Response
from uvicorn.protocols.http.h11_impl import H11Protocol

from ..errors import InputError
from ..job.responses import Responses
from ..messages.replies import Json
from ..records.events import Display
from ..study.daemon_address import user_file
from .web import bearer, new_api

LOOPBACK = "127.0.0.1"
NETWORK = "network"
Trial = Annotated[int, Query(ge=0, le=10**9)]
_HEARTBEAT_S = 1
_MOST_CONNECTIONS = 32
_FIRST_REQUEST_WITHIN_S = 5
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; connect-src 'self'; script-src 'unsafe-inline'; "
    "img-src blob:; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Pairing:
    """Kept for each run, so that a pad finds a resumed session again, and the last observer's phone cannot answer."""

    host: str
    port: int
    token: str

    @staticmethod
    def file(run: Path) -> Path:
        return user_file("pad", str(run))

    @classmethod
    def of(cls, run: Path) -> Self | None:
        try:
            return cls(**json.loads(cls.file(run).read_bytes()))
        except (FileNotFoundError, ValueError):  # a power cut may have left it empty
            return None

    def keep(self, run: Path) -> None:
        self.file(run).touch(mode=0o600)
        self.file(run).write_text(json.dumps(asdict(self)), encoding="ascii")

    @property
    def url(self) -> str:
        return f"http://{self.host}:{self.port}/#{self.token}"  # a browser sends no fragment to anyone


def resolve_host(host: str) -> str:
    advice = "Give this computer's own address on the pad's network, like `labctl pad --host 192.168.1.20`."
    if host == NETWORK:
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            try:
                probe.connect(("192.0.2.1", 9))  # sends nothing: it only asks which of our addresses leads out
            except OSError as error:
                raise InputError(f"This computer has no route to a network. {advice}") from error
            return str(probe.getsockname()[0])
    try:
        if not ipaddress.IPv4Address(host).is_unspecified:
            return host
    except ValueError:
        pass
    raise InputError(f"The pad cannot be served at {host!r}. {advice}")


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """They are the daemon's own server's to handle."""
        yield


class _Connection(H11Protocol):
    """Closes a connection that asks for nothing. uvicorn would keep it, and a few dozen would lock the pad out."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.loop.call_later(_FIRST_REQUEST_WITHIN_S, self._close_if_unused)

    def _close_if_unused(self) -> None:
        if not self.cycle:
            self.transport.close()


class Pad:
    def __init__(self, responses: Responses, simulated: bool, host: str, port: int = 0, token: str = "") -> None:
        try:
            self._listener = socket.create_server((host, port))
        except OSError as error:
            raise InputError(f"The pad cannot be served at {host}: {error}. Give another --host or --port.") from error
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.pairing = Pairing(host, self._listener.getsockname()[1], token or secrets.token_urlsafe(16))
        self._heard_at_s = -float("inf")
        api = self._build(responses, simulated)
        self._server = _Server(
            uvicorn.Config(
                api,
                http=_Connection,
                log_config=None,
                lifespan="off",
                limit_concurrency=_MOST_CONNECTIONS,
                timeout_graceful_shutdown=3 * _HEARTBEAT_S,
            )
        )
        self._serving = asyncio.create_task(self._server.serve([self._listener]))

    @property
    def is_connected(self) -> bool:
        return perf_counter() - self._heard_at_s < 3 * _HEARTBEAT_S

    def _build(self, responses: Responses, simulated: bool) -> FastAPI:
        """No route takes a body, so none is ever read from a stranger."""
        api, paired = new_api(), [Depends(bearer(self.pairing.token))]
        html = files(__package__).joinpath("pad.html").read_text(encoding="utf-8")

        @api.get("/")
        async def page() -> HTMLResponse:
            return HTMLResponse(html, headers=_PAGE_HEADERS)

        @api.get("/sight", dependencies=paired)
        async def pad_state(seen: int = -1, shows: str = "") -> Json:
            self._heard_at_s = perf_counter()
            responses.pad_display.note_in_view(shows)
            return await responses.pad_state(seen, _HEARTBEAT_S) | {"simulated": simulated}

        @api.post("/answer", dependencies=paired)
        async def answer(
            trial: Trial, rating: Annotated[float, Query(allow_inf_nan=False)], confirmed: bool, opened_s: float
        ) -> Json:
            if responses.is_of_another_showing(trial, opened_s):
                raise InputError("Not counted: that was for an earlier showing.")
            await responses.answer(trial, rating, "pad" if confirmed else "pad (unconfirmed)")
            return {}

        @api.get("/photograph", dependencies=paired)
        async def photograph(stimulus: str, index: int) -> Response:
            return Response(responses.pad_display.photograph(stimulus, index), media_type="image/jpeg")

        @api.post("/drawn/{stimulus}", dependencies=paired)
        async def drawn(stimulus: str, display: Annotated[Display, Query()]) -> Json:
            if not responses.is_closed:
                await responses.pad_display.note_drawn(stimulus, display)
            return {}

        @api.post("/stray", dependencies=paired)
        async def stray(trial: Trial = 0) -> Json:
            await responses.reject(trial, "touch", "it began outside a rating window", "pad")
            return {}

        return api

    async def close(self) -> None:
        self._server.should_exit = True
        await self._serving
        self._listener.close()
