"""`labctl design --model`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError
from .app import command, tell
from .designs import check_outputs, put_out

ModelFile = Annotated[Path | None, typer.Option("--model", metavar="MODEL", help="Maximise this model's score.")]
CctRange = Annotated[tuple[float, float] | None, typer.Option(metavar="K K", help="With --model, in place of --cct.")]
MostDamage = Annotated[float | None, typer.Option("--max-damage", metavar="mW/lm", help="With --model.")]
Steps = Annotated[int | None, typer.Option(metavar="N", help="With --model: lights on the curve of damage; 7.")]
FollowUp = Annotated[Path | None, typer.Option(metavar="DIR", help="With --model: start a study of those lights.")]


def design_for_model(
    study: Path,
    lamp: Path | None,
    unit: str | None,
    follow_up: Path | None,
    outputs: tuple[Path | None, Path | None, bool],
    **options: Any,
) -> None:
    save, plot, as_json = outputs
    check_outputs(save, plot)
    from ..api import best_lights, design
    from .follow import progress_bars

    if follow_up:
        if lamp:
            raise InputError("--follow-up starts from a study and its own lamp. Leave out --lamp.")
        best_lights.check_follow_up(follow_up := follow_up.expanduser())
    with progress_bars(transient=True) as bars:
        task = bars.add_task("design", total=None, label="")
        lights = best_lights.best_lights(
            lamp=design.read_lamp(lamp or study, unit=unit),
            progress=lambda done, total: bars.update(task, completed=done, total=total),
            **{key: value for key, value in options.items() if value is not None},
        )
    if follow_up:
        best_lights.follow_up(study, lights, follow_up)
    put_out(lights, save, plot, as_json, is_region=False)
    if follow_up:
        tell(f"These are the conditions of a new study. Next: {command(follow_up, 'design')}, then tune and run.")
