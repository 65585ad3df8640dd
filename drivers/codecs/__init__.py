"""Values to bytes and back, with no I/O.

A decoder is given all that has come since its request. It returns None while more must come.
"""

import numpy as np

from labctl.spectrum import Floats, are_readings


class BadReplyError(Exception):
    """The line's fault, the instrument's or a profile's, and worth another try."""


class RefusedError(Exception):
    """Another try would not help."""


class TooDark(Exception):
    """The meter's own verdict."""


class Overload(Exception):
    """The meter's own verdict."""


def numbers(cells: list[bytes], count: int) -> Floats:
    try:
        values = np.array([float(cell) for cell in cells if b"_" not in cell])
    except ValueError:
        raise BadReplyError("the spectrum holds something other than numbers") from None
    if len(cells) != count or np.isfinite(values).sum() != count:
        raise BadReplyError(f"the spectrum has {np.isfinite(values).sum()} numbers in place of {count}")
    return readings(values)


def readings(values: Floats) -> Floats:
    if not are_readings(values):
        raise BadReplyError("the spectrum holds something other than readings")
    return values


def on_wavelengths(cells: list[bytes], wavelength_nm: Floats) -> Floats:
    """From cells that are a wavelength and its value by turns."""
    pairs = numbers(cells, 2 * len(wavelength_nm)).reshape(-1, 2)
    if np.abs(pairs[:, 0] - wavelength_nm).max() > 0.01:
        raise BadReplyError("the spectrum's wavelengths are not the expected ones")
    return pairs[:, 1]
