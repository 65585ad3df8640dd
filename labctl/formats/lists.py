"""The lists of numbers in exchange formats."""

import math

import numpy as np

from ..errors import InputError
from ..spectrum import LARGEST_NUMBER, Floats


def numbers_in(cells: list[str], what: str) -> Floats:
    """Convert a list of one or more numbers. `what` names the list in a refusal."""
    if not cells:
        raise InputError(f"{what} is missing. Export it again.")
    return np.array([_number(cell, what) for cell in cells])


def _number(cell: str, what: str) -> float:
    """Convert one number. Some programs write decimal commas where Windows has them."""
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        value = math.nan
    if abs(value) < LARGEST_NUMBER:
        return value
    if not cell:
        raise InputError(f"{what} is missing. Export it again.")
    fault = "too large to be a reading" if math.isfinite(value) else "not a number"
    raise InputError(f"{what} holds {cell[:30]!r}, which is {fault}. Export it again.")
