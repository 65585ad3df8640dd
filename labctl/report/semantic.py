"""The figures and tables of semantic scales, which need only the fit and so serve a study and anyone's tables alike."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..analysis.semantic.features import pair_features, with_chroma
from ..analysis.semantic.fit import SemanticFit
from ..analysis.semantic.model import ScaleModel, SemanticModel
from ..analysis.semantic.search import lighter_first
from ..light.differences import lab_to_srgb
from ..spectrum import Ints
from . import canvas, semantic_differences, semantic_findings
from .builder import Page, Rows
from .canvas import COLOURS

MOST_DRAWN = 10
"""Scales. The tables have them all."""
PARTS = {f"semantic-{name}" for name in ("predicted", "order", "colour", "scales", "stimuli", "observers")}
PARTS |= semantic_differences.PARTS
_IN_A_ROW = 5
_STEPS = 40
_TRAITS = {"L*": 0, "a*": 1, "b*": 2, "Chroma": 3}
_PAIR_TRAITS = {"ΔE76 within the pair": 8}
"""With the above, each trait's column among the features."""
_AGREEMENT = ("alpha", "icc2_1", "icc2_k", "noise_floor", "repeatability")


def add(page: Page, fit: SemanticFit) -> None:
    """Add the findings, results and statistics of rated samples."""
    page.draw(figures(fit))
    page.tables |= tables(fit)
    page.findings += semantic_findings.findings(fit)
    if fit.observers:
        page.statistics.append(
            f"A {'pair' if fit.paired else 'sample'}'s score is the mean of its first presentations, estimated jointly "
            f"with the observers' offsets. Repeats ({fit.repeats_only:,}) served only to judge consistency."
        )
    page.add_section("semantic.html", semantic=fit, most_drawn=MOST_DRAWN)


def figures(fit: SemanticFit) -> Iterator[tuple[str, Figure]]:
    """Draw the figures of a fit's colour differences and of its model, where it has them, each with its name."""
    yield from semantic_differences.figures(fit)
    if model := fit.model:
        scales = model.scales[:MOST_DRAWN]
        yield "semantic-predicted", _predicted(fit, scales)
        yield "semantic-order", _order(model, scales)
        yield "semantic-colour", _against_colour(model, scales)


def _predicted(fit: SemanticFit, scales: list[ScaleModel]) -> Figure:
    """Draw each scale's held-out predictions against its mean ratings."""
    rows = math.ceil(len(scales) / _IN_A_ROW)
    columns = max(math.ceil(len(scales) / rows), 3)
    figure, panels = canvas.panels(rows * (canvas.WIDTH_IN / columns + 0.5) + 0.3, rows, columns)
    for axes, scale in zip(panels, scales, strict=False):
        rated = fit.scales[scale.name].by_stimulus
        ends = (scale.low, scale.high)
        axes.plot(ends, ends, color="0.7", lw=0.8)
        look: dict[str, Any] = {"color": COLOURS[3], "ms": 7 if len(rated) < 100 else 2.5, "mew": 0, "rasterized": True}
        axes.plot(scale.means, [each.held_out for each in rated], ".", **look)
        axes.set(title=f"{scale.name[:24]}\nRMSE {scale.written(scale.rmse or 0)}", xlabel="Mean rating", aspect=1)
    for axes in panels[len(scales) :]:
        axes.set_visible(False)
    for axes in panels[::columns]:
        axes.set_ylabel("Predicted while held out")
    return figure


def _order(model: SemanticModel, scales: list[ScaleModel]) -> Figure:
    """Draw each scale's stimuli as a strip of colours, from the lowest score to the highest."""
    figure, panels = canvas.panels(0.85 * len(scales) + 0.3, len(scales))
    for axes, scale in zip(panels, scales, strict=True):
        order = np.argsort(scale.means)
        shown = order[np.linspace(0, len(order) - 1, min(len(order), _STEPS)).round().astype(int)]
        srgb, _ = lab_to_srgb(model.lab[_sides(model, scale)[shown].T])
        axes.imshow(srgb, aspect="auto", interpolation="none")
        ticks = np.linspace(0, len(shown) - 1, 5).round().astype(int)
        axes.set_xticks(ticks, [scale.written(each) for each in scale.means[shown[ticks]]], fontsize=7)
        axes.set_yticks([0.5], [scale.name[:24]])
        axes.tick_params(left=False)
        axes.spines[:].set_visible(False)
    return figure


def _sides(model: SemanticModel, scale: ScaleModel) -> Ints:
    """Give each stimulus's two samples: in the order of their roles, or else the lighter first."""
    return np.array(scale.stimuli) if model.roles else lighter_first(model.lab, np.array(scale.stimuli))


def _against_colour(model: SemanticModel, scales: list[ScaleModel]) -> Figure:
    """Draw each scale's mean ratings against each trait of the colours."""
    traits = list(_TRAITS.items())
    if model.paired:
        traits += _PAIR_TRAITS.items()
    figure, panels = canvas.panels(1.35 * len(scales) + 0.6, len(scales), len(traits), sharex="col", sharey="row")
    for row, scale in zip(panels.reshape(len(scales), -1), scales, strict=True):
        features = pair_features(*with_chroma(model.lab)[np.array(scale.stimuli).T])
        colours, _ = lab_to_srgb(features[:, :3])
        size = 24 if len(features) < 100 else 6
        for axes, (_, column) in zip(row, traits, strict=True):
            axes.scatter(features[:, column], scale.means, size, colours, ec="0.4", lw=size / 60, rasterized=True)
        row[0].set_ylabel(scale.name[:18])
    for axes, (name, _) in zip(panels[-len(traits) :], traits, strict=True):
        axes.set_xlabel(f"{name}, mean of the two" if model.paired and name in _TRAITS else name)
    return figure


def tables(fit: SemanticFit) -> Iterator[tuple[str, Rows]]:
    """Give the tables of the scales, the stimuli and the observers, each with its name."""
    scales: Rows = []
    stimuli: Rows = []
    observers: Rows = []
    for scale in fit.scales.values():
        row = scale.model_dump(exclude={"correlations", "reliability", "by_stimulus"})
        row |= {key: getattr(scale.reliability, key, None) for key in _AGREEMENT}
        row |= {f"r_with_{trait}": r for trait, r in scale.correlations.items()}
        scales.append(row)
        stimuli += [{"scale": scale.name} | each.model_dump() for each in scale.by_stimulus]
        if scale.reliability:
            observers += [{"scale": scale.name} | each.model_dump() for each in scale.reliability.by_observer]
    yield "semantic-scales", scales
    yield "semantic-stimuli", stimuli
    yield "semantic-observers", observers
    yield from semantic_differences.tables(fit)
