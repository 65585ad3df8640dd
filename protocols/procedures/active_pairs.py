"""Active pairs: the comparison that is expected to tell most about the population's scores.

The belief is a Gaussian over the population's scores and this observer's own, which differ from those by taste.
Earlier observers' counts start it, and each answer is a rank-one update. The next pair is the one whose answer most
lowers the variance of the population's scores. Asking one person again tells only of their taste, and so gains little.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from labctl.analysis.paired.choices import Choices, Flags
from labctl.analysis.paired.likelihood import ChoiceLikelihood, linked_groups
from labctl.analysis.paired.links import THURSTONE
from labctl.analysis.paired.prior import fit_prior
from labctl.spectrum import Floats, Ints

_TASTE_VARIANCE = 0.3**2
"""Of one observer's score about the population's, in z squared."""
_CAUTION = 0.6
"""Pairs are chosen as if scores were this much closer. Showing only close pairs would stretch the plain scores."""
_FIRST_REFIT = 32
"""The prior is chosen anew after this many answers, and whenever their number has doubled."""
_WORTH_OF_A_REPEAT = 0.25
_WORTH_OF_A_LIGHT_JUST_SEEN = 0.7
_JITTER = 0.05
"""Of the log of each pair's worth, so that near ties go differently for each observer."""


class AnsweredPair(NamedTuple):
    """Two conditions by their indices, from left to right or first to last, and which was chosen."""

    first: int
    second: int
    chose_first: bool

    @property
    def winner_and_loser(self) -> tuple[int, int]:
        return (self.first, self.second) if self.chose_first else (self.second, self.first)


@dataclass
class _Belief:
    """What is known after some answers. The mean has the population's scores, and then this observer's."""

    answers: list[AnsweredPair]
    refitted_at: int
    mean: Floats
    covariance: Floats
    shown: Floats
    """How often this observer saw each row's condition first and each column's second."""
    group: Ints
    """Conditions that anyone's choices link share a number."""

    def update(self, answer: AnsweredPair) -> None:
        """Take in one answer, by matching the posterior's mean and covariance."""
        conditions = len(self.group)
        winner, loser = np.add(answer.winner_and_loser, conditions)
        along = self.covariance[winner] - self.covariance[loser]
        spread = np.sqrt(1 + along[winner] - along[loser])
        z = (self.mean[winner] - self.mean[loser]) / spread
        slope = THURSTONE.slope(z)
        self.mean += along * (slope / spread)
        self.covariance -= np.outer(along, along * (slope * (slope + z) / spread**2))
        self.shown[answer.first, answer.second] += 1
        self.group[self.group == self.group[answer.first]] = self.group[answer.second]
        self.answers.append(answer)

    def gains(self) -> Floats:
        """Compute, for every pair, by how much its answer is expected to lower the population's summed variance."""
        conditions = len(self.group)
        scores = _CAUTION * self.mean[:conditions]
        with_own = self.covariance[:conditions, conditions:]
        with_own = with_own - with_own.mean(axis=0)  # the scores' mean is of no interest
        variance = 1 + _of_differences(self.covariance[conditions:, conditions:])
        slope = THURSTONE.slope((scores[:, None] - scores) / np.sqrt(variance))
        return np.asarray(_of_differences(with_own.T @ with_own) * slope * slope.T / variance)


def _of_differences(covariance: Floats) -> Floats:
    """Give the variance of the difference of every pair."""
    variances = covariance.diagonal()
    return np.asarray(variances[:, None] + variances - 2 * covariance)


