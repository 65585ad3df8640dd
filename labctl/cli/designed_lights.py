"""Designed lights on their way out: to the screen, a table and a plot."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from ..errors import InputError
from ..files import check_new, replacing
from .output import show_json, show_rows

if TYPE_CHECKING:
    from ..api.design import DesignedLight

Save = Annotated[Path | None, typer.Option(metavar="OUT.csv", help="Write the lights as a table, which a sweep takes.")]
Plot = Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw the lights, as PNG, SVG or PDF.")]
WHITE_COLUMNS = {"lux": ".4g", "cct_k": ".0f", "duv": "z.4f", "rf": ".1f", "rg": ".1f"}
EXHIBIT_COLUMNS = {"rf_exhibit": ".1f", "rf_worst_colour": ".1f", "worst_colour": ""}
_SCORE_COLUMNS = {"score": ".2f", "low": ".2f", "high": ".2f"}
_SAVED_KEYS = [*WHITE_COLUMNS, "x", "y", "ra", "r9", "efficacy_lm_w", "damage_mw_lm", "problem", "simulated"]


def check_outputs(save: Path | None, plot: Path | None) -> None:
    """Check that --save and --plot name two new files, before any work is done."""
    for path in (save, plot):
        if path:
            check_new(path.expanduser())
    if save and save == plot:
        raise InputError("--save and --plot name one file. Give each its own.")
    if plot and plot.suffix.casefold() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot {plot.name}: end the name with .png, .svg or .pdf.")


class LightOutputs(NamedTuple):
    """Where designed lights go, as --save, --plot and --json say."""

    save: Path | None
    plot: Path | None
    as_json: bool

    def check(self) -> None:
        check_outputs(self.save, self.plot)

    def write(self, lights: Sequence["DesignedLight"], is_region: bool) -> None:
        """Save and draw the lights if that is asked for, and print them."""
        rows: list[dict[str, Any]] = [light.row() for light in lights]
        if self.save:
            _save_table(self.save, rows, is_region)
        if self.plot:
            _save_plot(self.plot, lights, rows, is_region)
        if self.as_json:
            show_json(rows)
        else:
            _show_table(rows, is_region)


def _save_table(path: Path, rows: list[dict[str, Any]], is_region: bool) -> None:
    """Write each light's metrics, its target and its drives."""
    from ..formats.tables import write_table

    keys = ["name", "reachable"]
    if "score" in rows[0]:
        keys += _SCORE_COLUMNS
    if "rf_exhibit" in rows[0]:
        keys += EXHIBIT_COLUMNS
    keys += _SAVED_KEYS
    target_keys = [] if is_region else list(dict.fromkeys(key for row in rows for key in row["target"]))

    titles = keys + [f"target_{key}" for key in target_keys]
    titles += [f"drive_{index + 1}" for index in range(len(rows[0]["drives"]))]
    table = []
    for row in rows:
        metrics = [row[key] for key in keys]
        target = [row["target"].get(key) for key in target_keys]
        table.append([*metrics, *target, *row["drives"]])
    write_table(path.expanduser(), titles, table)


def _save_plot(path: Path, lights: Sequence["DesignedLight"], rows: list[dict[str, Any]], is_region: bool) -> None:
    """Draw the lights or, if a model has scored them, the trade-off between score and damage."""
    import numpy as np

    from ..report import canvas, lamps

    spectra = np.array([light.spectrum for light in lights])
    with canvas.style(), replacing(path.expanduser()) as draft:
        if "score" in rows[0]:
            estimates = np.array([[row[key] for key in _SCORE_COLUMNS] for row in rows])
            figure = lamps.trade_off(spectra, estimates)
        else:
            figure = lamps.lights(spectra, [light.reachable for light in lights], is_region)
        canvas.save(figure, draft, path.suffix[1:].casefold(), lights[0].simulated)


def _show_table(rows: list[dict[str, Any]], is_region: bool) -> None:
    """Print the lights, with the columns that suit how they were designed."""
    is_scored = "score" in rows[0]
    for row in rows:
        row["drives"] = " ".join(map(str, row["drives"]))
        row["aim"] = None if is_region or is_scored else row["target"]["aim"]
        if row["problem"]:
            row["problem"] = f"UNREACHABLE. {row['problem']}"

    columns: dict[str, str] = {}
    if any("x" in row["target"] for row in rows):
        columns |= {"x": ".4f", "y": ".4f"}
    if is_scored:
        columns |= _SCORE_COLUMNS | {"damage_mw_lm": ".4f"}
    columns |= WHITE_COLUMNS
    if "rf_exhibit" in rows[0]:
        columns |= EXHIBIT_COLUMNS
    columns |= {"spectral_error": ".1%", "aim": "", "drives": ""}
    show_rows(rows, columns, note_key="problem")
