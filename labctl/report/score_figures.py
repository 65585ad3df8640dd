"""Figures of conditions' scores with their intervals, whether those come from ratings or from choices."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from matplotlib.figure import Figure

from ..formats.ratings_factors import Level, Levels
from ..formats.ratings_headings import Ends
from . import canvas, wording
from .canvas import COLOURS, shortened

MOST_NAMED = 120
_IN_ONE_COLUMN = 24
_MOST_LEVELS = (24, 12, 6)
"""Along the axis, as lines, and as panels."""
_MANY_LINES = 8
_MOST_NUMBERS_IN_A_MAP = 100


class Scored(Protocol):
    """A condition's score and its 95% interval."""

    @property
    def name(self) -> str: ...
    @property
    def score(self) -> float: ...
    @property
    def low(self) -> float | None: ...
    @property
    def high(self) -> float | None: ...


@dataclass(frozen=True)
class ScoreAxis:
    """What the scores are, and the ends of their scale if it has any."""

    title: str
    ends: Ends | None = None

    @property
    def limits(self) -> tuple[float | None, float | None]:
        if self.ends is None or self.ends[0] == self.ends[1]:
            return None, None
        low, high = self.ends
        return low - 0.04 * (high - low), high + 0.04 * (high - low)


def in_order(levels: Sequence[Level]) -> list[Level]:
    """List the distinct levels: numbers rising, then texts as they came, and last that of a free factor."""
    distinct = list(dict.fromkeys(levels))
    numbers = sorted(level for level in distinct if isinstance(level, int | float))
    return [*numbers, *(level for level in distinct if isinstance(level, str)), *({None} & set(distinct))]


def grid_of(scores: Sequence[Scored], levels: Levels) -> dict[str, list[Level]]:
    """Give each factor's levels, if the conditions are most of a grid that can be drawn. Otherwise give none."""
    own = [levels.get(each.name, {}) for each in scores]
    factors = {factor: in_order([each.get(factor) for each in own]) for each in own[:1] for factor in each}
    varied = sorted((key for key in factors if len(factors[key]) > 1), key=lambda key: len(factors[key]) <= _MANY_LINES)
    cells = {tuple(each.get(factor) for factor in varied) for each in own}
    sizes = [len(factors[factor]) for factor in varied]
    can_be_drawn = len(sizes) <= len(_MOST_LEVELS) and all(np.less_equal(sizes, _MOST_LEVELS[: len(sizes)]))
    if can_be_drawn and len(cells) == len(scores) > math.prod(sizes) / 2:
        return {factor: factors[factor] for factor in varied}
    return {}


def errors_of(values: Any) -> Any:
    """Turn rows of a value and its interval into the lengths of error bars."""
    value, low, high = np.asarray(values, float).T
    return np.nan_to_num([value - low, high - value]).clip(0)


