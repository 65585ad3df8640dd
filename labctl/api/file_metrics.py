"""The rows that `labctl metrics` gives for a file's spectra: a light's metrics, or a surface's colour."""

from dataclasses import fields
from typing import Any

from ..errors import InputError
from ..formats import tm27
from ..formats.spectra import Spectra
from ..light import surfaces, tables
from ..light.exhibit import FIDELITY_KEYS, Exhibit, fidelity_on
from ..light.metrics import Metrics, metrics
from ..spectrum import LEAST_RANGE_NM

_NOTHING = dict.fromkeys([*(each.name for each in fields(Metrics)), "lab", "xyz", "viewing"])


def rows_of(
    spectra: Spectra, material: str, illuminant: str, observer_deg: int, exhibit: Exhibit | None = None
) -> list[dict[str, Any]]:
    """Give a row for each spectrum. Every row has every key, with None for what does not apply."""
    first_nm, last_nm = spectra.wavelength_nm[[0, -1]]
    low_nm, high_nm = LEAST_RANGE_NM
    if spectra.kind == "reflectance":
        rows = _surfaces(spectra, illuminant, observer_deg)
    elif spectra.read_as.startswith(tm27.FORMAT) and (first_nm > low_nm or last_nm < high_nm):
        # A table that short is refused, as cut off. This file is whole, and the standard's own example is one.
        reason = f"it covers {first_nm:g}-{last_nm:g} nm, and colorimetry needs {low_nm}-{high_nm}"
        rows = [{"undefined": reason}] * len(spectra.names)
    else:
        rows = [*metrics(spectra.wavelength_nm, spectra.values, spectra.unit, material).rows()]
        if exhibit:
            on_exhibit = fidelity_on(exhibit, spectra.wavelength_nm, spectra.values).rows()
            rows = [row | more for row, more in zip(rows, on_exhibit, strict=True)]
    about = {"kind": spectra.kind, "read_as": spectra.read_as, "simulated": spectra.simulated}
    if exhibit:
        rows = [dict.fromkeys(FIDELITY_KEYS) | row for row in rows]
        about["simulated"] = spectra.simulated or exhibit.simulated
    return [{"name": name} | _NOTHING | row | about for name, row in zip(spectra.names, rows, strict=True)]


def _surfaces(spectra: Spectra, illuminant: str, observer_deg: int) -> list[dict[str, Any]]:
    """Give each reflectance's XYZ and CIELAB, under a CIE illuminant."""
    name = tables.illuminant_named(illuminant)
    if not name:
        raise InputError(f"{illuminant!r} is not a CIE illuminant. Give one such as D65, D50, A, FL11 or LED-B3.")
    if observer_deg not in (2, 10):
        raise InputError(f"There is no standard observer of {observer_deg} degrees. Give 2 or 10.")
    all_xyz, all_lab = surfaces.tristimulus(spectra.wavelength_nm, spectra.values, name, 2 if observer_deg == 2 else 10)
    about = {"viewing": f"{name}/{observer_deg}", "undefined": "", **spectra.conditions}
    return [{"lab": lab, "xyz": xyz} | about for xyz, lab in zip(all_xyz.tolist(), all_lab.tolist(), strict=True)]
