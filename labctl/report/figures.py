"""The figures of a study's tuned lights, drawn from the stored numbers."""

import numpy as np
from matplotlib.figure import Figure

from ..records.columns import Table
from . import canvas
from .canvas import by_cct


def spectra(conditions: Table, references: Table) -> Figure:
    """Draw each CCT's test spectra over their reference."""
    groups = list(by_cct(conditions["nominal_cct_k"]))
    rows = (len(groups) + 1) // 2
    figure, panels = canvas.panels(0.5 + 2.3 * rows, rows, min(len(groups), 2), sharey=True)
    wavelength_nm = references["wavelength_nm"]
    for axes, (members, look) in zip(panels, groups, strict=False):
        axes.plot(wavelength_nm, 1000 * conditions["irradiance"][members].T, color=look["color"], lw=0.6, alpha=0.7)
        partner = conditions["partner"][members][0]
        reference = references["irradiance"][references["name"] == partner][0]
        axes.plot(wavelength_nm, 1000 * reference, color="black", lw=1.5, label="reference")
        axes.set(title=f"{look['label']}: {members.sum()} test lights", xlim=(380, 780))
    for axes in panels[len(groups) :]:
        axes.remove()
    panels[0].set_ylim(bottom=0)
    panels[0].legend(loc="upper left")
    figure.supxlabel("Wavelength (nm)", fontsize=9)
    figure.supylabel("Irradiance (mW/(m² nm))", fontsize=9)
    return figure


def target_against_measured(conditions: Table, tolerance: dict[str, float]) -> Figure:
    """Draw each condition's error in five quantities, with the tolerance as a grey band."""
    figure, panels = canvas.panels(3, 1, 5)
    titles = {"cct_k": "CCT (K)", "duv": "Duv", "lux": "Illuminance (lx)", "rf": "Rf", "rg": "Rg"}
    lux_tolerance = tolerance["lux_percent"] * conditions["target_lux"][0] / 100
    for axes, (name, title) in zip(panels, titles.items(), strict=True):
        width = lux_tolerance if name == "lux" else tolerance[name]
        errors = conditions[name] - conditions[f"target_{name}"]
        order = np.arange(len(errors)) + 1
        axes.axhspan(-width, width, color="0.93")
        axes.axhline(0, color="0.6", lw=0.6)
        for members, look in by_cct(conditions["nominal_cct_k"]):
            spread = conditions[f"{name}_uncertainty"][members]
            axes.errorbar(order[members], errors[members], spread, ls="none", ms=2.5, elinewidth=0.5, **look)
        axes.set(title=title, xlabel="Condition")
        axes.margins(y=0.12)
    panels[0].set_ylabel("Measured minus target")
    canvas.legend(figure, panels[0])
    return figure


def rf_rg_plane(conditions: Table, regions: dict[int, list[tuple[float, float]]]) -> Figure:
    """Draw the conditions in the Rf-Rg plane, with the reachable regions, their red shift and their tint."""
    figure, (plane, shape, tint) = canvas.panels(4.2, 1, 3, width_ratios=(3, 2, 2))
    plane.axhline(100, color="0.85", lw=0.8, zorder=0)
    plane.scatter(conditions["target_rf"], conditions["target_rg"], 110, "0.55", marker="+", lw=0.6, label="target")
    for members, look in by_cct(conditions["nominal_cct_k"]):
        plane.scatter(conditions["rf"][members], conditions["rg"][members], 20, alpha=0.85, **look)
        if edge := regions.get(round(conditions["nominal_cct_k"][members][0])):
            plane.plot(*np.transpose(edge), color=look["color"], lw=0.6, alpha=0.6, zorder=0)
        shape.scatter(conditions["rg"][members], 100 * conditions["red_shift"][members], 20, alpha=0.85, **look)
        tint.scatter(conditions["rf"][members], conditions["tint_uv"][members], 20, alpha=0.85, **look)
    plane.set(xlabel="Rf", ylabel="Rg")
    shape.set(xlabel="Rg", ylabel="Red chroma shift (%)")
    tint.set(xlabel="Rf", ylabel="Residual tint against the reference (Δu'v')")
    canvas.legend(figure, plane)
    return figure
