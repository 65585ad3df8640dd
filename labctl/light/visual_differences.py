"""How a rating of a pair of colours stands for the size of their visual difference."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..spectrum import Floats

ScaleEnd = Literal["low", "high"]
GRADE_ENDS = (1.0, 5.0)
_ISO_105_A02_DE76 = (13.6, 9.6, 6.8, 4.8, 3.4, 2.5, 1.7, 0.8, 0.0)
"""The CIELAB differences of the grey scale for change in colour, at grades 1, 1-2, 2, ... 4-5 and 5."""
_ALIKE = re.compile(r"identical|\bsame|\bsimilar|\balike|\bno\b.*(difference|change)|相同|无色差", re.IGNORECASE)
_UNLIKE = re.compile(r"differen|dissimilar|unlike|不同|色差", re.IGNORECASE)


class DifferenceSteps(NamedTuple):
    """Rising ratings, and the visual difference at each. Between two of them the difference is interpolated."""

    ratings: Floats
    differences: Floats

    @classmethod
    def of(cls, visual_difference: str | Sequence[float], low: float, high: float) -> Self:
        """Make the steps of a scale that is marked "rating" or "grey_scale", or that lists its own differences."""
        if visual_difference == "rating":
            return cls.of([low, high], low, high)
        if visual_difference == "grey_scale":
            return cls.of(_ISO_105_A02_DE76, *GRADE_ENDS)
        differences = np.array(visual_difference, dtype=float)
        return cls(np.linspace(low, high, len(differences)), differences)

    def difference_at(self, ratings: ArrayLike) -> Floats:
        """Convert ratings on the scale to visual differences."""
        return np.asarray(np.interp(np.asarray(ratings, float), self.ratings, self.differences))

    def rating_at(self, difference: float) -> float:
        """Find the rating that stands for a visual difference, or the scale's end if none does."""
        order = np.argsort(self.differences)
        return float(np.interp(difference, self.differences[order], self.ratings[order]))


def difference_problem(visual_difference: str | Sequence[float], low: float, high: float) -> str:
    """Say why a scale from `low` to `high` cannot be of such visual differences. The text is empty if it can."""
    if visual_difference == "rating":
        return "" if low >= 0 else f"a visual difference cannot be {low:g}. Give ratings of 0 or more."
    if visual_difference == "grey_scale":
        if GRADE_ENDS[0] <= low and high <= GRADE_ENDS[1]:
            return ""
        return f"ISO 105-A02's grades run from 1 to 5, and not {low:g} to {high:g}. List your own steps' differences."
    if isinstance(visual_difference, str):
        return f"the visual difference is grey_scale, rating, or a list of numbers, and not {visual_difference!r}."
    differences = np.array(visual_difference, dtype=float)
    is_possible = np.isfinite(differences) & (differences >= 0)
    if is_possible.all() and set(np.sign(np.diff(differences))) in ({1}, {-1}):
        return ""
    return "list two or more visual differences, none below 0, that only rise or only fall from low to high."


def speaks_of_difference(label: str) -> bool:
    """Say whether a scale's name or label has a word such as identical or different."""
    return _unlikeness(label) != 0


def end_of_no_difference(low_label: str, high_label: str) -> ScaleEnd | None:
    """Find the end of a scale at which two colours look the same, if its labels say so."""
    low = _unlikeness(low_label)
    high = _unlikeness(high_label)
    if low == high:
        return None
    return "low" if low < high else "high"


def _unlikeness(label: str) -> int:
    if _ALIKE.search(label):
        return -1
    return 1 if _UNLIKE.search(label) else 0
