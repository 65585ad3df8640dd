"""study.toml as a whole: what observers judge, what they are asked, and how the tables must agree."""

from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, create_model, model_validator

from .. import plugins
from ..errors import InputError
from ..instruments import CabinetName
from ..light.targets import HIGHEST_CCT_K, LOWEST_CCT_K, Target, Tolerance
from ..light.visual_differences import difference_problem
from ..settings import Name, Settings, SettingsT, has_repeats, name_unknown
from ..trials.questions import (
    CHOICE,
    IN_SEQUENCE,
    SIDE_BY_SIDE,
    Adjustment,
    Choice,
    Differential,
    Question,
    Scale,
    sides_named,
)
from ..trials.trial import EACH_OTHER, PLANCKIAN
from .adjustment import check_adjusted_range, check_adjusted_trial, with_adjustment_defaults
from .adjustment_range import AdjustmentRange
from .conditions import Condition, Lights, Range, read_conditions
from .defaults import with_defaults, with_threshold_question
from .ladders import check_ladders, steps_of
from .session_settings import SessionSettings
from .stimuli import Stimuli
from .trial_settings import LightPlan, ProcedureSettings, TrialSettings

CEILING_MARGIN = 1.1
"""Leaves room for a light's tolerance, and for its drift after tuning."""


class Analysis(Settings):
    """[analysis] in study.toml."""

    exclude: list[str] = Field([], description="Observers whose ratings are kept, and not analysed")
    best: Literal["low", "high"] | None = Field(None, description="The scale's good end; high if absent")
    sided: bool | None = Field(
        None, description="Whether the scales' ends stand for the two sides; as their labels say"
    )
    level_edges: Range | None = Field(None, description="Between low, medium and high; thirds of the scale if absent")


class ExhibitSettings(Settings):
    """One of [[exhibits]] in study.toml: something to look at."""

    name: Name
    max_lux: float = Field(gt=0)
    copies: list[Name] = Field(["A", "B"], min_length=1, max_length=2)
    """As they are marked. The first starts in the test cabinet, and the second is for lights side by side."""


