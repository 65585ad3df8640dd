"""From an experiment's answers to its analysis: each scale, the choices, and the spectral models of their scores."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..trials.questions import CHOICE
from ..trials.trial import EACH_OTHER
from .adjusted.fit import fit_settings
from .answers import Answers, RatedScale, ShownLights
from .factorial.anova import factorial_effects
from .findings import merged_notes, notes_once, scale_finding, sided_findings
from .model import Best, Meaning, thirds
from .paired.fit import fit_choices
from .paired.results import ChoiceFit
from .psychometric.axes import Spacing
from .psychometric.fit import fit_thresholds
from .reliability import reliability
from .results import ConditionScore, Fit, ScaleFit, ScoredLights, SpectralFit

ProgressCallback = Callable[[int, int], object]
THURSTONE = "thurstone"
_UNLINKED = "A model needs all the lights on one scale, and no comparison links their groups."
_OF_PAIRS = "These ratings are of pairs, and a model needs a score for each light."
_ENDS_OF_RATINGS = "The scale is taken to run from {:g} to {:g}, as the ratings do. --ends sets it."
_ROOM_BEYOND_SCORES = 1.5
"""In spans of the choices' scores. Between ends so far out, the default model's logistic is all but straight."""


@dataclass(frozen=True)
class FitSettings:
    """How the choices are scaled, and how a spectral model classes and ranks its scores."""

    choice_model: str = THURSTONE
    level_edges: tuple[float, float] | None = None
    best: Best | None = None
    spacing: Spacing | None = None
    """Of the psychometric functions' axis."""


def fit(
    answers: Answers,
    lights: ShownLights | None,
    settings: FitSettings,
    progress: ProgressCallback = lambda done, total: None,
) -> Fit:
    """Analyse each kind of answer. With `lights`, also model each set of scores from the spectra."""
    scales = {name: _fit_scale(scale, answers) for name, scale in answers.scales.items()}
    with_effects = answers.is_factorial or not answers.factors  # the lights of [lights] differ in more than their CCT
    findings = [scale_finding(name, scale, with_effects=with_effects) for name, scale in scales.items()]
    findings += sided_findings(answers.scales)
    notes = [*answers.notes, *merged_notes(scales)]
    choices = None
    if answers.choices:
        choices = fit_choices(answers.choices, settings.choice_model, answers.choice_features)
        findings += choices.findings
        notes += [note for note in choices.notes if note not in notes]
    result = Fit(
        simulated=answers.simulated,
        observers=len(answers.observers),
        findings=findings,
        factors=answers.factors,
        levels=answers.levels,
        scales=scales,
        choices=choices,
        spectral={},
        notes=notes,
        left_out=answers.left_out,
        model=None,
        answers=answers,
    )
    if answers.thresholds:
        result.psychometric = fit_thresholds(answers.thresholds, settings.spacing, progress)
        result.findings += result.psychometric.findings
        result.notes += result.psychometric.notes
    elif answers.settings:
        result.adjustment = fit_settings(answers.settings)
        result.findings += result.adjustment.findings
        result.notes += result.adjustment.notes
    elif lights:
        _add_spectral_fits(result, lights, settings, progress)
    return result


def _fit_scale(scale: RatedScale, answers: Answers) -> ScaleFit:
    """Score the conditions on one scale, judge the ratings, and test the factors."""
    ratings = scale.ratings
    figures = reliability(ratings, scale.ends)
    levels = [answers.levels.get(name, {}) for name in ratings.conditions]
    factors = answers.factors if any(levels) else []  # a pair of conditions has no levels
    effects = factorial_effects(ratings, {factor: [each.get(factor) for each in levels] for factor in factors})
    fields = dict(figures) | dict(effects)
    fields["by_condition"] = [
        ConditionScore(**dict(condition), levels=own)
        for condition, own in zip(figures.by_condition, levels, strict=True)
    ]
    fields["notes"] = figures.notes + effects.notes if answers.is_factorial else figures.notes
    return ScaleFit(**fields, scale=scale.ends or (ratings.rating.min(), ratings.rating.max()))


