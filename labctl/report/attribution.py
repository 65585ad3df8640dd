"""An attribution model's confusion matrix, colour spaces and calibration."""

from pathlib import Path
from typing import Any

import numpy as np

from ..files import replacing
from ..imaging.attribution.results import Evaluation
from . import canvas

_MOST_LABELLED = 15


def save_figure(found: Evaluation, path: Path) -> None:
    """Save the figure of a model's evaluation, in the format that the path's suffix names."""
    with canvas.style(), replacing(path) as draft:
        figure, _ = canvas.panels(5.5)
        figure.clear()
        axes = figure.subplot_mosaic("ab;ac", width_ratios=[3, 2])
        _confusion(axes["a"], found)
        _combinations(axes["b"], found)
        _calibration(axes["c"], found)
        canvas.save(figure, draft, path.suffix[1:].casefold(), simulated=False)


def _confusion(axes: Any, found: Evaluation) -> None:
    """Draw the share of each painter's held-out works that went to each painter."""
    shares = np.array(found.confusion) / np.sum(found.confusion, axis=1, keepdims=True)
    names = [name[:24] for name in found.artists]
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    axes.set(title=f"Held-out works, in %: {found.accuracy:.1%} right", xlabel="Attributed to", ylabel="Painted by")
    if len(names) > _MOST_LABELLED:
        return
    for row, column in np.argwhere(shares >= 0.005):
        share = shares[row, column]
        axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", color="w" if share > 0.5 else "k")


def _combinations(axes: Any, found: Evaluation) -> None:
    """Draw the accuracy of each combination of colour spaces, with its interval."""
    rows = {"as chosen": found} | found.combinations
    for place, (name, scores) in enumerate(rows.items()):
        colour = canvas.COLOURS[3 if name in found.combinations else 0]
        axes.plot(100 * np.array(scores.interval), [place] * 2, color=colour)
        axes.plot(100 * scores.accuracy, place, "o", color=colour, clip_on=False)
    axes.axvline(100 * found.majority_baseline, color="grey", linestyle=":")
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set(xlim=(0, 100), ylim=(len(rows) - 0.5, -0.5), title="Colour spaces, with 95% intervals")
    axes.set_xlabel("Accuracy (%). Dotted: the majority baseline")


def _calibration(axes: Any, found: Evaluation) -> None:
    """Draw how often the first choice was right, against the probability that it was given."""
    bands = np.array([[each.probability, each.accuracy, each.share] for each in found.calibration])
    said, right, share = 100 * bands.T
    axes.plot([0, 100], [0, 100], color="grey", linestyle=":")
    axes.scatter(said, right, 3 * share, color=canvas.COLOURS[0], clip_on=False)
    axes.set(xlim=(0, 100), ylim=(0, 100), title="Calibration; area shows the share of works")
    axes.set(xlabel="The first choice's probability (%)", ylabel="Right (%)")
