"""What a light should be, and how far from that a spectrum is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..settings import Settings
from ..spectrum import GRID_NM, Floats
from . import tm30, white
from .tables import ObserverDeg

HEADLINE = ("cct_k", "duv", "lux", "rf", "rg")
CHROMATICITY = ("cct_k", "duv", "u_prime", "v_prime")
SHIFT = "rcs_h"
"""With a hue bin's number, TM-30's name for its chroma shift."""

Aim = Literal["smoothness", "damage", "efficacy", "fidelity"]
Cct = Annotated[float, Field(ge=1500, le=20000)]
Duv = Annotated[float, Field(ge=-0.045, le=0.045)]
Lux = Annotated[float, Field(ge=0.001, le=1e6)]
Rf = Annotated[float, Field(ge=1, le=100)]
Rg = Annotated[float, Field(ge=10, le=160)]

AIMED_NM = GRID_NM[::5]
MOST_AIMED_COLOURS = 300
_AimedReflectance = Annotated[
    tuple[Annotated[float, Field(ge=-0.1, le=3)], ...], Field(min_length=AIMED_NM.size, max_length=AIMED_NM.size)
]


class Tolerance(Settings):
    cct_k: float = Field(10, gt=0)
    duv: float = Field(0.0005, gt=0)
    lux_percent: float = Field(1, gt=0)
    rf: float = Field(0.5, gt=0)
    rg: float = Field(0.5, gt=0)
    uv: float = Field(0.0005, gt=0, description="Each of u' and v'")
    chroma_shift: float = Field(0.005, gt=0)


class AimedColours(Settings):
    """An exhibit's colours as a target carries them, small enough for the journal and for a command."""

    reflectances: tuple[_AimedReflectance, ...] = Field(min_length=1, max_length=MOST_AIMED_COLOURS, repr=False)
    """Fractions, on 380-780 nm at 5 nm."""
    weights: tuple[Annotated[float, Field(gt=0, le=1e18)], ...] = Field(repr=False)

    @model_validator(mode="after")
    def _has_a_weight_for_each(self) -> Self:
        if len(self.weights) != len(self.reflectances):
            raise ValueError("give one weight for each reflectance.")
        return self


class Target(Settings):
    """A colour, as `cct_k` and `duv` or as `x` and `y`, at an illuminance. What is not given is left to the aim."""

    lux: Lux
    cct_k: Cct | None = None
    duv: Duv = 0
    x: float | None = Field(None, gt=0, lt=1)
    y: float | None = Field(None, gt=0, lt=1)
    rf: Rf | None = None
    rg: Rg | None = None
    chroma_shifts: dict[Annotated[int, Field(ge=1, le=tm30.HUE_BINS)], Annotated[float, Field(gt=-1, lt=1)]] = Field({})
    """By hue bin, as fractions."""
    aim: Aim = "smoothness"
    spectrum: tuple[float, ...] | None = Field(None, min_length=GRID_NM.size, max_length=GRID_NM.size, repr=False)
    """To be as like it as can be takes the place of the aim."""
    exhibit: AimedColours | None = Field(None, repr=False)
    """The aim of fidelity is then for these colours, in place of TM-30's samples."""
    observer_deg: ObserverDeg = 2
    """The standard observer for whom `cct_k` and `duv` are held."""

    @model_validator(mode="after")
    def _is_one_colour(self) -> Self:
        if (self.cct_k is None, self.y is None) != (self.x is not None, self.x is None) or (self.x and self.duv):
            raise ValueError("give the colour in one way: cct_k (with duv), x and y, or match.")
        if self.x and self.y and self.x + self.y > 1.0001:
            raise ValueError("x and y add up to over 1, which no light has. Correct them.")
        if (self.rf or self.rg or self.chroma_shifts or self.aim == "fidelity") and self.nominal_k is None:
            raise ValueError("this colour is not a white, so it has no TM-30 values. Leave them out.")
        if self.exhibit and (self.aim != "fidelity" or self.spectrum):
            raise ValueError("an exhibit goes with the aim of fidelity, and no match. Leave one out.")
        return self

    @property
    def uv(self) -> Floats:
        if self.cct_k is not None:
            return white.uv_of_white(self.cct_k, self.duv, self.observer_deg)
        assert self.x is not None
        assert self.y is not None
        return white.uv_of_xy(self.x, self.y)

    @property
    def nominal_k(self) -> float | None:
        """None for coloured light."""
        if self.cct_k is not None:
            return self.cct_k
        cct_k, duv = white.nearest_planckian(self.uv[None])
        return float(cct_k[0]) if white.is_white(cct_k, duv)[0] else None

    def within(self, tolerance: Tolerance) -> "Goal":
        if self.cct_k is not None:
            held = {"cct_k": (self.cct_k, tolerance.cct_k), "duv": (self.duv, tolerance.duv)}
        else:
            u, v = self.uv * white.UV_TO_PRIME
            held = {"u_prime": (u, tolerance.uv), "v_prime": (v, tolerance.uv)}
        held["lux"] = self.lux, self.lux * tolerance.lux_percent / 100
        held |= {name: (aim, getattr(tolerance, name)) for name in ("rf", "rg") if (aim := getattr(self, name))}
        held |= {f"{SHIFT}{hue}": (shift, tolerance.chroma_shift) for hue, shift in self.chroma_shifts.items()}
        centres, widths = np.array(list(held.values())).T
        return Goal(self, tuple(held), centres, widths, self.nominal_k)

    def tints(self, spectra: Floats, partner: Floats) -> Floats:
        """The u'v' step from the partner's white, for the standard observer that is not held."""
        other_deg: ObserverDeg = 10 if self.observer_deg == 2 else 2
        return white.uv_prime(spectra, other_deg) - white.uv_prime(partner, other_deg)


