"""The bias toward one side, or toward the first or second interval, and whether the choices can show one."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .choices import Choices
from .likelihood import ChoiceLikelihood, components
from .links import ChoiceModel
from .results import SideBias
from .uncertainty import PairedScale, fit_scale

_BEYOND_DOUBT = 0.001
_WINNER_FIRST = "The winner is always in one column, so the table does not say which side it was on. No bias is fitted."
_CONFOUNDED = (
    "The conditions never change sides, so a side bias cannot be told from a preference, and none is fitted. "
    "If there is one, it is in the scores. Show pairs both ways round."
)
_FROM_THE_MODEL = (
    "No pair is shown both ways round, so the side bias rests on the model alone. Show pairs both ways round."
)


class SidedScale(NamedTuple):
    scale: PairedScale
    notes: list[str]


def has_sides(choices: Choices) -> bool:
    """Say whether `first` tells where a condition was. It does not in a table that always lists the winner first."""
    chose_first = choices.chose_first[~choices.is_null]
    return bool(chose_first.any() and not chose_first.all())


def fit_with_sides(choices: Choices, model: ChoiceModel) -> SidedScale:
    """Fit a scale, with a side bias if the design can tell one from the scores."""
    if not has_sides(choices):
        notes = [_WINNER_FIRST] if any(choices.observers) else []
        return SidedScale(fit_scale(ChoiceLikelihood.of(choices, model, has_bias=False)), notes)
    if _changes_sides(choices):
        return SidedScale(fit_scale(ChoiceLikelihood.of(choices, model, has_bias=True)), [])
    # A table may list each pair in a fixed order, wherever it was shown. A bias must then prove itself.
    if _is_identified(choices, model):
        scale = fit_scale(ChoiceLikelihood.of(choices, model, has_bias=True))
        if scale.estimates().p[-1] < _BEYOND_DOUBT:
            return SidedScale(scale, [_FROM_THE_MODEL])
    return SidedScale(fit_scale(ChoiceLikelihood.of(choices, model, has_bias=False)), [_CONFOUNDED])


def _changes_sides(choices: Choices) -> bool:
    """Say whether some chain of trials, from the first of each to its second, comes back to its start."""
    part = components(choices.first, choices.second, len(choices.conditions), "strong")
    return bool((part[choices.first] == part[choices.second]).any())


def _is_identified(choices: Choices, model: ChoiceModel) -> bool:
    """Say whether no scores can imitate a bias, by putting every first condition equally far above its second."""
    plain = ChoiceLikelihood.of(choices, model, has_bias=False)
    ones = np.ones(len(choices.first))
    imitation = plain.design @ (plain.covariance(ones) @ (plain.design.T @ ones))
    return not np.allclose(imitation, ones)


def side_bias(scale: PairedScale) -> SideBias | None:
    """Give a scale's bias, if it has one."""
    if not scale.likelihood.has_bias:
        return None
    fitted = scale.estimates()
    choices = scale.likelihood.choices
    return SideBias(
        bias=fitted.value[-1],
        low=fitted.low[-1],
        high=fitted.high[-1],
        p=fitted.p[-1],
        first_share=scale.likelihood.model.chance(fitted.value)[-1],
        trials=round(choices.count.sum()),
        first_choices=round(choices.count[choices.chose_first].sum()),
    )


def null_trial_bias(choices: Choices, model: ChoiceModel) -> SideBias | None:
    """Estimate the bias from the trials that show one condition twice."""
    if not choices.is_null.any() or not has_sides(choices):
        return None
    nulls = choices.where(choices.is_null)
    any_condition = np.zeros_like(nulls.first)
    pooled = replace(nulls, conditions=[""], first=any_condition, second=any_condition)
    return side_bias(fit_scale(ChoiceLikelihood.of(pooled, model, has_bias=True)))
