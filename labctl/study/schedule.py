"""A session as data: every step in order, fixed by the seed before any light changes."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from ..errors import InputError
from ..settings import Settings
from .config import Study
from .counterbalancing import ObserverBlock, Sitting, complete_block, incomplete_blocks
from .session_settings import SessionSettings

REPEAT_GAP = 6
"""The fewest trials from a condition to its hidden repeat, where there are conditions enough."""

StepKind = Literal["adaptation", "exhibit", "preview", "practice", "trial", "repeat", "catch", "break"]
SCORED: tuple[StepKind, ...] = ("trial", "repeat")


class Step(Settings):
    """One item of a schedule: a trial, a preview, a wait or a change of exhibit."""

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
    """Make a generator of its own for each seed and label, the same on every machine."""
    digest = hashlib.sha256("\0".join(labels).casefold().encode()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest)])


def reference_name(cct_k: int) -> str:
    return f"{cct_k}K-reference"


def schedule(study: Study, conditions: Sequence[str], observer: str, place: int) -> tuple[Step, ...]:
    """List every step of one observer's session.

    `conditions` are in the design's order. `place` decides which are rated, on which exhibits, copies and sides.
    """
    rng = seeded(study.session.seed, "schedule", observer)
    adaptation = Step(kind="adaptation", duration_s=study.session.adaptation_s)
    if study.stimuli:
        return (adaptation, *_steps_of_samples(study, conditions, place, rng))
    return (adaptation, *_steps_of_lights(study, conditions, place, rng))


def typical_schedule(study: Study, conditions: int = 0) -> tuple[Step, ...]:
    """Make a schedule that is as long as every observer's, before the lights are designed."""
    count = conditions or study.require_lights().count
    return schedule(study, [str(number) for number in range(count)], observer="", place=0)


def _nth(blocks: Iterator[ObserverBlock], place: int) -> ObserverBlock:
    return next(itertools.islice(blocks, place, None))


# A study of lights.


def _steps_of_lights(study: Study, conditions: Sequence[str], place: int, rng: np.random.Generator) -> Iterator[Step]:
    """Yield each exhibit's steps in turn, beginning with the change to that exhibit."""
    plan = study.session
    block = _block_of_lights(study, len(conditions), place)
    rated = [conditions[index] for index in block.conditions]
    last_trial = 0
    for position, sitting in enumerate(_in_exhibit_order(plan, block.sittings, rng)):
        exhibit = study.exhibits[sitting.exhibit]
        test_copy, reference_copy = exhibit.copies
        if plan.swap_copies and sitting.swaps_copies:
            test_copy, reference_copy = reference_copy, test_copy
        shown = {"exhibit": exhibit.name, "test_copy": test_copy, "reference_copy": reference_copy}
        swapped = {conditions[index] for index in sitting.swapped} if plan.swap_sides else set()
        change = Step(kind="exhibit", duration_s=plan.exhibit_break_s if position else 0)
        steps = [change, *_with_one_exhibit(study, rated, last_trial, rng)]
        last_trial = max(last_trial, *(step.trial for step in steps))
        for step in steps:
            yield step.model_copy(update=shown | {"swapped": step.condition in swapped})


def _block_of_lights(study: Study, conditions: int, place: int) -> ObserverBlock:
    plan = study.session
    exhibits = len(study.exhibits)
    conditions_each = plan.conditions_each or conditions
    exhibits_each = plan.exhibits_each or exhibits
    if conditions_each == conditions and exhibits_each == exhibits:
        return complete_block(conditions, exhibits, place, seeded(plan.seed, "sides"))
    rng = seeded(study.require_lights().seed, "parts")  # this seed cannot change once observers have rated
    return _nth(incomplete_blocks(conditions, exhibits, conditions_each, exhibits_each, plan.anchors, rng), place)


def _in_exhibit_order(plan: SessionSettings, sittings: list[Sitting], rng: np.random.Generator) -> list[Sitting]:
    if plan.exhibit_order == "latin_square":
        return sittings
    listed = sorted(sittings, key=lambda sitting: sitting.exhibit)
    if plan.exhibit_order == "random":
        return [listed[index] for index in rng.permutation(len(listed))]
    return listed


