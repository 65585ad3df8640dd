"""Measure each point of a sweep. Each reading is synced to disk while the next is being taken."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

from labctl.errors import InputError
from labctl.instruments import Drives
from labctl.job import Job, Plan, Request
from labctl.job.lamps import dark_drives
from labctl.records.events import Prompt, RunResumed, RunStarted, SweepPlanned, SweepReading
from labctl.records.fullest import read_journal
from labctl.records.inventory import take_inventory
from labctl.records.ledger import Ledger
from labctl.records.revisions import Calibration
from labctl.records.runfolder import HDF5_FILE, SWEEP_PLOT_FILE, SWEEP_TABLE_FILE
from labctl.study.folder import Setup

from ..meter import place_meter, uncalibrated_probe, wait_until_steady
from ..progress import estimate_remaining_s
from ..settings import SweepKind, SweepOptions, SweepSettings
from .points import points_of
from .targets import TargetTuner, design_targets

_PROGRESS_EVERY_S = 0.25
_TOO_DARK = "too dark for the meter, so recorded as zeros"


@dataclass
class _SweepTally:
    """How far a sweep has got. A resumed one starts from its journal's readings and problems."""

    readings: int = 0
    problems: dict[int, str] = field(default_factory=dict)
    """By point."""
    times_resumed: int = 0
    late_points: int = 0
    too_dark_points: set[int] = field(default_factory=set)


def prepare(setup: Setup, ledger: Ledger, request: Request) -> Plan:
    """Plan a new sweep, or the rest of the latest unfinished one."""
    options = SweepOptions(**request.options)
    settings = setup.study.table("sweep", SweepSettings)
    if options.resume:
        return _prepare_resume(setup, ledger)

    kind = _choose_kind(options, settings)
    file_name = options.file or settings.list.file
    file = setup.folder / file_name if file_name else None
    points = points_of(kind, settings, setup.rig.cabinets[settings.cabinet], options.points or file)
    planned = SweepPlanned(
        kind=kind,
        cabinet=settings.cabinet,
        settle_s=settings.settle_s,
        repeats=settings.repeats,
        interval_s=settings.time.interval_s if kind == "time" else 0,
        drives=points.drives,
        targets=points.targets,
        names=points.names,
        unreachable=points.unreachable,
        tolerance=setup.study.tolerance,
        tune=settings.tune and bool(points.targets),
    )
    calibration = ledger.calibration(settings.cabinet) if points.targets else None
    revisions = {"calibration": calibration.id} if calibration else {}
    return Plan(partial(_sweep, planned, calibration, _SweepTally()), revisions=revisions)


def _choose_kind(options: SweepOptions, settings: SweepSettings) -> SweepKind:
    if not (options.file or options.points):
        return options.kind or settings.kind
    if options.kind and options.kind != "list":
        raise InputError(f"A list has its own points, so it cannot go with {options.kind!r}. Leave one out.")
    if options.file and options.points:
        raise InputError("Give a sweep either a file or its points, and not both.")
    return "list"


def _prepare_resume(setup: Setup, ledger: Ledger) -> Plan:
    for run in reversed(take_inventory(setup.folder).resumable(ledger.stamp.simulated)):
        if run.start.job == "sweep":
            return _plan_from_journal(run.folder, run.start, ledger)
    raise InputError("No sweep is unfinished. `labctl sweep` starts one.")


def _plan_from_journal(run: Path, started: RunStarted, ledger: Ledger) -> Plan:
    """Plan to go on after a sweep's last reading, with the points and calibration that it began with."""
    with read_journal(run) as journal:
        planned = journal.last(SweepPlanned)
        assert planned is not None
        tally = _SweepTally(readings=journal.count(SweepReading), times_resumed=journal.count(RunResumed) + 1)
        if planned.tune:  # only a tuned point can fail, and the others' readings are too many to look through
            tally.problems = {reading.point: reading.problem for reading in journal.all(SweepReading)}
    if started.stamp != ledger.stamp:
        raise InputError(f"The rig has changed since {run.name} began. Undo that change, or start a new sweep.")
    calibration_id = started.revisions.get("calibration")
    calibration = ledger.latest(Calibration, lambda candidate: candidate.id == calibration_id)
    return Plan(partial(_sweep, planned, calibration, tally), revisions=started.revisions, resumes=run)


