"""The methods' paragraphs on what observers saw: the lights or samples, and how they were shown."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..formats.ratings_factors import Level
from ..records.columns import rows_of
from ..records.runs import Run
from ..study.rig import RoomLight
from ..trials.trial import EACH_OTHER, PLANCKIAN, STANDARD
from . import light_figures
from . import wording as say
from .lights import TunedLights
from .score_figures import in_order

Json = dict[str, Any]
_AMOUNTS = {
    "cct_k": "{:.3g} K",
    "duv": "{:.4f} in Duv",
    "lux": "{:.2g}% in illuminance",
    "rf": "{:.2g} in Rf",
    "rg": "{:.2g} in Rg",
}


def of_lights(lights: TunedLights) -> Iterator[str]:
    """Say what the conditions were, and how well they were met."""
    study = lights.run.study
    rig = lights.run.rig
    conditions = lights.conditions
    channels = [rig["cabinets"][name]["channels"] for name in dict.fromkeys(row["cabinet"] for row in lights.rows)]
    source = (
        f"two LED sources, of {say.span(channels)} channels"
        if channels[1:]
        else f"an LED source of {channels[0]} channels"
    )
    yield f"The study had {say.counted(len(conditions['name']), 'light')}, made with {source}."
    yield from _of_spread_lights(lights) if study["lights"] else _of_factors(study["conditions"])
    yield (
        f"As measured, their CCT was {say.span(conditions['cct_k'])} K, Duv {say.span(conditions['duv'], 4)}, "
        f"illuminance {say.span(conditions['lux'], 1)} lx, TM-30 Rf {say.span(conditions['rf'])} and "
        f"Rg {say.span(conditions['standard_rg'])}."
    )
    reads = rig["geometry"]["meter_reads"]
    tile = " off a white tile" if reads == "radiance" else ""
    errors = list(light_figures.errors(conditions, study["tolerance"]))
    tolerances = say.joined("±" + _AMOUNTS[name].format(allowed) for name, _, _, allowed in errors)
    largest = say.joined(_AMOUNTS[name].format(np.nanmax(np.abs(misses))) for name, misses, _, _ in errors)
    passed = sum(not row["problem"] for row in lights.rows)
    yield (
        f"Every light was tuned by measuring its spectral {reads}{tile} at the place of viewing, with stray light "
        f"included, to tolerances of {tolerances}."
    )
    if any(each["target"]["cct_k"] is None for each in study["conditions"]):
        yield f"A colour that was not given as a CCT was held to ±{study['tolerance']['uv']:g} in u' and v'."
    yield (
        f"Of all {len(lights.rows)} tuned lights, those for adaptation included, {passed} met them in independent "
        f"readings. The conditions' largest errors were {largest}."
    )


def _of_spread_lights(lights: TunedLights) -> Iterator[str]:
    """Describe the conditions of [lights]."""
    given = lights.run.study["lights"]
    conditions = lights.conditions
    yield (
        f"They were spread over the Rf-Rg plane at {say.levels('cct_k', given['cct_k'])}, Duv {given['duv']:g} "
        f"({given['observer_deg']}° observer) and {given['lux']:g} lx."
    )
    if given.get("listed"):
        yield f"Of these, {len(given['listed'])} were made to given spectra."
    if (conditions["target_duv"] != given["duv"]).any() or not np.isin(
        conditions["target_cct_k"], given["cct_k"]
    ).all():
        yield "Those kept their own whites."


def _levels_by_factor(conditions: Sequence[Json]) -> dict[str, list[Level]]:
    keys = dict.fromkeys(key for levels in conditions for key in levels)
    return {key: in_order([levels.get(key) for levels in conditions]) for key in keys}


def factors_text(conditions: Sequence[Json]) -> str:
    """List the factors with their levels, given each condition's."""
    factors = _levels_by_factor(conditions)
    return say.joined(f"{say.factor(key)} ({say.levels(key, levels)})" for key, levels in factors.items())


def _of_factors(conditions: list[Json]) -> Iterator[str]:
    """Give the factors with their levels."""
    levels = [each["factors"] for each in conditions]
    factors = _levels_by_factor(levels)
    listed = factors_text(levels)
    if len(factors) > 1 and math.prod(map(len, factors.values())) == len(conditions):
        yield f"They were every combination of {listed}."
    elif factors:
        yield f"They differed in {listed}."
    yield from _of_shared_targets(conditions)


