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
_PATHS_WITHOUT_TOKEN = {"/docs", "/openapi.json"}  # they say nothing of the study
# An upgraded client must still be able to reach an old daemon to make it safe and end it.
_PATHS_FOR_ANY_VERSION = {"/status", "/stop", "/off", "/shutdown"}


class Guard:
    """Middleware that refuses strangers, bodies that are too large, and clients of another version."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if refusal := self._refusal(scope["path"], Headers(scope=scope)):
            status, error = refusal
            challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
            response = JSONResponse({"error": error}, status, challenge)
            await response(scope, receive, send)
            return
        received_bytes = 0

        async def receive_within_limit() -> Message:
            """Count the body as it comes, since one that is sent in chunks gives no length beforehand."""
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            if received_bytes > LIMIT_BYTES:
                raise HTTPException(413, TOO_LARGE)
            return message

        await self._app(scope, receive_within_limit, send)

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        """Give the status and the message with which to refuse a request, or None to let it in."""
        host = headers.get("host", "")
        if not _OUR_HOST.fullmatch(host):
            return 403, "The Host is not this computer. Use the address that `labctl api` prints."
        our_origin = f"http://{host}"
        if headers.get("origin", our_origin) != our_origin:
            return 403, "Web pages from elsewhere may not use the daemon. Feed a dashboard by MQTT."
        if path not in _PATHS_WITHOUT_TOKEN and not has_token(headers.get("authorization", ""), self._token):
            return 401, f"{NO_TOKEN} Send `Authorization: Bearer TOKEN`, with the token that `labctl api` prints."
        if int(headers.get("content-length", 0)) > LIMIT_BYTES:
            return 413, TOO_LARGE
        client_version = headers.get("labctl-version", __version__)
        if client_version != __version__ and path not in _PATHS_FOR_ANY_VERSION:
            return 400, (
                f"The daemon is labctl {__version__}, and this client {client_version}. "
                "Run `labctl shutdown`, then the command again."
            )
        return None
