"""From a condition's name to the sample, or the two samples, that were rated."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches

from ...errors import InputError
from ...formats.semantic_table import TWO_COLUMNS
from ...settings import label_key, name_unknown

PLUS = " + "
_JOINS = (
    re.compile(TWO_COLUMNS),
    re.compile(r"\+"),
    re.compile(r"[&/|;,、×和与]|\s(?:and|with|vs\.?|x)\s"),  # noqa: RUF001
    re.compile(r"[-–_\s]"),  # noqa: RUF001
)
"""What may stand between a pair's two names, from the surest to the least sure."""
_LONGEST_NAME = 1000


class SampleNames:
    """The names of a library's samples. Elsewhere a sample goes by its place among them."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._places = {label_key(name): place for place, name in enumerate(names)}
        if len(self._places) < len(names):
            repeated, _ = Counter(map(label_key, names)).most_common(1)[0]
            raise InputError(f"Two samples are named {names[self._places[repeated]]!r}. Keep one, or their mean.")

    def place(self, name: str) -> int:
        """Find a sample by its name, or refuse the name."""
        if label_key(name) not in self._places:
            raise InputError(name_unknown("sample", name, get_close_matches(name, self._names, 1) or self._names[:8]))
        return self._places[label_key(name)]

    def find(self, condition: str) -> tuple[int, int] | None:
        """Find the two samples that a condition names, or return None.

        A single colour is that sample twice. A sample's own name wins over any way to split it.
        """
        key = label_key(condition)
        if key in self._places:
            return self._places[key], self._places[key]
        if len(key) > _LONGEST_NAME:
            return None
        for join in _JOINS:
            pairs = self._split(key, join)
            if len(pairs) > 1:
                one, other = (f"{self._names[first]!r} with {self._names[second]!r}" for first, second in pairs[:2])
                raise InputError(f"{condition!r} could be {one}, or {other}. Rename one of those samples.")
            if pairs:
                return pairs[0]
        return None

    def _split(self, key: str, join: re.Pattern[str]) -> list[tuple[int, int]]:
        """List each way in which this join cuts a name into those of two samples."""
        pairs = set()
        for match in join.finditer(key):
            first = key[: match.start()].strip()
            second = key[match.end() :].strip()
            if first in self._places and second in self._places:
                pairs.add((self._places[first], self._places[second]))
        return sorted(pairs)

    def stimuli(self, conditions: Sequence[str]) -> list[tuple[int, int]]:
        """Find every condition's samples, or refuse them all."""
        pairs = [self.find(condition) for condition in conditions]
        if lacking := [condition for condition, pair in zip(conditions, pairs, strict=True) if pair is None]:
            raise InputError(
                f"{len(lacking)} of the {len(conditions)} rated conditions name no sample and no pair of samples, such "
                f"as {lacking[0][:80].replace(TWO_COLUMNS, PLUS)!r}. Write each as a name, or as 'first + second'. "
                f"The first sample is {self._names[0]!r}."
            )
        return [pair for pair in pairs if pair]

    def label(self, first: int, second: int) -> str:
        """Name a pair, or a single colour if the two are one."""
        return self._names[first] if first == second else self._names[first] + PLUS + self._names[second]
