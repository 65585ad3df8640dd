"""The headings by which the columns of a table of ratings are known."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from .headings import first_of

OBSERVER_KEYS = ("observer", "observer_id", "participant", "participant_id", "subject", "subject_id", "rater", "judge")
CONDITION_KEYS = (
    "condition", "condition_id", "light", "lamp", "illuminant", "light_source", "stimulus", "sample", "target",
)  # fmt: skip
RATING_KEYS = ("rating", "score")
EXHIBIT_KEYS = ("exhibit", "painting", "artwork", "object", "scene")
SCALE_KEYS = ("scale", "question", "attribute")
AVERAGES = ("mean", "average", "avg", "median", "平均", "平均值")
SUMMARIES = (*AVERAGES, "sd", "std", "stdev", "total", "sum", "合计", "标准差")
OCCASIONS = (
    "repeat", "rep", "repetition", "replicate", "presentation", "session", "visit", "day", "run", "block", "round",
    "trial", "date", "time", "kind", "showing", "swapped",
)  # fmt: skip
"""The first words of the headings under which true repeats may differ."""
_NOT_RATINGS = (
    "", "age", "sex", "gender", "group", "date", "time", "session", "visit", "trial", "id", "index", "no", "number",
    "note", "duration", "timestamp", "simulated", "cct", "duv", "rf", "rg", "ra", "cri", "lux", *SUMMARIES,
)  # fmt: skip
NO_SCALE = re.compile(
    r"(.*_)?(sd|std|stdev|se|sem|ci|var|id|index|no|number|count|hex|time|rt|ms)(_.*)?|.*(number|index)|"
    r"(cie_?|s?rgb_|lch_)?([xyzuvrgbch]|chroma|hue|hab)(_?(ab|star|deg|angle))?_?\d?|(d|delta_?|δ)[elabch](_?(ab|\d+))?|"
    r"|n|raters|observers|total|sum|mean|average|median|age|sex|gender|group|date|timestamp|duration(_s)?|session|visit|"
    r"trial|block|order|run|repeat|kind|notes?|simulated|left_out"
)
"""The headings of numeric columns that are no scale."""
_LONGEST_LABEL = 200  # characters
_WITH_ENDS = re.compile(
    r"(.*?)\s*[(\[（]\s*([-+−]?\d+(?:\.\d+)?)\s*(?:-|–|\.\.+|~|to)\s*([-+−]?\d+(?:\.\d+)?)\s*[)\]）]"  # noqa: RUF001
)

Ends = tuple[float, float]
RoleKeys = dict[str, str]
"""The heading that plays each role, such as "participant" for "observer". It is empty if none does."""


class RatingCell(NamedTuple):
    """Where a rating is in a table."""

    row: int
    column: int
    titled: dict[str, str]
    """By role, any label that the column's title gives, as the condition is in a grid."""


def role_keys(header: list[str]) -> RoleKeys:
    """Find the heading for each role. A rating's may give its range, as in "Rating (0-10)"."""
    rating = first_of(RATING_KEYS, header)
    with_a_range = [key for key in header if key.rstrip("_0123456789") in RATING_KEYS]
    if not rating and len(with_a_range) == 1:
        rating = with_a_range[0]
    return {
        "observer": first_of(OBSERVER_KEYS, header),
        "condition": first_of(CONDITION_KEYS, header),
        "rating": rating,
        "exhibit": first_of(EXHIBIT_KEYS, header),
        "scale": first_of(SCALE_KEYS, header),
    }


def name_and_ends(label: str) -> tuple[str, Ends | None]:
    """Split a label like "cold-warm (1-5)" into the scale's name and its ends, if it gives them."""
    if match := _WITH_ENDS.fullmatch(label[:_LONGEST_LABEL]):
        low, high = (float(end.replace("\N{MINUS SIGN}", "-")) for end in match.group(2, 3))
        if low < high:
            return match[1] or "rating", (low, high)
    return label or "rating", None


def is_summary(key: str) -> bool:
    return _starts_with_one_of(key, SUMMARIES)


def is_other_than_ratings(key: str) -> bool:
    """Recognise the heading of a column like age, CCT or a mean."""
    return _starts_with_one_of(key, _NOT_RATINGS)


def _starts_with_one_of(key: str, words: Sequence[str]) -> bool:
    """Judge a heading by its first word. With a number, as in "Group 1" or "Rf 90", it is a name."""
    return key.partition("_")[0] in words and not any(character.isdigit() for character in key)
