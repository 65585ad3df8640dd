"""Calibrate each lamp: its channels, the room's light and the leakage, and then how well the model predicts."""

import asyncio
from functools import partial
from typing import Any

import numpy as np

from labctl.errors import InputError
from labctl.formats.lamp_table import LampTable, read_lamp_table
from labctl.instruments import OTHER_CABINET, CabinetName, Drives
from labctl.job import Job, Plan, Request
from labctl.records.events import Prompt
from labctl.records.ledger import Ledger
from labctl.records.revisions import Calibration, LampCalibration, Uniformity
from labctl.study.folder import Setup

from ..meter import meter_prompt, place_meter, plain_probe, wait_until_steady
from ..settings import CalibrateOptions, CalibrateSettings
from . import maths
from .channels import Measurer

Lamps = dict[CabinetName, LampCalibration]


def prepare(setup: Setup, ledger: Ledger, request: Request) -> Plan:
    options = CalibrateOptions(**request.options)
    names = (options.cabinet,) if options.cabinet else setup.rig.cabinets.names or ("test",)
    lamps = [setup.rig.cabinets[name] for name in names]
    if options.file is None:
        if options.unit:
            raise InputError("A unit is for an imported table. Give --from FILE too, or leave it out.")
        return Plan(partial(_measure, names, options.grid))
    if options.grid:
        raise InputError("Uniformity has to be measured, so it cannot go with an imported table. Leave one out.")
    path = setup.folder / options.file
    table = read_lamp_table(path, options.unit)
    if table.simulated and not setup.rig.simulated:
        raise InputError(f"{path.name} is simulated, and this rig is real. Run `labctl calibrate` to measure it.")
    for name, lamp in zip(names, lamps, strict=True):
        if (lamp.channels, lamp.max_drive) != (len(table.drives), table.max_drive):
            raise InputError(
                f"{path.name} has {len(table.drives)} channels with drives up to {table.max_drive}, and rig.toml gives "
                f"the {name} lamp {lamp.channels} up to {lamp.max_drive}. Import its own table, or correct rig.toml."
            )
    return Plan(partial(_import, names, path.name, table), instruments=())


async def _import(names: tuple[CabinetName, ...], source: str, table: LampTable, job: Job) -> dict[str, Any]:
    return await _keep(job, dict.fromkeys(names, await job.compute(maths.imported, source, table)))


async def _keep(job: Job, lamps: Lamps) -> dict[str, Any]:
    """A lamp that was left out keeps its calibration, unless the rig has changed."""
    simulated = job.setup.rig.simulated
    earlier = await asyncio.to_thread(job.ledger.latest, Calibration)
    kept = earlier.lamps if earlier and earlier.stamp == job.ledger.stamp else {}
    await job.keep(Calibration(id=job.name, stamp=job.ledger.stamp, lamps=kept | lamps))
    summaries = {
        name: await job.compute(maths.keep_table, lamp, job.folder / f"{name}-lamp.csv", simulated)
        for name, lamp in lamps.items()
    }
    about = {"warm_up_s": job.setup.rig.warm_up_s, "has_study": job.setup.study.lighting is not None}
    return {"id": job.name, "simulated": simulated, "lamps": summaries, **about}


async def _measure(names: tuple[CabinetName, ...], grid: tuple[int, int] | None, job: Job) -> dict[str, Any]:
    rig, probe = job.setup.rig, plain_probe(job.setup.rig)
    count = job.setup.study.table("calibrate", CalibrateSettings).levels
    done, total = 0, sum(rig.cabinets[name].channels for name in names)
    await job.fill_cabinets(None, Prompt(text="Take out every exhibit: calibration drives each channel to full."))
    lamps: Lamps = {}
    sightings = {}
    for name in names:
        sightings[name], measurer = await place_meter(job, name, probe), Measurer(job, name)
        warm_up_s = await wait_until_steady(job, name, probe[name], done, total)
        await measurer.learn_scatter(probe[name])
        ramps, began_s = [], job.clock.now_s()
        for channel in range(rig.cabinets[name].channels):
            remaining_s = (job.clock.now_s() - began_s) / channel * (total - done) if channel else None
            await job.progress(done, total, f"{name} lamp: channel {channel + 1}", remaining_s)
            ramps.append(await measurer.ramp(channel, count))
            done += 1
        drives, spectra = [np.array([*ramp], float) for ramp in ramps], [np.array([*ramp.values()]) for ramp in ramps]
        lamp = await job.compute(maths.unchecked, job.name, drives, spectra, np.mean(measurer.rooms, axis=0))
        await job.progress(done, total, f"{name} lamp: mixtures")
        found: dict[str, Any] = {}
        for check, mixtures in (await job.compute(maths.trial_mixtures, lamp)).items():
            measured = np.array([await measurer.confirmed(mixture, check) for mixture in mixtures])
            found[check] = await job.compute(maths.errors, lamp, mixtures, measured)
        found |= {"warm_up_s": warm_up_s, "remeasured": measurer.remeasured, "outliers": measurer.outliers}
        found["uniformity"] = await _uniformity(measurer, probe[name], *grid) if grid else None
        lamps[name] = lamp.model_copy(update=found)
    for name, here in sightings.items():
        # Where the other lamp was not measured, this one stands in for it: both showed the same drives.
        there = sightings.get(OTHER_CABINET[name], here)
        leakage = await job.compute(here.leakage_of, there.own - there.room)
        lamps[name] = lamps[name].model_copy(update={"leakage": leakage})
    return await _keep(job, lamps)


async def _uniformity(measurer: Measurer, drives: Drives, columns: int, rows: int) -> Uniformity:
    job, spectra = measurer.job, []
    for row, column in np.ndindex(rows, columns):
        place = f"at column {column + 1} of {columns} from the left, row {row + 1} of {rows} from the front"
        across, along = (2 * at / (count - 1) - 1 if count > 1 else 0 for at, count in ((column, columns), (row, rows)))
        text = meter_prompt(job.setup.rig, f"in the {measurer.cabinet} cabinet, {place}")
        await job.operator.ask(Prompt(text=text, meter_in=measurer.cabinet, meter_at=(across, along)))
        spectra.append(await measurer.confirmed(drives, "uniformity"))
    return await job.compute(maths.uniformity, np.reshape(spectra, (rows, columns, -1)))
