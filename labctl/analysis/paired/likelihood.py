"""The likelihood of some choices, and its maximum.

The parameters are each condition's score, and last the side bias. The chance that the first condition is chosen is
F(first's score - second's score + bias).

The maximum is finite only if, however the conditions are split in two, each part has beaten the other (Ford's
condition). Choices across a split that went all one way therefore share half a choice more in each direction. Other
choices get nothing, so ordinary data give plain maximum likelihood.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components

from ...spectrum import Floats, Ints
from .choices import Choices, Flags
from .links import ChoiceModel

_HALF_A_CHOICE = 0.5
_BIAS_PRECISION = 0.25
_MOST_STEPS = 100
_CLOSE_ENOUGH = 1e-12
"""The gain that is left, as a share of the log-likelihood."""


def components(start: Ints, end: Ints, conditions: int, connection: str) -> Ints:
    """Label each condition by its "weak" or "strong" component, with an arrow from each start to its end."""
    arrows = sparse.coo_array((np.ones(len(start)), (start, end)), shape=(conditions, conditions))
    _, labels = connected_components(arrows, connection=connection)
    return np.asarray(labels, np.int64)


def linked_groups(choices: Choices) -> Ints:
    """Label each condition by the group to which comparisons link it."""
    return components(choices.first, choices.second, len(choices.conditions), "weak")


def unanimous_shares(choices: Choices) -> Floats:
    """Give each row's share of the choices across a split that all went one way, or 0 if it crosses no such split."""
    part = components(choices.winner, choices.loser, len(choices.conditions), "strong")
    upper = part[choices.winner]
    lower = part[choices.loser]
    crossing = np.where(upper != lower, choices.count, 0)
    wins = np.bincount(upper, crossing)[upper]
    losses = np.bincount(lower, crossing)[lower]
    return np.asarray(np.divide(crossing, np.minimum(wins, losses), out=np.zeros(len(crossing)), where=crossing > 0))


def variance_of_difference(covariance: Floats, first: Ints, second: Ints) -> Floats:
    return np.asarray(covariance[first, first] + covariance[second, second] - 2 * covariance[first, second])


class Derivatives(NamedTuple):
    """For each row, by its difference in score."""

    gradient: Floats
    information: Floats
    """Fisher's."""


