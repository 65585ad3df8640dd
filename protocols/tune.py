"""Bring each designed light within tolerance by measurement, and confirm it with fresh readings."""

from functools import partial
from typing import Any

import numpy as np

from labctl.errors import LabError
from labctl.instruments import CABINETS, OTHER_CABINET, CabinetName, Drives
from labctl.job import Job, Plan, Request
from labctl.light import design as light_design
from labctl.light.feedback import Drift, propose
from labctl.light.lamp import Lamp
from labctl.light.targets import HELD, departures
from labctl.records.events import ADAPTATION_LIGHT, Light, LightsPinned, Prompt, TunedLight
from labctl.records.ledger import POOLING_LIMIT, Ledger
from labctl.records.revisions import Calibration, Design, Tuning
from labctl.spectrum import Floats, Ints
from labctl.study.folder import Setup

from .confirmation import Verdict, describe, judge, unsteady
from .lamps import lamp_beside
from .meter import place_meter
from .settings import TuneSettings

_REPEATABILITY_READINGS = 12
_FEWEST_CONFIRMATIONS = 3


def prepare(setup: Setup, ledger: Ledger, request: Request) -> Plan:
    calibration, design = ledger.calibration(), ledger.design()
    run = partial(_tune, calibration, design, ledger.frozen(design))
    return Plan(run, calibration, {"calibration": calibration.id, "design": design.id})


async def _tune(calibration: Calibration, design: Design, frozen: Tuning | None, job: Job) -> dict[str, Any]:
    # Many spectra meet one target, so once observers have seen a light, tuning aims at that very spectrum.
    aims: list[Light] = [*(frozen or design).lights]
    await job.fill_cabinets(None, Prompt(text="Take every exhibit out of both cabinets, to make room for the meter."))
    lights = await _Tuner(job, calibration, aims, is_frozen=frozen is not None).tune_all()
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


