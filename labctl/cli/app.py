"""The `labctl` command itself, and how every subcommand prints."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..version import __version__

if TYPE_CHECKING:
    from ..client import Client

app = typer.Typer(
    help="Run a colour-science lab: init, check, calibrate, design, tune, run, fit, report. Try `labctl demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
SIMULATED = "[SIMULATED]"


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"labctl {__version__}")
        raise typer.Exit


@app.callback()
def choose_study(
    context: typer.Context,
    study: Annotated[Path, typer.Option("-C", metavar="STUDY", help="The study's folder.")] = Path(),
    _version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    context.obj = study.expanduser()  # Windows shells leave ~ as it is


def client_of(context: typer.Context) -> "Client":
    from ..client import connect

    return context.with_resource(connect(context.obj))


def tell(text: str) -> None:
    """Progress, prompts and warnings."""
    print(text, file=sys.stderr, flush=True)


def show(result: Mapping[str, Any], as_json: bool, lines: Iterable[str]) -> None:
    if as_json:
        print(json.dumps(result))
    else:
        print(f"{SIMULATED} " * bool(result.get("simulated")) + "\n".join(lines))


def command(folder: Path, arguments: str) -> str:
    """A command for this study that can be pasted where the user is."""
    if folder.resolve() == Path.cwd():
        return f"labctl {arguments}"
    quoted = subprocess.list2cmdline([folder]) if os.name == "nt" else shlex.quote(str(folder))
    return f"labctl -C {quoted} {arguments}"
