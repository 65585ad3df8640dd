"""A session as data: every step in order, fixed by the seed before any light changes."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from ..errors import InputError
from ..settings import Settings
from .config import Study
from .counterbalancing import ObserverBlock, dealt, whole
from .session_settings import SessionSettings

REPEAT_GAP = 6
"""The fewest trials from a condition to its hidden repeat, where there are conditions enough."""

StepKind = Literal["adaptation", "exhibit", "preview", "practice", "trial", "repeat", "catch", "break"]
SCORED: tuple[StepKind, ...] = ("trial", "repeat")


class Step(Settings):
    kind: StepKind
    duration_s: float
    exhibit: str = ""
    condition: str = ""
    """Empty where the adaptation light shows."""
    swapped: bool = False
    """Whether the reference cabinet shows the condition, or a pair's second sample is on the left."""
    test_copy: str = ""
    """The print in the test cabinet."""
    reference_copy: str = ""
    block: int = 0
    trial: int = 0
    """Counts the run's rated steps from 1, practice included."""
    again_of: int = 0
    """The trial that this one was queued again for."""
    scale: str = ""
    showing: int = 0
    """In a study of samples, a stimulus is shown once for a run of trials, one on each scale. They share this."""


def seeded(seed: int, *labels: str) -> np.random.Generator:
    """A generator of its own for each seed and label, the same on every machine."""
    digest = hashlib.sha256("\0".join(labels).casefold().encode()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest)])


def reference_name(cct_k: int) -> str:
    return f"{cct_k}K-reference"


def part_at(study: Study, conditions: int, place: int) -> ObserverBlock:
    plan, exhibits = study.session, len(study.exhibits)
    each = plan.conditions_each or conditions, plan.exhibits_each or exhibits
    if each == (conditions, exhibits):
        return whole(conditions, exhibits, place, seeded(plan.seed, "sides"))
    rng = seeded(study.require_lights().seed, "parts")  # this seed cannot change once observers have rated
    return next(itertools.islice(dealt(conditions, exhibits, *each, plan.anchors, rng), place, None))


def schedule(study: Study, conditions: Sequence[str], observer: str, place: int) -> tuple[Step, ...]:
    """`conditions` are in the design's order. `place` decides which are rated, on which exhibits, copies and sides."""
    plan, rng = study.session, seeded(study.session.seed, "schedule", observer)
    if study.stimuli:
        return (Step(kind="adaptation", duration_s=plan.adaptation_s), *_of_samples(study, conditions, place, rng))
    part = part_at(study, len(conditions), place)
    theirs, sittings = [conditions[index] for index in part.conditions], part.sittings
    if plan.exhibit_order != "latin_square":
        sittings = sorted(sittings, key=lambda sitting: sitting.exhibit)
    if plan.exhibit_order == "random":
        sittings = [sittings[index] for index in rng.permutation(len(sittings))]
    steps = [Step(kind="adaptation", duration_s=plan.adaptation_s)]
    for position, sitting in enumerate(sittings):
        exhibit, swapped = study.exhibits[sitting.exhibit], {conditions[index] for index in sitting.swapped}
        test_copy, reference_copy = exhibit.copies[:: -1 if plan.swap_copies and sitting.swaps_copies else 1]
        common = {"exhibit": exhibit.name, "test_copy": test_copy, "reference_copy": reference_copy}
        change = Step(kind="exhibit", duration_s=plan.exhibit_break_s if position else 0)
        for step in [change, *_with_one_exhibit(study, theirs, max(each.trial for each in steps), rng)]:
            steps.append(step.model_copy(update=common | {"swapped": plan.swap_sides and step.condition in swapped}))
    return tuple(steps)


def typical_schedule(study: Study, conditions: int = 0) -> tuple[Step, ...]:
    """As long as every observer's, and known before the lights are designed."""
    return schedule(study, [*map(str, range(conditions or study.require_lights().count))], observer="", place=0)


def _of_samples(study: Study, conditions: Sequence[str], place: int, rng: np.random.Generator) -> Iterator[Step]:
    plan, stimuli, count = study.session, study.stimuli, len(conditions)
    assert stimuli is not None
    try:
        plan.check_fits(count, 0)
    except ValueError as error:
        raise InputError(f"study.toml: {error}") from None
    parts = dealt(count, 1, plan.conditions_each or count, 1, plan.anchors, seeded(stimuli.seed, "parts"))
    part = next(itertools.islice(parts, place, None))
    swapped = {conditions[index] for index in part.sittings[0].swapped if stimuli.kind == "pairs" and not stimuli.roles}
    scales = [scale.name for scale in study.scales]
    scales = rng.permutation(scales).tolist() if plan.scale_order == "random" else scales
    lead_in_s, trial, showing = sum(map(plan.duration_s, plan.phases[:-1])), 0, 0
    for step in _blocks(plan, _rated(plan, [conditions[index] for index in part.conditions], rng), 0):
        if not step.trial:
            yield step
            continue
        about = {"showing": (showing := showing + 1), "swapped": step.condition in swapped}
        for scale in scales:
            duration_s = plan.rate_s + lead_in_s * (scale == scales[0])
            yield step.model_copy(
                update=about | {"scale": scale, "trial": (trial := trial + 1), "duration_s": duration_s}
            )


def _with_one_exhibit(study: Study, conditions: Sequence[str], trial: int, rng: np.random.Generator) -> Iterator[Step]:
    plan, cct_k = study.session, study.require_lights().cct_k
    for shown in rng.permutation(len(conditions)) if plan.preview_s else ():
        yield Step(kind="preview", duration_s=plan.preview_s, condition=conditions[shown])
    rated = _rated(plan, conditions, rng)
    for white_k in np.resize(rng.permutation(cct_k), plan.catch_trials) if plan.catch_trials else ():
        slot = plan.practice_trials + rng.integers(len(rated) - plan.practice_trials + 1)
        rated.insert(slot, ("catch", reference_name(white_k)))
    yield from _blocks(plan, rated, trial)


def _rated(plan: SessionSettings, conditions: Sequence[str], rng: np.random.Generator) -> list[tuple[StepKind, str]]:
    practice = np.resize(rng.permutation(len(conditions)), plan.practice_trials).tolist()
    rated: list[tuple[StepKind, str]] = [("practice", conditions[shown]) for shown in practice]
    seen = set[int]()
    for shown in _with_repeats(len(conditions), plan, rng):
        rated.append(("repeat" if shown in seen else "trial", conditions[shown]))
        seen.add(shown)
    return rated


def _blocks(plan: SessionSettings, rated: list[tuple[StepKind, str]], trial: int) -> Iterator[Step]:
    trial_s = sum(map(plan.duration_s, plan.phases))
    for at, (kind, condition) in enumerate(rated, start=-plan.practice_trials):
        if at > 0 and at % plan.block_size == 0:
            yield Step(kind="break", duration_s=plan.block_break_s)
        trial, block = trial + 1, max(at // plan.block_size + 1, 0)
        yield Step(kind=kind, duration_s=trial_s, condition=condition, block=block, trial=trial)


def _with_repeats(count: int, plan: SessionSettings, rng: np.random.Generator) -> list[int]:
    order: list[int] = rng.permutation(count).tolist()
    gap = min(REPEAT_GAP, (count + 1) // 2)
    for condition in rng.choice(count, plan.repeats, replace=False).tolist():
        twin = order.index(condition)
        far = [slot for slot in range(len(order) + 1) if slot - twin >= gap or twin + 1 - slot >= gap]
        order.insert(rng.choice(far), condition)  # later insertions only widen the gap
    return order
