"""The jobs that work on the lamps: calibrating, designing a study's lights, tuning and sweeping."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError
from ..messages.result_text import job_text
from .jobs import Detach, Speed, detach_job, run_job
from .output import AsJson, show, tell
from .root import command


def calibrate(
    context: typer.Context,
    table: Annotated[Path | None, typer.Option("--from", metavar="FILE", help="Import a table instead.")] = None,
    unit: Annotated[str | None, typer.Option(help="Of a table that names none; W/m2/nm if not given.")] = None,
    cabinet: Annotated[str | None, typer.Option(metavar="test|reference", help="Only this lamp.")] = None,
    uniformity: Annotated[str | None, typer.Option(metavar="3x3", help="Also measure over a grid of places.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure each lamp, the room's light and the leakage."""
    file = table.expanduser() if table else None
    grid = _parse_grid(uniformity) if uniformity else None
    result = run_job(context, "calibrate", file=file, unit=unit, cabinet=cabinet, grid=grid)
    step = "design" if result["has_study"] else "sweep targets"
    show(result, as_json, [*job_text("calibrate", result), f"Next: {command(context.obj, step)}"])


def _parse_grid(text: str) -> list[int]:
    found = re.fullmatch(r"(\d+)x(\d+)", text, re.IGNORECASE)
    if not found:
        raise InputError(f"--uniformity is {text!r}. Give the columns and rows, like 3x3.")
    return [int(count) for count in found.groups()]


def design_study(context: typer.Context, as_json: bool) -> None:
    """Design the study's own lights, as a job."""
    result = run_job(context, "design")
    show(result, as_json, [*job_text("design", result), f"Next: {command(context.obj, 'tune')}"])


def tune(context: typer.Context, as_json: AsJson = False) -> None:
    """Bring each light within tolerance by measurement."""
    result = run_job(context, "tune")
    lines = list(job_text("tune", result))
    if not result["failures"]:
        simulate = " --simulate" if result["simulated"] else ""
        lines.append(f"Next: {command(context.obj, 'run --observer P01')}{simulate}")
    show(result, as_json, lines)
    if result["failures"]:
        tell("Error: no session can start until every light passes.")
        raise typer.Exit(1)


def sweep(
    context: typer.Context,
    kind: Annotated[str | None, typer.Argument(help="ramps, drives, targets, list, random or time.")] = None,
    table: Annotated[Path | None, typer.Option("--from", metavar="FILE", help="A list of drives or targets.")] = None,
    speed: Speed = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """Measure the lamp at each point of a sweep, as [sweep] in study.toml describes it."""
    file = table.expanduser() if table else None
    run_sweep(context, detach, as_json, kind=kind, file=file, speed=speed)


def run_sweep(context: typer.Context, detach: bool, as_json: bool, **options: Any) -> None:
    """Start or resume a sweep and, unless it is detached, follow it and print its result."""
    if detach:
        detach_job(context, "sweep", as_json, **options)
        return
    result = run_job(context, "sweep", **options)
    show(result, as_json, job_text("sweep", result))
    if result["failures"]:
        raise typer.Exit(1)
