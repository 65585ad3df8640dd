"""TM-30's colour vector graphics, many to a page."""

from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ..light import tm30
from ..light.metrics import Metrics, metrics
from ..spectrum import GRID_NM, Floats
from . import canvas
from .builder import Page

PART = "colour-vectors"
_COLUMNS = 10
_ON_A_PAGE = 6 * _COLUMNS
_MOST_PAGES = 5
_ACROSS = 2.9
_DOWN = -3.6
"""From one graphic's centre to the next, in radii of the reference circle."""
_BIN_HUES = np.interp(np.arange(16), [0, 4, 8, 12, 15], [0, 0.15, 0.46, 0.7, 0.95])
_HUE_COLOURS = matplotlib.colormaps["hsv"](_BIN_HUES) * [0.85, 0.85, 0.85, 1]


def add(page: Page, names: Sequence[str], spectra: Floats) -> None:
    """Add these lights' graphics to a report."""
    drawn = {f"{PART}-{number}": figure for number, figure in enumerate(_pages(names, spectra), 1)}
    page.draw(drawn.items())
    page.add_section("vectors.html", names=list(drawn))


def _pages(names: Sequence[str], spectra: Floats) -> Iterator[Figure]:
    """Draw a graphic for each light that has TM-30 values, up to five pages of them."""
    lights = metrics(GRID_NM, spectra, None)
    whites = np.flatnonzero(np.isfinite(lights.rg))[: _MOST_PAGES * _ON_A_PAGE]
    for start in range(0, len(whites), _ON_A_PAGE):
        yield _page(whites[start : start + _ON_A_PAGE], names, spectra, lights)


def _page(shown: Any, names: Sequence[str], spectra: Floats, lights: Metrics) -> Figure:
    """Draw the lights with these indices on one pair of axes, which is far quicker than a panel for each."""
    rows, columns = np.divmod(np.arange(len(shown)), _COLUMNS)
    centres = (_ACROSS * columns + 1j * _DOWN * rows)[:, None]
    reference, test = (each + centres for each in tm30.colour_vectors(spectra[shown], lights.cct_k[shown]))
    circle = np.exp(2j * np.pi * np.linspace(0, 1, 49))
    figure, (axes,) = canvas.panels(0.3 + 1.16 * (rows[-1] + 1))
    _draw_lines(axes, circle + centres, color="0.25", lw=0.6)
    _draw_lines(axes, np.column_stack([test, test[:, 0]]), color="#c22", lw=0.9)
    _draw_lines(axes, np.column_stack([reference.ravel(), test.ravel()]), color=_HUE_COLOURS, lw=1.1)
    for index, (centre,) in zip(shown, centres, strict=True):
        rendition = f"Rf {lights.rf[index]:.0f}\nRg {lights.rg[index]:.0f}"
        axes.text(centre.real, centre.imag, rendition, ha="center", va="center", fontsize=6.5)
        axes.text(centre.real, centre.imag - 1.5, canvas.shortened(names[index], 20), ha="center", va="top", fontsize=6)
    axes.set(xlim=(-1.5, _ACROSS * _COLUMNS - 1.4), ylim=(_DOWN * rows[-1] - 2, 1.5), aspect="equal")
    axes.set_axis_off()
    return figure


def _draw_lines(axes: Any, points: Any, **look: Any) -> None:
    """Draw a line through each row of points, which are complex numbers."""
    axes.add_collection(LineCollection(list(np.dstack([points.real, points.imag])), **look))
