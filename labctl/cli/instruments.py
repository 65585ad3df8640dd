"""Commands for setting instruments up."""

import signal
import threading
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError, LabError
from .output import AsJson, show, show_json, show_lines, tell
from .root import client_of, has_job

_BYTES_A_LINE = 16
_HEX_WIDTH = 3 * _BYTES_A_LINE - 1
_MOST_LINES = 5
_PRINTABLE_ASCII = range(32, 127)


def ports(as_json: AsJson = False) -> None:
    """List the serial ports, without opening any."""
    from ..ports import matching, serial_ports

    found = serial_ports()
    rows = []
    lines = []
    for port in found:
        # An identity that two ports share names neither.
        name = port.usb if port.usb and len(matching(port.usb, found)) == 1 else port.device
        rows.append(asdict(port) | {"port": name})
        lines += f'{port.device}  {port.description}\n    port = "{name}"'.split("\n")
    if as_json:
        show_json(rows)
    else:
        show_lines(lines or ["There is no serial port. Plug the instrument in, and install its USB driver."])


def probe(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="test, reference, meter or spectrophotometer.")],
    levels: Annotated[str | None, typer.Option(metavar="0,512,...", help="Light a lamp so, for 3 s.")] = None,
    record: Annotated[Path | None, typer.Option(metavar="FILE", help="Save a transcript.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="The lamp's cabinet is empty.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show one exchange with an instrument, and what it means."""
    import asyncio

    from ..daemon import probing

    client = client_of(context)
    drives = None if levels is None else _parse_levels(levels)
    if record:
        record = record.expanduser()
        if record.exists():
            raise InputError(f"{record} exists, and labctl overwrites nothing. Name a new file.")
    if has_job(client):
        raise InputError("A job is using the instruments. Wait for it, or end it with `labctl stop`.")

    def before_sending(settings: Any) -> None:
        """Make sure that no exhibit will be lit, and free the ports."""
        if drives and not (yes or typer.confirm("No ceiling holds for this light. Is the cabinet empty?", err=True)):
            raise InputError("Nothing was sent.")
        client.end_daemon()  # which holds the ports
        if settings.instruction:
            tell(settings.instruction)
        elif name == "meter":
            tell("Probing... In dim light a reading may take minutes.")
        else:
            tell("Probing...")

    _treat_endings_as_ctrl_c()
    result = asyncio.run(probing.probe(client.study, name.lower(), drives, record, before_sending))
    lines = [f"{name}: {result.get('identity', 'not connected')}"]
    lines += _traffic_lines(result["traffic"])
    lines += result["meaning"]
    if record:
        lines.append(f"Transcript: {record}")
    show(result, as_json, lines)
    if result["problem"]:
        raise LabError(result["problem"])


def _parse_levels(text: str) -> list[int]:
    cells = text.replace(",", " ").split()
    if not all(cell.isdecimal() for cell in cells):
        raise InputError(f"--levels is {text!r}. Give a whole number for each channel, like 0,512,0.")
    return [int(cell) for cell in cells]


def _treat_endings_as_ctrl_c() -> None:
    """Make `kill` and a closed terminal end the command as Ctrl-C does, which leaves the lamp dark."""
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.default_int_handler)


def _traffic_lines(traffic: list[dict[str, Any]]) -> Iterator[str]:
    """Dump each message, with an arrow for its direction on its first line."""
    for message in traffic:
        prefix = "->" if message["direction"] == "sent" else "<-"
        for line in _hex_dump(bytes.fromhex(message["hex"])):
            yield f"{prefix} {line}"
            prefix = "  "


def _hex_dump(data: bytes) -> list[str]:
    """Write bytes as hex beside ASCII, and leave out the middle of a long message."""
    lines = []
    for start in range(0, len(data), _BYTES_A_LINE):
        row = data[start : start + _BYTES_A_LINE]
        text = "".join(chr(byte) if byte in _PRINTABLE_ASCII else "." for byte in row)
        lines.append(f"{row.hex(' '):<{_HEX_WIDTH}}  {text}")
    if len(lines) > _MOST_LINES:
        return [*lines[: _MOST_LINES - 2], f"... {len(data):,} bytes in all", lines[-1]]
    return lines


def replay(
    files: Annotated[list[Path], typer.Argument(metavar="TRANSCRIPT...")],
    as_json: AsJson = False,
) -> None:
    """Check today's drivers against a transcript. No instrument is touched."""
    from ..replay import replay as replay_one

    calls = sum(replay_one(file.expanduser()) for file in files)
    show({"calls": calls}, as_json, [f"All {calls} calls went as recorded."])


def simulate(
    context: typer.Context,
    pty: Annotated[bool, typer.Option("--pty", help="Serve serial instruments on ptys, and not on loopback.")] = False,
    as_json: AsJson = False,
) -> None:
    """Serve the simulated instruments to other programs. Ctrl-C ends it."""
    import asyncio
    import io
    from contextlib import suppress

    from ..daemon.simulating import simulating
    from ..study.paths import study_folder

    async def serve() -> None:
        """Serve the bench, and pass it each line that is typed as a command."""
        async with simulating(study_folder(context.obj), pty) as (bench, served):
            lines = ["", *(f"  {name}: {port}" for name, port in served.items())]
            show({"simulated": True, "ports": served}, as_json, lines)
            tell(f"Another labctl study reaches each as simulator@PORT. {bench.run_command('')}")
            loop = asyncio.get_running_loop()

            def listen() -> None:
                with suppress(OSError, RuntimeError), io.FileIO(0, closefd=False) as keyboard:
                    for line in keyboard:
                        loop.call_soon_threadsafe(
                            lambda text: tell(bench.run_command(text)), line.decode(errors="replace")
                        )

            threading.Thread(target=listen, daemon=True).start()
            await asyncio.Event().wait()

    with suppress(KeyboardInterrupt):
        asyncio.run(serve())
