"""How consistent each observer is, and how well the observers agree (Kendall and Babington Smith, 1940)."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import bdtr, chdtrc

from ...spectrum import Floats, Ints
from .choices import Choices
from .results import ChooserFlag, ObserverConsistency
from .uncertainty import PairedScale, differences_by_row

_MOST_TRIAD_STEPS = 2e8
"""Paths of two choices. Beyond this, triads are not counted."""
_UNLIKELY = 0.01
_MOST_EXPECTED = 0.8
"""Of any observer's choices, to follow the others. A small panel's scale seems surer than it is."""
_ONE_SIDED_SHARE = 0.85


class PairTallies(NamedTuple):
    """A row for each observer, exhibit and pair of two conditions, of which `earlier` has the lower index."""

    observer: Ints
    exhibit: Ints
    earlier: Ints
    later: Ints
    wins: Floats
    """Of the earlier."""
    total: Floats


def tally(choices: Choices) -> PairTallies:
    """Count each observer's choices on each pair and exhibit, whichever way round it was shown."""
    real = ~choices.is_null
    earlier = np.minimum(choices.first, choices.second)
    later = np.maximum(choices.first, choices.second)
    labels = np.array([choices.observer, choices.exhibit, earlier, later])[:, real]
    cell = numbered(*labels)
    _, first_rows = np.unique(cell, return_index=True)
    observer, exhibit, cell_earlier, cell_later = labels[:, first_rows]
    wins = _sums(cell, np.where(choices.winner == earlier, choices.count, 0)[real])
    return PairTallies(observer, exhibit, cell_earlier, cell_later, wins, _sums(cell, choices.count[real]))


def numbered(*labels: Ints) -> Ints:
    """Give each distinct combination of some labels a number, from 0."""
    keys = np.ravel_multi_index(labels, [label.max() + 1 for label in labels])
    return np.asarray(np.unique(keys, return_inverse=True)[1])


def _sums(group: Ints, values: Floats, groups: int = 0) -> Floats:
    return np.asarray(np.bincount(group, values, groups), float)


def kendall_agreement(tallies: PairTallies) -> tuple[float | None, float | None]:
    """Compute Kendall's u, which is twice the chance that two observers agree on a pair, less 1, and its p-value.

    The p-value needs every pair to have been judged once each by the same number of observers, three or more.
    """
    pair = numbered(tallies.exhibit, tallies.earlier, tallies.later)
    lean = 2 * tallies.wins / tallies.total - 1
    judges = np.bincount(pair)
    couples = (judges * (judges - 1)).sum()
    if not couples:
        return None, None
    u = float((np.square(_sums(pair, lean)).sum() - lean @ lean) / couples)
    m = judges[0]
    if m < 3 or (judges != m).any() or (tallies.total != 1).any():
        return u, None
    agreements = (u + 1) * couples / 4
    chi_squared = 4 / (m - 2) * (agreements - couples / 4 * (m - 3) / (m - 2))
    return u, float(chdtrc(couples / (m - 2) ** 2, max(chi_squared, 0)))


class _Triads(NamedTuple):
    """For each observer, with NaN where a figure does not apply."""

    decided: Floats
    circular: Floats
    zeta: Floats


def _count_triads(tallies: PairTallies, observers: int) -> _Triads:
    """Count triads within each observer and exhibit. A repeated pair goes to its majority, and a draw to neither."""
    # One graph holds them all, with a node for each observer, exhibit and condition.
    observer = np.tile(tallies.observer, 2)
    exhibit = np.tile(tallies.exhibit, 2)
    node = numbered(observer, exhibit, np.concatenate([tallies.earlier, tallies.later]))
    if np.square(np.bincount(node)).sum() > _MOST_TRIAD_STEPS:
        return _Triads(*np.full((3, observers), np.nan))
    _, first_rows = np.unique(node, return_index=True)
    has_won = np.concatenate([2 * tallies.wins > tallies.total, 2 * tallies.wins < tallies.total])
    opponent = np.roll(node, len(tallies.wins))
    beats = sparse.csr_array((np.ones(has_won.sum()), (node[has_won], opponent[has_won])), shape=[len(first_rows)] * 2)
    two_steps = beats @ beats
    owner = observer[first_rows]
    circular = _sums(owner, two_steps.multiply(beats.T).sum(axis=1), observers) / 3
    decided = circular + _sums(owner, two_steps.multiply(beats).sum(axis=1), observers)

    # Each node takes its share of the triads of its set, and of the most that can be circular.
    node_set = numbered(owner, exhibit[first_rows])
    n = np.bincount(node_set)[node_set]
    possible = _sums(owner, (n - 1) * (n - 2) / 6, observers)
    most_circular = _sums(owner, (n**2 - np.where(n % 2, 1, 4)) / 24, observers)
    zeta = 1 - _ratios(circular, most_circular)
    return _Triads(decided, circular, np.where(np.abs(possible - decided) < 0.5, zeta, np.nan))


