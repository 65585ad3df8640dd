"""The headings by which the columns of a table of choices are known."""

from typing import NamedTuple

from .headings import first_of
from .ratings_headings import EXHIBIT_KEYS, OBSERVER_KEYS, SCALE_KEYS

_ENDS = (("first", "second"), ("left", "right"), ("a", "b"), ("1", "2"), ("1st", "2nd"), ("左", "右"))
_NOUNS = (
    "condition", "cond", "stimulus", "stim", "light", "lamp", "sample", "item", "option", "image", "interval", "object",
)  # fmt: skip
_VERBS = ("chosen", "selected", "preferred", "chose", "wins", "won", "win")
_CHOSEN_KEYS = ("chosen", "winner", "choice", "selected", "selection", "preferred", "preference", "response", "answer")
_PAIR_KEYS = [
    (form.format(noun=noun, end=first), form.format(noun=noun, end=second))
    for form in ("{end}", "{noun}_{end}", "{noun}{end}", "{end}_{noun}")
    for first, second in _ENDS
    for noun in _NOUNS
]


def _flag_keys(side: int) -> list[str]:
    """List the headings of a column that is true where one side was chosen, such as is_a_selected."""
    forms = ("{verb}_{end}", "{end}_{verb}", "is_{end}_{verb}", "{end}_is_{verb}")
    return [form.format(verb=verb, end=ends[side]) for form in forms for ends in _ENDS for verb in _VERBS]


ANSWER_KEYS = {
    "chosen_name": ["chosen_name"],
    "chosen_side": ["chosen_side"],
    "chosen": [*_CHOSEN_KEYS, "选择"],
    "chose_first": _flag_keys(0),
    "chose_second": _flag_keys(1),
}
"""By the way in which it gives the answer, a column's headings. `chosen` may hold names or sides."""
ROLES = ("observer", "first", "second", *ANSWER_KEYS, "winner", "loser", "exhibit", "scale", "count")
NEEDED_COLUMNS = {
    "observer": OBSERVER_KEYS,
    "first": list(dict.fromkeys(first for first, _ in _PAIR_KEYS)),
    "second": list(dict.fromkeys(second for _, second in _PAIR_KEYS)),
    "chosen": [key for keys in ANSWER_KEYS.values() for key in keys],
}


class ChoiceKeys(NamedTuple):
    """The heading that plays each role. It is empty if none does."""

    observer: str
    first: str
    second: str
    answer: str
    answer_role: str
    """Which of `ANSWER_KEYS` it is."""
    exhibit: str
    scale: str
    frequency: str


def choice_keys(header: list[str], given_roles: list[str]) -> ChoiceKeys | None:
    """Find each role's heading, or return None if this is no header of choices. Roles that the user gave go first."""
    pair = _pair_keys(header, given_roles)
    answers = [(key, role) for role, keys in ANSWER_KEYS.items() for key in keys if key in header]
    answers.sort(key=lambda answer: answer[0] not in given_roles)
    if not pair and "winner" in header and "loser" in header:
        pair = ("winner", "loser")
        answers = [("winner", "chosen_name")]
    if not pair or not answers:
        return None
    return ChoiceKeys(
        first_of(OBSERVER_KEYS, header),
        *pair,
        *answers[0],
        exhibit=first_of(EXHIBIT_KEYS, header),
        scale=first_of((*SCALE_KEYS, "criterion"), header),
        frequency=first_of(("count", "frequency", "freq"), header),
    )


def _pair_keys(header: list[str], given_roles: list[str]) -> tuple[str, str] | None:
    """Find two headings that go together, such as left and right. One that the user named goes with any other."""
    if "first" in given_roles or "second" in given_roles:
        first = first_of(NEEDED_COLUMNS["first"], header)
        second = first_of(NEEDED_COLUMNS["second"], header)
        return (first, second) if first and second else None
    keys = set(header)
    return next((pair for pair in _PAIR_KEYS if keys.issuperset(pair)), None)
