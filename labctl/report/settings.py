"""The report's part on an adjustment: the mean settings, every trial from its start, and the ellipses."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from ..analysis.adjusted import wording as in_units
from ..analysis.adjusted.fit import CHROMATICITY, plane_of
from ..analysis.adjusted.results import AdjustmentFit, MeanSetting
from ..analysis.adjusted.settings import PooledSettings
from ..analysis.results import Fit
from ..light.axes import LUX
from ..records.columns import rows_of
from ..records.runs import Run
from ..study.adjustment_range import AdjustmentRange
from ..trials.questions import ADJUST
from . import canvas
from . import wording as say
from .builder import Page
from .canvas import COLOURS, shortened

PARTS = {"settings", "setting-trials", "setting-starts", "setting-ellipses"}
_MOST_DRAWN = 40
_MOST_IN_LEGEND = 12
_LEAST_VIEW_UV = 0.001
"""To each side, so that the meter's noise alone does not fill a figure."""


def add(page: Page, fit: Fit) -> None:
    """Add the findings, results and statistics of a fit's settings, if it has any."""
    found = fit.adjustment
    pooled = fit.answers.settings
    if not (found and pooled):
        return
    page.findings += [f"Observers were told “{fit.answers.questions[ADJUST]}”", *found.findings]
    page.statistics.append(" ".join(_statistics(found, pooled)))
    page.headline.append((f"{found.trials:,}", "settings"))
    page.draw([("settings", _means(found, pooled)), ("setting-starts", _from_starts(pooled))])
    if found.ellipses:
        page.draw([("setting-ellipses", _ellipses(found, pooled))])
    page.add_rows("settings", (_row(each) for each in found.settings))
    for exhibit, settings in found.by_exhibit.items():
        page.add_rows("settings", (_row(each) | {"exhibit": exhibit} for each in settings))
    page.add_rows("setting-trials", rows_of(pooled.table))
    page.add_rows("setting-ellipses", (each.model_dump(exclude={"covariance"}) for each in found.ellipses))
    page.add_section("settings.html", found=found, in_units=in_units, chromaticity=CHROMATICITY)


def of_procedure(run: Run) -> Iterator[str]:
    """Say, for the methods, what observers adjusted and how."""
    procedure = run.study["procedure"]
    span = AdjustmentRange.of(procedure["vary"], procedure["steps"])
    ranges = [
        f"{say.factor(axis)} from {low:g} to {high:g} {'times' if axis == LUX else 'around'} the condition's"
        for axis, (low, high) in zip(span.axes, span.ends, strict=True)
    ]
    count = np.sum((run.tables["schedule"]["kind"] == "trial") & (run.tables["schedule"]["again_of"] == 0))
    yield f"By the method of adjustment, observers set {say.joined(ranges)}, among {span.steps} levels an axis."
    yield "The keys moved the light by relative steps, and nothing but the light showed its position."
    yield f"A full session had {say.counted(int(count), 'scored trial')}, in rounds of the conditions in random order."
    yield "Each started at a random level in an outer third of the range, equally often from either side."
    yield "The lights on the way were predicted from the tuned condition, with the least change of spectrum."
    if run.study["trial"]["against"]:
        yield "The fixed lamp made up for the changing leakage, where that was over 0.3 of a tolerance."
    yield "After the session, each accepted light was shown again and measured."


def _statistics(found: AdjustmentFit, pooled: PooledSettings) -> Iterator[str]:
    """Say, for the methods, how the settings were analysed."""
    predicted = np.count_nonzero(~pooled.trials["is_measured"])
    exception = f", but for {predicted} that were predicted" if predicted else ""
    yield f"Settings are measured values{exception}."
    yield "Each is the mean of the observers' means, with Student's 95% interval over observers."
    yield "No standard error was taken to be less than that of rounding to the steps."
    if LUX in pooled.axes:
        yield "Illuminances and their ratios were averaged as logarithms."
    yield "The SDs within and between observers are those of a one-way random-effects ANOVA."
    yield "The effect of the starting side was tested by a paired t-test over observers, with Bonferroni's correction."
    if found.ellipses:
        yield "Ellipses are of one standard deviation, from the settings' covariance."


