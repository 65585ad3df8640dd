"""The rating scale that observers answer on."""

import re
from typing import Self

from pydantic import Field, model_validator

from ..messages.status_text import name_of_scale
from ..settings import Name, Settings

_LEFT = re.compile(r"\bleft\b|左", re.IGNORECASE)
_RIGHT = re.compile(r"\bright\b|右", re.IGNORECASE)
_DECIMALS = 9  # so that three steps of 0.1 are 0.3
_STEP_TOLERANCE = 1e-6


class Scale(Settings):
    """A question, and the ratings that may be given in answer."""

    question: Name = "How alike are the two paintings' colours?"
    low: float = 0
    high: float = 10
    step: float = Field(0, ge=0)
    """0 for a continuous scale."""
    low_label: Name = "very different"
    high_label: Name = "identical"

    @property
    def name(self) -> str:
        return name_of_scale(self.low_label, self.high_label)

    @property
    def names_sides(self) -> bool:
        """Whether one end's label says left, and the other's right."""
        return {_side_named(self.low_label), _side_named(self.high_label)} == {"left", "right"}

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

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low should be below high.")
        if self.refusal(self.high):
            raise ValueError("whole steps from low do not reach high. Change step, or make it 0 for any rating.")
        return self


def _side_named(label: str) -> str | None:
    """Find the one side that a label names. Return None if it names neither, or both."""
    says_left = bool(_LEFT.search(label))
    says_right = bool(_RIGHT.search(label))
    if says_left == says_right:
        return None
    return "left" if says_left else "right"
