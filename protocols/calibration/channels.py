"""One channel's ramp, between readings of the room, with doubtful levels measured again."""

from dataclasses import dataclass, field

import numpy as np

from labctl.errors import LabError
from labctl.instruments import CabinetName, Drives
from labctl.job import Job
from labctl.job.lamps import dark_drives
from labctl.spectrum import Floats

from . import maths

_REPEATABILITY_READINGS = 12
_MOST_READINGS = 7
_RAMP_ATTEMPTS = 3

# Shares of the total power.
_REPEAT_TOLERANCE = 0.005
_ROOM_TOLERANCE = 0.05


def _agree(first: Floats, second: Floats, tolerance: float) -> bool:
    """Compare two readings' total power, allowing for the noise that shows between neighbouring wavelengths."""
    difference = first - second
    noise = 5 * np.diff(difference).std() * (first.size / 2) ** 0.5
    return bool(abs(difference.sum()) <= tolerance * abs(first.sum()) + noise)


@dataclass
class LampMeasurer:
    """The readings of one lamp's calibration, with counts of those that had to be taken again."""

    job: Job
    cabinet: CabinetName
    room_readings: list[Floats] = field(default_factory=list)
    """Since the room's light last changed."""
    remeasured: int = 0
    outliers: int = 0
    scatter_allowance: float = 0
    """The share by which the meter's own scatter may part two readings."""

    async def measure_repeatability(self, drives: Drives) -> None:
        readings = [await self._read(drives, "repeatability") for _ in range(_REPEATABILITY_READINGS)]
        totals = np.array([reading.sum() for reading in readings])
        self.scatter_allowance = float(5 * np.median(np.abs(np.diff(totals))) / np.median(totals))

    async def _read(self, drives: Drives | None, purpose: str) -> Floats:
        """Take one reading with every other lamp dark; and this one too, given no drives."""
        lighting = dark_drives(self.job.setup.rig)
        if drives:
            lighting = lighting | {self.cabinet: drives}
        await self.job.show(lighting)
        return await self.job.measure(self.cabinet, purpose)

    async def read_confirmed(self, drives: Drives | None, purpose: str, first: Floats | None = None) -> Floats:
        """Return the mean of the first two readings that agree or, from a noisy meter, the median of several."""
        if first is None:
            first = await self._read(drives, purpose)
        readings = [first]
        while len(readings) < _MOST_READINGS:
            latest = await self._read(drives, purpose)
            for earlier in readings:
                if _agree(earlier, latest, _REPEAT_TOLERANCE + self.scatter_allowance):
                    self.outliers += len(readings) - 1
                    return (earlier + latest) / 2
            readings.append(latest)
        return np.asarray(np.median(readings, axis=0))

    async def measure_ramp(self, channel: int, level_count: int) -> dict[int, Floats]:
        """Measure the channel's own light, by drive. Measure it again if the room's light changed meanwhile."""
        if not self.room_readings:
            self.room_readings.append(await self.read_confirmed(None, "room light"))
        for _ in range(_RAMP_ATTEMPTS):
            room_before = self.room_readings[-1]
            ramp = await self._read_levels(channel, level_count, room_before)
            room_after = await self.read_confirmed(None, "room light")
            if _agree(room_before, room_after, _ROOM_TOLERANCE + self.scatter_allowance):
                self.room_readings.append(room_after)
                mean_room_change = (room_after - room_before) / 2
                return {drive: ramp[drive] - mean_room_change for drive in sorted(ramp)}
            self.room_readings = [room_after]
        raise LabError(
            f"The room's light keeps changing in the {self.cabinet} cabinet. "
            "Shut out daylight, leave the room's lights alone, and run `labctl calibrate` again."
        )

    async def _read_levels(self, channel: int, level_count: int, room: Floats) -> dict[int, Floats]:
        """Read the channel alone at the drives that its ramp so far calls for, and subtract the room's light."""
        lamp = self.job.setup.rig.cabinets[self.cabinet]
        ramp: dict[int, Floats] = {}
        trusted: set[int] = set()
        while True:
            levels = await self.job.compute(
                maths.levels_to_read, ramp, trusted, lamp.max_drive, level_count, self.scatter_allowance
            )
            if not levels:
                return ramp
            for level in levels:
                drives = tuple(level if index == channel else 0 for index in range(lamp.channels))
                if level in ramp:
                    reading = await self.read_confirmed(drives, "ramp again", first=ramp[level] + room)
                    trusted.add(level)
                    self.remeasured += 1
                else:
                    reading = await self._read(drives, "ramp")
                ramp[level] = reading - room
