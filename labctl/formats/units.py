"""What a file says that its values are, and what the user says. Neither is guessed."""

import math
import re
from contextlib import suppress
from itertools import islice
from typing import Literal, NamedTuple
from unicodedata import normalize

from ..errors import InputError
from ..spectrum import parse_unit

Kind = Literal["irradiance", "radiance", "reflectance", "relative"]


class Unit(NamedTuple):
    """Either part may be unknown."""

    kind: Kind | None = None
    factor: float | None = None
    """To SI, or to a fraction."""
    words: str = ""


UNSTATED = Unit()
PERCENT, FRACTION = Unit("reflectance", 0.01, "percent"), Unit("reflectance", 1.0, "fraction")
REFLECTANCE, RELATIVE = Unit("reflectance", None, "reflectance"), Unit("relative", None, "relative")
SOME_PERCENT = Unit(None, 0.01, "percent")
_OPTIONS = {"percent": PERCENT, "%": PERCENT, "fraction": FRACTION, "relative": RELATIVE}

_MOST_NAMED = 1000  # units in one text; the words beside each are searched
_POWER = re.compile(
    r"(?P<multiple>\d ?[*x×]? ?)?(?<![a-z])(?P<unit>(?:[mμunk]|milli|micro)?w(?:atts?)?"  # noqa: RUF001
    r"(?:[\s/.·⋅*()^_{}\-−12]{0,8}(?:steradian|st?r|nm|[μu]m|sqm|cm|m|per))+(?![a-z])(?:\^?\{?[-−]?[12]\}?)?)",  # noqa: RUF001
    re.IGNORECASE,
)
# What stands beside a unit and may change it: a prefix that is garbled or apart, a divisor or factor, or a rescaling.
_ALTERS_BEFORE = re.compile(r"([?\ufffd$;毫微]|(?<![^\W_])([mμun]|milli|micro)[\s-]+)$", re.IGNORECASE)
_ALTERS_AFTER = re.compile(r"[)\]]*\s*(/|per\b|[x×*] ?\d)", re.IGNORECASE)  # noqa: RUF001
_RESCALED = re.compile(r"\blog\d*\b|normali[sz]ed|归一|(?<![^\W_])[x×*] ?10|\b1e[+-]?\d|\b10\^", re.IGNORECASE)  # noqa: RUF001
_MULTIPLIER = re.compile(r"(multiplier|scal(e|ing) factor|倍率)\W+(?!1([.,]0*)?\s*$)\d", re.IGNORECASE | re.MULTILINE)
_OF_ONE_VALUE = re.compile(r"^.*(\bpeak\b|\bmax(imum)?\b|峰值).*$", re.IGNORECASE | re.MULTILINE)
_BARE = re.compile(r"(?<![A-Za-z])[mμu]W(?![A-Za-z])")
_PHOTONS = re.compile(r"(mol(?![a-z])|photons?|quanta)[^\t\n]{0,20}nm", re.IGNORECASE)
_NEITHER = re.compile(r"transmittance|absorbance|absorptance|%T\b|透射率|透过率|吸光度", re.IGNORECASE)
_NEITHER_AS_TITLE = re.compile(r"\s*(transmission|abs\.?|K/S|T(?=\s*[(\[]?%))[\s(\[%)\];]*", re.IGNORECASE)
_KINDS: dict[Kind, re.Pattern[str]] = {
    "irradiance": re.compile(r"irradiance|辐照度|辐射照度", re.IGNORECASE),
    "radiance": re.compile(r"radiance|辐亮度|辐射亮度", re.IGNORECASE),
    "reflectance": re.compile(r"r[eé]flectance|reflexionsgrad|反射率|反射比|%R\b|\bR ?[(\[]?%", re.IGNORECASE),
}
_OF_THE_TILE = re.compile(r"reflectance(?=[\s:=]*(tile|standard|plaque|0[.,]9|9\d))|白板反射率", re.IGNORECASE)
"""A light's file may describe the white that it was measured off."""
_IN_PERCENT = re.compile(r"(?<!\d)(?<!\d )%|percent|百分", re.IGNORECASE)
_AS_FRACTION = re.compile(r"fraction|\b0-1\b", re.IGNORECASE)
_OF_LIGHT = re.compile(r"intensit|power|spd|emission|强度|功率", re.IGNORECASE)
_IS_RELATIVE = re.compile(r"relative|normali[sz]ed|counts|\ba\. ?u\b|arb\.|arbitrary|相对|归一", re.IGNORECASE)


