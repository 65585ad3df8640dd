"""The posterior of one psychometric function, on a grid that closes in on it.

The function is a cumulative normal between two asymptotes. Its middle, its spread and the lapse rate are unknown.
Integrating over them, and not maximising, is what keeps the intervals honest for the few trials of an adaptive track.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import logsumexp, ndtr

from ...spectrum import Floats

_MOST_BLOCKS = 200
_MIDDLES = 41
_SPREADS = 17
_REACH = 0.5
"""How far the middle may lie beyond the tested levels, in spans."""
_USUAL_SPREAD = 0.23
"""The median of the spread's log-normal prior, in spans."""
_LOG_SPREAD_LIMITS = (np.log(0.002), np.log(4))
_LAPSES = np.array([0.001, 0.01, 0.025, 0.05, 0.09, 0.15])
_LAPSE_PRIOR = np.array([0.27, 0.33, 0.24, 0.11, 0.04, 0.01])
_NEGLIGIBLE = 1e-5
"""Of the highest mass in a marginal."""
_MOST_ZOOMS = 6


class Counts(NamedTuple):
    """The trials at each position on an axis. A position is minus infinity for a level of 0 on a logarithmic axis."""

    position: Floats
    correct: Floats
    total: Floats

    @property
    def tested(self) -> tuple[float, float]:
        """The lowest and highest finite position."""
        finite = self.position[np.isfinite(self.position)]
        return (finite.min(), finite.max()) if finite.size else (0.0, 0.0)

    def pooled(self, most_blocks: int = _MOST_BLOCKS) -> "Counts":
        """Join the trials at each position. If those are too many, join neighbours too, at their mean position."""
        positions, block = np.unique(self.position, return_inverse=True)
        if len(positions) > most_blocks:
            low, high = self.tested
            _, block = np.unique(np.rint((self.position - low) / (high - low) * (most_blocks - 1)), return_inverse=True)
            positions = np.bincount(block, self.position * self.total) / np.bincount(block, self.total)
        correct, total = (np.bincount(block, column).astype(float) for column in (self.correct, self.total))
        return Counts(positions, correct, total)


class FunctionPrior(NamedTuple):
    """What is taken for granted about a function."""

    guess: float
    span: float
    """The range of positions by which the spread is expected, and the middle is allowed beyond the tested ones."""
    log_spread_sd: float
    falls: bool


