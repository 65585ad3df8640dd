"""Tune a study's lights, each beside the light that the other cabinet shows with it."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from labctl.instruments import OTHER_CABINET, CabinetName, Drives
from labctl.job import Job, Plan, Request
from labctl.light.targets import Goal, Tolerance, departures
from labctl.records.events import ADAPTATION_LIGHT, LightsPinned, Prompt, StoredLight, TunedLight
from labctl.records.ledger import POOLING_LIMIT, Ledger
from labctl.records.revisions import Calibration, Design, Tuning
from labctl.spectrum import Floats
from labctl.study.folder import Setup

from ..meter import place_meter
from .confirmation import NEAR, describe
from .loop import Loop

_REFERENCE_NEAR = 0.25  # tolerances; what a reference misses by is taken from its conditions' room


def prepare(setup: Setup, ledger: Ledger, request: Request) -> Plan:
    setup.study.require_lighting()
    calibration, design = ledger.calibration(*setup.study.cabinets), ledger.design()
    run = partial(_tune, calibration, design, ledger.frozen(design))
    return Plan(run, calibration, {"calibration": calibration.id, "design": design.id})


async def _tune(calibration: Calibration, design: Design, frozen: Tuning | None, job: Job) -> dict[str, Any]:
    # Many spectra meet one target, so once observers have seen a light, tuning aims at that very spectrum.
    aims: list[StoredLight] = [*(frozen or design).lights]
    await job.fill_cabinets(None, Prompt(text="Take every exhibit out of the cabinets, to make room for the meter."))
    loops = {
        name: Loop(job, name, await job.compute(calibration.lamps[name].lamp)) for name in job.setup.study.cabinets
    }
    lights = await _Tuner(job, loops, aims, is_frozen=frozen is not None).tune_all()
    await job.emit(LightsPinned(lights=lights))
    await job.keep(
        Tuning(
            id=job.name,
            stamp=job.ledger.stamp,
            calibration_id=calibration.id,
            design_id=design.id,
            tolerance=job.setup.study.tolerance,
            warm_up_s=job.setup.rig.warm_up_s,
            lights=lights,
        )
    )
    return {
        "id": job.name,
        "simulated": job.setup.rig.simulated,
        **_count([light for light in lights if light.role == "condition"], "conditions"),
        "supporting": _count([light for light in lights if light.role != "condition"], "lights"),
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
    """Two whites that each meet the target could differ by twice the tolerance, so the second must match the first."""
    goal = light.target.within(tolerance)
    if not isinstance(partner, TunedLight) or partner.problem:
        return goal
    if (light.target.cct_k, light.target.duv) != (partner.target.cct_k, partner.target.duv):  # it has its own white
        return goal
    return goal.matched_to(partner.irradiance)


class _Tuner:
    def __init__(self, job: Job, loops: dict[CabinetName, Loop], aims: list[StoredLight], is_frozen: bool) -> None:
        self._job, self._loops, self._is_frozen = job, loops, is_frozen
        self._tolerance = job.setup.study.tolerance
        self._aims = {(light.cabinet, light.name): light for light in aims}
        self._tuned: dict[tuple[CabinetName, str], TunedLight] = {}

    async def tune_all(self) -> list[TunedLight]:
        """References come first, so that each condition is verified beside its final one."""
        job, total = self._job, len(self._aims)
        whites = {name: self._aims[name, ADAPTATION_LIGHT] for name in self._loops}
        probe = {name: await self._best_drives(light) for name, light in whites.items()}
        warm_up_s = job.setup.rig.warm_up_s
        swapped = [key for key, light in self._aims.items() if (light.cabinet, light.role) == ("reference", "twin")]
        turns = [[key for key in self._aims if key[0] == name and key not in swapped] for name in reversed(whites)]
        for keys in filter(None, [*turns, swapped]):
            cabinet = keys[0][0]
            # Stray light is taken as it is today, not as it was at calibration.
            loop, seen = self._loops[cabinet], await place_meter(job, cabinet, probe)
            loop.lamp = replace(loop.lamp, stray=seen.room)
            other = whites.get(OTHER_CABINET[cabinet])
            leakage = await job.compute(seen.leakage_of, other.irradiance) if other else 0
            await job.progress(len(self._tuned), total, f"warming up for {warm_up_s / 60:g} min")
            await job.show(probe)
            await job.wait(warm_up_s)
            warm_up_s /= 4  # from here on, the lamps are dark only while the meter is being found
            await loop.measure_repeatability()
            began_s = job.clock.now_s()
            for done, key in enumerate(keys):
                remaining_s = (job.clock.now_s() - began_s) / done * (total - len(self._tuned)) if done else None
                await job.progress(len(self._tuned), total, f"{cabinet} lamp: {key[1]}", remaining_s)
                self._tuned[key] = await self._tune(self._aims[key], leakage)
            await job.show(probe)
            await loop.check_steady(await job.compute(_goal, whites[cabinet], self._tolerance))
        await job.progress(total, total, "tuned")
        return [self._tuned[key] for key in self._aims]

    async def _best_drives(self, light: StoredLight) -> Drives:
        if tuned := self._tuned.get((light.cabinet, light.name)):
            return tuned.drives
        goal = await self._job.compute(_goal, light, self._tolerance)
        return await self._loops[light.cabinet].guess(goal, light.irradiance)

    async def _tune(self, aim: StoredLight, leakage: float) -> TunedLight:
        job, key = self._job, (OTHER_CABINET[aim.cabinet], aim.partner)
        partner = self._tuned.get(key) or self._aims.get(key, aim)  # a lone lamp's light is its own partner
        goal = await job.compute(_goal, aim, self._tolerance, None if partner is aim else partner)
        original = self._tuned[key[0], aim.name] if aim.role == "twin" else None
        is_matched_by_others = aim.partner == aim.name if original else aim.cabinet == "reference"
        reached = await self._loops[aim.cabinet].reach(
            aim.name,
            goal,
            (aim if self._is_frozen or not original else original).irradiance,
            beside={} if partner is aim else {partner.cabinet: await self._best_drives(partner)},
            leaked=leakage * partner.irradiance,
            near=_REFERENCE_NEAR if is_matched_by_others else NEAR,
        )
        values, uncertainties = await job.compute(describe, reached.verdict, goal, partner.irradiance)
        return TunedLight(
            **aim.model_dump(include={"name", "cabinet", "role", "partner", "target"}),
            drives=reached.drives,
            irradiance=reached.verdict.spectrum,
            measurement_id=f"{job.name}/{aim.cabinet}/{aim.name}",
            problem=reached.problem or self._change_from(aim, original, reached.verdict.spectrum),
            readings=reached.readings,
            confirmations=reached.confirmations,
            values=values,
            uncertainties=uncertainties,
        )

    def _change_from(self, aim: StoredLight, original: StoredLight | None, spectrum: Floats) -> str:
        likes = {"that earlier observers saw": aim if self._is_frozen else None, "in the other cabinet": original}
        for which, like in likes.items():
            if like and (change := np.linalg.norm(departures(spectrum, like.irradiance))) > POOLING_LIMIT:
                return (
                    f"its spectrum is {change:.1%} from the one {which}, over the limit of "
                    f"{POOLING_LIMIT:.0%}. Check for a failed channel, and calibrate again."
                )
        return ""
