"""The report's part on thresholds: their intervals, the fitted functions with the answers, and the tracks."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, Locator, LogLocator, MaxNLocator, NullFormatter, NullLocator

from ..analysis.factorial.results import SIGNIFICANCE
from ..analysis.paired.wording import null_bias_text
from ..analysis.psychometric.axes import LevelAxis
from ..analysis.psychometric.results import MeanThreshold, Threshold, ThresholdFit
from ..analysis.psychometric.track_fit import counts_of
from ..analysis.psychometric.trials import ThresholdTrials, Track
from ..analysis.psychometric.wording import PROBLEMS, ladder_name, level_texts, method_text
from ..analysis.results import Fit
from ..spectrum import Floats
from ..trials.questions import CHOICE
from . import canvas
from . import wording as say
from .builder import Page

PARTS = {"thresholds", "threshold-means", "threshold-functions", "threshold-tracks"}
_MOST_PANELS = 12
_MOST_COLUMNS = 3
_MOST_IN_COLOUR = 12
_MOST_TRACKS_DRAWN = 4
_MOST_LISTED = 120
_BLOCKS_DRAWN = 8
_MOST_TICKS = 6
_ROUND_CHANGES = np.outer([0.001, 0.01, 0.1], [1, 2, 5]).ravel()
_ROUND_RATIOS = {1: np.r_[1 + _ROUND_CHANGES, 2, 5, 10, 100], -1: np.r_[1 - _ROUND_CHANGES, 0.2, 0.1, 0.01]}


class _Panel(NamedTuple):
    """One condition on one axis, with each observer's track and threshold."""

    mean: MeanThreshold
    own: list[tuple[Track, Threshold]]


