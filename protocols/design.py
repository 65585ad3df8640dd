"""Design a study's lights: its conditions, a reference for each CCT, and the adaptation light."""

from functools import partial
from typing import Any

import numpy as np

from labctl.errors import InputError
from labctl.instruments import OTHER_CABINET, CabinetName, Drives
from labctl.job import Job, Plan, Request
from labctl.light import aims, conditions, design, reach, region, starts, tables, white
from labctl.light.lamp import Lamp
from labctl.light.metrics import metrics
from labctl.light.targets import HEADLINE, Goal, Target, Tolerance, departures
from labctl.records.events import ADAPTATION_LIGHT, Role, StoredLight
from labctl.records.frozen import first_real_session
from labctl.records.inventory import take_inventory
from labctl.records.ledger import POOLING_LIMIT, Ledger
from labctl.records.revisions import Calibration, Design, LampCalibration
from labctl.settings import validated
from labctl.spectrum import GRID_NM, Floats, Ints
from labctl.study.config import Lights, ListedLight
from labctl.study.folder import Setup
from labctl.study.schedule import reference_name, seeded
from labctl.study.session_settings import SessionSettings

_FINE_DRIVE = 400  # a white with a drive above it has steps to spare

Outline = list[tuple[float, float]]
"""The Rf and Rg of points around the region that the test lamp can reach."""


def prepare(setup: Setup, ledger: Ledger, request: Request) -> Plan:
    """Plan a design, unless real observers have rated the study's lights."""
    settings = setup.study.require_lighting()
    calibration = ledger.calibration(*setup.study.cabinets)
    previous = ledger.latest(Design)
    if not setup.rig.simulated:
        _check_unrated(setup, ledger, previous)
    return Plan(partial(_design, settings, calibration), calibration, {"calibration": calibration.id}, instruments=())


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


async def _design(settings: Lights, calibration: Calibration, job: Job) -> dict[str, Any]:
    """Design every light in the worker, and add the design to the ledger."""
    study = job.setup.study
    lights: list[StoredLight] = []
    regions = {}
    for cct_k in settings.cct_k:
        earlier = [light.target for light in lights if light.role == "condition"]
        await job.progress(len(earlier), settings.count, f"{cct_k} K")
        new_lights, outline = await job.compute(_lights_at, cct_k, calibration, settings, study.tolerance, earlier)
        lights += new_lights
        regions[cct_k] = outline
    lights += await job.compute(_adaptation_lights, calibration, settings, study.tolerance, study.cabinets)
    lights += await job.compute(_twins, lights, calibration, study.session, study.tolerance)
    await job.progress(settings.count, settings.count, "designed")
    await job.add_to_ledger(
        Design(
            id=job.name,
            stamp=job.ledger.stamp,
            calibration_id=calibration.id,
            settings=settings,
            lights=lights,
            regions=regions,
        )
    )
    return {
        "id": job.name,
        "simulated": job.setup.rig.simulated,
        "conditions": settings.count,
        "aim": settings.aim,
        "lights": [_summarise(light) for light in lights],
    }


def _summarise(light: StoredLight) -> dict[str, Any]:
    summary = light.model_dump(include={"name", "cabinet", "role", "drives"})
    return summary | light.target.model_dump(include=set(HEADLINE))


def _lamp_beside(calibration: LampCalibration, partner: Floats) -> Lamp:
    """Model a lamp with what leaks in while the other cabinet shows `partner`."""
    return calibration.lamp().with_stray(calibration.leakage * partner)


