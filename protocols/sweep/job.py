"""Measure each point of a sweep. Each reading is synced to disk while the next is being taken."""

from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

from labctl.errors import InputError
from labctl.job import Job, Plan, Request
from labctl.job.lamps import dark_drives
from labctl.records.events import Prompt, RunResumed, RunStarted, SweepPlanned, SweepReading
from labctl.records.fullest import read_journal
from labctl.records.inventory import take_inventory
from labctl.records.ledger import Ledger
from labctl.records.revisions import Calibration
from labctl.records.runfolder import HDF5_FILE, SWEEP_PLOT_FILE, SWEEP_TABLE_FILE
from labctl.study.folder import Setup

from ..meter import place_meter, plain_probe, wait_until_steady
from ..settings import SweepOptions, SweepSettings
from .points import points_of
from .targets import TargetTuner, designed

_PROGRESS_EVERY_S = 0.25
_TOO_DARK = "too dark for the meter, so recorded as zeros"


def prepare(setup: Setup, ledger: Ledger, request: Request) -> Plan:
    options, settings = SweepOptions(**request.options), setup.study.table("sweep", SweepSettings)
    if options.resume:
        return _resumption(setup, ledger)
    kind = options.kind or ("list" if options.file or options.points else settings.kind)
    if (options.file or options.points) and kind != "list":
        raise InputError(f"A list has its own points, so it cannot go with {kind!r}. Leave one out.")
    if options.file and options.points:
        raise InputError("Give a sweep either a file or its points, and not both.")
    file = setup.folder / name if (name := options.file or settings.list.file) else None
    points = points_of(kind, settings, setup.rig.cabinets[settings.cabinet], options.points or file)
    planned = SweepPlanned(
        kind=kind,
        cabinet=settings.cabinet,
        settle_s=settings.settle_s,
        repeats=settings.repeats,
        interval_s=settings.time.interval_s if kind == "time" else 0,
        **vars(points),
        tolerance=setup.study.tolerance,
        tune=settings.tune and bool(points.targets),
    )
    calibration = ledger.calibration(settings.cabinet) if points.targets else None
    return Plan(
        partial(_sweep, planned, calibration, 0, {}, 0),
        revisions={"calibration": calibration.id} if calibration else {},
    )


def _resumption(setup: Setup, ledger: Ledger) -> Plan:
    for run in reversed(take_inventory(setup.folder).resumable(ledger.stamp.simulated)):
        if run.start.job == "sweep":
            return _resumed(run.folder, run.start, ledger)
    raise InputError("No sweep is unfinished. `labctl sweep` starts one.")


def _resumed(run: Path, started: RunStarted, ledger: Ledger) -> Plan:
    with read_journal(run) as journal:
        planned, done = journal.last(SweepPlanned), journal.count(SweepReading)
        assert planned is not None
        # Only a tuned point can fail, and the others' readings are too many to look through.
        problems = {each.point: each.problem for each in journal.all(SweepReading)} if planned.tune else {}
        resumed = journal.count(RunResumed) + 1
    if started.stamp != ledger.stamp:
        raise InputError(f"The rig has changed since {run.name} began. Undo that change, or start a new sweep.")
    calibration = ledger.latest(Calibration, lambda each: each.id == started.revisions.get("calibration"))
    return Plan(
        partial(_sweep, planned, calibration, done, problems, resumed), revisions=started.revisions, resumes=run
    )


async def _sweep(
    planned: SweepPlanned, calibration: Calibration | None, done: int, problems: dict[int, str], resumed: int, job: Job
) -> dict[str, Any]:
    if not resumed:
        await job.emit(planned)
        await job.sync()
    if calibration and not planned.drives:
        await job.emit(planned := await designed(job, planned, calibration.lamps[planned.cabinet]))
    cabinet, total = planned.cabinet, len(planned.drives) * planned.repeats
    probe = plain_probe(job.setup.rig)
    await job.fill_cabinets(None, Prompt(text="Take out every exhibit: a sweep may drive any channel to full."))
    seen = await place_meter(job, cabinet, probe)
    if planned.kind != "time":  # there, the warm-up is part of what is measured
        await wait_until_steady(job, cabinet, planned.drives[0] if planned.targets else probe[cabinet], done, total)
    tuner = None
    if calibration and planned.tune:
        tuner = await TargetTuner.begin(job, planned, calibration.lamps[cabinet], seen.room)
    too_dark_points: set[int] = set()
    done, late = await _read_points(job, planned, done, tuner, problems, too_dark_points)
    await job.progress(total, total, "writing the files")
    unreachable = {point for point, why in enumerate(planned.unreachable) if why}
    return {
        "run": job.name,
        "simulated": job.setup.rig.simulated,
        "kind": planned.kind,
        "points": len(planned.drives),
        "readings": done,
        "late": late,
        "too_dark": len(too_dark_points),
        "resumed": resumed,
        "unreachable": [f"{planned.names[point]}: {planned.unreachable[point]}" for point in sorted(unreachable)],
        "failures": [f"{planned.names[n]}: {why}" for n, why in problems.items() if why and n not in unreachable],
        "hdf5": str(job.folder / HDF5_FILE),
        "table": str(job.folder / SWEEP_TABLE_FILE),
        "plot": str(job.folder / SWEEP_PLOT_FILE),
    }


async def _read_points(
    job: Job,
    planned: SweepPlanned,
    first: int,
    tuner: TargetTuner | None,
    problems: dict[int, str],
    too_dark_points: set[int],
) -> tuple[int, int]:
    """From reading number `first`, noting each point's problem. Returns the readings in all, and the late points."""
    clock, dark, total = job.clock, dark_drives(job.setup.rig), len(planned.drives) * planned.repeats
    began_s, told_s, late = clock.now_s(), 0.0, 0
    for reading in range(first, total):
        point, repeat = divmod(reading, planned.repeats)
        if perf_counter() - told_s > _PROGRESS_EVERY_S:
            remaining_s = (clock.now_s() - began_s) / (reading - first) * (total - reading) if reading > first else None
            await job.progress(reading, total, planned.kind, remaining_s)
            told_s = perf_counter()
        if not repeat or reading == first:
            drives, problem = planned.drives[point], planned.unreachable[point] if planned.unreachable else ""
            if tuner and not problem:
                drives, problem = await tuner.tune(point)
            if problem:
                problems[point] = problem
            if drives != job.lamps.drives[planned.cabinet]:
                await job.apparatus.set_lamps(dark | {planned.cabinet: drives})
                await job.wait(job.lamps.settle_s + planned.settle_s)
            if planned.interval_s:
                if reading == first:
                    origin_s = clock.now_s() - point * planned.interval_s
                if clock.now_s() > origin_s + len(planned.drives) * planned.interval_s:
                    return reading, late  # the meter is slower than the interval, and the time is up
                late += int(clock.now_s() > origin_s + (point + 0.5) * planned.interval_s)
                await clock.sleep_until(origin_s + point * planned.interval_s)
        spectrum, too_dark = await job.apparatus.read(planned.cabinet)
        remark = problem or _TOO_DARK * too_dark
        too_dark_points.update([point] * too_dark)
        await job.emit_behind(
            SweepReading(point=point, repeat=repeat, drives=drives, problem=remark, values=spectrum.values)
        )
    return total, late