class Study(Settings):
    """The whole of study.toml, but for the protocols' own tables, which `study_model` adds."""

    format_version: Literal[1]
    name: Name
    observers: int = Field(34, ge=1, le=10_000, description="As planned. `labctl plan` starts from it.")
    conditions: list[Condition] = []
    lights: Lights | None = None
    stimuli: Stimuli | None = None
    """Observers judge one of these three. A study with no observers has none."""
    trial: TrialSettings = TrialSettings()
    procedure: ProcedureSettings = ProcedureSettings()
    choice: Choice | None = None
    adjustment: Adjustment | None = None
    scales: list[Differential] = Field([], max_length=40)
    scale: Scale = Scale()
    """The question, if there is no other."""
    tolerance: Tolerance = Tolerance()
    session: SessionSettings = SessionSettings()
    analysis: Analysis = Analysis()
    exhibits: list[ExhibitSettings] = Field([], max_length=50)
    screening: dict[Name, list[Name]] = Field({}, max_length=20)
    """What may be noted of an observer: each field's choices, or none for any text."""

    @property
    def has_observers(self) -> bool:
        return bool(self.conditions or self.lights or self.stimuli)

    @property
    def is_semantic(self) -> bool:
        """Whether observers only rate samples, each colour or pair by itself. `labctl fit` is then a semantic fit."""
        return bool(self.stimuli and not self.choice and not self.trial.against)

    @property
    def questions(self) -> dict[str, Question]:
        """What is asked at each trial, by the name that its steps store. That is empty for [scale]."""
        if self.adjustment:
            return {self.adjustment.name: self.adjustment}
        asked: list[Question] = [self.choice, *self.scales] if self.choice else [*self.scales]
        return {question.name: question for question in asked} or {"": self.scale}

    @property
    def adjustment_range(self) -> AdjustmentRange | None:
        return AdjustmentRange.of(self.procedure.vary, self.procedure.steps) if self.adjustment else None

    @property
    def exhibits_shown(self) -> list[ExhibitSettings]:
        """Those that sessions show. A study of samples has exhibits only to measure them."""
        return [] if self.stimuli else self.exhibits

    @property
    def lighting(self) -> LightPlan | None:
        """What is designed and tuned, if anything is."""
        if self.stimuli:
            return LightPlan(samples_lux=self.stimuli.lux) if self.stimuli.is_lit else None
        if not self.has_observers:
            return None
        trial = self.trial
        procedure = self.procedure
        adaptation = trial.adapt_to if isinstance(trial.adapt_to, Target) else None
        return LightPlan(
            lights=self.lights,
            conditions=self.conditions,
            show=trial.show,
            against=trial.against,
            adaptation=adaptation,
            adjustment=self.adjustment_range,
            vary=procedure.vary if procedure.has_ladders else {},
            steps=steps_of(procedure, self.conditions) if procedure.has_ladders else 0,
        )

    @property
    def cabinets(self) -> tuple[CabinetName, ...]:
        """The cabinets that observers look into."""
        return self.lighting.cabinets if self.lighting else ()

    @property
    def lowest_max_lux(self) -> float:
        """The ceiling while it is not known what the cabinets hold."""
        return min((exhibit.max_lux for exhibit in self.exhibits), default=0)

    def require_lighting(self) -> LightPlan:
        """Give the lights to design and tune. Refuse if the study has none."""
        if plan := self.lighting:
            return plan
        if self.stimuli:
            where = "on the pad" if self.stimuli.on_pad else "in your own booth"
            raise InputError(f"This study's stimuli are seen {where}, so it has no light to make. Run `labctl check`.")
        raise InputError(
            "study.toml has no [conditions] or [lights], so it has no observer study. For your own targets, use "
            "`labctl design --targets FILE`, or `labctl sweep targets` to tune them by measurement."
        )

    def require_lights(self) -> Lights:
        """Give [lights]. Refuse if the study's conditions are not spread over Rf and Rg."""
        if self.stimuli:
            raise InputError("That is for a study of lights, and this one rates samples. See `labctl semantic --help`.")
        lights = self.require_lighting().lights
        if lights is None:
            raise InputError("That is for a study with [lights], and this one lists its [conditions].")
        return lights

    def screened(self, answers: dict[str, str]) -> dict[str, str]:
        """Check screening answers, and spell their fields and choices as the study does. Empty ones are dropped."""
        fields = {field.casefold(): field for field in self.screening}
        screened = {}
        for name, typed in answers.items():
            field = fields.get(name.strip().casefold())
            if field is None:
                raise InputError(f"[screening] in study.toml: {name_unknown('field', name, self.screening)}")
            choices = {choice.casefold(): choice for choice in self.screening[field]}
            answer = typed.strip()
            if answer and choices and answer.casefold() not in choices:
                raise InputError(f"{field} is {answer!r}. Use one of: {', '.join(choices.values())}.")
            screened[field] = choices.get(answer.casefold(), answer)
        return {field: answer for field, answer in screened.items() if answer}

    def table(self, protocol: str, model: type[SettingsT]) -> SettingsT:
        """Give a protocol's own table of the file, as its settings model validated it."""
        table = getattr(self, protocol)
        assert isinstance(table, model)
        return table

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, file: Any, info: ValidationInfo) -> Any:
        """Read [conditions] into a list, and give the keys that are left out the defaults of this kind of study."""
        if not isinstance(file, dict):
            return file
        file = with_threshold_question(with_adjustment_defaults(file))
        if "conditions" in file:
            if "lights" in file:
                raise ValueError("[conditions] takes the place of [lights]. Remove one.")
            if not file.keys() & {"scale", "scales", "choice", "adjustment"}:
                raise ValueError("[conditions] needs a question. Add [[scales]] or [choice].")
            file = file | {"conditions": read_conditions(file["conditions"], info.context or Path())}
        if isinstance(file.get("scales"), dict):
            raise ValueError("[scales] needs two brackets. Write [[scales]] above each scale.")
        if isinstance(file.get("session"), dict) and "trials" in file["session"]:
            raise ValueError("trials is not a key of [session]. Move it to [procedure].")
        if "scale" in file and file.keys() & {"scales", "choice"}:
            raise ValueError("[scale] is a study's only question. Remove it, or write it as [[scales]].")
        if "trial" in file and not file.keys() & {"conditions", "lights", "stimuli"}:
            raise ValueError("[trial] needs something to show. Add [conditions] or [stimuli].")
        return with_defaults(file)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        """Check the tables against each other."""
        if has_repeats(exhibit.name for exhibit in self.exhibits):
            raise ValueError("two exhibits have the same name. Give each its own.")
        _check_questions(self)
        check_ladders(self.procedure, self.trial, self.conditions, has_choice=bool(self.choice))
        if self.stimuli:
            _check_trial_of_samples(self, self.stimuli)
        elif self.lighting:
            _check_trial_of_lights(self)
            _check_against(self)
            _check_exhibits(self, self.lighting)
            count = self.lighting.count - 1 if self.lighting.common_standard else self.lighting.count
            self.session.check_fits(count, len(self.exhibits), self.trial.against == EACH_OTHER)
        exhibits_each = self.session.exhibits_each or len(self.exhibits_shown) or 1
        if (self.procedure.trials or 0) % exhibits_each:
            raise ValueError(f"procedure.trials cannot be shared equally among {exhibits_each} exhibits. Change it.")
        return self


