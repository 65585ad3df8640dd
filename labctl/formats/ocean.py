"""Text files of Ocean Optics' SpectraSuite, OceanView and Jaz. They name no unit, and may hold raw counts."""

import re
from dataclasses import replace

from ..errors import InputError
from .sheets import Sheet
from .spectra import RawSpectra
from .spectra_layout import find_spectra

_BEGIN = re.compile(r">+Begin (Processed )?Spectral Data<+", re.IGNORECASE)
_RECOGNISED_WITHIN_CHARACTERS = 20_000


def is_ocean(sheet: Sheet) -> bool:
    return bool(_BEGIN.search(sheet.text, 0, _RECOGNISED_WITHIN_CHARACTERS))


def read_ocean(sheet: Sheet) -> list[RawSpectra]:
    """Read the table of an Ocean Optics file, and check it against the file's own header."""
    axis = re.search(r"XAxis mode: *(\w+)", sheet.text)
    if axis and axis[1] != "Wavelengths":
        raise InputError(f"{sheet.name} has {axis[1]} for its X axis. Export it with wavelengths.")
    table = find_spectra(sheet)
    if table is None:
        return []
    pixels = re.search(r"Number of Pixels in [\w ]+: *(\d+)", sheet.text)
    if pixels and float(pixels[1]) != len(table.wavelength_nm):
        raise InputError(
            f"{sheet.name} has {len(table.wavelength_nm)} wavelengths, and its header says {pixels[1]:.20}. "
            "Export it again or, if you trimmed it, correct that number."
        )
    if "P" in table.names:  # a Jaz gives the dark, reference and sample counts beside the processed spectrum
        row = table.names.index("P")
        table = replace(table, values=table.values[row : row + 1], names=[""], labels=[""], metadata={})
    return table.batches(source="an Ocean Optics export")
