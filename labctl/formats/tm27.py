"""IES TM-27 (.spdx), in and out.

colour-science's class expands XML entities, names no faulty line, and writes in the system's own encoding.
"""

from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from ..errors import InputError
from ..spectrum import UNITS
from ..version import __version__
from . import markup
from .lists import numbers_in
from .markup import child
from .sheets import Sheet
from .spectra import Found, Spectra
from .spectra_table import check_distinct
from .units import REFLECTANCE, RELATIVE, UNSTATED, given_unit, stated_unit

FORMAT = "IES TM-27"
_UNITS = {kind: given_unit(words) for kind, words in UNITS.items()} | {
    **dict.fromkeys(["reflectance", "r-factor"], REFLECTANCE),
    **dict.fromkeys(["relative", "flux", "intensity", "exitance"], RELATIVE),
    **dict.fromkeys(["other", ""], UNSTATED),
}
_SPECULAR = {"di:8": "SCI", "8:di": "SCI", "de:8": "SCE", "8:de": "SCE"}


def read_tm27(sheet: Sheet, root: Element) -> list[Found]:
    found, comments = [], root.findtext("Header/Comments", "")
    name = root.findtext("Header/Description", "").strip()
    for distribution in root.iter("SpectralDistribution"):
        quantity = distribution.findtext("SpectralQuantity", "").strip().lower()
        if quantity not in _UNITS:
            raise InputError(f"{sheet.name} holds {quantity}, and labctl reads lights and reflectances. Give those.")
        if not (points := distribution.findall("SpectralData")):
            continue
        lines = [f"line {point.get(markup.LINE)}" for point in points]
        wavelength_nm, values = np.transpose(
            [
                numbers_in([point.get("wavelength", ""), (point.text or "").strip()], f"{sheet.name}, {line}")
                for point, line in zip(points, lines, strict=True)
            ]
        )
        check_distinct(sheet, wavelength_nm.tolist(), lines.__getitem__)
        unit = _UNITS[quantity]
        if unit.factor and (remarked := stated_unit("", comments)).factor:  # the format has no field for a unit
            unit = remarked
        specular = _SPECULAR.get(geometry := distribution.findtext("ReflectionGeometry", "").strip())
        spectra = Spectra(
            [sheet.path.stem if name in ("", "N/A", "None") else name],
            wavelength_nm,
            values[None],
            FORMAT,
            simulated=markup.SIMULATED in comments,
            conditions={"specular": specular} if specular else {"geometry": geometry} if geometry else {},
        )
        found.append(Found(spectra, unit))
    return found


def write_tm27(path: Path, spectra: Spectra, row: int) -> None:
    root = Element("IESTM2714", xmlns="http://www.ies.org/iestm2714", version="1.0")
    header, distribution = child(root, "Header"), child(root, "SpectralDistribution")
    child(header, "Description", spectra.names[row])
    child(header, "DocumentCreator", f"labctl {__version__}")
    child(header, "DocumentCreationDate", datetime.now(UTC).date().isoformat())
    unit = spectra.unit or ("fractions" if spectra.kind == "reflectance" else "relative units")
    child(header, "Comments", f"{markup.SIMULATED}. " * spectra.simulated + f"Values are in {unit}.")
    child(distribution, "SpectralQuantity", spectra.kind)
    if geometry := {"SCI": "di:8", "SCE": "de:8"}.get(spectra.conditions.get("specular", "")):
        child(distribution, "ReflectionGeometry", geometry)
    for nm, value in zip(spectra.wavelength_nm, spectra.values[row], strict=True):
        child(distribution, "SpectralData", f"{value:.7g}", wavelength=f"{nm:.10g}")
    markup.write(path, root)