def _lights_at(
    cct_k: int, calibration: Calibration, settings: Lights, tolerance: Tolerance, earlier: list[Target]
) -> tuple[list[StoredLight], Outline]:
    """Design one CCT's conditions and their reference, and outline the region that the conditions lie in."""
    target = Target(
        cct_k=cct_k, duv=settings.duv, lux=settings.lux, observer_deg=settings.observer_deg, aim=settings.aim
    )
    reference = _highest_fidelity(reference_name(cct_k), "reference", "reference", target, calibration, tolerance)
    _highest_fidelity(f"{cct_k} K", "test", "condition", target, calibration, tolerance)  # names an unreachable white
    lamp = _lamp_beside(calibration.lamps["test"], reference.irradiance)

    lights = _spread_conditions(cct_k, lamp, target, reference, settings, tolerance, earlier)
    for listed in settings.listed:
        if listed.cct_k == cct_k:
            lights.append(_listed_condition(listed, lamp, target, tolerance))
    last_condition = lights[-1]
    lights.append(reference.model_copy(update={"partner": last_condition.name}))

    lowest_rf = max(settings.rf[0], 1)
    edge_drives = region.outline(lamp, target, tolerance, lowest_rf, design.HEADROOM)
    if not edge_drives:
        edge_drives = [np.array(last_condition.drives)]
    edge_values = target.within(tolerance).values(lamp.spectrum(edge_drives), ["rf", "rg"])
    return lights, [(rf, rg) for rf, rg in edge_values.tolist()]


def _spread_conditions(
    cct_k: int,
    lamp: Lamp,
    target: Target,
    reference: StoredLight,
    settings: Lights,
    tolerance: Tolerance,
    earlier: list[Target],
) -> list[StoredLight]:
    """Spread one CCT's conditions over Rf and Rg. If too few fit, say whether a filter on the lamp would help."""

    def spread_on(candidate: Lamp) -> list[tuple[Target, Ints]]:
        return conditions.spread(
            candidate,
            target,
            tolerance,
            reference.irradiance,
            count=settings.per_cct,
            rf_range=(settings.rf[0], settings.rf[1]),
            rg_range=(settings.rg[0], settings.rg[1]),
            others=earlier,
            rng=seeded(settings.seed, "design", str(cct_k)),
        )

    def advice() -> str:
        if max(reference.drives) < _FINE_DRIVE:
            for density in reach.FILTER_DENSITIES[1:6]:
                if len(spread_on(lamp.scaled(10**-density))) == settings.per_cct:
                    return reach.filter_advice(density)
        return "Widen those ranges or lower lights.per_cct in study.toml."

    found = spread_on(lamp)
    if len(found) < settings.per_cct:
        raise InputError(
            f"At {cct_k} K the test lamp reaches only {len(found)} of the {settings.per_cct} lights within "
            f"lights.rf and lights.rg. {advice()}"
        )
    return [
        StoredLight(
            name=f"{cct_k}K-Rf{own_target.rf:g}-Rg{own_target.rg:g}",
            cabinet="test",
            role="condition",
            partner=reference.name,
            target=own_target,
            drives=tuple(drives.tolist()),
            irradiance=lamp.spectrum(drives),
        )
        for own_target, drives in found
    ]


def _listed_condition(listed: ListedLight, lamp: Lamp, white_target: Target, tolerance: Tolerance) -> StoredLight:
    """Design a light at its spectrum's own white, Rf and Rg, so that tuning keeps what it was chosen for."""
    wanted = np.array(listed.spectrum)
    if np.isnan(metrics(GRID_NM, wanted, None).rg):
        raise InputError(f"study.toml: the spectrum of {listed.name!r} is not a white light. Correct it.")
    wanted *= white_target.lux / white.lux(wanted)
    own_white = _own_white(listed.name, wanted, white_target, tolerance)
    rendering = own_white.within(tolerance).values(wanted[None], ["rf", "rg"])[0]
    rf, rg = rendering.round(1).tolist()
    goal = own_white.model_copy(update={"rf": rf, "rg": rg}).within(tolerance)
    drives, problem = _match_spectrum(lamp, goal, wanted)
    if problem:
        raise InputError(f"The test lamp cannot make {listed.name!r}: {problem} Design it on this lamp's calibration.")
    return StoredLight(
        name=listed.name,
        cabinet="test",
        role="condition",
        partner=reference_name(listed.cct_k),
        target=goal.target,
        drives=drives,
        irradiance=lamp.spectrum(drives),
    )


