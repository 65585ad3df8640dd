"""Instruments whose vendor's program exports each reading into a watched folder."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from labctl.errors import InputError, InstrumentError
from labctl.formats.reader import find_all, in_si, read_reflectances
from labctl.formats.tables import naming
from labctl.formats.units import agreed, given_unit
from labctl.instruments import CalibrationState, Site
from labctl.light import white
from labctl.spectrum import Floats, Reflectance, on_grid

from .links.folder import Folder
from .settings import FolderMeterSettings, FolderSpectrophotometerSettings

_PHOTOMETRIC_UNITS = {
    "radiance": r"cd\s*/\s*(m\s*\^?[2²]?|㎡)|^\W*(lv|luminance|亮度)\b",
    "irradiance": r"\b(lx|lux)\b",
}
_NUMBER = r"(?<![\w.])[0-9]+(?:[.,][0-9]+)?(?:e[+-]?[0-9]+)?"
_MOST_APART = 0.05
_LEAST_STATED = 0.1
"""Below it, a stated luminance is mostly rounding and noise."""


class FolderMeter:
    """Many exports name no unit, so rig.toml must. One that contradicts it is refused."""

    def __init__(self, name: str, settings: FolderMeterSettings, site: Site) -> None:
        self._folder, self._settings = Folder(name, settings, site), settings
        self._wavelength_nm: Floats | None = None

    async def connect(self) -> str:
        return await self._folder.connect()

    async def measure(self) -> tuple[Floats, Floats]:
        return await self._folder.read(self._parse)

    def _parse(self, file: Path) -> tuple[Floats, Floats]:
        column = self._settings.column
        found = [(each, row) for each in find_all(file) for row in range(len(each.spectra.names))]
        if (len(found) != 1) if column is None else (column - 2 >= len(found)):
            raise InputError(f"{file.name} holds {len(found)} spectra. Export one, or set `column` in rig.toml.")
        chosen, row = found[(column or 2) - 2]
        with naming(file):
            spectra = in_si(chosen.spectra, agreed(chosen.unit, given_unit(self._settings.unit)))
        values = spectra.values[row]
        if spectra.simulated and not self._settings.simulated:
            raise InstrumentError(f"{self._folder.where}: {file.name} is simulated, and this rig is real.")
        if spectra.wavelength_nm.max() < self._settings.last_nm:
            raise InputError(
                f"{file.name} ends at {spectra.wavelength_nm.max():g} nm. Export it whole, or set last_nm in rig.toml."
            )
        if self._wavelength_nm is not None and not np.array_equal(self._wavelength_nm, spectra.wavelength_nm):
            raise InputError(
                f"{file.name} has other wavelengths than the first export. Restore those, or run `labctl shutdown`."
            )
        with naming(file):
            self._check_scale(spectra.remarks, float(white.lux(on_grid(spectra.wavelength_nm, values))))
        self._wavelength_nm = spectra.wavelength_nm
        return spectra.wavelength_nm, values

    def _check_scale(self, text: str, computed: float) -> None:
        """Against a line that has one number and a photometric unit."""
        unit, stated = re.compile(_PHOTOMETRIC_UNITS[self._settings.quantity]), []
        for line in text.casefold().splitlines():
            if unit.search(line) and len(found := re.findall(_NUMBER, unit.sub(" ", line))) == 1:
                stated.append(float(found[0].replace(",", ".")))
        if any(each > _LEAST_STATED for each in stated) and all(
            abs(computed - each) > _MOST_APART * each for each in stated
        ):
            raise InputError(
                f"it states {stated[0]:g}, and its spectrum in {self._settings.unit} gives {computed:.4g}. "
                "Correct `unit` in rig.toml, or export absolute values."
            )

    async def close(self) -> None:
        pass


class FolderSpectrophotometer:
    def __init__(self, name: str, settings: FolderSpectrophotometerSettings, site: Site) -> None:
        self._folder, self._settings = Folder(name, settings, site), settings

    async def connect(self) -> str:
        return await self._folder.connect()

    async def calibration(self) -> CalibrationState:
        """Only the program knows, so it is due by the clock alone."""
        return CalibrationState(True, {"white and black": "Calibrate white and black in the instrument's own program."})

    async def calibrate(self, step: str) -> None:
        pass

    async def measure(self) -> list[Reflectance]:
        """A program may export its standard and earlier trials too. The reading is the file's last sample."""
        samples = await self._folder.read(read_reflectances)
        latest = {each.specular: each for each in samples if each.name == samples[-1].name}
        stated = self._settings.model_dump(include={"specular", "aperture", "uv"})
        return [replace(each, **{key: getattr(each, key) or stated[key] for key in stated}) for each in latest.values()]

    async def close(self) -> None:
        pass
