"""`labctl design --model`: the lights that a fitted model scores best."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError
from ..messages.status_text import printable
from .designed_lights import LightOutputs
from .output import progress_bar, tell
from .root import command

ModelFile = Annotated[Path | None, typer.Option("--model", metavar="MODEL", help="Maximise this model's score.")]
ModelScale = Annotated[
    str | None, typer.Option("--scale", metavar="NAME", help="With --model: one of a study's scales.")
]
CctRange = Annotated[tuple[float, float] | None, typer.Option(metavar="K K", help="With --model, in place of --cct.")]
MostDamage = Annotated[float | None, typer.Option("--max-damage", metavar="mW/lm", help="With --model.")]
Steps = Annotated[int | None, typer.Option(metavar="N", help="With --model: lights on the curve of damage; 7.")]
FollowUp = Annotated[Path | None, typer.Option(metavar="DIR", help="With --model: start a study of those lights.")]


def design_for_model(
    study: Path, lamp: Path | None, unit: str | None, follow_up: Path | None, outputs: LightOutputs, **options: Any
) -> None:
    """Design the lights that a model scores best, and start a follow-up study of them if one is asked for."""
    outputs.check()
    from ..api import best_lights, design, follow_ups, models

    if follow_up:
        if lamp:
            raise InputError("--follow-up starts from a study and its own lamp. Leave out --lamp.")
        follow_up = follow_up.expanduser()
        follow_ups.check_follow_up(follow_up)
    given = {key: value for key, value in options.items() if value is not None}
    model = models.read_model(given.pop("model"), given.pop("scale", None))
    with progress_bar("design") as progress:
        lights = best_lights.best_lights(
            model, lamp=design.read_lamp(lamp or study, unit=unit), progress=progress, **given
        )
    if follow_up:
        follow_ups.follow_up(study, lights, follow_up)
    outputs.write(lights, is_region=False)
    tell(printable(model.description()))
    if follow_up:
        tell(f"These are the conditions of a new study. Next: {command(follow_up, 'design')}, then tune and run.")
