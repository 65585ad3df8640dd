"""The colour rendering index of CIE 13.3, for batches of spectra."""

from functools import cache

import numpy as np

from ..spectrum import GRID_NM, Floats
from . import tables, tm30, white

_DAYLIGHT_FROM_K = 5000


@cache
def _weights() -> Floats:
    """Build the matrix of wavelength by (term of uv, surface), with a perfect white as the last surface."""
    surfaces = np.vstack([tables.cri_samples(), np.ones(GRID_NM.size)])
    return np.asarray(white.uv_terms(2)[:, :, None] * surfaces.T[:, None, :]).reshape(GRID_NM.size, -1)


def special_indices(spectra: Floats, cct_k: Floats) -> Floats:
    """Compute R1 to R9, a row for each spectrum. Ra is the mean of the first eight."""
    references = tm30.planckian(cct_k)
    is_cool = cct_k >= _DAYLIGHT_FROM_K
    if is_cool.any():
        references[is_cool] = tm30.daylight(cct_k[is_cool])
    terms = (np.array([spectra, references]) @ _weights()).reshape(2, len(spectra), 3, -1)
    # From here on, each quantity is (test, reference) by spectrum by surface.
    u_term, v_term, denominator = terms.transpose(2, 0, 1, 3)
    lightness = 25 * np.cbrt(100 * v_term / v_term[..., -1:]) - 17
    adapted_uv = _adapt_to_reference(u_term / denominator, v_term / denominator)
    uvw = np.concatenate([13 * lightness * (adapted_uv - adapted_uv[..., -1:]), lightness[None]])
    differences = np.sqrt(np.square(uvw[:, 0] - uvw[:, 1]).sum(axis=0))
    return np.asarray(100 - 4.6 * differences[:, :-1])


def _adapt_to_reference(u: Floats, v: Floats) -> Floats:
    """Apply the von Kries shift to the reference's white, which leaves the reference's own colours as they are."""
    c = (4 - u - 10 * v) / v
    d = (0.404 - 1.481 * u) / v + 1.708
    c = c * c[1, :, -1:] / c[..., -1:]
    d = d * d[1, :, -1:] / d[..., -1:]
    numerators = np.array([10.872 + 0.404 * c - 4 * d, np.full_like(c, 5.52)])
    return np.asarray(numerators / (16.518 + 1.481 * c - d))