def ranking(scores: Sequence[Scored], axis: ScoreAxis) -> Figure:
    """Draw the scores in the order given, each beside its name. Very many are drawn by rank."""
    values = np.array([(each.score, each.low, each.high) for each in scores], float)
    look = {"fmt": "o", "color": COLOURS[3], "ms": 4, "elinewidth": 0.9}
    if len(scores) > MOST_NAMED:
        figure, (axes,) = canvas.panels(3.4)
        axes.errorbar(np.arange(len(scores)) + 1, values[:, 0], errors_of(values), **look | {"ms": 2})
        axes.set(xlabel="Condition, by rank", ylabel=axis.title, ylim=axis.limits)
        return figure
    columns = np.array_split(np.arange(len(scores)), 1 if len(scores) <= _IN_ONE_COLUMN else 2)
    figure, panels = canvas.panels(1 + 0.2 * len(columns[0]), 1, len(columns), sharex=True)
    labels = canvas.labels_of([each.name for each in scores], 56 // len(columns))
    for axes, rows in zip(panels, columns, strict=True):
        axes.errorbar(values[rows, 0], range(len(rows)), xerr=errors_of(values[rows]), **look)
        axes.set_yticks(range(len(rows)), [labels[row] for row in rows])
        axes.set(ylim=(len(columns[0]) - 0.4, -0.6))
        axes.grid(color="0.92")
    panels[0].set_xlim(axis.limits)
    figure.supxlabel(axis.title, fontsize=9)
    return figure


def by_factors(scores: Sequence[Scored], levels: Levels, grid: Mapping[str, list[Level]], axis: ScoreAxis) -> Figure:
    """Draw a grid of conditions: a factor along the axis, the next as lines, and a third as panels.

    Two factors also get a map.
    """
    factors = list(grid)
    shape = [len(each) for each in grid.values()] + [1] * (3 - len(grid))
    cells = np.full([*shape, 3], np.nan)
    for each in scores:
        place = tuple(grid[factor].index(levels[each.name].get(factor)) for factor in factors)
        cells[place] = np.array([each.score, each.low, each.high], float)
    has_map = len(grid) == 2
    rows = math.ceil(shape[2] / 3)
    figure, panels = canvas.panels(0.8 + 2.7 * rows, rows, 2 if has_map else math.ceil(shape[2] / rows))
    for index, axes in enumerate(panels[: shape[2]]):
        _draw_lines(axes, cells[:, :, index], grid)
        if index:
            axes.sharey(panels[0])
        if len(grid) == 3:
            axes.set_title(shortened(f"{wording.factor_title(factors[2])}: {wording.level(grid[factors[2]][index])}"))
    panels[0].set(ylabel=axis.title, ylim=axis.limits)
    if has_map:
        _draw_map(panels[1], cells[:, :, 0, 0], grid)
    else:
        for axes in panels[shape[2] :]:
            axes.remove()
    if len(grid) > 1:
        canvas.legend(figure, panels[0], shortened(wording.factor_title(factors[1])))
    return figure


def _draw_lines(axes: Any, cells: Any, grid: Mapping[str, list[Level]]) -> None:
    """Draw a line for each level of the second factor, slightly apart so that their intervals can be seen."""
    (across, steps), *others = grid.items()
    names = canvas.labels_of([wording.level(level) for level in others[0][1]]) if others else [""]
    offsets = 0.04 * (np.arange(len(names)) - (len(names) - 1) / 2)
    for line, name in enumerate(names):
        values = cells[:, line]
        look = canvas.look(line) if others else {"color": COLOURS[3], "marker": "o"}
        places = np.arange(len(steps)) + offsets[line]
        axes.errorbar(places, values[:, 0], errors_of(values), ms=4.5, lw=1.2, elinewidth=0.8, label=name, **look)
    axes.set_xlim(-0.4, len(steps) - 0.6)
    label_levels(axes.xaxis, across, steps)


def _draw_map(axes: Any, scores: Any, grid: Mapping[str, list[Level]]) -> None:
    mesh = axes.pcolormesh(*map(np.arange, scores.shape), scores.T, cmap="viridis", ec="white", lw=0.5)
    axes.figure.colorbar(mesh, label="Score")
    for along, (factor, levels) in zip((axes.xaxis, axes.yaxis), grid.items(), strict=True):
        label_levels(along, factor, levels)
    if scores.size <= _MOST_NUMBERS_IN_A_MAP and len(scores) <= 10:
        for x, y in np.argwhere(np.isfinite(scores)):
            colour = "black" if mesh.norm(scores[x, y]) > 0.6 else "white"
            axes.text(x, y, f"{scores[x, y]:z.2f}", ha="center", va="center", color=colour, size=8, in_layout=False)


def label_levels(along: Any, factor: str, levels: Sequence[Level]) -> None:
    """Put a factor's levels on an axis, at even steps. Long labels are turned, so that they do not overlap."""
    labels = canvas.labels_of([wording.level(level) for level in levels], 20)
    is_crowded = along.axis_name == "x" and len(labels) * max(map(canvas.width_of, labels)) > 40
    turn = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    along.set_ticks(range(len(labels)), labels, **turn)
    along.set_label_text(shortened(wording.factor_title(factor), 40))
