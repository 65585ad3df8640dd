"""study.toml: the lights, the procedure and the scale."""

import re
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, create_model, model_validator

from .. import plugins
from ..errors import InputError
from ..light.tables import ObserverDeg
from ..light.targets import Aim, Tolerance
from ..settings import Settings, SettingsT, name_unknown

CEILING_MARGIN = 1.1
"""Leaves room for a light's tolerance, and for its drift after tuning."""


def _rising(ends: list[float]) -> list[float]:
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise ValueError("should be [lowest, highest].")
    return ends


def _printable(name: str) -> str:
    if not name.strip() or re.search(r"[\x00-\x1f\x7f-\x9f]", name):
        raise ValueError("should be one line of text.")
    return name


Range = Annotated[list[float], AfterValidator(_rising)]
Name = Annotated[str, Field(max_length=100), AfterValidator(_printable)]
Seconds = Annotated[float, Field(ge=0, le=7200)]
PositiveSeconds = Annotated[float, Field(gt=0, le=600)]
TrialPhase = Literal["rest", "adapt", "view", "rate"]


class ListedLight(Settings):
    """A condition that is given by its spectrum, as `labctl design --model --follow-up` writes it."""

    name: Name
    cct_k: int
    spectrum: list[float] = Field(min_length=401, max_length=401, repr=False)


class Lights(Settings):
    cct_k: list[Annotated[int, Field(ge=2000, le=10000)]] = Field(min_length=1, max_length=20)
    per_cct: int = Field(ge=0, le=100)
    lux: float = Field(gt=0, le=100_000)
    duv: float = Field(0, ge=-0.02, le=0.02)
    rf: Range = Field([65, 100])
    rg: Range = Field([80, 120])
    observer_deg: ObserverDeg = 2
    aim: Aim = "smoothness"
    seed: int = Field(1, ge=0)
    listed: list[ListedLight] = Field([], max_length=100)

    @property
    def count(self) -> int:
        return len(self.cct_k) * self.per_cct + len(self.listed)

    @model_validator(mode="after")
    def _ccts_differ(self) -> Self:
        if len(set(self.cct_k)) < len(self.cct_k):
            raise ValueError("cct_k lists a value twice. Give each once.")
        if len({light.name.casefold() for light in self.listed}) < len(self.listed):
            raise ValueError("two listed lights have one name. Give each its own.")
        if taken := [light.name for light in self.listed if re.fullmatch(r"D65|\d+K-(reference|Rf.*)", light.name)]:
            raise ValueError(f"{taken[0]!r} is a name that labctl gives. Choose another for that listed light.")
        if strays := {light.cct_k for light in self.listed} - {*self.cct_k}:
            raise ValueError(f"a listed light is at {min(strays)} K, which cct_k lacks. Add it.")
        if not self.per_cct and (bare := {*self.cct_k} - {light.cct_k for light in self.listed}):
            raise ValueError(f"per_cct is 0, which leaves no test light at {min(bare)} K. Raise it.")
        return self


class Procedure(Settings):
    conditions_each: int | None = Field(None, ge=2, description="That an observer rates, anchors included; or all")
    anchors: int = Field(4, ge=1, description="Conditions in every observer's part, which tie the parts together")
    exhibits_each: int | None = Field(None, ge=1, description="That an observer sees; or all")
    adaptation_s: Seconds = 900
    preview_s: Seconds = 5
    practice_trials: int = Field(3, ge=0, le=100)
    repeats: int = Field(4, ge=0)
    catch_trials: int = Field(0, ge=0, le=100)
    block_size: int = Field(26, ge=1)
    phases: list[TrialPhase] = Field(["rest", "view", "rate"], max_length=10)
    rest_s: PositiveSeconds = 5
    switch_after_s: Seconds = 1
    adapt_s: PositiveSeconds = 5
    view_s: PositiveSeconds = 15
    rate_s: PositiveSeconds = 5
    block_break_s: Seconds = 120
    exhibit_break_s: Seconds = 300
    recovery_check: str = Field(
        "Ask whether the observer sees any after-image, and wait until it has gone.", max_length=300
    )
    exhibit_order: Literal["latin_square", "random", "listed"] = "latin_square"
    swap_copies: bool = True
    swap_sides: bool = False
    voice: bool = True
    measured_check: bool = True
    pause_after_misses: int = Field(3, ge=0)
    readapt_after_s: Seconds = 600
    seed: int = Field(1, ge=0)

    @property
    def roles_on_both_lamps(self) -> list[str]:
        return ["reference"] * bool(self.swap_sides or self.catch_trials) + ["condition"] * self.swap_sides

    def duration_s(self, phase: TrialPhase) -> float:
        return float(getattr(self, f"{phase}_s"))

    def check_fits(self, conditions: int, exhibits: int) -> None:
        each = self.conditions_each or conditions
        if each > conditions:
            raise ValueError(f"session.conditions_each is more than the {conditions} conditions. Lower it.")
        if (self.exhibits_each or 0) > exhibits:
            raise ValueError(f"session.exhibits_each is more than the {exhibits} exhibits. Lower it.")
        if self.repeats > each:
            raise ValueError(f"session.repeats is more than the {each} conditions that an observer rates. Lower it.")
        if self.anchors >= each < conditions:
            raise ValueError(
                f"session.anchors = {self.anchors} fills each observer's {each} conditions, so the rest would never "
                "be rated. Lower anchors, or raise conditions_each."
            )

    @model_validator(mode="after")
    def _makes_a_trial(self) -> Self:
        if "view" not in self.phases or self.phases[-1] != "rate" or self.phases.count("rate") > 1:
            raise ValueError('phases needs a "view", and one "rate" at its end, like ["rest", "view", "rate"].')
        if self.phases[0] == "rest" and self.switch_after_s >= self.rest_s:
            raise ValueError("the lights must switch while the eyes are shut. Set switch_after_s below rest_s.")
        return self


