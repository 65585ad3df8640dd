"""What every figure shares: its style, its size, and the mark of simulated data."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import matplotlib
from matplotlib.figure import Figure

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


@contextmanager
def style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def panels(height_in: float, rows: int = 1, columns: int = 1, **options: Any) -> tuple[Figure, Any]:
    figure = Figure((WIDTH_IN, height_in), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options).ravel()


def save(figure: Figure, file: Path | IO[bytes], kind: str, simulated: bool) -> None:
    if simulated:  # on each figure, because figures get copied out of reports
        figure.suptitle("SIMULATED", x=0.995, ha="right", color="#a33", fontsize=8, fontweight="bold")
    figure.savefig(file, format=kind, dpi=150, metadata={"Date": None, "Creator": None} if kind == "svg" else None)


def data_uri(figure: Figure, simulated: bool) -> str:
    image = io.BytesIO()
    save(figure, image, "svg", simulated)
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
