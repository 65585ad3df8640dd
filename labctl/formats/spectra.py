"""What every reader of spectra gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ..spectrum import UNITS, Floats, Reflectance
from .units import Kind, Unit

CONDITION_KEYS = ("specular", "geometry", "aperture", "uv")
"""The conditions under which a reflectance is measured."""


@dataclass(frozen=True)
class Spectra:
    """Spectra of one kind, on the file's own wavelengths."""

    names: list[str]
    wavelength_nm: Floats
    values: Floats
    """A spectrum a row: in `unit`, or as fractions for reflectances, or as in the file if they are relative."""
    read_as: str = ""
    """The format, the dialect and the file's unit."""
    kind: Kind = "relative"
    simulated: bool = False
    conditions: Mapping[str, str] = field(default_factory=dict)
    """Of reflectances: `specular`, `geometry`, `aperture`, `uv` and `mode`, where they are known."""
    remarks: str = ""
    """The lines around a table."""
    weights: Floats | None = None
    """Of reflectances: how much of an exhibit each stands for, where a table says."""

    @property
    def unit(self) -> str | None:
        """The unit as `labctl.metrics` takes it. None unless they are lights of a known scale."""
        return UNITS[self.kind] if self.kind in ("irradiance", "radiance") else None

    def reflectances(self) -> list[Reflectance]:
        """Split the spectra into reflectances, each with its name and conditions."""
        return [
            Reflectance(self.wavelength_nm, row, **self.conditions, name=name)
            for name, row in zip(self.names, self.values, strict=True)
        ]


class RawSpectra(NamedTuple):
    """Spectra as the file has them, and what it says of their unit."""

    spectra: Spectra
    unit: Unit
