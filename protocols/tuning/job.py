"""Tune a study's lights, each beside the light that the other cabinet shows with it."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from labctl.instruments import OTHER_CABINET, CabinetName, Drives
from labctl.job import Job, Plan, Request
from labctl.light.targets import Goal, Tolerance, departures
from labctl.records.events import LightsPinned, Prompt, StoredLight, TunedLight
from labctl.records.ledger import POOLING_LIMIT, Ledger
from labctl.records.revisions import Calibration, Design, Tuning
from labctl.records.showing import steps_by_ladder
from labctl.spectrum import Floats
from labctl.study.folder import Setup

from ..design.grids import predict_grids
from ..meter import place_meter
from ..progress import estimate_remaining_s
from .confirmation import NEAR, measured_values
from .ladder import LadderTuner, summarise_ladders
from .loop import TuningLoop

_REFERENCE_NEAR = 0.25  # tolerances; what a reference misses by is taken from its conditions' room
_MANY_NEIGHBOURS_NEAR = 0.4  # tolerances; each neighbour's leakage moves the light a little further


def prepare(setup: Setup, ledger: Ledger, request: Request) -> Plan:
    """Plan to tune the latest design's lights."""
    setup.study.require_lighting()
    calibration = ledger.calibration(*setup.study.cabinets)
    design = ledger.design()
    run = partial(_tune, calibration, design, ledger.frozen_tuning(design))
    return Plan(run, calibration, {"calibration": calibration.id, "design": design.id})


async def _tune(calibration: Calibration, design: Design, frozen: Tuning | None, job: Job) -> dict[str, Any]:
    """Tune every light, and add the tuning to the ledger."""
    # Many spectra meet one target, so once observers have seen a light, tuning aims at that very spectrum.
    aims: list[StoredLight] = list(frozen.lights if frozen else design.lights)
    await job.fill_cabinets(None, Prompt(text="Take every exhibit out of the cabinets, to make room for the meter."))
    loops = {}
    for cabinet in job.setup.study.cabinets:
        lamp = await job.compute(calibration.lamps[cabinet].lamp)
        loops[cabinet] = TuningLoop(job, cabinet, lamp)
    tuner = _StudyTuner(job, loops, aims, is_frozen=frozen is not None)
    lights = await tuner.tune_all()
    has_failed = any(light.problem for light in lights)
    grids = [] if has_failed else await predict_grids(job, calibration, lights, tuner.leakages)
    await job.emit(LightsPinned(lights=lights))
    await job.add_to_ledger(
        Tuning(
            id=job.name,
            stamp=job.ledger.stamp,
            calibration_id=calibration.id,
            design_id=design.id,
            tolerance=job.setup.study.tolerance,
            warm_up_s=job.setup.rig.warm_up_s,
            lights=lights,
            grids=grids,
        )
    )
    conditions = [light for light in lights if light.role == "condition"]
    supporting = [light for light in lights if light.role not in ("condition", "step")]
    return {
        "id": job.name,
        "simulated": job.setup.rig.simulated,
        **_count(conditions, "conditions"),
        "supporting": _count(supporting, "lights"),
        "ladders": summarise_ladders(lights),
        "failures": [f"{light.name} ({light.cabinet} lamp): {light.problem}" for light in lights if light.problem],
    }


def _count(lights: list[TunedLight], noun: str) -> dict[str, int]:
    return {
        noun: len(lights),
        "passed": sum(not light.problem for light in lights),
        "readings": sum(light.readings for light in lights),
        "confirmations": sum(light.confirmations for light in lights),
    }


def _goal(light: StoredLight, tolerance: Tolerance, partner: StoredLight | None = None) -> Goal:
    """Make a light's goal, matched to its partner's white if that is tuned already.

    Two whites that each meet the target could differ by twice the tolerance, so the second must match the first.
    """
    goal = light.target.within(tolerance)
    if not isinstance(partner, TunedLight) or partner.problem:
        return goal
    if light.target.white_and_lux != partner.target.white_and_lux:
        return goal
    return goal.matched_to(partner.irradiance)


def _near_enough(aim: StoredLight) -> float:
    """Give the miss, in tolerances, at which the search for a light may end."""
    is_reference = aim.role == "reference" or (aim.role == "adaptation" and aim.cabinet == "reference")
    is_twin_beside_itself = aim.role == "twin" and aim.partner == aim.name
    if is_reference or is_twin_beside_itself:  # other lights are matched to it
        return _REFERENCE_NEAR
    return _MANY_NEIGHBOURS_NEAR if aim.has_other_neighbours else NEAR


