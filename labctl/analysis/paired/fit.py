"""The analysis of two-way choices: scores, the side bias, comparisons, agreement and goodness of fit."""

import numpy as np
from scipy.special import chdtrc, xlogy

from ...errors import InputError
from ...spectrum import Floats, Ints
from ..factorial.anova import holm
from .choices import Choices
from .consistency import judge_observers, kendall_agreement, numbered, tally
from .links import ChoiceModel, model_named
from .prior import fit_prior
from .results import ChoiceFit, ChoiceScore, GoodnessOfFit, ScoreDifference
from .sides import fit_with_sides, has_sides, null_trial_bias, side_bias
from .uncertainty import PairedScale, fit_scale
from .wording import findings, notes_on_observers, notes_on_scale

MOST_CONDITIONS_IN_ALL_PAIRS = 30
_MOST_CELLS_BY_EXHIBIT = 5_000_000
"""Of conditions by conditions, over all exhibits."""
_FEWEST_CHOICES_A_PAIR = 5
"""On average, for the deviance to follow chi-squared."""


def fit_choices(choices: Choices, model: str = "thurstone", features: Floats | None = None) -> ChoiceFit:
    """Put the conditions on a scale, by the "thurstone" or the "bradley-terry" model.

    With `features`, a row for each of `choices.conditions`, the scores and comparisons lean on a prior over those.
    """
    link = model_named(model)
    if choices.is_null.all():
        raise InputError("No choice is between two different conditions, so there is nothing to scale yet.")
    scale, side_notes = fit_with_sides(choices, link)
    prior = None if features is None else fit_prior(scale.likelihood, features)
    reported = fit_scale(scale.likelihood.with_prior(prior.covariance)) if prior else scale
    scores = _scores(reported)
    tallies = tally(choices)
    is_named = any(choices.observers)
    by_observer = judge_observers(scale, tallies, has_sides(choices)) if is_named else []
    agreement_u, agreement_p = kendall_agreement(tallies)
    by_exhibit, exhibit_notes = _scores_by_exhibit(choices, link)
    sizes = np.bincount(scale.likelihood.group)
    pairs = int(sizes @ (sizes - 1)) // 2
    fit = ChoiceFit(
        simulated=choices.simulated,
        model=link.name,
        observers=len(choices.observers) if is_named else None,
        choices=round(choices.count.sum()),
        findings=[],
        scores=scores,
        plain_scores=_scores(scale) if prior else None,
        prior_noise_share=prior.noise_share if prior else None,
        intervals_from="observers" if len(choices.observers) > 1 else "binomial",
        bias=side_bias(scale),
        null_bias=null_trial_bias(choices, link),
        agreement_u=agreement_u,
        agreement_p=agreement_p,
        goodness=_goodness(scale),
        pairs=pairs,
        comparisons=_comparisons(reported, scores, pairs),
        by_observer=by_observer,
        by_exhibit=by_exhibit,
        notes=[
            *choices.notes,
            *side_notes,
            *notes_on_scale(reported, scores),
            *notes_on_observers(by_observer),
            *exhibit_notes,
        ],
    )
    return fit.model_copy(update={"findings": list(findings(fit))})


def _scores(scale: PairedScale) -> list[ChoiceScore]:
    """List the scores by group, the largest group first. A condition that is only in null trials has none."""
    fitted = scale.estimates()
    group = scale.likelihood.group
    sizes = np.bincount(group)
    group_numbers = 1 + np.argsort(np.argsort(-sizes, kind="stable"))
    scores = [
        ChoiceScore(
            name=name,
            score=fitted.value[index],
            low=fitted.low[index],
            high=fitted.high[index],
            standard_error=fitted.standard_error[index],
            group=int(group_numbers[group[index]]),
        )
        for index, name in enumerate(scale.likelihood.choices.conditions)
        if sizes[group[index]] > 1
    ]
    return sorted(scores, key=lambda each: (each.group, -each.score))


def _scores_by_exhibit(choices: Choices, model: ChoiceModel) -> tuple[dict[str, list[ChoiceScore]], list[str]]:
    """Fit each of several exhibits alone, or else give a note that they are too many."""
    exhibits = np.unique(choices.exhibit[~choices.is_null])
    if len(exhibits) < 2:
        return {}, []
    parts = {choices.exhibits[exhibit]: choices.where(choices.exhibit == exhibit) for exhibit in exhibits}
    if sum(len(part.conditions) ** 2 for part in parts.values()) > _MOST_CELLS_BY_EXHIBIT:
        return {}, ["The exhibits and conditions are too many for a scale on each exhibit. Give each its own table."]
    return {name: _scores(fit_with_sides(part, model).scale) for name, part in parts.items()}, []


def _pairs_to_compare(scores: list[ChoiceScore]) -> tuple[Ints, Ints]:
    """Give the places in `scores` of the better and the worse of each pair that is listed."""
    group = np.array([each.group for each in scores])
    is_listed = np.triu(group[:, None] == group, 1)
    if len(scores) > MOST_CONDITIONS_IN_ALL_PAIRS:
        is_best = np.diff(group, prepend=0) > 0
        is_listed &= is_best[:, None] | np.eye(len(scores), k=1, dtype=bool)
    better, worse = np.nonzero(is_listed)
    return better, worse


def _comparisons(scale: PairedScale, scores: list[ChoiceScore], pairs: int) -> list[ScoreDifference]:
    """Compare pairs of scores. The pairs were picked by their scores, so the correction is for all that there are."""
    better, worse = _pairs_to_compare(scores)
    places = {name: place for place, name in enumerate(scale.likelihood.choices.conditions)}
    index = np.array([places[each.name] for each in scores])
    fitted = scale.differences(index[better], index[worse])
    return [
        ScoreDifference(
            better=scores[better[place]].name,
            worse=scores[worse[place]].name,
            difference=fitted.value[place],
            low=fitted.low[place],
            high=fitted.high[place],
            p=fitted.p[place],
            p_holm=p_holm,
        )
        for place, p_holm in enumerate(holm(fitted.p.tolist(), pairs))
    ]


def _goodness(scale: PairedScale) -> GoodnessOfFit:
    """Compare each pair's wins, over all observers and both ways round, with those that the model expects."""
    likelihood = scale.likelihood
    choices = likelihood.choices
    count = np.where(choices.is_null, 0, choices.count)
    difference = likelihood.design @ scale.parameters
    for_winner = np.where(choices.chose_first, difference, -difference)
    # Each row is a win that was seen, and its reverse one that might have been.
    winner = np.concatenate([choices.winner, choices.loser])
    outcome = numbered(winner, np.roll(winner, len(count)))
    observed = np.bincount(outcome, np.concatenate([count, np.zeros(len(count))]))
    expected = np.bincount(outcome, np.tile(count, 2) * likelihood.model.chance(np.append(for_winner, -for_winner)))
    seen = observed > 0
    deviance = max(2 * float(xlogy(observed[seen], observed[seen] / expected[seen]).sum()), 0)
    pairs = len(np.unique(outcome[np.tile(~choices.is_null, 2)])) // 2
    freedom = pairs - len(choices.conditions) + len(np.unique(likelihood.group))
    is_testable = freedom > 0 and count.sum() >= _FEWEST_CHOICES_A_PAIR * pairs
    margin = scale.parameters[choices.winner] - scale.parameters[choices.loser]
    return GoodnessOfFit(
        deviance=deviance,
        degrees_of_freedom=freedom,
        p=chdtrc(freedom, deviance) if is_testable else None,
        predicted_share=count @ np.heaviside(margin.round(9), 0.5) / count.sum(),
    )
