"""How raters scatter about the truth: as usually assumed, or as a pilot shows."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..spectrum import Floats, Ints
from .effects import Effects, additive_effects, effects
from .ratings import Ratings, means

SPAN = 10
"""Everything here is on a scale of 0 to this, whatever the study's."""
_FEWEST_DEGREES = 12  # of freedom; fewer give an SD to worse than a fifth
_FEWEST_OBSERVERS = 5
_FEWEST_CONDITIONS = 8
_LEAST_EXHIBIT_R = 0.85
_LEAST_SPREAD = 0.5


@dataclass(frozen=True)
class Raters:
    """The standard deviation of each part of a rating."""

    spread: float = 2.0
    """Of the conditions' true scores."""
    offset: float = 0.7
    gain: float = 0.2
    observer_by_condition: float = 0.5
    exhibit_by_condition: float = 0.28
    unexplained: float = 0.15
    """By the spectrum. Only a whole study could show it."""
    trial: float = 1.1

    def score_variance(self, observers: int, share: float, exhibits_each: int, exhibits: int) -> float:
        """Compute the variance of a condition's score, when each observer rates that share of the conditions.

        It is one rater's variance over their number, plus one exhibit's over their number, plus what is unexplained.
        `panel_variance` is apart from it.
        """
        raters = observers * share
        rater_variance = (
            self.observer_by_condition**2 + self.trial**2 / exhibits_each + (self.gain * self.spread) ** 2 * (1 - share)
        )
        ratings_per_exhibit = raters * exhibits_each / exhibits
        # Where that is not whole, some exhibits get one rating more than the others, and so count for more.
        fraction = ratings_per_exhibit % 1
        unevenness = fraction * (1 - fraction) / ratings_per_exhibit**2
        exhibit_variance = self.exhibit_by_condition**2 * (1 + unevenness)
        return rater_variance / raters + exhibit_variance / exhibits + self.unexplained**2

    def panel_variance(self, observers: int) -> float:
        """Compute the variance that the panel's mean offset and gain give all scores at once.

        No model can average it away.
        """
        return (self.offset**2 + (self.gain * self.spread) ** 2) / observers


_USUAL = Raters()


class MeasuredRaters(NamedTuple):
    """What a pilot shows of its raters."""

    raters: Raters
    names: list[str]
    """Of the SDs that the ratings gave. The rest are the usual ones."""
    exhibits_disagree: bool | None
    """None if the ratings cannot tell."""


class _Semivariances(NamedTuple):
    """Half the mean squared difference between two ratings of one condition. None where such pairs are too few.

    Each is the sum of the variances that the two ratings do not share.
    """

    other_exhibit: float | None
    """By one observer: trial + exhibit_by_condition."""
    other_observer: float | None
    """On one exhibit: trial + observer_by_condition + gain * spread."""
    other_both: float | None
    """All of those."""


def measure(ratings: Ratings, scale: tuple[float, float]) -> MeasuredRaters | None:
    """Estimate the raters' SDs from their ratings, by the method of moments.

    Return None if the ratings hardly follow the lights, as when someone has only tried the keys.
    """
    rescaled = replace(ratings, rating=(ratings.rating - scale[0]) / (scale[1] - scale[0]) * SPAN)
    cells, repeats = rescaled.cells()
    variances = _variances(cells, repeats)
    sds = {name: float(max(variance, 0) ** 0.5) for name, variance in variances.items()}
    raters = replace(_USUAL, **sds)
    if raters.spread < _LEAST_SPREAD or raters.trial == 0 or np.ptp(cells.rating) == 0:
        return None
    exhibits_disagree = None
    if "exhibit_by_condition" in sds:
        exhibit_r = raters.spread**2 / (raters.spread**2 + raters.exhibit_by_condition**2)
        exhibits_disagree = exhibit_r < _LEAST_EXHIBIT_R
    return MeasuredRaters(raters, list(sds), exhibits_disagree)


def _variances(cells: Ratings, repeats: Floats) -> dict[str, float]:
    """Estimate each variance that the ratings can show, under the name that its SD has in `Raters`."""
    between = _semivariances(cells)
    variances = {}
    trial = _trial_variance(between, (cells.rating - repeats)[np.isfinite(repeats)])
    if trial is not None:
        variances["trial"] = trial
    variances |= _spread_offset_and_gain(cells, between.other_both or between.other_observer or between.other_exhibit)
    from_gain = variances.get("gain", _USUAL.gain**2) * variances.get("spread", _USUAL.spread**2)
    if trial is None:
        return variances | _usual_share_for_trial(between, from_gain)
    return variances | _interactions(between, trial, from_gain)


def _trial_variance(between: _Semivariances, repeat_differences: Floats) -> float | None:
    other_exhibit, other_observer, other_both = between
    if other_exhibit is not None and other_observer is not None and other_both is not None:
        return other_exhibit + other_observer - other_both
    if len(repeat_differences) >= _FEWEST_DEGREES:
        return float(np.mean(repeat_differences**2) / 2)
    return None


