"""From a condition's name to the sample, or the two samples, that were rated."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches

from ...errors import InputError
from ...formats.semantic_table import TWO_COLUMNS
from ...settings import label_key, name_unknown

PLUS = " + "
_JOINS = [*map(re.compile, [TWO_COLUMNS, r"\+", r"[&/|;,、×和与]|\s(?:and|with|vs\.?|x)\s", r"[-–_\s]"])]  # noqa: RUF001
"""From the surest to the least sure."""
_LONGEST_NAME = 1000


class SampleColours:
    def __init__(self, names: Sequence[str]) -> None:
        self._names, self._places = names, {label_key(name): place for place, name in enumerate(names)}
        if len(self._places) < len(names):
            twice = Counter(map(label_key, names)).most_common(1)[0][0]
            raise InputError(f"Two samples are named {names[self._places[twice]]!r}. Keep one, or their mean.")

    def place(self, name: str) -> int:
        if label_key(name) not in self._places:
            raise InputError(name_unknown("sample", name, get_close_matches(name, self._names, 1) or self._names[:8]))
        return self._places[label_key(name)]

    def find(self, condition: str) -> tuple[int, int] | None:
        """A single colour is that sample twice. A sample's own name wins over any way to split it."""
        if (key := label_key(condition)) in self._places:
            return self._places[key], self._places[key]
        for join in _JOINS if len(key) <= _LONGEST_NAME else []:
            halves = [(key[: each.start()].strip(), key[each.end() :].strip()) for each in join.finditer(key)]
            found = {(self._places[a], self._places[b]) for a, b in halves if a in self._places and b in self._places}
            if len(found) > 1:
                one, other = (" with ".join(repr(self._names[each]) for each in pair) for pair in sorted(found)[:2])
                raise InputError(f"{condition!r} could be {one}, or {other}. Rename one of those samples.")
            if found:
                return found.pop()
        return None

    def stimuli(self, conditions: Sequence[str]) -> list[tuple[int, int]]:
        found = [*map(self.find, conditions)]
        if lacking := [condition for condition, each in zip(conditions, found, strict=True) if each is None]:
            raise InputError(
                f"{len(lacking)} of the {len(conditions)} rated conditions name no sample and no pair of samples, such "
                f"as {lacking[0][:80].replace(TWO_COLUMNS, PLUS)!r}. Write each as a name, or as 'first + second'. "
                f"The first sample is {self._names[0]!r}."
            )
        return [each for each in found if each]

    def label(self, first: int, second: int) -> str:
        return self._names[first] if first == second else self._names[first] + PLUS + self._names[second]
