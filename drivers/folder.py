"""Instruments whose vendor's program exports each reading into a watched folder."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from labctl.errors import InputError, InstrumentError
from labctl.formats.reader import read_raw_spectra, read_reflectances, to_si
from labctl.formats.tables import naming_file
from labctl.formats.units import given_unit, reconcile_units
from labctl.instruments import CalibrationState, Site
from labctl.light import white
from labctl.spectrum import Floats, Reflectance, on_grid

from .links.folder import WatchedFolder
from .settings import FolderMeterSettings, FolderSpectrophotometerSettings

_PHOTOMETRIC_UNITS = {
    "radiance": r"cd\s*/\s*(m\s*\^?[2²]?|㎡)|^\W*(lv|luminance|亮度)\b",
    "irradiance": r"\b(lx|lux)\b",
}
_NUMBER = r"(?<![\w.])[0-9]+(?:[.,][0-9]+)?(?:e[+-]?[0-9]+)?"
_SCALE_TOLERANCE = 0.05
_LOWEST_TRUSTED_LEVEL = 0.1
"""Below it, a stated luminance is mostly rounding and noise."""
_FIRST_VALUE_COLUMN = 2


def _stated_levels(remarks: str, quantity: str) -> list[float]:
    """Find the luminances or illuminances that an export states: lines with one number and a photometric unit."""
    unit = re.compile(_PHOTOMETRIC_UNITS[quantity])
    levels = []
    for line in remarks.casefold().splitlines():
        if not unit.search(line):
            continue
        numbers = re.findall(_NUMBER, unit.sub(" ", line))
        if len(numbers) == 1:
            levels.append(float(numbers[0].replace(",", ".")))
    return levels


class FolderMeter:
    """A spectroradiometer that is read through its program's exports.

    Many exports name no unit, so rig.toml must. One that contradicts it is refused.
    """

    def __init__(self, name: str, settings: FolderMeterSettings, site: Site) -> None:
        self._folder = WatchedFolder(name, settings, site)
        self._settings = settings
        self._wavelength_nm: Floats | None = None

    async def connect(self) -> str:
        return await self._folder.connect()

    async def measure(self) -> tuple[Floats, Floats]:
        return await self._folder.read(self._parse)

    def _parse(self, file: Path) -> tuple[Floats, Floats]:
        """Read the export's spectrum in SI units, and check that it can be trusted."""
        candidates = [(table, row) for table in read_raw_spectra(file) for row in range(len(table.spectra.names))]
        table, row = candidates[self._choose_spectrum(file, len(candidates))]
        with naming_file(file):
            unit = reconcile_units(table.unit, given_unit(self._settings.unit))
            spectra = to_si(table.spectra, unit)
        values = spectra.values[row]
        if spectra.simulated and not self._settings.simulated:
            raise InstrumentError(f"{self._folder.where}: {file.name} is simulated, and this rig is real.")
        self._check_wavelengths(file, spectra.wavelength_nm)
        with naming_file(file):
            computed_level = float(white.lux(on_grid(spectra.wavelength_nm, values)))
            self._check_scale(spectra.remarks, computed_level)
        self._wavelength_nm = spectra.wavelength_nm
        return spectra.wavelength_nm, values

    def _choose_spectrum(self, file: Path, count: int) -> int:
        """Return the index of the spectrum that `column` names, or of the file's only one."""
        column = self._settings.column
        if column is None and count == 1:
            return 0
        if column is not None and column - _FIRST_VALUE_COLUMN < count:
            return column - _FIRST_VALUE_COLUMN
        raise InputError(f"{file.name} holds {count} spectra. Export one, or set `column` in rig.toml.")

    def _check_wavelengths(self, file: Path, wavelength_nm: Floats) -> None:
        if wavelength_nm.max() < self._settings.last_nm:
            raise InputError(
                f"{file.name} ends at {wavelength_nm.max():g} nm. Export it whole, or set last_nm in rig.toml."
            )
        if self._wavelength_nm is not None and not np.array_equal(self._wavelength_nm, wavelength_nm):
            raise InputError(
                f"{file.name} has other wavelengths than the first export. Restore those, or run `labctl shutdown`."
            )

    def _check_scale(self, remarks: str, computed_level: float) -> None:
        """Refuse a spectrum whose photometric level is far from every one that its export states."""
        stated = _stated_levels(remarks, self._settings.quantity)
        if not any(level > _LOWEST_TRUSTED_LEVEL for level in stated):
            return
        if all(abs(computed_level - level) > _SCALE_TOLERANCE * level for level in stated):
            raise InputError(
                f"it states {stated[0]:g}, and its spectrum in {self._settings.unit} gives {computed_level:.4g}. "
                "Correct `unit` in rig.toml, or export absolute values."
            )

    async def close(self) -> None:
        pass


class FolderSpectrophotometer:
    """A spectrophotometer that is read through its program's exports."""

    def __init__(self, name: str, settings: FolderSpectrophotometerSettings, site: Site) -> None:
        self._folder = WatchedFolder(name, settings, site)
        self._settings = settings

    async def connect(self) -> str:
        return await self._folder.connect()

    async def calibration(self) -> CalibrationState:
        """Report it as calibrated. Only the program knows, so a calibration is due by the clock alone."""
        return CalibrationState(True, {"white and black": "Calibrate white and black in the instrument's own program."})

    async def calibrate(self, step: str) -> None:
        pass

    async def measure(self) -> list[Reflectance]:
        """Read the export's last sample, since a program may export its standard and earlier trials too."""
        samples = await self._folder.read(read_reflectances)
        latest_by_mode = {sample.specular: sample for sample in samples if sample.name == samples[-1].name}
        return [self._fill_in_conditions(sample) for sample in latest_by_mode.values()]

    def _fill_in_conditions(self, sample: Reflectance) -> Reflectance:
        return replace(
            sample,
            specular=sample.specular or self._settings.specular,
            aperture=sample.aperture or self._settings.aperture,
            uv=sample.uv or self._settings.uv,
        )

    async def close(self) -> None:
        pass
