"""The jobs that work on the lamps: calibrating, designing a study's lights, tuning and sweeping."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError
from .app import AsJson, command, show, tell
from .jobs import Detach, Speed, detach_job, run_job

Json = dict[str, Any]
_ERRORS = {
    "spectrum_percent": "{:.1f}% in spectrum",
    "lux_percent": "{:.1f}% in lux",
    "cct_k": "{:.0f} K",
    "rf": "{:.2f} Rf",
}
_MOST_LINES = 10


def calibrate(
    context: typer.Context,
    table: Annotated[Path | None, typer.Option("--from", metavar="FILE", help="Import a table instead.")] = None,
    cabinet: Annotated[str | None, typer.Option(metavar="test|reference", help="Only this lamp.")] = None,
    uniformity: Annotated[str | None, typer.Option(metavar="3x3", help="Also measure over a grid of places.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure each lamp, the room's light and the leakage."""
    grid = re.fullmatch(r"(\d+)x(\d+)", uniformity or "", re.IGNORECASE)
    if uniformity and not grid:
        raise InputError(f"--uniformity is {uniformity!r}. Give the columns and rows, like 3x3.")
    options = {"file": table and table.expanduser(), "cabinet": cabinet, "grid": grid and list(map(int, grid.groups()))}
    result = run_job(context, "calibrate", **options)
    lines = [f"Stored calibration {result['id']}."]
    for name, lamp in result["lamps"].items():
        lines += [
            f"  {name} lamp: {lamp['full_lux']:.0f} lx at full",
            *(f"    {each}" for each in _describe(lamp, result)),
        ]
    step = "design" if result["has_study"] else "sweep targets"
    show(result, as_json, [*lines, f"Next: {command(context.obj, step)}"])


def _describe(lamp: Json, result: Json) -> Iterator[str]:
    if lamp["imported"]:
        yield f"Imported from {lamp['source']}. Tuning will measure the stray light."
    else:
        yield "Room light {room_lux:.2f} lx; leakage {leakage:.2%}; {outliers} outlying readings replaced.".format(
            **lamp
        )
    if lamp["warm_up_s"]:
        advice = " Raise warm_up_s in rig.toml to that." * (lamp["warm_up_s"] > result["warm_up_s"] + 240)
        yield f"Steady after {lamp['warm_up_s'] / 60:.0f} min.{advice}"
    for check, title in [("additivity", "Additivity error"), ("held_out", "Held-out error")]:
        if errors := [form.format(lamp[check][key]) for key, form in _ERRORS.items() if key in lamp[check]]:
            yield f"{title}, at most: {', '.join(errors)}."
    if lamp["uniformity"]:
        yield "Uniformity: the least is {least_to_mean:.1%} of the mean lux; u'v' within {largest_uv:.4f}.".format(
            **lamp["uniformity"]
        )
    if lamp["dead_channels"]:
        yield f"NO LIGHT from channel {', '.join(map(str, lamp['dead_channels']))}. Designs will do without."


def design_study(context: typer.Context, as_json: bool) -> None:
    result = run_job(context, "design")
    conditions = [light for light in result["lights"] if light["role"] == "condition"]
    lines = [f"Stored design {result['id']}, with {len(conditions)} conditions. Spare freedom went to {result['aim']}."]
    for cct_k in dict.fromkeys(light["cct_k"] for light in conditions):
        rf, rg = ([light[name] for light in conditions if light["cct_k"] == cct_k] for name in ("rf", "rg"))
        lines.append(f"  {cct_k:g} K: Rf {min(rf):g}-{max(rf):g}, Rg {min(rg):g}-{max(rg):g}")
    show(result, as_json, [*lines, f"Next: {command(context.obj, 'tune')}"])


def tune(context: typer.Context, as_json: AsJson = False) -> None:
    """Bring each light within tolerance by measurement."""
    result = run_job(context, "tune")
    simulate = " --simulate" * result["simulated"]
    lines = [
        "{passed} of {conditions} conditions passed: {readings} readings, and {confirmations} to confirm.".format(
            **result
        ),
        "{passed} of {lights} references and adaptation lights passed.".format(**result["supporting"]),
        *(result["failures"] or [f"Next: {command(context.obj, 'run --observer P01')}{simulate}"]),
    ]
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
    run_sweep(context, detach, as_json, kind=kind, file=table and table.expanduser(), speed=speed)


def run_sweep(context: typer.Context, detach: bool, as_json: bool, **options: Any) -> None:
    if detach:
        return detach_job(context, "sweep", as_json, **options)
    result = run_job(context, "sweep", **options)
    lines = ["Stored {readings:,} readings of {points:,} points ({kind}).".format(**result)]
    lines += [f"  {result[file]}" for file in ("hdf5", "table", "plot") if Path(result[file]).exists()]
    if result["late"]:
        lines.append(f"The meter was too slow for sweep.time.interval_s: {result['late']} points were LATE. Raise it.")
    for key, title in [
        ("unreachable", "are UNREACHABLE, and the nearest light was measured, untuned"),
        ("failures", "FAILED tuning"),
    ]:
        if found := result[key]:
            lines += [f"{len(found)} of the targets {title}:", *(f"  {each}" for each in found[:_MOST_LINES])]
            lines += ["  The table lists the rest."] * (len(found) > _MOST_LINES)
    show(result, as_json, lines)
    if result["failures"]:
        raise typer.Exit(1)
    return None