def _worst_misses(light: StoredLight, tolerance: Tolerance, spectra: Floats) -> Floats:
    return np.asarray(np.abs(light.target.within(tolerance).misses(spectra)).max(axis=1))


def _describe_departure(spectrum: Floats, model: StoredLight, which: str) -> str:
    """Say how far a spectrum is from the one that it should repeat, if that is too far to pool their ratings."""
    distance = np.linalg.norm(departures(spectrum, model.irradiance))
    if distance > POOLING_LIMIT:
        return (
            f"its spectrum is {distance:.1%} from the one {which}, over the limit of "
            f"{POOLING_LIMIT:.0%}. Check for a failed channel, and calibrate again."
        )
    return ""


class _StudyTuner:
    """The tuning of all of a study's lights, in batches between which the meter moves.

    An aim is a light as it was designed or, once it is frozen, as observers saw it.
    """

    def __init__(
        self, job: Job, loops: dict[CabinetName, TuningLoop], aims: list[StoredLight], is_frozen: bool
    ) -> None:
        self._job = job
        self._loops = loops
        self._is_frozen = is_frozen
        self._tolerance = job.setup.study.tolerance
        self._aims = {(light.cabinet, light.name): light for light in aims}
        self._adaptation_lights = {light.cabinet: light for light in aims if light.role == "adaptation"}
        self.leakages: dict[CabinetName, float] = {}
        self._tuned: dict[tuple[CabinetName, str], TunedLight] = {}
        self._steps = steps_by_ladder(aims)
        self._ladder_tuners: dict[tuple[str, str], LadderTuner] = {}

    async def tune_all(self) -> list[TunedLight]:
        """Tune every light, and return them in the order of their aims."""
        probe = {cabinet: await self._best_drives(light) for cabinet, light in self._adaptation_lights.items()}
        warm_up_s = self._job.setup.rig.warm_up_s
        for batch in self._batches():
            await self._tune_batch(batch, probe, warm_up_s)
            warm_up_s /= 4  # from here on, the lamps are dark only while the meter is being found
        await self._job.progress(len(self._aims), len(self._aims), "tuned")
        return [await self._checked_beside_each_neighbour(self._tuned[key]) for key in self._aims]

    async def _checked_beside_each_neighbour(self, light: TunedLight) -> TunedLight:
        """Fail a light that a neighbour's leakage would put out of tolerance, though its partner's does not."""
        if light.problem or not light.has_other_neighbours:
            return light
        other_cabinet = OTHER_CABINET[light.cabinet]
        partner = self._tuned[other_cabinet, light.partner].irradiance
        neighbours = np.array([self._tuned[other_cabinet, name].irradiance for name in light.neighbours])
        as_seen = light.irradiance + self.leakages[light.cabinet] * (neighbours - partner)
        misses = await self._job.compute(_worst_misses, light, self._tolerance, as_seen)
        if misses.max() <= 1:
            return light
        problem = (
            f"the leakage of {light.neighbours[misses.argmax()]} puts it {misses.max():.2f} tolerances from its "
            "target. Calibrate and design again, shield the cabinets from each other, or widen [tolerance]."
        )
        return light.model_copy(update={"problem": problem})

    def _batches(self) -> list[list[StoredLight]]:
        """Group the lights by cabinet, in the order in which to tune them.

        References come first, so that each condition is verified beside its final one. Twins and corrected lights on
        the reference lamp come last, since they repeat the tuned conditions.
        """
        by_cabinet: dict[CabinetName, list[StoredLight]] = {cabinet: [] for cabinet in reversed(self._loops)}
        swapped = []
        for light in sorted(self._aims.values(), key=lambda each: each.role != "reference"):
            if light.cabinet == "reference" and light.role in ("twin", "corrected"):
                swapped.append(light)
            elif light.cabinet in by_cabinet:
                by_cabinet[light.cabinet].append(light)
        return [batch for batch in (*by_cabinet.values(), swapped) if batch]

    async def _tune_batch(self, batch: list[StoredLight], probe: dict[CabinetName, Drives], warm_up_s: float) -> None:
        """Place the meter, warm the lamps, tune these lights of one cabinet, and check that its lamp held still."""
        job = self._job
        total = len(self._aims)
        cabinet = batch[0].cabinet
        loop = self._loops[cabinet]

        # Stray light is taken as it is today, not as it was at calibration.
        baseline = await place_meter(job, cabinet, probe)
        loop.lamp = replace(loop.lamp, stray=baseline.room)
        other_light = self._adaptation_lights.get(OTHER_CABINET[cabinet])
        leakage = await job.compute(baseline.leakage_of, other_light.irradiance) if other_light else 0
        self.leakages[cabinet] = leakage

        await job.progress(len(self._tuned), total, f"warming up for {warm_up_s / 60:g} min")
        await job.show(probe)
        await job.wait(warm_up_s)
        await loop.measure_repeatability()

        began_s = job.clock.now_s()
        for done, aim in enumerate(batch):
            remaining_s = estimate_remaining_s(job.clock.now_s() - began_s, done, total - len(self._tuned))
            await job.progress(len(self._tuned), total, f"{cabinet} lamp: {aim.name}", remaining_s)
            if aim.role == "step":
                self._tuned[cabinet, aim.name] = await self._tune_step(aim)
            else:
                self._tuned[cabinet, aim.name] = await self._tune_light(aim, leakage)

        await job.show(probe)
        probe_goal = await job.compute(_goal, self._adaptation_lights[cabinet], self._tolerance)
        await loop.check_steady(probe_goal)

    async def _best_drives(self, light: StoredLight) -> Drives:
        """Return a light's tuned drives or, before it is tuned, its loop's guess."""
        if tuned := self._tuned.get((light.cabinet, light.name)):
            return tuned.drives
        goal = await self._job.compute(_goal, light, self._tolerance)
        return await self._loops[light.cabinet].guess(goal, light.irradiance)

    async def _tune_light(self, aim: StoredLight, leakage: float) -> TunedLight:
        """Tune one light while the other cabinet shows its partner."""
        job = self._job
        other_cabinet = OTHER_CABINET[aim.cabinet]
        partner_key = (other_cabinet if other_cabinet in self._loops else aim.cabinet, aim.partner)
        partner = self._tuned.get(partner_key) or self._aims[partner_key]
        goal = await job.compute(_goal, aim, self._tolerance, partner)
        beside = {}
        if partner.cabinet != aim.cabinet:
            beside[partner.cabinet] = await self._best_drives(partner)

        original = self._original_of(aim)
        anchor = original.irradiance if original and not self._is_frozen else aim.irradiance
        leaked = leakage * partner.irradiance
        result = await self._loops[aim.cabinet].tune(aim.name, goal, anchor, beside, leaked, _near_enough(aim))
        values, uncertainties = await job.compute(measured_values, result.estimate, goal, partner.irradiance)
        return TunedLight(
            **aim.model_dump(include=StoredLight.model_fields.keys() - {"drives", "irradiance"}),
            drives=result.drives,
            irradiance=result.estimate.spectrum,
            measurement_id=f"{job.name}/{aim.cabinet}/{aim.name}",
            problem=result.problem or self._pooling_problem(result.estimate.spectrum, aim, original),
            readings=result.search_readings,
            confirmations=result.confirmations,
            values=values,
            uncertainties=uncertainties,
        )

    async def _tune_step(self, aim: StoredLight) -> TunedLight:
        """Tune the next step of a ladder, whose standard is tuned already."""
        ladder = (aim.partner, aim.axis)
        if ladder not in self._ladder_tuners:
            standard = self._tuned[aim.cabinet, aim.partner]
            tuner = LadderTuner(self._job, self._loops[aim.cabinet], standard, self._steps[ladder])
            self._ladder_tuners[ladder] = tuner
        step = await self._ladder_tuners[ladder].tune(aim)
        return step.model_copy(update={"problem": step.problem or self._pooling_problem(step.irradiance, aim, None)})

    def _original_of(self, aim: StoredLight) -> TunedLight | None:
        """Find the tuned light that a twin or a corrected light repeats."""
        if aim.role == "twin":
            return self._tuned[OTHER_CABINET[aim.cabinet], aim.name]
        if aim.corrects:
            return self._tuned[aim.cabinet, aim.corrects]
        return None

    def _pooling_problem(self, spectrum: Floats, aim: StoredLight, original: StoredLight | None) -> str:
        """Say if a tuned spectrum is too far from its frozen one or from its original."""
        problem = ""
        if self._is_frozen:
            problem = _describe_departure(spectrum, aim, "that earlier observers saw")
        if original and not problem:
            problem = _describe_departure(
                spectrum, original, "that it repeats" if aim.corrects else "in the other cabinet"
            )
        return problem