def given_unit(words: str | None) -> Unit:
    if words is None:
        return UNSTATED
    try:
        return _OPTIONS.get(words.strip().casefold()) or Unit(*parse_unit(words), words)
    except InputError as error:
        raise InputError(f"{error} For reflectances, write percent or fraction.") from None


def stated_unit(label: str, remarks: str = "") -> Unit:
    """By a spectrum's own label, or else by the remarks around its table, where % or "relative" may be of anything."""
    label, remarks = normalize("NFKC", label), _OF_THE_TILE.sub("", normalize("NFKC", remarks))
    if found := _PHOTONS.search(label) or _PHOTONS.search(remarks):
        raise InputError(f"it counts photons ({found[0]}). Export it in units of energy, such as W/m2/nm.")
    if found := _NEITHER_AS_TITLE.fullmatch(label):
        raise InputError(f"it holds {found[1]}, and labctl reads lights and reflectances. Give one of those.")
    if multiplier := _MULTIPLIER.search(remarks):
        return Unit(words=multiplier[1])
    if (unit := _power_in(label)).words:
        return unit
    kind, about_reflectance = _kind_in(label), _lines_with(_KINDS["reflectance"], remarks)
    if _IS_RELATIVE.search(label) and kind != "reflectance" and not about_reflectance:
        return RELATIVE
    if (
        kind != "reflectance"
        and (unit := _power_in(_OF_ONE_VALUE.sub("", remarks))).words
        and kind in (None, unit.kind)
    ):
        return unit
    kind = kind or _kind_in(remarks)
    if found := _NEITHER.search(label) or (None if kind else _NEITHER.search(remarks)):
        raise InputError(f"it holds {found[0]}, and labctl reads lights and reflectances. Give one of those.")
    if kind == "reflectance":
        words = f"{label} {about_reflectance}"
        return PERCENT if _IN_PERCENT.search(words) else FRACTION if _AS_FRACTION.search(words) else REFLECTANCE
    if _IN_PERCENT.search(label):
        return RELATIVE if kind or _OF_LIGHT.search(f"{label} {remarks}") else SOME_PERCENT
    return Unit(kind, None, kind or "")


def _lines_with(pattern: re.Pattern[str], text: str) -> str:
    return " ".join(filter(pattern.search, text.splitlines()))


def _kind_in(text: str) -> Kind | None:
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(text)), None)


def _power_in(text: str) -> Unit:
    """One that is not whole, or that the words beside it alter or contradict, gives no scale."""
    whole, partial = dict[tuple[Kind, float], str](), Unit(words=bare[0]) if (bare := _BARE.search(text)) else UNSTATED
    if len(named := [*islice(_POWER.finditer(text), _MOST_NAMED + 1)]) > _MOST_NAMED:
        return Unit(words=named[0][0])
    for found in named:
        words = found["unit"] + ")" * (found["unit"].count("(") - found["unit"].count(")"))
        if not words.isalpha():  # or it is someone's initials
            partial = Unit(words=found[0])
        before, after = text[: found.start("unit")].rpartition("\n")[2], text[found.end() :].partition("\n")[0]
        is_altered: object = (
            _ALTERS_BEFORE.search(before) or _ALTERS_AFTER.match(after) or _RESCALED.search(before + after)
        )
        is_altered = is_altered or words.casefold().endswith("per")
        with suppress(InputError):
            unit = parse_unit(words)
            if not (found["multiple"] or is_altered) and _kind_in(before.rpartition("\t")[2]) in (None, unit[0]):
                whole[unit] = words
    if len(whole) > 1:
        raise InputError(f"it says both {' and '.join(whole.values())}. Put each unit in its own column's title.")
    return next((Unit(*unit, words) for unit, words in whole.items()), partial)


def agreed(stated: Unit, given: Unit) -> Unit:
    """The user may fill in what the file leaves out, or ask for relative values, and may not contradict it."""
    if given == UNSTATED:
        return stated
    if given == RELATIVE and stated.kind != "reflectance":
        return given
    if stated.kind not in (None, given.kind) or (stated.factor and not math.isclose(stated.factor, given.factor or 0)):
        raise InputError(f"it says {stated.words}, and the unit given is {given.words}. Correct one of the two.")
    return given