def _check_questions(study: Study) -> None:
    if study.adjustment:
        check_adjusted_trial(study.trial, study.session)
        check_adjusted_range(study.procedure, study.adjustment, study.conditions, study.trial)
    has_question = bool(study.scales or study.choice)
    if study.stimuli and not has_question:
        raise ValueError("[stimuli] needs a question. Add [[scales]] or [choice].")
    if has_question and not study.has_observers:
        raise ValueError("[[scales]] and [choice] need something to judge. Add [conditions] or [stimuli].")
    if has_repeats([CHOICE, *(scale.name for scale in study.scales)]):
        raise ValueError(f"two scales have the same words, or one is named {CHOICE!r}. Give each a name of its own.")
    for scale in (study.scale, *study.scales):
        _check_visual_difference(scale, study.stimuli)
    for question in study.questions.values():
        _check_sides_are_there(question, study.trial.show)


def _check_sides_are_there(question: Question, show: str) -> None:
    """Refuse labels that say left and right in a sequence, or first and second side by side."""
    if isinstance(question, Adjustment):
        return
    labels = question.labels if isinstance(question, Choice) else [question.low_label, question.high_label]
    wrong, right = (SIDE_BY_SIDE, IN_SEQUENCE) if show == "sequential" else (IN_SEQUENCE, SIDE_BY_SIDE)
    if show != "single" and set(sides_named(*labels)) == set(wrong):
        raise ValueError(
            f'the labels of {question.name} say {" and ".join(wrong)}, and trial.show is "{show}". '
            f"Say {' and '.join(right)}."
        )


def _check_visual_difference(scale: Scale, stimuli: Stimuli | None) -> None:
    if scale.visual_difference is None:
        return
    if stimuli is None or stimuli.kind != "pairs":
        raise ValueError('visual_difference is for pairs of samples. Remove it, or use [stimuli] with kind = "pairs".')
    if problem := difference_problem(scale.visual_difference, scale.low, scale.high):
        raise ValueError(f"visual_difference of {scale.name}: {problem}")


def _check_trial_of_samples(study: Study, stimuli: Stimuli) -> None:
    trial = study.trial
    if trial.show == "sequential" or trial.against not in ("", EACH_OTHER) or trial.adapt_to != "D65":
        raise ValueError("[trial]: samples are seen under D65, alone or side by side with each other. Remove the rest.")
    if study.choice and stimuli.roles:
        raise ValueError("[choice] is between two samples, and stimuli.roles makes them one object. Remove one.")
    if study.choice and stimuli.kind == "singles" and trial.show == "single":
        raise ValueError('[choice] needs two samples, and trial.show is "single". Remove that.')


