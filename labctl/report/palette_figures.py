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
from ..imaging.palettes.collection import pool_colours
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
    """Draw each figure of a palette, and give it with its name."""
    yield "elbow", elbow(palette)
    yield "lab", lab_plot(palette)
    yield "hue-wheel", hue_wheel(palette)
    if len(palette.rgb) > 1:
        apart = palette.distances
        together = palette.cooccurrence
        yield "distances", heat_maps(palette, {"RGB": apart["rgb"], "CIEDE2000": apart["de00"]})
        maps = {"Adjacent (% of all pairs)": 100 * together["adjacent"], "Relative (%)": 100 * together["relative"]}
        if len(palette.images) > 1:
            maps["Images with both (%)"] = 100 * together["images"]
        yield "cooccurrence", heat_maps(palette, maps)
        yield "network", network(palette)


def ink_on(lightness: float) -> str:
    """Choose dark or white text, for a background of this CIELAB lightness."""
    return "#1d2125" if lightness > 58 else "#ffffff"


def _discs(axes: Any, palette: Palette, x: Floats, y: Floats, least: float = 130, most: float = 900) -> None:
    """Draw each colour as a numbered disc, sized by its ratio. The largest lie lowest, so that none is hidden."""
    for colour, *place in zip(palette.colours, x, y, strict=True):
        area = least + (most - least) * colour.ratio / palette.ratios[0]
        layer = 3 + colour.number
        axes.scatter(*place, area, colour.hex, edgecolors="0.25", lw=0.5, zorder=layer, clip_on=False)
        ink = ink_on(colour.lab[0])
        axes.text(*place, colour.number, ha="center", va="center_baseline", color=ink, size=8, zorder=layer)


def elbow(palette: Palette) -> Figure:
    """Draw how the error falls with the number of colours, and where that number was chosen."""
    figure, (left, right) = canvas.panels(3, columns=2)
    count = len(palette.rgb)
    curves = [image.squared_errors for image in palette.images if image.squared_errors is not None]
    if len(palette.images) == 1:
        _curve(left, curves[0], count, "The image's pixels")
        right.bar(np.arange(count) + 1, 100 * palette.ratios, color=palette.rgb / 255, ec="0.25", lw=0.5)
        right.set(title="Its colours", xlabel="Colour", ylabel="Ratio (%)")
    else:
        _curves_by_image(left, palette, curves)
        most = max(2 * count, palette.settings.elbow_to)
        errors = squared_errors(pool_colours(palette.images), most, palette.settings.seed)
        _curve(right, errors, count, "All the images' colours")
    for axes in (left, right):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure


