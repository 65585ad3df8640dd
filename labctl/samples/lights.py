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


class Illuminant(NamedTuple):
    name: str
    spectrum: Floats
    simulated: bool = False


def own_lights(ledger: Ledger | None) -> dict[str, Illuminant]:
    """As they were measured in tuning or, if the latest design is not tuned yet, as they were designed."""
    if ledger is None or (design := ledger.latest(Design)) is None:
        return {}
    tuning, lights = ledger.latest(Tuning, lambda each: each.design_id == design.id), dict[str, Illuminant]()
    for each in (tuning or design).lights:
        name = _OWN * bool(tables.illuminant_named(each.name)) + each.name
        if each.role != "twin":
            lights.setdefault(name, Illuminant(name, each.irradiance, ledger.stamp.simulated))
    return lights


def lights_named(given: Any, ledger: Ledger | None) -> list[Illuminant]:
    """A name, a file of spectra, or whatever else `labctl.predict` takes for spectra."""
    if isinstance(given, str):
        if name := tables.illuminant_named(given):
            return [Illuminant(name, tables.illuminant(name))]
        own = own_lights(ledger)
        if found := [light for name, light in own.items() if name.casefold() == given.casefold()]:
            return found
        if not os.path.isfile(Path(given).expanduser()):  # noqa: PTH113 - Path's own fails on a name that is too long
            near = name_unknown("light", given[:100], [*own][:2000] or USUAL)
            advice = near if "Did you mean" in near else f"unknown light {given[:100]!r}."
            raise InputError(
                f"{advice[0].upper()}{advice[1:]} Give a CIE illuminant such as D65, A, FL11 or LED-B3, one of the "
                f"study's lights{f' such as {next(iter(own))}' if own else ''}, or a spectrum's file."
            )
    from ..analysis.tables.inputs import lights_of

    lights = [
        Illuminant(name, spectrum, batch.simulated)
        for _, batch, spectra in lights_of(given)
        for name, spectrum in zip(batch.names, spectra, strict=True)
    ]
    for each in lights:
        if is_noise(each.spectrum) or not white.is_white(*white.cct_duv(each.spectrum[None]))[0]:
            raise InputError(
                f"The light {each.name!r} is dark or far from white, and no eye adapts to it. Leave it out."
            )
    return lights


def one_light(given: Any, ledger: Ledger | None) -> Illuminant:
    if len(lights := lights_named(given, ledger)) != 1:
        raise InputError(f"That is {len(lights)} lights, and this takes one. Give a file with one spectrum.")
    return lights[0]
