"""Starting a job from a command."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import LabError
from .output import show, tell
from .root import client_of, command
from .screen import open_ui

if TYPE_CHECKING:
    from ..client import Client

Speed = Annotated[float | None, typer.Option(min=0, metavar="X", help="Run a simulated rig X times faster.")]
Detach = Annotated[bool, typer.Option("--detach", help="Start the job and return.")]
_RESUMABLE_JOBS = ("sweep", "run", "samples")


def run_job(context: typer.Context, job: str, *, in_ui: bool = False, **options: Any) -> dict[str, Any]:
    """Start a job, follow it in the terminal UI or as plain lines, and return its result."""
    from .follow import PlainTerminal, follow_own_job

    client = client_of(context)
    run = client.start(job, **options)
    has_simulated_observer = bool(options.get("simulate"))
    if job == "run" and not (in_ui or has_simulated_observer) and _shows_on_pad(client):
        tell(f"The stimuli are shown at {client.pad()['url']}\nFor a tablet: {command(context.obj, 'pad --network')}")
    try:
        if in_ui:
            return _follow_in_ui(context, client, run, leaves_with_job=has_simulated_observer)
        with closing(PlainTerminal(client)) as terminal:
            return follow_own_job(client, run, terminal)
    except LabError as error:
        if job not in _RESUMABLE_JOBS:
            raise
        resume = command(context.obj, _resume_arguments(job, options))
        raise type(error)(f"{error}\nTo go on with it: {resume}") from error


def _resume_arguments(job: str, options: dict[str, Any]) -> str:
    arguments = "resume"
    if job == "run":
        arguments += f" --observer {options['observer']}"
    if options.get("simulate"):
        arguments += " --simulate"
    return arguments


def _shows_on_pad(client: "Client") -> bool:
    from ..study.folder import read_setup

    stimuli = read_setup(client.study).study.stimuli
    return bool(stimuli and stimuli.on_pad)


def _follow_in_ui(context: typer.Context, client: "Client", run: str, leaves_with_job: bool) -> dict[str, Any]:
    """Open the terminal UI. When it closes, return the run's result if that has ended, or else exit."""
    open_ui(client, leaves_with_job=leaves_with_job)
    status = client.status()
    if status["state"] not in ("stopped", "idle"):
        tell(f"{status['run']} goes on. To return to it: {command(context.obj, 'ui')}")
        raise typer.Exit
    if status.get("run") != run:  # the operator went on to other work
        raise typer.Exit
    last_events = list(client.events(run, status["last_event"] - 1))
    return client.result_of(last_events[0] if last_events else {})


def detach_job(context: typer.Context, job: str, as_json: bool, **options: Any) -> None:
    """Start a job, and say how to follow it."""
    name = client_of(context).start(job, **options)
    show({"run": name}, as_json, [f"Started {name}.", f"Follow it: {command(context.obj, 'watch')}"])
