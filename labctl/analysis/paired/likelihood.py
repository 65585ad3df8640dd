"""The likelihood of some choices, and its maximum.

The parameters are each condition's score, and last the side bias. The chance that the first condition is chosen is
F(first's score - second's score + bias).

The maximum is finite only if, however the conditions are split in two, each part has beaten the other (Ford's
condition). Choices across a split that went all one way therefore share half a choice more in each direction. Other
choices get nothing, so ordinary data give plain maximum likelihood.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components

from ...spectrum import Floats, Ints
from .choices import Choices, Flags
from .links import ChoiceModel

HALF_A_CHOICE = 0.5
_MOST_STEPS = 100
_CLOSE_ENOUGH = 1e-10
"""The gain in log-likelihood that is left."""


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
    upper, lower = part[choices.winner], part[choices.loser]
    crossing = np.where(upper != lower, choices.count, 0)
    wins = np.bincount(upper, crossing)[upper]
    losses = np.bincount(lower, crossing)[lower]
    return np.asarray(np.divide(crossing, np.minimum(wins, losses), out=np.zeros(len(crossing)), where=crossing > 0))


class Derivatives(NamedTuple):
    """For each row, by its difference in score."""

    gradient: Floats
    information: Floats
    """Fisher's."""


class ChoiceLikelihood:
    """The log-likelihood of some choices, with `added` choices each way across a unanimous split."""

    def __init__(self, choices: Choices, model: ChoiceModel, has_bias: bool, added: float = HALF_A_CHOICE) -> None:
        self.choices = choices
        self.model = model
        self.has_bias = has_bias
        self.group = linked_groups(choices)
        self.design = _design(choices, has_bias)
        shares = unanimous_shares(choices)
        self.is_unanimous: Flags = shares > 0
        if has_bias and _is_bias_unbounded(choices):
            self.is_unanimous[:] = True
            shares = shares + choices.count / choices.count.sum()
        self.for_first = np.where(choices.chose_first, choices.count, 0) + added * shares
        self.for_second = np.where(choices.chose_first, 0, choices.count) + added * shares
        # The choices say nothing of a group's mean, nor of a bias that is left out. This projects on to those.
        same_group = self.group[:, None] == self.group
        self._unknowable = linalg.block_diag(same_group / same_group.sum(axis=0), float(not has_bias))

    def value(self, parameters: Floats) -> float:
        difference = self.design @ parameters
        log_chance = self.model.log_chance
        return float(self.for_first @ log_chance(difference) + self.for_second @ log_chance(-difference))

    def derivatives(self, parameters: Floats) -> Derivatives:
        difference = self.design @ parameters
        up = self.model.slope(difference)
        down = self.model.slope(-difference)
        return Derivatives(self.for_first * up - self.for_second * down, (self.for_first + self.for_second) * up * down)

    def information(self, by_row: Floats) -> Floats:
        """Sum the rows' information into a matrix over the parameters."""
        return np.asarray((self.design.T @ self.design.multiply(by_row[:, None])).toarray())

    def covariance(self, by_row: Floats) -> Floats:
        """Invert the information, for scores with a mean of 0 in each group."""
        return np.asarray(np.linalg.inv(self.information(by_row) + self._unknowable) - self._unknowable)

    def maximum(self) -> Floats:
        """Find the most likely parameters by Fisher scoring, halving any step that overshoots."""
        parameters = np.zeros(self.design.shape[1])
        value = self.value(parameters)
        for _ in range(_MOST_STEPS):
            by_row = self.derivatives(parameters)
            gradient = self.design.T @ by_row.gradient
            step = np.linalg.solve(self.information(by_row.information) + self._unknowable, gradient)
            if gradient @ step < _CLOSE_ENOUGH:
                break
            while self.value(parameters + step) < value:
                step /= 2
            parameters += step
            value = self.value(parameters)
        return parameters


def _design(choices: Choices, has_bias: bool) -> sparse.csr_array:
    """Build the matrix that turns the parameters into each row's difference in score."""
    rows = len(choices.first)
    conditions = len(choices.conditions)
    columns = np.column_stack([choices.first, choices.second, np.full(rows, conditions)])
    signs = np.tile([1.0, -1.0, float(has_bias)], rows)
    return sparse.csr_array((signs, (np.repeat(np.arange(rows), 3), columns.ravel())), shape=(rows, conditions + 1))


def _is_bias_unbounded(choices: Choices) -> bool:
    """Say whether an ever larger bias, with scores to suit it, would contradict no choice."""
    toward_first = np.where(choices.chose_first, 1.0, -1.0)
    return _can_be_ordered(choices, toward_first) or _can_be_ordered(choices, -toward_first)


def _can_be_ordered(choices: Choices, allowance: Floats) -> bool:
    """Say whether some scores put no loser more than its row's allowance above its winner, by Bellman and Ford."""
    winner, loser = choices.winner, choices.loser
    scores = np.zeros(len(choices.conditions))
    for _ in range(len(scores) + 1):
        highest = scores[winner] + allowance
        if (scores[loser] <= highest).all():
            return True
        np.minimum.at(scores, loser, highest)
    return False