@dataclass(frozen=True)
class Goal:
    """A band for each quantity that a target holds."""

    target: Target
    names: tuple[str, ...]
    centres: Floats
    widths: Floats
    bins_at_k: float | None
    """Rg jumps when a sample changes hue bin, so searches fix the bins. None gives the standard's."""

    @property
    def holds_rendition(self) -> bool:
        """The first three quantities are the colour and the illuminance."""
        return len(self.names) > 3

    def values(self, spectra: Floats, names: Sequence[str] | None = None) -> Floats:
        """Spectrum by quantity."""
        names, observer_deg = names or self.names, self.target.observer_deg
        uv = white.uv(spectra)
        found = {"lux": white.lux(spectra), "u_prime": uv[:, 0], "v_prime": uv[:, 1] * white.UV_TO_PRIME[1]}
        if not found.keys() >= set(names):
            standard = white.nearest_planckian(uv)
            found["cct_k"], found["duv"] = standard if observer_deg == 2 else white.cct_duv(spectra, observer_deg)
            if not found.keys() >= set(names):
                rendition = tm30.rendition(spectra, standard[0], self.bins_at_k)
                found |= {"rf": rendition.rf, "rg": rendition.rg}
                found |= {n: rendition.chroma_shift[:, int(n[len(SHIFT) :]) - 1] for n in names if n not in found}
        return np.array([found[name] for name in names]).T

    def misses(self, spectra: Floats) -> Floats:
        """Spectrum by quantity: signed errors, in tolerances."""
        return (self.values(spectra) - self.centres) / self.widths

    def worst_miss(self, spectrum: Floats) -> float:
        with np.errstate(all="ignore"):
            worst = float(np.abs(self.misses(spectrum[None])).max())
        return worst if worst == worst else np.inf

    def holds(self, *names: str) -> Floats:
        """1 for each quantity that is among these, and 0 for the rest."""
        return np.array([name in names for name in self.names], dtype=float)

    def matched_to(self, partner: Floats) -> Self:
        """Narrowed, so that the white is within tolerance of the partner's as well as of the target."""
        apart = self.holds(*CHROMATICITY, "lux") * np.clip(self.misses(partner[None])[0], -1, 1) * self.widths
        return replace(self, centres=self.centres + apart / 2, widths=self.widths - np.abs(apart) / 2)


def departures(spectra: Floats, anchor: Floats) -> Floats:
    """Differences from the anchor, scaled so that their norm is the relative RMS difference."""
    return np.asarray((spectra - anchor) / np.linalg.norm(anchor))
