"""The headings by which the columns of a table of ratings are known."""

from typing import NamedTuple

from .headings import first_of

OBSERVER_KEYS = ("observer", "observer_id", "participant", "participant_id", "subject", "subject_id", "rater", "judge")
_CONDITION_KEYS = (
    "condition", "condition_id", "light", "lamp", "illuminant", "light_source", "stimulus", "sample", "target",
)  # fmt: skip
RATING_KEYS = ("rating", "score")
EXHIBIT_KEYS = ("exhibit", "painting", "artwork", "object", "scene")
SCALE_KEYS = ("scale", "question", "attribute")
AVERAGES = ("mean", "average", "avg", "median", "平均", "平均值")
SUMMARIES = (*AVERAGES, "sd", "std", "stdev", "total", "sum", "合计", "标准差")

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
        "condition": first_of(_CONDITION_KEYS, header),
        "rating": rating,
        "exhibit": first_of(EXHIBIT_KEYS, header),
        "scale": first_of(SCALE_KEYS, header),
    }
