"""The API's OpenAPI document, and a page of it that needs no script and no internet."""

import json
from functools import partial
from importlib.resources import files

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from jinja2 import Environment

from ..messages.replies import Json
from ..version import __version__


def openapi_document(api: FastAPI, url: str) -> Json:
    """Have FastAPI describe the routes, and correct the two things that it cannot tell from them."""
    document = get_openapi(title="labctl", version=__version__, routes=api.routes, servers=[{"url": url.rstrip("/")}])
    components = document["components"]

    # The guard asks for the token, before any route is reached.
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}]

    # Invalid arguments get status 400 and a Refusal, and never FastAPI's 422.
    for methods in document["paths"].values():
        for operation in methods.values():
            operation["responses"].pop("422", None)
    for name in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(name, None)
    return document


def reference_page(document: Json) -> str:
    """Render an OpenAPI document as one HTML page."""
    source = files(__package__).joinpath("reference.html").read_text("utf-8")
    template = Environment(autoescape=True).from_string(source)
    return template.render(
        api=document, model_of=partial(_model_of, document), type_name=_type_name, as_json=json.dumps
    )


def _model_of(document: Json, body: Json | None) -> Json:
    """Look up the schema of a request's or a response's JSON body. It is empty if the body has no model."""
    if not body:
        return {}
    schema = body["content"].get("application/json", {}).get("schema", {})
    name = schema.get("$ref", "").rpartition("/")[2]
    model: Json = document["components"]["schemas"].get(name, {})
    return model


def _type_name(schema: Json) -> str:
    """Name a schema's type for the page, like `[integer]` or `number or null`."""
    choices = [_type_name(choice) for choice in schema.get("anyOf", [])]
    choices += [json.dumps(value) for value in schema.get("enum", [])]
    if choices:
        return " or ".join(choices)
    if schema.get("items"):
        return f"[{_type_name(schema['items'])}]"
    if "properties" in schema:
        return str(schema["title"])
    return str(schema.get("type", "any"))
