"""A sweep's table in its HDF5 file. It is written in batches, so that memory does not grow with the sweep."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from ..light.metrics import metrics
from ..light.targets import HEADLINE
from ..spectrum import GRID_NM, UNITS, Floats, Spectrum
from ..study.rig import Geometry
from .columns import SINCE_START, column, describe
from .events import RawReading, RunResumed, RunStarted, SweepPlanned, SweepReading
from .journal import Journal

_BATCH = 1000
METRICS = {
    "lux": ("Illuminance", "lx"),
    "x": ("CIE 1931", "1"),
    "y": ("CIE 1931", "1"),
    "u_prime": ("CIE 1976", "1"),
    "v_prime": ("CIE 1976", "1"),
    "cct_k": ("NaN unless the light is white, as are Duv and the rendering indices", "K"),
    "duv": ("Distance above the Planckian locus", "1"),
    "rf": ("TM-30", "1"),
    "rg": ("TM-30", "1"),
    "ra": ("CIE 13.3", "1"),
    "r9": ("CIE 13.3", "1"),
    "efficacy_lm_w": ("Of the radiation within 380-780 nm", "lm/W"),
    "melanopic_edi_lux": ("CIE S 026", "lx"),
    "damage_w_m2": ("CIE 157, for paint, from 380 nm: a lower bound", "W/m2"),
}
_COLUMNS = METRICS | {
    "point": ("Its place in the plan, from 0", ""),
    "repeat": ("Which reading of the point, from 0", ""),
    "segment": ("How often the sweep had been resumed, with the lamp dark meanwhile", ""),
    "time_s": (f"End of the reading, {SINCE_START}", "s"),
    "drives": ("A column a channel", "counts"),
    "name": ("The point's, if it has one", ""),
    "problem": ("Why the light is not the point's target; empty if it is, or there is none", ""),
    "power_w_m2": ("Irradiance within 380-780 nm", "W/m2"),
    "undefined": ("Why some of the metrics are NaN", ""),
    "chroma_shift": ("TM-30, a column a hue bin, as fractions", "1"),
    "irradiance": ("With stray light; a reading a row", UNITS["irradiance"]),
    **{f"target_{name}": ("The aim; NaN where there is none", METRICS[name][1]) for name in HEADLINE},
}


def write_sweep(file: Any, journal: Journal, started: RunStarted) -> None:
    """Write the group `sweep`, with a row for each reading, if the run has any."""
    count = journal.count(SweepReading)
    if not count:
        return
    plan = journal.last(SweepPlanned)
    room = journal.first(RawReading)  # finding the meter starts with the room's light
    assert plan is not None
    assert room is not None
    geometry = Geometry(**{key: value for key, value in started.rig["geometry"].items() if value is not None})
    resumed_s = [time_s for time_s, _ in journal.timed(RunResumed)]

    group = file.create_group("sweep")
    file.attrs.update(sweep_kind=plan.kind, sweep_cabinet=plan.cabinet, sweep_points=len(plan.drives))
    column(group, "wavelength_nm", GRID_NM, "The columns of irradiance", "nm")
    column(group, "raw_wavelength_nm", room.wavelength_nm, "The meter's own grid", "nm")
    room_irradiance = geometry.irradiance(Spectrum(room.wavelength_nm, room.values, room.quantity))
    column(group, "room_irradiance", room_irradiance, "With the lamps dark, before the sweep", UNITS["irradiance"])

    descriptions = _COLUMNS | {"raw": ("As the meter gave it; a reading a row", UNITS[room.quantity])}
    timed = journal.timed(SweepReading)
    for start in range(0, count, _BATCH):
        times_s, readings = zip(*islice(timed, _BATCH), strict=True)
        raw = np.array([reading.values for reading in readings])
        irradiance = geometry.irradiance(Spectrum(room.wavelength_nm, raw, room.quantity))
        batch = {
            "segment": np.searchsorted(resumed_s, times_s),
            "time_s": times_s,
            **_point_columns(plan, readings),
            **_spectrum_columns(irradiance),
            "raw": raw,
        }
        for name, rows in batch.items():
            values = _storable(rows)
            if start == 0:
                dataset = group.create_dataset(name, (count, *values.shape[1:]), values.dtype)
                describe(dataset, *descriptions[name])
            group[name][start : start + _BATCH] = values


def _point_columns(plan: SweepPlanned, readings: Sequence[SweepReading]) -> dict[str, Any]:
    """Say which point each reading is of, with its drives and any target."""
    points = [reading.point for reading in readings]
    columns: dict[str, Any] = {
        "point": points,
        "repeat": [reading.repeat for reading in readings],
        "name": [plan.names[point] if plan.names else "" for point in points],
        "problem": [reading.problem for reading in readings],
        "drives": np.array([reading.drives for reading in readings], dtype=np.uint16),
    }
    if plan.targets:
        for name in HEADLINE:
            columns[f"target_{name}"] = np.array([getattr(plan.targets[point], name) for point in points], float)
    return columns


def _spectrum_columns(irradiance: Floats) -> dict[str, Any]:
    measured = metrics(GRID_NM, irradiance)
    columns = {name: getattr(measured, name) for name in (*METRICS, "chroma_shift", "undefined")}
    return columns | {"power_w_m2": irradiance.sum(axis=1), "irradiance": irradiance}


def _storable(rows: Any) -> NDArray[Any]:
    values = np.asarray(rows)
    if values.dtype.kind in "UO":
        return values.astype(h5py.string_dtype())
    return values
