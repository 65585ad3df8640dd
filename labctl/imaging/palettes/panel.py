"""An expert panel's verdict, by entropy weights and fuzzy comprehensive evaluation."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from ...formats.panel_table import GRADES, PanelRatings
from ...spectrum import Floats


@dataclass(frozen=True)
class PanelEvaluation:
    """The outcome by one fuzzy operator."""

    memberships: list[float]
    """Of each grade, from the best. They sum to 1."""
    verdict: str
    """The grade with the largest, or all that tie for it."""


@dataclass(frozen=True, eq=False)
class Panel:
    """A panel's ratings, weighted and evaluated."""

    experts: int
    criteria: list[str]
    entropies: Floats
    weights: Floats
    """They measure how the experts' ratings spread, and not how much a criterion matters."""
    shares: Floats
    """Criterion by grade, from the best: the share of the experts who gave it."""
    max_min: PanelEvaluation
    weighted_sum: PanelEvaluation
    simulated: bool

    def summary(self) -> dict[str, Any]:
        """Give it all as JSON has it."""
        columns = zip(self.criteria, self.entropies.tolist(), self.weights.tolist(), self.shares.tolist(), strict=True)
        return {
            "experts": self.experts,
            "grades": [*GRADES],
            "criteria": [dict(zip(("name", "entropy", "weight", "shares"), row, strict=True)) for row in columns],
            "max_min": vars(self.max_min),
            "weighted_sum": vars(self.weighted_sum),
            "simulated": self.simulated,
        }


def review(ratings: PanelRatings) -> Panel:
    """Weight the criteria by entropy, and evaluate the ratings by both operators."""
    scores = ratings.scores
    entropies = entropies_of(scores)
    equal_weights = np.full(len(entropies), 1 / len(entropies))
    weights = (1 - entropies) / (1 - entropies).sum() if (entropies < 1).any() else equal_weights
    shares = (scores[..., None] == np.arange(len(GRADES), 0, -1)).mean(axis=0)
    max_min, weighted_sum = evaluate(weights, shares)
    if not weights.all():
        _, equally = evaluate(equal_weights, shares)
        max_min = _unless_contradicted(max_min, equally)
        weighted_sum = _unless_contradicted(weighted_sum, equally)
    return Panel(len(scores), ratings.criteria, entropies, weights, shares, max_min, weighted_sum, ratings.simulated)


def _unless_contradicted(found: PanelEvaluation, equally: PanelEvaluation) -> PanelEvaluation:
    """Withhold a verdict that rests on giving no weight to what all the experts agree on."""
    if set(found.verdict.split(" or ")) & set(equally.verdict.split(" or ")):
        return found
    verdict = f"undecided ({found.verdict} by entropy weights, but {equally.verdict} by equal weights)"
    return PanelEvaluation(found.memberships, verdict)


def entropies_of(scores: Floats) -> Floats:
    """Compute each criterion's entropy, from scores as expert by criterion. One on which all agree has 1."""
    above_least = scores - scores.min(axis=0)
    varies = above_least.any(axis=0)
    parts = above_least[:, varies] / above_least[:, varies].sum(axis=0)
    entropies = np.ones(len(varies))
    entropies[varies] = (parts * np.log(1 / np.where(parts > 0, parts, 1))).sum(axis=0) / np.log(len(scores))
    return entropies


def evaluate(weights: Floats, shares: Floats) -> tuple[PanelEvaluation, PanelEvaluation]:
    """Evaluate by the max-min operator, which fits the paper's figures, and by the weighted sum."""
    max_min = np.minimum(weights[:, None], shares).max(axis=0)
    return _normalised(max_min), _normalised(weights @ shares)


def _normalised(memberships: Floats) -> PanelEvaluation:
    is_largest = np.isclose(memberships, memberships.max())
    verdict = " or ".join(compress(GRADES, is_largest))
    return PanelEvaluation((memberships / memberships.sum()).tolist(), verdict)
