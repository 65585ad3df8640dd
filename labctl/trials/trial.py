"""One trial as a procedure asks for it, and what came of it."""

from dataclasses import dataclass, field
from typing import Literal, TypeVar

T = TypeVar("T")
TrialKind = Literal["practice", "trial", "repeat", "catch"]
EACH_OTHER = "each_other"
PLANCKIAN = "planckian"
"""In place of a name: the Planckian reference of the trial's condition."""
STANDARD = "standard"
"""In place of a name: the condition itself, unchanged."""


def in_order(condition: T, against: T | None, swapped: bool) -> list[T]:
    """List what a trial shows, from left to right or from first to last."""
    if not against:
        return [condition]
    if swapped:
        return [against, condition]
    return [condition, against]


@dataclass(frozen=True)
class Trial:
    """A condition to show, alone or against another. Every question of the study is asked about it."""

    condition: str
    against: str | None = None
    """The other condition. If None, it is what [trial] in study.toml says."""
    swapped: bool | None = None
    """Whether `condition` is on the right, or second. If None, labctl balances that."""
    kind: TrialKind = "trial"
    break_before_s: float = 0
    label: str = ""
    """A word of the procedure's own, such as "rising", which is stored and exported with the answers."""
    start: tuple[int, ...] = ()
    """In an adjustment, the first light's position on each axis."""


@dataclass(frozen=True)
class Outcome:
    """A trial, with those of its answers that stand."""

    condition: str
    against: str
    """Empty if the condition was shown alone."""
    swapped: bool
    ratings: dict[str, float] = field(default_factory=dict)
    """By the scale's name."""
    chosen: str | None = None
    """In a choice, the light or sample that won."""
    label: str = ""
