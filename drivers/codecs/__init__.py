"""Values to bytes and back, with no I/O.

A decoder is given all that has come since its request. It returns None while more must come.
"""

import numpy as np

from labctl.spectrum import Floats, are_readings

_WAVELENGTH_TOLERANCE_NM = 0.01


class BadReplyError(Exception):
    """A fault of the line, the instrument or a profile, which is worth another try."""


class RefusedError(Exception):
    """The instrument refuses, or is of the wrong kind. If every attempt says so, it is not treated as a lost line."""


class TooDark(Exception):
    """The meter's own report that the light is below its range."""


class Overload(Exception):
    """The meter's own report that the light is above its range."""


def parse_numbers(cells: list[bytes], count: int) -> Floats:
    """Parse exactly `count` finite numbers, one from each cell."""
    try:
        values = np.array([float(cell) for cell in cells if b"_" not in cell])  # float() would read 1_0 as 10
    except ValueError:
        raise BadReplyError("the spectrum holds something other than numbers") from None
    finite_count = np.isfinite(values).sum()
    if len(cells) != count or finite_count != count:
        raise BadReplyError(f"the spectrum has {finite_count} numbers in place of {count}")
    check_readings(values)
    return values


def check_readings(values: Floats) -> None:
    if not are_readings(values):
        raise BadReplyError("the spectrum holds something other than readings")


def parse_pairs(cells: list[bytes], wavelength_nm: Floats) -> Floats:
    """Parse cells that are a wavelength and its value by turns, check the wavelengths, and return the values."""
    pairs = parse_numbers(cells, 2 * len(wavelength_nm)).reshape(-1, 2)
    if np.abs(pairs[:, 0] - wavelength_nm).max() > _WAVELENGTH_TOLERANCE_NM:
        raise BadReplyError("the spectrum's wavelengths are not the expected ones")
    return pairs[:, 1]
