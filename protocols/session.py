"""One observer's rating session, played from its schedule."""

import re
import unicodedata
from typing import Any

from labctl.errors import InputError
from labctl.instruments import CABINETS, CabinetName
from labctl.job import Job, Plan, Request
from labctl.records.events import (
    ADAPTATION_LIGHT,
    LightsPinned,
    Progress,
    Prompt,
    Scheduled,
    Shown,
    TunedLight,
)
from labctl.records.ledger import Ledger
from labctl.records.revisions import PlaceTaken, Tuning
from labctl.records.runfolder import number_of, run_folders, start_of
from labctl.roles import Question
from labctl.study.folder import Setup
from labctl.study.schedule import SCORED, Step, schedule

from .timeline import Timeline


def prepare(setup: Setup, ledger: Ledger, request: Request) -> Plan:
    observer = request.observer
    if not re.fullmatch(r"\w[\w-]{0,39}", observer):
        raise InputError(f"Observer ID {observer!r} should be up to 40 letters, digits, _ and -, like P01.")
    setup.study.require_lights()
    calibration, design = ledger.calibration(*CABINETS), ledger.design()
    tuning = ledger.tuning(calibration, design)
    # A session that ended before its first scored rating took no place, and its observer may start again.
    places = {place.run_number for place in ledger.places(design)}
    for earlier in filter(None, (start_of(run) for run in run_folders(setup.folder) if number_of(run) in places)):
        if _folded(earlier.observer) == _folded(observer):
            raise InputError(f"Observer {earlier.observer} has ratings in runs/{earlier.run}. Use another ID.")
        names = {exhibit["name"] for exhibit in earlier.study["exhibits"]}
        for table, is_same in [
            ("[scale]", earlier.study["scale"] == setup.study.scale.model_dump()),
            ("[[exhibits]]", names == {exhibit.name for exhibit in setup.study.exhibits}),
        ]:
            if not is_same:
                raise InputError(
                    f"{table} in study.toml has changed since runs/{earlier.run}, so the ratings could not be "
                    "pooled. Undo that change, or start a new study folder."
                )
    conditions = [light.name for light in tuning.lights if light.role == "condition"]
    place = len(places)
    scheduled = Scheduled(place=place, steps=schedule(setup.study, conditions, observer, place))
    revisions = {"calibration": calibration.id, "design": design.id, "tuning": tuning.id}
    return Plan(lambda job: _Session(job, tuning, scheduled).run(), calibration, revisions, is_session=True)


def _folded(observer: str) -> str:
    return unicodedata.normalize("NFKC", observer).casefold()


class _Session:
    def __init__(self, job: Job, tuning: Tuning, scheduled: Scheduled) -> None:
        self._job, self._tuning, self._scheduled = job, tuning, scheduled
        self._study = job.setup.study
        self._lights = {(light.cabinet, light.name): light for light in tuning.lights}
        self._timeline = Timeline(job.clock)
        self._has_place = False

    async def run(self) -> dict[str, Any]:
        job, steps = self._job, self._scheduled.steps
        for light in self._tuning.lights:  # now, and not an hour into the session
            job.cabinets.learn(light.cabinet, light.drives, light.values["lux"])
            job.cabinets.check(light.cabinet, light.drives, job.cabinets.ceiling_lux)
        await job.emit(LightsPinned(lights=self._tuning.lights), self._scheduled)
        await self._warm_up()
        scored = [step for step in steps if step.kind in SCORED]
        for index, step in enumerate(steps):
            if step.trial:
                await self._trial(index, step)
            else:
                await self._hold(index, step)
        await self._timeline.finish()
        await job.progress(len(steps), len(steps), "finished")
        answered = sum(step.trial in job.desk.answered_trials for step in scored)
        return {
            "run": job.name,
            "simulated": job.setup.rig.simulated,
            "trials": answered,
            "missed": len(scored) - answered,
        }

    async def _warm_up(self) -> None:
        job = self._job
        card = "Take every exhibit out, and put the neutral grey card (L* 50) in both cabinets."
        await job.fill_cabinets(None, Prompt(text=card))
        await self._switch(-1, "")
        self._timeline.allow_for_operator()
        await job.emit(await self._timeline.next("warm_up", job.setup.rig.warm_up_s, step=-1))
        await self._timeline.finish()
        await job.desk.ask(Prompt(text="The lamps are warm. Bring the observer to the viewing spot."))
        self._timeline.allow_for_operator()

    async def _hold(self, index: int, step: Step) -> None:
        """A step with the eyes open and one light throughout."""
        job = self._job
        assert step.kind in ("adaptation", "exhibit", "preview", "break")
        await job.emit(await self._timeline.next(step.kind, step.duration_s, index), self._progress(index, step))
        await self._switch(index, step.condition)
        if step.kind == "exhibit":
            exhibit = next(each for each in self._study.exhibits if each.name == step.exhibit)
            await job.fill_cabinets(exhibit, Prompt(text=f"Put a copy of {exhibit.name!r} in each cabinet."))
        if step.kind != "preview":
            await job.keep_dose()
            job.request_export()
            self._timeline.allow_for_operator()

    async def _trial(self, index: int, step: Step) -> None:
        job, timeline, plan = self._job, self._timeline, self._study.session
        rest = await timeline.next("rest", plan.rest_s, index, step.trial)
        await job.emit(rest, self._progress(index, step))
        await job.clock.sleep_until(rest.actual_s + plan.switch_after_s)
        await self._switch(index, step.condition)
        await job.emit(await timeline.next("view", plan.view_s, index, step.trial))
        cue = await timeline.next("rate", plan.rate_s, index, step.trial)
        question = Question(step.exhibit, step.condition, self._study.scale, plan.rate_s)
        try:
            await job.desk.collect(cue, question, closes_s=timeline.due_s)
        finally:
            if not self._has_place and step.kind in SCORED and step.trial in job.desk.answered_trials:
                await self._take_place()

    async def _take_place(self) -> None:
        job, tuning, self._has_place = self._job, self._tuning, True
        await job.keep(
            PlaceTaken(stamp=job.ledger.stamp, run_number=job.number, design_id=tuning.design_id, tuning_id=tuning.id)
        )

    async def _switch(self, index: int, condition: str) -> None:
        test = self._lights["test", condition or ADAPTATION_LIGHT]
        pair: dict[CabinetName, TunedLight] = {
            "test": test,
            "reference": self._lights["reference", test.partner],
        }
        await self._job.show({name: light.drives for name, light in pair.items()})
        await self._job.emit(
            Shown(step=index, measurements={name: light.measurement_id for name, light in pair.items()})
        )

    def _progress(self, index: int, step: Step) -> Progress:
        """It never names the condition, so that the operator stays blind."""
        label = f"block {step.block}" if step.block else step.kind
        return Progress(done=index, total=len(self._scheduled.steps), label=f"{step.exhibit}: {label}".lstrip(": "))
