"""Starting a job from a command."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import LabError
from .app import client_of, command, show, tell
from .screen import open_ui

if TYPE_CHECKING:
    from ..client import Client

Speed = Annotated[float | None, typer.Option(min=0, metavar="X", help="Run a simulated rig X times faster.")]
Detach = Annotated[bool, typer.Option("--detach", help="Start the job and return.")]


def run_job(context: typer.Context, job: str, *, in_ui: bool = False, **options: Any) -> dict[str, Any]:
    from .follow import Terminal, drive

    client = client_of(context)
    run = client.start(job, **options)
    if job == "run" and not (in_ui or options.get("simulate")) and _shows_on_pad(client):
        tell(f"The stimuli are shown at {client.pad()['url']}\nFor a tablet: {command(context.obj, 'pad --network')}")
    with closing(Terminal(client)) as terminal:
        try:
            return (
                _attend(context, client, run, bool(options.get("simulate"))) if in_ui else drive(client, run, terminal)
            )
        except LabError as error:
            if job not in ("sweep", "run", "samples"):
                raise
            resume = f"resume --observer {options['observer']}" if job == "run" else "resume"
            resume += " --simulate" * options.get("simulate", False)
            raise type(error)(f"{error}\nTo go on with it: {command(context.obj, resume)}") from error


def _shows_on_pad(client: "Client") -> bool:
    from ..study.folder import read_setup

    return bool((stimuli := read_setup(client.study).study.stimuli) and stimuli.on_pad)


def _attend(context: typer.Context, client: "Client", run: str, leaves_with_job: bool) -> dict[str, Any]:
    open_ui(client, leaves_with_job=leaves_with_job)
    status = client.status()
    if status["state"] not in ("stopped", "idle"):
        tell(f"{status['run']} goes on. To return to it: {command(context.obj, 'ui')}")
        raise typer.Exit
    if status.get("run") != run:  # the operator went on to other work
        raise typer.Exit
    return client.result_of([*client.events(run, status["last_event"] - 1), {}][0])


def detach_job(context: typer.Context, job: str, as_json: bool, **options: Any) -> None:
    name = client_of(context).start(job, **options)
    show({"run": name}, as_json, [f"Started {name}.", f"Follow it: {command(context.obj, 'watch')}"])
