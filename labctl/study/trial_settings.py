"""[trial] and [procedure] in study.toml: how conditions are shown, and what chooses them."""

import statistics
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from .. import plugins
from ..files import read_bytes
from ..instruments import CABINETS, CabinetName
from ..light.targets import StoredTarget, Target
from ..settings import LIMIT_MB, Name, Settings, name_unknown, validated
from ..trials.trial import EACH_OTHER, PLANCKIAN, STANDARD
from .adjustment_range import AdjustmentRange
from .conditions import Condition, Lights, Range

MOST_TRIALS = 5000
Show = Literal["single", "side_by_side", "sequential"]
_ADAPTATIONS = ("D65", "dark", "condition")


class TrialSettings(Settings):
    """[trial] in study.toml. A study fills in the keys that the file leaves out."""

    show: Show = "single"
    against: str = Field("", max_length=100)
    """Empty for a condition that is shown alone."""
    adapt_to: Literal["D65", "dark", "condition"] | StoredTarget = "D65"

    @field_validator("adapt_to", mode="before")
    @classmethod
    def _read_target(cls, given: Any, info: ValidationInfo) -> Any:
        from ..formats.target_table import named_target

        if isinstance(given, dict):
            return named_target(given, "study.toml: trial.adapt_to", info.context or Path())[1]
        if given not in _ADAPTATIONS and not isinstance(given, Target):
            raise ValueError('should be "D65", "dark", "condition", or a target like { cct_k = 4000, lux = 200 }.')
        return given

    @model_validator(mode="after")
    def _has_two_lights_to_compare(self) -> Self:
        if self.show == "single" and self.against:
            raise ValueError(
                f'against = "{self.against}" needs two lights, and show is "single". '
                'Set show to "side_by_side" or "sequential", or remove against.'
            )
        if self.show != "single" and not self.against:
            raise ValueError(f'against is empty. Give "{EACH_OTHER}", "planckian", or the name of a condition.')
        return self


class ProcedureSettings(Settings):
    """[procedure] in study.toml."""

    kind: Name = "fixed"
    """An installed procedure, or a Python file of the lab's own."""
    trials: int | None = Field(None, ge=1, le=MOST_TRIALS, description="Scored trials for each observer")
    vary: dict[str, Range] = Field({}, max_length=4, description="By axis, differences from each condition; or ratios")
    steps: int | None = Field(None, ge=2, le=101, description="Along each axis")
    options: dict[str, Any] = Field({}, description="The procedure's own settings")
    source: str = Field("", repr=False)
    """The text of that file, so that each run records it."""

    @property
    def has_ladders(self) -> bool:
        """Whether `vary` asks for steps that are tuned beforehand. In an adjustment, the observer moves the light."""
        return bool(self.vary) and self.kind != "adjust"

    @model_validator(mode="before")
    @classmethod
    def _read_own_file(cls, table: Any, info: ValidationInfo) -> Any:
        """Read a lab's own procedure, without running it. Any other kind must be installed."""
        if not isinstance(table, dict) or not isinstance(table.get("kind"), str):
            return table
        kind = table["kind"]
        if kind.casefold().endswith(".py"):
            content = read_bytes((info.context or Path()) / kind, LIMIT_MB)
            return table | {"source": content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")}
        if kind not in plugins.installed("procedures"):
            problem = name_unknown("kind", kind, plugins.installed("procedures"))
            raise ValueError(f"{problem} A procedure of your own is a file, like my_procedure.py.")
        return _with_own_options(table, plugins.find("procedures", kind).settings)


def _with_own_options(table: dict[str, Any], model: type[Settings] | None) -> dict[str, Any]:
    """Check the keys that are an installed procedure's own, and gather them with their defaults as its options."""
    if "options" in table or "source" in table:
        raise ValueError("options is for a procedure that is a file of your own. Give each key in [procedure] itself.")
    if model is None:
        return table
    own = {key: value for key, value in table.items() if key not in ProcedureSettings.model_fields}
    options = validated(model, own, "study.toml: [procedure]").model_dump()
    return {key: value for key, value in table.items() if key not in own} | {"options": options}


class LightPlan(Settings):
    """All that decides which lights a study needs. A design keeps it, and is out of date once it changes."""

    lights: Lights | None = None
    conditions: list[Condition] = []
    show: Show = "single"
    against: str = ""
    adaptation: StoredTarget | None = None
    """None for D65."""
    adjustment: AdjustmentRange | None = None
    samples_lux: float | None = None
    """In a study of samples, which are seen under the adaptation light alone."""
    vary: dict[str, Range] = {}
    steps: int = 0
    """Those of each condition's ladders. Without any, these two are empty."""

    @property
    def common_standard(self) -> str:
        """The one condition that all the others are against. Empty if there is none."""
        if self.vary or self.against in (EACH_OTHER, PLANCKIAN):
            return ""
        if self.adjustment and self.against == STANDARD and STANDARD not in [each.name for each in self.conditions]:
            return ""
        return self.against

    @property
    def cabinets(self) -> tuple[CabinetName, ...]:
        return CABINETS if self.show == "side_by_side" else ("test",)

    @property
    def count(self) -> int:
        """The number of conditions."""
        return self.lights.count if self.lights else len(self.conditions)

    @property
    def illuminances_lux(self) -> list[float]:
        """Each condition's, or the one that all have."""
        if self.samples_lux:
            return [self.samples_lux]
        if self.lights:
            return [self.lights.lux]
        return [condition.target.lux for condition in self.conditions]

    @property
    def highest_lux_ratio(self) -> float:
        """How much brighter than its condition a light may be."""
        if self.adjustment:
            return self.adjustment.highest_lux_ratio
        return max([1, *self.vary.get("lux", [])])

    @property
    def d65_lux(self) -> float:
        return statistics.median_low(self.illuminances_lux)

    def change_since(self, earlier: "LightPlan") -> tuple[str, str]:
        """Name a table of study.toml that differs from an earlier plan's, and what differs in it."""
        if self.samples_lux != earlier.samples_lux:
            return "[stimuli]", "lux"
        if self.lights and earlier.lights and self.lights != earlier.lights:
            return "[lights]", ", ".join(key for key, value in self.lights if getattr(earlier.lights, key) != value)
        if (self.lights, self.conditions) != (earlier.lights, earlier.conditions):
            differing = [each.name for each in self.conditions if each not in earlier.conditions]
            differing += [each.name for each in earlier.conditions if each not in self.conditions]
            return "[conditions]", differing[0] if differing else "their order"
        if (self.adjustment, self.vary, self.steps) != (earlier.adjustment, earlier.vary, earlier.steps):
            return "[procedure]", "vary or steps"
        keys = {"show": "show", "against": "against", "adaptation": "adapt_to"}
        return "[trial]", ", ".join(key for name, key in keys.items() if getattr(self, name) != getattr(earlier, name))
