"""Datacolor's QTX."""

import re
from collections.abc import Iterator

import numpy as np

from ..errors import InputError
from .lists import numbers_in
from .sheets import Sheet
from .spectra import Found, Spectra
from .tables import log
from .units import PERCENT

_PREFIXES = {"STANDARD_DATA": "STD_", "BATCH_DATA": "BAT_"}
_SECTION = re.compile(r"^[ \t]*\[(\w+)[^\]\n]*\]", re.MULTILINE)
_KEY = re.compile(r"^[ \t]*([A-Za-z][^=\n,]*)=", re.MULTILINE)
_CONDITIONS = {"specular": r"\bSC[IE]\b", "aperture": r"\b\w*[LMS]AV\b", "uv": r"\bUV\s?\w+"}
_CONDITIONS["geometry"] = r"\b(?:d|45|0)/(?:8|0|45)\b"


def is_qtx(sheet: Sheet) -> bool:
    return any(title.upper() in _PREFIXES for title in _SECTION.findall(sheet.text, 0, 20_000))


def read_qtx(sheet: Sheet) -> list[Found]:
    found = []
    for line, own, keys in _sections(sheet.text):
        name, viewing = keys.get(f"{own}NAME", ""), keys.get(f"{own}VIEWING", "")
        place = f"{sheet.name}, the section at line {line}"
        if not keys.get(f"{own}R", "").strip(", ") or keys.get(f"{own}REFLPOINTS", "").startswith("-1"):
            log.warning("%s: %r has no spectrum, and is left out.", place, name)
            continue
        percent, (count, *_), (first_nm, *_), (step_nm, *_) = (
            numbers_in(keys.get(own + key, "").replace(",", " ").split(), f"{place}: {own}{key} of {name!r}")
            for key in ("R", "REFLPOINTS", "REFLLOW", "REFLINTERVAL")
        )
        if len(percent) != count:
            raise InputError(
                f"{place}: {name!r} has {len(percent)} values, and {own}REFLPOINTS says {count:g}. Export it again."
            )
        if "%T" in viewing.upper():
            raise InputError(f"{place}: {name!r} is a transmittance. Measure it in reflection.")
        conditions = {key: m[0] for key, pattern in _CONDITIONS.items() if (m := re.search(pattern, viewing, re.I))}
        conditions |= {"specular": conditions.get("specular", "").upper(), "mode": viewing}
        at_nm = first_nm + step_nm * np.arange(len(percent))
        found.append(Found(Spectra([name], at_nm, percent[None], "QTX", conditions=conditions), PERCENT))
    return found


def _sections(text: str) -> Iterator[tuple[int, str, dict[str, str]]]:
    """Each standard's and batch's line, prefix and keys. A value may run over several lines."""
    before, *parts = _SECTION.split(text)
    line = before.count("\n") + 1
    for title, section in zip(parts[::2], parts[1::2], strict=True):
        _, *items = _KEY.split(section)
        if own := _PREFIXES.get(title.upper()):
            pairs = zip(items[::2], items[1::2], strict=True)
            yield line, own, {key.strip().upper(): value.strip() for key, value in pairs}
        line += section.count("\n")
