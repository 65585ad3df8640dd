"""Manual control: a job that sets the lamps and reads the meter as it is told, under the exhibits' ceiling."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from labctl.errors import InputError
from labctl.instruments import CabinetName, Drives
from labctl.job import Job, Plan, Request
from labctl.job.lamps import RefusedLightError, dark_drives
from labctl.job.manual_commands import ManualCommand
from labctl.light.reading_summary import summarise_reading
from labctl.light.targets import Goal, Target, Tolerance
from labctl.messages.replies import Json
from labctl.records.events import Prompt, Waiting
from labctl.records.ledger import Ledger
from labctl.records.revisions import Calibration, LampCalibration
from labctl.settings import name_unknown, validated
from labctl.study.folder import Setup

from .settings import ManualOptions

IDLE_LIMIT_MIN = 60
"""A light that was forgotten goes dark, unless whoever said that the cabinets are empty is known to be there."""
_BURST_GAP_S = 0.05
_STAYS_WARM_S = 60
_LEAST_SHARE_SEEN = 0.5
"""Of the light that the calibration predicts, for the meter to count as seeing a lamp."""


def prepare(setup: Setup, ledger: Ledger, request: Request) -> Plan:
    """Plan manual control, with the rig's calibration if it has one."""
    try:
        calibration = ledger.calibration()
    except InputError:  # light then needs empty cabinets
        calibration = None
    revisions = {"calibration": calibration.id} if calibration else {}
    options = ManualOptions(**request.options)
    run = partial(_run, calibration)
    return Plan(run, calibration, revisions, takes_manual_commands=True, is_by_hand=options.by_hand)


async def _run(calibration: Calibration | None, job: Job) -> Json:
    return await _ManualControl(job, calibration).run()


class _WarmUp(NamedTuple):
    """When a lamp began to warm, and when it was last known to be lit."""

    began_s: float
    last_lit_s: float


