"""What a fit of choices gives. Intervals are 95%, and a figure is None where the choices cannot give it."""

from typing import Literal

from pydantic import BaseModel

ChooserFlag = Literal["", "one_side", "reversed", "random"]


class ChoiceScore(BaseModel):
    """One condition's place on the scale."""

    name: str
    score: float
    low: float
    high: float
    standard_error: float
    group: int
    """Conditions that comparisons link share a number, from 1. Each group has a scale of its own, with a mean of 0."""


class SideBias(BaseModel):
    """What being on the left, or first, adds to a condition's score."""

    bias: float
    low: float
    high: float
    p: float
    first_share: float
    """How often the first of two equal conditions is then chosen."""
    trials: int
    first_choices: int
    """How many of the trials went to the left, or first."""


class ScoreDifference(BaseModel):
    """The difference between two scores. Its interval is not corrected for the number of pairs."""

    better: str
    worse: str
    difference: float
    low: float
    high: float
    p: float
    p_holm: float | None
    """Corrected for all pairs, including any that are not listed."""


class GoodnessOfFit(BaseModel):
    """How well one scale accounts for each pair's totals."""

    deviance: float
    degrees_of_freedom: int
    p: float | None
    """None if the pairs have too few choices each for the chi-squared test."""
    predicted_share: float
    """Of the choices, those that went to the higher score."""


class ObserverConsistency(BaseModel):
    """How well one observer agrees with themselves, and with the others."""

    name: str
    choices: int
    first_share: float | None
    triads: int | None
    """Sets of three conditions on one exhibit, of which the observer decided all three pairs."""
    circular_triads: int | None
    zeta: float | None
    """Kendall's coefficient of consistence, if the observer decided every pair of the conditions that they saw."""
    repeat_agreement: float | None
    """How often two of their choices on one pair and exhibit are the same."""
    panel_agreement: float | None
    """How often they chose the condition that scores higher without them."""
    flag: ChooserFlag


class ChoiceFit(BaseModel):
    """A scale made from two-way choices."""

    simulated: bool
    model: str
    observers: int | None
    """None if the table names none."""
    choices: int
    findings: list[str]
    scores: list[ChoiceScore]
    """By group, and then the best first."""
    plain_scores: list[ChoiceScore] | None = None
    """From the choices alone, if `scores` and `comparisons` lean on a prior over colorimetry."""
    prior_noise_share: float | None = None
    """The share of that prior's variance that is unrelated to colorimetry."""
    intervals_from: Literal["observers", "binomial"]
    bias: SideBias | None
    """From all trials. The scores are free of it."""
    null_bias: SideBias | None
    """From the null trials alone."""
    agreement_u: float | None
    """Kendall's coefficient of agreement between observers: 1 if all choose alike, and about 0 by chance."""
    agreement_p: float | None
    goodness: GoodnessOfFit
    pairs: int
    """Of conditions on one scale."""
    comparisons: list[ScoreDifference]
    """Every pair. With many conditions, each against the best and against its neighbour."""
    by_observer: list[ObserverConsistency]
    by_exhibit: dict[str, list[ChoiceScore]]
    """Empty unless there are several."""
    notes: list[str]
    left_out: dict[str, str] = {}
    """A study's runs whose choices do not count, and why."""
