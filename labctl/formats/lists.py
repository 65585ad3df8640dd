"""The lists of numbers in exchange formats."""

import math

import numpy as np

from ..errors import InputError
from ..spectrum import LARGEST_NUMBER, Floats


def numbers_in(cells: list[str], what: str) -> Floats:
    """Some programs write decimal commas where Windows has them."""
    values = np.empty(len(cells))
    for index, cell in enumerate(cells or [""]):
        try:
            value = float(cell.replace(",", "."))
        except ValueError:
            value = math.nan
        if not abs(value) < LARGEST_NUMBER:
            kind = "too large to be a reading" if math.isfinite(value) else "not a number"
            fault = f"holds {cell[:30]!r}, which is {kind}" if cell else "is missing"
            raise InputError(f"{what} {fault}. Export it again.")
        values[index] = value
    return values