class _Tuner:
    def __init__(self, job: Job, calibration: Calibration, aims: list[Light], is_frozen: bool) -> None:
        self._job, self._calibration, self._is_frozen = job, calibration, is_frozen
        self._tolerance, self._settings = (
            job.setup.study.tolerance,
            job.setup.study.table("tune", TuneSettings),
        )
        self._aims = {(light.cabinet, light.name): light for light in aims}
        self._tuned: dict[tuple[CabinetName, str], TunedLight] = {}
        self._drift = {name: Drift.unknown(job.setup.rig.cabinets[name].channels) for name in CABINETS}

    async def tune_all(self) -> list[TunedLight]:
        """The reference cabinet comes first, so that each condition is verified beside its final reference."""
        job, total = self._job, len(self._aims)
        probe = {name: await self._best_drives(self._aims[name, ADAPTATION_LIGHT]) for name in CABINETS}
        warm_up_s = job.setup.rig.warm_up_s
        for cabinet in reversed(CABINETS):
            await place_meter(job, cabinet, probe)
            await job.progress(len(self._tuned), total, f"warming up for {warm_up_s / 60:g} min")
            await job.show(probe)
            await job.wait(warm_up_s)
            warm_up_s /= 4  # from here on, the lamps are dark only while the meter is being found
            repeats = np.array([await job.measure(cabinet, "repeatability") for _ in range(_REPEATABILITY_READINGS)])
            for key, aim in self._aims.items():
                if aim.cabinet == cabinet:
                    await job.progress(len(self._tuned), total, f"{cabinet} lamp: {aim.name}")
                    self._tuned[key] = await self._tune(aim, repeats)
            await self._check_steady(cabinet, probe, repeats)
        await job.progress(total, total, "tuned")
        return [self._tuned[key] for key in self._aims]

    async def _check_steady(self, cabinet: CabinetName, probe: dict[CabinetName, Drives], before: Floats) -> None:
        """A lamp that is still warming passes every light, and then drifts away from them all."""
        job, target = self._job, self._aims[cabinet, ADAPTATION_LIGHT].target
        await job.show(probe)
        after = np.array([await job.measure(cabinet, "steadiness") for _ in before])
        if moved := await job.compute(unsteady, before, after, target, self._tolerance):
            raise LabError(
                f"The {cabinet} cabinet's light did not hold still during tuning: {moved}. Raise warm_up_s in "
                "rig.toml, keep the room's light constant, and run `labctl tune` again."
            )

    def _partner(self, aim: Light) -> Light:
        key = (OTHER_CABINET[aim.cabinet], aim.partner)
        return self._tuned.get(key) or self._aims[key]

    async def _lamp(self, aim: Light) -> Lamp:
        return await self._job.compute(lamp_beside, self._calibration.lamps[aim.cabinet], self._partner(aim).irradiance)

    async def _propose(self, lamp: Lamp, aim: Light, last: tuple[Ints, Floats] | None) -> Ints:
        drift = self._drift[aim.cabinet]
        return await self._job.compute(propose, lamp, drift, aim.target, self._tolerance, aim.irradiance, last)

    async def _best_drives(self, light: Light) -> Drives:
        if tuned := self._tuned.get((light.cabinet, light.name)):
            return tuned.drives
        return tuple((await self._propose(await self._lamp(light), light, None)).tolist())

    async def _tune(self, aim: Light, repeats: Floats) -> TunedLight:
        job, cabinet, partner = self._job, aim.cabinet, self._partner(aim)
        lamp, partner_drives = await self._lamp(aim), await self._best_drives(partner)
        last, confirmations = None, 0
        for attempt in range(1, self._settings.attempts + 1):
            drives = await self._propose(lamp, aim, last)
            is_final = attempt == self._settings.attempts
            is_stuck = last is not None and np.array_equal(drives, last[0])
            await job.show({cabinet: tuple(drives.tolist()), partner.cabinet: partner_drives})
            spectrum = await job.measure(cabinet, f"search {aim.name}")
            if not spectrum.sum() > 0.2 * aim.irradiance.sum():
                raise LabError(
                    f"The meter reads almost no light for {aim.name}. Check it and the {cabinet} lamp, "
                    "then run `labctl tune` again."
                )
            self._drift[cabinet] = self._drift[cabinet].after(lamp, drives, spectrum)
            glance = await job.compute(judge, spectrum[None], repeats, aim.target, self._tolerance)
            if glance.promising or is_stuck or is_final:
                verdict = await self._confirm(aim, repeats)
                spectrum, confirmations = verdict.spectrum, confirmations + verdict.readings
                if verdict.passed or not verdict.precise:
                    break
            last = (drives, spectrum)
        values, uncertainties = await job.compute(describe, verdict, aim.target, self._tolerance, partner.irradiance)
        return TunedLight(
            **aim.model_dump(include={"name", "cabinet", "role", "partner", "target"}),
            drives=tuple(drives.tolist()),
            irradiance=verdict.spectrum,
            measurement_id=f"{job.name}/{cabinet}/{aim.name}",
            problem=self._problem(aim, verdict, values, light_design.remedy(lamp, drives)),
            readings=attempt,
            confirmations=confirmations,
            values=values,
            uncertainties=uncertainties,
        )

    async def _confirm(self, aim: Light, repeats: Floats) -> Verdict:
        """Fresh readings only: the one that ended the search may have been lucky."""
        readings: list[Floats] = []
        while True:
            readings.append(await self._job.measure(aim.cabinet, f"confirm {aim.name}"))
            if len(readings) >= _FEWEST_CONFIRMATIONS:
                verdict = await self._job.compute(judge, np.array(readings), repeats, aim.target, self._tolerance)
                if verdict.decided or len(readings) >= self._settings.most_confirmations:
                    return verdict

    def _problem(self, aim: Light, verdict: Verdict, values: dict[str, float], remedy: str) -> str:
        if not verdict.precise:
            return (
                f"{verdict.readings} readings leave {HELD[verdict.uncertainties.argmax()]} too uncertain. Steady "
                "the meter and the room's light, or raise tune.most_confirmations in study.toml."
            )
        if not verdict.passed:
            worst = HELD[verdict.reach.argmax()]
            return f"{worst} measures {values[worst]:.5g} for a target of {getattr(aim.target, worst):g}. {remedy}"
        change = float(np.linalg.norm(departures(verdict.spectrum, aim.irradiance)))
        if self._is_frozen and change > POOLING_LIMIT:
            return (
                f"its spectrum is {change:.1%} from the one that earlier observers saw, over the limit of "
                f"{POOLING_LIMIT:.0%}. Check for a failed channel, and calibrate again."
            )
        return ""
