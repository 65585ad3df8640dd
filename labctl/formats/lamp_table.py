"""A calibration table: `channel`, `drive`, then a column for each wavelength, in W/(m2 nm) unless it says otherwise."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..spectrum import GRID_NM, UNITS, Floats, is_noise, on_grid
from .reader import in_si
from .spectra import Found
from .spectra_rows import spectra_in_rows
from .tables import heading, log, naming, read_table, write_table
from .units import Unit, agreed, given_unit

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


def read_lamp_table(path: Path, unit: str | None = None) -> LampTable:
    """The table's largest drive is full scale, and each channel must reach it."""
    table = read_table(
        path,
        lambda cells: {"channel", "drive"} <= set(map(heading, cells)),
        "the columns channel and drive",
        most_rows=MOST_CHANNELS * MOST_LEVELS,
    )
    table.check_unique(["channel", "drive"])
    numbers, found = (
        table.numbers([table.header.index("channel"), table.header.index("drive")]),
        spectra_in_rows(table).found(),
    )
    seen = set()
    for (line, _), (channel, drive) in zip(table.records, numbers.tolist(), strict=True):
        if channel % 1 or drive % 1 or not (1 <= channel <= MOST_CHANNELS and 0 <= drive <= LARGEST_DRIVE):
            raise InputError(
                f"{table.place(line)}: give the channel from 1 to {MOST_CHANNELS}, "
                f"and the drive in whole counts up to {LARGEST_DRIVE}."
            )
        if (channel, drive) in seen:
            raise InputError(f"{table.place(line)} repeats channel {channel:g} at {drive:g}. Keep one row.")
        seen.add((channel, drive))
    ((fullest, count),) = Counter(numbers[:, 0].tolist()).most_common(1)
    if count > MOST_LEVELS:
        raise InputError(f"{path.name} has over {MOST_LEVELS} rows for channel {fullest:g}. Twenty are plenty.")
    with naming(path):
        readings = np.concatenate([_irradiance(each, given_unit(unit)) for each in found])

    channels, levels = numbers[:, 0], numbers[:, 1]
    room = readings[levels == 0].mean(axis=0) if 0 in levels else np.zeros(GRID_NM.size)
    drives, spectra = [], []
    for channel in range(1, int(channels.max()) + 1):
        if (channel, levels.max()) not in seen:
            raise InputError(f"{path.name} has no row for channel {channel} at full scale, {levels.max():g}. Add it.")
        rows = np.flatnonzero(channels == channel)
        rows = rows[np.argsort(levels[rows])]
        lit = rows[levels[rows] > 0]
        drives.append(levels[lit])
        spectra.append(readings[lit] - (room if len(lit) == len(rows) else readings[rows[0]]))
    if levels.max() < 1 or all(is_noise(each).all() for each in spectra):
        raise InputError(f"{path.name} holds no light. Check that it is the right file.")
    return LampTable(drives, spectra, room, found[0].spectra.simulated)


def _irradiance(found: Found, given: Unit) -> Floats:
    unit = agreed(found.unit, given)
    if unit.words in ("", "irradiance"):
        log.warning(
            "The calibration names no unit, and is taken as irradiance in W/(m2 nm). The exhibits' ceiling rests on "
            "that. If it is a radiance, or in another unit, convert it or give --unit."
        )
        unit = given_unit(UNITS["irradiance"])
    if unit.kind != "irradiance" or not unit.factor:
        raise InputError(
            f"its unit is {unit.words}, and a calibration is the spectral irradiance on the exhibit. Give it in a unit "
            "such as W/m2/nm or mW/m2/nm. A radiance L off a white tile of radiance factor r is pi L / r."
        )
    spectra = in_si(found.spectra, unit)
    return on_grid(spectra.wavelength_nm, spectra.values)


def write_lamp_table(path: Path, table: LampTable) -> None:
    about = [table.simulated, UNITS["irradiance"]]
    rows: list[Sequence[object]] = [[1, 0, *about, *table.room.tolist()]]
    for channel, ramp in enumerate(zip(table.drives, table.spectra, strict=True), 1):
        rows += [[channel, int(at), *about, *(own + table.room).tolist()] for at, own in zip(*ramp, strict=True)]
    write_table(path, ["channel", "drive", "simulated", "unit", *(f"{nm:g}" for nm in GRID_NM)], rows)
