"""IES TM-27 (.spdx), in and out.

colour-science's class expands XML entities, names no faulty line, and writes in the system's own encoding.
"""

from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from ..errors import InputError
from ..spectrum import UNITS, Floats
from ..version import __version__
from . import markup
from .lists import numbers_in
from .markup import add_child
from .sheets import Sheet
from .spectra import RawSpectra, Spectra
from .spectra_table import check_distinct
from .units import REFLECTANCE, RELATIVE, UNSTATED, Unit, given_unit, stated_unit

FORMAT = "IES TM-27"
_UNIT_BY_QUANTITY: dict[str, Unit] = {
    "irradiance": given_unit(UNITS["irradiance"]),
    "radiance": given_unit(UNITS["radiance"]),
    **dict.fromkeys(["reflectance", "r-factor"], REFLECTANCE),
    **dict.fromkeys(["relative", "flux", "intensity", "exitance"], RELATIVE),
    **dict.fromkeys(["other", ""], UNSTATED),
}
_SPECULAR_BY_GEOMETRY = {"di:8": "SCI", "8:di": "SCI", "de:8": "SCE", "8:de": "SCE"}
_GEOMETRY_BY_SPECULAR = {"SCI": "di:8", "SCE": "de:8"}


def read_tm27(sheet: Sheet, root: Element) -> list[RawSpectra]:
    """Read each spectral distribution that has data."""
    comments = root.findtext("Header/Comments", "")
    name = root.findtext("Header/Description", "").strip()
    if name in ("", "N/A", "None"):
        name = sheet.path.stem
    batches = []
    for distribution in root.iter("SpectralDistribution"):
        quantity = distribution.findtext("SpectralQuantity", "").strip().lower()
        if quantity not in _UNIT_BY_QUANTITY:
            raise InputError(f"{sheet.name} holds {quantity}, and labctl reads lights and reflectances. Give those.")
        points = distribution.findall("SpectralData")
        if not points:
            continue
        wavelength_nm, values = _read_points(sheet, points)
        spectra = Spectra(
            [name],
            wavelength_nm,
            values[None],
            FORMAT,
            simulated=markup.SIMULATED in comments,
            conditions=_conditions(distribution),
        )
        batches.append(RawSpectra(spectra, _unit(quantity, comments)))
    return batches


def _read_points(sheet: Sheet, points: list[Element]) -> tuple[Floats, Floats]:
    """Return the wavelengths and the values."""
    lines = [f"line {point.get(markup.LINE)}" for point in points]
    pairs = []
    for point, line in zip(points, lines, strict=True):
        cells = [point.get("wavelength", ""), (point.text or "").strip()]
        pairs.append(numbers_in(cells, f"{sheet.name}, {line}"))
    wavelength_nm, values = np.transpose(pairs)
    check_distinct(sheet, wavelength_nm.tolist(), lambda index: lines[index])
    return wavelength_nm, values


def _unit(quantity: str, comments: str) -> Unit:
    """Take an absolute quantity to be in SI, unless the comments name a unit. The format has no field for one."""
    unit = _UNIT_BY_QUANTITY[quantity]
    if not unit.factor:
        return unit
    commented = stated_unit("", comments)
    return commented if commented.factor else unit


def _conditions(distribution: Element) -> dict[str, str]:
    geometry = distribution.findtext("ReflectionGeometry", "").strip()
    if geometry in _SPECULAR_BY_GEOMETRY:
        return {"specular": _SPECULAR_BY_GEOMETRY[geometry]}
    return {"geometry": geometry} if geometry else {}


def write_tm27(path: Path, spectra: Spectra, row: int) -> None:
    """Write the spectrum in one row, since a file holds only one."""
    root = Element("IESTM2714", xmlns="http://www.ies.org/iestm2714", version="1.0")
    header = add_child(root, "Header")
    add_child(header, "Description", spectra.names[row])
    add_child(header, "DocumentCreator", f"labctl {__version__}")
    add_child(header, "DocumentCreationDate", datetime.now(UTC).date().isoformat())
    add_child(header, "Comments", _comments(spectra))
    distribution = add_child(root, "SpectralDistribution")
    add_child(distribution, "SpectralQuantity", spectra.kind)
    if geometry := _GEOMETRY_BY_SPECULAR.get(spectra.conditions.get("specular", "")):
        add_child(distribution, "ReflectionGeometry", geometry)
    for nm, value in zip(spectra.wavelength_nm, spectra.values[row], strict=True):
        add_child(distribution, "SpectralData", f"{value:.7g}", wavelength=f"{nm:.10g}")
    markup.write(path, root)


def _comments(spectra: Spectra) -> str:
    unit = "fractions" if spectra.kind == "reflectance" else spectra.unit or "relative units"
    comments = f"Values are in {unit}."
    return f"{markup.SIMULATED}. {comments}" if spectra.simulated else comments
