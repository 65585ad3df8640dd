"""The response pad's server. It has a port and a token of its own, and reaches only one session's responses."""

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
from .web import new_api, token_check

LOOPBACK = "127.0.0.1"
NETWORK = "network"
TrialQuery = Annotated[int, Query(ge=0, le=10**9)]
StepsQuery = Annotated[str, Query(pattern=r"^(0|-?1)(,(0|-?1))?$")]
_HEARTBEAT_S = 1
_LOST_AFTER_S = 3 * _HEARTBEAT_S
_MOST_CONNECTIONS = 32
_FIRST_REQUEST_WITHIN_S = 5
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; connect-src 'self'; script-src 'unsafe-inline'; "
    "img-src blob:; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Pairing:
    """A pad's address and token.

    It is saved for each run, so that a pad finds a resumed session again, and the last observer's phone cannot answer.
    """

    host: str
    port: int
    token: str

    @staticmethod
    def file(run: Path) -> Path:
        return user_file("pad", str(run))

    @classmethod
    def load(cls, run: Path) -> Self | None:
        """Read a run's saved pairing, if it has one."""
        try:
            return cls(**json.loads(cls.file(run).read_bytes()))
        except (FileNotFoundError, ValueError):  # a power cut may have left it empty
            return None

    def save(self, run: Path) -> None:
        self.file(run).touch(mode=0o600)
        self.file(run).write_text(json.dumps(asdict(self)), encoding="ascii")

    @property
    def url(self) -> str:
        return f"http://{self.host}:{self.port}/#{self.token}"  # a browser sends no fragment to anyone


def resolve_host(host: str) -> str:
    """Turn "network" into this computer's address on it. Refuse any other host that is not one IPv4 address."""
    advice = "Give this computer's own address on the pad's network, like `labctl pad --host 192.168.1.20`."
    if host == NETWORK:
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            try:
                probe.connect(("192.0.2.1", 9))  # sends nothing: it only asks which of our addresses leads out
            except OSError as error:
                raise InputError(f"This computer has no route to a network. {advice}") from error
            return str(probe.getsockname()[0])
    if not _is_one_address(host):
        raise InputError(f"The pad cannot be served at {host!r}. {advice}")
    return host


def _is_one_address(host: str) -> bool:
    try:
        return not ipaddress.IPv4Address(host).is_unspecified  # 0.0.0.0 would serve every network
    except ValueError:
        return False


class _PadServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave signals to the daemon's own server."""
        yield


class _PadConnection(H11Protocol):
    """A connection that closes if it asks for nothing.

    uvicorn would keep it, and a few dozen would lock the pad out.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.loop.call_later(_FIRST_REQUEST_WITHIN_S, self._close_if_unused)

    def _close_if_unused(self) -> None:
        if not self.cycle:
            self.transport.close()


async def _refuse_if_late(responses: Responses, trial: int, opened_s: float, entry: str) -> None:
    if responses.is_for_earlier_window(trial, opened_s):
        reason = "that was for an earlier showing"
        await responses.reject(trial, entry, reason, "pad")
        raise InputError(f"Not counted: {reason}.")


class Pad:
    """The server of one session's pad. It listens from the moment that it is made."""

    def __init__(self, responses: Responses, simulated: bool, host: str, port: int = 0, token: str = "") -> None:
        try:
            self._listener = socket.create_server((host, port))
        except OSError as error:
            raise InputError(f"The pad cannot be served at {host}: {error}. Give another --host or --port.") from error
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        bound_port = self._listener.getsockname()[1]
        self.pairing = Pairing(host, bound_port, token or secrets.token_urlsafe(16))
        self._heard_at_s = -float("inf")
        config = uvicorn.Config(
            self._build_api(responses, simulated),
            http=_PadConnection,
            log_config=None,
            lifespan="off",
            limit_concurrency=_MOST_CONNECTIONS,
            timeout_graceful_shutdown=3 * _HEARTBEAT_S,
        )
        self._server = _PadServer(config)
        self._serving = asyncio.create_task(self._server.serve([self._listener]))

    @property
    def is_connected(self) -> bool:
        return perf_counter() - self._heard_at_s < _LOST_AFTER_S

    def _build_api(self, responses: Responses, simulated: bool) -> FastAPI:
        """Make the pad's routes. None takes a body, so none is ever read from a stranger."""
        api = new_api()
        needs_token = [Depends(token_check(self.pairing.token))]
        html = files(__package__).joinpath("pad.html").read_text(encoding="utf-8")

        @api.get("/")
        async def page() -> HTMLResponse:
            return HTMLResponse(html, headers=_PAGE_HEADERS)

        @api.get("/sight", dependencies=needs_token)
        async def pad_state(seen: int = -1, shows: str = "") -> Json:
            self._heard_at_s = perf_counter()
            responses.pad_display.note_in_view(shows)
            state = await responses.pad_state(seen, _HEARTBEAT_S)
            return state | {"simulated": simulated}

        @api.post("/answer", dependencies=needs_token)
        async def answer(
            trial: TrialQuery, rating: Annotated[float, Query(allow_inf_nan=False)], confirmed: bool, opened_s: float
        ) -> Json:
            """Take a rating, unless it was given in an earlier window of the trial."""
            await _refuse_if_late(responses, trial, opened_s, f"{rating:g}")
            await responses.answer(trial, rating, "pad" if confirmed else "pad (unconfirmed)")
            return {}

        @api.post("/adjust", dependencies=needs_token)
        async def adjust(trial: TrialQuery, steps: StepsQuery, opened_s: float) -> Json:
            """Take a step, or accept the light. The reply is the same wherever in its range the light is."""
            await _refuse_if_late(responses, trial, opened_s, f"steps {steps}")
            await responses.adjust(trial, [int(step) for step in steps.split(",")], "pad")
            return {}

        @api.get("/photograph", dependencies=needs_token)
        async def photograph(stimulus: str, index: int) -> Response:
            return Response(responses.pad_display.photograph(stimulus, index), media_type="image/jpeg")

        @api.post("/drawn/{stimulus}", dependencies=needs_token)
        async def drawn(stimulus: str, display: Annotated[Display, Query()]) -> Json:
            if not responses.is_closed:
                await responses.pad_display.note_drawn(stimulus, display)
            return {}

        @api.post("/stray", dependencies=needs_token)
        async def stray(trial: TrialQuery = 0) -> Json:
            await responses.reject(trial, "touch", "it began outside a rating window", "pad")
            return {}

        return api

    async def close(self) -> None:
        self._server.should_exit = True
        await self._serving
        self._listener.close()