def _ratios(part: Floats, whole: Floats) -> Floats:
    return np.asarray(part / np.where(whole > 0, whole, np.nan))


def _repeat_agreement(tallies: PairTallies, observers: int) -> Floats:
    losses = tallies.total - tallies.wins
    alike = tallies.wins * (tallies.wins - 1) + losses * (losses - 1)
    couples = tallies.total * (tallies.total - 1)
    return _ratios(_sums(tallies.observer, alike, observers), _sums(tallies.observer, couples, observers))


def _panel_agreement(scale: PairedScale) -> tuple[Floats, list[ChooserFlag]]:
    """Give the share of each observer's choices that follow the others' scale, and flag those that are too low."""
    choices = scale.likelihood.choices
    is_shared = np.isfinite(scale.freedom)
    counts = np.where(is_shared[choices.first] & is_shared[choices.second] & ~choices.is_null, choices.count, 0)
    difference = differences_by_row(scale.likelihood, scale.without_observer)
    tries = _sums(choices.observer, counts)
    hits = _sums(choices.observer, np.where((difference > 0) == choices.chose_first, counts, 0))
    # Close pairs are hard, so the model says what to expect of each observer. The panel's own record scales that.
    chance = scale.likelihood.model.chance(np.sign(difference) * (difference + scale.parameters[-1]))
    expected_lead = _sums(choices.observer, counts * (chance - 0.5))
    trust = np.clip((hits - tries / 2).sum() / max(expected_lead.sum(), 1), 0, 1)
    usual = np.minimum(0.5 + trust * _ratios(expected_lead, tries), _MOST_EXPECTED)
    return _ratios(hits, tries), list(map(_panel_flag, hits.round().astype(int), tries.round().astype(int), usual))


def judge_observers(scale: PairedScale, tallies: PairTallies, has_sides: bool) -> list[ObserverConsistency]:
    """Give each observer's figures, and flag the odd ones."""
    choices = scale.likelihood.choices
    observers = len(choices.observers)
    totals = _sums(choices.observer, choices.count)
    firsts = _sums(choices.observer, np.where(choices.chose_first, choices.count, 0))
    triads = _count_triads(tallies, observers)
    repeats = _repeat_agreement(tallies, observers)
    panel, flags = _panel_agreement(scale)
    if scale.likelihood.has_bias:
        for index in np.flatnonzero(_keeps_to_one_side(firsts, totals)):
            flags[index] = "one_side"
    return [
        ObserverConsistency(
            name=name,
            choices=round(totals[index]),
            first_share=firsts[index] / totals[index] if has_sides else None,
            triads=_whole_or_none(triads.decided[index]),
            circular_triads=_whole_or_none(triads.circular[index]),
            zeta=_number_or_none(triads.zeta[index]),
            repeat_agreement=_number_or_none(repeats[index]),
            panel_agreement=_number_or_none(panel[index]),
            flag=flags[index],
        )
        for index, name in enumerate(choices.observers)
    ]


def _keeps_to_one_side(firsts: Floats, totals: Floats) -> Floats:
    fewer = np.minimum(firsts, totals - firsts)
    is_beyond_chance = 2 * bdtr(fewer, totals.round().astype(int), 0.5) < _UNLIKELY / len(totals)
    return np.asarray(is_beyond_chance & (fewer <= (1 - _ONE_SIDED_SHARE) * totals))


def _panel_flag(hits: int, tries: int, usual_share: float) -> ChooserFlag:
    """Flag an observer who follows the others clearly less than is usual, and no more than a coin might."""
    if not tries or bdtr(hits, tries, usual_share) > _UNLIKELY:
        return ""
    if bdtr(hits, tries, 0.5) < _UNLIKELY:
        return "reversed"
    return "random" if bdtr(tries - hits, tries, 0.5) > _UNLIKELY else ""


def _number_or_none(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _whole_or_none(value: float) -> int | None:
    return round(value) if np.isfinite(value) else None
