"""Opening the terminal UI, and pairing the pad."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from .output import AsJson, show
from .root import client_of

if TYPE_CHECKING:
    from ..client import Client


def has_terminal() -> bool:
    """Say whether a full-screen UI can be shown."""
    streams = (sys.stdin, sys.stdout, sys.stderr)
    return all(stream and stream.isatty() for stream in streams) and os.getenv("TERM") != "dumb"


def open_ui(client: "Client", *, leaves_with_job: bool = False) -> None:
    """Run the terminal UI until it is closed. With `leaves_with_job`, it closes when the job ends."""
    from ..tui.app import LabApp

    app = LabApp(client, leaves_with_job=leaves_with_job)
    app.run()
    if app.return_code:
        raise typer.Exit(1)


def ui(context: typer.Context) -> None:
    """Run the whole study from one screen. Closing it disturbs nothing."""
    client = client_of(context)
    if not has_terminal():
        raise InputError("`labctl ui` needs a terminal. `labctl watch` follows a job as plain lines.")
    open_ui(client)


def pad(
    context: typer.Context,
    network: Annotated[bool, typer.Option("--network", help="Serve it beyond this computer, for a phone.")] = False,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Serve it at this address of this computer.")] = "",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="For a firewall's sake.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Serve the running session's response pad, and show its address."""
    if network and not host:
        host = "network"
    result = client_of(context).pad(host, port)
    advice = "Scan the code, or open" if result["on_network"] else "For a phone, add --network. On this computer, open"
    if result["on_network"] and not as_json:
        from rich.console import Console

        from ..messages.status_text import qr_lines

        Console(stderr=True).print("\n".join(qr_lines(result["url"])), style="black on white", highlight=False)
    show(result, as_json, [f"{advice} {result['url']}"])
