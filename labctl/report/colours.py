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
    figure = Figure((canvas.WIDTH_IN, 8.2), layout="constrained")
    axes: dict[str, Any] = figure.subplot_mosaic("ss;hl;rc", height_ratios=[0.16, 1.25, 1])
    shares, is_covered = colours.shares, ces_distances <= covered_within
    axes["s"].barh(0, 100 * shares, left=100 * (shares.cumsum() - shares), color=srgb, height=1)
    axes["s"].set(title="The typical colours, by weight (%)", xlim=(0, 100), ylim=(-0.5, 0.5), yticks=[])

    thinned = samples.on_grid[:: len(samples.names) // _MOST_DOTS + 1]
    dots, ces, own = (
        np.column_stack([jab, np.hypot(jab[:, 1], jab[:, 2])])
        for jab in map(typical.coordinates, (thinned, tables.evaluation_samples(), colours.on_grid))
    )
    sizes = 30 + 170 * shares / shares.max()
    for panel, columns in ((axes["h"], [1, 2]), (axes["l"], [3, 0])):
        panel.scatter(*dots[:, columns].T, 4, "0.7", lw=0, label="measured")
        panel.scatter(*ces[:, columns].T, 18, "0.25", marker="+", lw=0.7, label="TM-30's samples")
        for rows, marker, label in ((is_covered, "o", "typical, covered"), (~is_covered, "^", "typical, not covered")):
            fills = np.array(srgb)[rows].tolist()
            panel.scatter(*own[rows][:, columns].T, sizes[rows], fills, marker=marker, edgecolors="k", lw=0.5)
            panel.scatter([], [], 40, "w", marker=marker, edgecolors="k", lw=0.5, label=label)
    axes["h"].set(title="CAM02-UCS, under D65", xlabel="a'", ylabel="b'")
    axes["h"].set_aspect("equal", adjustable="datalim")
    axes["l"].set(title="Lightness against colourfulness", xlabel="M'", ylabel="J'")
    canvas.legend(figure, axes["h"])

    for reflectance, fill in zip(colours.reflectances, srgb, strict=True):
        axes["r"].plot(colours.wavelength_nm, 100 * reflectance, color=fill, lw=1.1)
    axes["r"].set(title="Their reflectances", xlabel="Wavelength (nm)", ylabel="%", facecolor="0.92", ylim=(0, None))

    for weights, colour, label in ((None, canvas.COLOURS[3], "by number"), (shares, canvas.COLOURS[0], "by weight")):
        axes["c"].ecdf(ces_distances, weights, color=colour, label=label)
    axes["c"].axvline(covered_within, color="0.5", lw=0.8, ls=":")
    axes["c"].set(xlabel="Threshold (CAM02-UCS difference)", ylabel="Share covered", xlim=(0, None), ylim=(0, 1.02))
    axes["c"].set_title(f"TM-30 covers {is_covered.sum()} of {len(shares)} within {covered_within:g}")
    axes["c"].legend(loc="lower right")
    return figure
