"""Who may reach the API. Each refusal comes before any of the body is read."""

import re

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..version import __version__
from .commands import LIMIT_BYTES, TOO_LARGE
from .web import NO_TOKEN, has_token

_OUR_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?", re.IGNORECASE)  # any port, which may be a tunnel's
_OPEN = {"/docs", "/openapi.json"}  # they say nothing of the study
# An upgraded client must still be able to reach an old daemon to make it safe and end it.
_ANY_VERSION = {"/status", "/stop", "/off", "/shutdown"}


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if refusal := self._refusal(scope["path"], Headers(scope=scope)):
            status, error = refusal
            challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
            return await JSONResponse({"error": error}, status, challenge)(scope, receive, send)
        received = 0

        async def counted() -> Message:
            """A body sent in chunks gives no length beforehand."""
            nonlocal received
            received += len((message := await receive()).get("body", b""))
            if received > LIMIT_BYTES:
                raise HTTPException(413, TOO_LARGE)
            return message

        return await self._app(scope, counted, send)

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        if not _OUR_HOST.fullmatch(host := headers.get("host", "")):
            return 403, "The Host is not this computer. Use the address that `labctl api` prints."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "Web pages from elsewhere may not use the daemon. Feed a dashboard by MQTT."
        if path not in _OPEN and not has_token(headers.get("authorization", ""), self._token):
            return 401, f"{NO_TOKEN} Send `Authorization: Bearer TOKEN`, with the token that `labctl api` prints."
        if int(headers.get("content-length", 0)) > LIMIT_BYTES:
            return 413, TOO_LARGE
        if (version := headers.get("labctl-version", __version__)) != __version__ and path not in _ANY_VERSION:
            return 400, (
                f"The daemon is labctl {__version__}, and this client {version}. "
                "Run `labctl shutdown`, then the command again."
            )
        return None
