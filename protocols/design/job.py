"""Design a study's lights: its conditions, what they are compared with, and the adaptation light."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from labctl.errors import InputError
from labctl.job import Job, Plan, Request
from labctl.light.metrics import metrics
from labctl.light.targets import HEADLINE, Target
from labctl.records.events import StoredLight
from labctl.records.frozen import first_real_session
from labctl.records.inventory import take_inventory
from labctl.records.ledger import Ledger
from labctl.records.revisions import Design
from labctl.records.showing import pairs_side_by_side
from labctl.spectrum import GRID_NM
from labctl.study.conditions import Condition, Lights
from labctl.study.folder import Setup
from labctl.study.trial_settings import LightPlan
from labctl.trials.trial import PLANCKIAN

from . import pairing
from .designer import Designer
from .grids import check_ranges
from .ladders import design_steps
from .spread import Outline, lights_at

_MOST_FAILURES_NAMED = 5


def prepare(setup: Setup, ledger: Ledger, request: Request) -> Plan:
    """Plan a design, unless real observers have rated the study's lights."""
    plan = setup.study.require_lighting()
    calibration = ledger.calibration(*plan.cabinets)
    previous = ledger.latest(Design)
    if not setup.rig.simulated:
        _check_unrated(setup, ledger, previous)
    designer = Designer(calibration, setup.study.tolerance, plan)
    return Plan(partial(_design, designer), calibration, {"calibration": calibration.id}, instruments=())


def _check_unrated(setup: Setup, ledger: Ledger, previous: Design | None) -> None:
    """Refuse to replace lights that have ratings, whether the ledger or only a run knows of those."""
    if previous and ledger.places(previous):
        raise InputError(
            f"Observers have rated the lights of design {previous.id}, so their spectra are frozen. "
            "`labctl tune` brings them back after drift; other lights need a new study folder."
        )
    if first := first_real_session(take_inventory(setup.folder)):
        raise InputError(
            f"runs/{first.folder.name} has ratings, so the lights are frozen, and yet the ledger does not know of it. "
            "Restore ledger.sqlite from a backup. Other lights need a new study folder."
        )


async def _design(designer: Designer, job: Job) -> dict[str, Any]:
    """Design every light in the worker, and add the design to the ledger."""
    plan = designer.plan
    regions: dict[int, Outline] = {}
    if plan.lights:
        lights, regions = await _spread_conditions(job, designer, plan.lights)
    else:
        lights = await _given_conditions(job, designer)
    lights = _with_partners(lights, plan)
    lights += await job.compute(designer.adaptation_lights)
    lights += await design_steps(job, designer, lights)
    if pairs := pairs_side_by_side(job.setup.study, lights):
        lights = await _side_by_side(job, designer, lights, pairs)
    await check_ranges(job, designer.calibration, lights)
    await job.progress(plan.count, plan.count, "designed")
    await job.add_to_ledger(
        Design(
            id=job.name,
            stamp=job.ledger.stamp,
            calibration_id=designer.calibration.id,
            plan=plan,
            lights=lights,
            regions=regions,
        )
    )
    return {
        "id": job.name,
        "simulated": job.setup.rig.simulated,
        "conditions": plan.count,
        "aim": next((light.target.aim for light in lights if light.role == "condition"), "smoothness"),
        "lights": [_summarise(light) for light in lights],
        "predicted": await job.compute(_predicted, lights) if plan.conditions else {},
    }


async def _spread_conditions(
    job: Job, designer: Designer, settings: Lights
) -> tuple[list[StoredLight], dict[int, Outline]]:
    """Design the conditions of [lights] with their Planckians, and outline each CCT's region."""
    lights: list[StoredLight] = []
    regions = {}
    for cct_k in settings.cct_k:
        earlier = [light.target for light in lights if light.role == "condition"]
        await job.progress(len(earlier), settings.count, f"{cct_k} K")
        new_lights, regions[cct_k] = await job.compute(lights_at, cct_k, designer, settings, earlier)
        lights += new_lights
    return lights, regions


