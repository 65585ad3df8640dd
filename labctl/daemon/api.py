"""The HTTP face: a route for each command, the events, and the page that describes them."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import FastAPI, Header, Query, Request
from fastapi.responses import HTMLResponse, JSONResponse, StreamingResponse

from ..errors import InputError
from ..messages.replies import Json
from .commands import COMMANDS, Command, parse
from .guard import Guard
from .lab import Lab
from .web import new_api

EventNumber = Annotated[int, Query(ge=0, le=2**62)]


def build_api(lab: Lab, token: str) -> FastAPI:
    api = new_api()
    api.add_middleware(Guard, token=token)
    for name, command in COMMANDS.items():
        api.add_route(f"/{name}", _route(lab, command), ["GET" if name == "status" else "POST"])

    @api.get("/events")
    async def events(
        run: str = "", after: EventNumber = 0, last_event_id: Annotated[str, Header(pattern=r"^(\d{1,18} .+)?$")] = ""
    ) -> StreamingResponse:
        if last_event_id:  # it names its run, since another may be the latest by the time a listener is back
            number, name = last_event_id.split(" ", 1)
            run, after = unquote(name), int(number)
        run = run or lab.status()["run"] or ""
        batches, name = await lab.events(run, after), quote(run)

        async def messages() -> AsyncIterator[str]:
            async for lines in batches:
                yield "".join(f"id: {line.number} {name}\ndata: {line.json}\n\n" for line in lines) or ":\n\n"

        return StreamingResponse(messages(), media_type="text/event-stream", headers={"Cache-Control": "no-store"})

    # These two are plain functions, which run in a thread, so that drawing them up cannot delay a trial.
    @api.get("/openapi.json")
    def openapi(request: Request) -> Json:
        from .openapi import description

        return description(str(request.base_url))

    @api.get("/docs")
    def docs(request: Request) -> HTMLResponse:
        from .openapi import page

        headers = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}
        return HTMLResponse(page(str(request.base_url)), headers=headers)

    return api


def _route(lab: Lab, command: Command) -> Callable[[Request], Awaitable[JSONResponse]]:
    async def endpoint(request: Request) -> JSONResponse:
        if request.scope["query_string"]:  # ignoring ?cabinet=reference would light the wrong lamp
            raise InputError("Give the arguments as JSON in the body, and none in the address.")
        return JSONResponse(await command(lab, parse(await request.body())))

    return endpoint
