"""An exhibit's typical colours, and the options by which other commands take an exhibit."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from .app import AsJson, show, show_rows, tell
from .designs import check_outputs
from .reading import Decimal, Separator, Sheet, dialect_of, expanded

if TYPE_CHECKING:
    from ..api.exhibit_colours import TypicalColours
    from ..light.exhibit import Exhibit

ExhibitFiles = Annotated[
    list[Path] | None,
    typer.Option("--exhibit", metavar="FILE|STUDY", help="Reflectances on which to judge fidelity. Repeatable."),
]
ScaleUnit = Annotated[str | None, typer.Option(metavar="percent|fraction", help="For reflectances that name none.")]
Specular = Annotated[
    str | None, typer.Option(metavar="SCI|SCE|mixed", help="Which reflectances to keep, where there are both kinds.")
]
_COLUMNS = {"share": ".1%", "samples": "d", "L*": ".1f", "a*": "z.1f", "b*": "z.1f", "sRGB": "", "nearest": ""}


def exhibit_given(files: list[Path] | None, unit: str | None, specular: str | None) -> "Exhibit | None":
    if not files:
        if unit or specular:
            raise InputError("--exhibit-unit and --specular go with an exhibit. Give --exhibit, or leave them out.")
        return None
    from ..api.design import read_exhibit

    return read_exhibit(expanded(files), unit, specular=specular)


def colours(
    context: typer.Context,
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE...]", help="Reflectances, runs or studies. Or else this study."),
    ] = None,
    count: Annotated[int | None, typer.Option("--colours", metavar="K", help="How many. Or else as few as do.")] = None,
    within: Annotated[float, typer.Option(metavar="DE", help="How near its typical colour a sample should be.")] = 5,
    share: Annotated[float, typer.Option(metavar="X", help="The share of the samples that must be so near.")] = 0.95,
    covered_within: Annotated[float, typer.Option(metavar="DE", help="How near a TM-30 sample covers a colour.")] = 5,
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
    specular: Specular = None,
    unit: ScaleUnit = None,
    separator: Separator = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    save: Annotated[Path | None, typer.Option(metavar="OUT.csv", help="Write the colours, for --exhibit.")] = None,
    plot: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw the colours, as PNG, SVG or PDF.")] = None,
    as_json: AsJson = False,
) -> None:
    """Find an exhibit's typical colours, and how many of them TM-30's samples cover."""
    check_outputs(save, plot)
    from ..api import exhibit_colours
    from ..api.design import read_exhibit
    from ..study.paths import study_folder

    if save:
        exhibit_colours.check_table(save.expanduser())
    sources, marks = expanded(files) if files else study_folder(context.obj), dialect_of(separator, decimal, sheet)
    samples = read_exhibit(
        sources, unit, specular=specular, separator=marks.separator, decimal_mark=marks.decimal_mark, sheet=sheet
    )
    found = exhibit_colours.colours(
        samples, count, within=within, share=share, covered_within=covered_within, seed=seed
    )
    if save:
        found.save(save)
    if plot:
        from ..files import replacing
        from ..report import canvas
        from ..report.colours import typical_colours

        with canvas.style(), replacing(plot.expanduser()) as draft:
            figure = typical_colours(found, found.samples, found.srgb, found.ces_distances, covered_within)
            canvas.save(figure, draft, plot.suffix[1:].casefold(), found.simulated)
    if as_json:
        show(found.summary(), True, [])
    else:
        _show_table(found)
    if count is None and found.share_within < share:
        tell(f"Warning: {len(found.names)} colours are the most, and too few for that rule. Raise --within.")


def _show_table(found: "TypicalColours") -> None:
    summary = found.summary()
    rows = [
        row
        | dict(zip(["L*", "a*", "b*"], row["lab"], strict=True))
        | {"sRGB": row["srgb"], "nearest": f"CES{row['nearest_ces']:02}", "dE": row["ces_distance"]}
        | {"covered": "yes" if row["covered"] else "no", "simulated": found.simulated, "note": ""}
        for row in summary["colours"]
    ]
    show_rows(rows, False, _COLUMNS | {"dE": ".1f", "covered": ""}, "note")
    coverage, curve = summary["coverage"], summary["coverage_curve"]
    mode = f" ({found.specular})" if found.specular else ""
    lines = [
        f"Samples: {summary['samples']:,}{mode}. Typical colours: {len(rows)}.",
        f"{found.share_within:.1%} of the samples lie within {found.within:g} of theirs, and the farthest is "
        f"{summary['largest_distance']:.1f} away. Differences are in CAM02-UCS, under D65.",
        f"TM-30 has a sample within {coverage['within']:g} of {coverage['covered']} of them: {coverage['share']:.1%}, "
        f"or {coverage['weight_share']:.1%} by weight. That depends on the threshold:",
        "  within   " + "".join(f"{each['within']:>6g}" for each in curve),
        "  covered  " + "".join(f"{each['share']:>6.0%}" for each in curve),
        "  by weight" + "".join(f"{each['weight_share']:>6.0%}" for each in curve),
    ]
    print()
    show(summary, False, lines)