def _curves_by_image(axes: Any, palette: Palette, curves: list[Floats]) -> None:
    """Draw each image's errors over that of one colour, with a dot at the number of colours that it was given."""
    counts = np.arange(1, palette.settings.elbow_to + 1)
    pairs = list(zip(palette.images, curves, strict=True))
    lines = []
    chosen = []
    for image, errors in pairs[:: len(pairs) // _MOST_CURVES + 1]:
        relative = errors / (errors[0] or 1)
        lines.append(np.column_stack([counts, relative]))
        count = len(image.rgb)
        if count <= len(relative):
            chosen.append((count, relative[count - 1]))
    axes.add_collection(LineCollection(lines, color="0.75", lw=0.6))
    axes.scatter(*np.reshape(chosen, (-1, 2)).T, 14, canvas.COLOURS[0], zorder=3, lw=0)
    axes.set(title="Each image's pixels", xlabel="Colours", ylabel="Squared error, over that of one colour")
    axes.set_ylim(0, 1.03)


def _curve(axes: Any, errors: Floats, count: int, title: str) -> None:
    """Draw the error against the number of colours, with its chord, and mark the chosen `count`."""
    axes.plot([1, len(errors)], errors[[0, -1]], ":", color="0.5", lw=0.8)
    axes.plot(np.arange(len(errors)) + 1, errors, "o-", color=_BLUE, ms=3.5)
    if count <= len(errors):
        axes.scatter(count, errors[count - 1], 60, canvas.COLOURS[0], zorder=3)
    axes.set(title=title, xlabel="Colours", ylabel="Mean squared error (RGB)", ylim=(0, None))


def _with_chroma(lab: Floats) -> Floats:
    return np.column_stack([lab, np.hypot(lab[:, 1], lab[:, 2])])


def lab_plot(palette: Palette) -> Figure:
    """Draw the palette among its images' colours, in a*b* and in C*L*."""
    figure, axes = canvas.panels(4.2, columns=2)
    dots = pool_colours(palette.images).points
    dots = dots[:: len(dots) // _MOST_DOTS + 1]
    own = _with_chroma(palette.lab)
    others = _with_chroma(spaces.cielab(dots))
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
    """Draw the colours on a wheel of hue and saturation, and as bars by hue family."""
    figure = Figure((canvas.WIDTH_IN, 4.2), layout="constrained")
    _draw_wheel(figure.add_subplot(1, 2, 1, projection="polar"), palette)
    _draw_families(figure.add_subplot(1, 2, 2), palette)
    return figure


def _draw_wheel(wheel: Any, palette: Palette) -> None:
    """Draw a ring of hues, the neutral centre, and each colour at its hue and saturation."""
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


def _draw_families(bars: Any, palette: Palette) -> None:
    """Draw a stacked bar for each hue family, and number each colour that has room."""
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


def _hues(hsv: Floats) -> str:
    """Name a family by its range of hues, which may pass through 0°."""
    if hsv[0, 1] < NEUTRAL_SATURATION:
        return "neutral"
    hues_deg = np.sort(hsv[:, 0])
    first = np.diff(hues_deg, prepend=hues_deg[-1] - 360).argmax()
    return " to ".join(dict.fromkeys(f"{hue:.0f}°" for hue in hues_deg[[first, first - 1]]))


def heat_maps(palette: Palette, maps: dict[str, Floats]) -> Figure:
    """Draw each symmetric matrix as its lower half, with the colours along the diagonal."""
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
            if count <= _MOST_LABELLED:
                _write_values(panel, row, values[row, :row], most, size)
        if count > _MOST_LABELLED:
            figure.colorbar(mesh, cax=panel.inset_axes([0.88, 0.5, 0.03, 0.45]))
        panel.set(title=title, aspect="equal", xlim=(0, count), ylim=(count, 0))
        panel.set_axis_off()
    return figure


def _write_values(axes: Any, row: int, values: Floats, most: float, size: float) -> None:
    for column, value in enumerate(values):
        text = f"{value:.0f}" if most > 30 or value >= 9.95 else f"{value:.1f}"
        ink = "w" if value > 0.65 * most else "#1d2125"
        _write(axes, row, column, text, ink, size)


def _write(axes: Any, row: int, column: int, text: str, ink: str, size: float) -> None:
    axes.text(column + 0.5, row + 0.5, text, ha="center", va="center_baseline", color=ink, size=size, in_layout=False)


def network(palette: Palette) -> Figure:
    """Draw the colours on a circle, with a line between each two that often occur together."""
    count = len(palette.rgb)
    figure, (axes,) = canvas.panels(min(6, 3 + 0.2 * count))
    places = np.exp(2j * np.pi * np.arange(count) / count)
    _draw_edges(axes, palette, places)
    _discs(axes, palette, places.real, places.imag, most=min(1800, 22000 / count))
    if count <= _MOST_NAMED:
        for colour, place in zip(palette.colours, places, strict=True):
            _label_outside(axes, f"{colour.name}, {colour.ratio:.1%}", place)
    axes.set(aspect="equal", xlim=(-1.3, 1.3), ylim=(-1.25, 1.25))
    axes.set_axis_off()
    return figure


def _draw_edges(axes: Any, palette: Palette, places: Any) -> None:
    """Draw each edge as wide as its co-occurrence. If they are few, label each with its RGB distance."""
    edges = palette.edges
    together = palette.cooccurrence[palette.settings.network]
    apart = palette.distances["rgb"]
    box = {"boxstyle": "round,pad=0.2", "fc": "w", "ec": "0.8", "lw": 0.5}
    labelled: list[complex] = []
    for pair in edges:
        ends = places[list(pair)]
        axes.plot(ends.real, ends.imag, color="0.72", lw=0.5 + 6 * together[pair] ** 2, zorder=1)
        if len(edges) <= _MOST_EDGE_LABELS:
            others = [np.linspace(places[i], places[j], 40) for i, j in edges if (i, j) != pair]
            spot = _clear_spot(ends, np.concatenate([places, labelled, *others]))
            labelled.append(spot)
            axes.text(spot.real, spot.imag, f"{apart[pair]:.0f}", ha="center", va="center", size=8, bbox=box, zorder=2)


def _label_outside(axes: Any, label: str, place: complex) -> None:
    """Write a label just outside a point on the unit circle."""
    if place.real > 0.1:
        side = "left"
    elif place.real < -0.1:
        side = "right"
    else:
        side = "center"
    offset = (27 * place.real, 27 * place.imag)
    axes.annotate(label, (place.real, place.imag), offset, textcoords="offset points", ha=side, va="center", size=8)


def _clear_spot(ends: Any, obstacles: Any) -> complex:
    """Find the place on a line that is nearest its middle and has room for a label."""
    spots = np.linspace(ends[0], ends[1], 11)[[5, 4, 6, 3, 7, 2, 8]]
    room = np.abs(spots[:, None] - obstacles).min(axis=1)
    return complex(spots[room.clip(0, 0.15).argmax()])