def _row(setting: MeanSetting) -> dict[str, Any]:
    """Flatten a setting into one row of a table."""
    row = {"condition": setting.condition, "axis": setting.axis}
    for name, value in setting.model_dump(exclude={"by_observer"}, exclude_none=True).items():
        row |= {f"{name}_{key}": each for key, each in value.items()} if isinstance(value, dict) else {name: value}
    return row


def _means(found: AdjustmentFit, pooled: PooledSettings) -> Figure:
    """Draw each condition's mean with its interval, over the observers' own means."""
    names = pooled.conditions[:_MOST_DRAWN]
    figure, panels = canvas.panels(1.3 + 0.35 * len(names), 1, len(pooled.axes), sharey=True)
    for axes, axis in zip(panels, pooled.axes, strict=True):
        for each in found.settings:
            if each.axis != axis or each.condition not in names:
                continue
            row = names.index(each.condition)
            own = list(each.by_observer.values())
            axes.plot(own, np.full(len(own), row + 0.2), "|", color="0.55")
            axes.plot([each.low, each.high], [row, row], color=COLOURS[3])
            axes.plot(each.mean, row, "o", color=COLOURS[3])
        axes.set(xlabel=say.factor_title(axis), ylim=(len(names) - 0.4, -0.6))
        axes.locator_params("x", nbins=5)
        axes.set_yticks(range(len(names)), [shortened(name) for name in names])
    return figure


def _from_starts(pooled: PooledSettings) -> Figure:
    """Draw each trial's setting against its start."""
    figure, panels = canvas.panels(3.4, 1, len(pooled.axes))
    for axes, (axis, of_axis) in zip(panels, pooled.by("axis").items(), strict=True):
        for index, (name, rows) in enumerate(of_axis.by("condition").items()):
            axes.plot(rows["start"], rows["value"], ls="none", ms=3, label=shortened(name), **canvas.look(index))
        # On the scale of the starts, the meter's noise between equal settings does not look like an effect.
        axes.update_datalim(np.column_stack([of_axis["start"], of_axis["start"]]))
        at_end = of_axis.rows(of_axis["at_end"])
        axes.plot(at_end["start"], at_end["value"], "o", ms=9, mfc="none", color="black")
        axes.set(xlabel=f"Start: {say.factor_title(axis)}", ylabel=f"Setting: {say.factor_title(axis)}")
    _add_legend(figure, panels[0], pooled)
    return figure


def _ellipses(found: AdjustmentFit, pooled: PooledSettings) -> Figure:
    """Draw every setting in the plane of the two axes, with each condition's ellipses."""
    figure, (axes,) = canvas.panels(5)
    for index, (name, rows) in enumerate(pooled.by("condition").items()):
        look = canvas.look(index)
        plane, points = plane_of(rows)
        axes.plot(*points.T, ls="none", ms=3, alpha=0.6, label=shortened(name), **look)
        for each in found.ellipses:
            if each.condition == name:
                outline = {"fill": False, "color": look["color"], "ls": "-" if each.of == "all" else "--"}
                size = (2 * each.semi_major, 2 * each.semi_minor)
                axes.add_patch(Ellipse(each.centre, *size, angle=each.angle_deg, **outline))
    axes.set(xlabel=say.factor_title(plane[0]), ylabel=say.factor_title(plane[1]))
    if plane == CHROMATICITY:
        axes.update_datalim(points.mean(axis=0) + np.array([[-_LEAST_VIEW_UV], [_LEAST_VIEW_UV]]))
        axes.set_aspect("equal", adjustable="datalim")
    _add_legend(figure, axes, pooled)
    return figure


def _add_legend(figure: Figure, axes: Any, pooled: PooledSettings) -> None:
    if 1 < len(pooled.conditions) <= _MOST_IN_LEGEND:
        canvas.legend(figure, axes)