@dataclass(frozen=True)
class ChoiceLikelihood:
    """The log-likelihood of some choices, plus the log of any prior."""

    choices: Choices
    model: ChoiceModel
    has_bias: bool
    group: Ints
    """Of each condition. The scores in a group have a mean of 0."""
    design: sparse.csr_array
    """Turns the parameters into each row's difference in score."""
    added: Floats
    """The choices that are added each way to each row."""
    prior_precision: Floats
    offsets: Floats
    """The log-likelihood is averaged over these shifts of each row's difference. With no prior, the one shift is 0."""
    start: Floats
    """Where the search for the maximum begins."""

    @classmethod
    def of(cls, choices: Choices, model: ChoiceModel, has_bias: bool) -> Self:
        """Make the likelihood with no prior."""
        shares = unanimous_shares(choices)
        if has_bias and _is_bias_unbounded(choices, shares == 0):
            shares += choices.count / choices.count.sum()
        parameters = len(choices.conditions) + 1
        return cls(
            choices=choices,
            model=model,
            has_bias=has_bias,
            group=linked_groups(choices),
            design=_design(choices, has_bias),
            added=_HALF_A_CHOICE * shares,
            prior_precision=np.zeros((parameters, parameters)),
            offsets=np.zeros((1, 1)),
            start=np.zeros(parameters),
        )

    def with_prior(self, covariance: Floats) -> Self:
        """Give the scores a Gaussian prior. That keeps them finite, so no choices are added.

        The posterior is skewed, and its mode is too near 0. So each row is averaged over a posterior SD either way,
        which moves the maximum close to the posterior's mean.
        """
        means = self._unknowable[:-1, :-1]
        centring = np.eye(len(means)) - means
        of_scores = np.linalg.inv(centring @ covariance @ centring + means) - means
        precision = linalg.block_diag(of_scores, _BIAS_PRECISION if self.has_bias else 0)
        posterior = replace(self, added=0 * self.added, prior_precision=precision)
        mode = posterior.maximum()
        spread = posterior.covariance(posterior.derivatives(mode).information)
        sd = np.sqrt(np.abs(variance_of_difference(spread, self.choices.first, self.choices.second)))
        return replace(posterior, offsets=np.array([sd, -sd]), start=mode)

    @property
    def is_unanimous(self) -> Flags:
        return self.added > 0

    @cached_property
    def _unknowable(self) -> Floats:
        """The projection on to what choices say nothing of: each group's mean, and a bias that is left out."""
        same_group = self.group[:, None] == self.group
        return np.asarray(linalg.block_diag(same_group / same_group.sum(axis=0), float(not self.has_bias)))

    @cached_property
    def _wins(self) -> tuple[Floats, Floats]:
        """Of each row's first condition, and of its second."""
        for_first = np.where(self.choices.chose_first, self.choices.count, 0)
        return for_first + self.added, self.choices.count - for_first + self.added

    def value(self, parameters: Floats) -> float:
        """Compute the log-likelihood of some parameters, with their log prior."""
        for_first, for_second = self._wins
        difference = self.design @ parameters + self.offsets
        of_choices = self.model.log_chance(difference) @ for_first + self.model.log_chance(-difference) @ for_second
        return float(of_choices.mean() - parameters @ self.prior_precision @ parameters / 2)

    def derivatives(self, parameters: Floats) -> Derivatives:
        """Differentiate each row's log-likelihood at some parameters."""
        for_first, for_second = self._wins
        difference = self.design @ parameters + self.offsets
        up = self.model.slope(difference)
        down = self.model.slope(-difference)
        gradient = (for_first * up - for_second * down).mean(axis=0)
        return Derivatives(gradient, (for_first + for_second) * (up * down).mean(axis=0))

    def information(self, by_row: Floats) -> Floats:
        """Sum the rows' information into a matrix over the parameters."""
        return np.asarray((self.design.T @ self.design.multiply(by_row[:, None])).toarray())

    def _precision(self, by_row: Floats) -> Floats:
        return self.information(by_row) + self.prior_precision + self._unknowable

    def covariance(self, by_row: Floats) -> Floats:
        """Invert the information, for scores with a mean of 0 in each group."""
        return np.asarray(np.linalg.inv(self._precision(by_row)) - self._unknowable)

    def maximum(self) -> Floats:
        """Find the most likely parameters by Fisher scoring, halving any step that overshoots."""
        parameters = self.start.copy()
        value = self.value(parameters)
        for _ in range(_MOST_STEPS):
            by_row = self.derivatives(parameters)
            gradient = self.design.T @ by_row.gradient - self.prior_precision @ parameters
            step = np.linalg.solve(self._precision(by_row.information), gradient)
            if gradient @ step < _CLOSE_ENOUGH * (1 + abs(value)):
                break
            next_value = self.value(parameters + step)
            while next_value < value:
                step /= 2
                next_value = self.value(parameters + step)
            parameters += step
            value = next_value
        return parameters

    def gaussian_summary(self) -> tuple[Floats, Floats]:
        """Give the information A and the pull b. Near the maximum, scores s have the log-likelihood b.s - s.A.s / 2."""
        parameters = self.maximum()
        by_row = self.derivatives(parameters)
        information = self.information(by_row.information)[:-1, :-1]
        return information, information @ parameters[:-1] + (self.design.T @ by_row.gradient)[:-1]


def _design(choices: Choices, has_bias: bool) -> sparse.csr_array:
    rows = len(choices.first)
    conditions = len(choices.conditions)
    columns = np.column_stack([choices.first, choices.second, np.full(rows, conditions)])
    signs = np.tile([1.0, -1.0, float(has_bias)], rows)
    return sparse.csr_array((signs, (np.repeat(np.arange(rows), 3), columns.ravel())), shape=(rows, conditions + 1))


def _is_bias_unbounded(choices: Choices, in_cycles: Flags) -> bool:
    """Say whether an ever larger bias, with scores to suit it, would contradict no choice. Only a cycle of wins can."""
    winner = choices.winner[in_cycles]
    loser = choices.loser[in_cycles]
    toward_first = np.where(choices.chose_first[in_cycles], 1.0, -1.0)
    return any(_can_be_ordered(winner, loser, sign * toward_first, len(choices.conditions)) for sign in (1, -1))


def _can_be_ordered(winner: Ints, loser: Ints, allowance: Floats, conditions: int) -> bool:
    """Say whether some scores put no loser more than its allowance above its winner, by Bellman and Ford's method."""
    scores = np.zeros(conditions)
    for _ in range(conditions + 1):
        highest = scores[winner] + allowance
        if (scores[loser] <= highest).all():
            return True
        np.minimum.at(scores, loser, highest)
        if scores[loser].max() < 0:  # if they could settle, one would have stayed at 0
            break
    return False
