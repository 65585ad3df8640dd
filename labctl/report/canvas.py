"""What every figure shares: its style, its size, and the mark of simulated data."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from ..imaging.fonts import east_asian_families
from ..spectrum import Floats

WIDTH_IN = 9.5
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "labctl",
    "text.parse_math": False,  # users' names stay text
}
# Okabe and Ito's colours, which stay apart with every common colour-vision deficiency.
COLOURS = ("#D55E00", "#E69F00", "#009E73", "#0072B2", "#CC79A7", "#56B4E9")
_MARKERS = "osD^vP"


def by_cct(cct_k: Floats) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Give each CCT's rows as a mask, with the colour, marker and label to draw them with."""
    for index, each in enumerate(np.unique(cct_k)):
        lap, place = divmod(index, len(COLOURS))  # when the colours come round again, they get other markers
        marker = _MARKERS[(place + lap) % len(_MARKERS)]
        yield cct_k == each, {"color": COLOURS[place], "marker": marker, "label": f"{each:g} K"}


@contextmanager
def style() -> Iterator[None]:
    """Draw in the report's style, with fonts for East Asian names."""
    fonts = ["sans-serif", *east_asian_families()]
    with matplotlib.rc_context(_STYLE | {"font.family": fonts}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def panels(height_in: float, rows: int = 1, columns: int = 1, **options: Any) -> tuple[Figure, Any]:
    """Make a figure as wide as the page, and return it with a flat array of its axes."""
    figure = Figure((WIDTH_IN, height_in), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options).ravel()


def save(figure: Figure, file: Path | IO[bytes], kind: str, simulated: bool) -> None:
    """Save a figure in the format `kind`, such as "svg", marked if its data are simulated."""
    if simulated:  # on each figure, because figures get copied out of reports
        figure.suptitle("SIMULATED", x=0.995, ha="right", color="#a33", size=8, weight="bold", family="sans-serif")
    metadata = {"Date": None, "Creator": None} if kind == "svg" else None  # so that the same figure is the same file
    figure.savefig(file, format=kind, dpi=150, metadata=metadata)


def rendered(figure: Figure, kind: str, simulated: bool) -> bytes:
    """Give the bytes of the file that `save` would write."""
    image = io.BytesIO()
    save(figure, image, kind, simulated)
    return image.getvalue()


def legend(figure: Figure, axes: Any) -> None:
    """Put one panel's legend below the whole figure."""
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=8)
