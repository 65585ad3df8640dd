"""The conditions of [lights]: at each CCT, lights that are spread over Rf and Rg, and any that are listed."""

import numpy as np

from labctl.errors import InputError
from labctl.light import conditions, design, reach, region, white
from labctl.light.lamp import Lamp
from labctl.light.metrics import metrics
from labctl.light.targets import Target, Tolerance
from labctl.records.events import StoredLight
from labctl.settings import validated
from labctl.spectrum import GRID_NM, Floats, Ints
from labctl.study.conditions import Lights, ListedLight, reference_name
from labctl.trials.seeds import seeded

from .designer import Designer, match_spectrum

_FINE_DRIVE = 400  # a white with a drive above it has steps to spare

Outline = list[tuple[float, float]]
"""The Rf and Rg of points around the region that the test lamp can reach."""


def lights_at(
    cct_k: int, designer: Designer, settings: Lights, earlier: list[Target]
) -> tuple[list[StoredLight], Outline]:
    """Design one CCT's conditions and then their Planckian, and outline the region that the conditions lie in."""
    tolerance = designer.tolerance
    target = Target(
        cct_k=cct_k, duv=settings.duv, lux=settings.lux, observer_deg=settings.observer_deg, aim=settings.aim
    )
    reference = designer.planckian(reference_name(cct_k), target)
    designer.highest_fidelity("its white", "test", "condition", target)  # names an unreachable white
    lamp = designer.lamp("test", reference.irradiance)

    lights = _spread_conditions(cct_k, lamp, target, reference, settings, tolerance, earlier)
    for listed in settings.listed:
        if listed.cct_k == cct_k:
            lights.append(_listed_condition(listed, lamp, target, tolerance))
    last_condition = lights[-1]
    lights.append(reference)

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
            factors={"cct_k": cct_k},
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
    drives, problem = match_spectrum(lamp, goal, wanted)
    if problem:
        raise InputError(f"The test lamp cannot make {listed.name!r}: {problem} Design it on this lamp's calibration.")
    return StoredLight(
        name=listed.name,
        cabinet="test",
        role="condition",
        partner=reference_name(listed.cct_k),
        factors={"cct_k": listed.cct_k},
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
