"""Commands for setting instruments up."""

import json
import signal
import threading
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError, LabError
from .app import AsJson, client_of, show, tell

_BYTES_A_LINE = 16
_MOST_LINES = 5


def ports(as_json: AsJson = False) -> None:
    """List the serial ports, without opening any."""
    from ..ports import matching, serial_ports

    found = serial_ports()
    # An identity that two ports share names neither.
    names = [each.usb if each.usb and len(matching(each.usb, found)) == 1 else each.device for each in found]
    if as_json:
        return print(json.dumps([asdict(each) | {"port": name} for each, name in zip(found, names, strict=True)]))
    lines = [f'{each.device}  {each.description}\n    port = "{name}"' for each, name in zip(found, names, strict=True)]
    lines = lines or ["There is no serial port. Plug the instrument in, and install its USB driver."]
    return show({}, False, "\n".join(lines).split("\n"))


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

    client, cells = client_of(context), None if levels is None else levels.replace(",", " ").split()
    if cells is not None and not all(cell.isdecimal() for cell in cells):
        raise InputError(f"--levels is {levels!r}. Give a whole number for each channel, like 0,512,0.")
    if record and (record := record.expanduser()).exists():
        raise InputError(f"{record} exists, and labctl overwrites nothing. Name a new file.")
    if client.status()["state"] not in ("stopped", "idle"):
        raise InputError("A job is using the instruments. Wait for it, or end it with `labctl stop`.")

    def before_sending(settings: Any) -> None:
        if cells and not (yes or typer.confirm("No ceiling holds for this light. Is the cabinet empty?", err=True)):
            raise InputError("Nothing was sent.")
        client.end_daemon()  # which holds the ports
        tell(settings.instruction or "Probing..." + " In dim light a reading may take minutes." * (name == "meter"))

    for ending in ("SIGTERM", "SIGHUP", "SIGBREAK"):  # as Ctrl-C, which leaves the lamp dark
        if hasattr(signal, ending):
            signal.signal(getattr(signal, ending), signal.default_int_handler)
    result = asyncio.run(
        probing.probe(client.study, name.lower(), None if cells is None else [*map(int, cells)], record, before_sending)
    )
    lines = [f"{name}: {result.get('identity', 'not connected')}", *_dump(result["traffic"]), *result["meaning"]]
    show(result, as_json, lines + [f"Transcript: {record}"] * bool(record))
    if result["problem"]:
        raise LabError(result["problem"])


def _dump(traffic: list[dict[str, Any]]) -> Iterator[str]:
    for turn in traffic:
        data, arrow = bytes.fromhex(turn["hex"]), "->" if turn["direction"] == "sent" else "<-"
        rows = [data[at : at + _BYTES_A_LINE] for at in range(0, len(data), _BYTES_A_LINE)]
        lines = [
            f"{row.hex(' '):<47}  {''.join(chr(byte) if 32 <= byte < 127 else '.' for byte in row)}" for row in rows
        ]
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES - 2 : -1] = [f"... {len(data):,} bytes in all"]
        yield from (f"{'  ' if index else arrow} {line}" for index, line in enumerate(lines))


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
        async with simulating(study_folder(context.obj), pty) as (bench, served):
            lines = ["", *(f"  {name}: {port}" for name, port in served.items())]
            show({"simulated": True, "ports": served}, as_json, lines)
            tell(f"Another labctl study reaches each as simulator@PORT. {bench.obey('')}")
            loop = asyncio.get_running_loop()

            def listen() -> None:
                with suppress(OSError, RuntimeError), io.FileIO(0, closefd=False) as keyboard:
                    for line in keyboard:
                        loop.call_soon_threadsafe(lambda text: tell(bench.obey(text)), line.decode(errors="replace"))

            threading.Thread(target=listen, daemon=True).start()
            await asyncio.Event().wait()

    with suppress(KeyboardInterrupt):
        asyncio.run(serve())
