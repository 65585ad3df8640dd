"""What every HTML report is made with."""

import base64
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import jinja2

from ..errors import InputError
from ..files import check_new
from ..version import __version__


def parts_beside(path: Path) -> Path:
    """The folder for the figures and tables of a report that the user names, and which overwrites nothing."""
    if path.suffix.casefold() not in (".html", ".htm"):
        raise InputError(f"{path.name}: end the report's name with .html.")
    for each in (path, parts := path.with_name(f"{path.stem}-parts")):
        check_new(each)
    return parts


def embedded(kind: str, image: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def rendered(template: str, facts: Mapping[str, Any], **filters: Callable[..., Any]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("labctl.report", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters |= filters
    return templates.get_template(template).render(facts, version=__version__, written=datetime.now(UTC))
