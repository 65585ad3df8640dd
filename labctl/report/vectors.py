"""TM-30's colour vector graphics, many to a page."""

from collections.abc import Iterator, Sequence

import matplotlib
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ..light import tm30
from ..light.metrics import metrics
from ..spectrum import GRID_NM, Floats
from . import canvas

_COLUMNS, _ROWS = 10, 6
_MOST_PAGES = 5
_PITCH = np.array([2.9, -3.6])
_HUE_COLOURS = matplotlib.colormaps["hsv"](np.interp(np.arange(16), [0, 4, 8, 12, 15], [0, 0.15, 0.46, 0.7, 0.95])) * [
    0.85,
    0.85,
    0.85,
    1,
]


def pages(names: Sequence[str], spectra: Floats) -> Iterator[Figure]:
    """Of the lights that have TM-30 values."""
    lights = metrics(GRID_NM, spectra, None)
    whites = np.flatnonzero(np.isfinite(lights.rg))[: _MOST_PAGES * _COLUMNS * _ROWS]
    circle = np.exp(2j * np.pi * np.linspace(0, 1, 49))
    for start in range(0, len(whites), _COLUMNS * _ROWS):
        page = whites[start : start + _COLUMNS * _ROWS]
        rows, columns = np.divmod(np.arange(len(page)), _COLUMNS)
        centres = (_PITCH[0] * columns + 1j * _PITCH[1] * rows)[:, None]
        reference, test = (each + centres for each in tm30.colour_vectors(spectra[page], lights.cct_k[page]))
        figure, (axes,) = canvas.panels(0.3 + 1.16 * (rows[-1] + 1))
        for points, look in [
            (circle + centres, {"color": "0.25", "lw": 0.6}),
            (np.column_stack([test, test[:, 0]]), {"color": "#c22", "lw": 0.9}),
            (np.column_stack([reference.ravel(), test.ravel()]), {"color": _HUE_COLOURS, "lw": 1.1}),
        ]:
            axes.add_collection(LineCollection([*np.dstack([points.real, points.imag])], **look))
        for row, (centre,) in zip(page, centres, strict=True):
            rendition = f"Rf {lights.rf[row]:.0f}\nRg {lights.rg[row]:.0f}"
            axes.text(centre.real, centre.imag, rendition, ha="center", va="center", fontsize=6.5)
            axes.text(centre.real, centre.imag - 1.5, names[row][:20], ha="center", va="top", fontsize=5.5)
        axes.set(xlim=(-1.5, _PITCH[0] * _COLUMNS - 1.4), ylim=(_PITCH[1] * rows[-1] - 2, 1.5), aspect="equal")
        axes.set_axis_off()
        yield figure
