"""The HTTP face of `Lab`. A refused request gets 400 and a failed one 500, each with an `error` to show."""

import secrets
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Body, Depends, FastAPI, Header, HTTPException
from fastapi import Request as HttpRequest
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, StreamingResponse

from ..errors import InputError, LabError
from ..job import Request
from ..version import __version__
from .lab import Json, Lab
from .runner import explain

# An upgraded client must still be able to reach an old daemon to make it safe and end it.
_ANY_VERSION = {"/status", "/stop", "/off", "/shutdown"}
_LONGEST_TEXT = 10_000


def build_api(lab: Lab, token: str) -> FastAPI:
    async def admit(
        request: HttpRequest,
        authorization: Annotated[str, Header()] = "",
        labctl_version: Annotated[str, Header()] = __version__,
    ) -> None:
        if not secrets.compare_digest(authorization.encode(), f"Bearer {token}".encode()):
            raise HTTPException(401, "The token is missing or wrong.")
        if labctl_version != __version__ and request.url.path not in _ANY_VERSION:
            raise InputError(
                f"The daemon is labctl {__version__}, and this client {labctl_version}. "
                "Run `labctl shutdown`, then the command again."
            )

    api = FastAPI(dependencies=[Depends(admit)], openapi_url=None)

    @api.exception_handler(Exception)
    @api.exception_handler(LabError)
    async def report(_: HttpRequest, error: Exception) -> JSONResponse:
        return JSONResponse({"error": str(explain(error))}, 400 if isinstance(error, InputError) else 500)

    @api.exception_handler(RequestValidationError)
    async def refuse(_: HttpRequest, error: RequestValidationError) -> JSONResponse:
        return JSONResponse({"error": "; ".join(f"{e['loc'][-1]}: {e['msg']}" for e in error.errors())}, 400)

    @api.get("/status")
    async def status() -> Json:
        return lab.status()

    @api.post("/check")
    async def check() -> Json:
        return await lab.check()

    @api.post("/jobs")
    async def start(request: Request) -> Json:
        return await lab.start(request)

    @api.get("/events")
    async def events(run: str, after: int = 0) -> StreamingResponse:
        batches = await lab.events(run, after)

        async def messages() -> AsyncIterator[str]:
            async for lines in batches:
                yield "".join(f"id: {line.number}\ndata: {line.json}\n\n" for line in lines) or ":\n\n"

        return StreamingResponse(messages(), media_type="text/event-stream")

    @api.post("/confirm")
    async def confirm(prompt: Annotated[int, Body(embed=True)]) -> Json:
        await lab.desk.confirm(prompt)
        return {}

    @api.post("/answer")
    async def answer(trial: Annotated[int, Body()], rating: Annotated[float, Body(allow_inf_nan=False)]) -> Json:
        await lab.answer(trial, rating)
        return {}

    @api.post("/pause")
    async def pause() -> Json:
        lab.desk.pause()
        return {}

    @api.post("/go-on")
    async def go_on() -> Json:
        await lab.desk.go_on()
        return {}

    @api.post("/amend")
    async def amend(
        trial: Annotated[int, Body()],
        reason: Annotated[str, Body(max_length=_LONGEST_TEXT)],
        repeat: Annotated[bool, Body()],
    ) -> Json:
        await lab.desk.amend(trial, reason, repeat=repeat)
        return {}

    @api.post("/note")
    async def note(text: Annotated[str, Body(embed=True, max_length=_LONGEST_TEXT)]) -> Json:
        await lab.desk.note(text)
        return {}

    @api.post("/stop")
    async def stop() -> Json:
        return await lab.stop()

    @api.post("/off")
    async def off() -> Json:
        return await lab.off()

    @api.post("/shutdown")
    async def shutdown() -> Json:
        lab.leaving = True
        return {}

    return api