def _own_white(name: str, spectrum: Floats, nominal: Target, tolerance: Tolerance) -> Target:
    """Give the target for a spectrum's white. That is its reference's, if the spectrum is within tolerance of it."""
    goal = nominal.within(tolerance)
    if goal.worst_miss(spectrum) <= 1:
        return nominal
    cct_k, duv = goal.values(spectrum[None], ["cct_k", "duv"])[0].tolist()
    own = nominal.model_dump(exclude_unset=True) | {"cct_k": round(cct_k), "duv": round(duv, 5)}
    return validated(Target, own, f"study.toml: the spectrum of {name!r}")


def _match_spectrum(lamp: Lamp, goal: Goal, wanted: Floats) -> tuple[Drives, str]:
    """Find the drives for another lamp's spectrum. Return them, and how far off they are if that is too far."""
    upper = lamp.limits((1 + design.HEADROOM) / 2)  # this unit may be the weaker
    start = starts.closest_shares(lamp, goal, wanted, upper)
    found = design.finish(lamp, goal, start, upper, wanted)
    distance = np.linalg.norm(departures(lamp.spectrum(found.drives), wanted))
    problem = ""
    if distance > POOLING_LIMIT or found.miss > 1:
        problem = f"its nearest spectrum is {distance:.1%} off, and {found.miss:.1f} tolerances from the target."
    return tuple(found.drives.tolist()), problem


def _adaptation_lights(
    calibration: Calibration, settings: Lights, tolerance: Tolerance, cabinets: tuple[CabinetName, ...]
) -> list[StoredLight]:
    """Design D65's white for each cabinet."""
    (cct_k,), (duv,) = white.cct_duv(tables.illuminant("D65")[None], settings.observer_deg)
    target = Target(cct_k=round(cct_k), duv=round(duv, 5), lux=settings.lux, observer_deg=settings.observer_deg)
    return [
        _highest_fidelity(ADAPTATION_LIGHT, cabinet, "adaptation", target, calibration, tolerance)
        for cabinet in cabinets
    ]


def _twins(
    lights: list[StoredLight], calibration: Calibration, session: SessionSettings, tolerance: Tolerance
) -> list[StoredLight]:
    """Design the references on the test lamp and, for swapped sides, the conditions on the reference lamp."""
    references = {light.name: light for light in lights if light.role == "reference"}
    twins = []
    for light in lights:
        if light.role not in session.roles_on_both_lamps:
            continue
        cabinet = OTHER_CABINET[light.cabinet]
        partner = references.get(light.name) or references[light.partner]  # a reference's twin is shown beside it
        lamp = _lamp_beside(calibration.lamps[cabinet], partner.irradiance)
        drives, problem = _match_spectrum(lamp, light.target.within(tolerance), light.irradiance)
        if problem:
            raise InputError(
                f"The {cabinet} lamp cannot make the other's {light.name}: {problem} "
                "swap_sides and catch_trials need two like lamps. Turn them off in study.toml."
            )
        changes = {
            "cabinet": cabinet,
            "role": "twin",
            "partner": partner.name,
            "irradiance": lamp.spectrum(drives),
            "drives": drives,
        }
        twins.append(light.model_copy(update=changes))
    return twins


def _highest_fidelity(
    name: str, cabinet: CabinetName, role: Role, target: Target, calibration: Calibration, tolerance: Tolerance
) -> StoredLight:
    """Design the white at the highest Rf, as its own partner. Rf's ideal stands in for the other cabinet's light."""
    target = target.model_copy(update={"aim": "fidelity"})
    lamp = _lamp_beside(calibration.lamps[cabinet], aims.ideal(target))
    solution = reach.solve(lamp, target.within(tolerance), design.HEADROOM, design.MARGIN)
    if solution.problem:
        raise InputError(
            f"The {cabinet} lamp cannot give {target.cct_k:g} K, Duv {target.duv:g} at {target.lux:g} lx with room "
            f"to tune it. {solution.problem}"
        )
    return StoredLight(
        name=name,
        cabinet=cabinet,
        role=role,
        partner=name,
        target=target,
        drives=tuple(solution.drives.tolist()),
        irradiance=lamp.spectrum(solution.drives),
    )