class _RoundRatios(Locator):
    """Puts ticks at round ratios, on an axis of the sizes of their logarithms."""

    def __init__(self, level_axis: LevelAxis) -> None:
        self._level_axis = level_axis

    def __call__(self) -> Any:
        assert self.axis
        low, high = self.axis.get_view_interval()
        sizes = _drawn(self._level_axis, _ROUND_RATIOS[self._level_axis.sign])
        in_view = sizes[(low <= sizes) & (sizes <= high)]
        if len(in_view) < 2:
            ends = np.sort(self._level_axis.levels(np.log([low, high])))
            return _drawn(self._level_axis, MaxNLocator(_MOST_TICKS - 1, prune="both").tick_values(*ends))
        return in_view[:: -(-len(in_view) // _MOST_TICKS)]


def add(page: Page, fit: Fit) -> None:
    """Add the findings, results and statistics of a fit's thresholds, if it has any."""
    found = fit.psychometric
    trials = fit.answers.thresholds
    if not (found and trials):
        return
    page.findings += _findings(found)
    page.statistics.append(" ".join(_statistics(found, trials)))
    page.headline.append((f"{found.trials:,}", "trials"))
    pairs = list(zip(trials.tracks, found.thresholds, strict=True))
    panels = [
        _Panel(mean, [pair for pair in pairs if ladder_name(pair[1]) == ladder_name(mean)])
        for mean in found.means[:_MOST_PANELS]
    ]
    looks = _looks(trials.observers)
    page.draw([("thresholds", _intervals(panels)), ("threshold-functions", _functions(panels, looks, found.guess))])
    if all((track.total == 1).all() for track in trials.tracks):  # counts have no order
        page.draw([("threshold-tracks", _tracks(panels, looks))])
    page.add_rows("thresholds", (each.model_dump(exclude={"function", "tested"}) for each in found.thresholds))
    page.add_rows("threshold-means", (each.model_dump(exclude={"level_axis"}) for each in found.means))
    page.add_section(
        "thresholds.html",
        found=found,
        question=fit.answers.questions.get(CHOICE, ""),
        name_of=ladder_name,
        texts=level_texts,
        problems=PROBLEMS,
        most_listed=_MOST_LISTED,
        most_panels=_MOST_PANELS,
        most_tracks=_MOST_TRACKS_DRAWN,
    )


def _findings(found: ThresholdFit) -> Iterator[str]:
    yield from found.findings
    if found.null_bias and found.null_bias.p >= SIGNIFICANCE:
        yield f"The null trials show no clear bias to an interval: {null_bias_text(found.null_bias)}."


def _statistics(found: ThresholdFit, trials: ThresholdTrials) -> Iterator[str]:
    """Say how the functions were fitted, and where the intervals come from."""
    levels = "measured levels" if trials.is_of_ladders else "levels"
    yield f"A psychometric function of the {levels} was fitted to each observer's answers on each condition."
    yield method_text(found)
    yield (
        "The threshold is half-way up the function, and the JND is half the distance from a quarter to three quarters "
        "up. Each is the median of a Bayesian posterior, with its central 95% interval. The prior was uniform for the "
        "threshold and log-normal for the spread, and allowed lapse rates up to 15%."
    )
    if any(mean.observers > 1 for mean in found.means):
        yield "A condition's mean has Student's 95% interval over the observers, never narrower than their own allow."
    if found.null_bias:
        yield f"The bias to an interval was estimated from {say.counted(found.null_bias.trials, 'null trial')}."


def _looks(observers: list[str]) -> dict[str, dict[str, Any]]:
    """Give each observer one colour and marker in every figure, unless they are too many to tell apart."""
    if len(observers) > _MOST_IN_COLOUR:
        return {name: {"color": "0.5", "marker": "o"} for name in observers}
    return {name: canvas.look(index) | {"label": canvas.shortened(name)} for index, name in enumerate(observers)}


def _grid(panels: list[_Panel], row_height_in: float) -> tuple[Figure, list[Any]]:
    """Make a titled panel for each condition and axis."""
    columns = min(len(panels), _MOST_COLUMNS)
    rows = -(-len(panels) // columns)
    figure, grid = canvas.panels(0.5 + rows * row_height_in, rows, columns)
    for axes in grid[len(panels) :]:
        axes.remove()
    for axes, panel in zip(grid, panels, strict=False):
        axes.set_title(canvas.shortened(panel.mean.condition, 36))
    return figure, list(grid[: len(panels)])


def _drawn(axis: LevelAxis, levels: Any) -> Floats:
    """Give the coordinates at which levels are drawn. On a logarithmic axis they are the sizes of the changes."""
    positions = axis.positions(levels)
    if axis.spacing == "linear":
        return positions
    return np.where(np.isfinite(positions), np.exp(positions), np.nan)


def _label_levels(axes: Any, which: str, mean: MeanThreshold) -> None:
    """Scale and title the x or y axis, with its ticks written as levels."""
    axis = mean.level_axis
    title = "Level"
    if mean.axis:
        title = "Ratio of illuminance" if axis.is_ratio else f"Difference in {say.factor(mean.axis)}"
    axes.set(**{f"{which}label": title, f"{which}scale": axis.spacing})
    if axis.spacing == "log":
        ticks = getattr(axes, f"{which}axis")
        ticks.set_major_locator(LogLocator(subs=(1, 3)))
        ticks.set_major_formatter(FuncFormatter(lambda size, _: f"{axis.levels(np.log(size)):.4g}"))
        ticks.set_minor_formatter(NullFormatter())
        if axis.is_ratio:
            ticks.set(major_locator=_RoundRatios(axis), minor_locator=NullLocator())


def _limits(panels: list[_Panel], like: _Panel) -> tuple[float, float]:
    """Give the range of the levels of every panel on the same axis, so that conditions can be compared."""
    alike = [
        panel for panel in panels if (panel.mean.axis, panel.mean.level_axis) == (like.mean.axis, like.mean.level_axis)
    ]
    drawn = _drawn(like.mean.level_axis, np.concatenate([track.level for panel in alike for track, _ in panel.own]))
    return np.nanmin(drawn), np.nanmax(drawn)


def _intervals(panels: list[_Panel]) -> Figure:
    """Draw each observer's threshold and the mean, with their intervals."""
    most = min(max(len(panel.own) for panel in panels), 40)
    figure, grid = _grid(panels, 1.3 + 0.18 * most)
    for axes, panel in zip(grid, panels, strict=True):
        rows: list[Threshold | MeanThreshold] = [*(each for _, each in panel.own), panel.mean]
        axis = panel.mean.level_axis
        for row, each in enumerate(rows):
            style = (
                {"color": "black", "marker": "D"} if each is panel.mean else {"color": canvas.COLOURS[3], "marker": "o"}
            )
            if each.low is not None:
                axes.plot(_drawn(axis, [each.low, each.high]), [row, row], color=style["color"])
            if each.threshold is not None:
                axes.plot(_drawn(axis, [each.threshold]), [row], markersize=5, **style)
        axes.plot(_limits(panels, panel), [0, 0], alpha=0)
        names = [*canvas.labels_of([each.observer for _, each in panel.own], 14), "mean"]
        shown = range(len(rows)) if len(panel.own) <= most else [len(panel.own)]
        axes.set_yticks(shown, [names[row] for row in shown])
        axes.set_ylim(len(rows) - 0.4, -0.6)
        _label_levels(axes, "x", panel.mean)
    return figure


def _functions(panels: list[_Panel], looks: dict[str, dict[str, Any]], guess: float) -> Figure:
    """Draw each fitted function, with the shares that were correct at neighbouring levels."""
    figure, grid = _grid(panels, 3)
    for axes, panel in zip(grid, panels, strict=True):
        axis = panel.mean.level_axis
        spaced = np.geomspace if axis.spacing == "log" else np.linspace
        along = spaced(*_limits(panels, panel), 100)
        levels = axis.levels(np.log(along)) if axis.spacing == "log" else along
        for track, each in panel.own:
            look = looks[each.observer]
            blocks = counts_of(track, axis).pooled(_BLOCKS_DRAWN)
            areas = 10 + 120 * blocks.total / blocks.total.sum()
            at = _drawn(axis, axis.levels(blocks.position))
            axes.scatter(at, blocks.correct / blocks.total, areas, alpha=0.6, linewidths=0, **look)
            if each.function:
                axes.plot(along, each.function.chance(levels), color=look["color"], linewidth=1.2)
        axes.axhline(guess, color="0.6", linestyle=":", linewidth=1)
        axes.set(ylim=(-0.04, 1.04), ylabel="Share correct" if guess else "Share of yes")
        _label_levels(axes, "x", panel.mean)
    if len(looks) <= _MOST_IN_COLOUR and any(looks):
        canvas.legend(figure, grid[0])
    return figure


def _tracks(panels: list[_Panel], looks: dict[str, dict[str, Any]]) -> Figure:
    """Draw the first observers' levels trial by trial, with the wrong answers marked."""
    figure, grid = _grid(panels, 2.8)
    for axes, panel in zip(grid, panels, strict=True):
        for track, each in panel.own[:_MOST_TRACKS_DRAWN]:
            look = looks[each.observer]
            numbers = np.arange(1, len(track.level) + 1)
            levels = _drawn(panel.mean.level_axis, track.level)
            axes.plot(numbers, levels, color=look["color"], linewidth=1, label=look.get("label"))
            is_wrong = track.correct == 0
            axes.plot(numbers[is_wrong], levels[is_wrong], "x", color=look["color"], markersize=5)
        axes.plot([1, 1], _limits(panels, panel), alpha=0)
        axes.set_xlabel("Trial")
        _label_levels(axes, "y", panel.mean)
    if len(looks) <= _MOST_IN_COLOUR and any(looks):
        canvas.legend(figure, grid[0])
    return figure
