"""The further lights that a study needs to show its lights side by side: twins, and those corrected for leakage."""

import numpy as np

from labctl.errors import InputError
from labctl.instruments import CABINETS, OTHER_CABINET, CabinetName
from labctl.records.events import StoredLight
from labctl.study.conditions import BESIDE

from .designer import Designer, match_spectrum

MOST_LIGHTS = 3000
_NEGLIGIBLE_SHIFT = 0.3
"""In tolerances. A neighbour whose leakage moves a light no more than this, from where it was tuned, needs no other."""


def twins(designer: Designer, lights: list[StoredLight], pairs: list[tuple[str, str]]) -> list[StoredLight]:
    """Design each light again on the other lamp, if a pair has it there."""
    shown = {place for pair in pairs for place in zip(CABINETS, pair, strict=True)}
    by_name = {light.name: light for light in lights}
    found = []
    for light in lights:
        cabinet = OTHER_CABINET[light.cabinet]
        if (cabinet, light.name) not in shown:
            continue
        partner = by_name[light.partner] if light.role == "condition" else light
        twin, problem = _made_again(designer, light, cabinet, partner)
        if problem:
            raise InputError(
                f"The {cabinet} lamp cannot make the other's {light.name}: {problem} Lights that change sides need "
                'two like lamps. In study.toml, turn off swap_sides and catch_trials, or set show = "sequential".'
            )
        found.append(twin.model_copy(update={"role": "twin"}))
    return found


def for_each_neighbour(
    designer: Designer, light: StoredLight, lights: list[StoredLight], pairs: list[tuple[str, str]]
) -> list[StoredLight]:
    """Share a light's neighbours out: to the light itself, and to as few corrected lights as will keep it on target."""
    own = CABINETS.index(light.cabinet)
    others = {each.name: each for each in lights if each.cabinet != light.cabinet}
    waiting = [others[pair[1 - own]] for pair in pairs if pair[own] == light.name]
    found = []
    version = light
    while True:
        is_alike = _leak_alike(designer, version, others[version.partner], waiting)
        served = tuple(each.name for each, alike in zip(waiting, is_alike, strict=True) if alike)
        found.append(version.model_copy(update={"neighbours": served}))
        waiting = [each for each in waiting if each.name not in served]
        if not waiting:
            return found
        version = _corrected(designer, light, waiting[0])


def _leak_alike(
    designer: Designer, light: StoredLight, partner: StoredLight, neighbours: list[StoredLight]
) -> list[bool]:
    """Say of each neighbour whether the light stays nearly the same with that one in its partner's place."""
    leakage = designer.calibration.lamps[light.cabinet].leakage
    changes = np.array([each.irradiance for each in (partner, *neighbours)]) - partner.irradiance
    misses = light.target.within(designer.tolerance).misses(light.irradiance + leakage * changes)
    shifts = np.abs(misses[1:] - misses[0]).max(axis=1)
    return [bool(shift <= _NEGLIGIBLE_SHIFT) for shift in shifts]


def _corrected(designer: Designer, light: StoredLight, neighbour: StoredLight) -> StoredLight:
    corrected, problem = _made_again(designer, light, light.cabinet, neighbour)
    if problem:
        leakage = designer.calibration.lamps[light.cabinet].leakage
        raise InputError(
            f"{leakage:.1%} of {neighbour.name} leaks into the {light.cabinet} cabinet, whose lamp then cannot make "
            f"{light.name}: {problem} Shield the cabinets from each other and calibrate again, bring the two "
            'illuminances closer, or set show = "sequential" in [trial].'
        )
    name = f"{light.name}{BESIDE}{neighbour.name}"
    return corrected.model_copy(update={"name": name, "role": "corrected", "corrects": light.name})


def _made_again(
    designer: Designer, light: StoredLight, cabinet: CabinetName, partner: StoredLight
) -> tuple[StoredLight, str]:
    """Design a light's spectrum in this cabinet, beside that partner. Return it, and how far off it is if too far."""
    lamp = designer.lamp(cabinet, partner.irradiance)
    drives, problem = match_spectrum(lamp, light.target.within(designer.tolerance), light.irradiance)
    changes = {"cabinet": cabinet, "partner": partner.name, "irradiance": lamp.spectrum(drives), "drives": drives}
    return light.model_copy(update=changes), problem
