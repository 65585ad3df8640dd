"""[session] in study.toml: what an observer goes through."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..settings import Settings

Seconds = Annotated[float, Field(ge=0, le=7200)]
PositiveSeconds = Annotated[float, Field(gt=0, le=600)]
TrialPhase = Literal["rest", "adapt", "view", "rate"]
ADAPT_AGAIN_S = 5
"""The adaptation to a light that is shown alone, if its white has been in view for `adapt_s` already."""


class SessionSettings(Settings):
    """The design and the timing of one observer's session."""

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
    top_up_s: Seconds = Field(0, description="Under the adaptation light, before each trial")
    rest_s: PositiveSeconds = 5
    switch_after_s: Seconds = 1
    adapt_s: PositiveSeconds = 5
    view_s: PositiveSeconds = 15
    rate_s: PositiveSeconds = 5
    self_paced: bool = Field(False, description="A rating window lasts until it is answered; rate_s is an estimate")
    scale_order: Literal["random", "listed"] = Field("random", description="A random one is drawn for each observer")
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

    def duration_s(self, phase: TrialPhase) -> float:
        return float(getattr(self, f"{phase}_s"))

    def check_fits(self, conditions: int, exhibits: int, in_pairs: bool = False) -> None:
        """Raise ValueError if these settings cannot be met with so many conditions and exhibits."""
        each = self.conditions_each or conditions
        if each > conditions:
            raise ValueError(f"session.conditions_each is more than the {conditions} conditions. Lower it.")
        if (self.exhibits_each or 0) > exhibits:
            raise ValueError(f"session.exhibits_each is more than the {exhibits} exhibits. Lower it.")
        if in_pairs and each < 2:
            raise ValueError("a comparison needs two conditions, and there is one. Add another.")
        count, noun = (math.comb(each, 2), "pairs") if in_pairs else (each, "conditions")
        if self.repeats > count:
            raise ValueError(f"session.repeats is more than the {count} {noun} that an observer rates. Lower it.")
        if each < conditions and self.anchors >= each:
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
