"""Finding a value among ratings that is no rating: a code for a missing answer, like 99, or a slip of the keys."""

import re

import numpy as np

from ..spectrum import Floats

_CODE = re.compile(r"-?(9+|9+[5-8]|66+|77+|88+)|-[178]")
_FEWEST_CATEGORIES = 4
_MOST_CATEGORIES = 11
"""Of a scale whose answers are whole steps."""
_LEAST_GAP_OF_A_CODE = 4
"""In such a scale's steps."""
_FAR_FOR_A_CODE = 3
_FAR_BEYOND = 10
"""Both in spans of the other ratings, on any other scale. Magnitude estimates have long tails."""
_FEWEST_RATINGS = 8


def stray_value(ratings: Floats) -> float | None:
    """Find a value that lies well apart from all the others. None if there is none."""
    values = np.unique(ratings)
    if len(ratings) < _FEWEST_RATINGS or len(values) < 3:
        return None
    inner = _without_codes_at_ends(values)
    for stray in (values[-1], values[0]):
        others = inner[inner != stray]
        is_rare = 2 * (ratings == stray).sum() < len(ratings)
        if len(others) >= 2 and (is_rare or _is_code(stray)) and _is_apart(stray, others):
            return float(stray)
    return None


def _without_codes_at_ends(values: Floats) -> Floats:
    """Drop the likely codes from both ends of rising values, so that several codes cannot hide each other."""
    first, last = 0, len(values) - 1
    while first < last and _is_code(values[first]) and values[first + 1] != 0:  # -1 next to 0 is on the scale
        first += 1
    while first < last and _is_code(values[last]):
        last -= 1
    return values[first : last + 1]


def _is_code(value: float) -> bool:
    return bool(_CODE.fullmatch(f"{value:g}"))


def _is_apart(value: float, others: Floats) -> bool:
    """Say whether a value lies too far from the others, which rise. One that looks like a code need be less far."""
    span = others[-1] - others[0]
    gap = max(value - others[-1], others[0] - value)
    has_categories = _FEWEST_CATEGORIES <= len(others) <= _MOST_CATEGORIES and np.all(np.diff(others) == 1)
    if not _is_code(value):
        return bool(gap > (2 if has_categories else _FAR_BEYOND) * span)
    if value < 0 <= others[0]:
        return bool(gap > span / 2 or (has_categories and others[0] > 0))
    if has_categories:
        return bool(gap >= _LEAST_GAP_OF_A_CODE)
    return bool(gap > _FAR_FOR_A_CODE * span)
