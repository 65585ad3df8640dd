"""Who rates what: the conditions, exhibits, copies and sides that go with each observer's place.

A place is an observer's turn in the order of enrolment, from 0. In a complete design everyone rates every condition on
every exhibit. In an incomplete block design each place gets some of them, chosen to even out the places before it.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..spectrum import Floats, Ints

# The costs of giving a condition to an observer, against 1 for each time that it has met one of their exhibits.
_SAME_COPY_COST = 0.3
_UNEVEN_SPREAD_COST = 0.15
_RANDOM_COST = 0.1


class Sitting(NamedTuple):
    """An observer's time with one exhibit."""

    exhibit: int
    swaps_copies: bool
    swapped: Ints
    """The conditions that go in the reference cabinet, if sides are swapped."""


class ObserverBlock(NamedTuple):
    """What one observer rates."""

    conditions: Ints
    sittings: list[Sitting]
    """In the Latin square's order."""


def latin_row(size: int, place: int) -> list[int]:
    """Give a place's row of Williams' design.

    Over `size` places, or twice that if `size` is odd, each item follows each other equally often.
    """
    offsets = [(step + 1) // 2 if step % 2 else -(step // 2) for step in range(size)]  # 0, 1, -1, 2, -2...
    row = [(place + offset) % size for offset in offsets]
    square = place // size
    if size % 2 and square % 2:
        row.reverse()
    return row


def complete_block(conditions: int, exhibits: int, place: int, rng: np.random.Generator) -> ObserverBlock:
    """Give a place's block where everyone rates everything.

    `rng` must be the same for every place, so that they share the sides out.
    """
    ranks = rng.permutation(conditions)
    rows_in_design = 2 * exhibits if exhibits % 2 else exhibits
    copy_turn = place + place // rows_in_design  # or each row of the square would keep its copies
    sittings = []
    for exhibit in latin_row(exhibits, place):
        swapped = np.flatnonzero((ranks + exhibit + place // 2) % 2)
        sittings.append(Sitting(exhibit, bool(copy_turn % 2), swapped))
    return ObserverBlock(np.arange(conditions), sittings)


def incomplete_blocks(
    conditions: int, exhibits: int, conditions_each: int, exhibits_each: int, anchors: int, rng: np.random.Generator
) -> Iterator[ObserverBlock]:
    """Yield each place's block in turn. Each makes up for what those before it lack, so a study may stop after any.

    The conditions are in a design's order, by CCT and then by Rf, so that a block spread along them spans both.
    """
    for_everyone = _anchors(conditions, anchors) if conditions_each < conditions else np.arange(conditions)
    others = np.setdiff1d(np.arange(conditions), for_everyone)
    exhibit_orders, orders_ahead = itertools.tee(_exhibit_orders(exhibits, exhibits_each))
    if len(others):
        shares = _shares(len(others), conditions_each - len(for_everyone), orders_ahead, rng)
    else:
        shares = itertools.repeat(others)
    # By condition, exhibit and copy: how many more times it has been swapped than not.
    side_leads = np.zeros((conditions, exhibits, 2), int)
    for order, share in zip(exhibit_orders, shares, strict=False):
        rated = np.union1d(for_everyone, others[share])
        sittings = []
        for exhibit, copy in order.copies.items():
            swapped = rated[_least_swapped(side_leads[rated], exhibit, copy, rng)]
            side_leads[rated, exhibit, copy] += np.where(np.isin(rated, swapped), 1, -1)
            sittings.append(Sitting(exhibit, bool(copy), swapped))
        yield ObserverBlock(rated, sittings)


def _least_swapped(side_leads: Ints, exhibit: int, copy: int, rng: np.random.Generator) -> Ints:
    """Choose the half of these conditions that has been swapped least: in all, on this exhibit, and on this copy."""
    count = len(side_leads)
    in_all = side_leads.sum(axis=(1, 2))
    on_exhibit = side_leads[:, exhibit].sum(axis=1)
    lead = 2 * in_all + 2 * on_exhibit + side_leads[:, exhibit, copy]
    # An odd one out goes to the side that has had fewer.
    half = (count + 1) // 2 if side_leads.sum() < 0 else count // 2
    return np.argsort(lead + rng.random(count))[:half]


class _ExhibitOrder(NamedTuple):
    """The exhibits that one place sees."""

    copies: dict[int, int]
    """The exhibits in order, each with the copy that is in the test cabinet."""
    marks: Floats
    """The same, as ones in a flattened table of exhibit by copy."""


def _exhibit_orders(exhibits: int, exhibits_each: int) -> Iterator[_ExhibitOrder]:
    """Yield each place's exhibits, which are the start of a row of the Latin square.

    A row begins with a run of neighbours. The rows are taken in such an order that one run follows on another.
    """
    # By exhibit and position: how many more times its second copy has been in the test cabinet than its first.
    copy_leads = np.zeros((exhibits, exhibits_each), int)
    for square in itertools.count():
        for turn in range(exhibits):
            shift = turn * math.gcd(exhibits, exhibits_each) // exhibits  # or a row would come again before the rest
            row = (turn * exhibits_each + shift) % exhibits
            copies = {}
            marks = np.zeros((exhibits, 2))
            for position, exhibit in enumerate(latin_row(exhibits, square * exhibits + row)[:exhibits_each]):
                copy = _copy_that_is_behind(copy_leads[exhibit], position)
                copy_leads[exhibit, position] += 1 if copy else -1
                copies[exhibit] = copy
                marks[exhibit, copy] = 1
            yield _ExhibitOrder(copies, marks.ravel())


def _copy_that_is_behind(leads: Ints, position: int) -> int:
    """Choose the copy, 0 or 1, that has been in the test cabinet less: in all or, if that is even, at this position."""
    lead = leads.sum()
    if lead == 0:
        lead = leads[position]
    return 1 if lead < 0 else 0


def _anchors(conditions: int, count: int) -> Ints:
    """Choose the conditions that everyone rates, one in each of equal stretches.

    Each lies farther along its own stretch, so that they differ in Rf as well as in CCT.
    """
    edges = conditions * np.arange(count + 1) // count
    return np.asarray(edges[:-1] + np.diff(edges) * (np.arange(count) + 0.5) / count, dtype=int)


def _shares(conditions: int, size: int, orders: Iterator[_ExhibitOrder], rng: np.random.Generator) -> Iterator[Ints]:
    """Yield `size` of the conditions for each place in turn.

    They are given out in rounds, so that every condition comes once before any comes again. A share that one round
    leaves short is filled from the next. Each round is the assignment of conditions to the shares' slots that best
    evens out the exhibits and copies that a condition has met.
    """
    from scipy.optimize import linear_sum_assignment  # a session of all the conditions does without SciPy

    carried = np.zeros(0, int)  # the share that the last round left short
    marks = [next(orders).marks]  # of each place in this round
    met = np.zeros((conditions, len(marks[0])))  # by condition, how often it has met each copy of each exhibit
    exhibits = len(marks[0]) // 2
    meeting_costs = np.kron(np.eye(exhibits), [[1 + _SAME_COPY_COST, 1], [1, 1 + _SAME_COPY_COST]])
    while True:
        shares_filled = (len(carried) + conditions) // size
        marks += [order.marks for order in itertools.islice(orders, shares_filled)]
        share_of_slot = (len(carried) + np.arange(conditions)) // size
        marks_of_slot = np.array(marks)[share_of_slot]

        costs = (
            met @ meeting_costs @ marks_of_slot.T
            + _UNEVEN_SPREAD_COST * _offsets_from_even_spread(share_of_slot) ** 2
            + _RANDOM_COST * rng.random((conditions, conditions))
        )
        costs[np.ix_(carried, share_of_slot == 0)] = np.inf  # no share has a condition twice
        _, slot_of_condition = linear_sum_assignment(costs)
        met += marks_of_slot[slot_of_condition]

        shares = [np.flatnonzero(share_of_slot[slot_of_condition] == share) for share in range(len(marks))]
        shares[0] = np.append(carried, shares[0])
        carried = shares.pop()
        marks = marks[-1:]
        yield from shares


def _offsets_from_even_spread(share_of_slot: Ints) -> Floats:
    """Measure how far each condition is from each slot, if a share's slots lie evenly along the conditions.

    The result has a row for each condition and a column for each slot, in steps of that share's spacing.
    """
    conditions = len(share_of_slot)
    slots_by_share = np.bincount(share_of_slot)
    slot_centres = np.concatenate([np.arange(slots) + 0.5 for slots in slots_by_share])
    fraction_along = (np.arange(conditions)[:, None] + 0.5) / conditions
    return np.asarray(fraction_along * slots_by_share[share_of_slot] - slot_centres)
