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
    """Name the folder for a report's figures and tables, and check that neither it nor the report exists yet."""
    if path.suffix.casefold() not in (".html", ".htm"):
        raise InputError(f"{path.name}: end the report's name with .html.")
    parts = path.with_name(f"{path.stem}-parts")
    check_new(path)
    check_new(parts)
    return parts


def embedded(kind: str, image: bytes) -> str:
    """Give an image as a data URL, so that the page needs no other file."""
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def rendered(template: str, facts: Mapping[str, Any], **filters: Callable[..., Any]) -> str:
    """Fill one of this folder's HTML templates. Users' text is escaped."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("labctl.report", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters |= filters
    return templates.get_template(template).render(facts, version=__version__, written=datetime.now(UTC))
