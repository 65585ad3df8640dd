"""Designs single lights on the calibrated lamps, with what leaks in from the other cabinet."""

from dataclasses import dataclass, replace

import numpy as np

from labctl.errors import InputError
from labctl.instruments import CabinetName, Drives
from labctl.light import aims, design, reach, starts, tables, white
from labctl.light.lamp import Lamp
from labctl.light.targets import Goal, Target, Tolerance, departures
from labctl.records.events import Role, StoredLight
from labctl.records.ledger import POOLING_LIMIT
from labctl.records.revisions import Calibration
from labctl.spectrum import Floats
from labctl.study.conditions import ADAPTATION_LIGHT, Condition
from labctl.study.trial_settings import LightPlan


@dataclass(frozen=True)
class Designer:
    """A study's lamps, its tolerance, and how its lights are shown."""

    calibration: Calibration
    tolerance: Tolerance
    plan: LightPlan

    def lamp(self, cabinet: CabinetName, partner: Floats) -> Lamp:
        """Model a cabinet's lamp. If lights are side by side, that includes what leaks in from `partner`."""
        calibration = self.calibration.lamps[cabinet]
        if self.plan.show != "side_by_side":
            return calibration.lamp()
        return calibration.lamp().with_stray(calibration.leakage * partner)

    def light(
        self, name: str, cabinet: CabinetName, role: Role, target: Target, partner: StoredLight | None = None
    ) -> StoredLight:
        """Design a light for a target. With no partner it is its own, and its ideal spectrum stands in for that."""
        lamp = self.lamp(cabinet, partner.irradiance if partner else aims.ideal(target))
        solution = reach.solve(lamp, target.within(self.tolerance), design.HEADROOM, design.MARGIN)
        if solution.problem:
            raise InputError(
                f"The {cabinet} lamp cannot give {_describe(name, target)} with room to tune it. {solution.problem}"
            )
        return StoredLight(
            name=name,
            cabinet=cabinet,
            role=role,
            partner=partner.name if partner else name,
            target=target,
            drives=tuple(solution.drives.tolist()),
            irradiance=lamp.spectrum(solution.drives),
        )

    def condition(self, condition: Condition, partner: StoredLight | None, brighter: StoredLight | None) -> StoredLight:
        """Design one of [conditions]. It is made like `brighter`, which differs from it only in illuminance."""
        target = condition.target
        light = self.light(condition.name, "test", "condition", target, partner)
        changes: dict[str, object] = {"factors": condition.factors}
        if brighter:
            wanted = brighter.irradiance * target.lux / brighter.target.lux
            lamp = self.lamp("test", partner.irradiance if partner else wanted)
            found = _nearest_in_rendering(lamp, target.within(self.tolerance), wanted)
            if found.miss <= design.MARGIN:
                changes |= {"drives": tuple(found.drives.tolist()), "irradiance": lamp.spectrum(found.drives)}
        return light.model_copy(update=changes)

    def highest_fidelity(self, name: str, cabinet: CabinetName, role: Role, white: Target) -> StoredLight:
        return self.light(name, cabinet, role, white.model_copy(update={"aim": "fidelity"}))

    def planckian(self, name: str, white: Target) -> StoredLight:
        """Design a reference: on the reference lamp, if the study has one."""
        return self.highest_fidelity(name, self.plan.cabinets[-1], "reference", white)

    def adaptation_lights(self) -> list[StoredLight]:
        """Design each cabinet's adaptation light: the study's own, or D65's white."""
        plan = self.plan
        if plan.adaptation:
            return [self.light(ADAPTATION_LIGHT, cabinet, "adaptation", plan.adaptation) for cabinet in plan.cabinets]
        observer_deg = plan.lights.observer_deg if plan.lights else 2
        (cct_k,), (duv,) = white.cct_duv(tables.illuminant("D65")[None], observer_deg)
        d65 = Target(cct_k=round(cct_k), duv=round(duv, 5), lux=plan.d65_lux, observer_deg=observer_deg)
        name = ADAPTATION_LIGHT if plan.conditions else "D65"  # a condition may have that name
        return [self.highest_fidelity(name, cabinet, "adaptation", d65) for cabinet in plan.cabinets]


def _nearest_in_rendering(lamp: Lamp, goal: Goal, wanted: Floats) -> design.Attempt:
    """Meet a goal with a light that renders colours as `wanted` does.

    The same spectrum is seldom there at another level, since LEDs' peaks move with their drives.
    """
    holding_colours = replace(goal, target=goal.target.model_copy(update={"aim": "fidelity"}))
    upper = lamp.limits(design.HEADROOM)
    start = starts.closest_shares(lamp, goal, wanted, upper)
    return design.finish(lamp, holding_colours, start, upper, wanted)


def _describe(name: str, target: Target) -> str:
    if target.cct_k is None:
        return f"{name} at {target.lux:g} lx"
    return f"{name} ({target.cct_k:g} K, Duv {target.duv:g} at {target.lux:g} lx)"


def match_spectrum(lamp: Lamp, goal: Goal, wanted: Floats) -> tuple[Drives, str]:
    """Find the drives for another lamp's spectrum. Return them, and how far off they are if that is too far."""
    upper = lamp.limits((1 + design.HEADROOM) / 2)  # this unit may be the weaker
    start = starts.closest_shares(lamp, goal, wanted, upper)
    found = design.finish(lamp, goal, start, upper, wanted)
    distance = np.linalg.norm(departures(lamp.spectrum(found.drives), wanted))
    problem = ""
    if distance > POOLING_LIMIT or found.miss > 1:
        problem = f"its nearest spectrum is {distance:.1%} off, and {found.miss:.1f} tolerances from the target."
    return tuple(found.drives.tolist()), problem
