"""A calibration table: `channel`, `drive`, then a column for each wavelength, in W/(m2 nm) unless it says otherwise."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..spectrum import GRID_NM, UNITS, Floats, is_noise, on_grid
from .headings import heading
from .reader import to_si
from .spectra import RawSpectra
from .spectra_rows import spectra_in_rows
from .tables import Table, log, naming_file, read_table, write_table
from .units import Unit, given_unit, reconcile_units

MOST_CHANNELS = 64
MOST_LEVELS = 1024
LARGEST_DRIVE = 65535


@dataclass(frozen=True)
class LampTable:
    """A lamp's calibration: each channel's spectral irradiance at some drives."""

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
    """Read a calibration. The table's largest drive is full scale, and each channel must reach it."""
    table = read_table(path, _is_header, "the columns channel and drive", most_rows=MOST_CHANNELS * MOST_LEVELS)
    table.check_unique(["channel", "drive"])
    channels, drives = table.numbers([table.header.index("channel"), table.header.index("drive")]).T
    batches = spectra_in_rows(table).batches()
    _check_rows(table, channels.tolist(), drives.tolist())
    with naming_file(path):
        readings = np.concatenate([_irradiance(batch, given_unit(unit)) for batch in batches])

    room = readings[drives == 0].mean(axis=0) if 0 in drives else np.zeros(GRID_NM.size)
    full_scale = drives.max()
    drives_by_channel = []
    spectra_by_channel = []
    for channel in range(1, int(channels.max()) + 1):
        rows = np.flatnonzero(channels == channel)
        if full_scale not in drives[rows]:
            raise InputError(f"{path.name} has no row for channel {channel} at full scale, {full_scale:g}. Add it.")
        rows = rows[np.argsort(drives[rows])]
        lit_rows = rows[drives[rows] > 0]
        unlit = readings[rows[0]] if drives[rows[0]] == 0 else room
        drives_by_channel.append(drives[lit_rows])
        spectra_by_channel.append(readings[lit_rows] - unlit)
    if full_scale < 1 or all(is_noise(spectra).all() for spectra in spectra_by_channel):
        raise InputError(f"{path.name} holds no light. Check that it is the right file.")
    return LampTable(drives_by_channel, spectra_by_channel, room, batches[0].spectra.simulated)


def _is_header(cells: list[str]) -> bool:
    return {"channel", "drive"} <= set(map(heading, cells))


def _check_rows(table: Table, channels: list[float], drives: list[float]) -> None:
    """Refuse a channel or a drive out of range, a row given twice, or too many rows for one channel."""
    seen = set()
    for (line, _), channel, drive in zip(table.records, channels, drives, strict=True):
        are_whole = channel.is_integer() and drive.is_integer()
        if not (are_whole and 1 <= channel <= MOST_CHANNELS and 0 <= drive <= LARGEST_DRIVE):
            raise InputError(
                f"{table.place(line)}: give the channel from 1 to {MOST_CHANNELS}, "
                f"and the drive in whole counts up to {LARGEST_DRIVE}."
            )
        if (channel, drive) in seen:
            raise InputError(f"{table.place(line)} repeats channel {channel:g} at {drive:g}. Keep one row.")
        seen.add((channel, drive))
    fullest, count = Counter(channels).most_common(1)[0]
    if count > MOST_LEVELS:
        raise InputError(f"{table.path.name} has over {MOST_LEVELS} rows for channel {fullest:g}. Twenty are plenty.")


def _irradiance(batch: RawSpectra, given: Unit) -> Floats:
    """Convert readings to W/(m2 nm) on the standard grid, and refuse any that are no irradiance."""
    unit = reconcile_units(batch.unit, given)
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
    spectra = to_si(batch.spectra, unit)
    return on_grid(spectra.wavelength_nm, spectra.values)


def write_lamp_table(path: Path, table: LampTable) -> None:
    """Write a calibration as a meter would see it: a first row of the room's light, which every other row includes."""
    unit = UNITS["irradiance"]
    rows: list[Sequence[object]] = [[1, 0, table.simulated, unit, *table.room.tolist()]]
    for channel, (drives, spectra) in enumerate(zip(table.drives, table.spectra, strict=True), 1):
        for drive, spectrum in zip(drives, spectra, strict=True):
            rows.append([channel, int(drive), table.simulated, unit, *(spectrum + table.room).tolist()])
    write_table(path, ["channel", "drive", "simulated", "unit", *(f"{nm:g}" for nm in GRID_NM)], rows)
