"""A study's sessions as the answers that are analysed, and the lights that they were given under."""

from collections.abc import Sequence

import numpy as np

from ..formats.ratings_factors import Level, Levels
from ..records.runs import Run
from ..spectrum import Floats
from ..trials.questions import ADJUST, CHOICE, ONE_SCALE
from .adjusted.settings import PooledSettings
from .answers import Answers, RatedScale, ShownLights
from .paired.choices import Choices
from .paired.prior import light_features, sample_features
from .pool import (
    condition_spectra,
    first_spellings,
    is_of_samples,
    ratings_by_scale,
    scales_of,
    sided_scales,
    usual_lux,
)
from .psychometric.sessions import has_ladders, threshold_trials_in
from .selection import Selection


def answers_in(selection: Selection) -> Answers:
    """Pool the answers of the sessions that count, with the questions that they were run with."""
    sessions = selection.require_sessions()
    first = sessions[0]
    scales = {}
    questions = {}
    for name, ratings in ratings_by_scale(sessions).items():
        scale = scales_of(first)[name]
        labels = scale.low_label, scale.high_label
        scales[name or ONE_SCALE] = RatedScale(ratings, (scale.low, scale.high), labels, name in sided_scales(first))
        questions[name or ONE_SCALE] = scale.question
    thresholds = threshold_trials_in(sessions)
    choices = None if has_ladders(first) else _choices_in(sessions)
    if choices or thresholds:
        questions[CHOICE] = first.study["choice"]["question"]
    if adjustment := first.study["adjustment"]:
        questions[ADJUST] = adjustment["question"]
    return Answers(
        scales=scales,
        choices=choices,
        choice_features=_features_for_prior(sessions, choices) if choices else None,
        settings=PooledSettings.of(sessions),
        thresholds=thresholds,
        questions=questions,
        levels=_levels_in(sessions),
        is_factorial=bool(first.study["conditions"]),
        notes=selection.notes + _notes_on_unanswered(first, [*questions]),
        left_out=selection.left_out,
    )


def lights_in(sessions: Sequence[Run]) -> ShownLights | None:
    """Give each condition's measured spectrum, and what it was judged against. Samples have none."""
    if is_of_samples(sessions[0]):
        return None
    return ShownLights(condition_spectra(sessions), usual_lux(sessions), sessions[0].study["trial"]["against"])


def _choices_in(sessions: Sequence[Run]) -> Choices | None:
    """Pool the choices, with the null trials, which measure a bias. Give None until two conditions are compared."""
    observers: list[str] = []
    columns: dict[str, list[np.ndarray]] = {"first": [], "second": [], "rating": [], "exhibit": []}
    for run, observer in zip(sessions, first_spellings(sessions), strict=True):
        trials = run.tables["trials"]
        rows = (trials["scale"] == CHOICE) & (trials["scored"] | (trials["kind"] == "catch"))
        rows &= ~trials["voided"] & np.isfinite(trials["rating"])
        observers.extend(np.repeat(observer, rows.sum()))
        for name, parts in columns.items():
            parts.append(trials[name][rows])
    first, second, position, exhibit = (np.concatenate(parts) for parts in columns.values())
    if (first == second).all():
        return None
    return Choices.of(observers, first, second, position == 1, sessions[0].attrs["simulated"], exhibit)


def _features_for_prior(sessions: Sequence[Run], choices: Choices) -> Floats | None:
    """Describe each condition, if the pairs were chosen actively. Their scores need the prior that chose them."""
    if not any(run.study["procedure"]["kind"] == "active" for run in sessions):
        return None
    if is_of_samples(sessions[0]):
        shown = sessions[0].tables["shown_samples"]
        lab = dict(zip(shown["name"], shown["lab"], strict=True))
        return sample_features(np.array([lab[name] for name in choices.conditions]))
    spectra = condition_spectra(sessions)
    return light_features(np.array([spectra[name] for name in choices.conditions]))


def _levels_in(sessions: Sequence[Run]) -> Levels:
    """Read each condition's level of each factor from the sessions' own tables."""
    levels = {}
    for run in sessions:
        table = run.tables.get("conditions", {})
        factors = {name: column.tolist() for name, column in table.items() if name != "name"}
        for row, name in enumerate(table.get("name", ())):
            levels[str(name)] = {factor: _as_level(values[row]) for factor, values in factors.items()}
    return levels


def _as_level(value: float | str) -> Level:
    is_free = value == "" if isinstance(value, str) else np.isnan(value)
    return None if is_free else value


def _notes_on_unanswered(run: Run, answered: list[str]) -> list[str]:
    asked = [name or ONE_SCALE for name in scales_of(run)]
    if run.study["choice"]:
        asked.append(CHOICE)
    unanswered = [name for name in asked if name not in answered]
    return [f"No answer counts yet on: {', '.join(unanswered)}."] if unanswered else []
