"""The figure of an exhibit's typical colours."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..light import tables, typical
from ..light.exhibit import Exhibit
from ..spectrum import Floats
from . import canvas

_MOST_DOTS = 3000


def typical_colours(
    colours: Exhibit, samples: Exhibit, srgb: Sequence[str], ces_distances: Floats, covered_within: float
) -> Figure:
    """Draw the typical colours: by weight, among the samples, as reflectances, and as TM-30 covers them."""
    figure = Figure((canvas.WIDTH_IN, 8.2), layout="constrained")
    axes: dict[str, Any] = figure.subplot_mosaic(
        [["strip", "strip"], ["hue", "lightness"], ["reflectances", "coverage"]], height_ratios=[0.16, 1.25, 1]
    )
    _draw_strip(axes["strip"], colours.shares, srgb)
    _draw_planes(axes["hue"], axes["lightness"], colours, samples, srgb, ces_distances <= covered_within)
    canvas.legend(figure, axes["hue"])
    _draw_reflectances(axes["reflectances"], colours, srgb)
    _draw_coverage(axes["coverage"], colours.shares, ces_distances, covered_within)
    return figure


def _draw_strip(axes: Any, shares: Floats, srgb: Sequence[str]) -> None:
    axes.barh(0, 100 * shares, left=100 * (shares.cumsum() - shares), color=srgb, height=1)
    axes.set(title="The typical colours, by weight (%)", xlim=(0, 100), ylim=(-0.5, 0.5), yticks=[])


def _jabm(reflectances: Floats) -> Floats:
    """Give CAM02-UCS's J', a', b' and the colourfulness M', with a row for each reflectance."""
    jab = typical.coordinates(reflectances)
    return np.column_stack([jab, np.hypot(jab[:, 1], jab[:, 2])])


def _draw_planes(
    hue: Any, lightness: Any, colours: Exhibit, samples: Exhibit, srgb: Sequence[str], is_covered: Any
) -> None:
    """Draw the samples, TM-30's samples and the typical colours, in a'b' and in M'J'."""
    measured = _jabm(samples.on_grid[:: len(samples.names) // _MOST_DOTS + 1])
    ces = _jabm(tables.evaluation_samples())
    own = _jabm(colours.on_grid)
    sizes = 30 + 170 * colours.shares / colours.shares.max()
    for panel, columns in ((hue, [1, 2]), (lightness, [3, 0])):
        panel.scatter(*measured[:, columns].T, 4, "0.7", lw=0, label="measured")
        panel.scatter(*ces[:, columns].T, 18, "0.25", marker="+", lw=0.7, label="TM-30's samples")
        for rows, marker, label in ((is_covered, "o", "typical, covered"), (~is_covered, "^", "typical, not covered")):
            fills = np.array(srgb)[rows].tolist()
            panel.scatter(*own[rows][:, columns].T, sizes[rows], fills, marker=marker, edgecolors="k", lw=0.5)
            panel.scatter([], [], 40, "w", marker=marker, edgecolors="k", lw=0.5, label=label)  # for the legend
    hue.set(title="CAM02-UCS, under D65", xlabel="a'", ylabel="b'")
    hue.set_aspect("equal", adjustable="datalim")
    lightness.set(title="Lightness against colourfulness", xlabel="M'", ylabel="J'")


def _draw_reflectances(axes: Any, colours: Exhibit, srgb: Sequence[str]) -> None:
    for reflectance, fill in zip(colours.reflectances, srgb, strict=True):
        axes.plot(colours.wavelength_nm, 100 * reflectance, color=fill, lw=1.1)
    axes.set(title="Their reflectances", xlabel="Wavelength (nm)", ylabel="%", facecolor="0.92", ylim=(0, None))


def _draw_coverage(axes: Any, shares: Floats, ces_distances: Floats, covered_within: float) -> None:
    """Draw the share of the typical colours that have a TM-30 sample within each threshold."""
    axes.ecdf(ces_distances, color=canvas.COLOURS[3], label="by number")
    axes.ecdf(ces_distances, shares, color=canvas.COLOURS[0], label="by weight")
    axes.axvline(covered_within, color="0.5", lw=0.8, ls=":")
    axes.set(xlabel="Threshold (CAM02-UCS difference)", ylabel="Share covered", xlim=(0, None), ylim=(0, 1.02))
    covered = (ces_distances <= covered_within).sum()
    axes.set_title(f"TM-30 covers {covered} of {len(shares)} within {covered_within:g}")
    axes.legend(loc="lower right")
