"""What observers are asked: a rating, a choice between two, or an adjustment. Each question checks its own answers."""

import json
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ..settings import Name, Settings

ONE_SCALE = "rating"
"""What tables and results call a study's one [scale]."""
CHOICE = "choice"
ADJUST = "adjust"
ACCEPTED = 0.0
"""What stands in place of a rating, once an adjustment is accepted."""
MOST_STEPS_AT_ONCE = 1000
DIRECTIONS = {
    "lux": ["dimmer", "brighter"],
    "cct_k": ["warmer", "cooler"],
    "duv": ["pinker", "greener"],
    "u_prime": ["greener", "redder"],
    "v_prime": ["bluer", "yellower"],
    "x": ["cooler", "redder"],
    "y": ["more purple", "greener"],
    "rg": ["duller", "more vivid"],
}
"""By axis, the usual words for a step down and for a step up."""
_SIDES = {
    "left": re.compile(r"\bleft\b|左", re.IGNORECASE),
    "right": re.compile(r"\bright\b|右", re.IGNORECASE),
    "first": re.compile(r"\bfirst\b|第一", re.IGNORECASE),
    "second": re.compile(r"\bsecond\b|第二", re.IGNORECASE),
    "A": re.compile(r"\bA\b"),
    "B": re.compile(r"\bB\b"),
}
SIDE_BY_SIDE = ("left", "right")
IN_SEQUENCE = ("first", "second")
_PAIRS_OF_SIDES = (SIDE_BY_SIDE, IN_SEQUENCE, ("A", "B"))
_NOT_TWO_STIMULI = ({"yes", "no"}, {"same", "different"}, {"是", "否"})
_DECIMALS = 9  # so that three steps of 0.1 are 0.3
_STEP_TOLERANCE = 1e-6
_GREY_SCALE = {"low": 1, "high": 5, "step": 0.5, "low_label": "large difference", "high_label": "no difference"}


class Scale(Settings):
    """A question, and the ratings that may be given in answer."""

    question: str = Field("How alike are the two paintings' colours?", max_length=100)
    low: float = 0
    high: float = 10
    step: float = Field(0, ge=0)
    """0 for a continuous scale."""
    low_label: Name = "very different"
    high_label: Name = "identical"
    name: str = Field("", max_length=201, description="In tables and results; the two ends' labels if absent")
    labels: list[Name] = Field([], max_length=11, description="One for each category, from low to high")
    sided: bool | None = Field(None, description="Whether the ends stand for the two sides; as their labels say")
    visual_difference: Literal["rating", "grey_scale"] | list[Annotated[float, Field(ge=0)]] | None = Field(
        None, description="The colour difference that a rating stands for: itself, ISO 105-A02's, or these from low"
    )

    @property
    def frozen(self) -> dict[str, object]:
        """What cannot change once observers have rated. What the ratings stand for is a matter for the analysis."""
        return self.model_dump(exclude={"sided", "visual_difference"})

    @property
    def names_sides(self) -> bool:
        """Whether the ends stand for left and right, for first and second, or for A and B."""
        if self.sided is not None:
            return self.sided
        return bool(sides_named(self.low_label, self.high_label))

    def nearest(self, rating: float) -> float:
        """Round a rating to the nearest of the scale's steps."""
        if self.step:
            rating = self.low + self.step * round((rating - self.low) / self.step)
        return round(rating, _DECIMALS)

    def refusal(self, rating: float) -> str:
        """Say why the scale has no such rating. The text is empty if it has."""
        if not self.low <= rating <= self.high:
            return f"{rating:g} is outside the scale of {self.low:g} to {self.high:g}"
        if abs(self.nearest(rating) - rating) > _STEP_TOLERANCE:
            return f"{rating:g} is between the scale's steps of {self.step:g}"
        return ""

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, table: Any) -> Any:
        """Take the keys that are left out from the categories or the grey scale, and the name from the two ends."""
        if not isinstance(table, dict):
            return table
        if table.get("visual_difference") == "grey_scale":
            table = _GREY_SCALE | table
        table = _implied_by_labels(table) | table
        ends = [table.get(key, cls.model_fields[key].default) for key in ("low_label", "high_label")]
        return {"name": "{}-{}".format(*ends)} | table

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low should be below high.")
        if 0 < self.step < _STEP_TOLERANCE or self.refusal(self.high):
            raise ValueError("whole steps from low do not reach high. Change step, or make it 0 for any rating.")
        if not (self.name.strip() and (self.name + self.question).isprintable()):
            raise ValueError("name and question should each be one line of text.")
        return self

    @model_validator(mode="after")
    def _check_categories(self) -> Self:
        if self.labels and abs(self.low + self.step * (len(self.labels) - 1) - self.high) > _STEP_TOLERANCE:
            raise ValueError(
                f"labels has {len(self.labels)} categories, which low, high and step do not give. "
                "Give a label for each step, or leave out high and step."
            )
        return self


