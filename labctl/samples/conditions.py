"""Measuring conditions in one spelling, so that like readings fall into one set."""

import re
from collections.abc import Mapping
from unicodedata import normalize

from ..errors import InputError

KEYS = ("specular", "geometry", "aperture", "uv")
_SPECULAR = {
    "SCI": r"sci|spin|spi|i|(specular[ _]?(component )?)?in(c|cl|cluded)?",
    "SCE": r"sce|spex|spe|e|(specular[ _]?(component )?)?ex(c|cl|cluded)?",
}
_UNKNOWN = ("", "-", "n/a", "na", "none", "other", "unknown", "not known", "not stated")
_SIDE = r"(d[ie]?|\d+)(?:[.,]0+)?\s*°?\s*[acx]?"
_SPHERES = {"di": "SCI", "de": "SCE"}


def conditions_of(stated: Mapping[str, str | None]) -> dict[str, str]:
    """Those that are known. 45°a:0° is 45/0, and the CIE's di:8° is d/8 with SCI."""
    found = {key: text for key in KEYS if (text := " ".join(normalize("NFKC", stated.get(key) or "").split()))}
    for key in ("specular", "geometry"):
        if found.get(key, "").casefold() in _UNKNOWN:
            found.pop(key, None)
    if words := found.get("specular"):
        modes = [mode for mode, pattern in _SPECULAR.items() if re.fullmatch(pattern, words.strip("."), re.IGNORECASE)]
        if not modes:
            raise InputError(f"The specular mode is {words[:30]!r}. Give SCI (gloss included) or SCE (excluded).")
        found["specular"] = modes[0]
    if angles := re.fullmatch(rf"{_SIDE}\s*[/:]\s*{_SIDE}", found.get("geometry", "").casefold()):
        for mode in filter(None, map(_SPHERES.get, angles.groups())):
            if found.setdefault("specular", mode) != mode:
                raise InputError(f"The geometry {found['geometry']} is {mode}, and not {words}. Correct one.")
        found["geometry"] = "/".join("d" if side in _SPHERES else side for side in angles.groups())
    return found