class Scale(Settings):
    question: Name = "How alike are the two paintings' colours?"
    low: float = 0
    high: float = 10
    step: float = Field(0, ge=0)
    """0 for a continuous scale."""
    low_label: Name = "very different"
    high_label: Name = "identical"

    def nearest(self, rating: float) -> float:
        return round(self.low + self.step * round((rating - self.low) / self.step) if self.step else rating, 9)

    def refusal(self, rating: float) -> str:
        """Why the scale has no such rating; empty if it has."""
        if not self.low <= rating <= self.high:
            return f"{rating:g} is outside the scale of {self.low:g} to {self.high:g}"
        return f"{rating:g} is between the scale's steps of {self.step:g}" * (abs(self.nearest(rating) - rating) > 1e-6)

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low should be below high.")
        if self.refusal(self.high):
            raise ValueError("whole steps from low do not reach high. Change step, or make it 0 for any rating.")
        return self


class Analysis(Settings):
    exclude: list[str] = Field([], description="Observers whose ratings are kept, and not analysed")
    best: Literal["low", "high"] | None = Field(None, description="The scale's good end; as the ratings show if absent")
    level_edges: Range | None = Field(None, description="Between low, medium and high; thirds of the scale if absent")


class Exhibit(Settings):
    name: Name
    max_lux: float = Field(gt=0)
    copies: list[Name] = Field(["A", "B"], min_length=2, max_length=2)
    """As the prints are marked. The first starts in the test cabinet."""


class Study(Settings):
    format_version: Literal[1]
    name: Name
    observers: int = Field(34, ge=1, le=10_000, description="As planned. `labctl plan` starts from it.")
    lights: Lights | None = None
    """None for a study with no observers."""
    tolerance: Tolerance = Tolerance()
    session: Procedure = Procedure()
    scale: Scale = Scale()
    analysis: Analysis = Analysis()
    exhibits: list[Exhibit] = Field([], max_length=50)
    screening: dict[Name, list[Name]] = Field({}, max_length=20)
    """What may be noted of an observer: each field's choices, or none for any text."""

    def require_lights(self) -> Lights:
        if self.lights is None:
            raise InputError(
                "study.toml has no [lights], so it has no observer study. For your own targets, use "
                "`labctl design --targets FILE`, or `labctl sweep targets` to tune them by measurement."
            )
        return self.lights

    def screened(self, answers: dict[str, str]) -> dict[str, str]:
        """The answers that were given, with fields and choices spelt as the study has them."""
        fields, screened = {field.casefold(): field for field in self.screening}, {}
        for name, answer in answers.items():
            if (field := fields.get(name.strip().casefold())) is None:
                raise InputError(f"[screening] in study.toml: {name_unknown('field', name, self.screening)}")
            choices, answer = {choice.casefold(): choice for choice in self.screening[field]}, answer.strip()
            if answer and choices and answer.casefold() not in choices:
                raise InputError(f"{field} is {answer!r}. Use one of: {', '.join(choices.values())}.")
            screened[field] = choices.get(answer.casefold(), answer)
        return {field: answer for field, answer in screened.items() if answer}

    def table(self, protocol: str, model: type[SettingsT]) -> SettingsT:
        """The table of the file that the protocol's own settings model validated."""
        table = getattr(self, protocol)
        assert isinstance(table, model)
        return table

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if len({exhibit.name.casefold() for exhibit in self.exhibits}) < len(self.exhibits):
            raise ValueError("two exhibits have the same name. Give each its own.")
        if self.lights is None:
            return self
        if not self.exhibits:
            raise ValueError("[lights] needs something to show. Add an [[exhibits]] table.")
        self.session.check_fits(self.lights.count, len(self.exhibits))
        needed_lux = round(CEILING_MARGIN * self.lights.lux, 6)
        for exhibit in self.exhibits:
            if exhibit.max_lux < needed_lux:
                raise ValueError(
                    f"lights.lux = {self.lights.lux:g} needs a max_lux of at least {needed_lux:g}, and exhibit "
                    f"{exhibit.name!r} allows {exhibit.max_lux:g}. Lower lights.lux, or raise max_lux."
                )
        return self


@cache
def study_model() -> type[Study]:
    """Study, with a table for each installed protocol that has settings."""
    models = {name: plugins.find("protocols", name).settings for name in plugins.installed("protocols")}
    tables: dict[str, Any] = {
        name: (model, Field({}, validate_default=True)) for name, model in models.items() if model
    }
    return create_model("Study", __base__=Study, **tables)
