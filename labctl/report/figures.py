"""The figures of an observer study, drawn from the stored numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..analysis import reliability
from ..analysis.fit import Fit
from ..analysis.pool import Ratings
from ..records.runs import Table
from ..spectrum import Floats
from . import canvas

# Okabe and Ito's colours, which stay apart with every common colour-vision deficiency.
_COLOURS = ("#D55E00", "#E69F00", "#009E73", "#0072B2", "#CC79A7", "#56B4E9")
_MARKERS = "osD^vP"


def _by_cct(cct_k: Floats) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Each CCT's rows, and how to draw them."""
    for index, each in enumerate(np.unique(cct_k)):
        yield (
            cct_k == each,
            {
                "color": _COLOURS[index % 6],
                "marker": _MARKERS[(index + index // 6) % 6],
                "label": f"{each:g} K",
            },
        )


def spectra(conditions: Table, references: Table) -> Figure:
    groups = list(_by_cct(conditions["target_cct_k"]))
    rows = (len(groups) + 1) // 2
    figure, panels = canvas.panels(0.5 + 2.3 * rows, rows, min(len(groups), 2), sharey=True)
    wavelength_nm = references["wavelength_nm"]
    for axes, (members, look) in zip(panels, groups, strict=False):
        axes.plot(wavelength_nm, 1000 * conditions["irradiance"][members].T, color=look["color"], lw=0.6, alpha=0.7)
        reference = references["irradiance"][references["name"] == conditions["partner"][members][0]][0]
        axes.plot(wavelength_nm, 1000 * reference, color="black", lw=1.5, label="reference")
        axes.set(
            title=f"{look['label']}: {members.sum()} test lights",
            xlim=(380, 780),
        )
    for axes in panels[len(groups) :]:
        axes.remove()
    panels[0].set_ylim(bottom=0)
    panels[0].legend(loc="upper left")
    figure.supxlabel("Wavelength (nm)", fontsize=9)
    figure.supylabel("Irradiance (mW/(m² nm))", fontsize=9)
    return figure


def target_against_measured(conditions: Table, tolerance: dict[str, float]) -> Figure:
    figure, panels = canvas.panels(3, 1, 5)
    titles = {"cct_k": "CCT (K)", "duv": "Duv", "lux": "Illuminance (lx)", "rf": "Rf", "rg": "Rg"}
    for axes, (name, title) in zip(panels, titles.items(), strict=True):
        width = tolerance.get(name) or tolerance["lux_percent"] * conditions["target_lux"][0] / 100
        errors, order = conditions[name] - conditions[f"target_{name}"], np.arange(len(conditions[name])) + 1
        axes.axhspan(-width, width, color="0.93")
        axes.axhline(0, color="0.6", lw=0.6)
        for members, look in _by_cct(conditions["target_cct_k"]):
            spread = conditions[f"{name}_uncertainty"][members]
            axes.errorbar(order[members], errors[members], spread, ls="none", ms=2.5, elinewidth=0.5, **look)
        axes.set(title=title, xlabel="Condition")
        axes.margins(y=0.12)
    panels[0].set_ylabel("Measured minus target")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=8)
    return figure


def rf_rg_plane(conditions: Table, regions: dict[int, list[tuple[float, float]]]) -> Figure:
    figure, (plane, shape, tint) = canvas.panels(4.2, 1, 3, width_ratios=(3, 2, 2))
    plane.axhline(100, color="0.85", lw=0.8, zorder=0)
    plane.scatter(conditions["target_rf"], conditions["target_rg"], 110, "0.55", marker="+", lw=0.6, label="target")
    for members, look in _by_cct(conditions["target_cct_k"]):
        plane.scatter(conditions["rf"][members], conditions["rg"][members], 20, alpha=0.85, **look)
        if edge := regions.get(round(conditions["target_cct_k"][members][0])):
            plane.plot(*np.transpose(edge), color=look["color"], lw=0.6, alpha=0.6, zorder=0)
        shape.scatter(conditions["rg"][members], 100 * conditions["red_shift"][members], 20, alpha=0.85, **look)
        tint.scatter(conditions["rf"][members], conditions["tint_uv"][members], 20, alpha=0.85, **look)
    plane.set(xlabel="Rf", ylabel="Rg")
    shape.set(xlabel="Rg", ylabel="Red chroma shift (%)")
    tint.set(xlabel="Rf", ylabel="Residual tint against the reference (Δu'v')")
    figure.legend(*plane.get_legend_handles_labels(), loc="outside lower center", ncols=8)
    return figure


def ratings(conditions: Table, pooled: Ratings, fit: Fit, scale: dict[str, Any]) -> Figure:
    figure, (by_rf, plane) = canvas.panels(4, 1, 2)
    scores = np.array([fit.scores.get(name, np.nan) for name in conditions["name"]])
    rf = dict(zip(conditions["name"], conditions["rf"], strict=True))
    table = reliability.by_observer(pooled)
    each_rf = np.repeat([rf[name] for name in pooled.conditions], table.shape[1])
    by_rf.plot(each_rf, table.ravel(), ".", color="0.82", ms=2, label="one observer")
    for members, look in _by_cct(conditions["target_cct_k"]):
        by_rf.plot(conditions["rf"][members], scores[members], ls="none", ms=4.5, **look)
    margin = 0.03 * (scale["high"] - scale["low"])
    by_rf.set(xlabel="Rf", ylabel="Mean rating", ylim=(scale["low"] - margin, scale["high"] + margin))
    dots = plane.scatter(
        conditions["rf"],
        conditions["rg"],
        45,
        scores,
        vmin=scale["low"],
        vmax=scale["high"],
        ec="white",
        lw=0.5,
    )
    plane.set(xlabel="Rf", ylabel="Rg")
    figure.colorbar(dots, label="Mean rating")
    figure.legend(*by_rf.get_legend_handles_labels(), loc="outside lower center", ncols=8)
    return figure


def predicted_against_observed(conditions: Table, fit: Fit, scale: dict[str, Any], titles: dict[str, str]) -> Figure:
    figure, panels = canvas.panels(4.0, 1, len(titles), sharex=True, sharey=True)
    cct_k = dict(zip(conditions["name"], conditions["target_cct_k"], strict=True))
    observed, ends = np.array(list(fit.scores.values())), [scale["low"], scale["high"]]
    for axes, (name, title) in zip(panels, titles.items(), strict=True):
        axes.plot(ends, ends, color="0.7", lw=0.8)
        for members, look in _by_cct(np.array([cct_k[condition] for condition in fit.scores])):
            axes.plot(observed[members], np.array(fit.models[name].predicted)[members], ls="none", ms=4.5, **look)
        axes.set(title=f"{title}\nRMSE {fit.models[name].rmse:.2f}", xlabel="Observed mean rating")
    panels[0].set_ylabel("Predicted while held out")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=8)
    return figure
