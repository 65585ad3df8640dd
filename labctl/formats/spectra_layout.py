"""Which separator a table of spectra has, and which way round it is."""

from .sheets import Sheet
from .spectra_columns import WavelengthColumn, find_wavelength_column, spectra_in_columns
from .spectra_rows import find_wavelength_row, spectra_in_rows
from .spectra_table import SpectraTable
from .tables import head_of, table_under


def find_spectra(sheet: Sheet) -> SpectraTable | None:
    """Read a sheet's table of spectra, or return None if it has no wavelengths."""
    for separator in sheet.separators:
        header_index, column = _find_wavelengths(sheet, separator)
        if header_index is not None:
            return spectra_in_rows(table_under(sheet, separator, header_index))
        if column is not None:
            return spectra_in_columns(sheet, separator, column)
    return None


def _find_wavelengths(sheet: Sheet, separator: str) -> tuple[int | None, WavelengthColumn | None]:
    """Find the row and the column that may hold the wavelengths. The row is to be preferred.

    Readings can look like wavelengths either way. A title decides, or else whichever comes first.
    """
    head = head_of(sheet, separator)
    column = find_wavelength_column(head)
    if column is None:
        candidates = head
    elif column.is_titled:
        candidates = []
    elif column.number == 0:
        candidates = head[: column.first_record]
    else:  # a header of wavelengths is itself where any later column of such readings seems to start
        candidates = head[: column.first_record + 1]
    return find_wavelength_row(candidates), column
