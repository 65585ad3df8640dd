"""The figures that only ratings have: marginal means, a profile of all scales, and the observers' agreement."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..analysis.factorial.results import LevelMean
from ..analysis.reliability import LEAST_CORRELATION, ObserverReliability
from ..analysis.results import Fit, ScaleFit
from ..spectrum import Floats
from . import canvas, wording
from .canvas import COLOURS, shortened
from .score_figures import ScoreAxis, errors_of, label_levels

_MOST_LINES = 12
_MOST_PROFILES = 3
_MOST_OBSERVERS_NAMED = 60


def means_by_factor(scale: ScaleFit, factors: Sequence[str]) -> dict[str, list[LevelMean]]:
    """Give the marginal means of each of these factors that has few enough levels to draw."""
    by_factor = {factor: list(means) for factor, means in groupby(scale.by_level, lambda each: each.factor)}
    return {factor: means for factor, means in by_factor.items() if factor in factors and len(means) <= _MOST_LINES}


def marginal_means(by_factor: dict[str, list[LevelMean]], axis: ScoreAxis) -> Figure:
    """Draw each factor's marginal means in a panel."""
    rows = math.ceil(len(by_factor) / 4)
    figure, panels = canvas.panels(0.5 + 2.3 * rows, rows, math.ceil(len(by_factor) / rows), sharey=True)
    for axes, (factor, means) in zip(panels, by_factor.items(), strict=False):
        values = np.array([(each.mean, each.low, each.high) for each in means], float)
        axes.errorbar(range(len(means)), values[:, 0], errors_of(values), fmt="o", color=COLOURS[3], ms=4, lw=1)
        axes.set_xlim(-0.5, len(means) - 0.5)
        label_levels(axes.xaxis, factor, [each.level for each in means])
    for axes in panels[len(by_factor) :]:
        axes.remove()
    panels[0].set(ylabel=axis.title, ylim=axis.limits)
    return figure


def profile(fit: Fit) -> Figure | None:
    """Draw each scale as a row from its low end to its high end, with a line for each level of a factor."""
    keys = [*fit.factors, "condition"]
    by_scale = [means_by_factor(scale, keys) for scale in fit.scales.values()]
    factors = list(dict.fromkeys(factor for by_factor in by_scale for factor in by_factor))[:_MOST_PROFILES]
    if not factors:
        return None
    ends = np.array([scale.scale for scale in fit.scales.values()], float)
    share_ends = (ends == ends[0]).all()
    axis = ScoreAxis("Mean rating", tuple(ends[0])) if share_ends else ScoreAxis("Mean, as % of the scale", (0, 100))
    rows = np.arange(len(ends))
    figure, panels = canvas.panels(1.9 + 0.32 * len(rows), 1, len(factors), sharey=True)
    for axes, factor in zip(panels, factors, strict=True):
        _draw_profiles(axes, [by_factor.get(factor, []) for by_factor in by_scale], None if share_ends else ends)
        axes.set(xlim=axis.limits, xlabel=axis.title, ylim=(len(rows) - 0.5, -0.5))
        axes.grid(color="0.92")
        title = shortened(wording.factor_title(factor))
        axes.legend(title=title, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=5 - len(factors), fontsize=8)
    labels = [fit.answers.scales[name].labels or (name, "") for name in fit.scales]
    panels[0].set_yticks(rows, [shortened(low) for low, _ in labels])
    right = panels[-1].secondary_yaxis("right")
    right.set_yticks(rows, [shortened(high) for _, high in labels])
    return figure


def _draw_profiles(axes: Any, by_scale: list[list[LevelMean]], ends: Floats | None) -> None:
    """Draw a line through the scales for each level. With the scales' `ends`, draw means as percentages of them."""
    means = [{each.level: each for each in own} for own in by_scale]
    levels = list(dict.fromkeys(level for each in means for level in each))
    for line, level in enumerate(levels):
        values = np.array([_with_interval(each.get(level)) for each in means], float)
        if ends is not None:
            values = 100 * (values - ends[:, :1]) / np.maximum(np.diff(ends), 1e-9)
        places = np.arange(len(means)) + 0.3 * (line + 0.5) / len(levels) - 0.15
        look = canvas.look(line) | {"label": shortened(wording.level(level), 20), "ms": 4, "lw": 1}
        axes.errorbar(values[:, 0], places, xerr=errors_of(values), elinewidth=0.6, **look)


def _with_interval(mean: LevelMean | None) -> tuple[float | None, ...]:
    return (mean.mean, mean.low, mean.high) if mean else (None, None, None)


def observers(by_observer: Sequence[ObserverReliability]) -> Figure:
    """Draw each observer's agreement with the others, and their offset against their STRESS."""
    figure, (agreement, offsets) = canvas.panels(3, 1, 2, width_ratios=(2, 1))
    ranked = sorted(by_observer, key=lambda each: -2 if each.r is None else each.r)
    r = np.array([each.r for each in ranked], float)
    colours = [COLOURS[0] if each.flag else COLOURS[3] for each in ranked]
    agreement.scatter(range(len(r)), r, 16, colours)
    agreement.axhline(LEAST_CORRELATION, color="0.6", lw=0.8, ls="--")
    agreement.set(ylabel="r with the others' mean", ylim=(np.nanmin([*r, 0]) - 0.05, 1.02), xlabel="Observer")
    if len(r) <= _MOST_OBSERVERS_NAMED:
        agreement.set_xticks(
            range(len(r)), canvas.labels_of([each.name for each in ranked], 20), rotation=90, fontsize=7
        )
    offsets.scatter([each.offset for each in ranked], [each.stress or np.nan for each in ranked], 16, colours)
    offsets.set(xlabel="Observer's offset", ylabel="STRESS against the mean")
    return figure