class ActivePairs:
    """Chooses one observer's pairs. A pair depends only on the arguments here and on the answers before it.

    `features` has a row for each condition, from `light_features` or `sample_features`. `earlier_wins` counts how
    often `earlier_observers` people chose each row's condition over each column's. `allowed` marks the pairs that may
    be shown, which by default are all.
    """

    def __init__(
        self,
        features: Floats,
        earlier_wins: Floats,
        earlier_observers: int,
        rng: np.random.Generator,
        allowed: Flags | None = None,
    ) -> None:
        self._features = features
        self._earlier_wins = np.array(earlier_wins, float)
        self._earlier_observers = earlier_observers
        self._seed = int(rng.integers(2**63))
        if allowed is None:
            allowed = np.ones(self._earlier_wins.shape, bool)
        self._allowed = np.triu(allowed | allowed.T, 1)
        if not self._allowed.any():
            raise ValueError("There is no pair to choose from.")
        self._cached: _Belief | None = None

    def next_pair(self, history: Sequence[AnsweredPair]) -> tuple[int, int]:
        """Choose the next first and second conditions. `history` has the answers that stand, in their order."""
        answers = [answer for answer in history if answer.first != answer.second]
        belief = self._belief_after(answers)
        firsts, seconds = np.nonzero(self._candidates(belief))
        repeats = (belief.shown + belief.shown.T)[firsts, seconds]
        freshness = np.ones(len(belief.group))
        if answers:
            freshness[list(answers[-1].winner_and_loser)] = _WORTH_OF_A_LIGHT_JUST_SEEN
        worth = belief.gains()[firsts, seconds] * freshness[firsts] * freshness[seconds]
        worth *= _WORTH_OF_A_REPEAT ** (repeats - repeats.min())
        rng = np.random.default_rng([self._seed, len(answers)])
        best = (worth * rng.lognormal(0, _JITTER, len(worth))).argmax()
        return _with_balanced_sides(int(firsts[best]), int(seconds[best]), belief.shown, rng)

    def _candidates(self, belief: _Belief) -> Flags:
        """Mark the pairs to choose from. Those that link two groups go first, so that the scores share one scale."""
        linking = self._allowed & (belief.group[:, None] != belief.group)
        if linking.any():
            return np.asarray(linking)
        others = self._allowed.copy()
        if belief.answers:
            others[tuple(sorted(belief.answers[-1].winner_and_loser))] = False
        return others if others.any() else self._allowed

    def _belief_after(self, answers: list[AnsweredPair]) -> _Belief:
        """Bring the cached belief up to date, or build it anew. Both ways take the very same steps."""
        refitted_at = 0 if len(answers) < _FIRST_REFIT else 1 << (len(answers).bit_length() - 1)
        belief = self._cached
        if not belief or belief.refitted_at != refitted_at or belief.answers != answers[: len(belief.answers)]:
            belief = self._first_belief(answers[:refitted_at])
        self._cached = belief
        for answer in answers[len(belief.answers) :]:
            belief.update(answer)
        return belief

    def _first_belief(self, for_prior: list[AnsweredPair]) -> _Belief:
        """Make the belief before this observer's first answer, under the prior that suits some of their answers too."""
        wins = self._earlier_wins.copy()
        for answer in for_prior:
            wins[answer.winner_and_loser] += 1
        prior = fit_prior(_likelihood_of(wins), self._features).covariance
        earlier = _likelihood_of(self._earlier_wins)
        information, pull = earlier.with_prior(prior).gaussian_summary()
        # However many their choices, a few observers tell only of their own mean taste.
        identity = np.eye(len(wins))
        damping = np.linalg.inv(identity + information * _TASTE_VARIANCE / max(self._earlier_observers, 1))
        covariance = np.linalg.inv(np.linalg.inv(prior) + damping @ information)
        return _Belief(
            answers=[],
            refitted_at=len(for_prior),
            mean=np.tile(covariance @ damping @ pull, 2),
            covariance=np.block([[covariance, covariance], [covariance, covariance + _TASTE_VARIANCE * identity]]),
            shown=np.zeros(wins.shape),
            group=linked_groups(earlier.choices),
        )


def _likelihood_of(wins: Floats) -> ChoiceLikelihood:
    """Make the likelihood of a matrix of counts. Its conditions are one group, since the prior links them."""
    winners, losers = np.nonzero(wins)
    unnamed = np.zeros(len(winners), np.int64)
    choices = Choices(
        observers=[""],
        exhibits=[""],
        conditions=[""] * len(wins),
        observer=unnamed,
        exhibit=unnamed,
        first=winners,
        second=losers,
        chose_first=np.ones(len(winners), bool),
        count=wins[winners, losers],
        simulated=False,
    )
    return replace(ChoiceLikelihood.of(choices, THURSTONE, has_bias=False), group=np.zeros(len(wins), np.int64))


def _with_balanced_sides(one: int, other: int, shown: Floats, rng: np.random.Generator) -> tuple[int, int]:
    """Turn a repeated pair round. Otherwise put first the condition that has been first less, or toss a coin."""
    surplus = shown.sum(axis=1) - shown.sum(axis=0)
    lean = shown[one, other] - shown[other, one] or surplus[one] - surplus[other] or rng.random() - 0.5
    return (one, other) if lean < 0 else (other, one)