def _implied_by_labels(table: dict[str, Any]) -> dict[str, Any]:
    """Count labelled categories from 1, or from `low`. A wrong type is left for its own key to refuse."""
    labels = table.get("labels")
    low = table.get("low", 1)
    step = table.get("step", 1)
    if not (labels and isinstance(labels, list) and isinstance(low, int | float) and isinstance(step, int | float)):
        return {}
    high = round(low + step * (len(labels) - 1), _DECIMALS)
    return {"low": low, "high": high, "step": step, "low_label": labels[0], "high_label": labels[-1]}


def sides_named(one_label: str, other_label: str) -> tuple[str, ...]:
    """Find the two sides that two labels name, in the labels' order. It is empty unless they name a pair of sides."""
    for first, second in _PAIRS_OF_SIDES:
        for sides in ((first, second), (second, first)):
            if _names_only(one_label, *sides) and _names_only(other_label, *sides[::-1]):
                return sides
    return ()


def _names_only(label: str, side: str, opposite: str) -> bool:
    return bool(_SIDES[side].search(label)) and not _SIDES[opposite].search(label)


def means_first_at_low_end(low_label: str, high_label: str) -> bool | None:
    """Say whether a scale's low end stands for the left or the first stimulus. None if its labels do not tell."""
    sides = sides_named(low_label, high_label)
    return sides in _PAIRS_OF_SIDES if sides else None


class Differential(Scale):
    """One of [[scales]]: a scale from one word to its opposite."""

    question: str = Field("", max_length=100)
    low: float = 1
    high: float = 5
    step: float = Field(1, ge=0)
    low_label: Name
    high_label: Name


class Choice(Settings):
    """[choice] in study.toml. Its answer is 1 for the left or the first, and 2 for the right or the second."""

    question: Name = "Which do you prefer?"
    labels: list[Name] = Field(["left", "right"], min_length=2, max_length=2)

    @property
    def name(self) -> str:
        return CHOICE

    def refusal(self, answer: float) -> str:
        """Say why that is neither of the two answers. The text is empty if it is one."""
        if answer in (1, 2):
            return ""
        return f"{answer:g} is neither 1 ({self.labels[0]}) nor 2 ({self.labels[1]})"

    @model_validator(mode="after")
    def _labels_stand_for_the_two_stimuli(self) -> Self:
        if means_first_at_low_end(*self.labels) is False:
            raise ValueError("labels are the wrong way round. Give first the word for the left, or the first, light.")
        if {label.casefold() for label in self.labels} in _NOT_TWO_STIMULI:
            raise ValueError(
                "labels must name the two lights or samples, since the answer is stored as the one that won. "
                f"For this question, use [[scales]] with labels = {json.dumps(self.labels, ensure_ascii=False)}."
            )
        return self


class Adjustment(Settings):
    """[adjustment] in study.toml. Its answer is a number of steps on each axis, where all zeros accepts the light."""

    question: Name
    directions: dict[str, Annotated[list[Name], Field(min_length=2, max_length=2)]]
    """By axis, the words for a step down and for a step up."""

    @property
    def name(self) -> str:
        return ADJUST

    def refusal(self, steps: Sequence[int]) -> str:
        """Say why the light cannot be moved so. The text is empty if it can."""
        if len(steps) != len(self.directions):
            return f"an adjustment takes a whole number of steps for {' and one for '.join(self.directions)}"
        if max(map(abs, steps)) > MOST_STEPS_AT_ONCE:
            return f"that is over {MOST_STEPS_AT_ONCE} steps at once"
        return ""


Question = Scale | Choice | Adjustment
