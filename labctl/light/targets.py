"""What a light should be, and how far from that a spectrum is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from ..settings import Settings
from ..spectrum import GRID_NM, Floats
from . import tm30, white
from .tables import ObserverDeg

HEADLINE = ("cct_k", "duv", "lux", "rf", "rg")
CHROMATICITY = ("cct_k", "duv", "u_prime", "v_prime")
COLOUR_AND_LUX = 3
"""A goal's first three quantities are its colour and illuminance. Any others are its rendition."""
SHIFT = "rcs_h"
"""With a hue bin's number, TM-30's name for its chroma shift."""
LOWEST_CCT_K = 1500
HIGHEST_CCT_K = 20000

Aim = Literal["smoothness", "damage", "efficacy", "fidelity"]
Cct = Annotated[float, Field(ge=LOWEST_CCT_K, le=HIGHEST_CCT_K)]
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
        is_by_cct = self.cct_k is not None and self.x is None and self.y is None
        is_by_xy = self.cct_k is None and self.x is not None and self.y is not None and not self.duv
        if not (is_by_cct or is_by_xy):
            raise ValueError("give the colour in one way: cct_k (with duv), x and y, or match.")
        if self.x and self.y and self.x + self.y > 1.0001:
            raise ValueError("x and y add up to over 1, which no light has. Correct them.")
        return self

    @model_validator(mode="after")
    def _has_a_possible_rendition(self) -> Self:
        asks_for_tm30 = self.rf or self.rg or self.chroma_shifts or self.aim == "fidelity"
        if asks_for_tm30 and self.nominal_k is None:
            raise ValueError("this colour is not a white, so it has no TM-30 values. Leave them out.")
        if self.exhibit and (self.aim != "fidelity" or self.spectrum):
            raise ValueError("an exhibit goes with the aim of fidelity, and no match. Leave one out.")
        return self

    @property
    def uv(self) -> Floats:
        """The colour in CIE 1960 uv."""
        if self.cct_k is not None:
            return white.uv_of_white(self.cct_k, self.duv, self.observer_deg)
        assert self.x is not None
        assert self.y is not None
        return white.uv_of_xy(self.x, self.y)

    @property
    def white_and_lux(self) -> tuple[float | None, ...]:
        """What two targets share if an observer who has adapted to one has adapted to the other."""
        return self.cct_k, self.duv, self.x, self.y, self.lux

    @property
    def nominal_k(self) -> float | None:
        """The CCT, or None for coloured light."""
        if self.cct_k is not None:
            return self.cct_k
        cct_k, duv = white.nearest_planckian(self.uv[None])
        return float(cct_k[0]) if white.is_white(cct_k, duv)[0] else None

    def within(self, tolerance: Tolerance) -> "Goal":
        """Make the goal: a centre and a tolerance for each quantity that this target holds."""
        if self.cct_k is not None:
            held = {"cct_k": (self.cct_k, tolerance.cct_k), "duv": (self.duv, tolerance.duv)}
        else:
            u, v = self.uv * white.UV_TO_PRIME
            held = {"u_prime": (u, tolerance.uv), "v_prime": (v, tolerance.uv)}
        held["lux"] = self.lux, self.lux * tolerance.lux_percent / 100
        if self.rf:
            held["rf"] = self.rf, tolerance.rf
        if self.rg:
            held["rg"] = self.rg, tolerance.rg
        for hue_bin, shift in self.chroma_shifts.items():
            held[f"{SHIFT}{hue_bin}"] = shift, tolerance.chroma_shift
        centres, widths = np.array(list(held.values())).T
        return Goal(self, tuple(held), centres, widths, self.nominal_k)

    def tints(self, spectra: Floats, partner: Floats) -> Floats:
        """Give the u'v' step from the partner's white, for the standard observer that is not held."""
        other_deg: ObserverDeg = 10 if self.observer_deg == 2 else 2
        return white.uv_prime(spectra, other_deg) - white.uv_prime(partner, other_deg)


StoredTarget = Annotated[Target, BeforeValidator(lambda each: Target.model_validate(each, strict=False))]
"""JSON has no tuples, and no numbers for keys."""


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
        """Whether it holds more than the colour and the illuminance."""
        return len(self.names) > COLOUR_AND_LUX

    def values(self, spectra: Floats, names: Sequence[str] | None = None) -> Floats:
        """Measure the goal's quantities, or else those that are named, as spectrum by quantity."""
        names = names or self.names
        found = self._measure(spectra, set(names))
        return np.array([found[name] for name in names]).T

    def _measure(self, spectra: Floats, wanted: set[str]) -> dict[str, Floats]:
        """Compute quantities from the cheapest to the dearest, and stop once all that are wanted are there."""
        uv = white.uv(spectra)
        found = {"lux": white.lux(spectra), "u_prime": uv[:, 0], "v_prime": uv[:, 1] * white.UV_TO_PRIME[1]}
        if wanted & {"x", "y"}:
            found["x"], found["y"] = white.xy(spectra).T
        if wanted <= found.keys():
            return found

        cct_k, duv = white.nearest_planckian(uv)
        if self.target.observer_deg == 2:
            found.update(cct_k=cct_k, duv=duv)
        else:
            found["cct_k"], found["duv"] = white.cct_duv(spectra, self.target.observer_deg)
        if wanted <= found.keys():
            return found

        rendition = tm30.rendition(spectra, cct_k, self.bins_at_k)  # TM-30's CCT is always the 2-degree observer's
        found.update(rf=rendition.rf, rg=rendition.rg)
        for name in wanted - found.keys():
            hue_bin = int(name.removeprefix(SHIFT))
            found[name] = rendition.chroma_shift[:, hue_bin - 1]
        return found

    def misses(self, spectra: Floats) -> Floats:
        """Give the signed errors in tolerances, as spectrum by quantity."""
        return (self.values(spectra) - self.centres) / self.widths

    def worst_miss(self, spectrum: Floats) -> float:
        """Give one spectrum's largest error in tolerances, which is infinite if a quantity is undefined."""
        with np.errstate(all="ignore"):
            worst = float(np.abs(self.misses(spectrum[None])).max())
        return np.inf if math.isnan(worst) else worst

    def holds(self, *names: str) -> Floats:
        """Mark with 1 each quantity that is among these, and the rest with 0."""
        return np.array([name in names for name in self.names], dtype=float)

    def matched_to(self, partner: Floats) -> Self:
        """Narrow the goal, so that the white is within tolerance of the partner's as well as of the target."""
        partner_misses = np.clip(self.misses(partner[None])[0], -1, 1)
        apart = self.holds(*CHROMATICITY, "lux") * partner_misses * self.widths
        return replace(self, centres=self.centres + apart / 2, widths=self.widths - np.abs(apart) / 2)


def departures(spectra: Floats, anchor: Floats) -> Floats:
    """Give the differences from the anchor, scaled so that their norm is the relative RMS difference."""
    return np.asarray((spectra - anchor) / np.linalg.norm(anchor))
