"""Who rates what: the conditions, exhibits, copies and sides that go with each observer's place."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..spectrum import Floats, Ints

# Against 1 for each time that a condition has met an exhibit.
_PER_COPY = 0.3
_PER_STRAY = 0.15
_CHANCE = 0.1


class Sitting(NamedTuple):
    """An observer's time with one exhibit."""

    exhibit: int
    swaps_copies: bool
    swapped: Ints
    """The conditions that go in the reference cabinet, if sides are swapped."""


class ObserverBlock(NamedTuple):
    conditions: Ints
    sittings: list[Sitting]
    """In the Latin square's order."""


def latin_row(size: int, place: int) -> list[int]:
    """Williams' design: over `size` places, or twice that if odd, each item follows each other equally."""
    row = [(place + ((step + 1) // 2 if step % 2 else -(step // 2))) % size for step in range(size)]
    return row[::-1] if size % 2 and place // size % 2 else row


def whole(conditions: int, exhibits: int, place: int, rng: np.random.Generator) -> ObserverBlock:
    """Where everyone rates everything. `rng` must be the same for every place, so that they share the sides out."""
    ranks = rng.permutation(conditions)
    copy_turn = place + place // (exhibits * (1 + exhibits % 2))  # or each row of the square would keep its copies
    sittings = [
        Sitting(exhibit, bool(copy_turn % 2), np.flatnonzero((ranks + exhibit + place // 2) % 2))
        for exhibit in latin_row(exhibits, place)
    ]
    return ObserverBlock(np.arange(conditions), sittings)


def dealt(
    conditions: int, exhibits: int, conditions_each: int, exhibits_each: int, anchors: int, rng: np.random.Generator
) -> Iterator[ObserverBlock]:
    """Each place's part in turn. It makes up for what those before it lack, so a study may stop after any.

    The conditions are in a design's order, by CCT and then by Rf, so that a part spread along them spans both.
    """
    fixed = _anchors(conditions, anchors) if conditions_each < conditions else np.arange(conditions)
    others, (views, ahead) = np.setdiff1d(np.arange(conditions), fixed), itertools.tee(_views(exhibits, exhibits_each))
    hands = _hands(len(others), conditions_each - len(fixed), ahead, rng) if len(others) else itertools.repeat(others)
    side_leads = np.zeros((conditions, exhibits, 2), int)  # by copy
    for view, hand in zip(views, hands, strict=False):
        part, sittings = np.union1d(fixed, others[hand]), []
        for exhibit, copy in view.copies.items():
            leads = side_leads[part]
            lead = 2 * leads.sum(axis=(1, 2)) + 2 * leads[:, exhibit].sum(axis=1) + leads[:, exhibit, copy]
            swapped = part[np.argsort(lead + rng.random(len(part)))[: (len(part) + (leads.sum() < 0)) // 2]]
            side_leads[part, exhibit, copy] += np.where(np.isin(part, swapped), 1, -1)
            sittings.append(Sitting(exhibit, bool(copy), swapped))
        yield ObserverBlock(part, sittings)


class _View(NamedTuple):
    copies: dict[int, int]
    """A place's exhibits in order, each with the copy that is in the test cabinet."""
    marks: Floats
    """The same, as ones in a flattened table of exhibit by copy."""


def _views(exhibits: int, each: int) -> Iterator[_View]:
    """A row of the square begins with a run of neighbours. The rows are so ordered that one run follows on another."""
    leads = np.zeros((exhibits, each), int)  # of the second copy, by position
    for square in itertools.count():
        for turn in range(exhibits):
            row = (turn * each + turn * math.gcd(exhibits, each) // exhibits) % exhibits
            shown = latin_row(exhibits, square * exhibits + row)[:each]
            copies = [int((leads[exhibit].sum(), leads[exhibit, at]) < (0, 0)) for at, exhibit in enumerate(shown)]
            leads[shown, range(each)] += 2 * np.array(copies) - 1
            marks = np.zeros((exhibits, 2))
            marks[shown, copies] = 1
            yield _View(dict(zip(shown, copies, strict=True)), marks.ravel())


def _anchors(conditions: int, count: int) -> Ints:
    """One in each of equal stretches, and each farther along its own, so that they differ in Rf as well as in CCT."""
    edges = conditions * np.arange(count + 1) // count
    return np.asarray(edges[:-1] + np.diff(edges) * (np.arange(count) + 0.5) / count, dtype=int)


def _hands(cards: int, size: int, views: Iterator[_View], rng: np.random.Generator) -> Iterator[Ints]:
    """The whole pack is dealt before any card comes again, and a hand that it leaves short is filled from the next.

    Each deal is the assignment that best evens out the exhibits and copies that a card has met.
    """
    from scipy.optimize import linear_sum_assignment  # a session of all the conditions does without SciPy

    held, marks = np.zeros(0, int), [next(views).marks]
    met = np.zeros((cards, len(marks[0])))
    alike = np.kron(np.eye(len(marks[0]) // 2), [[1 + _PER_COPY, 1], [1, 1 + _PER_COPY]])
    while True:
        hand = (len(held) + np.arange(cards)) // size
        marks += itertools.islice((view.marks for view in views), (len(held) + cards) // size)
        counts, theirs = np.bincount(hand), np.array(marks)[hand]
        homes = np.concatenate([np.arange(count) + 0.5 for count in counts])
        strays = (np.arange(cards)[:, None] + 0.5) / cards * counts[hand] - homes  # in steps of that hand's spacing
        costs = met @ alike @ theirs.T + _PER_STRAY * strays**2 + _CHANCE * rng.random((cards, cards))
        costs[np.ix_(held, hand == 0)] = np.inf
        slots = linear_sum_assignment(costs)[1]
        met += theirs[slots]
        *full, held = (np.append(held[: size * (n == 0)], np.flatnonzero(hand[slots] == n)) for n in range(len(marks)))
        marks = marks[-1:]
        yield from full
