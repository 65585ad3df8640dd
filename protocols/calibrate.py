"""Measure each channel of each lamp at several drives, with the room's light and the leakage between cabinets."""

from typing import Any

import numpy as np

from labctl.cabinets import dark_drives
from labctl.instruments import CABINETS, OTHER_CABINET, CabinetName
from labctl.job import Job, Plan, Request
from labctl.light import white
from labctl.records.events import Prompt
from labctl.records.ledger import Ledger
from labctl.records.revisions import Calibration, LampCalibration
from labctl.spectrum import Floats
from labctl.study.folder import Setup

from .meter import Sighting, place_meter
from .settings import CalibrateSettings

_ROOM_READINGS = 4


def prepare(setup: Setup, ledger: Ledger, request: Request) -> Plan:
    return Plan(_calibrate)


def levels_for(max_drive: int, count: int) -> list[int]:
    """Closer together at low drives, where dim studies work. Drive 1 is there because a channel can jump on."""
    return sorted({max(round(max_drive * (step / (count - 1)) ** 2.3), 1) for step in range(count)})


async def _calibrate(job: Job) -> dict[str, Any]:
    rig, dark = job.setup.rig, dark_drives(job.setup.rig)
    count = job.setup.study.table("calibrate", CalibrateSettings).levels
    levels = {name: levels_for(rig.cabinets[name].max_drive, count) for name in CABINETS}
    probe = {name: (rig.cabinets[name].max_drive // 8,) * len(dark[name]) for name in CABINETS}
    done, total = 0, sum(len(levels[name]) * len(dark[name]) for name in CABINETS)
    await job.fill_cabinets(
        None, Prompt(text="Take every exhibit out of both cabinets: calibration drives each channel to full.")
    )
    sightings, ramps = {}, {}
    for name in CABINETS:
        seen = await place_meter(job, name, probe)
        await job.show(dark)
        rooms = [seen.room] + [await job.measure(name, "room light") for _ in range(_ROOM_READINGS - 1)]
        sightings[name] = Sighting(np.mean(rooms, axis=0), seen.own, seen.other)
        await job.progress(done, total, f"{name} lamp: warming up for {rig.warm_up_s / 60:g} min")
        await job.show(dark | {name: probe[name]})
        await job.wait(rig.warm_up_s)
        readings = []
        for channel in range(len(dark[name])):
            for level in levels[name]:
                await job.progress(done, total, f"{name} lamp: channel {channel + 1}")
                await job.show(dark | {name: tuple(level * (each == channel) for each in range(len(dark[name])))})
                readings.append(await job.measure(name, "ramp"))
                done += 1
        ramps[name] = np.reshape(readings, (len(dark[name]), len(levels[name]), -1))
    await job.show(dark)
    await job.progress(total, total, "both lamps measured")

    lamps = {name: await job.compute(_lamp, name, levels[name], ramps[name], sightings) for name in CABINETS}
    await job.keep(Calibration(id=job.name, stamp=job.ledger.stamp, lamps=lamps))
    summaries = {
        name: {
            "full_lux": float(lamp.lux[:, -1].sum()),
            "room_lux": float(await job.compute(white.lux, lamp.room_irradiance)),
            "leakage": lamp.leakage,
        }
        for name, lamp in lamps.items()
    }
    return {"id": job.name, "simulated": rig.simulated, "lamps": summaries}


def _lamp(
    name: CabinetName, levels: list[int], readings: Floats, sightings: dict[CabinetName, Sighting]
) -> LampCalibration:
    here, there = sightings[name], sightings[OTHER_CABINET[name]]
    own = readings - here.room
    return LampCalibration(
        levels=np.tile(levels, (len(own), 1)).astype(float),
        irradiance=own,
        lux=white.lux(own),
        room_irradiance=here.room,
        leakage=max(float(white.lux(here.other - here.room) / white.lux(there.own - there.room)), 0),
    )