@dataclass(frozen=True)
class FunctionPosterior:
    """The probability of each function on a grid: middles by spreads by pairs of asymptotes."""

    counts: Counts
    prior: FunctionPrior
    middles: Floats
    log_spreads: Floats
    mass: Floats
    log_evidence: float

    @classmethod
    def of(cls, counts: Counts, prior: FunctionPrior) -> Self:
        """Compute it on a coarse grid over the whole prior."""
        low, high = counts.tested
        middles = np.linspace(low - _REACH * prior.span, high + _REACH * prior.span, _MIDDLES)
        return cls._on_grid(counts, prior, middles, np.log(prior.span) + np.linspace(*_LOG_SPREAD_LIMITS, _SPREADS))

    @classmethod
    def _on_grid(cls, counts: Counts, prior: FunctionPrior, middles: Floats, log_spreads: Floats) -> Self:
        """Multiply the likelihood by the prior at each point of an evenly spaced grid."""
        low, high = counts.tested
        floors, lapses, asymptote_prior = _asymptotes(prior.guess)
        z = (counts.position - middles[:, None, None]) / np.exp(log_spreads)[:, None]
        rise = ndtr(-z if prior.falls else z)
        log_mass = np.empty((len(middles), len(log_spreads), len(floors)))
        for index, (floor, lapse) in enumerate(zip(floors, lapses, strict=True)):
            log_mass[..., index] = _log_likelihood(counts, floor + (1 - floor - lapse) * rise)

        spread_z = (log_spreads - np.log(_USUAL_SPREAD * prior.span)) / prior.log_spread_sd
        spread_prior = np.exp(-(spread_z**2) / 2) * (spread_z[1] - spread_z[0]) / np.sqrt(2 * np.pi)
        middle_prior = (middles[1] - middles[0]) / (high - low + 2 * _REACH * prior.span)
        log_mass += np.log(middle_prior * np.outer(spread_prior, asymptote_prior))
        log_evidence = float(logsumexp(log_mass))
        return cls(counts, prior, middles, log_spreads, np.exp(log_mass - log_evidence), log_evidence)

    def refined(self) -> Self:
        """Narrow the grid until the posterior fills it."""
        posterior = self
        for _ in range(_MOST_ZOOMS):
            middles = _narrowed(posterior.middles, posterior.mass.sum(axis=(1, 2)))
            log_spreads = _narrowed(posterior.log_spreads, posterior.mass.sum(axis=(0, 2)))
            shares = np.ptp(middles) / np.ptp(posterior.middles), np.ptp(log_spreads) / np.ptp(posterior.log_spreads)
            if min(shares) > 0.7:
                break
            posterior = self._on_grid(self.counts, self.prior, middles, log_spreads)
        return posterior

    def middle(self) -> Floats:
        """Give the middle's 2.5th, 50th and 97.5th percentiles."""
        return _percentiles(self.middles, self.mass.sum(axis=(1, 2)))

    def share_below(self, position: float) -> float:
        """Give the probability that the middle is below a position."""
        mass = self.mass.sum(axis=(1, 2))
        return float(np.interp(position, self.middles, np.cumsum(mass) - mass / 2, left=0, right=1))

    def spread(self) -> Floats:
        """Give the same percentiles of the normal's SD."""
        return np.exp(_percentiles(self.log_spreads, self.mass.sum(axis=(0, 2))))

    def asymptotes(self) -> tuple[float, float]:
        """Give the means of the lower asymptote and of the lapse rate."""
        floors, lapses, _ = _asymptotes(self.prior.guess)
        mass = self.mass.sum(axis=(0, 1))
        return float(mass @ floors), float(mass @ lapses)

    def log_odds_against(self, rates: Floats) -> float:
        """Compare the evidence with that for answers that ignore the level, and are right at any of these rates."""
        correct = self.counts.correct.sum()
        flat = correct * np.log(rates) + (self.counts.total.sum() - correct) * np.log1p(-rates)
        return self.log_evidence - float(logsumexp(flat) - np.log(len(rates)))


def _asymptotes(guess: float) -> tuple[Floats, Floats, Floats]:
    """List the lower asymptotes, the lapse rates and their prior. With no guessing, an observer lapses at both ends."""
    if guess:
        return np.full(len(_LAPSES), guess), _LAPSES * min(1, 2 * (1 - guess)), _LAPSE_PRIOR
    floors, lapses = np.meshgrid(_LAPSES, _LAPSES)
    return floors.ravel(), lapses.ravel(), np.outer(_LAPSE_PRIOR, _LAPSE_PRIOR).ravel()


def _log_likelihood(counts: Counts, chance: Floats) -> Floats:
    return np.asarray(np.log(chance) @ counts.correct + np.log(1 - chance) @ (counts.total - counts.correct))


def _narrowed(grid: Floats, mass: Floats) -> Floats:
    """Spread as many points over the part of a grid that has mass, and one step to either side."""
    kept = np.flatnonzero(mass > _NEGLIGIBLE * mass.max())
    return np.linspace(grid[max(kept[0] - 1, 0)], grid[min(kept[-1] + 1, len(grid) - 1)], len(grid))


def _percentiles(grid: Floats, mass: Floats) -> Floats:
    """Interpolate the log of the mass onto a finer grid, and read the percentiles from that."""
    fine = np.linspace(grid[0], grid[-1], 20 * len(grid))
    density = np.exp(np.interp(fine, grid, np.log(mass + np.finfo(float).tiny)))
    below = np.cumsum(density) - density / 2
    return np.asarray(np.interp(np.array([0.025, 0.5, 0.975]) * density.sum(), below, fine))
