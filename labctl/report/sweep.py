"""A sweep's plot and CSV table, made from its HDF5 file without loading all its spectra."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
from matplotlib.figure import Figure

from ..files import replacing
from ..formats.tables import write_table
from ..light import white
from ..records.runfolder import HDF5_FILE, SWEEP_PLOT_FILE, SWEEP_TABLE_FILE
from ..records.runs import Table
from ..records.sweep_table import METRICS
from ..spectrum import GRID_NM, Floats
from . import canvas
from .lamps import channel_colour, draw_chromaticities, draw_spectra

_MOST_SPECTRA = 120
_LARGE = {"irradiance", "raw", "chroma_shift"}


def write_views(run: Path) -> None:
    with h5py.File(run / HDF5_FILE, "r", locking=False) as file:
        if "sweep" not in file:
            return
        group, attrs = file["sweep"], dict(file.attrs)
        table = {n: c.asstr()[()] if c.dtype.kind == "O" else c[()] for n, c in group.items() if n not in _LARGE}
        count, drives = len(table["point"]), table["drives"]
        rows = np.unique(np.linspace(0, count - 1, _MOST_SPECTRA).astype(int))
        if attrs["sweep_kind"] == "ramps":
            rows = np.flatnonzero((drives.max(axis=1) == drives.max()) & (table["repeat"] == 0))[:_MOST_SPECTRA]
        spectra = group["irradiance"][rows.tolist()].reshape(-1, GRID_NM.size)
    _write_csv(run / SWEEP_TABLE_FILE, table, bool(attrs["simulated"]))
    with canvas.style(), replacing(run / SWEEP_PLOT_FILE) as draft:
        figure, panels = canvas.panels(6.6, 2, 2)
        if attrs["sweep_kind"] == "ramps":
            _ramps(panels, table, rows, spectra - table["room_irradiance"])
        else:
            draw_spectra(panels[0], spectra, f"{len(rows)} of {count:,} readings")
            (_over_time if attrs["sweep_kind"] == "time" else _mixtures)(panels[1:], table)
        _title(figure, attrs)
        canvas.save(figure, draft, "png", bool(attrs["simulated"]))


def _title(figure: Figure, attrs: dict[str, Any]) -> None:
    unfinished = "" if attrs["outcome"] == "done" else " (unfinished)"
    figure.supxlabel(f"{attrs['run']}: {attrs['sweep_kind']}{unfinished}", fontsize=8, color="0.4")


def _write_csv(path: Path, table: Table, simulated: bool) -> None:
    names = [
        "point",
        "repeat",
        "segment",
        "time_s",
        "name",
        *METRICS,
        "power_w_m2",
        *(n for n in table if n.startswith("target_")),
    ]
    columns = {name: table[name] for name in [*names, "problem"]} | {
        "simulated": np.full(len(table["point"]), simulated)
    }
    columns |= {f"drive_{channel}": each for channel, each in enumerate(table["drives"].T, 1)}
    batches = (
        [each[at : at + 1000].tolist() for each in columns.values()] for at in range(0, len(table["point"]), 1000)
    )
    write_table(path, list(columns), (row for batch in batches for row in zip(*batch, strict=True)))


def _ramps(panels: Any, table: Table, brightest: Any, spectra: Floats) -> None:
    (full, output, efficiency, shift), drives = panels, table["drives"]
    room = table["room_irradiance"]
    own_lux, own_power = table["lux"] - white.lux(room), table["power_w_m2"] - room.sum()
    with np.errstate(all="ignore"):  # lux over v' adds up, and is what u'v' is a mean by
        weights, room_weight = table["lux"] / table["v_prime"], np.nan_to_num(white.lux(room) / white.uv_prime(room)[1])
        weighted = weights[:, None] * np.column_stack([table["u_prime"], table["v_prime"]])
        own_uv = (weighted - room_weight * np.nan_to_num(white.uv_prime(room))) / (weights - room_weight)[:, None]
    colours = {drives[row].argmax(): channel_colour(spectrum) for row, spectrum in zip(brightest, spectra, strict=True)}
    draw_spectra(full, spectra, "Each channel at its highest drive, less the room's light", are_channels=True)
    for channel in np.unique(drives.argmax(axis=1)):
        rows, look = drives[:, channel] > 0, {"color": colours.get(channel, "0.5"), "lw": 1, "marker": ".", "ms": 3}
        at, power = drives[rows, channel], own_power[rows]
        output.plot(at, own_lux[rows], label=str(channel + 1), **look)
        with np.errstate(all="ignore"):
            efficiency.plot(at, 100 * power / at / (power[-1] / at[-1]), **look)
        shift.plot(*own_uv[rows].T, **look)
    output.set(title="Output", xlabel="Drive", ylabel="Illuminance (lx)")
    output.legend(ncols=1 + len(colours) // 6, fontsize=7, title="Channel", title_fontsize=7, columnspacing=0.8)
    efficiency.set(title="Departure from linearity", xlabel="Drive", ylabel="Power a count (% of that at the top)")
    draw_chromaticities(shift, "Chromaticity")


def _mixtures(panels: Any, table: Table) -> None:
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
            axes.plot(minutes[table["segment"] == segment], values[table["segment"] == segment], color="#0072B2", lw=1)
        axes.set(title=title + ": undefined" * bool(np.isnan(values).all()), xlabel="Minutes")
        axes.ticklabel_format(useOffset=False)
