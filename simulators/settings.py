"""The [simulator] table of rig.toml. Figures are fractions, and spreads are standard deviations."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from labctl.files import read_bytes
from labctl.formats.sheets import LIMIT_MB
from labctl.settings import Settings

Share = Annotated[float, Field(ge=0, le=0.5)]
Spread = Annotated[float, Field(ge=0, le=10)]

FaultKind = Literal["silence", "late", "torn", "corrupt", "noise", "saturation", "too_dark", "unplug"]


class RaterSettings(Settings):
    """How simulated observers differ and scatter, on a scale of 0-10 whatever the study's."""

    offset: Spread = 0.7
    gain: Spread = 0.2
    observer_by_condition: Spread = 0.5
    exhibit_by_condition: Spread = 0.28
    unexplained: Spread = 0.15
    trial: Spread = 1.1


class LampTableSettings(Settings):
    """A lamp table, known by its content, so that the rig is the same one after the study folder moves."""

    path: Path = Field(exclude=True)
    sha256: str


class Fault(Settings):
    """A fault that befalls one numbered request, or a share of all."""

    instrument: str
    kind: FaultKind
    at: int = Field(0, ge=0, description="The request, from 1, that it befalls")
    share: float = Field(0, ge=0, le=1, description="Of all requests")
    duration_s: float = Field(3, gt=0, le=86400, description="Of a late reply, or of being unplugged")

    @model_validator(mode="after")
    def _check_timing(self) -> Self:
        if not (self.at or self.share):
            raise ValueError("a fault needs `at` or `share`, to say when it happens. Add one.")
        return self


class BenchSettings(Settings):
    seed: int = Field(1, ge=0)
    lamp_table: LampTableSettings | None = None
    lamp_scale: float = Field(1, gt=0)
    unit_spread: Share = 0.05
    drift: Share = 0.015
    warm_up_loss: Share = 0.03
    warm_up_time_constant_s: float = Field(300, gt=0)
    non_additivity: Share = 0.01
    room_lux: float = Field(1, ge=0)
    leakage: Share = 0.005
    meter_gain_noise: Share = 0.001
    meter_noise_of_peak: Share = 0.001
    meter_glitches: Share = 0
    corner_loss: Share = 0.1
    raters: RaterSettings = RaterSettings()
    photo_research_model: Literal["PR-655", "PR-670"] = "PR-655"
    specbos_model: Literal["1201", "1211"] = "1211"
    faults: list[Fault] = Field([], max_length=1000)

    @field_validator("lamp_table", mode="before")
    @classmethod
    def _from_path(cls, name: Any, info: ValidationInfo) -> LampTableSettings:
        if not isinstance(name, str) or info.context is None:
            raise ValueError("should be the path of a calibration table, in quotes.")
        path = info.context / name
        content = read_bytes(path, LIMIT_MB)
        return LampTableSettings(path=path, sha256=hashlib.sha256(content).hexdigest())
