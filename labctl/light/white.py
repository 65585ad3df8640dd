"""A light's illuminance and white point."""

from functools import cache

import numpy as np

from ..spectrum import Floats
from . import tables
from .tables import ObserverDeg

_MIREDS = np.arange(5.0, 1100.0, 2.0)
_XYZ_TO_UV_TERMS: Floats = np.array([[4.0, 0, 1], [0, 6, 15], [0, 0, 3]])
_UV_TO_PRIME: Floats = np.array([1.0, 1.5])


def lux(spectra: Floats) -> Floats:
    return tables.LUMENS_PER_WATT * (spectra @ tables.matching_functions(2)[:, 1])


def uv_terms(observer_deg: ObserverDeg) -> Floats:
    """Wavelength by the numerators of CIE 1960 u and v, and their denominator."""
    return tables.matching_functions(observer_deg) @ _XYZ_TO_UV_TERMS


def uv(spectra: Floats, observer_deg: ObserverDeg = 2) -> Floats:
    terms = spectra @ uv_terms(observer_deg)
    return terms[..., :2] / terms[..., 2:]


def uv_prime(spectra: Floats, observer_deg: ObserverDeg) -> Floats:
    return uv(spectra, observer_deg) * _UV_TO_PRIME


@cache
def _locus(observer_deg: ObserverDeg) -> tuple[Floats, Floats, Floats]:
    """Points of the Planckian locus, its unit tangents towards red, and each point's place along its own."""
    points, before, after = (tables.planckian_uv(1e6 / (_MIREDS + by), observer_deg) for by in (0, -0.01, 0.01))
    tangents = (after - before) / np.linalg.norm(after - before, axis=1, keepdims=True)
    return points, tangents, (points * tangents).sum(axis=1)


def cct_duv(spectra: Floats, observer_deg: ObserverDeg = 2) -> tuple[Floats, Floats]:
    """The nearest point of the Planckian locus, between isotherms 2 mired apart, and the distance to it."""
    points, tangents, offsets = _locus(observer_deg)
    chromaticity = uv(spectra, observer_deg)
    beyond = chromaticity @ tangents.T - offsets
    before = np.clip((beyond > 0).sum(axis=1) - 1, 0, len(points) - 2)
    rows = np.arange(len(before))
    share = np.clip(beyond[rows, before] / (beyond[rows, before] - beyond[rows, before + 1]), 0, 1)
    away = chromaticity - points[before] - share[:, None] * (points[before + 1] - points[before])
    mireds = _MIREDS[before] + share * (_MIREDS[1] - _MIREDS[0])
    return 1e6 / mireds, np.copysign(np.hypot(*away.T), away[:, 1])
