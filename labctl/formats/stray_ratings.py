"""Finding a value among ratings that is no rating: a code for a missing answer, like 99, or a slip of the keys."""

import re

import numpy as np

from ..spectrum import Floats

_CODE = re.compile(r"-?(9+|9+[5-8]|77+|88+)|-1")
_MOST_STEPS = 11
"""Of a scale with categories."""
_FEWEST_RATINGS = 8
_FAR_BEYOND = 10
"""Spans of the other ratings. Magnitude estimates have long tails, so only that much marks a value that is no code."""


def stray_value(ratings: Floats) -> float | None:
    """Find a value that lies well apart from all the others. None if there is none."""
    values, counts = np.unique(ratings, return_counts=True)
    if len(ratings) < _FEWEST_RATINGS or len(values) < 3:
        return None
    is_kept = np.ones(len(values), bool)
    is_code = np.array([bool(_CODE.fullmatch(f"{value:g}")) for value in values[[0, 1, -2, -1]]])
    is_kept[np.array([0, 1, -2, -1])[is_code]] = False  # two codes must not hide each other
    for end in (-1, 0):
        is_other = is_kept.copy()
        is_other[end] = False
        if is_other.sum() >= 2 and counts[is_other].sum() > counts[end] and _is_apart(values[end], values[is_other]):
            return float(values[end])
    return None


def _is_apart(value: float, others: Floats) -> bool:
    span = others[-1] - others[0]
    gap = max(value - others[-1], others[0] - value)
    has_categories = len(others) <= _MOST_STEPS and np.all(np.diff(others) == 1)
    if _CODE.fullmatch(f"{value:g}"):
        is_wrong_sign = value < 0 < others[0] and has_categories and len(others) > 3
        return bool(gap > max(span, 2) or is_wrong_sign)
    if has_categories and len(others) > 3:
        return bool(gap > 2 * span)
    return bool(gap > _FAR_BEYOND * span)
