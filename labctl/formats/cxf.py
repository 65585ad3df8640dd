"""CxF3, in and out. colour-cxf is not used, since it does not install on Python 3.14."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from ..errors import InputError
from ..spectrum import Floats, reflectance_on
from ..version import __version__
from . import markup
from .lists import numbers_in
from .markup import add_child
from .sheets import Sheet
from .spectra import CONDITION_KEYS, RawSpectra, Spectra
from .tables import log
from .units import FRACTION, UNSTATED

_SPECULAR_BY_SPHERE = {"Specular_Included": "SCI", "Specular_Excluded": "SCE"}
_SPHERE_BY_SPECULAR = {specular: sphere for sphere, specular in _SPECULAR_BY_SPHERE.items()}
_UNITS = {"ReflectanceSpectrum": FRACTION, "EmissiveSpectrum": UNSTATED}

# The schema's limits.
_EARLIEST_START_NM = 360
_LATEST_START_NM = 400
_LOWEST_REFLECTANCE = -0.1
_HIGHEST_REFLECTANCE = 3

_LAST_RESAMPLED_NM = 830


class _ColorSpecification(NamedTuple):
    """How samples were measured. A file gives each once, and its samples refer to it."""

    first_nm: str
    step_nm: str
    specular: str
    geometry: str
    aperture: str
    uv: str


def read_cxf(sheet: Sheet, root: Element) -> list[RawSpectra]:
    """Read every spectrum of every object, each as a batch of its own."""
    specifications = {element.get("Id"): element for element in root.iter("ColorSpecification")}
    simulated = markup.SIMULATED in root.findtext("FileInformation/Comment", "")
    batches = []
    left_out = []
    for sample in root.iterfind("Resources/ObjectCollection/Object"):
        name = sample.get("Name", "")
        spectra = [element for element in sample.iterfind("ColorValues/*") if element.tag in _UNITS]
        if not spectra:
            left_out.append(name)
        for spectrum in spectra:
            specification = specifications.get(spectrum.get("ColorSpecification"), Element(""))
            batches.append(_read_spectrum(sheet, name, spectrum, specification, simulated))
    if batches and left_out:
        log.warning(
            "%s: %d objects have no spectrum and are left out, from %r on.", sheet.name, len(left_out), left_out[0]
        )
    return batches


def _read_spectrum(sheet: Sheet, name: str, spectrum: Element, specification: Element, simulated: bool) -> RawSpectra:
    """Read a spectrum's values, with the wavelengths and conditions that its specification gives."""
    place = f"{sheet.name}, line {spectrum.get(markup.LINE)}"
    span = next(specification.iter("WavelengthRange"), Element(""))
    start = spectrum.get("StartWL") or span.get("StartWL", "")
    first_nm, step_nm = numbers_in([start, span.get("Increment", "")], f"{place}: the WavelengthRange of {name!r}")
    values = numbers_in((spectrum.text or "").split(), f"{place}: the spectrum of {name!r}")
    unit = _UNITS[spectrum.tag]
    if unit == FRACTION and values.max() > _HIGHEST_REFLECTANCE:
        raise InputError(f"{place}: {name!r} reaches {values.max():g}, and CxF has 1 for 100%. Export it again.")
    wavelength_nm = first_nm + step_nm * np.arange(len(values))
    conditions = _conditions(specification)
    spectra = Spectra([name], wavelength_nm, values[None], "CxF3", simulated=simulated, conditions=conditions)
    return RawSpectra(spectra, unit)


def _conditions(specification: Element) -> dict[str, str]:
    """Read how a sample was measured. What is not stated is empty."""

    def text_at(path: str) -> str:
        return specification.findtext(path, "").strip()

    angles = [text_at(".//SingleAngle/IlluminationAngle"), text_at(".//SingleAngle/MeasurementAngle")]
    other_geometry = text_at(".//UnknownGeometry").replace("Not stated", "")
    uv_filter = next(specification.iter("DeviceFilter"), Element(""))
    return {
        "geometry": "/".join(angles) if all(angles) else other_geometry,
        "specular": _SPECULAR_BY_SPHERE.get(text_at(".//SphereGeometry"), ""),
        "aperture": text_at(".//Aperture"),
        "uv": uv_filter.get("FilterDescription") or (uv_filter.text or "").strip(),
    }


