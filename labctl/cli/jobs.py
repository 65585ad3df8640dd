"""Starting a job from a command."""

from contextlib import closing
from typing import Annotated, Any

import typer

from ..errors import LabError
from .app import client_of, command, show

Speed = Annotated[float | None, typer.Option(min=0, metavar="X", help="Run a simulated rig X times faster.")]
Detach = Annotated[bool, typer.Option("--detach", help="Start the job and return.")]


def run_job(context: typer.Context, job: str, **options: Any) -> dict[str, Any]:
    from .follow import Terminal, drive

    client = client_of(context)
    run = client.start(job, **options)
    with closing(Terminal(client)) as terminal:
        try:
            return drive(client, run, terminal)
        except LabError as error:
            if job not in ("sweep", "run"):
                raise
            resume = f"resume --observer {options['observer']}" if job == "run" else "resume"
            resume += " --simulate" * options.get("simulate", False)
            raise type(error)(f"{error}\nTo go on with it: {command(context.obj, resume)}") from error


def detach_job(context: typer.Context, job: str, as_json: bool, **options: Any) -> None:
    name = client_of(context).start(job, **options)
    show({"run": name}, as_json, [f"Started {name}.", f"Follow it: {command(context.obj, 'watch')}"])
