"""The lights that a sample can be seen under: the CIE's, a study's own, and any spectrum."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..light import tables, white
from ..records.ledger import Ledger
from ..records.revisions import Design, Tuning
from ..settings import name_unknown
from ..spectrum import Floats, is_noise

USUAL = ("A", "FL2", "FL11", "LED-B3")
_OWN = "lab:"
"""Before the name of a study's light that is also an illuminant's, as its D65 is."""
_MOST_COMPARED = 2000
"""Of the study's names, when looking for one that is near a mistyped name."""


class Illuminant(NamedTuple):
    name: str
    spectrum: Floats
    simulated: bool = False


def own_lights(ledger: Ledger | None) -> dict[str, Illuminant]:
    """Give a study's lights as they were measured in tuning or, if the latest design is not tuned, as designed."""
    if ledger is None:
        return {}
    design = ledger.latest(Design)
    if design is None:
        return {}
    tuning = ledger.latest(Tuning, lambda each: each.design_id == design.id)
    lights: dict[str, Illuminant] = {}
    for light in (tuning or design).lights:
        name = _OWN + light.name if tables.illuminant_named(light.name) else light.name
        if light.role not in ("twin", "corrected"):
            lights.setdefault(name, Illuminant(name, light.irradiance, ledger.stamp.simulated))
    return lights


def lights_named(given: Any, ledger: Ledger | None) -> list[Illuminant]:
    """Find the lights for a name, a file of spectra, or whatever else `labctl.predict` takes for spectra."""
    if isinstance(given, str):
        if name := tables.illuminant_named(given):
            return [Illuminant(name, tables.illuminant(name))]
        own = own_lights(ledger)
        if found := [light for name, light in own.items() if name.casefold() == given.casefold()]:
            return found
        if not os.path.isfile(Path(given).expanduser()):  # noqa: PTH113 - Path's own fails on a name that is too long
            raise InputError(_unknown_light(given[:100], list(own)))
    return _white_lights_in(given)


def _unknown_light(name: str, own_names: list[str]) -> str:
    """Word the refusal of a light's name, with a near one if there is any."""
    problem = name_unknown("light", name, own_names[:_MOST_COMPARED] or USUAL)
    if "Did you mean" not in problem:
        problem = f"unknown light {name!r}."
    example = f" such as {own_names[0]}" if own_names else ""
    return (
        f"{problem[0].upper()}{problem[1:]} Give a CIE illuminant such as D65, A, FL11 or LED-B3, one of the "
        f"study's lights{example}, or a spectrum's file."
    )


def _white_lights_in(source: Any) -> list[Illuminant]:
    """Read the spectra of a file or a table. Refuse any that an eye cannot adapt to."""
    from ..analysis.tables.inputs import lights_of

    lights = []
    for _, batch, spectra in lights_of(source):
        for name, spectrum in zip(batch.names, spectra, strict=True):
            lights.append(Illuminant(name, spectrum, batch.simulated))
    for each in lights:
        if is_noise(each.spectrum) or not white.is_white(*white.cct_duv(each.spectrum[None]))[0]:
            raise InputError(
                f"The light {each.name!r} is dark or far from white, and no eye adapts to it. Leave it out."
            )
    return lights


def one_light(given: Any, ledger: Ledger | None) -> Illuminant:
    """Find a light as `lights_named` does, and refuse a source that holds several."""
    lights = lights_named(given, ledger)
    if len(lights) != 1:
        raise InputError(f"That is {len(lights)} lights, and this takes one. Give a file with one spectrum.")
    return lights[0]
