"""Commands that look at a library of samples: a study's, or a file's."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .output import AsJson, show, show_json
from .swatches import show_swatch_table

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
_LAB_COLUMNS = {"L*": ".2f", "a*": "z.2f", "b*": "z.2f"}
_DIFFERENCE_TITLES = {"de00": "dE00", "de76": "dE76", "dl": "dL*", "da": "da*", "db": "db*", "dc": "dC*", "dh": "dH*"}
_DIFFERENCE_COLUMNS = {title: ".2f" if title.startswith("dE") else "+z.2f" for title in _DIFFERENCE_TITLES.values()}


def _open_library(context: typer.Context, file: Path | None, set_name: str | None, unit: str | None) -> "Library":
    from ..samples.library import library
    from ..study.paths import study_folder

    return library(file or study_folder(context.obj), set_name, unit=unit)


def _table_row(row: dict[str, Any], note: str = "") -> dict[str, Any]:
    """Add a row's CIELAB and differences under the titles of their columns, and its note."""
    differences = {title: row.get(key) for key, title in _DIFFERENCE_TITLES.items()}
    lab = dict(zip(_LAB_COLUMNS, row["lab"] or [None] * 3, strict=True))
    return row | differences | lab | {"note": note}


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
    chosen = _open_library(context, file, set_name, unit).select(*names or [])
    rows = chosen.rows(illuminant, observer_deg)
    if as_json:
        show_json(rows)
    else:
        _show_samples([_sample_row(row) for row in rows])


def _sample_row(row: dict[str, Any]) -> dict[str, Any]:
    """Add the cells that only the list of samples has."""
    from ..samples.masks import describe_ranges

    note = "; ".join(text for text in (row["undefined"], row["warning"]) if text)
    gamut_mark = "!" if row["out_of_gamut"] else ""
    return _table_row(row, note) | {
        "sRGB": row["srgb"] + gamut_mark,
        "spread": row["spread_de00"],
        "UV": row["uv"],
        "masked": describe_ranges(row["masked_nm"]) if row["masked_nm"] else "",
    }


def _show_samples(rows: list[dict[str, Any]]) -> None:
    """Print the samples. A condition that they all share goes in the title, and any other gets a column."""
    title = f"Set {rows[0]['set_name']}: {len(rows):,} in CIELAB for {rows[0]['viewing']}."
    columns = {"name": ""} | _LAB_COLUMNS | {"sRGB": ""}
    if any(row["spots"] > 1 for row in rows):
        columns |= {"spots": "d", "spread": ".2f"}
    for key, label in [("aperture", "Aperture"), ("UV", "UV"), ("masked", "Masked")]:
        first = rows[0][key]
        if any(row[key] != first for row in rows):
            columns[key] = ""
        elif first:
            title += f" {label}: {first}."
    if any(row["out_of_gamut"] for row in rows):
        title += " A ! marks a colour outside sRGB."
    show_swatch_table(rows, title, columns, "srgb")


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
    found = _open_library(context, file, set_name, unit).difference(first, second, illuminant, observer_deg)
    if as_json:
        show_json(found)
        return
    rows = []
    for name, lab, srgb in zip(found["names"], found["labs"], found["srgb"], strict=True):
        rows.append(_table_row({"name": name, "lab": lab, "srgb": srgb, "simulated": found["simulated"]}))
    show_swatch_table(rows, f"CIELAB for {found['viewing']}.", {"name": ""} | _LAB_COLUMNS, "srgb")
    differences = [f"{title} {found[key]:{_DIFFERENCE_COLUMNS[title]}}" for key, title in _DIFFERENCE_TITLES.items()]
    print(", ".join(differences))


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
    rows = _open_library(context, file, set_name, unit).nearest(colour, count, formula, illuminant, observer_deg)
    if as_json:
        show_json(rows)
    elif not rows:
        print("There is no other sample.")
    else:
        title = f"Nearest to {colour}, for {rows[0]['viewing']}."
        columns = {"name": ""} | _LAB_COLUMNS | _DIFFERENCE_COLUMNS
        show_swatch_table([_table_row(row) for row in rows], title, columns, "srgb")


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
    chosen = _open_library(context, file, set_name, unit).select(*names or [])
    rows = chosen.shifts(*lights or [], against=against, observer_deg=observer_deg)
    if as_json:
        show_json(rows)
        return
    title = f"Shifts from {rows[0]['against']}, for a {observer_deg}-degree observer who is adapted to each light."
    columns = {"name": "", "light": ""} | _DIFFERENCE_COLUMNS
    show_swatch_table([_table_row(row, row["undefined"]) for row in rows], title, columns, "srgb_against", "srgb")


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
    chosen = _open_library(context, file, set_name, unit).select(*names or [])
    path = chosen.export(out, lab=lab, illuminant=illuminant, observer_deg=observer_deg)
    result = {"path": str(path.resolve()), "samples": len(chosen), "simulated": chosen.simulated}
    show(result, as_json, [f"Wrote {path}. Samples: {len(chosen):,}."])
