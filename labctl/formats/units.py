"""What a file says that its values are, and what the user says. Neither is guessed."""

import math
import re
from itertools import islice
from typing import Literal, NamedTuple
from unicodedata import normalize

from ..errors import InputError
from ..spectrum import parse_unit

Kind = Literal["irradiance", "radiance", "reflectance", "relative"]


class Unit(NamedTuple):
    """What a spectrum's values are, and their scale. Either may be unknown."""

    kind: Kind | None = None
    factor: float | None = None
    """To SI, or to a fraction."""
    words: str = ""


UNSTATED = Unit()
PERCENT = Unit("reflectance", 0.01, "percent")
FRACTION = Unit("reflectance", 1.0, "fraction")
REFLECTANCE = Unit("reflectance", None, "reflectance")
RELATIVE = Unit("relative", None, "relative")
BARE_PERCENT = Unit(None, 0.01, "percent")
"""A % that does not say of what."""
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
_LINE_ABOUT_A_PEAK = re.compile(r"^.*(\bpeak\b|\bmax(imum)?\b|峰值).*$", re.IGNORECASE | re.MULTILINE)
_BARE_WATTS = re.compile(r"(?<![A-Za-z])[mμu]W(?![A-Za-z])")
_PHOTONS = re.compile(r"(mol(?![a-z])|photons?|quanta)[^\t\n]{0,20}nm", re.IGNORECASE)
_OTHER_QUANTITY = re.compile(r"transmittance|absorbance|absorptance|%T\b|透射率|透过率|吸光度", re.IGNORECASE)
_OTHER_QUANTITY_AS_TITLE = re.compile(r"\s*(transmission|abs\.?|K/S|T(?=\s*[(\[]?%))[\s(\[%)\];]*", re.IGNORECASE)
_KINDS: dict[Kind, re.Pattern[str]] = {
    "irradiance": re.compile(r"irradiance|辐照度|辐射照度", re.IGNORECASE),
    "radiance": re.compile(r"radiance|辐亮度|辐射亮度", re.IGNORECASE),
    "reflectance": re.compile(r"r[eé]flectance|reflexionsgrad|反射率|反射比|%R\b|\bR ?[(\[]?%", re.IGNORECASE),
}
_TILE_REFLECTANCE = re.compile(r"reflectance(?=[\s:=]*(tile|standard|plaque|0[.,]9|9\d))|白板反射率", re.IGNORECASE)
"""A light's file may describe the white that it was measured off."""
_IN_PERCENT = re.compile(r"(?<!\d)(?<!\d )%|percent|百分", re.IGNORECASE)
_AS_FRACTION = re.compile(r"fraction|\b0-1\b", re.IGNORECASE)
_OF_LIGHT = re.compile(r"intensit|power|spd|emission|强度|功率", re.IGNORECASE)
_IS_RELATIVE = re.compile(r"relative|normali[sz]ed|counts|\ba\. ?u\b|arb\.|arbitrary|相对|归一", re.IGNORECASE)


def given_unit(words: str | None) -> Unit:
    """Parse the unit that the user gives, if any."""
    if words is None:
        return UNSTATED
    if option := _OPTIONS.get(words.strip().casefold()):
        return option
    try:
        kind, factor = parse_unit(words)
    except InputError as error:
        raise InputError(f"{error} For reflectances, write percent or fraction.") from None
    return Unit(kind, factor, words)


def stated_unit(label: str, remarks: str = "") -> Unit:
    """Find a spectrum's unit in its own label, or else in the remarks around its table.

    In the remarks, % or "relative" may be of anything, so there they do not count alone.
    """
    label = normalize("NFKC", label)
    remarks = _TILE_REFLECTANCE.sub("", normalize("NFKC", remarks))
    if photons := _PHOTONS.search(label) or _PHOTONS.search(remarks):
        raise InputError(f"it counts photons ({photons[0]}). Export it in units of energy, such as W/m2/nm.")
    if quantity := _OTHER_QUANTITY_AS_TITLE.fullmatch(label):
        raise _other_quantity_error(quantity[1])
    if multiplier := _MULTIPLIER.search(remarks):
        return Unit(words=multiplier[1])
    unit = _power_unit_in(label)
    if unit.words:
        return unit
    kind = _kind_in(label)
    if kind != "reflectance":
        if _IS_RELATIVE.search(label) and not _lines_about_reflectance(remarks):
            return RELATIVE
        unit = _power_unit_in(_LINE_ABOUT_A_PEAK.sub("", remarks))
        if unit.words and kind in (None, unit.kind):
            return unit
    return _unit_without_watts(kind or _kind_in(remarks), label, remarks)


