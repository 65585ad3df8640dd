"""Finding a value among ratings that is no rating: a code for a missing answer, like 99, or a slip of the keys."""

import re

import numpy as np

from ..spectrum import Floats

_CODE = re.compile(r"-?(9+|9+[5-8]|77+|88+)|-1")
_FEWEST_STEPS, _MOST_STEPS = 4, 11
"""Of a scale with categories."""
_FEWEST_RATINGS = 8
_FAR_FOR_A_CODE, _FAR_BEYOND = 3, 10
"""In spans of the other ratings, on any other scale. Magnitude estimates have long tails."""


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
    has_categories = _FEWEST_STEPS <= len(others) <= _MOST_STEPS and np.all(np.diff(others) == 1)
    is_code = bool(_CODE.fullmatch(f"{value:g}"))
    if is_code and value < 0 <= others[0]:
        return bool(gap > span / 2 or (has_categories and others[0] > 0))
    if has_categories:
        return bool(gap > (span if is_code else 2 * span))
    return bool(gap > (_FAR_FOR_A_CODE if is_code else _FAR_BEYOND) * span)
