"""Which separator a table of spectra has, and which way round it is."""

from .sheets import Sheet
from .spectra_columns import spectra_in_columns, wavelength_column
from .spectra_rows import find_rows
from .spectra_table import SpectraTable
from .tables import head_of


def find_spectra(sheet: Sheet) -> SpectraTable | None:
    """Readings can look like wavelengths either way. A title decides, or else whichever comes first."""
    for separator in sheet.separators:
        head = head_of(sheet, separator)
        down = wavelength_column(head)
        # A header of wavelengths is itself where any later column of such readings seems to start.
        within = len(head) if not down else 0 if down.is_titled else down.start + (down.column > 0)
        if found := find_rows(sheet, separator, head, within):
            return found
        if down:
            return spectra_in_columns(sheet, separator, down.column, down.start)
    return None
