"""Commands that look at a library of samples: a study's, or a file's."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .app import AsJson, show
from .swatches import show_swatched

if TYPE_CHECKING:
    from ..samples.library import Library

Names = Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="* stands for anything. All, if none.")]
Colour = Annotated[str, typer.Argument(help="A sample, CIELAB like 50,-10,5, or sRGB like '#7fa99b'.")]
Set = Annotated[str | None, typer.Option("--set", metavar="SET", help="Like SCI or 45/0, if not the one in use.")]
File = Annotated[Path | None, typer.Option("--from", metavar="FILE", help="A file's samples, and not the study's.")]
Unit = Annotated[str | None, typer.Option(metavar="NAME", help="percent or fraction, for a file that says neither.")]
_LIGHT = "A CIE illuminant, one of the study's lights, or a spectrum's file."
Illuminant = Annotated[str, typer.Option(metavar="LIGHT", help=_LIGHT)]
Observer = Annotated[int, typer.Option("--observer", metavar="2|10", help="The field, in degrees.")]
_LAB = {"L*": ".2f", "a*": "z.2f", "b*": "z.2f"}
_DIFFERENCES = {"de00": "dE00", "de76": "dE76", "dl": "dL*", "da": "da*", "db": "db*", "dc": "dC*", "dh": "dH*"}
_DIFFERENCE_FORMATS = {title: ".2f" if title.startswith("dE") else "+z.2f" for title in _DIFFERENCES.values()}


def _opened(context: typer.Context, file: Path | None, set_name: str | None, unit: str | None) -> "Library":
    from ..samples.library import library
    from ..study.paths import study_folder

    return library(file or study_folder(context.obj), set_name, unit=unit)


def _titled(row: dict[str, Any], note: str = "") -> dict[str, Any]:
    differences = {title: row.get(key) for key, title in _DIFFERENCES.items()}
    return row | differences | dict(zip(_LAB, row["lab"] or [None] * 3, strict=True)) | {"note": note}


def list_(
    context: typer.Context,
    names: Names = None,
    illuminant: Illuminant = "D65",
    observer_deg: Observer = 10,
    set_name: Set = None,
    file: File = None,
    unit: Unit = None,
    as_json: AsJson = False,
) -> None:
    """List samples, with their CIELAB, swatches and spread."""
    from ..samples.masks import in_words

    rows = _opened(context, file, set_name, unit).select(*names or []).rows(illuminant, observer_deg)
    if as_json:
        return print(json.dumps(rows))
    for row in rows:
        row |= {"sRGB": row["srgb"] + "!" * row["out_of_gamut"], "spread": row["spread_de00"], "UV": row["uv"]}
        row |= {"masked": in_words(row["masked_nm"]) if row["masked_nm"] else ""}
    title, columns = (
        f"Set {rows[0]['set_name']}: {len(rows):,} in CIELAB for {rows[0]['viewing']}.",
        {"name": ""} | _LAB,
    )
    columns |= {"sRGB": ""} | ({"spots": "d", "spread": ".2f"} if any(row["spots"] > 1 for row in rows) else {})
    for key, label in [("aperture", "Aperture"), ("UV", "UV"), ("masked", "Masked")]:
        if len(kinds := {row[key] for row in rows}) > 1:
            columns[key] = ""
        elif kind := kinds.pop():
            title += f" {label}: {kind}."
    title += " A ! marks a colour outside sRGB." * any(row["out_of_gamut"] for row in rows)
    notes = ["; ".join(filter(None, [row["undefined"], row["warning"]])) for row in rows]
    return show_swatched([*map(_titled, rows, notes)], title, columns, "srgb")


def difference(
    context: typer.Context,
    first: Colour,
    second: Colour,
    illuminant: Illuminant = "D65",
    observer_deg: Observer = 10,
    set_name: Set = None,
    file: File = None,
    unit: Unit = None,
    as_json: AsJson = False,
) -> None:
    """Give the colour difference from one sample or colour to another."""
    found = _opened(context, file, set_name, unit).difference(first, second, illuminant, observer_deg)
    if as_json:
        return print(json.dumps(found))
    each = zip(found["names"], found["labs"], found["srgb"], strict=True)
    rows = [
        _titled({"name": name, "lab": lab, "srgb": srgb, "simulated": found["simulated"]}) for name, lab, srgb in each
    ]
    show_swatched(rows, f"CIELAB for {found['viewing']}.", {"name": ""} | _LAB, "srgb")
    return print(", ".join(f"{title} {found[key]:{_DIFFERENCE_FORMATS[title]}}" for key, title in _DIFFERENCES.items()))


def nearest(
    context: typer.Context,
    colour: Colour,
    count: Annotated[int, typer.Option(min=1, metavar="N")] = 5,
    formula: Annotated[str, typer.Option(metavar="de00|de76", help="What ranks them.")] = "de00",
    illuminant: Illuminant = "D65",
    observer_deg: Observer = 10,
    set_name: Set = None,
    file: File = None,
    unit: Unit = None,
    as_json: AsJson = False,
) -> None:
    """List the samples that are nearest to a sample or a colour."""
    rows = _opened(context, file, set_name, unit).nearest(colour, count, formula, illuminant, observer_deg)
    if as_json or not rows:
        return print(json.dumps(rows) if as_json else "There is no other sample.")
    title, columns = f"Nearest to {colour}, for {rows[0]['viewing']}.", {"name": ""} | _LAB | _DIFFERENCE_FORMATS
    return show_swatched([*map(_titled, rows)], title, columns, "srgb")


def shift(
    context: typer.Context,
    names: Names = None,
    lights: Annotated[list[str] | None, typer.Option("--light", metavar="LIGHT", help=f"{_LIGHT} Repeatable.")] = None,
    against: Annotated[str, typer.Option(metavar="LIGHT", help="The light to compare with.")] = "D65",
    observer_deg: Observer = 10,
    set_name: Set = None,
    file: File = None,
    unit: Unit = None,
    as_json: AsJson = False,
) -> None:
    """Show how samples shift under other lights: those named, or all of the study's."""
    chosen = _opened(context, file, set_name, unit).select(*names or [])
    rows = chosen.shifts(*lights or [], against=against, observer_deg=observer_deg)
    if as_json:
        return print(json.dumps(rows))
    title = f"Shifts from {rows[0]['against']}, for a {observer_deg}-degree observer who is adapted to each light."
    columns = {"name": "", "light": ""} | _DIFFERENCE_FORMATS
    return show_swatched([_titled(row, row["undefined"]) for row in rows], title, columns, "srgb_against", "srgb")


def export(
    context: typer.Context,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new .csv, .xlsx, .cxf or .spdx file.")],
    names: Names = None,
    lab: Annotated[bool, typer.Option("--lab", help="A table of CIELAB, and not of reflectances.")] = False,
    illuminant: Illuminant = "D65",
    observer_deg: Observer = 10,
    set_name: Set = None,
    file: File = None,
    unit: Unit = None,
    as_json: AsJson = False,
) -> None:
    """Write samples to a file, with their conditions."""
    chosen = _opened(context, file, set_name, unit).select(*names or [])
    path = chosen.export(out, lab=lab, illuminant=illuminant, observer_deg=observer_deg)
    result = {"path": str(path.resolve()), "samples": len(chosen), "simulated": chosen.simulated}
    show(result, as_json, [f"Wrote {path}. Samples: {len(chosen):,}."])
