"""A sweep's plot and CSV table, made from its HDF5 file without loading all its spectra."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from matplotlib.figure import Figure

from ..files import replacing
from ..formats.tables import write_table
from ..light import white
from ..records.columns import Table
from ..records.runfolder import HDF5_FILE, SWEEP_PLOT_FILE, SWEEP_TABLE_FILE
from ..records.sweep_table import METRICS
from ..spectrum import GRID_NM, Floats, Ints
from . import canvas
from .lamps import channel_colour, draw_chromaticities, draw_spectra

_MOST_SPECTRA = 120
_BATCH_ROWS = 1000  # a long sweep as Python numbers, all at once, would fill the memory
_LARGE = {"irradiance", "raw", "chroma_shift"}


def write_views(run: Path) -> None:
    """Write a sweep's CSV table and its plot into its run's folder. A run with no sweep gets neither."""
    with h5py.File(run / HDF5_FILE, "r", locking=False) as file:
        if "sweep" not in file:
            return
        attrs = dict(file.attrs)
        table = _small_columns(file["sweep"])
        rows = _rows_to_draw(table, attrs["sweep_kind"])
        spectra = file["sweep"]["irradiance"][rows.tolist()].reshape(-1, GRID_NM.size)
    simulated = bool(attrs["simulated"])
    _write_csv(run / SWEEP_TABLE_FILE, table, simulated)
    with canvas.style(), replacing(run / SWEEP_PLOT_FILE) as draft:
        figure = _plot(attrs["sweep_kind"], table, rows, spectra)
        _title(figure, attrs)
        canvas.save(figure, draft, "png", simulated)


def _small_columns(group: h5py.Group) -> Table:
    table = {}
    for name, column in group.items():
        if name not in _LARGE:
            table[name] = column.asstr()[()] if column.dtype.kind == "O" else column[()]
    return table


def _rows_to_draw(table: Table, kind: str) -> Ints:
    """Choose the readings whose spectra are drawn: each ramp's brightest, or else some from all through the sweep."""
    if kind == "ramps":
        is_brightest = table["drives"].max(axis=1) == table["drives"].max()
        return np.flatnonzero(is_brightest & (table["repeat"] == 0))[:_MOST_SPECTRA]
    return np.unique(np.linspace(0, len(table["point"]) - 1, _MOST_SPECTRA).astype(int))


def _plot(kind: str, table: Table, rows: Ints, spectra: Floats) -> Figure:
    """Draw the spectra of these rows, beside three panels that suit the kind of sweep."""
    figure, panels = canvas.panels(6.6, 2, 2)
    if kind == "ramps":
        _ramps(panels, table, rows, spectra - table["room_irradiance"])
        return figure
    draw_spectra(panels[0], spectra, f"{len(rows)} of {len(table['point']):,} readings")
    if kind == "time":
        _over_time(panels[1:], table)
    else:
        _mixtures(panels[1:], table)
    return figure


def _title(figure: Figure, attrs: dict[str, Any]) -> None:
    unfinished = "" if attrs["outcome"] == "done" else " (unfinished)"
    figure.supxlabel(f"{attrs['run']}: {attrs['sweep_kind']}{unfinished}", fontsize=8, color="0.4")


def _write_csv(path: Path, table: Table, simulated: bool) -> None:
    """Write a row for each reading, with its metrics and drives and without its spectrum."""
    count = len(table["point"])
    targets = [name for name in table if name.startswith("target_")]
    names = ["point", "repeat", "segment", "time_s", "name", *METRICS, "power_w_m2", *targets, "problem"]
    columns = {name: table[name] for name in names}
    columns["simulated"] = np.full(count, simulated)
    columns |= {f"drive_{channel}": each for channel, each in enumerate(table["drives"].T, 1)}

    def rows() -> Iterator[tuple[Any, ...]]:
        for start in range(0, count, _BATCH_ROWS):
            batch = [column[start : start + _BATCH_ROWS].tolist() for column in columns.values()]
            yield from zip(*batch, strict=True)

    write_table(path, list(columns), rows())


