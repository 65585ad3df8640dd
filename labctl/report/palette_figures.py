"""A palette's figures. Colours go by their numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import hsv_to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from ..imaging.palettes import spaces
from ..imaging.palettes.collection import pooled
from ..imaging.palettes.kmeans import squared_errors
from ..imaging.palettes.redesign import NEUTRAL_SATURATION
from ..imaging.palettes.result import Palette
from ..spectrum import Floats
from . import canvas

_MOST_DOTS = 1500
_MOST_CURVES = 200
_MOST_LABELLED = 12
_MOST_EDGE_LABELS = 45
_MOST_NAMED = 24
_BLUE = canvas.COLOURS[3]


def figures(palette: Palette) -> Iterator[tuple[str, Figure]]:
    yield "elbow", elbow(palette)
    yield "lab", lab_plot(palette)
    yield "hue-wheel", hue_wheel(palette)
    if len(palette.rgb) > 1:
        apart, together = palette.distances, palette.cooccurrence
        yield "distances", heat_maps(palette, {"RGB": apart["rgb"], "CIEDE2000": apart["de00"]})
        maps = {"Adjacent (% of all pairs)": 100 * together["adjacent"], "Relative (%)": 100 * together["relative"]}
        if len(palette.images) > 1:
            maps["Images with both (%)"] = 100 * together["images"]
        yield "cooccurrence", heat_maps(palette, maps)
        yield "network", network(palette)


def ink_on(lightness: float) -> str:
    return "#1d2125" if lightness > 58 else "#ffffff"


def _discs(axes: Any, palette: Palette, x: Floats, y: Floats, least: float = 130, most: float = 900) -> None:
    """Sized by ratio. Each is drawn with its number, from the largest, so that none is hidden."""
    for colour, *place in zip(palette.colours, x, y, strict=True):
        area, layer = least + (most - least) * colour.ratio / palette.ratios[0], 3 + colour.number
        axes.scatter(*place, area, colour.hex, edgecolors="0.25", lw=0.5, zorder=layer, clip_on=False)
        ink = ink_on(colour.lab[0])
        axes.text(*place, colour.number, ha="center", va="center_baseline", color=ink, size=8, zorder=layer)


def elbow(palette: Palette) -> Figure:
    is_one, settings = len(palette.images) == 1, palette.settings
    figure, axes = canvas.panels(3, columns=2)
    curves = [image.squared_errors for image in palette.images if image.squared_errors is not None]
    counts = np.arange(1, settings.elbow_to + 1)
    if is_one:
        _curve(axes[0], curves[0], len(palette.rgb), "The image's pixels")
        axes[1].bar(np.arange(len(palette.rgb)) + 1, 100 * palette.ratios, color=palette.rgb / 255, ec="0.25", lw=0.5)
        axes[1].set(title="Its colours", xlabel="Colour", ylabel="Ratio (%)")
    else:
        shown = [(image, errors / (errors[0] or 1)) for image, errors in zip(palette.images, curves, strict=True)]
        shown = shown[:: len(shown) // _MOST_CURVES + 1]
        axes[0].add_collection(LineCollection([np.c_[counts, errors] for _, errors in shown], color="0.75", lw=0.6))
        chosen = [(count, errors[count - 1]) for image, errors in shown if (count := len(image.rgb)) <= len(errors)]
        axes[0].scatter(*np.reshape(chosen, (-1, 2)).T, 14, canvas.COLOURS[0], zorder=3, lw=0)
        axes[0].set(title="Each image's pixels", xlabel="Colours", ylabel="Squared error, over that of one colour")
        axes[0].set_ylim(0, 1.03)
        errors = squared_errors(pooled(palette.images), max(2 * len(palette.rgb), settings.elbow_to), settings.seed)
        _curve(axes[1], errors, len(palette.rgb), "All the images' colours")
    for each in axes:
        each.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure


def _curve(axes: Any, errors: Floats, count: int, title: str) -> None:
    axes.plot([1, len(errors)], errors[[0, -1]], ":", color="0.5", lw=0.8)
    axes.plot(np.arange(len(errors)) + 1, errors, "o-", color=_BLUE, ms=3.5)
    axes.scatter([count][: count <= len(errors)], errors[count - 1 : count], 60, canvas.COLOURS[0], zorder=3)
    axes.set(title=title, xlabel="Colours", ylabel="Mean squared error (RGB)", ylim=(0, None))


def lab_plot(palette: Palette) -> Figure:
    figure, axes = canvas.panels(4.2, columns=2)
    dots = pooled(palette.images).points
    dots = dots[:: len(dots) // _MOST_DOTS + 1]
    own, others = (np.c_[lab, np.hypot(lab[:, 1], lab[:, 2])] for lab in (palette.lab, spaces.cielab(dots)))
    for panel, columns in zip(axes, ([1, 2], [3, 0]), strict=True):
        panel.scatter(*others[:, columns].T, 16, dots / 255, lw=0)
        _discs(panel, palette, *own[:, columns].T)
        panel.margins(0.12)
    axes[0].axhline(0, color="0.85", lw=0.8, zorder=0)
    axes[0].axvline(0, color="0.85", lw=0.8, zorder=0)
    axes[0].set(title="CIELAB, under D65", xlabel="a*", ylabel="b*")
    axes[0].update_datalim([(-20, -20), (20, 20)])
    axes[0].set_aspect("equal", adjustable="datalim")
    axes[1].set(title="Lightness against chroma", xlabel="C*", ylabel="L*", ylim=(0, 100), xlim=(0, None))
    return figure


def hue_wheel(palette: Palette) -> Figure:
    figure = Figure((canvas.WIDTH_IN, 4.2), layout="constrained")
    wheel: Any = figure.add_subplot(1, 2, 1, projection="polar")
    turns = np.linspace(0, 1, 121)
    hues = hsv_to_rgb(np.c_[turns, np.full((121, 2), (0.75, 0.92))])
    wheel.pcolormesh(2 * np.pi * turns, [1.1, 1.18], hues[None, :-1], rasterized=True)
    wheel.fill_between(2 * np.pi * turns, 0, NEUTRAL_SATURATION, color="0.92", lw=0)
    _discs(wheel, palette, np.radians(palette.hsv[:, 0]), palette.hsv[:, 1], most=600)
    wheel.set(ylim=(0, 1.18), yticks=[0.25, 0.5, 0.75, 1], yticklabels=[], title="Hue and saturation")
    wheel.set_thetagrids(range(0, 360, 30))
    wheel.grid(color="0.9", lw=0.6)
    wheel.set_axisbelow(True)
    wheel.spines["polar"].set_visible(False)

    bars: Any = figure.add_subplot(1, 2, 2)
    families = palette.families
    for place, rows in enumerate(families):
        widths = 100 * palette.ratios[rows]
        drawn = bars.barh(
            place, widths, 0.7, widths.cumsum() - widths, color=palette.rgb[rows] / 255, ec="0.25", lw=0.5
        )
        for bar, colour in zip(drawn, (palette.colours[row] for row in rows), strict=True):
            if colour.ratio > 0.04 * palette.ratios[families[0]].sum():
                bars.text(*bar.get_center(), str(colour.number), ha="center", va="center", color=ink_on(colour.lab[0]))
    bars.set_yticks(range(len(families)), [_hues(palette.hsv[rows]) for rows in families])
    bars.set(title="Hue families", xlabel="Ratio (%)", ylim=(max(len(families), 4) - 0.5, -0.6))
    return figure


def _hues(hsv: Floats) -> str:
    if hsv[0, 1] < NEUTRAL_SATURATION:
        return "neutral"
    hues_deg = np.sort(hsv[:, 0])
    first = np.diff(hues_deg, prepend=hues_deg[-1] - 360).argmax()
    return " to ".join(dict.fromkeys(f"{hue:.0f}°" for hue in hues_deg[[first, first - 1]]))


def heat_maps(palette: Palette, maps: dict[str, Floats]) -> Figure:
    """Each is symmetric, so its lower half shows all. The colours run along the diagonal."""
    count = len(palette.rgb)
    figure, axes = canvas.panels(min(canvas.WIDTH_IN / len(maps) + 0.2, 1.2 + 0.24 * count), columns=len(maps))
    size = min(9, 190 / len(maps) / count)
    for panel, (title, values) in zip(axes, maps.items(), strict=True):
        lower = np.ma.masked_array(values, ~np.tri(count, k=-1, dtype=bool))
        most = lower.max() or 1
        mesh = panel.pcolormesh(lower, cmap="Blues", vmin=0, vmax=1.2 * most, ec="w", lw=0.5, rasterized=count > 24)
        for row, colour in enumerate(palette.colours):
            panel.add_patch(Rectangle((row + 0.05, row + 0.05), 0.9, 0.9, fc=colour.hex, ec="0.25", lw=0.5))
            _write(panel, row, row, str(colour.number), ink_on(colour.lab[0]), size)
            for column, value in enumerate(values[row, :row] if count <= _MOST_LABELLED else []):
                text = f"{value:.0f}" if most > 30 or value >= 9.95 else f"{value:.1f}"
                _write(panel, row, column, text, "w" if value > 0.65 * most else "#1d2125", size)
        if count > _MOST_LABELLED:
            figure.colorbar(mesh, cax=panel.inset_axes([0.88, 0.5, 0.03, 0.45]))
        panel.set(title=title, aspect="equal", xlim=(0, count), ylim=(count, 0))
        panel.set_axis_off()
    return figure


def _write(axes: Any, row: int, column: int, text: str, ink: str, size: float) -> None:
    axes.text(column + 0.5, row + 0.5, text, ha="center", va="center_baseline", color=ink, size=size, in_layout=False)


def network(palette: Palette) -> Figure:
    count, edges = len(palette.rgb), palette.edges
    figure, (axes,) = canvas.panels(min(6, 3 + 0.2 * count))
    places = np.exp(2j * np.pi * np.arange(count) / count)
    together, apart = palette.cooccurrence[palette.settings.network], palette.distances["rgb"]
    labelled: list[complex] = []
    for pair in edges:
        ends = places[[*pair]]
        axes.plot(ends.real, ends.imag, color="0.72", lw=0.5 + 6 * together[pair] ** 2, zorder=1)
        if len(edges) <= _MOST_EDGE_LABELS:
            others = [np.linspace(places[i], places[j], 40) for i, j in edges if (i, j) != pair]
            labelled.append(at := _clear_spot(ends, np.concatenate([places, labelled, *others])))
            box = {"boxstyle": "round,pad=0.2", "fc": "w", "ec": "0.8", "lw": 0.5}
            axes.text(at.real, at.imag, f"{apart[pair]:.0f}", ha="center", va="center", size=8, bbox=box, zorder=2)
    _discs(axes, palette, places.real, places.imag, most=min(1800, 22000 / count))
    for colour, place in zip(palette.colours, places, strict=True) if count <= _MOST_NAMED else []:
        side = "left" if place.real > 0.1 else "right" if place.real < -0.1 else "center"
        offset, label = (27 * place.real, 27 * place.imag), f"{colour.name}, {colour.ratio:.1%}"
        axes.annotate(label, (place.real, place.imag), offset, textcoords="offset points", ha=side, va="center", size=8)
    axes.set(aspect="equal", xlim=(-1.3, 1.3), ylim=(-1.25, 1.25))
    axes.set_axis_off()
    return figure


def _clear_spot(ends: Any, obstacles: Any) -> complex:
    """On a line, as near its middle as there is room for a label."""
    spots = np.linspace(ends[0], ends[1], 11)[[5, 4, 6, 3, 7, 2, 8]]
    return complex(spots[np.abs(spots[:, None] - obstacles).min(axis=1).clip(0, 0.15).argmax()])
