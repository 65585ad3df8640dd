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
    """Spell the conditions that are known in one way. 45°a:0° is 45/0, and the CIE's di:8° is d/8 with SCI."""
    found = _known(stated)
    words = found.get("specular")
    if words:
        found["specular"] = _specular_mode(words)
    angles = re.fullmatch(rf"{_SIDE}\s*[/:]\s*{_SIDE}", found.get("geometry", "").casefold())
    if not angles:
        return found
    implied_modes = [_SPHERES[side] for side in angles.groups() if side in _SPHERES]
    for mode in implied_modes:
        found.setdefault("specular", mode)
        if found["specular"] != mode:
            raise InputError(f"The geometry {found['geometry']} is {mode}, and not {words}. Correct one.")
    found["geometry"] = "/".join("d" if side in _SPHERES else side for side in angles.groups())
    return found


def _known(stated: Mapping[str, str | None]) -> dict[str, str]:
    """Tidy each condition's spaces, and drop those that are empty or that say only "unknown"."""
    known = {}
    for key in KEYS:
        text = " ".join(normalize("NFKC", stated.get(key) or "").split())
        is_unknown = key in ("specular", "geometry") and text.casefold() in _UNKNOWN
        if text and not is_unknown:
            known[key] = text
    return known


def _specular_mode(words: str) -> str:
    for mode, pattern in _SPECULAR.items():
        if re.fullmatch(pattern, words.strip("."), re.IGNORECASE):
            return mode
    raise InputError(f"The specular mode is {words[:30]!r}. Give SCI (gloss included) or SCE (excluded).")
