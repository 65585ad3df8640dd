"""A calibration table: `channel`, `drive`, then a column for each wavelength, in W/(m2 nm)."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..spectrum import GRID_NM, Floats, is_noise, on_grid
from .tables import heading, naming, read_table, write_table

MOST_CHANNELS = 64
MOST_LEVELS = 1024
LARGEST_DRIVE = 65535


@dataclass(frozen=True)
class LampTable:
    drives: list[Floats]
    """Each channel's, rising from above 0 to full scale."""
    spectra: list[Floats]
    """Each channel's own light at its drives."""
    room: Floats
    """The mean of the rows at drive 0, or nothing."""
    simulated: bool

    @property
    def max_drive(self) -> int:
        return int(self.drives[0][-1])


def read_lamp_table(path: Path) -> LampTable:
    """The table's largest drive is full scale, and each channel must reach it."""
    table = read_table(
        path, lambda cells: {"channel", "drive"} <= set(map(heading, cells)), "the columns channel and drive"
    )
    header, wavelengths_nm = table.header, table.wavelength_columns()
    numbers = table.numbers([header.index("channel"), header.index("drive"), *wavelengths_nm])
    seen = set()
    for (line, _), (channel, drive) in zip(table.rows, numbers[:, :2].tolist(), strict=True):
        if channel % 1 or drive % 1 or not (1 <= channel <= MOST_CHANNELS and 0 <= drive <= LARGEST_DRIVE):
            raise InputError(
                f"{path.name}, line {line}: give the channel from 1 to {MOST_CHANNELS}, "
                f"and the drive in whole counts up to {LARGEST_DRIVE}."
            )
        if (channel, drive) in seen:
            raise InputError(f"{path.name}, line {line} repeats channel {channel:g} at {drive:g}. Keep one row.")
        seen.add((channel, drive))
    with naming(path):
        readings = on_grid(list(wavelengths_nm.values()), numbers[:, 2:])

    channels, levels = numbers[:, 0], numbers[:, 1]
    room = readings[levels == 0].mean(axis=0) if 0 in levels else np.zeros(GRID_NM.size)
    drives, spectra = [], []
    for channel in range(1, int(channels.max()) + 1):
        if (channel, levels.max()) not in seen:
            raise InputError(f"{path.name} has no row for channel {channel} at full scale, {levels.max():g}. Add it.")
        rows = np.flatnonzero(channels == channel)
        if len(rows) > MOST_LEVELS:
            raise InputError(f"{path.name} has over {MOST_LEVELS} rows for channel {channel}. Twenty are plenty.")
        rows = rows[np.argsort(levels[rows])]
        lit = rows[levels[rows] > 0]
        drives.append(levels[lit])
        spectra.append(readings[lit] - (room if len(lit) == len(rows) else readings[rows[0]]))
    if levels.max() < 1 or all(is_noise(each).all() for each in spectra):
        raise InputError(f"{path.name} holds no light. Check that it is the right file.")
    return LampTable(drives, spectra, room, table.is_simulated)


def write_lamp_table(path: Path, table: LampTable) -> None:
    rows: list[Sequence[object]] = [[1, 0, table.simulated, *table.room.tolist()]]
    for channel, ramp in enumerate(zip(table.drives, table.spectra, strict=True), 1):
        rows += [
            [channel, int(at), table.simulated, *(own + table.room).tolist()] for at, own in zip(*ramp, strict=True)
        ]
    write_table(path, ["channel", "drive", "simulated", *(f"{nm:g}" for nm in GRID_NM)], rows)
