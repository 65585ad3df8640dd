"""An exhibit's typical colours, and the options by which other commands take an exhibit."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError
from .designed_lights import check_outputs
from .output import AsJson, show, show_json, show_rows, tell
from .reading import Decimal, Separator, Sheet, dialect_of, expand_paths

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
_COLUMNS = {
    "share": ".1%",
    "samples": "d",
    "L*": ".1f",
    "a*": "z.1f",
    "b*": "z.1f",
    "sRGB": "",
    "nearest": "",
    "dE": ".1f",
    "covered": "",
}


def read_exhibit_option(files: list[Path] | None, unit: str | None, specular: str | None) -> "Exhibit | None":
    """Read the files that --exhibit names. Return None if it names none."""
    if not files:
        if unit or specular:
            raise InputError("--exhibit-unit and --specular go with an exhibit. Give --exhibit, or leave them out.")
        return None
    from ..api.design import read_exhibit

    return read_exhibit(expand_paths(files), unit, specular=specular)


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
    sources = expand_paths(files) if files else study_folder(context.obj)
    dialect = dialect_of(separator, decimal, sheet)
    samples = read_exhibit(
        sources, unit, specular=specular, separator=dialect.separator, decimal_mark=dialect.decimal_mark, sheet=sheet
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
        show_json(found.summary())
    else:
        _show_table(found)
    if count is None and found.share_within < share:
        tell(f"Warning: {len(found.names)} colours are the most, and too few for that rule. Raise --within.")


def _show_table(found: "TypicalColours") -> None:
    """Print the typical colours, and how well TM-30's samples cover them."""
    summary = found.summary()
    rows = [_colour_row(colour, found.simulated) for colour in summary["colours"]]
    show_rows(rows, _COLUMNS)
    coverage = summary["coverage"]
    curve = summary["coverage_curve"]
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


def _colour_row(colour: dict[str, Any], simulated: bool) -> dict[str, Any]:
    """Add the keys by which the table titles its columns."""
    lab = dict(zip(["L*", "a*", "b*"], colour["lab"], strict=True))
    return {
        **colour,
        **lab,
        "sRGB": colour["srgb"],
        "nearest": f"CES{colour['nearest_ces']:02}",
        "dE": colour["ces_distance"],
        "covered": "yes" if colour["covered"] else "no",
        "simulated": simulated,
    }
