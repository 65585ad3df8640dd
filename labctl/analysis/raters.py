"""How raters scatter about the truth: as usually assumed, or as a pilot shows."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..spectrum import Floats, Ints
from .effects import additive, effects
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
    """Standard deviations."""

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
        """Of a condition's score when each observer rates that share of them, apart from `panel_variance`."""
        theirs = observers * share
        own = (
            self.observer_by_condition**2 + self.trial**2 / exhibits_each + (self.gain * self.spread) ** 2 * (1 - share)
        )
        by_exhibit = theirs * exhibits_each / exhibits
        unevenness = by_exhibit % 1 * (1 - by_exhibit % 1) / by_exhibit**2
        return own / theirs + self.exhibit_by_condition**2 * (1 + unevenness) / exhibits + self.unexplained**2

    def panel_variance(self, observers: int) -> float:
        """What the panel's mean offset and gain do to all scores at once, so that no model can average it away."""
        return (self.offset**2 + (self.gain * self.spread) ** 2) / observers


class MeasuredRaters(NamedTuple):
    raters: Raters
    names: list[str]
    """Of the SDs that the ratings gave. The rest are the usual ones."""
    exhibits_disagree: bool | None
    """None if the ratings cannot tell."""


def measure(ratings: Ratings, scale: tuple[float, float]) -> MeasuredRaters | None:
    """By moments: two ratings of one condition differ by just those kinds of noise that they do not share.

    None if the ratings hardly follow the lights, as when someone has only tried the keys.
    """
    cells, again = replace(ratings, rating=(ratings.rating - scale[0]) / (scale[1] - scale[0]) * SPAN).cells()
    usual, found = Raters(), dict[str, float]()
    other_exhibit, other_observer, other_both = _semivariances(cells)
    repeats = (cells.rating - again)[np.isfinite(again)]
    if other_exhibit is not None and other_observer is not None and other_both is not None:
        found["trial"] = other_exhibit + other_observer - other_both
    elif len(repeats) >= _FEWEST_DEGREES:
        found["trial"] = np.mean(repeats**2) / 2
    found |= _of_observers(cells, other_both or other_observer or other_exhibit)
    from_gain = found.get("gain", usual.gain**2) * found.get("spread", usual.spread**2)
    if (trial := found.get("trial")) is None:
        # Only a sum is known, and it is split as it usually is.
        for total, rest in [(other_observer, "observer_by_condition"), (other_exhibit, "exhibit_by_condition")]:
            if total is not None:
                left = total - from_gain * (rest == "observer_by_condition")
                found["trial"] = left * usual.trial**2 / (usual.trial**2 + getattr(usual, rest) ** 2)
                break
    else:
        if other_observer is not None:
            found["observer_by_condition"] = other_observer - trial - from_gain
        if other_exhibit is not None:
            found["exhibit_by_condition"] = other_exhibit - trial
        elif other_both is not None and other_observer is not None:
            found["exhibit_by_condition"] = other_both - other_observer
    sds = {name: float(max(variance, 0) ** 0.5) for name, variance in found.items()}
    if (raters := replace(usual, **sds)).spread < _LEAST_SPREAD or min(raters.trial, np.ptp(cells.rating)) == 0:
        return None
    exhibit_r = raters.spread**2 / (raters.spread**2 + raters.exhibit_by_condition**2)
    return MeasuredRaters(raters, [*found], exhibit_r < _LEAST_EXHIBIT_R if "exhibit_by_condition" in found else None)


def _semivariances(cells: Ratings) -> list[float | None]:
    """Between ratings of a condition on another exhibit, by another observer, and with both. None for too few."""
    sitting = _groups(cells.observer, cells.exhibit)
    levelled = cells.rating - additive(cells.rating, cells.condition, sitting)[1][sitting]
    if (kept := 1 - (sitting.max() + 1) / len(levelled)) <= 0:  # the sittings' own levels take the rest of the noise
        return [None] * 3

    def within(*labels: Ints) -> Floats:
        """The pairs' summed half squared differences, their number, and their degrees of freedom."""
        group = _groups(cells.condition, *labels)
        sizes = np.bincount(group)
        squares = np.bincount(group, (levelled - means(group, levelled, len(sizes))[group]) ** 2)
        return np.array([sizes @ squares / 2, sizes @ (sizes - 1) / 2, (sizes - 1).sum()])

    one_observer, one_exhibit, every = within(cells.observer), within(cells.exhibit), within()
    neither = every - one_observer - one_exhibit
    neither[2] = min(neither[1], every[2])
    return [
        float(total / pairs / kept) if degrees >= _FEWEST_DEGREES else None
        for total, pairs, degrees in (one_observer, one_exhibit, neither)
    ]


def _groups(*labels: Ints) -> Ints:
    return np.asarray(np.unique(labels, axis=1, return_inverse=True)[1].ravel())


def _of_observers(cells: Ratings, noise: float | None) -> dict[str, float]:
    """The variances of the true scores, and of offsets and gains, each less what `noise` in a rating adds to it."""
    if noise is None or len(cells.conditions) < _FEWEST_CONDITIONS:
        return {}
    fitted, observers = effects(cells), len(cells.observers)
    found = {"spread": float(fitted.scores.var(ddof=1) - noise * np.mean(1 / np.bincount(cells.condition)))}
    if observers < _FEWEST_OBSERVERS:
        return found
    found["offset"] = float(fitted.observer_offsets.var(ddof=1) - noise * np.mean(1 / np.bincount(cells.observer)))
    # An observer's mean for each condition, since their taste for it is the same on every exhibit.
    pair = _groups(cells.observer, cells.condition)
    first = np.unique(pair, return_index=True)[1]
    observer, given = (
        cells.observer[first],
        means(pair, cells.rating - fitted.exhibit_offsets[cells.exhibit], len(first)),
    )
    x, y = (
        each - means(observer, each, observers)[observer] for each in (fitted.scores[cells.condition[first]], given)
    )
    squares = np.bincount(observer, x * x)
    if np.bincount(observer).min() >= _FEWEST_CONDITIONS and squares.min() > 1e-9:
        gains = np.bincount(observer, x * y) / squares
        left = np.square(y - gains[observer] * x).sum() / (len(x) - 2 * observers - len(cells.conditions) / 2)
        found["gain"] = float(gains.var(ddof=1) - left * np.mean(1 / squares))
    return found
