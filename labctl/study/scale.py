"""A rating scale."""

import re
from typing import Self

from pydantic import Field, model_validator

from ..settings import Name, Settings

_SIDES = (re.compile(r"\bleft\b|左", re.IGNORECASE), re.compile(r"\bright\b|右", re.IGNORECASE))


class Scale(Settings):
    question: Name = "How alike are the two paintings' colours?"
    low: float = 0
    high: float = 10
    step: float = Field(0, ge=0)
    """0 for a continuous scale."""
    low_label: Name = "very different"
    high_label: Name = "identical"

    @property
    def names_sides(self) -> bool:
        """Whether one end's label says left, and the other's right."""
        named = [[bool(side.search(label)) for side in _SIDES] for label in (self.low_label, self.high_label)]
        return sorted(named) == [[False, True], [True, False]]

    def nearest(self, rating: float) -> float:
        return round(self.low + self.step * round((rating - self.low) / self.step) if self.step else rating, 9)

    def refusal(self, rating: float) -> str:
        """Why the scale has no such rating; empty if it has."""
        if not self.low <= rating <= self.high:
            return f"{rating:g} is outside the scale of {self.low:g} to {self.high:g}"
        return f"{rating:g} is between the scale's steps of {self.step:g}" * (abs(self.nearest(rating) - rating) > 1e-6)

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low should be below high.")
        if self.refusal(self.high):
            raise ValueError("whole steps from low do not reach high. Change step, or make it 0 for any rating.")
        return self