def _with_one_exhibit(
    study: Study, conditions: Sequence[str], last_trial: int, rng: np.random.Generator
) -> Iterator[Step]:
    """Yield the previews, and then the trials, with catch trials put in at random after the practice."""
    plan = study.session
    if plan.preview_s:
        for index in rng.permutation(len(conditions)):
            yield Step(kind="preview", duration_s=plan.preview_s, condition=conditions[index])
    trials = _trial_order(plan, conditions, rng)
    if plan.catch_trials:
        whites_k = np.resize(rng.permutation(study.require_lights().cct_k), plan.catch_trials)
        for white_k in whites_k:
            slot = plan.practice_trials + rng.integers(len(trials) - plan.practice_trials + 1)
            trials.insert(slot, ("catch", reference_name(white_k)))
    yield from _in_blocks(plan, trials, last_trial)


# A study of samples.


def _steps_of_samples(study: Study, conditions: Sequence[str], place: int, rng: np.random.Generator) -> Iterator[Step]:
    """Yield the breaks and, for each showing of a stimulus, a trial on each scale."""
    plan = study.session
    stimuli = study.stimuli
    assert stimuli is not None
    block = _block_of_samples(plan, stimuli.seed, len(conditions), place)
    swapped = set()
    if stimuli.kind == "pairs" and not stimuli.roles:
        swapped = {conditions[index] for index in block.sittings[0].swapped}
    scales = _scale_order(study, rng)
    showings = _trial_order(plan, [conditions[index] for index in block.conditions], rng)

    lead_in_s = sum(plan.duration_s(phase) for phase in plan.phases[:-1])
    trial = 0
    for step in _in_blocks(plan, showings, last_trial=0):
        if step.kind == "break":
            yield step
            continue
        showing = {"showing": step.trial, "swapped": step.condition in swapped}
        for scale in scales:
            trial += 1
            duration_s = plan.duration_s("rate")
            if scale == scales[0]:
                duration_s += lead_in_s
            yield step.model_copy(update=showing | {"scale": scale, "trial": trial, "duration_s": duration_s})


def _scale_order(study: Study, rng: np.random.Generator) -> list[str]:
    names = [scale.name for scale in study.scales]
    if study.session.scale_order == "random":
        names = rng.permutation(names).tolist()
    return names


def _block_of_samples(plan: SessionSettings, seed: int, conditions: int, place: int) -> ObserverBlock:
    """Give a place's stimuli. It is a design of one exhibit, whose swapped sides are those of a pair."""
    try:
        plan.check_fits(conditions, exhibits=0)
    except ValueError as error:
        raise InputError(f"study.toml: {error}") from None
    conditions_each = plan.conditions_each or conditions
    return _nth(incomplete_blocks(conditions, 1, conditions_each, 1, plan.anchors, seeded(seed, "parts")), place)


# Both kinds of study.


def _trial_order(
    plan: SessionSettings, conditions: Sequence[str], rng: np.random.Generator
) -> list[tuple[StepKind, str]]:
    """List each trial's kind and condition: the practice, and then all conditions at random with hidden repeats."""
    practice = np.resize(rng.permutation(len(conditions)), plan.practice_trials).tolist()
    trials: list[tuple[StepKind, str]] = [("practice", conditions[index]) for index in practice]
    seen: set[int] = set()
    for index in _shuffled_with_repeats(len(conditions), plan.repeats, rng):
        trials.append(("repeat" if index in seen else "trial", conditions[index]))
        seen.add(index)
    return trials


def _in_blocks(plan: SessionSettings, trials: list[tuple[StepKind, str]], last_trial: int) -> Iterator[Step]:
    """Yield the trials as steps, numbered on from `last_trial`, with a break between blocks. Practice is block 0."""
    trial_s = sum(plan.duration_s(phase) for phase in plan.phases)
    for index, (kind, condition) in enumerate(trials):
        since_practice = index - plan.practice_trials
        if since_practice > 0 and since_practice % plan.block_size == 0:
            yield Step(kind="break", duration_s=plan.block_break_s)
        block = max(since_practice // plan.block_size + 1, 0)
        yield Step(kind=kind, duration_s=trial_s, condition=condition, block=block, trial=last_trial + index + 1)


def _shuffled_with_repeats(count: int, repeats: int, rng: np.random.Generator) -> list[int]:
    """Shuffle the conditions, and put some of them in again, each well away from its other trial."""
    order: list[int] = rng.permutation(count).tolist()
    gap = min(REPEAT_GAP, (count + 1) // 2)
    for condition in rng.choice(count, repeats, replace=False).tolist():
        other = order.index(condition)
        far = [slot for slot in range(len(order) + 1) if slot - other >= gap or other + 1 - slot >= gap]
        order.insert(rng.choice(far), condition)  # later insertions only widen the gap
    return order
