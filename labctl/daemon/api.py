"""The daemon's HTTP interface: a route for each command, the events, and the pages that describe them.

The routes are typed, and FastAPI generates the OpenAPI document from them.
"""

from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from typing import Annotated, Any
from urllib.parse import quote, unquote

from fastapi import FastAPI, Header, Query, Request
from fastapi.responses import HTMLResponse, JSONResponse, Response, StreamingResponse
from fastapi.routing import APIRoute

from ..errors import InputError
from ..messages.replies import Json, Refusal
from ..records.journal import JournalLine
from .commands import COMMANDS, Command, parse_arguments
from .guard import Guard
from .lab import Lab
from .web import new_api

_REFUSALS: dict[int | str, Json] = {
    400: {"model": Refusal, "description": "The arguments, a TOML file or the order of the steps is wrong"},
    401: {"model": Refusal, "description": "The token is missing or wrong"},
    403: {"model": Refusal, "description": "The Host or the Origin is foreign"},
    409: {"model": Refusal, "description": "Another job has the rig"},
    413: {"model": Refusal, "description": "The body is over 1 MB"},
    500: {"model": Refusal, "description": "The work failed"},
}


def build_api(lab: Lab, token: str) -> FastAPI:
    """Make the application that serves a lab to whoever has the token."""
    api = new_api()
    api.add_middleware(Guard, token=token)
    for name, command in COMMANDS.items():
        _add_command(api, lab, name, command)
    _add_events(api, lab)
    _add_reference(api)
    return api


class _CommandRoute(APIRoute):
    """A route that reads and checks its arguments as MQTT does, so that both refuse in the same words.

    FastAPI's own reader goes by the Content-Type, and `curl -d` calls its JSON a form.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        """Give the function that answers a request, in place of FastAPI's."""
        command = COMMANDS[self.name]

        async def handle(request: Request) -> Response:
            if request.scope["query_string"]:  # ignoring ?cabinet=reference would light the wrong lamp
                raise InputError("Give the arguments as JSON in the body, and none in the address.")
            arguments = command.validate(parse_arguments(await request.body()))
            if command.takes_arguments:
                return JSONResponse(await self.endpoint(arguments))
            return JSONResponse(await self.endpoint())

        return handle


def _add_command(api: FastAPI, lab: Lab, name: str, command: Command) -> None:
    """Add a route whose body has the type of the command's arguments, and whose response has that of its reply."""

    # The default marks the body as optional: a request with none stands for an empty object.
    async def with_body(arguments: command.arguments = None) -> Mapping[str, Any]:  # type: ignore[name-defined]
        return await command.run(lab, arguments)

    async def without_body() -> Mapping[str, Any]:
        return await command.run(lab, command.arguments())

    api.router.add_api_route(
        f"/{name}",
        with_body if command.takes_arguments else without_body,
        methods=["GET" if name == "status" else "POST"],
        name=name,
        operation_id=name,
        description=command.description,
        response_model=command.reply,
        response_description="Done",
        responses=_REFUSALS,
        route_class_override=_CommandRoute,
    )


def _add_events(api: FastAPI, lab: Lab) -> None:
    """Add the route that streams a run's events."""

    @api.get(
        "/events",
        operation_id="events",
        description="Follow a run's events, as server-sent events, until its files are complete. "
        "Each `data` is one event as JSON.",
        response_class=StreamingResponse,
        response_description="Done",
        responses={200: {"content": {"text/event-stream": {"schema": {"type": "string"}}}}, **_REFUSALS},
    )
    async def events(
        run: Annotated[str, Query(description="Empty for the latest")] = "",
        after: Annotated[int, Query(ge=0, le=2**62, description="The number of the last event not to send")] = 0,
        last_event_id: Annotated[
            str,
            Header(
                alias="Last-Event-ID",
                pattern=r"^(\d{1,18} .+)?$",
                description="The last `id` received. It takes the place of both.",
            ),
        ] = "",
    ) -> StreamingResponse:
        if last_event_id:  # it names its run, since another may be the latest by the time a listener is back
            number, quoted_run = last_event_id.split(" ", 1)
            run = unquote(quoted_run)
            after = int(number)
        if not run:
            run = lab.status()["run"] or ""
        batches = await lab.events(run, after)
        stream = _as_server_sent_events(batches, quote(run))
        return StreamingResponse(stream, media_type="text/event-stream", headers={"Cache-Control": "no-store"})


async def _as_server_sent_events(batches: AsyncIterator[list[JournalLine]], quoted_run: str) -> AsyncIterator[str]:
    async for lines in batches:
        if lines:
            yield "".join(f"id: {line.number} {quoted_run}\ndata: {line.json}\n\n" for line in lines)
        else:
            yield ":\n\n"  # a comment, as a heartbeat


def _add_reference(api: FastAPI) -> None:
    """Add /openapi.json and /docs. They are plain functions, which run in a thread, and so cannot delay a trial."""

    @api.get("/openapi.json", include_in_schema=False)
    def openapi(request: Request) -> Json:
        from .openapi import openapi_document

        return openapi_document(api, str(request.base_url))

    @api.get("/docs", include_in_schema=False)
    def docs(request: Request) -> HTMLResponse:
        from .openapi import openapi_document, reference_page

        page = reference_page(openapi_document(api, str(request.base_url)))
        return HTMLResponse(page, headers={"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"})
