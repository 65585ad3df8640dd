"""How a report writes numbers, lists and factors. Templates have this module as `say`."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..analysis.factorial.terms import FREE
from ..analysis.factorial.wording import level_text, p_text
from ..analysis.paired.wording import p_clause
from ..formats.ratings_factors import Level
from ..messages.status_text import counted

__all__ = ["counted", "p_clause", "p_text"]
_FACTORS = {
    "cct_k": ("CCT", "K"),
    "lux": ("illuminance", "lx"),
    "duv": ("Duv", ""),
    "rf": ("Rf", ""),
    "rg": ("Rg", ""),
    "u_prime": ("u'", ""),
    "v_prime": ("v'", ""),
}
"""The name and unit of each key of a target that a paper would write otherwise."""
_MOST_LISTED = 12
_RELIABLE_ALPHA = 0.7


def joined(texts: Iterable[str]) -> str:
    """List texts as a sentence does. Of very many, count the rest."""
    items = list(texts)
    if len(items) > _MOST_LISTED:
        items[_MOST_LISTED - 2 :] = [f"{len(items) - _MOST_LISTED + 2} more"]
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} and {items[-1]}"


def capitalised(text: str) -> str:
    """Begin a heading with a capital, and leave the rest as it is."""
    return text[:1].upper() + text[1:]


def interval(low: float | None, high: float | None) -> str:
    return "\N{EN DASH}" if low is None or high is None else f"{low:z.2f} to {high:z.2f}"


def estimate(value: float, low: float | None, high: float | None) -> str:
    """Write a value, with its interval if it has one."""
    return f"{value:z.2f}" if low is None else f"{value:z.2f} ({interval(low, high)})"


def span(values: ArrayLike, digits: int = 0) -> str:
    """Write the range of the finite values, or their one value."""
    finite = np.asarray(values, float)[np.isfinite(np.asarray(values, float))]
    if not finite.size:
        return "undefined"
    return " to ".join(dict.fromkeys(f"{end:z.{digits}f}" for end in (finite.min(), finite.max())))


def duration(duration_s: float) -> str:
    return f"{duration_s / 60:.3g} min" if duration_s >= 120 else f"{duration_s:g} s"


def factor(key: str) -> str:
    """Name a factor, or an interaction such as cct_k:lux."""
    return " \N{MULTIPLICATION SIGN} ".join(_FACTORS.get(part, (part, ""))[0] for part in key.split(":"))


def factor_title(key: str) -> str:
    """Name a factor with its unit, for an axis or a legend."""
    name, unit = _FACTORS.get(key, (key, ""))
    return capitalised(f"{name} ({unit})") if unit else name


def level(value: Level) -> str:
    return FREE if value is None else level_text(value)


def levels(key: str, values: Sequence[Level]) -> str:
    """List a factor's levels, with its unit."""
    _, unit = _FACTORS.get(key, (key, ""))
    given = [level(value) for value in values if level(value) != FREE]
    text = f"{joined(given)} {unit}".strip() if given else FREE
    return f"{text}, or {FREE}" if 0 < len(given) < len(values) else text


def setting(key: str, value: Level) -> str:
    """Write one level so that its factor is plain: 2850 K, or Duv -0.01."""
    name, unit = _FACTORS.get(key, (key, ""))
    return f"{level(value)} {unit}" if unit and level(value) != FREE else f"{name} {level(value)}"


def on_reliability(alphas: Sequence[float]) -> str:
    """Say how reliable the observers' mean is, from Cronbach's alpha on each scale."""
    reliable = sum(alpha >= _RELIABLE_ALPHA for alpha in alphas)
    verdict = f"reliable on {reliable} of {len(alphas)} scales"
    if len(alphas) == 1:
        verdict = "reliable" if reliable else "not reliable"
    alpha = f"Cronbach's alpha {span(alphas, 2)}, where {_RELIABLE_ALPHA} is usually taken as enough"
    return f"The observers' mean is {verdict} ({alpha})."
