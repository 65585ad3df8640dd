"""A light's illuminance and white point."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from ..spectrum import Floats
from . import tables
from .tables import ObserverDeg

CCT_RANGE_K = (1000, 25000)
LARGEST_DUV = 0.05

_MIREDS = np.arange(5.0, 1100.0, 2.0)
_XYZ_TO_UV_TERMS: Floats = np.array([[4.0, 0, 1], [0, 6, 15], [0, 0, 3]])
UV_TO_PRIME: Floats = np.array([1.0, 1.5])


def lux(spectra: Floats) -> Floats:
    return tables.LUMENS_PER_WATT * (spectra @ tables.matching_functions(2)[:, 1])


@cache
def uv_terms(observer_deg: ObserverDeg) -> Floats:
    """Build the matrix of wavelength by the numerators of CIE 1960 u and v, and their denominator."""
    return tables.matching_functions(observer_deg) @ _XYZ_TO_UV_TERMS


def uv(spectra: Floats, observer_deg: ObserverDeg = 2) -> Floats:
    """Compute CIE 1960 u and v."""
    terms = spectra @ uv_terms(observer_deg)
    return terms[..., :2] / terms[..., 2:]


def uv_prime(spectra: Floats, observer_deg: ObserverDeg = 2) -> Floats:
    return uv(spectra, observer_deg) * UV_TO_PRIME


def xy(spectra: Floats) -> Floats:
    tristimulus = spectra @ tables.matching_functions(2)
    return np.asarray(tristimulus[..., :2] / tristimulus.sum(axis=-1, keepdims=True))


def uv_of_xy(x: float, y: float) -> Floats:
    terms = np.array([x, y, 1 - x - y]) @ _XYZ_TO_UV_TERMS
    return np.asarray(terms[:2] / terms[2])


@cache
def _locus(observer_deg: ObserverDeg) -> tuple[Floats, Floats, Floats]:
    """Tabulate the Planckian locus: its points, its unit tangents towards red, and each point's place along its own."""
    points = tables.planckian_uv(1e6 / _MIREDS, observer_deg)
    before = tables.planckian_uv(1e6 / (_MIREDS - 0.01), observer_deg)
    after = tables.planckian_uv(1e6 / (_MIREDS + 0.01), observer_deg)
    tangents = (after - before) / np.linalg.norm(after - before, axis=1, keepdims=True)
    return points, tangents, (points * tangents).sum(axis=1)


def uv_of_white(cct_k: float, duv: float, observer_deg: ObserverDeg) -> Floats:
    """Find the CIE 1960 uv that has this CCT and Duv."""
    points, tangents, _ = _locus(observer_deg)
    mireds = 1e6 / cct_k
    u, v = (np.interp(mireds, _MIREDS, column) for column in points.T)
    along_u, along_v = (np.interp(mireds, _MIREDS, column) for column in tangents.T)
    return np.array([u - duv * along_v, v + duv * along_u])


def cct_duv(spectra: Floats, observer_deg: ObserverDeg = 2) -> tuple[Floats, Floats]:
    return nearest_planckian(uv(spectra, observer_deg), observer_deg)


def nearest_planckian(chromaticity: Floats, observer_deg: ObserverDeg = 2) -> tuple[Floats, Floats]:
    """Find the CCT and Duv of each uv: the nearest point of the locus, between isotherms 2 mired apart."""
    points, tangents, offsets = _locus(observer_deg)
    past_isotherm = chromaticity @ tangents.T - offsets
    before = (past_isotherm[:, 1:-1] > 0).sum(axis=1)  # the last isotherm that each colour lies past
    rows = np.arange(len(before))
    past_before = past_isotherm[rows, before]
    past_next = past_isotherm[rows, before + 1]
    share = np.minimum(np.maximum(past_before / (past_before - past_next), 0), 1)
    away = chromaticity - points[before] - share[:, None] * (points[before + 1] - points[before])
    mireds = _MIREDS[before] + share * (_MIREDS[1] - _MIREDS[0])
    return 1e6 / mireds, np.copysign(np.hypot(*away.T), away[:, 1])


def is_white(cct_k: Floats, duv: Floats) -> NDArray[np.bool_]:
    """Tell which lights lie where the CIE defines a CCT."""
    return (np.abs(duv) <= LARGEST_DUV) & (cct_k >= CCT_RANGE_K[0]) & (cct_k <= CCT_RANGE_K[1])
