"""An exhibit's own reflectances, and TM-30's fidelity index with them in place of its 99 samples."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError
from ..spectrum import GRID_NM, Floats, as_arrays, on_grid, reflectance_on
from . import tm30
from .metrics import metrics

_SURFACES_AT_ONCE = 500
_LIGHTS_AT_ONCE = 64
_MOST_PAIRS = 50_000_000
FIDELITY_KEYS = ("rf_exhibit", "worst_colour", "rf_worst_colour")


@dataclass(frozen=True, eq=False)
class Exhibit:
    """The named, weighted reflectances of an exhibit's colours."""

    names: list[str] = field(repr=False)
    wavelength_nm: Floats = field(repr=False)
    reflectances: Floats = field(repr=False)
    """Fractions, a colour a row."""
    weights: Floats = field(repr=False)
    """1 for a sample, unless it was given another. For a typical colour, the sum over those that it stands for."""
    specular: str
    """SCI, SCE, mixed, or empty if it is not known."""
    simulated: bool

    @property
    def shares(self) -> Floats:
        return np.asarray(self.weights / self.weights.sum())

    @cached_property
    def on_grid(self) -> Floats:
        parts = np.array_split(self.reflectances, len(self.names) // _SURFACES_AT_ONCE + 1)
        return np.concatenate([reflectance_on(GRID_NM, self.wavelength_nm, part) for part in parts])


@dataclass(frozen=True)
class ExhibitFidelity:
    """An exhibit's fidelity, a row for each light. It is NaN, with an empty name, where the light has no Rf."""

    rf_exhibit: Floats
    rf_colour: Floats = field(repr=False)
    """The fidelity of each of the exhibit's colours, in its order."""
    worst_colour: NDArray[np.object_]
    rf_worst_colour: Floats
    simulated: bool
    """Whether the exhibit is."""

    def __getitem__(self, row: int) -> "ExhibitFidelity":
        """Pick one light of a batch."""
        return replace(self, **{key: getattr(self, key)[row] for key in (*FIDELITY_KEYS, "rf_colour")})

    def rows(self) -> Iterator[dict[str, Any]]:
        """Yield each light's values as JSON has them, with None for all where the light has no Rf."""
        columns = [np.atleast_1d(getattr(self, key)).tolist() for key in FIDELITY_KEYS]
        for values in zip(*columns, strict=True):
            row = dict(zip(FIDELITY_KEYS, values, strict=True))
            yield dict.fromkeys(FIDELITY_KEYS) if math.isnan(row["rf_exhibit"]) else row


def colour_shifts(spectra: Floats, cct_k: Floats, cone_weights: Floats) -> Floats:
    """Give the shifts from each light's reference illuminant to the light, as spectrum by (J', a', b') by surface."""
    return tm30.appearance(spectra, cone_weights) - tm30.appearance(tm30.reference_illuminant(cct_k), cone_weights)


def fidelity_on(exhibit: Exhibit, wavelengths_nm: ArrayLike, spectra: ArrayLike) -> ExhibitFidelity:
    """Compute the exhibit's fidelity under one spectrum, or under each of a batch."""
    source_nm, values = as_arrays(wavelengths_nm, spectra)
    cct_k = np.atleast_1d(metrics(source_nm, values, None).cct_k)
    if len(cct_k) * len(exhibit.names) > _MOST_PAIRS:
        raise InputError(
            f"{len(cct_k):,} lights on {len(exhibit.names):,} colours are over the limit of {_MOST_PAIRS:,} pairs. "
            "Give the typical colours, which `labctl colours --save` writes."
        )
    differences = _colour_differences(exhibit, on_grid(source_nm, np.atleast_2d(values)), cct_k)
    most_shifted = np.array(exhibit.names, dtype=object)[differences.argmax(axis=1)]
    rf_colour = tm30.fidelity(differences)
    found = ExhibitFidelity(
        rf_exhibit=tm30.fidelity(differences @ exhibit.shares),
        rf_colour=rf_colour,
        worst_colour=np.where(np.isfinite(cct_k), most_shifted, ""),
        rf_worst_colour=rf_colour.min(axis=1),
        simulated=exhibit.simulated,
    )
    return found if values.ndim > 1 else found[0]


def _colour_differences(exhibit: Exhibit, lights: Floats, cct_k: Floats) -> Floats:
    """Give the length of each shift, as light by colour. A light with no CCT has a row of NaN."""
    whites = np.flatnonzero(np.isfinite(cct_k))
    differences = np.full((len(lights), len(exhibit.names)), np.nan)
    for first_colour in range(0, len(exhibit.names), _SURFACES_AT_ONCE):
        columns = slice(first_colour, first_colour + _SURFACES_AT_ONCE)
        cone_weights = tm30.cone_weights(exhibit.on_grid[columns])
        for first_light in range(0, len(whites), _LIGHTS_AT_ONCE):
            rows = whites[first_light : first_light + _LIGHTS_AT_ONCE]
            shifts = colour_shifts(lights[rows], cct_k[rows], cone_weights)
            differences[rows, columns] = np.linalg.norm(shifts, axis=1)
    return differences
