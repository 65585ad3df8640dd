"""One channel's ramp, between readings of the room, with doubtful levels measured again."""

from dataclasses import dataclass, field

import numpy as np

from labctl.errors import LabError
from labctl.instruments import CabinetName, Drives
from labctl.job import Job
from labctl.job.lamps import dark_drives
from labctl.spectrum import Floats

from . import maths

_SCATTER_READINGS = 12
_AGREEING = 0.005
_ROOM_CHANGE = 0.05
_MOST_READINGS = 7


def _agree(first: Floats, second: Floats, within: float) -> bool:
    """In total power, allowing for the noise that shows between neighbouring wavelengths."""
    noise = 5 * np.diff(first - second).std() * (first.size / 2) ** 0.5
    return bool(abs((first - second).sum()) <= within * abs(first.sum()) + noise)


@dataclass
class Measurer:
    job: Job
    cabinet: CabinetName
    rooms: list[Floats] = field(default_factory=list)
    remeasured: int = 0
    outliers: int = 0
    slack: float = 0
    """The share by which the meter's own scatter may part two readings."""

    async def learn_scatter(self, drives: Drives) -> None:
        totals = np.array([(await self.read(drives, "repeatability")).sum() for _ in range(_SCATTER_READINGS)])
        self.slack = float(5 * np.median(np.abs(np.diff(totals))) / np.median(totals))

    async def read(self, drives: Drives | None, purpose: str) -> Floats:
        """With every other lamp dark; and this one too, given no drives."""
        await self.job.show(dark_drives(self.job.setup.rig) | ({self.cabinet: drives} if drives else {}))
        return await self.job.measure(self.cabinet, purpose)

    async def confirmed(self, drives: Drives | None, purpose: str, first: Floats | None = None) -> Floats:
        """The mean of the first two readings that agree or, from a noisy meter, the median of several."""
        readings = [await self.read(drives, purpose) if first is None else first]
        while len(readings) < _MOST_READINGS:
            latest = await self.read(drives, purpose)
            for earlier in readings:
                if _agree(earlier, latest, _AGREEING + self.slack):
                    self.outliers += len(readings) - 1
                    return (earlier + latest) / 2
            readings.append(latest)
        return np.asarray(np.median(readings, axis=0))

    async def ramp(self, channel: int, count: int) -> dict[int, Floats]:
        """The channel's own light, by drive. It is measured again if the room's light changed meanwhile."""
        if not self.rooms:
            self.rooms.append(await self.confirmed(None, "room light"))
        for _ in range(3):
            ramp = await self._levels(channel, count, before := self.rooms[-1])
            after = await self.confirmed(None, "room light")
            if _agree(before, after, _ROOM_CHANGE + self.slack):
                self.rooms.append(after)
                return {drive: own - (after - before) / 2 for drive, own in sorted(ramp.items())}
            self.rooms = [after]
        raise LabError(
            f"The room's light keeps changing in the {self.cabinet} cabinet. "
            "Shut out daylight, leave the room's lights alone, and run `labctl calibrate` again."
        )

    async def _levels(self, channel: int, count: int, room: Floats) -> dict[int, Floats]:
        job, lamp = self.job, self.job.setup.rig.cabinets[self.cabinet]

        def alone(drive: int) -> Drives:
            return tuple(drive * (each == channel) for each in range(lamp.channels))

        ramp: dict[int, Floats] = {}
        trusted: set[int] = set()
        while levels := await job.compute(maths.levels_to_read, ramp, trusted, lamp.max_drive, count, self.slack):
            for drive in levels:
                if drive in ramp:
                    ramp[drive] = await self.confirmed(alone(drive), "ramp again", ramp[drive] + room) - room
                    trusted.add(drive)
                    self.remeasured += 1
                else:
                    ramp[drive] = await self.read(alone(drive), "ramp") - room
        return ramp
