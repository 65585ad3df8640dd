"""The lights of an adjustment as they are stored: drives for every step, and what each is predicted to give."""

from collections.abc import Sequence

import numpy as np

from ..instruments import CabinetName, Drives
from ..settings import Stored
from ..spectrum import Array
from .events import AdjustedLight


class GridLamp(Stored):
    """What one lamp does at each position of a grid, in row-major order."""

    drives: list[Drives]
    lux: Array
    damage_w_m2: Array


class Grid(Stored):
    """Every light that an observer can make of one condition in one cabinet."""

    condition: str
    cabinet: CabinetName
    shape: tuple[int, ...]
    lamps: dict[CabinetName, GridLamp]
    """A fixed lamp is here too, since its drives make up for the changing leakage."""
    values: dict[str, Array]
    """By quantity, at each position."""
    standard: dict[str, float]
    """The same quantities of the fixed light or, if there is none, of the condition."""

    def setting_at(self, position: Sequence[int]) -> AdjustedLight:
        """Give the light at a position. Beyond an end of the range, that is the light at the end."""
        within = tuple(min(max(place, 0), count - 1) for place, count in zip(position, self.shape, strict=True))
        index = int(np.ravel_multi_index(within, self.shape))
        return AdjustedLight(
            cabinet=self.cabinet,
            position=within,
            drives={cabinet: lamp.drives[index] for cabinet, lamp in self.lamps.items()},
            values={name: float(values[index]) for name, values in self.values.items()},
            standard=self.standard,
        )
