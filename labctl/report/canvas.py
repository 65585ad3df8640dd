"""What every figure shares: its style, its size, and the mark of simulated data."""

import io
import os
import re
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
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
    "axes.formatter.useoffset": False,  # each tick is the value itself
    "legend.frameon": False,
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "labctl",
    "text.parse_math": False,  # users' names stay text
}
# Okabe and Ito's colours, which stay apart with every common colour-vision deficiency.
COLOURS = ("#D55E00", "#E69F00", "#009E73", "#0072B2", "#CC79A7", "#56B4E9")
_UNLIKE_FIRST = (0, 3, 2, 4, 1, 5)
"""Places in COLOURS, so that a few lines get the colours that differ most."""
_MARKERS = "osD^vP"
_LEGEND_LETTERS = 125
"""That fit across a figure."""


def look(index: int) -> dict[str, Any]:
    """Give one of several lines its colour and marker. When the colours come round again, they get other markers."""
    lap, place = divmod(index, len(COLOURS))
    return {"color": COLOURS[_UNLIKE_FIRST[place]], "marker": _MARKERS[(place + lap) % len(_MARKERS)]}


def by_cct(cct_k: Floats) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Give each CCT's rows as a mask, with the colour, marker and label to draw them with. 0 stands for no white."""
    for index, each in enumerate(np.unique(cct_k)):
        warm_to_cool = COLOURS[index % len(COLOURS)]
        yield cct_k == each, look(index) | {"color": warm_to_cool, "label": f"{each:g} K" if each else "not white"}


def width_of(text: str) -> int:
    """Measure a text in Latin letters. An East Asian character is as wide as two."""
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def shortened(text: str, most: int = 28) -> str:
    """Cut the middle out of a label that is too wide for a figure. Names often differ only at their ends."""
    if width_of(text) <= most:
        return text
    kept = len(text) * most // width_of(text) - 1
    return f"{text[: kept // 2]}…{text[kept // 2 - kept :]}"


def labels_of(names: Sequence[str], most: int = 28) -> list[str]:
    """Shorten names for one axis. If some are too wide, first drop the words that all begin with."""
    if len(names) > 1 and max(map(width_of, names)) > most:
        shared = re.sub(r"[A-Za-z0-9.]*$", "", os.path.commonprefix(list(names)))  # noqa: RUF071
        if shared:
            names = [f"…{name.removeprefix(shared)}" for name in names]
    return [shortened(name, most) for name in names]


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


def legend(figure: Figure, axes: Any, title: str | None = None) -> None:
    """Put one panel's legend below the whole figure, in as many columns as fit."""
    handles, labels = axes.get_legend_handles_labels()
    columns = _LEGEND_LETTERS // (max(map(width_of, labels), default=0) + 8)
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, title=title)
