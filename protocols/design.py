"""Design a study's lights: its conditions, a reference for each CCT, and the adaptation light."""

from functools import partial
from typing import Any

import numpy as np

from labctl.errors import InputError
from labctl.instruments import CABINETS, CabinetName
from labctl.job import Job, Plan, Request
from labctl.light import design, region, tables, tm30, white
from labctl.light.targets import Target, Tolerance
from labctl.records.events import ADAPTATION_LIGHT, Light, Role
from labctl.records.ledger import Ledger
from labctl.records.revisions import Calibration, Design
from labctl.spectrum import Floats
from labctl.study.config import Lights
from labctl.study.folder import Setup
from labctl.study.schedule import seeded

from .lamps import lamp_beside


def prepare(setup: Setup, ledger: Ledger, request: Request) -> Plan:
    calibration, previous = ledger.calibration(), ledger.latest(Design)
    if previous and ledger.places(previous) and not setup.rig.simulated:
        raise InputError(
            f"Observers have rated the lights of design {previous.id}, so their spectra are frozen. "
            "`labctl tune` brings them back after drift; other lights need a new study folder."
        )
    return Plan(partial(_design, calibration), calibration, {"calibration": calibration.id}, needs_instruments=False)


async def _design(calibration: Calibration, job: Job) -> dict[str, Any]:
    settings, tolerance = job.setup.study.lights, job.setup.study.tolerance
    lights: list[Light] = []
    for cct_k in settings.cct_k:
        earlier = [light.target for light in lights if light.role == "condition"]
        await job.progress(len(earlier), settings.count, f"{cct_k} K")
        lights += await job.compute(_lights_at, cct_k, calibration, settings, tolerance, earlier)
    lights += await job.compute(_adaptation_lights, calibration, settings, tolerance)
    await job.progress(settings.count, settings.count, "designed")
    await job.keep(
        Design(
            id=job.name,
            stamp=job.ledger.stamp,
            calibration_id=calibration.id,
            settings=settings,
            lights=lights,
        )
    )
    return {
        "id": job.name,
        "simulated": job.setup.rig.simulated,
        "conditions": settings.count,
        "lights": [
            light.model_dump(include={"name", "cabinet", "role", "drives"}) | light.target.model_dump()
            for light in lights
        ],
    }


def _lights_at(
    cct_k: int, calibration: Calibration, settings: Lights, tolerance: Tolerance, earlier: list[Target]
) -> list[Light]:
    target = Target(cct_k=cct_k, duv=settings.duv, lux=settings.lux, observer_deg=settings.observer_deg)
    ideal = tm30.planckian(np.array([cct_k]))[0]
    name = f"{cct_k}K-reference"
    reference = _faithful(name, "reference", "reference", target, ideal, calibration, tolerance)
    _faithful(f"{cct_k} K", "test", "condition", target, ideal, calibration, tolerance)  # names an unreachable white
    lamp = lamp_beside(calibration.lamps["test"], reference.irradiance)
    found = region.spread(
        lamp,
        target,
        tolerance,
        reference.irradiance,
        count=settings.per_cct,
        rf_range=(settings.rf[0], settings.rf[1]),
        rg_range=(settings.rg[0], settings.rg[1]),
        others=earlier,
        rng=seeded(settings.seed, "design", str(cct_k)),
    )
    if len(found) < settings.per_cct:
        raise InputError(
            f"At {cct_k} K the test lamp reaches only {len(found)} of the {settings.per_cct} lights within "
            "lights.rf and lights.rg. Widen those ranges or lower lights.per_cct in study.toml."
        )
    conditions = [
        Light(
            name=f"{cct_k}K-Rf{aim.rf:.0f}-Rg{aim.rg:.0f}",
            cabinet="test",
            role="condition",
            partner=name,
            target=aim,
            drives=tuple(drives.tolist()),
            irradiance=lamp.spectrum(drives),
        )
        for aim, drives in found
    ]
    return [*conditions, reference.model_copy(update={"partner": conditions[-1].name})]


def _adaptation_lights(calibration: Calibration, settings: Lights, tolerance: Tolerance) -> list[Light]:
    (cct_k,), (duv,) = white.cct_duv(tables.d65()[None], settings.observer_deg)
    target = Target(cct_k=round(cct_k), duv=round(duv, 5), lux=settings.lux, observer_deg=settings.observer_deg)
    return [
        _faithful(ADAPTATION_LIGHT, cabinet, "adaptation", target, tables.d65(), calibration, tolerance)
        for cabinet in CABINETS
    ]


def _faithful(
    name: str,
    cabinet: CabinetName,
    role: Role,
    target: Target,
    ideal: Floats,
    calibration: Calibration,
    tolerance: Tolerance,
) -> Light:
    """The white at the highest Rf, as its own partner. `ideal` stands in for the other cabinet's light."""
    lamp = lamp_beside(calibration.lamps[cabinet], ideal * target.lux / white.lux(ideal))
    drives = design.most_faithful(lamp, target, tolerance)
    spectrum = lamp.spectrum(drives)
    if not np.abs(target.misses(spectrum[None], tolerance)).max() <= region.DESIGN_MARGIN:
        cct_k, duv, lux, _, _ = target.values(spectrum[None])[0]
        raise InputError(
            f"The {cabinet} lamp cannot give {target.cct_k:g} K, Duv {target.duv:g} at {target.lux:g} lx. The "
            f"nearest is {cct_k:.0f} K, Duv {duv:.4f} at {lux:.3g} lx. {design.remedy(lamp, drives)}"
        )
    return Light(
        name=name,
        cabinet=cabinet,
        role=role,
        partner=name,
        target=target,
        drives=tuple(drives.tolist()),
        irradiance=spectrum,
    )