async def _given_conditions(job: Job, designer: Designer) -> list[StoredLight]:
    """Design each of [conditions], and then any Planckians. Name all that the lamps cannot give, and not only one."""
    plan = designer.plan
    partners: dict[str, StoredLight] = {}
    lights: dict[str, StoredLight] = {}
    failures = []
    for done, condition in enumerate(sorted(plan.conditions, key=lambda each: -each.target.lux)):
        await job.progress(done, plan.count, condition.name)
        try:
            partner = await _partner_of(condition, partners, job, designer)
            brighter = _same_but_for_lux(condition.target, lights.values())
            lights[condition.name] = await job.compute(designer.condition, condition, partner, brighter)
        except InputError as error:
            failures.append(str(error))
    if failures:
        named = list(dict.fromkeys(failures))[:_MOST_FAILURES_NAMED]
        summary = f"{len(failures)} of the {plan.count} lights of [conditions] in study.toml cannot be made."
        raise InputError("\n".join([summary, *named]))
    references = [light for light in partners.values() if light.role == "reference"]
    return [lights[condition.name] for condition in plan.conditions] + references


def _same_but_for_lux(target: Target, lights: Iterable[StoredLight]) -> StoredLight | None:
    return next((light for light in lights if light.target.model_copy(update={"lux": target.lux}) == target), None)


async def _partner_of(
    condition: Condition, partners: dict[str, StoredLight], job: Job, designer: Designer
) -> StoredLight | None:
    """Find the light that a condition is compared with, if the study names one. It is designed when first needed."""
    plan = designer.plan
    if plan.against == PLANCKIAN:
        target = condition.target
        white = Target(cct_k=round(target.nominal_k or 0), lux=target.lux, observer_deg=target.observer_deg)
        name = f"{white.cct_k:g}K-{white.lux:g}lx-{PLANCKIAN}"
        if name not in partners:
            partners[name] = await job.compute(designer.planckian, name, white)
        return partners[name]
    for standard in plan.conditions:
        if standard.name == plan.common_standard != condition.name:
            if standard.name not in partners:
                partners[standard.name] = await job.compute(
                    designer.light, standard.name, "test", "condition", standard.target
                )
            return partners[standard.name]
    return None


def _with_partners(lights: list[StoredLight], plan: LightPlan) -> list[StoredLight]:
    """Give each light the partner that it is tuned with. Planckians that the study does not show are dropped."""
    conditions = [light for light in lights if light.role == "condition"]
    if plan.against != PLANCKIAN:
        return [light.model_copy(update={"partner": plan.common_standard or light.name}) for light in conditions]
    last_conditions = {light.partner: light.name for light in conditions}
    return [light.model_copy(update={"partner": last_conditions.get(light.name, light.partner)}) for light in lights]


async def _side_by_side(
    job: Job, designer: Designer, lights: list[StoredLight], pairs: list[tuple[str, str]]
) -> list[StoredLight]:
    """Add the twins, and then the lights that are corrected for a neighbour's leakage."""
    lights = lights + await job.compute(pairing.twins, designer, lights, pairs)
    originals = []
    corrected: list[StoredLight] = []
    for done, light in enumerate(lights):
        await job.progress(done, len(lights), "allowing for leakage")
        original, *its_corrected = await job.compute(pairing.for_each_neighbour, designer, light, lights, pairs)
        originals.append(original)
        corrected += its_corrected
        if len(lights) + len(corrected) > pairing.MOST_LIGHTS:
            raise InputError(
                f"The leakage between the cabinets makes over {pairing.MOST_LIGHTS:,} lights to tune. Shield them from "
                'each other and calibrate again, list fewer conditions, or set show = "sequential" in [trial].'
            )
    return originals + corrected


def _predicted(lights: list[StoredLight]) -> dict[str, dict[str, float | None]]:
    """Give each condition's colorimetry on the lamp's model, since what a target leaves free may differ widely."""
    conditions = [light for light in lights if light.role == "condition"]
    found = metrics(GRID_NM, np.array([light.irradiance for light in conditions]))
    columns = {name: getattr(found, name) for name in HEADLINE} | {"rcs_h1": found.chroma_shift[:, 0]}
    return {
        light.name: {name: None if np.isnan(values[row]) else float(values[row]) for name, values in columns.items()}
        for row, light in enumerate(conditions)
    }


def _summarise(light: StoredLight) -> dict[str, Any]:
    summary = light.model_dump(include={"name", "cabinet", "role", "drives"})
    return summary | light.target.model_dump(include=set(HEADLINE))
