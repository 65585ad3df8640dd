"""The API's OpenAPI description, and a page of it that needs no script and no internet."""

import json
from importlib.resources import files
from typing import Any

from jinja2 import Environment
from pydantic import TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from ..messages.replies import Json, Refusal
from ..version import __version__
from .commands import COMMANDS

_REFUSALS = {
    "400": "The arguments, a TOML file or the order of the steps is wrong",
    "401": "The token is missing or wrong",
    "403": "The Host or the Origin is foreign",
    "409": "Another job has the rig",
    "413": "The body is over 1 MB",
    "500": "The work failed",
}
_EVENTS = {
    "operationId": "events",
    "description": "Follow a run's events, as server-sent events, until its files are complete. "
    "Each `data` is one event as JSON.",
    "parameters": [
        {"name": name, "in": place, "schema": {"type": kind, "default": default, "description": text}}
        for name, place, kind, default, text in [
            ("run", "query", "string", "", "Empty for the latest"),
            ("after", "query", "integer", 0, "The number of the last event not to send"),
            ("Last-Event-ID", "header", "string", "", "The last `id` received. It takes the place of both."),
        ]
    ],
}


def description(url: str) -> Json:
    types = [Refusal, *(each for command in COMMANDS.values() for each in (command.arguments, command.reply))]
    mode: JsonSchemaMode = "validation"
    schemas, shared = TypeAdapter.json_schemas(
        [(each, mode, TypeAdapter(each)) for each in types], ref_template="#/components/schemas/{model}"
    )

    def content(kind: Any) -> Json:
        return {"content": {"application/json": {"schema": schemas[kind, mode]}}}

    def responses(success: Json) -> Json:
        refusals = {status: {"description": text} | content(Refusal) for status, text in _REFUSALS.items()}
        return {"responses": {"200": {"description": "Done"} | success, **refusals}}

    paths = {}
    for name, command in COMMANDS.items():
        operation = {"operationId": name, "description": command.description} | responses(content(command.reply))
        if command.arguments.model_fields:
            operation["requestBody"] = content(command.arguments)
        paths[f"/{name}"] = {"get" if name == "status" else "post": operation}
    stream = {"content": {"text/event-stream": {"schema": {"type": "string"}}}}
    paths["/events"] = {"get": _EVENTS | responses(stream)}
    return {
        "openapi": "3.1.0",
        "info": {"title": "labctl", "version": __version__},
        "servers": [{"url": url.rstrip("/")}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": shared["$defs"], "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def page(url: str) -> str:
    api = description(url)

    def fields(body: Json | None) -> Json:
        schema = body["content"].get("application/json", {}).get("schema", {}) if body else {}
        return dict(
            api["components"]["schemas"].get(schema.get("$ref", "").rpartition("/")[2], {}).get("properties", {})
        )

    template = Environment(autoescape=True).from_string(
        files(__package__).joinpath("reference.html").read_text("utf-8")
    )
    return template.render(api=api, fields=fields, kind=_kind, as_json=json.dumps, refusals=_REFUSALS)


def _kind(schema: Json) -> str:
    if choices := [*map(_kind, schema.get("anyOf", [])), *map(json.dumps, schema.get("enum", []))]:
        return " or ".join(choices)
    if schema.get("items"):
        return f"[{_kind(schema['items'])}]"
    return str(schema["title"] if "properties" in schema else schema.get("type", "any"))