def _check_trial_of_lights(study: Study) -> None:
    """Refuse questions and settings that the way of showing the lights rules out."""
    session = study.session
    if study.trial.show == "single":
        needs_two = {
            "[choice]": study.choice,
            "session.catch_trials": session.catch_trials,
            "session.swap_sides": session.swap_sides,
        }
        for key, is_set in needs_two.items():
            if is_set:
                raise ValueError(
                    f'{key} needs two lights, and trial.show is "single". Remove it, or set show to "side_by_side" '
                    'or "sequential".'
                )
    if study.choice and not session.swap_sides:
        raise ValueError("[choice] would mix up a light with its side, since session.swap_sides is false. Remove that.")
    if study.trial.show == "sequential" and session.phases[0] != "rest":
        raise ValueError('session.phases must begin with "rest", which is the blank before each light of a sequence.')
    if study.trial.adapt_to == "condition" and "adapt" not in session.phases and not study.adjustment:
        raise ValueError('trial.adapt_to is "condition", and session.phases has no "adapt". Add it before "view".')


def _check_against(study: Study) -> None:
    """Refuse a Planckian for coloured light, and a standard that is not a condition."""
    plan = study.require_lighting()
    if plan.against == PLANCKIAN:
        for condition in plan.conditions:
            if not LOWEST_CCT_K <= (condition.target.nominal_k or 0) <= HIGHEST_CCT_K:
                raise ValueError(f"trial.against: {condition.name} is not a white, so it has no Planckian. Change one.")
        return
    named = plan.lights.listed if plan.lights else plan.conditions  # the rest of [lights] are named by their design
    names = [light.name for light in named]
    if PLANCKIAN in names:
        raise ValueError(f"lights.listed: {PLANCKIAN!r} is a name that labctl gives. Choose another.")
    if plan.common_standard and plan.against not in names:
        raise ValueError(f"trial.against: {name_unknown('condition', plan.against, [EACH_OTHER, PLANCKIAN, *names])}")
    if plan.common_standard and plan.count < 2:
        raise ValueError(f"trial.against is {plan.against!r}, and there is no other condition. Add one.")


def _check_exhibits(study: Study, plan: LightPlan) -> None:
    """Check that each exhibit has a copy for each cabinet, and can take the brightest light."""
    key = "lights.lux" if study.lights else "conditions.lux"
    lux = max(plan.illuminances_lux)
    if plan.adaptation and plan.adaptation.lux > lux:
        key = "trial.adapt_to.lux"
        lux = plan.adaptation.lux
    if plan.highest_lux_ratio * max(plan.illuminances_lux) > lux:
        key = "the top of procedure.vary.lux"
        lux = plan.highest_lux_ratio * max(plan.illuminances_lux)
    needed_lux = round(CEILING_MARGIN * lux, 6)
    for exhibit in study.exhibits:
        if len(exhibit.copies) < len(plan.cabinets):
            raise ValueError(
                f'trial.show is "side_by_side", and exhibit {exhibit.name!r} has one copy. '
                'List two in copies, or set show to "sequential".'
            )
        if exhibit.max_lux < needed_lux:
            raise ValueError(
                f"{key} = {lux:g} needs a max_lux of at least {needed_lux:g}, and exhibit "
                f"{exhibit.name!r} allows {exhibit.max_lux:g}. Lower {key}, or raise max_lux."
            )


@cache
def study_model() -> type[Study]:
    """Build the model of study.toml: Study, with a table for each installed protocol that has settings."""
    tables: dict[str, Any] = {}
    for name in plugins.installed("protocols"):
        if model := plugins.find("protocols", name).settings:
            tables[name] = (model, Field({}, validate_default=True))
    return create_model("Study", __base__=Study, **tables)