def write_cxf(path: Path, batches: Sequence[Spectra]) -> None:
    """Write reflectances, with a specification for each way in which they were measured."""
    now = datetime.now(UTC).isoformat(timespec="seconds")
    root = Element("CxF", xmlns="http://colorexchangeformat.com/CxF3-core")
    _add_file_information(root, now, simulated=any(batch.simulated for batch in batches))
    resources = add_child(root, "Resources")
    objects = add_child(resources, "ObjectCollection")
    specifications = add_child(resources, "ColorSpecificationCollection")
    ids: dict[_ColorSpecification, str] = {}
    for batch in batches:
        grid_nm = _allowed_grid_nm(batch.wavelength_nm)
        resampled = reflectance_on(grid_nm, batch.wavelength_nm, batch.values)  # refuses too short a range
        conditions = {key: batch.conditions.get(key, "") for key in CONDITION_KEYS}
        specification = _ColorSpecification(f"{grid_nm[0]:.0f}", f"{grid_nm[1] - grid_nm[0]:.0f}", **conditions)
        if specification not in ids:
            ids[specification] = f"spec{len(ids) + 1}"
            _add_specification(specifications, ids[specification], specification)
        for name, values in zip(batch.names, resampled, strict=True):
            _add_sample(objects, name, values, now, specification.first_nm, ids[specification])
    markup.write(path, root)


def _allowed_grid_nm(wavelength_nm: Floats) -> Floats:
    """Keep wavelengths in even, whole steps, as the schema wants. Replace any others by a grid at 1 nm."""
    kept_nm = wavelength_nm[wavelength_nm >= _EARLIEST_START_NM]
    are_whole = not (kept_nm % 1).any()
    are_even = len(set(np.diff(kept_nm))) == 1
    if are_whole and are_even and kept_nm[0] <= _LATEST_START_NM:
        return kept_nm
    first_nm = np.clip(np.ceil(wavelength_nm[0]), _EARLIEST_START_NM, _LATEST_START_NM)
    last_nm = np.floor(min(wavelength_nm[-1], _LAST_RESAMPLED_NM))
    return np.arange(first_nm, last_nm + 1)


def _add_file_information(root: Element, now: str, simulated: bool) -> None:
    information = add_child(root, "FileInformation")
    add_child(information, "Creator", f"labctl {__version__}")
    add_child(information, "CreationDate", now)
    add_child(information, "Description", "Reflectance factors, with 1 for 100%")
    if simulated:
        add_child(information, "Comment", markup.SIMULATED)


def _add_sample(objects: Element, name: str, values: Floats, now: str, first_nm: str, specification_id: str) -> None:
    if not _LOWEST_REFLECTANCE < values.min() <= values.max() < _HIGHEST_REFLECTANCE:
        raise InputError(f"{name!r} leaves the range that CxF allows, -10% to 300%. Name a .csv file.")
    sample = add_child(objects, "Object", ObjectType="Standard", Name=name, Id=f"sample{len(objects) + 1}")
    add_child(sample, "CreationDate", now)
    colour_values = add_child(sample, "ColorValues")
    text = " ".join(f"{value:.7g}" for value in values)
    add_child(colour_values, "ReflectanceSpectrum", text, StartWL=first_nm, ColorSpecification=specification_id)


def _add_specification(specifications: Element, specification_id: str, specification: _ColorSpecification) -> None:
    """Add a specification in the schema's own words, and in free text where it has none."""
    element = add_child(specifications, "ColorSpecification", Id=specification_id)
    measurement = add_child(element, "MeasurementSpec")
    add_child(measurement, "MeasurementType", "Spectrum_Reflectance")
    geometry = add_child(measurement, "GeometryChoice")
    if sphere := _SPHERE_BY_SPECULAR.get(specification.specular):
        add_child(geometry, "SphereGeometry", sphere)
    else:
        add_child(geometry, "UnknownGeometry", specification.geometry or "Not stated")
    add_child(measurement, "WavelengthRange", StartWL=specification.first_nm, Increment=specification.step_nm)
    if specification.aperture:
        add_child(measurement, "Aperture", specification.aperture)
    if specification.uv:
        device = add_child(measurement, "Device")
        if re.fullmatch("Filter_(None|UVExcluded|UVD65|Partial|Custom)", specification.uv):
            add_child(device, "DeviceFilter", specification.uv)
        else:
            add_child(device, "DeviceFilter", "Filter_Custom", FilterDescription=specification.uv)