def _add_spectral_fits(result: Fit, lights: ShownLights, settings: FitSettings, progress: ProgressCallback) -> None:
    """Fit the models to each set of scores in turn, or note why there are none."""
    names = result.answers.names
    for number, name in enumerate(names):

        def own_progress(done: int, total: int, number: int = number) -> None:
            progress(number * total + done, len(names) * total)

        result.spectral[name] = _spectral_fit(result, name, lights, settings, own_progress)
    result.notes.extend(notes_once({name: each.notes for name, each in result.spectral.items()}))
    if len(names) == 1:
        result.model = result.spectral[names[0]].model


def _spectral_fit(
    result: Fit, name: str, lights: ShownLights, settings: FitSettings, progress: ProgressCallback
) -> SpectralFit:
    """Model the scores of one scale, or of the choices."""
    from .spectral_fit import fit_spectra  # and with it scikit-learn, which takes a second to load

    if result.choices and name not in result.scales:
        material = _scored_by_choices(result.choices, result.answers, lights, settings)
        if len({each.group for each in result.choices.scores}) > 1:
            return SpectralFit(level_edges=material.level_edges, notes=[_UNLINKED])
        return fit_spectra(material, result.simulated, progress)
    if lights.against == EACH_OTHER:
        return SpectralFit(level_edges=thirds(result.scales[name].scale), notes=[_OF_PAIRS])
    material = _scored_by_ratings(result, name, lights, settings)
    found = fit_spectra(material, result.simulated, progress)
    if found.model and not result.answers.scales[name].ends:
        found.notes.insert(0, _ENDS_OF_RATINGS.format(*material.scale))
    return found


def _scored_by_ratings(result: Fit, name: str, lights: ShownLights, settings: FitSettings) -> ScoredLights:
    """Join a scale's scores to their spectra. Each score is weighted by its number of observers."""
    scale = result.scales[name]
    given = result.answers.scales[name]
    question = result.answers.questions.get(name, "")
    return ScoredLights(
        conditions=[*scale.scores],
        spectra=np.array([lights.spectra[condition] for condition in scale.scores]),
        scores=np.array([*scale.scores.values()]).clip(*scale.scale),
        weights=np.array([each.observers for each in scale.by_condition], float),
        scale=scale.scale,
        level_edges=_checked_edges(settings.level_edges, scale.scale) or thirds(scale.scale),
        meaning=Meaning(
            name=name, question=question, labels=given.labels, is_sided=given.is_sided, against=lights.against
        ),
        lux=lights.lux,
        best=settings.best,
    )


def _scored_by_choices(
    choices: ChoiceFit, answers: Answers, lights: ShownLights, settings: FitSettings
) -> ScoredLights:
    """Join the choices' scores to their spectra. Each score is weighted by its precision.

    Scores that lean on a prior are not used, since each would tell a model about those that it is tested on.
    """
    by_name = sorted(choices.plain_scores or choices.scores, key=lambda each: each.name)
    scores = np.array([each.score for each in by_name])
    room = _ROOM_BEYOND_SCORES * (np.ptp(scores) or 1)
    scale = (scores.min() - room, scores.max() + room)
    errors = np.array([each.standard_error for each in by_name])
    question = answers.questions.get(CHOICE, "")
    return ScoredLights(
        conditions=[each.name for each in by_name],
        spectra=np.array([lights.spectra[each.name] for each in by_name]),
        scores=scores,
        weights=1 / (errors**2 + np.mean(errors**2) + np.finfo(float).eps),  # a small error may be so by chance
        scale=scale,
        level_edges=_checked_edges(settings.level_edges, scale) or thirds((scores.min(), scores.max())),
        meaning=Meaning(
            name=CHOICE, question=question, choice_model=choices.model, against=lights.against or EACH_OTHER
        ),
        lux=lights.lux,
        best=settings.best,
    )


def _checked_edges(edges: tuple[float, float] | None, scale: tuple[float, float]) -> tuple[float, float] | None:
    low, high = scale
    if edges and not low <= edges[0] < edges[1] <= high:
        raise InputError(f"The levels' edges should rise, and lie on the scale of {low:g} to {high:g}.")
    return edges
