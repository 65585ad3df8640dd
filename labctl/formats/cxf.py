"""CxF3, in and out. colour-cxf is not used, since it does not install on Python 3.14."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from ..errors import InputError
from ..spectrum import Floats, reflectance_on
from ..version import __version__
from . import markup
from .lists import numbers_in
from .markup import child
from .sheets import Sheet
from .spectra import Found, Spectra
from .tables import log
from .units import FRACTION, UNSTATED

_SPECULAR = {"Specular_Included": "SCI", "Specular_Excluded": "SCE"}
_UNITS = {"ReflectanceSpectrum": FRACTION, "EmissiveSpectrum": UNSTATED}
_FIRST_NM = (360, 400)
_VALUES = (-0.1, 3)
"""These two ranges are the schema's."""


def read_cxf(sheet: Sheet, root: Element) -> list[Found]:
    specs = {each.get("Id"): each for each in root.iter("ColorSpecification")}
    simulated = markup.SIMULATED in root.findtext("FileInformation/Comment", "")
    found, without = [], []
    for sample in root.iterfind("Resources/ObjectCollection/Object"):
        name = sample.get("Name", "")
        if not (spectra := [each for each in sample.iterfind("ColorValues/*") if each.tag in _UNITS]):
            without.append(name)
        for spectrum in spectra:
            place = f"{sheet.name}, line {spectrum.get(markup.LINE)}"
            spec = specs.get(spectrum.get("ColorSpecification"), Element(""))
            span = next(spec.iter("WavelengthRange"), Element(""))
            cells = [spectrum.get("StartWL") or span.get("StartWL", ""), span.get("Increment", "")]
            first_nm, step_nm = numbers_in(cells, f"{place}: the WavelengthRange of {name!r}")
            values = numbers_in((spectrum.text or "").split(), f"{place}: the spectrum of {name!r}")
            if (unit := _UNITS[spectrum.tag]) == FRACTION and values.max() > _VALUES[1]:
                raise InputError(
                    f"{place}: {name!r} reaches {values.max():g}, and CxF has 1 for 100%. Export it again."
                )
            at_nm = first_nm + step_nm * np.arange(len(values))
            read = Spectra([name], at_nm, values[None], "CxF3", simulated=simulated, conditions=_conditions(spec))
            found.append(Found(read, unit))
    if found and without:
        log.warning(
            "%s: %d objects have no spectrum and are left out, from %r on.", sheet.name, len(without), without[0]
        )
    return found


def _conditions(spec: Element) -> dict[str, str]:
    uv = next(spec.iter("DeviceFilter"), Element(""))
    angles = [spec.findtext(f".//SingleAngle/{side}Angle", "").strip() for side in ("Illumination", "Measurement")]
    words = spec.findtext(".//UnknownGeometry", "").strip().replace("Not stated", "")
    return {
        "geometry": "/".join(angles) if all(angles) else words,
        "specular": _SPECULAR.get(spec.findtext(".//SphereGeometry", "").strip(), ""),
        "aperture": spec.findtext(".//Aperture", "").strip(),
        "uv": uv.get("FilterDescription") or (uv.text or "").strip(),
    }


def write_cxf(path: Path, batches: Sequence[Spectra]) -> None:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    root = Element("CxF", xmlns="http://colorexchangeformat.com/CxF3-core")
    about, resources = child(root, "FileInformation"), child(root, "Resources")
    child(about, "Creator", f"labctl {__version__}")
    child(about, "CreationDate", now)
    child(about, "Description", "Reflectance factors, with 1 for 100%")
    if any(each.simulated for each in batches):
        child(about, "Comment", markup.SIMULATED)
    objects, specs = child(resources, "ObjectCollection"), child(resources, "ColorSpecificationCollection")
    ids: dict[tuple[object, ...], str] = {}
    for batch in batches:
        at_nm = _grid(batch.wavelength_nm)
        first_nm, step_nm = f"{at_nm[0]:.0f}", f"{at_nm[1] - at_nm[0]:.0f}"
        conditions = (batch.conditions.get(key, "") for key in ("specular", "geometry", "aperture", "uv"))
        if (key := (first_nm, step_nm, *conditions)) not in ids:
            ids[key] = f"spec{len(ids) + 1}"
            _specify(child(child(specs, "ColorSpecification", Id=ids[key]), "MeasurementSpec"), *key)
        for name, values in zip(batch.names, reflectance_on(at_nm, batch.wavelength_nm, batch.values), strict=True):
            if not _VALUES[0] < values.min() <= values.max() < _VALUES[1]:
                raise InputError(f"{name!r} leaves the range that CxF allows, -10% to 300%. Name a .csv file.")
            sample = child(objects, "Object", ObjectType="Standard", Name=name, Id=f"sample{len(objects) + 1}")
            child(sample, "CreationDate", now)
            text = " ".join(f"{value:.7g}" for value in values)
            child(
                child(sample, "ColorValues"), "ReflectanceSpectrum", text, StartWL=first_nm, ColorSpecification=ids[key]
            )
    markup.write(path, root)


def _grid(at_nm: Floats) -> Floats:
    """The schema wants even, whole steps. Other grids go to 1 nm."""
    within = at_nm[at_nm >= _FIRST_NM[0]]
    if not (within % 1).any() and len(set(np.diff(within))) == 1 and within[0] <= _FIRST_NM[1]:
        return within
    return np.arange(np.clip(np.ceil(at_nm[0]), *_FIRST_NM), np.floor(min(at_nm[-1], 830)) + 1)


def _specify(spec: Element, first_nm: str, step_nm: str, specular: str, geometry: str, aperture: str, uv: str) -> None:
    child(spec, "MeasurementType", "Spectrum_Reflectance")
    sphere = {short: words for words, short in _SPECULAR.items()}.get(specular)
    words = sphere or geometry or "Not stated"
    child(child(spec, "GeometryChoice"), "SphereGeometry" if sphere else "UnknownGeometry", words)
    child(spec, "WavelengthRange", StartWL=first_nm, Increment=step_nm)
    if aperture:
        child(spec, "Aperture", aperture)
    if re.fullmatch("Filter_(None|UVExcluded|UVD65|Partial|Custom)", uv):
        child(child(spec, "Device"), "DeviceFilter", uv)
    elif uv:
        child(child(spec, "Device"), "DeviceFilter", "Filter_Custom", FilterDescription=uv)
