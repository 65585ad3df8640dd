"""Starting a study, and its results."""

from pathlib import Path
from typing import Annotated

import typer

from ..messages.status_text import broker_text, forecast_text
from .app import AsJson, client_of, command, show


def init(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that holds no study yet.")],
    template: Annotated[str, typer.Option(help="fidelity; semantic, for samples; sweep, for a lamp.")] = "fidelity",
    as_json: AsJson = False,
) -> None:
    """Start a study, on a simulated rig."""
    from ..study.folder import create

    folder = context.obj / folder.expanduser()
    create(folder, template)
    lines = [
        f"Wrote study.toml and a simulated rig.toml in {folder}.",
        f"Next: {command(folder, 'ui')}, or step by step from {command(folder, 'check')}",
    ]
    show({"study": str(folder.resolve())}, as_json, lines)


def check(context: typer.Context, as_json: AsJson = False) -> None:
    """Validate, connect, and print a session's duration and dose."""
    result = client_of(context).check()
    problem = result.get("sound_problem")
    lines = [
        "study.toml and rig.toml are valid, and every instrument "
        + ("that can reply does. Try the silent lamps with `labctl probe`." if result["unconfirmed"] else "answers."),
        *(f"  {name}: {found}" for name, found in result["instruments"].items()),
        *([f"  NO SOUND: {problem}" if problem else "  sound: ready"] if problem is not None else []),
        *(f"  {line}" for line in broker_text(result["mqtt"])),
        *result["mended"],
        *forecast_text(result),
        result["next"],
    ]
    show(result, as_json, lines)
