"""The figures of a study's tuned lights, drawn from the stored numbers."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from ..analysis.ranking import group_k
from ..formats.ratings_factors import Level
from ..records.columns import Table
from ..spectrum import GRID_NM, Floats
from . import canvas
from .canvas import by_cct

_IN_A_PANEL = 18
_MOST_PANELS = 8
MOST_SPECTRA = _IN_A_PANEL * _MOST_PANELS
_MOST_WHITES = 12
_LEAST_SPREAD = 5
"""Of Rf or Rg, for lights to count as differing in it."""
_TITLES = {"cct_k": "CCT (K)", "duv": "Duv", "lux": "Illuminance (%)", "rf": "Rf", "rg": "Rg"}


def nominal_whites_k(levels: Sequence[Level], measured_k: Floats) -> Floats:
    """Group lights by their level of CCT, if each has one of a few, and otherwise by their own CCTs."""
    nominal_k = np.array([level if isinstance(level, int | float) else np.nan for level in levels], float)
    if np.isfinite(nominal_k).all() and len(set(nominal_k)) <= _MOST_WHITES:
        return nominal_k
    cct_k = np.nan_to_num(measured_k)
    groups = np.array([group_k(each) if each else 0 for each in cct_k])
    return np.array([round(cct_k[groups == each].mean(), -1) for each in groups])


def varies_in_rendition(rf: Floats, rg: Floats) -> bool:
    return any(np.ptp(values[np.isfinite(values)]) > _LEAST_SPREAD for values in (rf, rg) if np.isfinite(values).any())


def errors(conditions: Table, tolerance: dict[str, float]) -> Iterator[tuple[str, Floats, Floats, float]]:
    """Yield each quantity that a condition aims at, with the errors, their uncertainties and the tolerance.

    Illuminance is in percent. An error is NaN for a condition that leaves the quantity free.
    """
    for name in _TITLES:
        aims = conditions[f"target_{name}"]
        if name == "duv":  # it is held only together with a CCT
            aims = np.where(np.isfinite(conditions["target_cct_k"]), aims, np.nan)
        unit = aims / 100 if name == "lux" else 1
        misses = (conditions[name] - aims) / unit
        if np.isfinite(misses).any():
            allowed = tolerance["lux_percent" if name == "lux" else name]
            yield name, misses, conditions[f"{name}_uncertainty"] / unit, allowed


def spectra(conditions: Table, references: dict[str, Floats]) -> Figure:
    """Draw the conditions' spectra by CCT, each with its name, over any Planckian that they are compared with."""
    groups = [(look["label"], np.flatnonzero(members)) for members, look in by_cct(conditions["nominal_cct_k"])]
    if len(groups) > _MOST_PANELS or (len(conditions["name"]) <= len(canvas.COLOURS) and not references):
        groups = [("", np.arange(len(conditions["name"])))]
    parts = [
        (title, part) for title, rows in groups for part in np.array_split(rows, math.ceil(len(rows) / _IN_A_PANEL))
    ][:_MOST_PANELS]
    labels = canvas.labels_of(conditions["name"].tolist(), 24)
    rows = (len(parts) + 1) // 2
    figure, panels = canvas.panels(0.5 + 2.7 * rows, rows, min(len(parts), 2), sharey=True)
    for axes, (title, members) in zip(panels, parts, strict=False):
        for line, row in enumerate(members):
            axes.plot(GRID_NM, 1000 * conditions["irradiance"][row], lw=0.9, label=labels[row], **_line_look(line))
        partners = [name for name in dict.fromkeys(conditions["partner"][members]) if name in references]
        for line, name in enumerate(partners):
            axes.plot(GRID_NM, 1000 * references[name], "k", lw=1.5, label="" if line else "Planckian")
        axes.set(title=title, xlim=(380, 780))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1.05), fontsize=7, labelspacing=0.15, handlelength=1.8)
    for axes in panels[len(parts) :]:
        axes.remove()
    panels[0].set_ylim(bottom=0)
    figure.supxlabel("Wavelength (nm)", fontsize=9)
    figure.supylabel("Irradiance (mW/(m² nm))", fontsize=9)
    return figure


def _line_look(index: int) -> dict[str, Any]:
    lap, place = divmod(index, 10)
    return {"color": matplotlib.colormaps["tab10"](place), "ls": "--" if lap else "-"}


def target_against_measured(conditions: Table, tolerance: dict[str, float]) -> Figure:
    """Draw each condition's error in each quantity that it aims at, with the tolerance as a grey band."""
    quantities = list(errors(conditions, tolerance))
    figure, panels = canvas.panels(3, 1, len(quantities))
    order = np.arange(len(conditions["name"])) + 1
    for axes, (name, misses, spreads, allowed) in zip(panels, quantities, strict=True):
        axes.axhspan(-allowed, allowed, color="0.93")
        axes.axhline(0, color="0.6", lw=0.6)
        for members, look in by_cct(conditions["nominal_cct_k"]):
            bars = np.nan_to_num(spreads[members])
            axes.errorbar(order[members], misses[members], bars, ls="none", ms=2.5, elinewidth=0.5, **look)
        axes.set(title=_TITLES[name], xlabel="Condition")
        axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1, nbins=5)
        axes.margins(y=0.12)
    panels[0].set_ylabel("Measured minus target")
    canvas.legend(figure, panels[0])
    return figure


def rf_rg_plane(conditions: Table, regions: dict[int, list[tuple[float, float]]], with_tint: bool) -> Figure:
    """Draw the conditions in the Rf-Rg plane, with the reachable regions, their red shift and perhaps their tint."""
    ratios = (3, 2, 2) if with_tint else (3, 2)
    figure, (plane, shape, *tints) = canvas.panels(4.2, 1, len(ratios), width_ratios=ratios)
    plane.axhline(100, color="0.85", lw=0.8, zorder=0)
    if np.isfinite(conditions["target_rf"] + conditions["target_rg"]).any():
        aims = conditions["target_rf"], conditions["target_rg"]
        plane.scatter(*aims, 110, "0.55", marker="+", lw=0.6, label="target")
    for members, look in by_cct(conditions["nominal_cct_k"]):
        plane.scatter(conditions["rf"][members], conditions["rg"][members], 20, alpha=0.85, **look)
        if edge := regions.get(round(conditions["nominal_cct_k"][members][0])):
            plane.plot(*np.transpose(edge), color=look["color"], lw=0.6, alpha=0.6, zorder=0)
        shape.scatter(conditions["rg"][members], 100 * conditions["red_shift"][members], 20, alpha=0.85, **look)
        for tint in tints:
            tint.scatter(conditions["rf"][members], conditions["tint_uv"][members], 20, alpha=0.85, **look)
            tint.set(xlabel="Rf", ylabel="Residual tint against the Planckian (Δu'v')")
    plane.set(xlabel="Rf", ylabel="Rg")
    shape.set(xlabel="Rg", ylabel="Red chroma shift (%)")
    canvas.legend(figure, plane)
    return figure