async def _sweep(
    planned: SweepPlanned, calibration: Calibration | None, tally: _SweepTally, job: Job
) -> dict[str, Any]:
    """Record the plan, design any targets, get the meter and the lamp ready, and read the points."""
    cabinet = planned.cabinet
    if not tally.times_resumed:
        await job.emit(planned)
        await job.sync()
    if calibration and not planned.drives:
        planned = await design_targets(job, planned, calibration.lamps[cabinet])
        await job.emit(planned)

    total = len(planned.drives) * planned.repeats
    probe = uncalibrated_probe(job.setup.rig)
    await job.fill_cabinets(None, Prompt(text="Take out every exhibit: a sweep may drive any channel to full."))
    baseline = await place_meter(job, cabinet, probe)
    if planned.kind != "time":  # there, the warm-up is part of what is measured
        warm_up_drives = planned.drives[0] if planned.targets else probe[cabinet]
        await wait_until_steady(job, cabinet, warm_up_drives, tally.readings, total)
    tuner = None
    if calibration and planned.tune:
        tuner = await TargetTuner.begin(job, planned, calibration.lamps[cabinet], baseline.room)

    await _PointReader(job, planned, tuner, tally).read_all()
    await job.progress(total, total, "writing the files")
    return _summarise(job, planned, tally)


def _summarise(job: Job, planned: SweepPlanned, tally: _SweepTally) -> dict[str, Any]:
    """Make the job's result. A point that was out of reach does not count as a failure too."""
    unreachable = {point: problem for point, problem in enumerate(planned.unreachable) if problem}
    failures = {point: problem for point, problem in tally.problems.items() if problem and point not in unreachable}
    return {
        "run": job.name,
        "simulated": job.setup.rig.simulated,
        "kind": planned.kind,
        "points": len(planned.drives),
        "readings": tally.readings,
        "late": tally.late_points,
        "too_dark": len(tally.too_dark_points),
        "resumed": tally.times_resumed,
        "unreachable": [f"{planned.names[point]}: {problem}" for point, problem in unreachable.items()],
        "failures": [f"{planned.names[point]}: {problem}" for point, problem in failures.items()],
        "hdf5": str(job.folder / HDF5_FILE),
        "table": str(job.folder / SWEEP_TABLE_FILE),
        "plot": str(job.folder / SWEEP_PLOT_FILE),
    }


class _PointReader:
    """The loop over a sweep's readings, which keeps its tally up to date."""

    def __init__(self, job: Job, planned: SweepPlanned, tuner: TargetTuner | None, tally: _SweepTally) -> None:
        self._job = job
        self._planned = planned
        self._tuner = tuner
        self._tally = tally
        self._dark = dark_drives(job.setup.rig)
        # For a sweep over time: when its point 0 was due.
        self._origin_s: float | None = None

    async def read_all(self) -> None:
        """Take every reading that is left, or as many as a sweep over time has time for."""
        job = self._job
        planned = self._planned
        first = self._tally.readings
        total = len(planned.drives) * planned.repeats
        began_s = job.clock.now_s()
        reported_s = 0.0
        for reading in range(first, total):
            if perf_counter() - reported_s > _PROGRESS_EVERY_S:
                remaining_s = estimate_remaining_s(job.clock.now_s() - began_s, reading - first, total - reading)
                await job.progress(reading, total, planned.kind, remaining_s)
                reported_s = perf_counter()
            point, repeat = divmod(reading, planned.repeats)
            if repeat == 0 or reading == first:
                drives, problem = await self._show_point(point)
                if planned.interval_s:
                    is_in_time = await self._wait_until_due(point)
                    if not is_in_time:
                        return
            await self._take_reading(point, repeat, drives, problem)

    async def _show_point(self, point: int) -> tuple[Drives, str]:
        """Set the lamp to a point, tuning it if need be. Return its drives, and why they miss their target if so."""
        job = self._job
        planned = self._planned
        drives = planned.drives[point]
        problem = planned.unreachable[point] if planned.unreachable else ""
        if self._tuner and not problem:
            drives, problem = await self._tuner.tune(point)
        if problem:
            self._tally.problems[point] = problem
        if drives != job.lamps.drives[planned.cabinet]:
            await job.apparatus.set_lamps(self._dark | {planned.cabinet: drives})
            await job.wait(job.lamps.settle_s + planned.settle_s)
        return drives, problem

    async def _wait_until_due(self, point: int) -> bool:
        """Wait for a point's time. Return False if the meter is slower than the interval, and the time is up."""
        clock = self._job.clock
        interval_s = self._planned.interval_s
        if self._origin_s is None:
            self._origin_s = clock.now_s() - point * interval_s
        if clock.now_s() > self._origin_s + len(self._planned.drives) * interval_s:
            return False
        if clock.now_s() > self._origin_s + (point + 0.5) * interval_s:
            self._tally.late_points += 1
        await clock.sleep_until(self._origin_s + point * interval_s)
        return True

    async def _take_reading(self, point: int, repeat: int, drives: Drives, problem: str) -> None:
        spectrum, too_dark = await self._job.apparatus.read(self._planned.cabinet)
        if too_dark:
            self._tally.too_dark_points.add(point)
            problem = problem or _TOO_DARK
        await self._job.emit_behind(
            SweepReading(point=point, repeat=repeat, drives=drives, problem=problem, values=spectrum.values)
        )
        self._tally.readings += 1