class _ManualControl:
    """The job that carries out manual commands, one at a time."""

    def __init__(self, job: Job, calibration: Calibration | None) -> None:
        self._job = job
        self._calibration = calibration
        self._warm_ups: dict[CabinetName, _WarmUp] = {}
        self._is_exempt_from_idle_limit = False

    async def run(self) -> Json:
        """Carry out commands until none has come for IDLE_LIMIT_MIN, recording the dose at least once a minute."""
        job = self._job
        await job.show(dark_drives(job.setup.rig))
        idle_min = 0
        while idle_min < IDLE_LIMIT_MIN or self._is_exempt_from_idle_limit:
            if job.clock.jumps:  # its events go in batches, and the last must not wait for another command
                while await job.manual_commands.carry_out_next(self._carry_out, _BURST_GAP_S):
                    idle_min = 0
                await job.record_dose()
                await job.sync()
            if await job.manual_commands.carry_out_next(self._carry_out, 60 / job.clock.speed):
                idle_min = 0
            else:
                idle_min += 1
            await job.record_dose()
        return {"simulated": job.setup.rig.simulated, "idle_min": idle_min}

    async def _carry_out(self, command: ManualCommand) -> Json:
        """Carry out one command, and return the lamps' drives with any reading that it took."""
        job = self._job
        _ = job.setup.rig.cabinets[command.cabinet]  # names a lamp that the rig lacks
        reading: Json = {}
        match command.action:
            case "set":
                await self._set_for_sender(command, command.drives)
            case "design":
                _, drives = await self._design(command, for_tuning=False)
                await self._set_for_sender(command, drives)
            case "tune":
                reading = await self._tune(command)
            case "measure":
                job.operator.take_as_done(Prompt(text="", meter_in=command.cabinet))
                irradiance = await job.measure(command.cabinet, "manual")
                reading = await job.compute(summarise_reading, irradiance)
            case "fill":
                await self._fill_cabinets(command.exhibit)
                self._is_exempt_from_idle_limit = command.exhibit is None and command.sender_holds_lock
        return {"drives": job.lamps.drives} | reading

    def _lamp_calibration(self, cabinet: CabinetName) -> LampCalibration:
        if self._calibration is None:
            raise InputError("Designing a light needs a calibration of this rig. Run `labctl calibrate`.")
        return self._calibration.lamps[cabinet]

    async def _design(self, command: ManualCommand, *, for_tuning: bool) -> tuple[Goal, Drives]:
        calibration = self._lamp_calibration(command.cabinet)
        tolerance = self._job.setup.study.tolerance
        return await self._job.compute(_design_light, calibration, command.target, tolerance, for_tuning)

    async def _set_for_sender(self, command: ManualCommand, drives: Drives) -> None:
        """Set a lamp. Only a sender who has said that the cabinets are empty is free of the ceiling."""
        lamps = self._job.lamps
        if lamps.ceiling_lux is None and not command.sender_said_empty:
            try:
                lamps.check(command.cabinet, drives, self._job.setup.study.lowest_max_lux)
            except RefusedLightError as error:
                raise InputError(
                    f"{error.fact} Nothing was changed. Another client has said that the cabinets are empty, "
                    "and that holds only for its own lights."
                ) from error
        await self._set(command.cabinet, drives)

    async def _set(self, cabinet: CabinetName, drives: Drives) -> None:
        """Set a lamp, and keep track of its warm-up. A refusal is the sender's error, and does not end the job."""
        job = self._job
        was_lit = any(job.lamps.drives[cabinet])
        now_s = job.clock.now_s()
        try:
            await job.show({cabinet: drives})
        except RefusedLightError as error:
            raise InputError(f"{error.fact} Nothing was changed.") from error
        if was_lit or any(drives):
            earlier = self._warm_ups.get(cabinet, _WarmUp(now_s, now_s))
            is_still_warm = was_lit or now_s - earlier.last_lit_s < _STAYS_WARM_S
            began_s = earlier.began_s if is_still_warm else now_s
            self._warm_ups[cabinet] = _WarmUp(began_s, now_s)

    async def _tune(self, command: ManualCommand) -> Json:
        """Tune a light by measurement. One that misses its target is not left on."""
        cabinet = command.cabinet
        goal, drives = await self._design(command, for_tuning=True)
        await self._set_for_sender(command, drives)
        await self._wait_until_warm(cabinet)
        try:
            return await self._close_loop(cabinet, goal, drives)
        except (InputError, RefusedLightError) as error:
            await self._set(cabinet, (0,) * len(drives))
            reason = error.fact if isinstance(error, RefusedLightError) else error
            raise InputError(f"The light was not tuned, and the {cabinet} lamp is dark. {reason}") from error

    async def _wait_until_warm(self, cabinet: CabinetName) -> None:
        job = self._job
        remaining_s = self._warm_ups[cabinet].began_s + job.setup.rig.warm_up_s - job.clock.now_s()
        if remaining_s > 0:
            await job.emit(Waiting(text=f"The {cabinet} lamp warms up for {remaining_s / 60:.0f} min."))
            await job.wait(remaining_s)

    async def _close_loop(self, cabinet: CabinetName, goal: Goal, drives: Drives) -> Json:
        """Check that the meter sees the lamp, tune from these drives, and return the confirmed reading."""
        from .tuning.loop import TuningLoop  # here, so that setting a lamp does not wait for SciPy

        job = self._job
        lamp = await job.compute(self._lamp_calibration(cabinet).lamp)
        job.operator.take_as_done(Prompt(text="", meter_in=cabinet))
        await self._set(cabinet, (0,) * len(drives))
        stray = await job.measure(cabinet, "stray light")
        await self._set(cabinet, drives)
        lit = await job.measure(cabinet, "own lamp")
        predicted = lamp.spectrum(drives)
        if not (lit - stray).sum() > _LEAST_SHARE_SEEN * (predicted - lamp.stray).sum():
            raise InputError(f"The meter does not see that lamp. Set it up in the {cabinet} cabinet, uncapped.")

        loop = TuningLoop(job, cabinet, replace(lamp, stray=stray))
        await loop.measure_repeatability()
        result = await loop.tune("manual", goal, predicted, job.lamps.drives)
        if result.problem:
            raise InputError(result.problem)
        await self._set(cabinet, result.drives)  # the best attempt need not be the last
        summary = await job.compute(summarise_reading, result.estimate.spectrum)
        return summary | {"readings": result.estimate.readings}

    async def _fill_cabinets(self, exhibit_name: str | None) -> None:
        """Take the cabinets as empty or, after darkening the lamps, as holding this exhibit."""
        job = self._job
        if exhibit_name is None:
            await job.fill_cabinets(None, None)
            return
        exhibits = {exhibit.name: exhibit for exhibit in job.setup.study.exhibits}
        if exhibit_name not in exhibits:
            raise InputError(name_unknown("exhibit", exhibit_name, exhibits))
        for cabinet, dark in dark_drives(job.setup.rig).items():
            await self._set(cabinet, dark)
        await job.fill_cabinets(exhibits[exhibit_name], None)


def _design_light(
    calibration: LampCalibration, target: Any, tolerance: Tolerance, for_tuning: bool
) -> tuple[Goal, Drives]:
    """Validate a sender's target, and find its drives. A light that is to be tuned keeps headroom for that."""
    from labctl.light import design, reach  # here in the worker, since SciPy's import would stall the loop

    if not isinstance(target, dict):
        raise InputError('The target should be an object, like {"cct_k": 3000, "lux": 50}.')
    goal = validated(Target, target, "target").within(tolerance)
    headroom = design.HEADROOM if for_tuning else 1
    solution = reach.solve(calibration.lamp(), goal, headroom)
    if solution.problem:
        raise InputError(solution.problem)
    return goal, tuple(solution.drives.tolist())
