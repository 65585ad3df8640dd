"""Commands for the daemon itself."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError, LabError
from ..messages.status_text import broker_text, darkness_text
from .output import AsJson, show, show_json, tell
from .root import client_of

_LEFT_LIT = "THE LAMPS MAY STILL BE ON: the last job did not end dark. Run `labctl off`."
_CRASHED = "No daemon is running. The last one crashed or was killed: `labctl check` names the next step."


def _has_crashed(study: Path) -> bool:
    """Say whether a daemon that does not answer has crashed. One that leaves in good order removes its address."""
    from ..study.daemon_address import Address

    return bool(Address.of(study))


def status(context: typer.Context, as_json: AsJson = False) -> None:
    """Say what the daemon is doing."""
    client = client_of(context)
    state = client.status()
    if state["pid"]:
        lines = _daemon_lines(state)
    elif _has_crashed(client.study):
        lines = [_CRASHED]
    else:
        lines = ["No daemon is running. One starts when a command needs the rig."]
    if state["left_lit"]:
        lines.append(_LEFT_LIT)
    show(state, as_json, lines)


def _daemon_lines(state: Mapping[str, Any]) -> list[str]:
    """Describe the status of a daemon that is running."""
    refitting = ", and refitting" if state["refitting"] else ""
    lines = [f"The daemon (pid {state['pid']}) is {state['state']}{refitting}."]
    if state["run"]:
        lines.append(f"Latest run: {state['run']}")
    if state["pausing"]:
        lines.append("It pauses when this phase ends.")
    lines += (state["problem"] or state["trouble"]).splitlines()
    lines += broker_text(state["mqtt"])
    if state["prompt"]:
        lines.append(f"Confirm in `labctl watch`: {state['prompt']['text']}")
    if state["fit"] and "error" in state["fit"]:
        lines.append(f"The latest refit failed: {state['fit']['error']}")
    return lines


def watch(context: typer.Context, as_json: AsJson = False) -> None:
    """Follow the latest job, and answer it. Ctrl-C leaves it running."""
    from .follow import PlainTerminal, follow

    client = client_of(context)
    state = client.status()
    if state["left_lit"]:
        raise LabError(_LEFT_LIT)
    if not state["pid"] and _has_crashed(client.study):
        raise InputError(_CRASHED)
    if not state["run"]:
        raise InputError("No job is running. Start one, such as `labctl run --observer ID --detach`.")
    with closing(PlainTerminal(client, quiet_until=state["last_event"] - 1)) as terminal:
        follow(client, state["run"], show_json if as_json else terminal)
    tell(f"{state['run']} is done.")


def stop(context: typer.Context, as_json: AsJson = False) -> None:
    """End the running job, with the lamps dark."""
    result = client_of(context).stop()
    show(result, as_json, [f"Stopped {result['stopped']}." if result["stopped"] else "No job is running."])


def off(context: typer.Context, as_json: AsJson = False) -> None:
    """Stop any job, and darken every lamp."""
    client = client_of(context)
    if client.status()["state"] == "stopped":
        from ..daemon.server import darken_alone

        result = darken_alone(client.study)
    else:
        result = client.off()
    show(result, as_json, [darkness_text(result)])


def api(context: typer.Context, as_json: AsJson = False) -> None:
    """Print the daemon's address and token, for curl, MATLAB or any other program."""
    address = client_of(context).address()
    lines = [
        f"Address:   {address.url}",
        f"Token:     {address.token}",
        f"Reference: {address.url}/docs",
        f'Try:       curl -H "Authorization: Bearer {address.token}" {address.url}/status',
        "They hold until the daemon ends. `labctl serve` runs one that stays while nothing uses it.",
    ]
    show({"url": address.url, "token": address.token}, as_json, lines)


def serve(
    context: typer.Context,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="On loopback. 0 is any free one.")] = 0,
) -> None:
    """Run the daemon in this terminal, until Ctrl-C."""
    from ..daemon import server
    from ..study.paths import study_folder

    folder = study_folder(context.obj)
    tell(f"Serving {folder}. Ctrl-C ends the daemon, with the lamps dark.")
    server.serve(folder, port=port)


def shutdown(context: typer.Context) -> None:
    """Stop any job, and end the daemon."""
    client_of(context).shutdown()
    tell("The daemon is not running now.")