def _uv_without_room(table: Table) -> Floats:
    """Give each reading's u'v' with the room's light taken out. A mixture's u'v' is a mean, weighted by lux over v'."""
    room = table["room_irradiance"]
    with np.errstate(all="ignore"):
        weights = table["lux"] / table["v_prime"]
        room_weight = np.nan_to_num(white.lux(room) / white.uv_prime(room)[1])
        weighted = weights[:, None] * np.column_stack([table["u_prime"], table["v_prime"]])
        own = weighted - room_weight * np.nan_to_num(white.uv_prime(room))
        return np.asarray(own / (weights - room_weight)[:, None])


def _ramps(panels: Any, table: Table, brightest: Any, spectra: Floats) -> None:
    """Draw each channel's spectrum, output, linearity and chromaticity, all without the room's light."""
    full, output, efficiency, shift = panels
    drives = table["drives"]
    own_lux = table["lux"] - white.lux(table["room_irradiance"])
    own_power = table["power_w_m2"] - table["room_irradiance"].sum()
    own_uv = _uv_without_room(table)
    colours = {drives[row].argmax(): channel_colour(spectrum) for row, spectrum in zip(brightest, spectra, strict=True)}
    draw_spectra(full, spectra, "Each channel at its highest drive, less the room's light", are_channels=True)
    for channel in np.unique(drives.argmax(axis=1)):
        rows = drives[:, channel] > 0
        look = {"color": colours.get(channel, "0.5"), "lw": 1, "marker": ".", "ms": 3}
        levels = drives[rows, channel]
        power = own_power[rows]
        output.plot(levels, own_lux[rows], label=str(channel + 1), **look)
        with np.errstate(all="ignore"):
            efficiency.plot(levels, 100 * power / levels / (power[-1] / levels[-1]), **look)
        shift.plot(*own_uv[rows].T, **look)
    output.set(title="Output", xlabel="Drive", ylabel="Illuminance (lx)")
    output.legend(ncols=1 + len(colours) // 6, fontsize=7, title="Channel", title_fontsize=7, columnspacing=0.8)
    efficiency.set(title="Departure from linearity", xlabel="Drive", ylabel="Power a count (% of that at the top)")
    draw_chromaticities(shift, "Chromaticity")


def _mixtures(panels: Any, table: Table) -> None:
    """Draw each reading's chromaticity, illuminance and TM-30 values, and mark those that missed a target."""
    colour, lux, plane = panels
    missed = table["problem"] != ""
    size = 18 if len(missed) < 2000 else 2
    for rows, look in [(~missed, {"color": "#0072B2"}), (missed, {"color": "#D55E00", "marker": "x"})]:
        if rows.any():
            label = "not the target" if missed[rows][0] else "measured"
            colour.scatter(table["u_prime"][rows], table["v_prime"][rows], size, **look)
            lux.scatter(table["point"][rows], table["lux"][rows], size, **look)
            plane.scatter(table["rf"][rows], table["rg"][rows], size, label=label, **look)
    draw_chromaticities(colour, "Chromaticity")
    lux.set(title="Illuminance", xlabel="Point", ylabel="lx")
    lux.locator_params("x", integer=True)
    lux.set_ylim(0, 1.1 * max(table["lux"].max(), 1e-9))
    plane.set(title=f"TM-30 of the {np.isfinite(table['rf']).sum():,} whites", xlabel="Rf", ylabel="Rg")
    if "target_rf" in table:
        plane.scatter(table["target_rf"], table["target_rg"], 120, "0.5", marker="+", lw=0.6, label="target")
        plane.legend(fontsize=8, frameon=True)


def _over_time(panels: Any, table: Table) -> None:
    """Draw how one light's illuminance, colour and CCT change with time."""
    minutes = (table["time_s"] - table["time_s"][0]) / 60
    with np.errstate(all="ignore"):
        change = 100 * (table["lux"] / table["lux"][0] - 1)
    tint = np.hypot(table["u_prime"] - table["u_prime"][0], table["v_prime"] - table["v_prime"][0])
    lines = {
        f"Illuminance, from {table['lux'][0]:.4g} lx (%)": change,
        "Colour, from the first reading (Δu'v')": tint,
        "CCT (K)": table["cct_k"],
    }
    for axes, (title, values) in zip(panels, lines.items(), strict=True):
        for segment in np.unique(table["segment"]):  # the lamp was dark between them
            rows = table["segment"] == segment
            axes.plot(minutes[rows], values[rows], color="#0072B2", lw=1)
        axes.set(title=f"{title}: undefined" if np.isnan(values).all() else title, xlabel="Minutes")
        axes.ticklabel_format(useOffset=False)
