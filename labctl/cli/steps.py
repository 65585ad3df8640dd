"""The first two steps of a study: creating it, and checking it."""

from pathlib import Path
from typing import Annotated

import typer

from ..messages.status_text import broker_text, forecast_text
from .output import AsJson, show
from .root import client_of, command

_TEMPLATES_HELP = """The study to start from:

\b
ratings    observers rate each light on several scales
pairs      they choose between two lights
threshold  they choose the slightly changed light
adjust     they set a light until it looks white
fidelity   they compare a painting under two lights
semantic   they rate coloured samples
sweep      a lamp is measured, with no observers"""


def init(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that holds no study yet.")],
    template: Annotated[str, typer.Option(metavar="NAME", help=_TEMPLATES_HELP)] = "fidelity",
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
    valid = "study.toml and rig.toml are valid"
    if result["unconfirmed"]:
        lines = [f"{valid}, and every instrument that can reply does. Try the silent lamps with `labctl probe`."]
    else:
        lines = [f"{valid}, and every instrument answers."]
    lines += [f"  {name}: {identity}" for name, identity in result["instruments"].items()]
    sound_problem = result.get("sound_problem")  # None if the sound was not checked
    if sound_problem:
        lines.append(f"  NO SOUND: {sound_problem}")
    elif sound_problem is not None:
        lines.append("  sound: ready")
    lines += [f"  {line}" for line in broker_text(result["mqtt"])]
    lines += result["mended"]
    lines += forecast_text(result)
    lines.append(result["next"])
    show(result, as_json, lines)
