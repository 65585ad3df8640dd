"""A semantic scale, and the ways in which a designer names a point on it."""

import re
from collections.abc import Sequence
from typing import Self

from ...errors import InputError
from ...formats.headings import heading
from ...settings import Stored, name_unknown

_BETWEEN_WORDS = re.compile(r"\s+(?:to|vs\.?)\s+|\s*[-–—/_]\s*")  # noqa: RUF001
MOST_SCALES = 200
_PLAINLY = 0.75
"""How far towards its end a word with no score asks for: 4 on a scale of 1 to 5."""


class ScoredScale(Stored):
    name: str
    low: float
    high: float
    low_word: str = ""
    high_word: str = ""
    bounded: bool = True
    """False where the ends are not known, and `low` and `high` are only the lowest and the highest rating."""

    @classmethod
    def named(cls, name: str, low: float, high: float, bounded: bool = True) -> Self:
        """A name such as "cold-warm" gives the two words."""
        words = _BETWEEN_WORDS.split(name)
        low_word, high_word = words if len(words) == 2 and all(words) else ("", "")
        return cls(name=name, low=low, high=high, low_word=low_word, high_word=high_word, bounded=bounded)

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def digits(self) -> int:
        """The decimals that a score deserves."""
        return sum(self.span < each for each in (0.01, 0.1, 2, 20, 1000))

    def written(self, score: float) -> str:
        return f"{score:z.{self.digits}f}"


def find_scale(scales: Sequence[ScoredScale], word: str) -> tuple[int, bool]:
    """The place of the scale that has this name or word, and whether that is its low end's word."""
    key = heading(word)
    found = [(place, False) for place, scale in enumerate(scales) if scale.name == word]
    found = found or [(place, False) for place, scale in enumerate(scales) if key and heading(scale.name) == key]
    found = found or [
        (place, is_low)
        for place, scale in enumerate(scales)
        for is_low, end in [(True, scale.low_word), (False, scale.high_word)]
        if key and heading(end) == key
    ]
    if len(found) > 1:
        raise InputError(f"{word!r} is on both {scales[found[0][0]].name} and {scales[found[1][0]].name}. Name one.")
    if not found:
        known = [each for scale in scales for each in (scale.name, scale.low_word, scale.high_word) if each]
        raise InputError(name_unknown("scale", word, known))
    return found[0]


def target_of(scales: Sequence[ScoredScale], word: str, score: float | None) -> tuple[int, float]:
    """A score goes towards its word: on 1 to 5, cold=4 is cold-warm=2."""
    place, is_low = find_scale(scales, word)
    scale = scales[place]
    if score is None:
        if scale.high_word and heading(word) == heading(scale.name):
            raise InputError(f"Give {scale.name} a score, or give one of its words alone, such as {scale.high_word}.")
        score = round(scale.low + _PLAINLY * scale.span, scale.digits)
    elif is_low and not scale.bounded:
        raise InputError(
            f"The ends of {scale.name} are not known, so {word}={score:g} cannot be turned round. "
            f"Give the score as {scale.name}=..., or fit again with --ends."
        )
    elif not (scale.low <= score <= scale.high if scale.bounded else abs(score - scale.low) < 100 * scale.span):
        raise InputError(f"{word}={score:g} is off its scale. Give a score from {scale.low:g} to {scale.high:g}.")
    return place, round(scale.low + scale.high - score, 9) if is_low else score
