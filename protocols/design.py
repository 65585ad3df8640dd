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


def prepare(setup: Setup, ledger: Ledger, request: Request) -> Plan:
    settings = setup.study.require_lighting()
    calibration, previous = ledger.calibration(*setup.study.cabinets), ledger.latest(Design)
    if not setup.rig.simulated:
        _check_unrated(setup, ledger, previous)
    return Plan(partial(_design, settings, calibration), calibration, {"calibration": calibration.id}, instruments=())


def _check_unrated(setup: Setup, ledger: Ledger, previous: Design | None) -> None:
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
    tolerance = job.setup.study.tolerance
    lights: list[StoredLight] = []
    regions = {}
    for cct_k in settings.cct_k:
        earlier = [light.target for light in lights if light.role == "condition"]
        await job.progress(len(earlier), settings.count, f"{cct_k} K")
        found, regions[cct_k] = await job.compute(_lights_at, cct_k, calibration, settings, tolerance, earlier)
        lights += found
    lights += await job.compute(_adaptation_lights, calibration, settings, tolerance, job.setup.study.cabinets)
    lights += await job.compute(_twins, lights, calibration, job.setup.study.session, tolerance)
    await job.progress(settings.count, settings.count, "designed")
    await job.keep(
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
        "lights": [
            light.model_dump(include={"name", "cabinet", "role", "drives"})
            | light.target.model_dump(include={*HEADLINE})
            for light in lights
        ],
    }


def _lamp_beside(calibration: LampCalibration, partner: Floats) -> Lamp:
    return calibration.lamp().plus(calibration.leakage * partner)


