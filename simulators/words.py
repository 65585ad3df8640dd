"""Which attribute of a light a question asks about, as a simulated observer reads its words."""

import re
from functools import cache
from typing import NamedTuple

from labctl.trials.questions import Question, Scale, means_first_at_low_end

SIMILARITY = "similarity"
_WORDS = {
    SIMILARITY: ("similar|alike|identical|same|match|faithful|相似|相同|一样", "differen|distort|不同|差异"),
    "preference": ("prefer|like|good|better|best|excellent|accept|beautiful|attractive|喜欢", "bad|worse|poor|ugly"),
    "pleasantness": ("pleas|comfort|cosy|cozy|cosier|cozier|舒适", "annoy"),
    "naturalness": ("natural|自然", "artificial"),
    "warmth": ("warm|暖", "cold|cool|冷"),
    "brightness": ("bright|lighter|亮", "dim|dark|暗"),
    "vividness": ("vivid|colou?rful|saturat|鲜艳", "dull|drab|pale"),
    "clarity": ("clear|clarity|sharp|清晰", "blur|hazy"),
    "liveliness": ("liveli|lively|stimulat|excit|alert|active", "calm|relax|quiet|sleepy"),
    "softness": ("soft|柔和", "hard|harsh"),
    "greenness": ("green|绿", "pink|purpl"),
    "whiteness": ("white|neutral|白", "tint"),
}
"""By attribute, how the words for more of it and for less of it begin. The first that a text has is taken."""
_WORD_START = r"(?<![a-z])(?P<prefix>un|dis|de|in)?"
_NEGATION = re.compile(r"\b(?:not?|less|least)\b|[不没无]")


class Sense(NamedTuple):
    attribute: str
    """One of `_WORDS` or, for unknown words, those words."""
    sign: int
    """1 if more of the attribute is rated higher, or is chosen, and -1 if less is."""


def sense_of(question: Question) -> Sense:
    """Read a scale's high label, or else its low label, its question or its name. A choice has only its question."""
    if not isinstance(question, Scale):
        return sense_of_words(question.question) or Sense(question.question.casefold(), 1)
    high = question.high_label.casefold()
    low = question.low_label.casefold()
    if sense := sense_of_words(high):
        return sense
    if sense := sense_of_words(low):
        return sense if question.names_sides else Sense(sense.attribute, -sense.sign)
    if sense := sense_of_words(question.question) or sense_of_words(question.name):
        return sense
    sign = 1 if low < high or question.names_sides else -1
    return Sense(f"{question.question.casefold()} {min(low, high)}-{max(low, high)}", sign)


def points_to_first(scale: Scale) -> bool:
    """Say whether a sided scale's high end stands for the left or the first."""
    return means_first_at_low_end(scale.low_label, scale.high_label) is False


@cache
def sense_of_words(text: str) -> Sense | None:
    """Find a known word in a text. "Not", "less" or a prefix such as "un" turns it round."""
    text = text.casefold()
    for attribute, (more, less) in _WORDS.items():
        found = re.search(rf"{_WORD_START}(?:{more}|(?P<less>{less}))", text)
        if found:
            turns = [found["less"], found["prefix"], _NEGATION.search(text, endpos=found.start())]
            return Sense(attribute, (-1) ** sum(map(bool, turns)))
    return None
