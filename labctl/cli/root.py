"""The `labctl` command itself: its help, and the study that every subcommand works on."""

import os
import shlex
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from ..version import __version__

if TYPE_CHECKING:
    from ..client import Client

# Each heading of --help stands above this command, and those that are registered after it.
_HEADINGS = {
    "demo": "Starting",
    "ports": "Instruments",
    "calibrate": "Lamps and light",
    "run": "Sessions",
    "reliability": "Results",
    "status": "The daemon",
    "palette": "Images, wire profiles and samples",
}
_NAME_WIDTH = 11


class _GroupWithHeadings(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List the commands in --help under their headings."""
        sections: dict[str, list[tuple[str, str]]] = {}
        heading = ""
        for name, subcommand in self.commands.items():
            heading = _HEADINGS.get(name, heading)
            summary = subcommand.get_short_help_str(limit=200)
            sections.setdefault(heading, []).append((name.ljust(_NAME_WIDTH), summary))
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


app = typer.Typer(
    cls=_GroupWithHeadings,
    help="Run a colour-science lab: init, check, calibrate, design, tune, sweep, run, fit, report. Try `labctl demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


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
    """Keep the study's folder in `context.obj`, where every subcommand finds it."""
    context.obj = study.expanduser()  # Windows shells leave ~ as it is


def client_of(context: typer.Context) -> "Client":
    """Open a client of the study's daemon, which is closed when the command ends."""
    from ..client import connect

    return context.with_resource(connect(context.obj))


def has_job(client: "Client") -> bool:
    return client.status()["state"] not in ("stopped", "idle")


def command(folder: Path, arguments: str) -> str:
    """Write out a command for this study that can be pasted where the user is."""
    if folder.resolve() == Path.cwd():
        return f"labctl {arguments}"
    quoted = subprocess.list2cmdline([folder]) if os.name == "nt" else shlex.quote(str(folder))
    return f"labctl -C {quoted} {arguments}"
