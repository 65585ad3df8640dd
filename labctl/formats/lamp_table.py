"""A calibration table: `channel`, `drive`, then a column for each wavelength, in W/(m2 nm)."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..spectrum import Floats, on_grid
from .tables import read_table


@dataclass(frozen=True)
class Ramp:
    """One channel at rising drives."""

    drives: Floats
    irradiance: Floats


def read_lamp_table(path: Path) -> list[Ramp]:
    """A ramp for each channel, in order. The table's largest drive is full scale, and each must reach it."""
    table = read_table(path, required=("channel", "drive"))
    headings = [re.fullmatch(r"(\d+(?:[.,]\d+)?(?:e[+-]?\d+)?)\s?(?:nm)?", heading) for heading in table.header]
    wavelengths_nm = {column: float(match[1].replace(",", ".")) for column, match in enumerate(headings) if match}
    if not wavelengths_nm or not table.rows:
        raise InputError(f"{path.name} holds no spectra. Give a column for each wavelength, headed like 380.")
    if strays := [c for c in range(min(wavelengths_nm), max(wavelengths_nm)) if c not in wavelengths_nm]:
        raise InputError(
            f"{path.name}: column {strays[0] + 1} lies among the wavelengths, and is headed "
            f"{table.header[strays[0]][:30]!r}. Head it like 380, or move it."
        )
    columns = [table.header.index("channel"), table.header.index("drive"), *wavelengths_nm]
    numbers = np.array([[table.number(line, c, cells[c]) for c in columns] for line, cells in table.rows])
    seen = set()
    for (line, _), (channel, drive) in zip(table.rows, numbers[:, :2].tolist(), strict=True):
        if channel % 1 or drive % 1 or channel < 1 or drive < 0:
            raise InputError(f"{path.name}, line {line}: give the channel from 1 and the drive in whole counts.")
        if (channel, drive) in seen:
            raise InputError(f"{path.name}, line {line} repeats channel {channel:g} at {drive:g}. Keep one row.")
        seen.add((channel, drive))
    try:
        spectra = on_grid(list(wavelengths_nm.values()), numbers[:, 2:])
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error

    ramps, full_scale = [], numbers[:, 1].max()
    for channel in range(1, int(numbers[:, 0].max()) + 1):
        if (channel, full_scale) not in seen:
            raise InputError(f"{path.name} has no row for channel {channel} at full scale, {full_scale:g}. Add it.")
        rows = np.flatnonzero(numbers[:, 0] == channel)
        rows = rows[np.argsort(numbers[rows, 1])]
        ramps.append(Ramp(numbers[rows, 1], spectra[rows]))
    return ramps