def _lights_at(
    cct_k: int, calibration: Calibration, settings: Lights, tolerance: Tolerance, earlier: list[Target]
) -> tuple[list[StoredLight], list[tuple[float, float]]]:
    """The conditions and their reference, and the edge of the region."""
    target = Target(
        cct_k=cct_k, duv=settings.duv, lux=settings.lux, observer_deg=settings.observer_deg, aim=settings.aim
    )
    name = reference_name(cct_k)
    reference = _faithful(name, "reference", "reference", target, calibration, tolerance)
    _faithful(f"{cct_k} K", "test", "condition", target, calibration, tolerance)  # names an unreachable white
    lamp = _lamp_beside(calibration.lamps["test"], reference.irradiance)

    def spread(lamp: Lamp) -> list[tuple[Target, Ints]]:
        return conditions.spread(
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

    if len(found := spread(lamp)) < settings.per_cct:
        is_coarse = max(reference.drives) < _FINE_DRIVE
        cures = (
            d for d in reach.FILTER_DENSITIES[1:6] if is_coarse and len(spread(lamp.times(10**-d))) == settings.per_cct
        )
        raise InputError(
            f"At {cct_k} K the test lamp reaches only {len(found)} of the {settings.per_cct} lights within "
            "lights.rf and lights.rg. "
            + next(map(reach.filter_advice, cures), "Widen those ranges or lower lights.per_cct in study.toml.")
        )
    lights = [
        StoredLight(
            name=f"{cct_k}K-Rf{aim.rf:g}-Rg{aim.rg:g}",
            cabinet="test",
            role="condition",
            partner=name,
            target=aim,
            drives=tuple(drives.tolist()),
            irradiance=lamp.spectrum(drives),
        )
        for aim, drives in found
    ]
    lights += [_listed(each, lamp, target, tolerance) for each in settings.listed if each.cct_k == cct_k]
    edge = region.outline(lamp, target, tolerance, max(settings.rf[0], 1), design.HEADROOM) or [
        np.array(lights[-1].drives)
    ]
    places = target.within(tolerance).values(lamp.spectrum(edge), ["rf", "rg"]).tolist()
    return [*lights, reference.model_copy(update={"partner": lights[-1].name})], [(rf, rg) for rf, rg in places]


def _listed(listed: ListedLight, lamp: Lamp, white_target: Target, tolerance: Tolerance) -> StoredLight:
    """Design a light at its spectrum's own white, Rf and Rg, so that tuning keeps what it was chosen for."""
    wanted = np.array(listed.spectrum)
    if np.isnan(metrics(GRID_NM, wanted, None).rg):
        raise InputError(f"study.toml: the spectrum of {listed.name!r} is not a white light. Correct it.")
    wanted *= white_target.lux / white.lux(wanted)
    own_white = _own_white(listed.name, wanted, white_target, tolerance)
    rf, rg = own_white.within(tolerance).values(wanted[None], ["rf", "rg"])[0].round(1).tolist()
    goal = own_white.model_copy(update={"rf": rf, "rg": rg}).within(tolerance)
    drives, problem = _like(lamp, goal, wanted)
    if problem:
        raise InputError(f"The test lamp cannot make {listed.name!r}: {problem} Design it on this lamp's calibration.")
    partner, spectrum = reference_name(listed.cct_k), lamp.spectrum(drives)
    about: dict[str, Any] = {"cabinet": "test", "role": "condition", "partner": partner, "target": goal.target}
    return StoredLight(name=listed.name, **about, drives=drives, irradiance=spectrum)


def _own_white(name: str, spectrum: Floats, nominal: Target, tolerance: Tolerance) -> Target:
    """Give the target for a spectrum's white. That is its reference's, if the spectrum is within tolerance of it."""
    goal = nominal.within(tolerance)
    if goal.worst_miss(spectrum) <= 1:
        return nominal
    cct_k, duv = goal.values(spectrum[None], ["cct_k", "duv"])[0].tolist()
    own = nominal.model_dump(exclude_unset=True) | {"cct_k": round(cct_k), "duv": round(duv, 5)}
    return validated(Target, own, f"study.toml: the spectrum of {name!r}")


def _like(lamp: Lamp, goal: Goal, wanted: Floats) -> tuple[Drives, str]:
    """The drives for another lamp's spectrum, and how far off they are if that is too far."""
    upper = lamp.limits((1 + design.HEADROOM) / 2)  # this unit may be the weaker
    found = design.finish(lamp, goal, starts.likest(lamp, goal, wanted, upper), upper, wanted)
    apart = np.linalg.norm(departures(lamp.spectrum(found.drives), wanted))
    problem = f"its nearest spectrum is {apart:.1%} off, and {found.miss:.1f} tolerances from the target."
    return tuple(found.drives.tolist()), problem if apart > POOLING_LIMIT or found.miss > 1 else ""


def _adaptation_lights(
    calibration: Calibration, settings: Lights, tolerance: Tolerance, cabinets: tuple[CabinetName, ...]
) -> list[StoredLight]:
    (cct_k,), (duv,) = white.cct_duv(tables.illuminant("D65")[None], settings.observer_deg)
    target = Target(cct_k=round(cct_k), duv=round(duv, 5), lux=settings.lux, observer_deg=settings.observer_deg)
    return [_faithful(ADAPTATION_LIGHT, cabinet, "adaptation", target, calibration, tolerance) for cabinet in cabinets]


def _twins(
    lights: list[StoredLight], calibration: Calibration, plan: SessionSettings, tolerance: Tolerance
) -> list[StoredLight]:
    """The references on the test lamp and, for swapped sides, the conditions on the reference lamp."""
    references = {light.name: light for light in lights if light.role == "reference"}
    twins = []
    for light in (each for each in lights if each.role in plan.roles_on_both_lamps):
        cabinet, partner = OTHER_CABINET[light.cabinet], references.get(light.name) or references[light.partner]
        lamp, goal = _lamp_beside(calibration.lamps[cabinet], partner.irradiance), light.target.within(tolerance)
        drives, problem = _like(lamp, goal, light.irradiance)
        if problem:
            raise InputError(
                f"The {cabinet} lamp cannot make the other's {light.name}: {problem} "
                "swap_sides and catch_trials need two like lamps. Turn them off in study.toml."
            )
        twin = {"cabinet": cabinet, "role": "twin", "partner": partner.name, "irradiance": lamp.spectrum(drives)}
        twins.append(light.model_copy(update=twin | {"drives": drives}))
    return twins


def _faithful(
    name: str, cabinet: CabinetName, role: Role, target: Target, calibration: Calibration, tolerance: Tolerance
) -> StoredLight:
    """The white at the highest Rf, as its own partner. Rf's ideal stands in for the other cabinet's light."""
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