def _of_shared_targets(conditions: list[Json]) -> Iterator[str]:
    """Give the targets that all conditions share, and name those that match a spectrum."""
    targets = [each["target"] for each in conditions]
    are_by_cct = all(target["cct_k"] for target in targets)
    held = ("cct_k", "duv", "lux", "rf", "rg") if are_by_cct else ("lux", "rf", "rg")
    shared = [key for key in held if len({target[key] for target in targets}) == 1 and targets[0][key] is not None]
    if shared:
        yield f"All aimed at {say.joined(say.setting(key, targets[0][key]) for key in shared)}."
    if matched := [each["name"] for each in conditions if each["target"]["spectrum"]]:
        yield f"Made to match a given spectrum: {say.joined(matched)}."
    degrees = say.joined(sorted({f"{target['observer_deg']}°" for target in targets}))
    yield f"Chromaticity was held for the {degrees} observer."


def of_showing(lights: TunedLights) -> Iterator[str]:
    """Say how the lights were shown, against what, and how leakage was allowed for."""
    trial = lights.run.study["trial"]
    if trial["show"] == "single":
        yield "Each light was shown alone, in one cabinet."
    else:
        where = (
            "side by side in two cabinets" if trial["show"] == "side_by_side" else "one after the other in one cabinet"
        )
        yield f"A trial showed two lights {where}: {_pairing(lights)}."
    if trial["show"] == "side_by_side":
        yield from _of_leakage(lights)
    if room_lights := [str(RoomLight(**light)) for light in lights.run.rig["room_lights"]]:
        yield f"The room's other lights were {'; '.join(room_lights)}."


def _pairing(lights: TunedLights) -> str:
    against = lights.run.study["trial"]["against"]
    if "ladders" in lights.run.tables:
        return "a condition, and a step of its ladder"
    if against == EACH_OTHER:
        return "two of the conditions"
    if against == STANDARD and lights.run.study["adjustment"]:
        return "a condition that was adjusted, and the same condition unchanged"
    if against != PLANCKIAN:
        return f"a condition, and the standard {against}"
    rf = [row["rf"] for row in lights.rows if row["role"] == "reference"]
    return f"a condition, and a Planckian reference of its nominal CCT and illuminance (Rf {say.span(rf, 1)})"


def _of_leakage(lights: TunedLights) -> Iterator[str]:
    yield "Each light was tuned with the other cabinet lit, so that its measurement includes what leaks across."
    if corrected := sum(row["role"] == "corrected" for row in lights.rows):
        yield (
            "Where another neighbour's leakage would have moved a light off its target, it was designed and tuned "
            f"again for that neighbour ({say.counted(corrected, 'corrected light')})."
        )


def of_samples(sessions: Sequence[Run]) -> Iterator[str]:
    """Say how the samples were drawn and shown."""
    given = sessions[-1].study["stimuli"]
    samples = sessions[0].tables["shown_samples"]
    count = len(sessions[0].tables["stimuli"]["condition"])
    stimuli = say.counted(count, "sample")
    if given["kind"] == "pairs":
        stimuli = f"{say.counted(count, 'pair')} of {len(samples['name'])} samples"
    roles = f", counting both orders of {say.joined(given['roles'])}" if given["roles"] else ""
    yield f"The study had {stimuli}, {_how_drawn(given)}{roles}."
    if sessions[-1].study["trial"]["against"]:
        yield "A trial showed two of them side by side."
    if given["shown_as"] == "sample":
        yield f"The samples themselves were shown, {_samples_light(sessions)}."
        return
    screens = [row for run in sessions for row in rows_of(run.tables.get("displays", {}))]
    displays = sorted({"{width_px} x {height_px}, {gamut}".format(**row) for row in screens})
    images = "swatches" if given["shown_as"] == "swatch" else "photographs"
    text = f"They were shown as sRGB {images} on a grey surround of L* 50"
    if displays:
        text += f", on {say.counted(len(displays), 'screen')} ({'; '.join(displays)})"
    yield f"{text}, stated to be {given['display']}." if given["display"] else f"{text}."
    outside = samples["name"][samples["out_of_gamut"]].tolist()
    yield f"Outside sRGB: {say.joined(outside)}." if outside else "Every colour was within sRGB."


def _how_drawn(given: Json) -> str:
    if given["count"] == 0:
        return "as listed"
    if given["count"] is None:
        return "all that there were"
    if given["draw"] == "random":
        return "drawn at random"
    if given["kind"] == "pairs":
        return "drawn so that each sample came about equally often"
    return "drawn to spread over the colours"


def _samples_light(sessions: Sequence[Run]) -> str:
    if booth := sessions[-1].study["stimuli"]["booth"]:
        return f"under a light that labctl did not measure: {booth}"
    tables = [run.tables["lights/test"] for run in sessions if "lights/test" in run.tables]
    cct_k, lux, rf = (say.span([table[key][-1] for table in tables]) for key in ("cct_k", "lux", "rf"))
    return f"under a D65 white from LEDs, measured at {cct_k} K, {lux} lx and Rf {rf}"
