"""What both servers share: the token's check, and an `error` to show with each refusal or failure."""

import secrets
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import FastAPI, Header, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from ..errors import BusyError, InputError, LabError
from .runner import explain

NO_TOKEN = "The token is missing or wrong."


def has_token(authorization: str, token: str) -> bool:
    scheme, _, given = authorization.partition(" ")
    return scheme.casefold() == "bearer" and secrets.compare_digest(given.encode(), token.encode())


def bearer(token: str) -> Callable[..., Awaitable[None]]:
    async def admit(authorization: Annotated[str, Header()] = "") -> None:
        if not has_token(authorization, token):
            raise HTTPException(401, NO_TOKEN)

    return admit


def new_api() -> FastAPI:
    api = FastAPI(openapi_url=None)

    @api.exception_handler(Exception)
    @api.exception_handler(LabError)
    async def report(_: Request, error: Exception) -> JSONResponse:
        status = 400 if isinstance(error, InputError) else 409 if isinstance(error, BusyError) else 500
        return JSONResponse({"error": str(explain(error))}, status)

    @api.exception_handler(HTTPException)
    async def turn_away(_: Request, error: HTTPException) -> JSONResponse:
        advice = ". Commands are POST, but for status and events. See /docs." * (error.status_code in (404, 405))
        return JSONResponse({"error": error.detail + advice}, error.status_code, error.headers)

    @api.exception_handler(RequestValidationError)
    async def refuse(_: Request, error: RequestValidationError) -> JSONResponse:
        return JSONResponse({"error": "; ".join(f"{e['loc'][-1]}: {e['msg']}" for e in error.errors())}, 400)

    return api
