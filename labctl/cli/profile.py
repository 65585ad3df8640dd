"""Commands for a cube's wire profile: learn one from captures, and print its frames."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from ..files import check_new
from .output import AsJson, json_path, show, show_json, tell

app = typer.Typer(help="Learn a cube's wire profile, or print its frames.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def learn(
    file: Annotated[Path, typer.Argument(metavar="CAPTURES.csv", help="A table of levels and frames.")],
    save: Annotated[Path | None, typer.Option(metavar="P.toml", help="Write the profile, and do not print it.")] = None,
    max_level: Annotated[
        int | None, typer.Option(metavar="N", min=100, max=65535, help="The highest level that the cube takes.")
    ] = None,
    baud: Annotated[int | None, typer.Option(metavar="N", min=1, help="The port's baud rate.")] = None,
    reply: Annotated[
        str | None, typer.Option(metavar="BYTES", help='The answer to a frame, like "06 ??". --reply= for none.')
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Work a cube's profile out from frames captured at known levels."""
    if save:
        check_new(save.expanduser())
    from ..formats.captures_table import read_captures
    from ..wire.learn import AmbiguousCapturesError, learn
    from ..wire.learn_interpretations import Capture
    from ..wire.learn_toml import as_toml

    captures = [Capture(*row) for row in read_captures(file.expanduser())]
    try:
        reading = learn(captures, max_level)
    except AmbiguousCapturesError as error:
        if as_json:
            wanted = [probe._asdict() for probe in error.probes]
            show_json({"settled": False, "reasons": error.reasons, "advice": error.advice, "capture_next": wanted})
        raise
    profile, text = as_toml(reading, captures, max_level, baud, reply)
    if save:
        save.expanduser().parent.mkdir(parents=True, exist_ok=True)
        with save.expanduser().open("x", encoding="utf-8") as target:
            target.write(text)
    result = {"settled": True, "captures": len(captures), "saved": json_path(save), "profile": profile.model_dump()}
    lines = [f"Saved {save}, which gives the frames of all {len(captures)} captures."] if save else text.splitlines()
    show(result | {"toml": text}, as_json, lines)
    unknown = []
    if profile.serial is None:
        unknown.append("[serial]")
    if profile.reply is None:
        unknown.append("reply")
    if unknown:
        tell(f"Before it can drive a cube, fill in the profile's {' and '.join(unknown)}.")


@app.command()
def frame(
    file: Annotated[Path, typer.Argument(metavar="P.toml", help="A cube's profile.")],
    levels: Annotated[str, typer.Argument(metavar="LEVELS", help="One for each channel, like 0,512,1023.")],
    address: Annotated[int | None, typer.Option(metavar="N", min=0, max=255, help="The cube's address.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print the frame that sets these levels. Nothing is sent."""
    from ..formats.captures_table import parse_levels
    from ..settings import read_toml
    from ..wire.profiles import CubeProfile

    profile, _ = read_toml(file.expanduser(), CubeProfile)
    if profile.has_address != (address is not None):
        needed = "an {address}. Give --address" if profile.has_address else "no {address}. Leave --address out"
        raise InputError(f"The frame in {file.name} has {needed}.")
    text = profile.frame_for(parse_levels(levels), address).hex(" ").upper()
    if as_json:
        show_json({"frame": text, "simulated": profile.simulated})
        return
    print(text)  # bare, so that it can be piped
    if profile.simulated:
        tell("This profile is SIMULATED: its bytes are invented.")
