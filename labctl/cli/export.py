"""`labctl export`: tidy tables and exchange files."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError
from ..messages.status_text import printable
from .output import AsJson, show, tell
from .reading import Decimal, Separator, Sheet, Unit, dialect_of, expand_paths


def export(
    context: typer.Context,
    sources: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[RUN | FILE...]", help="One run, or files to convert, and not the study."),
    ] = None,
    ratings: Annotated[Path | None, typer.Option(metavar="OUT", help="Every answer, as .csv or .xlsx.")] = None,
    choices: Annotated[Path | None, typer.Option(metavar="OUT", help="The choices alone, likewise.")] = None,
    settings: Annotated[Path | None, typer.Option(metavar="OUT", help="An adjustment's settings, likewise.")] = None,
    spectra: Annotated[Path | None, typer.Option(metavar="OUT", help="As .csv, .xlsx or TM-27 (.spdx).")] = None,
    reflectances: Annotated[Path | None, typer.Option(metavar="OUT", help="As .cxf, .csv, .xlsx or .spdx.")] = None,
    every_trial: Annotated[
        bool, typer.Option("--all", help="Also pilots, and practice, catch, voided and missed trials, each marked.")
    ] = False,
    unit: Unit = None,
    separator: Separator = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    as_json: AsJson = False,
) -> None:
    """Write ratings and choices with their measured conditions, spectra or reflectances, for other programs."""
    targets = _files_to_write(
        ratings=ratings, choices=choices, settings=settings, spectra=spectra, reflectances=reflectances
    )
    from ..analysis.tables import export

    export.check_targets(targets)
    source = export.source_of(context.obj, expand_paths(sources or []), unit, dialect_of(separator, decimal, sheet))
    if unit and source.selection:
        raise InputError("--unit says what a file to convert holds. A study's spectra are written in SI units.")
    outputs = export.export(source, targets, every_trial=every_trial)
    result: dict[str, Any] = {what: {"path": str(each.path), "rows": each.rows} for what, each in outputs.items()}
    if source.selection and (ratings or choices or settings or spectra):
        result |= {"left_out": source.selection.left_out, "notes": source.selection.notes}
    else:
        result |= {"left_out": {}, "notes": []}
    result["simulated"] = any(each.simulated for each in outputs.values())
    show(result, as_json, [f"Wrote {each.path}, with {what}: {each.rows}" for what, each in outputs.items()])
    for note in result["notes"]:
        tell(printable(note))


def _files_to_write(**options: Path | None) -> dict[str, Path]:
    targets = {what: path.expanduser() for what, path in options.items() if path}
    if not targets:
        raise InputError("Say what to write: --ratings, --choices or --spectra OUT.csv, or --reflectances OUT.cxf.")
    return targets
