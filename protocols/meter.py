"""Getting ready to measure: the one meter in the right cabinet, and its lamp warm."""

from dataclasses import dataclass

import numpy as np

from labctl.errors import LabError
from labctl.instruments import CabinetName, Drives
from labctl.job import Job
from labctl.job.apparatus import LampFault
from labctl.job.lamps import dark_drives
from labctl.light import white
from labctl.records.events import Prompt
from labctl.spectrum import Floats
from labctl.study.rig import Rig

_PLACEMENT_ATTEMPTS = 3

_WARM_UP_STEP_S = 60
_READINGS_PER_STEP = 4
_STEADY_STEPS = 4
_STEADY_CHANGE = 0.0015
"""The share by which a warm lamp's output may change over _STEADY_STEPS."""
_LONGEST_WARM_UP_S = 7200


@dataclass(frozen=True)
class BaselineReadings:
    """What the meter read with no lamp, with this cabinet's alone, and with the other's alone."""

    room: Floats
    own: Floats
    other: Floats

    def sees_own_lamp(self) -> bool:
        """Tell whether this cabinet's lamp stands well above both the other's light and the noise."""
        noise = np.abs(np.diff(self.room)).sum()
        from_own = (self.own - self.room).sum()
        from_other = (self.other - self.room).sum()
        return bool(from_own > 2 * max(from_other, noise))

    def leakage_of(self, other_light: Floats) -> float:
        """Compute the share that arrived here of the light that the other cabinet had."""
        return max(float(white.lux(self.other - self.room) / white.lux(other_light)), 0)


def uncalibrated_probe(rig: Rig) -> dict[CabinetName, Drives]:
    """Choose a light for lamps with no calibration: bright enough for the meter, and no strain on a supply."""
    probe = {}
    for name in rig.cabinets.names:
        lamp = rig.cabinets[name]
        probe[name] = (lamp.max_drive // 4,) * lamp.channels
    return probe


def meter_prompt(rig: Rig, place: str) -> str:
    if rig.geometry.meter_reads == "radiance":
        return f"Put the white tile {place}, and aim the meter at it."
    return f"Put the meter's head {place}."


def room_prompt(rig: Rig) -> str:
    if rig.room_lights:
        return f"Set the room's lights: {'; '.join(map(str, rig.room_lights))}."
    return "Set the room's lights as they are in use."


async def place_meter(job: Job, cabinet: CabinetName, probe: dict[CabinetName, Drives]) -> BaselineReadings:
    """Have the operator put the meter in a cabinet, and check with the `probe` lights that it is there.

    With both cabinets at the same white, a meter in the wrong one would pass every light unnoticed.
    """
    rig = job.setup.rig
    place = f"in the exhibit's place in the {cabinet} cabinet"
    instructions = f"{meter_prompt(rig, place)} {room_prompt(rig)}"
    text = instructions
    for _ in range(_PLACEMENT_ATTEMPTS):
        await job.operator.ask(Prompt(text=text, meter_in=cabinet))
        baseline = await _read_baseline(job, cabinet, probe)
        if baseline.sees_own_lamp():
            return baseline
        await job.apparatus.on_lamp_fault(LampFault.unseen(cabinet))
        text = f"The meter does not see the {cabinet} lamp. {instructions}"
    raise LabError(
        f"The meter does not see the {cabinet} lamp. Check that it is uncapped and in that cabinet, "
        "and that the lamps' ports are not swapped in rig.toml."
    )


async def _read_baseline(job: Job, cabinet: CabinetName, probe: dict[CabinetName, Drives]) -> BaselineReadings:
    """Read the room, then any other lamp alone, and then this cabinet's lamp, which stays on."""
    dark = dark_drives(job.setup.rig)
    await job.show(dark)
    room = await job.measure(cabinet, "room light")

    other = room
    if len(dark) > 1:
        await job.show(probe | {cabinet: dark[cabinet]})
        other = await job.measure(cabinet, "leakage")

    await job.show(dark | {cabinet: probe[cabinet]})
    own = await job.measure(cabinet, "own lamp")
    return BaselineReadings(room, own, other)


async def wait_until_steady(job: Job, cabinet: CabinetName, drives: Drives, done: int, total: int) -> float:
    """Light the lamp until its output has held still for some minutes, and return how long that took.

    `done` and `total` are the job's progress, which is reported meanwhile.
    """
    await job.show(dark_drives(job.setup.rig) | {cabinet: drives})
    if not job.setup.rig.warm_up_s:
        return 0
    began_s = job.clock.now_s()
    totals_by_step = []
    for step in range(_LONGEST_WARM_UP_S // _WARM_UP_STEP_S + 1):
        await job.progress(done, total, f"{cabinet} lamp: warming up")
        await job.clock.sleep_until(began_s + step * _WARM_UP_STEP_S)
        readings = [await job.measure(cabinet, "warm-up") for _ in range(_READINGS_PER_STEP)]
        totals_by_step.append([reading.sum() for reading in readings])
        if step >= _STEADY_STEPS and _is_steady(np.array(totals_by_step[-_STEADY_STEPS - 1 :])):
            return job.clock.now_s() - began_s
    raise LabError(
        f"The {cabinet} lamp's light is still changing after {_LONGEST_WARM_UP_S / 3600:g} hours. "
        "Check its cooling and supply, and that the room's light is constant."
    )


def _is_steady(totals: Floats) -> bool:
    """Tell whether the output's trend is too small to matter or to measure. `totals` is step by reading."""
    # Medians, so that neither a stray reading nor a noisy meter prolongs the wait.
    outputs = np.median(totals, axis=1) / np.median(totals)
    noise = np.median(np.abs(np.diff(totals, axis=1))) / np.median(totals)
    change, _ = np.polyfit(np.linspace(0, 1, len(outputs)), outputs, 1)
    return bool(abs(change) < max(_STEADY_CHANGE, noise))
