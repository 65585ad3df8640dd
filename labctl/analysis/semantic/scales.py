"""A semantic scale as a fit knows it, and the ways in which a designer names a point on it."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from ...errors import InputError
from ...formats.headings import heading
from ...settings import Stored, name_unknown

_BETWEEN_WORDS = re.compile(r"\s+(?:to|vs\.?)\s+|\s*[-–—/_]\s*")  # noqa: RUF001
MOST_SCALES = 200
_BARE_WORD_SHARE = 0.75
"""How far towards its end a word with no score asks for: 4 on a scale of 1 to 5."""
_SPANS_FOR_A_DECIMAL = (0.01, 0.1, 2, 20, 1000)
"""A score gets one decimal for each of these that its scale's span is under."""
_MOST_SPANS_AWAY = 100  # for a target on a scale whose ends are not known


class ScoredScale(Stored):
    """The name and the range of a set of scores, as fits and saved models hold them.

    It may come from anyone's table, so it has no question and no steps, and its words and ends may be unknown.
    What a study asks its observers is a `labctl.study.scale.Scale`.
    """

    name: str
    low: float
    high: float
    low_word: str = ""
    high_word: str = ""
    bounded: bool = True
    """False where the ends are not known, and `low` and `high` are only the lowest and the highest rating."""

    @classmethod
    def named(cls, name: str, low: float, high: float, bounded: bool = True) -> Self:
        """Make a scale that takes its two words from its name, if that is like "cold-warm"."""
        words = _BETWEEN_WORDS.split(name)
        low_word, high_word = words if len(words) == 2 and all(words) else ("", "")
        return cls(name=name, low=low, high=high, low_word=low_word, high_word=high_word, bounded=bounded)

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def digits(self) -> int:
        """The decimals that a score deserves."""
        return sum(self.span < each for each in _SPANS_FOR_A_DECIMAL)

    def written(self, score: float) -> str:
        """Write a score with the decimals that it deserves."""
        return f"{score:z.{self.digits}f}"


class ScaleMatch(NamedTuple):
    """The scale that a word stands for."""

    place: int
    is_low_word: bool


def find_scale(scales: Sequence[ScoredScale], word: str) -> ScaleMatch:
    """Find the one scale that has this name, or this word at one of its ends."""
    matches = _matches_by_name(scales, word) or _matches_by_end(scales, word)
    if len(matches) > 1:
        first, second = (scales[match.place].name for match in matches[:2])
        raise InputError(f"{word!r} is on both {first} and {second}. Name one.")
    if not matches:
        known = [each for scale in scales for each in (scale.name, scale.low_word, scale.high_word) if each]
        raise InputError(name_unknown("scale", word, known))
    return matches[0]


def _matches_by_name(scales: Sequence[ScoredScale], word: str) -> list[ScaleMatch]:
    places = [place for place, scale in enumerate(scales) if scale.name == word]
    if not places:
        places = [place for place, scale in enumerate(scales) if _are_alike(scale.name, word)]
    return [ScaleMatch(place, is_low_word=False) for place in places]


def _matches_by_end(scales: Sequence[ScoredScale], word: str) -> list[ScaleMatch]:
    matches = []
    for place, scale in enumerate(scales):
        if _are_alike(scale.low_word, word):
            matches.append(ScaleMatch(place, is_low_word=True))
        if _are_alike(scale.high_word, word):
            matches.append(ScaleMatch(place, is_low_word=False))
    return matches


def _are_alike(known: str, word: str) -> bool:
    return heading(word) != "" and heading(known) == heading(word)


def target_of(scales: Sequence[ScoredScale], word: str, score: float | None) -> tuple[int, float]:
    """Turn a word and its score into a scale's place and the target on that scale.

    A score goes towards its word: on 1 to 5, cold=4 is cold-warm=2.
    """
    place, is_low_word = find_scale(scales, word)
    scale = scales[place]
    if score is None:
        if scale.high_word and heading(word) == heading(scale.name):
            raise InputError(f"Give {scale.name} a score, or give one of its words alone, such as {scale.high_word}.")
        score = round(scale.low + _BARE_WORD_SHARE * scale.span, scale.digits)
    elif is_low_word and not scale.bounded:
        raise InputError(
            f"The ends of {scale.name} are not known, so {word}={score:g} cannot be turned round. "
            f"Give the score as {scale.name}=..., or fit again with --ends."
        )
    elif not _is_possible(scale, score):
        raise InputError(f"{word}={score:g} is off its scale. Give a score from {scale.low:g} to {scale.high:g}.")
    if is_low_word:
        score = round(scale.low + scale.high - score, 9)
    return place, score


def _is_possible(scale: ScoredScale, score: float) -> bool:
    if scale.bounded:
        return scale.low <= score <= scale.high
    return abs(score - scale.low) < _MOST_SPANS_AWAY * scale.span
