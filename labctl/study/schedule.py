"""A session as data: every step in order, fixed by the seed before any light changes."""

import hashlib
from collections.abc import Sequence
from typing import Literal

import numpy as np

from ..settings import Settings
from .config import Procedure, Study

REPEAT_GAP = 6
"""The fewest trials from a condition to its hidden repeat, where there are conditions enough."""

StepKind = Literal["adaptation", "exhibit", "preview", "practice", "trial", "repeat", "break"]
SCORED: tuple[StepKind, ...] = ("trial", "repeat")


class Step(Settings):
    kind: StepKind
    duration_s: float
    exhibit: str = ""
    condition: str = ""
    """Empty where the adaptation light shows."""
    block: int = 0
    trial: int = 0
    """Counts the run's rated steps from 1, practice included."""
    again_of: int = 0
    """The trial that this one was queued again for."""


def seeded(seed: int, *labels: str) -> np.random.Generator:
    """A generator of its own for each seed and label, the same on every machine."""
    digest = hashlib.sha256("\0".join(labels).casefold().encode()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest)])


def latin_row(size: int, place: int) -> list[int]:
    """Williams' design: over `size` places, or twice that if odd, each item follows each other equally."""
    row = [(place + ((step + 1) // 2 if step % 2 else -(step // 2))) % size for step in range(size)]
    return row[::-1] if size % 2 and place // size % 2 else row


def schedule(study: Study, conditions: Sequence[str], observer: str, place: int) -> tuple[Step, ...]:
    """`place` is the observer's row of the Latin square of exhibits."""
    plan, rng = study.session, seeded(study.session.seed, "schedule", observer)
    trial_s = plan.rest_s + plan.view_s + plan.rate_s
    steps = [Step(kind="adaptation", duration_s=plan.adaptation_s)]
    trial = 0
    for position, index in enumerate(latin_row(len(study.exhibits), place)):
        exhibit = study.exhibits[index].name
        steps.append(Step(kind="exhibit", duration_s=plan.exhibit_break_s if position else 0, exhibit=exhibit))
        for shown in rng.permutation(len(conditions)) if plan.preview_s else ():
            steps.append(Step(kind="preview", duration_s=plan.preview_s, exhibit=exhibit, condition=conditions[shown]))
        practice = np.resize(rng.permutation(len(conditions)), plan.practice_trials)
        scored = _with_repeats(len(conditions), plan, rng)
        for order, shown in enumerate([*practice, *scored], start=-len(practice)):
            if order > 0 and order % plan.block_size == 0:
                steps.append(Step(kind="break", duration_s=plan.block_break_s, exhibit=exhibit))
            trial += 1
            steps.append(
                Step(
                    kind="practice" if order < 0 else "repeat" if shown in scored[:order] else "trial",
                    duration_s=trial_s,
                    exhibit=exhibit,
                    condition=conditions[shown],
                    block=max(order // plan.block_size + 1, 0),
                    trial=trial,
                )
            )
    return tuple(steps)


def _with_repeats(count: int, plan: Procedure, rng: np.random.Generator) -> list[int]:
    order: list[int] = rng.permutation(count).tolist()
    gap = min(REPEAT_GAP, (count + 1) // 2)
    for condition in rng.choice(count, plan.repeats, replace=False).tolist():
        twin = order.index(condition)
        far = [slot for slot in range(len(order) + 1) if slot - twin >= gap or twin + 1 - slot >= gap]
        order.insert(rng.choice(far), condition)  # later insertions only widen the gap
    return order
