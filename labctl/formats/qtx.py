"""Datacolor's QTX."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..spectrum import Floats
from .lists import numbers_in
from .sheets import Sheet
from .spectra import RawSpectra, Spectra
from .tables import log
from .units import PERCENT

_RECOGNISED_WITHIN_CHARACTERS = 20_000
_PREFIXES = {"STANDARD_DATA": "STD_", "BATCH_DATA": "BAT_"}
_SECTION = re.compile(r"^[ \t]*\[(\w+)[^\]\n]*\]", re.MULTILINE)
_KEY = re.compile(r"^[ \t]*([A-Za-z][^=\n,]*)=", re.MULTILINE)
_CONDITIONS = {
    "specular": r"\bSC[IE]\b",
    "aperture": r"\b\w*[LMS]AV\b",
    "uv": r"\bUV\s?\w+",
    "geometry": r"\b(?:d|45|0)/(?:8|0|45)\b",
}


class _QtxSection(NamedTuple):
    """One standard or batch."""

    place: str
    prefix: str
    """What each of its own keys starts with."""
    values: dict[str, str]

    def text(self, key: str) -> str:
        return self.values.get(self.prefix + key, "")

    def numbers(self, key: str) -> Floats:
        cells = self.text(key).replace(",", " ").split()
        return numbers_in(cells, f"{self.place}: {self.prefix}{key} of {self.text('NAME')!r}")


def is_qtx(sheet: Sheet) -> bool:
    titles = _SECTION.findall(sheet.text, 0, _RECOGNISED_WITHIN_CHARACTERS)
    return any(title.upper() in _PREFIXES for title in titles)


def read_qtx(sheet: Sheet) -> list[RawSpectra]:
    """Read each standard and batch that has a spectrum."""
    batches = []
    for section in _sections(sheet):
        if not section.text("R").strip(", ") or section.text("REFLPOINTS").startswith("-1"):
            log.warning("%s: %r has no spectrum, and is left out.", section.place, section.text("NAME"))
        else:
            batches.append(RawSpectra(_read_spectrum(section), PERCENT))
    return batches


def _read_spectrum(section: _QtxSection) -> Spectra:
    """Read a section's reflectance, in percent."""
    name = section.text("NAME")
    percent = section.numbers("R")
    count = section.numbers("REFLPOINTS")[0]
    first_nm = section.numbers("REFLLOW")[0]
    step_nm = section.numbers("REFLINTERVAL")[0]
    if len(percent) != count:
        raise InputError(
            f"{section.place}: {name!r} has {len(percent)} values, and {section.prefix}REFLPOINTS says {count:g}. "
            "Export it again."
        )
    viewing = section.text("VIEWING")
    if "%T" in viewing.upper():
        raise InputError(f"{section.place}: {name!r} is a transmittance. Measure it in reflection.")
    wavelength_nm = first_nm + step_nm * np.arange(len(percent))
    return Spectra([name], wavelength_nm, percent[None], "QTX", conditions=_conditions(viewing))


def _conditions(viewing: str) -> dict[str, str]:
    """Pick the conditions of measurement out of a text like "%R LAV SCI UV Inc"."""
    conditions = {}
    for key, pattern in _CONDITIONS.items():
        if found := re.search(pattern, viewing, re.IGNORECASE):
            conditions[key] = found[0]
    conditions["specular"] = conditions.get("specular", "").upper()
    conditions["mode"] = viewing
    return conditions


def _sections(sheet: Sheet) -> Iterator[_QtxSection]:
    """Yield each standard and batch. A value may run over several lines."""
    before, *titles_and_bodies = _SECTION.split(sheet.text)
    line = before.count("\n") + 1
    for title, body in zip(titles_and_bodies[::2], titles_and_bodies[1::2], strict=True):
        if prefix := _PREFIXES.get(title.upper()):
            _, *keys_and_values = _KEY.split(body)
            pairs = zip(keys_and_values[::2], keys_and_values[1::2], strict=True)
            values = {key.strip().upper(): value.strip() for key, value in pairs}
            yield _QtxSection(f"{sheet.name}, the section at line {line}", prefix, values)
        line += body.count("\n")
