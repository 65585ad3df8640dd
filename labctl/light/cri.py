"""The colour rendering index of CIE 13.3, for batches of spectra."""

from functools import cache

import numpy as np

from ..spectrum import GRID_NM, Floats
from . import tables, tm30, white

_DAYLIGHT_FROM_K = 5000


@cache
def _weights() -> Floats:
    """Wavelength by (term of uv, surface), with a perfect white as the last surface."""
    surfaces = np.vstack([tables.cri_samples(), np.ones(GRID_NM.size)])
    return np.asarray(white.uv_terms(2)[:, :, None] * surfaces.T[:, None, :]).reshape(GRID_NM.size, -1)


def special_indices(spectra: Floats, cct_k: Floats) -> Floats:
    """Spectrum by R1 to R9. Ra is the mean of the first eight."""
    references = tm30.planckian(cct_k)
    if (is_cool := cct_k >= _DAYLIGHT_FROM_K).any():
        references[is_cool] = tm30.daylight(cct_k[is_cool])
    # Each of these is (test, reference) by spectrum by surface.
    u, v, total = (np.array([spectra, references]) @ _weights()).reshape(2, len(spectra), 3, -1).transpose(2, 0, 1, 3)
    lightness = 25 * np.cbrt(100 * v / v[..., -1:]) - 17
    u, v = u / total, v / total
    # The von Kries shift to the reference's white, which leaves the reference's own colours as they are.
    c, d = (each * each[1, :, -1:] / each[..., -1:] for each in ((4 - u - 10 * v) / v, (0.404 - 1.481 * u) / v + 1.708))
    shifted = np.array([10.872 + 0.404 * c - 4 * d, 5.52 + 0 * c]) / (16.518 + 1.481 * c - d)
    colours = np.concatenate([13 * lightness * (shifted - shifted[..., -1:]), lightness[None]])
    return np.asarray(100 - 4.6 * np.sqrt(np.square(colours[:, 0] - colours[:, 1]).sum(axis=0))[:, :-1])
