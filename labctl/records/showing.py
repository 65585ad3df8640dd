"""Which of a study's lights or samples a step shows, and where. Design, the player and the records all ask here."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from ..instruments import CabinetName
from ..study.config import Study
from ..study.ladders import ladder_of
from ..study.schedule import Material
from ..study.steps import Step
from ..trials.trial import EACH_OTHER, PLANCKIAN, in_order
from .events import StoredLight
from .revisions import StimulusSet

T = TypeVar("T")
LightT = TypeVar("LightT", bound=StoredLight)


def material_of(lights: Sequence[StoredLight]) -> Material:
    """Give a design's conditions and Planckians, as a schedule needs them."""
    conditions = {light.name: light.factors for light in lights if light.role == "condition"}
    references = [light.name for light in lights if light.role == "reference"]
    spectra = {light.name: light.irradiance for light in lights if light.role in ("condition", "step")}
    ladders = [ladder_of(*key, [step.level for step in steps]) for key, steps in steps_by_ladder(lights).items()]
    return Material(conditions, references, spectra, ladders=tuple(ladders))


def steps_by_ladder(lights: Sequence[LightT]) -> dict[tuple[str, str], list[LightT]]:
    """Gather each ladder's steps, from the smallest change, by its standard's name and its axis."""
    ladders: dict[tuple[str, str], list[LightT]] = {}
    for light in lights:
        if light.role == "step":
            ladders.setdefault((light.partner, light.axis), []).append(light)
    return ladders


def material_of_samples(stimuli: StimulusSet) -> Material:
    """Give a study's samples or pairs, as a schedule needs them. They have no factors."""
    labs = {sample.name: sample.lab for sample in stimuli.samples}
    return Material({name: {} for name in stimuli.conditions}, labs=labs)


def partners_of(lights: Sequence[StoredLight]) -> dict[str, str]:
    """Name the light that each condition is compared with, if the study names one. A Planckian is its own."""
    partners = {light.name: light.name for light in lights if light.role == "reference"}
    return partners | {light.name: light.partner for light in lights if light.role in ("condition", "step")}


def lights_in_order(step: Step, partners: Mapping[str, str]) -> list[str]:
    """Name a step's lights: that of the test cabinet or the first interval, and then any other."""
    against = partners[step.condition] if step.against == PLANCKIAN else step.against
    return in_order(step.condition, against, step.swapped)


def samples_in_order(step: Step, conditions: Mapping[str, Sequence[str]]) -> list[str]:
    """Name a step's samples from the left. `conditions` has the one or two samples of each."""
    names = [*conditions[step.condition]]
    if step.kind == "catch":
        return [names[0], names[0]]
    if step.against:
        names += conditions[step.against]
    return names[::-1] if step.swapped else names


def from_the_left(by_cabinet: Sequence[T], left_cabinet: CabinetName) -> list[T]:
    """Put what the test cabinet and the reference cabinet show in the order that the observer sees."""
    return list(by_cabinet) if left_cabinet == "test" else list(reversed(by_cabinet))


def pairs_side_by_side(study: Study, lights: Sequence[StoredLight]) -> list[tuple[str, str]]:
    """List each pair of lights that the test cabinet and the reference cabinet may show at once."""
    if study.trial.show != "side_by_side":
        return []
    conditions = [light for light in lights if light.role == "condition"]
    if study.trial.against == EACH_OTHER:
        return [(one.name, other.name) for one in conditions for other in conditions]
    pairs = [(light.name, light.partner) for light in conditions]
    if study.session.catch_trials:
        pairs += [(partner, partner) for _, partner in pairs]
    if study.session.swap_sides:
        pairs += [(partner, name) for name, partner in pairs]
    return list(dict.fromkeys(pairs))
