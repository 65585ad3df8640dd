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

_TRIES = 3
_GATE_STEP_S = 60
_GATE_STEPS = 4
_GATE_READINGS = 4
_STEADY = 0.0015
_LONGEST_WARM_UP_S = 7200


@dataclass(frozen=True)
class Sighting:
    """What the meter read with no lamp, with this cabinet's alone, and with the other's alone."""

    room: Floats
    own: Floats
    other: Floats

    def leakage_of(self, other_light: Floats) -> float:
        """The share that arrived here of the light that the other cabinet had."""
        return max(float(white.lux(self.other - self.room) / white.lux(other_light)), 0)


def plain_probe(rig: Rig) -> dict[CabinetName, Drives]:
    """A light for lamps with no calibration: bright enough for the meter, and no strain on a supply."""
    return {name: (rig.cabinets[name].max_drive // 4,) * rig.cabinets[name].channels for name in rig.cabinets.names}


def meter_prompt(rig: Rig, place: str) -> str:
    if rig.geometry.meter_reads == "radiance":
        return f"Put the white tile {place}, and aim the meter at it."
    return f"Put the meter's head {place}."


def room_prompt(rig: Rig) -> str:
    if rig.room_lights:
        return f"Set the room's lights: {'; '.join(map(str, rig.room_lights))}."
    return "Set the room's lights as they are in use."


async def place_meter(job: Job, cabinet: CabinetName, probe: dict[CabinetName, Drives]) -> Sighting:
    """With both cabinets at the same white, a meter in the wrong one would pass every light unnoticed."""
    dark, own = dark_drives(job.setup.rig), {cabinet: probe[cabinet]}
    text = meter_prompt(job.setup.rig, f"in the exhibit's place in the {cabinet} cabinet")
    text += f" {room_prompt(job.setup.rig)}"

    async def read(drives: dict[CabinetName, Drives], purpose: str) -> Floats:
        await job.show(drives)
        return await job.measure(cabinet, purpose)

    for tried in range(_TRIES):
        await job.operator.ask(
            Prompt(text=f"The meter does not see the {cabinet} lamp. {text}" if tried else text, meter_in=cabinet)
        )
        room = await read(dark, "room light")
        other = await read(probe | {cabinet: dark[cabinet]}, "leakage") if len(dark) > 1 else room
        lit = await read(dark | own, "own lamp")
        noise = np.abs(np.diff(room)).sum()
        if (lit - room).sum() > 2 * max((other - room).sum(), noise):
            return Sighting(room, lit, other)
        await job.apparatus.on_lamp_fault(LampFault.unseen(cabinet))
    raise LabError(
        f"The meter does not see the {cabinet} lamp. Check that it is uncapped and in that cabinet, "
        "and that the lamps' ports are not swapped in rig.toml."
    )


async def wait_until_steady(job: Job, cabinet: CabinetName, drives: Drives, done: int, total: int) -> float:
    """Light the lamp until its output has held still for some minutes, and return how long that took."""
    await job.show(dark_drives(job.setup.rig) | {cabinet: drives})
    if not job.setup.rig.warm_up_s:
        return 0
    began_s, looks = job.clock.now_s(), list[Floats]()
    for step in range(_LONGEST_WARM_UP_S // _GATE_STEP_S + 1):
        await job.progress(done, total, f"{cabinet} lamp: warming up")
        await job.clock.sleep_until(began_s + step * _GATE_STEP_S)
        looks.append(np.array([(await job.measure(cabinet, "warm-up")).sum() for _ in range(_GATE_READINGS)]))
        if len(looks) > _GATE_STEPS:
            recent = np.array(looks[-_GATE_STEPS - 1 :])
            outputs = np.median(recent, axis=1) / np.median(recent)
            # Medians, so that neither a stray reading nor a noisy meter keeps the gate shut.
            noise = np.median(np.abs(np.diff(recent, axis=1))) / np.median(recent)
            if abs(np.polyfit(np.linspace(0, 1, len(outputs)), outputs, 1)[0]) < max(_STEADY, noise):
                return job.clock.now_s() - began_s
    raise LabError(
        f"The {cabinet} lamp's light is still changing after {_LONGEST_WARM_UP_S / 3600:g} hours. "
        "Check its cooling and supply, and that the room's light is constant."
    )
