"""Whether a rig can give a study's lights, found before any time is spent on the bench."""

from collections.abc import Iterator, Mapping
from itertools import islice, product

import numpy as np

from ..errors import InputError
from ..instruments import CabinetName, Drives
from ..light import reach
from ..light.axes import Standard
from ..light.design import HEADROOM, MARGIN
from ..light.grids import MovableLight
from ..light.ladder_design import LadderDesigner
from ..light.lamp import Lamp
from ..light.targets import Target, Tolerance
from ..spectrum import Ints
from ..trials.trial import EACH_OTHER
from .config import Study
from .rig import NO_LAMPS, Rig
from .trial_settings import LightPlan

_MOST_FAILURES_NAMED = 3
Wanted = tuple[str, CabinetName, Target]
"""A light's place in study.toml, the lamp that must give it, and its target."""


def wanted_lights(study: Study) -> list[Wanted]:
    """List the targets that study.toml states. For [lights], those are its whites."""
    plan = study.require_lighting()
    wanted: list[Wanted] = []
    for cabinet in plan.cabinets:
        shows_every_condition = cabinet == "test" or study.session.swap_sides or plan.against == EACH_OTHER
        for condition in plan.conditions:
            if shows_every_condition or condition.name == plan.against:
                wanted.append((f"[conditions] {condition.name}", cabinet, condition.target))
        if lights := plan.lights:
            white = {"duv": lights.duv, "lux": lights.lux, "observer_deg": lights.observer_deg}
            for cct_k in lights.cct_k:
                wanted.append((f"[lights] at {cct_k} K", cabinet, Target.model_validate(white | {"cct_k": cct_k})))
        if plan.adaptation:
            wanted.append(("trial.adapt_to", cabinet, plan.adaptation))
    return wanted


def check_rig_suffices(study: Study, rig: Rig) -> None:
    """Refuse a study that needs a lamp which the rig lacks, or more channels than a lamp has."""
    if not rig.cabinets.names:
        raise InputError(f"study.toml has lights to show. {NO_LAMPS}")
    if len(study.cabinets) > len(rig.cabinets.names):
        raise InputError(
            'study.toml: trial.show is "side_by_side", which needs two lamps, and rig.toml has one. '
            'Add [cabinets.reference] there, or set show = "sequential" in [trial].'
        )
    for place, cabinet, target in wanted_lights(study):
        held = target.within(study.tolerance).names
        channels = rig.cabinets[cabinet].channels
        if len(held) > channels:
            raise InputError(
                f"study.toml: {place} holds {len(held)} quantities ({', '.join(held)}), and the {cabinet} lamp has "
                f"only {channels} channels. Leave out {held[-1]}."
            )


def check_lamps_reach(wanted: list[Wanted], lamps: Mapping[CabinetName, Lamp], tolerance: Tolerance) -> None:
    """Refuse lights that these lamps cannot give with room to tune them, and name the first few."""
    if failures := list(islice(_failures(wanted, lamps, tolerance), _MOST_FAILURES_NAMED)):
        raise InputError("\n".join(failures))


def check_ranges_reach(study: Study, lamps: Mapping[CabinetName, Lamp]) -> None:
    """Refuse an adjustment with an end that these lamps cannot give. Each condition must be within their reach."""
    span = study.adjustment_range
    if span is None:
        return
    corners = list(product((0, span.steps - 1), repeat=len(span.axes)))
    cabinets = study.cabinets if study.session.swap_sides else study.cabinets[:1]
    adjusted = [condition for condition in study.conditions if condition.name != study.trial.against]
    for condition, cabinet in product(adjusted, cabinets):
        lamp = lamps[cabinet]
        drives = reach.solve(lamp, condition.target.within(study.tolerance), HEADROOM).drives
        light = MovableLight(lamp, Standard(condition.target, lamp.spectrum(drives)), tuple(drives), study.tolerance)
        try:
            for corner in corners:
                light.at(span.levels, corner)
        except InputError as error:
            raise InputError(f"study.toml: the {cabinet} lamp cannot adjust {condition.name}: {error}") from error


def _failures(wanted: list[Wanted], lamps: Mapping[CabinetName, Lamp], tolerance: Tolerance) -> Iterator[str]:
    for place, cabinet, target in wanted:
        if problem := reach.solve(lamps[cabinet], target.within(tolerance), HEADROOM).problem:
            yield f"study.toml: {place} is beyond the {cabinet} lamp. {problem}"


def check_ladders_resolved(study: Study, lamps: Mapping[CabinetName, Lamp]) -> None:
    """Refuse ladders that are beyond their lamp, or finer than it can set. It must reach their standards."""
    plan = study.require_lighting()
    for condition, axis in product(plan.conditions, plan.vary):
        drives = reach.solve(lamps["test"], condition.target.within(study.tolerance), HEADROOM, MARGIN).drives
        design_ladder(plan, condition.name, axis, lamps["test"], tuple(drives.tolist()), study.tolerance)


def design_ladder(
    plan: LightPlan, condition: str, axis: str, lamp: Lamp, drives: Drives, tolerance: Tolerance
) -> dict[float, Ints]:
    """Give the drives of each level of one ladder, from those of its standard. A refusal names its key."""
    target = next(each.target for each in plan.conditions if each.name == condition)
    try:
        return LadderDesigner(lamp, target, np.array(drives), axis, tolerance).design(plan.vary[axis], plan.steps)
    except InputError as error:
        raise InputError(f"study.toml: procedure.vary.{axis}: for {condition}, {error}") from None
