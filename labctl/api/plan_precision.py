"""`labctl.plan` for a general study: the trials and observers that give each condition's mean a stated precision."""

import math
from collections.abc import Callable
from dataclasses import replace

from pydantic import BaseModel

from ..analysis.answers import Answers
from ..analysis.paired.fit import fit_choices
from ..analysis.precision.means import ratings_outlook, settings_outlook
from ..analysis.precision.outlook import Outlook, Sampling
from ..analysis.precision.pairs import choices_outlook
from ..analysis.precision.tracks import thresholds_outlook
from ..analysis.psychometric.fit import fit_thresholds
from ..analysis.selection import select_in_study
from ..analysis.study_answers import answers_in
from ..errors import InputError
from ..records.study_status import forecast
from ..study.config import Study
from ..study.folder import Setup
from ..study.ladders import ladders_before_design
from ..study.steps import StepWriter
from ..trials.questions import ONE_SCALE, Scale
from ..trials.seeds import seeded
from ..trials.trial import EACH_OTHER


class PrecisionOption(BaseModel):
    """A procedure with so many trials, and what it takes."""

    procedure: str
    trials: int
    """Scored, for each observer, over all conditions."""
    is_now: bool
    session_s: float
    precision: float
    """With the observers that study.toml plans."""
    observers: int | None
    """Needed for the precision that was asked for. None if that is over 999."""
    hours: float | None
    """Of those observers together."""


class PrecisionPlan(BaseModel):
    """What each procedure needs, as `labctl plan --json` prints it. A precision is half of a 95% interval."""

    simulated: bool = True
    seed: int
    measure: str
    unit: str
    precision: float
    planned_observers: int
    noise_from: str
    noise: dict[str, float]
    assumed: list[str]
    options: list[PrecisionOption]
    notes: list[str]


def plan_precision(
    setup: Setup, precision: float | None, seed: int, progress: Callable[[int, int], object]
) -> PrecisionPlan:
    """Compare the procedures that suit the study's question, each with fewer and more trials."""
    if precision is not None and not 0 < precision < math.inf:
        raise InputError(
            f"--precision is {precision:g}. Give half the width of the 95% interval that you want, above 0."
        )
    study = setup.study
    session = forecast(setup)
    trials = session["trials"] // len(study.questions)
    answers, noise_from = _answers_so_far(setup)
    outlook = _outlook(study, answers, trials, seed, progress)
    wanted = precision or outlook.usual_precision
    planned = max(study.observers, 2)
    trial_s = StepWriter(study, list(study.questions)).trial_s + study.session.block_break_s / study.session.block_size

    def option(sampling: Sampling) -> PrecisionOption:
        """Work out what one way of sampling gives, and what it takes."""
        observers = outlook.observers_for(sampling.variance, wanted)
        session_s = session["session_s"] + (sampling.trials - trials) * trial_s
        return PrecisionOption(
            procedure=sampling.procedure,
            trials=sampling.trials,
            is_now=(sampling.procedure, sampling.trials) == (study.procedure.kind, trials),
            session_s=session_s,
            precision=outlook.precision(sampling.variance, planned),
            observers=observers,
            hours=observers and observers * session_s / 3600,
        )

    return PrecisionPlan(
        seed=seed,
        measure=outlook.measure,
        unit=outlook.unit,
        precision=wanted,
        planned_observers=planned,
        noise_from=noise_from if len(outlook.assumed) < len(outlook.noise) else "",
        noise=outlook.noise,
        assumed=outlook.assumed,
        options=[option(each) for each in outlook.samplings],
        notes=_notes(study),
    )


def _answers_so_far(setup: Setup) -> tuple[Answers, str]:
    """Pool the sessions that count or, before there is one, the pilots on the latest lights. Say which they are."""
    _, selection = select_in_study(setup)
    sessions = selection.sessions
    kind = "sessions"
    if not sessions:
        pilots = [run for run in selection.runs if run.attrs.get("pilot") and run.attrs["run"] in selection.left_out]
        sessions = [run for run in pilots if run.attrs["design_id"] == pilots[-1].attrs["design_id"]]
        kind = "pilots"
    if not sessions:
        return Answers(), ""
    mark = "simulated " if selection.simulated else ""
    return answers_in(replace(selection, sessions=sessions)), f"this study's {len(sessions)} {mark}{kind}"


def _outlook(study: Study, answers: Answers, trials: int, seed: int, progress: Callable[[int, int], object]) -> Outlook:
    """Plan the study's adjustment or its choice, or else the scale whose ratings scatter most."""
    lighting = study.require_lighting()
    conditions = lighting.count - bool(lighting.common_standard)
    if study.adjustment_range:
        return settings_outlook(study.adjustment_range, answers.settings, conditions, trials)
    if study.procedure.has_ladders:
        thresholds = fit_thresholds(answers.thresholds) if answers.thresholds else None
        ladders = ladders_before_design(lighting)
        return thresholds_outlook(study.procedure, ladders, thresholds, trials, seeded(seed, "plan"), progress)
    are_paired = study.trial.against == EACH_OTHER
    if study.choice:
        choices = fit_choices(answers.choices) if answers.choices else None
        return choices_outlook(choices, conditions, trials, are_paired=are_paired)
    rated = math.comb(conditions, 2) if are_paired else conditions
    outlooks = []
    for key, scale in study.questions.items():
        assert isinstance(scale, Scale)
        name = key or ONE_SCALE
        ratings = answers.scales[name].ratings if name in answers.scales else None
        outlooks.append(ratings_outlook(name, scale, ratings, rated, trials))
    return max(outlooks, key=lambda each: each.samplings[0].variance / each.usual_precision**2)


def _notes(study: Study) -> list[str]:
    """Say what the plan leaves out of this study."""
    notes = []
    if "observers" not in study.model_fields_set:
        notes.append(f"study.toml gives no `observers`, so {study.observers} are assumed.")
    if len(study.questions) > 1:
        notes.append("It plans the choice." if study.choice else "It plans the scale whose ratings scatter most.")
    if len(study.procedure.vary) > 1:
        notes.append(f"It plans the first axis, {next(iter(study.procedure.vary))}.")
    if study.choice and study.trial.against == EACH_OTHER:
        notes.append("Active pairs often do better than this, since their prior over colorimetry is not counted.")
    if study.choice and study.session.conditions_each:
        notes.append("It spreads each observer's trials over all conditions, whatever session.conditions_each says.")
    if study.procedure.source:
        notes.append(f"{study.procedure.kind} is not simulated. These are labctl's own procedures.")
    return notes
