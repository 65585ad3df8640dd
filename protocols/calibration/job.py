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

from ..meter import meter_prompt, place_meter, uncalibrated_probe, wait_until_steady
from ..progress import estimate_remaining_s
from ..settings import CalibrateOptions, CalibrateSettings
from . import maths
from .channels import LampMeasurer

Lamps = dict[CabinetName, LampCalibration]


def prepare(setup: Setup, ledger: Ledger, request: Request) -> Plan:
    """Plan to measure the lamps or, given a file, to import their table."""
    options = CalibrateOptions(**request.options)
    names = setup.rig.cabinets.names or ("test",)
    if options.cabinet:
        names = (options.cabinet,)
    lamps = {name: setup.rig.cabinets[name] for name in names}  # names a lamp that the rig lacks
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
    for name, lamp in lamps.items():
        if (lamp.channels, lamp.max_drive) != (len(table.drives), table.max_drive):
            raise InputError(
                f"{path.name} has {len(table.drives)} channels with drives up to {table.max_drive}, and rig.toml gives "
                f"the {name} lamp {lamp.channels} up to {lamp.max_drive}. Import its own table, or correct rig.toml."
            )
    return Plan(partial(_import, names, path.name, table), instruments=())


async def _import(names: tuple[CabinetName, ...], source: str, table: LampTable, job: Job) -> dict[str, Any]:
    lamp = await job.compute(maths.calibration_from_table, source, table)
    return await _save(job, dict.fromkeys(names, lamp))


async def _save(job: Job, lamps: Lamps) -> dict[str, Any]:
    """Add the calibration to the ledger, write each lamp's table, and return the job's result.

    A lamp that was left out keeps its calibration, unless the rig has changed.
    """
    rig = job.setup.rig
    earlier = await asyncio.to_thread(job.ledger.latest, Calibration)
    still_valid = earlier.lamps if earlier and earlier.stamp == job.ledger.stamp else {}
    await job.add_to_ledger(Calibration(id=job.name, stamp=job.ledger.stamp, lamps=still_valid | lamps))
    summaries = {}
    for name, lamp in lamps.items():
        summaries[name] = await job.compute(maths.save_table, lamp, job.folder / f"{name}-lamp.csv", rig.simulated)
    return {
        "id": job.name,
        "simulated": rig.simulated,
        "lamps": summaries,
        "warm_up_s": rig.warm_up_s,
        "has_study": job.setup.study.lighting is not None,
    }


async def _measure(names: tuple[CabinetName, ...], grid: tuple[int, int] | None, job: Job) -> dict[str, Any]:
    """Measure each lamp in turn, and then work out the leakage between their cabinets."""
    rig = job.setup.rig
    probe = uncalibrated_probe(rig)
    level_count = job.setup.study.table("calibrate", CalibrateSettings).levels
    total = sum(rig.cabinets[name].channels for name in names)
    await job.fill_cabinets(None, Prompt(text="Take out every exhibit: calibration drives each channel to full."))

    lamps: Lamps = {}
    baselines = {}
    done = 0
    for name in names:
        baselines[name] = await place_meter(job, name, probe)
        warm_up_s = await wait_until_steady(job, name, probe[name], done, total)
        measurer = LampMeasurer(job, name)
        await measurer.measure_repeatability(probe[name])
        lamp = await _measure_channels(measurer, level_count, done, total)
        done += rig.cabinets[name].channels

        await job.progress(done, total, f"{name} lamp: mixtures")
        findings: dict[str, Any] = await _check_mixtures(measurer, lamp)
        findings |= {"warm_up_s": warm_up_s, "remeasured": measurer.remeasured, "outliers": measurer.outliers}
        findings["uniformity"] = await _measure_uniformity(measurer, probe[name], *grid) if grid else None
        lamps[name] = lamp.model_copy(update=findings)

    for name, here in baselines.items():
        # Where the other lamp was not measured, this one stands in for it: both showed the same drives.
        there = baselines.get(OTHER_CABINET[name], here)
        leakage = await job.compute(here.leakage_of, there.own - there.room)
        lamps[name] = lamps[name].model_copy(update={"leakage": leakage})
    return await _save(job, lamps)


async def _measure_channels(measurer: LampMeasurer, level_count: int, done_before: int, total: int) -> LampCalibration:
    """Measure the ramp of each of one lamp's channels. `done_before` and `total` count the whole job's channels."""
    job = measurer.job
    began_s = job.clock.now_s()
    drives = []
    spectra = []
    for channel in range(job.setup.rig.cabinets[measurer.cabinet].channels):
        done = done_before + channel
        remaining_s = estimate_remaining_s(job.clock.now_s() - began_s, channel, total - done)
        await job.progress(done, total, f"{measurer.cabinet} lamp: channel {channel + 1}", remaining_s)
        ramp = await measurer.measure_ramp(channel, level_count)
        drives.append(np.array(list(ramp), float))
        spectra.append(np.array(list(ramp.values())))
    room = np.mean(measurer.room_readings, axis=0)
    return await job.compute(maths.calibration_from_ramps, job.name, drives, spectra, room)


async def _check_mixtures(measurer: LampMeasurer, lamp: LampCalibration) -> dict[str, dict[str, float]]:
    """Measure mixtures of channels, and return the model's largest errors for each kind of check."""
    job = measurer.job
    mixtures_by_check = await job.compute(maths.trial_mixtures, lamp)
    errors = {}
    for check, mixtures in mixtures_by_check.items():
        measured = np.array([await measurer.read_confirmed(mixture, check) for mixture in mixtures])
        errors[check] = await job.compute(maths.prediction_errors, lamp, mixtures, measured)
    return errors


async def _measure_uniformity(measurer: LampMeasurer, drives: Drives, columns: int, rows: int) -> Uniformity:
    """Have the operator move the meter over a grid, and read one light at each place."""
    job = measurer.job
    spectra = []
    for row, column in np.ndindex(rows, columns):
        place = f"at column {column + 1} of {columns} from the left, row {row + 1} of {rows} from the front"
        text = meter_prompt(job.setup.rig, f"in the {measurer.cabinet} cabinet, {place}")
        position = (_grid_coordinate(column, columns), _grid_coordinate(row, rows))
        await job.operator.ask(Prompt(text=text, meter_in=measurer.cabinet, meter_at=position))
        spectra.append(await measurer.read_confirmed(drives, "uniformity"))
    return await job.compute(maths.uniformity, np.reshape(spectra, (rows, columns, -1)))


def _grid_coordinate(index: int, count: int) -> float:
    """Place a row or column between -1 and 1. A lone one is in the middle."""
    if count == 1:
        return 0
    return 2 * index / (count - 1) - 1
