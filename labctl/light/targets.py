"""What a light should be, and how far from that a spectrum is."""

import numpy as np
from pydantic import Field

from ..settings import Settings
from ..spectrum import Floats
from . import tm30, white
from .tables import ObserverDeg

HELD = ("cct_k", "duv", "lux", "rf", "rg")
"""The order of the columns below."""


class Tolerance(Settings):
    cct_k: float = Field(10, gt=0)
    duv: float = Field(0.0005, gt=0)
    lux_percent: float = Field(1, gt=0)
    rf: float = Field(0.5, gt=0)
    rg: float = Field(0.5, gt=0)


class Target(Settings):
    """Without `rf` and `rg`, the white at the highest Rf that the lamp reaches."""

    cct_k: float
    duv: float
    lux: float
    rf: float | None = None
    rg: float | None = None
    observer_deg: ObserverDeg = 2
    """The standard observer for whom `cct_k` and `duv` are held."""

    def values(self, spectra: Floats) -> Floats:
        """Spectrum by HELD, with Rg's hue bins fixed at the nominal CCT."""
        cct_k, duv = white.cct_duv(spectra, self.observer_deg)
        standard_cct_k = cct_k if self.observer_deg == 2 else white.cct_duv(spectra)[0]
        rendition = tm30.rendition(spectra, standard_cct_k, bins_at_k=self.cct_k)
        return np.column_stack([cct_k, duv, white.lux(spectra), rendition.rf, rendition.rg])

    def widths(self, tolerance: Tolerance) -> Floats:
        lux = self.lux * tolerance.lux_percent / 100
        return np.array([tolerance.cct_k, tolerance.duv, lux, tolerance.rf, tolerance.rg])

    def misses(self, spectra: Floats, tolerance: Tolerance) -> Floats:
        """Spectrum by HELD: signed errors in tolerances, and 0 for what is not held."""
        aims = [getattr(self, name) for name in HELD]
        errors = (self.values(spectra) - np.array(aims, dtype=float)) / self.widths(tolerance)
        return np.where([aim is None for aim in aims], 0.0, errors)

    def tints(self, spectra: Floats, partner: Floats) -> Floats:
        """The u'v' step from the partner's white, for the standard observer that is not held."""
        other_deg: ObserverDeg = 10 if self.observer_deg == 2 else 2
        return white.uv_prime(spectra, other_deg) - white.uv_prime(partner, other_deg)


def departures(spectra: Floats, anchor: Floats) -> Floats:
    """Differences from the anchor, scaled so that their norm is the relative RMS difference."""
    return np.asarray((spectra - anchor) / np.linalg.norm(anchor))
