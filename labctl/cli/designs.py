"""Designed lights on their way out: to the screen, a table and a plot."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError
from ..files import check_new
from .app import show_rows

if TYPE_CHECKING:
    from ..api.design import DesignedLight

Save = Annotated[Path | None, typer.Option(metavar="OUT.csv", help="Write the lights as a table, which a sweep takes.")]
Plot = Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw the lights, as PNG, SVG or PDF.")]
WHITE = {"lux": ".4g", "cct_k": ".0f", "duv": "z.4f", "rf": ".1f", "rg": ".1f"}
ON_EXHIBIT = {"rf_exhibit": ".1f", "rf_worst_colour": ".1f", "worst_colour": ""}
_SAVED = [*WHITE, "x", "y", "ra", "r9", "efficacy_lm_w", "damage_mw_lm", "problem", "simulated"]


def check_outputs(save: Path | None, plot: Path | None) -> None:
    for path in filter(None, (save, plot)):
        check_new(path.expanduser())
    if save and save == plot:
        raise InputError("--save and --plot name one file. Give each its own.")
    if plot and plot.suffix.casefold() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot {plot.name}: end the name with .png, .svg or .pdf.")


def put_out(
    lights: Sequence["DesignedLight"], save: Path | None, plot: Path | None, as_json: bool, is_region: bool
) -> None:
    rows: list[dict[str, Any]] = [light.row() for light in lights]
    scored = dict.fromkeys(["score", "low", "high"], ".2f") if "score" in rows[0] else {}
    on_exhibit = ON_EXHIBIT if "rf_exhibit" in rows[0] else {}
    if save:
        from ..formats.tables import write_table

        keys, channels = ["name", "reachable", *scored, *on_exhibit, *_SAVED], range(1, len(lights[0].drives) + 1)
        aims = dict.fromkeys(key for row in rows for key in row["target"] if not is_region)
        cells = ([*(row[key] for key in keys), *map(row["target"].get, aims), *row["drives"]] for row in rows)
        titles = [*keys, *(f"target_{key}" for key in aims), *(f"drive_{channel}" for channel in channels)]
        write_table(save.expanduser(), titles, cells)
    if plot:
        import numpy as np

        from ..files import replacing
        from ..report import canvas, lamps

        with canvas.style(), replacing(plot.expanduser()) as draft:
            spectra, reachable = np.array([each.spectrum for each in lights]), [each.reachable for each in lights]
            estimates = np.array([[row[key] for key in scored] for row in rows])
            figure = lamps.trade_off(spectra, estimates) if scored else lamps.lights(spectra, reachable, is_region)
            canvas.save(figure, draft, plot.suffix[1:].casefold(), lights[0].simulated)
    if not as_json:
        for row in rows:
            row |= {
                "drives": " ".join(map(str, row["drives"])),
                "aim": None if is_region or scored else row["target"]["aim"],
            }
            row["problem"] = row["problem"] and f"UNREACHABLE. {row['problem']}"
    columns = {"x": ".4f", "y": ".4f"} if any("x" in row["target"] for row in rows) else {}
    columns |= scored and scored | {"damage_mw_lm": ".4f"}
    columns |= WHITE | on_exhibit
    show_rows(rows, as_json, columns | {"spectral_error": ".1%", "aim": "", "drives": ""}, "problem")
