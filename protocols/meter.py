"""Putting the one meter in a cabinet, and making sure that it is there."""

from dataclasses import dataclass

import numpy as np

from labctl.cabinets import dark_drives
from labctl.errors import LabError
from labctl.instruments import OTHER_CABINET, CabinetName, Drives
from labctl.job import Job
from labctl.records.events import Prompt
from labctl.spectrum import Floats

_TRIES = 3


@dataclass(frozen=True)
class Sighting:
    """What the meter read with neither lamp, with this cabinet's alone, and with the other's alone."""

    room: Floats
    own: Floats
    other: Floats


async def place_meter(job: Job, cabinet: CabinetName, probe: dict[CabinetName, Drives]) -> Sighting:
    """With both cabinets at the same white, a meter in the wrong one would pass every light unnoticed."""
    dark = dark_drives(job.setup.rig)
    if job.setup.rig.geometry.meter_reads == "radiance":
        text = f"Put the white tile in the exhibit's place in the {cabinet} cabinet, and aim the meter at it."
    else:
        text = f"Put the meter's head in the exhibit's place in the {cabinet} cabinet."
    text += " Set the room's lights as they are in a session."
    for tried in range(_TRIES):
        await job.desk.ask(
            Prompt(text=f"The meter does not see the {cabinet} lamp. {text}" if tried else text, meter_in=cabinet)
        )
        readings = []
        for lit, purpose in [
            ((), "room light"),
            ((OTHER_CABINET[cabinet],), "leakage"),
            ((cabinet,), "own lamp"),
        ]:
            await job.show(dark | {name: probe[name] for name in lit})
            readings.append(await job.measure(cabinet, purpose))
        room, other, own = readings
        noise = np.abs(np.diff(room)).sum()
        if (own - room).sum() > 2 * max((other - room).sum(), noise):
            return Sighting(room, own, other)
    raise LabError(
        f"The meter does not see the {cabinet} lamp. Check that it is uncapped and in that cabinet, "
        "and that the two lamps' ports are not swapped in rig.toml."
    )