def _unit_without_watts(kind: Kind | None, label: str, remarks: str) -> Unit:
    """Work out what values are when no unit of power goes with them."""
    quantity = _OTHER_QUANTITY.search(label)
    if not quantity and not kind:
        quantity = _OTHER_QUANTITY.search(remarks)
    if quantity:
        raise _other_quantity_error(quantity[0])
    if kind == "reflectance":
        return _reflectance_unit_in(f"{label} {_lines_about_reflectance(remarks)}")
    if _IN_PERCENT.search(label):
        is_of_light = kind or _OF_LIGHT.search(f"{label} {remarks}")
        return RELATIVE if is_of_light else BARE_PERCENT
    return Unit(kind, None, kind or "")


def _other_quantity_error(quantity: str) -> InputError:
    return InputError(f"it holds {quantity}, and labctl reads lights and reflectances. Give one of those.")


def _reflectance_unit_in(text: str) -> Unit:
    if _IN_PERCENT.search(text):
        return PERCENT
    return FRACTION if _AS_FRACTION.search(text) else REFLECTANCE


def _lines_about_reflectance(text: str) -> str:
    return " ".join(line for line in text.splitlines() if _KINDS["reflectance"].search(line))


def _kind_in(text: str) -> Kind | None:
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(text)), None)


def _power_unit_in(text: str) -> Unit:
    """Find a unit like mW/m2/nm. One that is not whole, or that the words beside it alter, has words and no scale."""
    mentions = list(islice(_POWER.finditer(text), _MOST_NAMED + 1))
    if len(mentions) > _MOST_NAMED:
        return Unit(words=mentions[0][0])
    bare_watts = _BARE_WATTS.search(text)
    partial = Unit(words=bare_watts[0]) if bare_watts else UNSTATED
    whole: dict[tuple[Kind | None, float | None], Unit] = {}
    for mention in mentions:
        unclosed_brackets = mention["unit"].count("(") - mention["unit"].count(")")
        words = mention["unit"] + ")" * unclosed_brackets
        if not words.isalpha():  # or it is someone's initials
            partial = Unit(words=mention[0])
        if unit := _whole_unit(text, mention, words):
            whole[unit.kind, unit.factor] = unit
    if len(whole) > 1:
        both = " and ".join(unit.words for unit in whole.values())
        raise InputError(f"it says both {both}. Put each unit in its own column's title.")
    return next(iter(whole.values()), partial)


def _whole_unit(text: str, mention: re.Match[str], words: str) -> Unit | None:
    """Parse a mention of a unit, unless it is not whole, or the rest of its line alters or contradicts it."""
    before = text[: mention.start("unit")].rpartition("\n")[2]
    after = text[mention.end() :].partition("\n")[0]
    if mention["multiple"] or words.casefold().endswith("per"):
        return None
    if _ALTERS_BEFORE.search(before) or _ALTERS_AFTER.match(after) or _RESCALED.search(before + after):
        return None
    try:
        kind, factor = parse_unit(words)
    except InputError:
        return None
    before_in_its_cell = before.rpartition("\t")[2]
    if _kind_in(before_in_its_cell) not in (None, kind):
        return None
    return Unit(kind, factor, words)


def reconcile_units(stated: Unit, given: Unit) -> Unit:
    """Reconcile the file's unit with the user's.

    The user may fill in what the file leaves out, or ask for relative values, and may not contradict the file.
    """
    if given == UNSTATED:
        return stated
    if given == RELATIVE and stated.kind != "reflectance":
        return given
    kinds_differ = stated.kind not in (None, given.kind)
    scales_differ = stated.factor and not math.isclose(stated.factor, given.factor or 0)
    if kinds_differ or scales_differ:
        raise InputError(f"it says {stated.words}, and the unit given is {given.words}. Correct one of the two.")
    return given
