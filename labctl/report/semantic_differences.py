"""The figure and the tables of scales whose ratings are visual colour differences."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..analysis.semantic.differences import FORMULAS, ColourDifferences
from ..analysis.semantic.fit import SemanticFit
from . import canvas
from .builder import Rows
from .canvas import COLOURS

PARTS = {"differences", "differences-pairs", "differences-observers", "differences-stress"}
_TITLES = {"dE00": "ΔE00", "dE76": "ΔE*ab"}
_MOST_DRAWN = 6
_MOST_PAIRS_WITH_BARS = 300


def figures(fit: SemanticFit) -> Iterator[tuple[str, Figure]]:
    """Draw each scale's visual differences against each formula's, if any scale has a STRESS."""
    scales = [(name, found) for name, found in fit.differences.items() if found.formulas][:_MOST_DRAWN]
    if not scales:
        return
    figure, panels = canvas.panels(3.4 * len(scales) + 0.3, len(scales), len(FORMULAS), sharey="row")
    for row, (name, found) in zip(panels.reshape(len(scales), -1), scales, strict=True):
        for axes, formula in zip(row, found.formulas, strict=False):
            _against_formula(axes, found, formula)
        row[0].set_ylabel(f"Visual difference\n{name[:40]}")
        row[0].set_ylim(bottom=0)
    yield "differences", figure


def _against_formula(axes: Axes, found: ColourDifferences, formula: str) -> None:
    fitted = found.formulas[formula]
    computed = [getattr(pair, formula.lower()) for pair in found.by_pair]
    visual, low, high = np.array([(pair.visual_difference, pair.low, pair.high) for pair in found.by_pair], float).T
    axes.plot([0, max(computed)], [0, fitted.slope * max(computed)], color="0.6", lw=0.8)
    is_sparse = len(computed) <= _MOST_PAIRS_WITH_BARS
    if is_sparse:
        axes.vlines(computed, low, high, color=COLOURS[3], lw=0.8, alpha=0.5)
    axes.plot(computed, visual, ".", color=COLOURS[3], ms=8 if is_sparse else 3, mew=0, rasterized=not is_sparse)
    axes.set(title=f"STRESS {fitted.stress:.1f}", xlabel=_TITLES[formula], xlim=(0, None))


def tables(fit: SemanticFit) -> Iterator[tuple[str, Rows]]:
    """Give the tables of the formulas, the pairs and the observers, each with its name."""
    formulas: Rows = []
    pairs: Rows = []
    observers: Rows = []
    for name, found in fit.differences.items():
        scale = {"scale": name}
        formulas += [scale | {"formula": formula} | each.model_dump() for formula, each in found.formulas.items()]
        pairs += [scale | each.model_dump() for each in found.by_pair]
        observers += [scale | each.model_dump() for each in found.by_observer]
    yield "differences-stress", formulas
    yield "differences-pairs", pairs
    yield "differences-observers", observers