def _usual_share_for_trial(between: _Semivariances, from_gain: float) -> dict[str, float]:
    """Split the sum of the trials' variance and one interaction's as it usually is, where only that sum is known."""
    if between.other_observer is not None:
        total = between.other_observer - from_gain
        usual_interaction = _USUAL.observer_by_condition
    elif between.other_exhibit is not None:
        total = between.other_exhibit
        usual_interaction = _USUAL.exhibit_by_condition
    else:
        return {}
    return {"trial": total * _USUAL.trial**2 / (_USUAL.trial**2 + usual_interaction**2)}


def _interactions(between: _Semivariances, trial: float, from_gain: float) -> dict[str, float]:
    variances = {}
    if between.other_observer is not None:
        variances["observer_by_condition"] = between.other_observer - trial - from_gain
    if between.other_exhibit is not None:
        variances["exhibit_by_condition"] = between.other_exhibit - trial
    elif between.other_both is not None and between.other_observer is not None:
        variances["exhibit_by_condition"] = between.other_both - between.other_observer
    return variances


class _PairSums(NamedTuple):
    """Totals over some pairs of ratings."""

    half_squares: float
    """The sum of half their squared differences."""
    pairs: float
    freedom: float


def _semivariances(cells: Ratings) -> _Semivariances:
    """Compare ratings of one condition, less the offset of each block: one observer's ratings of one exhibit."""
    block = _group_numbers(cells.observer, cells.exhibit)
    _, block_offsets = additive_effects(cells.rating, cells.condition, block)
    adjusted = cells.rating - block_offsets[block]
    noise_kept = 1 - (block.max() + 1) / len(adjusted)  # the blocks' offsets take the rest of the noise
    if noise_kept <= 0:
        return _Semivariances(None, None, None)

    one_observer = _pairs_within(adjusted, cells.condition, cells.observer)
    one_exhibit = _pairs_within(adjusted, cells.condition, cells.exhibit)
    every = _pairs_within(adjusted, cells.condition)
    half_squares = every.half_squares - one_observer.half_squares - one_exhibit.half_squares
    pairs = every.pairs - one_observer.pairs - one_exhibit.pairs
    neither = _PairSums(half_squares, pairs, min(pairs, every.freedom))

    def semivariance(sums: _PairSums) -> float | None:
        return float(sums.half_squares / sums.pairs / noise_kept) if sums.freedom >= _FEWEST_DEGREES else None

    return _Semivariances(semivariance(one_observer), semivariance(one_exhibit), semivariance(neither))


def _pairs_within(values: Floats, *labels: Ints) -> _PairSums:
    """Sum over the pairs that share all these labels.

    In a group of n, the pairs' squared differences add up to n times the sum of squares about the group's mean.
    """
    group = _group_numbers(*labels)
    sizes = np.bincount(group)
    squares = np.bincount(group, _centred(values, group, len(sizes)) ** 2)
    return _PairSums(float(sizes @ squares / 2), float(sizes @ (sizes - 1) / 2), float((sizes - 1).sum()))


def _group_numbers(*labels: Ints) -> Ints:
    """Give each row the number of its combination of labels."""
    return np.asarray(np.unique(labels, axis=1, return_inverse=True)[1].ravel())


def _centred(values: Floats, group: Ints, groups: int) -> Floats:
    return np.asarray(values - means(group, values, groups)[group])


def _spread_offset_and_gain(cells: Ratings, noise: float | None) -> dict[str, float]:
    """Estimate the variances of true scores, offsets and gains, each less what the noise in a rating adds to it."""
    if noise is None or len(cells.conditions) < _FEWEST_CONDITIONS:
        return {}
    fitted = effects(cells)
    variances = {"spread": float(fitted.scores.var(ddof=1) - noise * np.mean(1 / np.bincount(cells.condition)))}
    if len(cells.observers) < _FEWEST_OBSERVERS:
        return variances
    variances["offset"] = float(fitted.observer_offsets.var(ddof=1) - noise * np.mean(1 / np.bincount(cells.observer)))
    gain = _gain_variance(cells, fitted)
    if gain is not None:
        variances["gain"] = gain
    return variances


def _gain_variance(cells: Ratings, fitted: Effects) -> float | None:
    """Regress each observer's ratings (y) on the scores (x), and take the slopes' variance less their squared SE."""
    observers = len(cells.observers)
    # A point is an observer's mean for a condition, since their taste for it is the same on every exhibit.
    point = _group_numbers(cells.observer, cells.condition)
    _, first_rows = np.unique(point, return_index=True)
    observer = cells.observer[first_rows]
    ratings = means(point, cells.rating - fitted.exhibit_offsets[cells.exhibit], len(first_rows))
    x = _centred(fitted.scores[cells.condition[first_rows]], observer, observers)
    y = _centred(ratings, observer, observers)
    x_squares = np.bincount(observer, x * x)
    if np.bincount(observer).min() < _FEWEST_CONDITIONS or not x_squares.min() > 1e-9:
        return None
    gains = np.bincount(observer, x * y) / x_squares
    freedom = len(x) - 2 * observers - len(cells.conditions) / 2
    residual_variance = np.square(y - gains[observer] * x).sum() / freedom
    return float(gains.var(ddof=1) - residual_variance * np.mean(1 / x_squares))
