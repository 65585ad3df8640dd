"""Commands that fill a study's library of samples. Those that look at it are in sample_colours.py."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..messages.result_text import job_text
from . import sample_colours
from .jobs import Detach, Speed, detach_job, run_job
from .output import AsJson, show
from .reading import Decimal, Separator, Sheet, dialect_of, expand_paths
from .root import command
from .sample_colours import Names, Set, Unit

app = typer.Typer(help="Measure, import and compare samples.", no_args_is_help=True, rich_markup_mode=None)
Geometry = Annotated[str | None, typer.Option(metavar="G", help="Like d/8 or 45/0.")]
_MOST_NAMES_SHOWN = 10


@app.command()
def measure(
    context: typer.Context,
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...")] = None,
    series: Annotated[list[str] | None, typer.Option(metavar="cyan-01..70", help="Numbered names.")] = None,
    file: Annotated[Path | None, typer.Option("--from", metavar="FILE", help="A name a line, or a table.")] = None,
    spots: Annotated[int, typer.Option(min=1, max=20, metavar="N", help="Average N spots of each.")] = 1,
    calibrate: Annotated[bool, typer.Option("--calibrate", help="Calibrate first, even if that is not due.")] = False,
    cabinet: Annotated[str | None, typer.Option(metavar="NAME", help="Use the meter, in test or reference.")] = None,
    exhibit: Annotated[str | None, typer.Option(metavar="NAME", help="Whose ceiling and dose count there.")] = None,
    max_lux: Annotated[float | None, typer.Option(metavar="LX", help="The ceiling, for what is no exhibit.")] = None,
    geometry: Geometry = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the latest unfinished tray.")] = False,
    by_hand: Annotated[bool, typer.Option("--by-hand", help="Answer a simulated rig's prompts yourself.")] = False,
    speed: Speed = None,
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """Measure a tray of samples, on the spectrophotometer or in a cabinet."""
    options: dict[str, Any] = {
        "names": names,
        "series": series,
        "file": file.expanduser() if file else None,
        "spots": spots,
        "calibrate": calibrate,
        "cabinet": None if cabinet is None else cabinet.lower(),
        "exhibit": exhibit,
        "max_lux": max_lux,
        "geometry": geometry,
        "resume": resume,
        "by_hand": by_hand,
        "speed": speed,
    }
    if detach:
        detach_job(context, "samples", as_json, **options)
        return
    result = run_job(context, "samples", **options)
    show(result, as_json, job_text("samples", result))


def tray_is_latest(study: Path) -> bool:
    """Say whether the latest of the runs that can be resumed is a tray."""
    from ..records.inventory import take_inventory
    from ..records.trays import unfinished_tray
    from ..study.folder import read_rig

    inventory = take_inventory(study)
    simulated = read_rig(study).simulated
    tray = unfinished_tray(inventory, simulated)
    return tray is not None and all(run.number < tray.number for run in inventory.resumable(simulated))


@app.command("import")
def import_(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Reflectances, or name, L, a and b.")],
    specular: Annotated[str | None, typer.Option(metavar="MODE", help="SCI or SCE.")] = None,
    geometry: Geometry = None,
    aperture: Annotated[str | None, typer.Option(metavar="TEXT", help="Like 25 mm.")] = None,
    uv: Annotated[str | None, typer.Option(metavar="TEXT", help="Like UV excluded, or M2.")] = None,
    repeats: Annotated[str | None, typer.Option(metavar="average|number", help="For a name that comes again.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Take the place of samples of the same names.")] = False,
    unit: Unit = None,
    separator: Separator = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    as_json: AsJson = False,
) -> None:
    """Add the samples in files. A condition stands where a file states none, and picks among those that it states."""
    from ..samples.editing import import_samples

    options: dict[str, Any] = {"specular": specular, "geometry": geometry, "aperture": aperture, "uv": uv, "unit": unit}
    options |= dialect_of(separator, decimal, sheet).as_options()
    result = import_samples(context.obj, expand_paths(files), repeats=repeats, replace=replace, **options)
    counts = ", ".join(f"{result[key]:,} {key}" for key in ("added", "replaced", "unchanged") if result[key])
    show(result, as_json, [f"Samples: {counts}. Set: {', '.join(result['sets'])}.", *result["notes"]])


app.command("list")(sample_colours.list_)
app.command()(sample_colours.difference)
app.command()(sample_colours.nearest)
app.command()(sample_colours.shift)
app.command()(sample_colours.export)


@app.command()
def use(
    context: typer.Context,
    set_name: Annotated[str, typer.Argument(metavar="SET", help="Like SCI, SCE or 45/0.")],
    as_json: AsJson = False,
) -> None:
    """Choose the set of readings that the study works with."""
    from ..samples.editing import use_samples

    result = use_samples(context.obj, set_name)
    show(result, as_json, ["The study now uses the set {set_name}. Samples: {samples:,}.".format(**result)])


@app.command()
def remove(
    context: typer.Context,
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="* stands for anything.")],
    set_name: Set = None,
    as_json: AsJson = False,
) -> None:
    """Take samples out of the library. Their readings are kept."""
    from ..samples.editing import remove_samples

    result = remove_samples(context.obj, *names, set_name=set_name)
    undo = f"To undo that: {command(context.obj, 'samples restore NAME')}"
    show(result, as_json, [f"Removed from {result['set_name']}: {_first_names(result['removed'])}.", undo])


@app.command()
def restore(context: typer.Context, names: Names = None, set_name: Set = None, as_json: AsJson = False) -> None:
    """Bring back samples that were removed: those named, or all."""
    from ..samples.editing import restore_samples

    result = restore_samples(context.obj, *names or [], set_name=set_name)
    show(result, as_json, [f"Restored: {_first_names(result['restored'])}.", *result["notes"]])


def _first_names(names: list[str]) -> str:
    text = ", ".join(names[:_MOST_NAMES_SHOWN])
    if len(names) > _MOST_NAMES_SHOWN:
        text += f" and {len(names) - _MOST_NAMES_SHOWN:,} more"
    return text
