"""Manual control: a job that sets the lamps and reads the meter as it is told, under the exhibits' ceiling."""

from dataclasses import replace
from typing import Any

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
from labctl.spectrum import Floats
from labctl.study.folder import Setup

from .settings import ManualOptions

IDLE_LIMIT_MIN = 60
"""A light that was forgotten goes dark, unless whoever said that the cabinets are empty is known to be there."""
_LULL_S = 0.05
_STAYS_WARM_S = 60


def prepare(setup: Setup, ledger: Ledger, request: Request) -> Plan:
    try:
        calibration = ledger.calibration()
    except InputError:  # light then needs empty cabinets
        calibration = None
    revisions, by_hand = (
        {"calibration": calibration.id} if calibration else {},
        ManualOptions(**request.options).by_hand,
    )
    return Plan(_Hands(calibration).run, calibration, revisions, takes_manual_commands=True, is_by_hand=by_hand)


class _Hands:
    def __init__(self, calibration: Calibration | None) -> None:
        self._calibration = calibration
        self._lit_s: dict[CabinetName, tuple[float, float]] = {}
        """When each lamp began to warm, and when it was last known to be lit."""
        self._is_watched = False

    async def run(self, job: Job) -> Json:
        self._job, idle_min = job, 0
        await job.show(dark_drives(job.setup.rig))
        while idle_min < IDLE_LIMIT_MIN or self._is_watched:
            if job.clock.jumps:  # its events go in batches, and the last must not wait for another order
                while await job.manual_commands.take(self._carry_out, _LULL_S):
                    idle_min = 0
                await job.keep_dose()
                await job.sync()
            idle_min = 0 if await job.manual_commands.take(self._carry_out, 60 / job.clock.speed) else idle_min + 1
            await job.keep_dose()
        return {"simulated": job.setup.rig.simulated, "idle_min": idle_min}

    async def _carry_out(self, order: ManualCommand) -> Json:
        job, cabinet, reply = self._job, order.cabinet, Json()
        _ = job.setup.rig.cabinets[cabinet]  # names a lamp that the rig lacks
        match order.action:
            case "set":
                await self._set_for(order, order.drives)
            case "design":
                _, drives = await job.compute(_design, self._lamp(cabinet), order.target, job.setup.study.tolerance, 1)
                await self._set_for(order, drives)
            case "tune":
                reply = await self._tune(order)
            case "measure":
                job.operator.take_as_done(Prompt(text="", meter_in=cabinet))
                reply = await job.compute(summarise_reading, await job.measure(cabinet, "manual"))
            case "fill":
                await self._fill(order.exhibit)
                self._is_watched = order.exhibit is None and order.sender_is_watched
        return {"drives": job.lamps.drives} | reply

    def _lamp(self, cabinet: CabinetName) -> LampCalibration:
        if self._calibration is None:
            raise InputError("Designing a light needs a calibration of this rig. Run `labctl calibrate`.")
        return self._calibration.lamps[cabinet]

    async def _set_for(self, order: ManualCommand, drives: Drives) -> None:
        """Set a lamp. Only who has said that the cabinets are empty is free of the ceiling."""
        lamps = self._job.lamps
        if lamps.ceiling_lux is None and not order.sender_said_empty:
            try:
                lamps.check(order.cabinet, drives, self._job.setup.study.lowest_max_lux)
            except RefusedLightError as error:
                raise InputError(
                    f"{error.fact} Nothing was changed. Another client has said that the cabinets are empty, "
                    "and that holds only for its own lights."
                ) from error
        await self._set(order.cabinet, drives)

    async def _set(self, cabinet: CabinetName, drives: Drives) -> None:
        job = self._job
        was_lit, now_s = any(job.lamps.drives[cabinet]), job.clock.now_s()
        try:
            await job.show({cabinet: drives})
        except RefusedLightError as error:
            raise InputError(f"{error.fact} Nothing was changed.") from error
        since_s, last_s = self._lit_s.get(cabinet, (now_s, now_s))
        if was_lit or any(drives):
            self._lit_s[cabinet] = since_s if was_lit or now_s - last_s < _STAYS_WARM_S else now_s, now_s

    async def _tune(self, order: ManualCommand) -> Json:
        """Tune a light by measurement. One that misses its target is not left on."""
        job, cabinet = self._job, order.cabinet
        goal, drives = await job.compute(_design, self._lamp(cabinet), order.target, job.setup.study.tolerance, None)
        await self._set_for(order, drives)
        if (cold_s := self._lit_s[cabinet][0] + job.setup.rig.warm_up_s - job.clock.now_s()) > 0:
            await job.emit(Waiting(text=f"The {cabinet} lamp warms up for {cold_s / 60:.0f} min."))
            await job.wait(cold_s)
        try:
            return await self._close_loop(cabinet, goal, drives)
        except (InputError, RefusedLightError) as error:
            await self._set(cabinet, (0,) * len(drives))
            fact = error.fact if isinstance(error, RefusedLightError) else error
            raise InputError(f"The light was not tuned, and the {cabinet} lamp is dark. {fact}") from error

    async def _close_loop(self, cabinet: CabinetName, goal: Goal, drives: Drives) -> Json:
        from .tuning.loop import Loop  # here, so that setting a lamp does not wait for SciPy

        job, lamp = self._job, await self._job.compute(self._lamp(cabinet).lamp)
        job.operator.take_as_done(Prompt(text="", meter_in=cabinet))
        seen: list[Floats] = []
        for each, purpose in [((0,) * len(drives), "stray light"), (drives, "own lamp")]:
            await self._set(cabinet, each)
            seen.append(await job.measure(cabinet, purpose))
        anchor = lamp.spectrum(drives)
        if not (seen[1] - seen[0]).sum() > 0.5 * (anchor - lamp.stray).sum():
            raise InputError(f"The meter does not see that lamp. Set it up in the {cabinet} cabinet, uncapped.")
        loop = Loop(job, cabinet, replace(lamp, stray=seen[0]))
        await loop.measure_repeatability()
        reached = await loop.reach("manual", goal, anchor, job.lamps.drives)
        if reached.problem:
            raise InputError(reached.problem)
        await self._set(cabinet, reached.drives)  # the best attempt need not be the last
        return await job.compute(summarise_reading, reached.verdict.spectrum) | {"readings": reached.verdict.readings}

    async def _fill(self, name: str | None) -> None:
        job, exhibits = self._job, {exhibit.name: exhibit for exhibit in self._job.setup.study.exhibits}
        if name is not None:
            if name not in exhibits:
                raise InputError(name_unknown("exhibit", name, exhibits))
            for cabinet, dark in dark_drives(job.setup.rig).items():
                await self._set(cabinet, dark)
        await job.fill_cabinets(None if name is None else exhibits[name], None)


def _design(
    calibration: LampCalibration, target: Any, tolerance: Tolerance, headroom: float | None
) -> tuple[Goal, Drives]:
    from labctl.light import design, reach  # here in the worker, since SciPy's import would stall the loop

    if not isinstance(target, dict):
        raise InputError('The target should be an object, like {"cct_k": 3000, "lux": 50}.')
    goal = validated(Target, target, "target").within(tolerance)
    solution = reach.solve(calibration.lamp(), goal, headroom or design.HEADROOM)
    if solution.problem:
        raise InputError(solution.problem)
    return goal, tuple(solution.drives.tolist())
