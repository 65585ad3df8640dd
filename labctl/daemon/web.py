"""What both servers share: the token's check, and an `error` to show with each refusal or failure."""

import secrets
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import FastAPI, Header, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from ..errors import BusyError, InputError, LabError
from .failures import explain

NO_TOKEN = "The token is missing or wrong."


def has_token(authorization: str, token: str) -> bool:
    """Say whether an Authorization header bears the token, in a time that tells nothing about it."""
    scheme, _, given = authorization.partition(" ")
    return scheme.casefold() == "bearer" and secrets.compare_digest(given.encode(), token.encode())


def token_check(token: str) -> Callable[..., Awaitable[None]]:
    """Make a FastAPI dependency that refuses a request without this bearer token."""

    async def admit(authorization: Annotated[str, Header()] = "") -> None:
        if not has_token(authorization, token):
            raise HTTPException(401, NO_TOKEN)

    return admit


def new_api() -> FastAPI:
    """Make an application with no routes, which answers every refusal and failure with an `error`."""
    api = FastAPI(openapi_url=None)
    api.exception_handler(Exception)(_report_error)
    api.exception_handler(LabError)(_report_error)  # by itself too, or the server would log it as a crash
    api.exception_handler(HTTPException)(_report_http_error)
    api.exception_handler(RequestValidationError)(_report_invalid_parameters)
    return api


async def _report_error(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, InputError):
        status = 400
    elif isinstance(error, BusyError):
        status = 409
    else:
        status = 500
    return JSONResponse({"error": str(explain(error))}, status)


async def _report_http_error(_: Request, error: HTTPException) -> JSONResponse:
    message = error.detail
    if error.status_code in (404, 405):
        message += ". Commands are POST, but for status and events. See /docs."
    return JSONResponse({"error": message}, error.status_code, error.headers)


async def _report_invalid_parameters(_: Request, error: RequestValidationError) -> JSONResponse:
    problems = []
    for problem in error.errors():
        name = str(problem["loc"][-1]).lower()  # a header's name has no case
        problems.append(f"{name}: {problem['msg']}")
    return JSONResponse({"error": "; ".join(problems)}, 400)
