"""The protocols' own tables in study.toml, and the options of their jobs."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from labctl.instruments import CabinetName
from labctl.light.targets import Aim, Cct, Duv, Lux, Rf, Rg
from labctl.settings import Name, Settings

SweepKind = Literal["ramps", "drives", "targets", "list", "random", "time"]
Drive = Annotated[int, Field(ge=0)]
GridSide = Annotated[int, Field(ge=1, le=15)]


class CalibrateSettings(Settings):
    """The [calibrate] table."""

    levels: int = Field(10, ge=5, le=30, description="Drives measured for each channel")


class CalibrateOptions(Settings):
    file: str | None = None
    unit: str | None = None
    cabinet: CabinetName | None = None
    grid: tuple[GridSide, GridSide] | None = Field(None, strict=False, description="Columns and rows, for uniformity")


class TuneSettings(Settings):
    """The [tune] table."""

    attempts: int = Field(8, ge=1, le=50, description="Sets of drives tried before a light fails")
    most_confirmations: int = Field(50, ge=3, le=200, description="Readings averaged for one confirmation")


class StaircaseSettings(Settings):
    """A staircase's own keys in [procedure]."""

    down: int = Field(3, ge=1, le=10, description="Right answers in a row before the change gets smaller")
    up: int = Field(1, ge=1, le=10, description="Wrong answers in a row before it gets larger")
    step_down: int = Field(1, ge=1, le=20, description="In steps of the ladder")
    step_up: int = Field(1, ge=1, le=20, description="In steps of the ladder")
    coarse_reversals: int = Field(2, ge=0, le=5, description="Steps start larger, and halve at each of these")

    @model_validator(mode="after")
    def _settles_above_chance(self) -> Self:
        # A track must climb for an observer who guesses. This is the chance that such a run ends in a step down.
        down_first = (2**self.up - 1) / (2**self.up + 2**self.down - 2)
        if down_first * self.step_down >= (1 - down_first) * self.step_up:
            raise ValueError(
                "this staircase settles at 50% correct or less, which guessing gives. Raise down or step_up."
            )
        return self


class QuestSettings(Settings):
    """QUEST+'s own keys in [procedure]: the psychometric functions that it considers."""

    slopes: list[Annotated[float, Field(ge=0.2, le=20)]] = Field(
        [1.5, 2.2, 3.3], min_length=1, max_length=30, description="As Weibull's beta"
    )
    lapses: list[Annotated[float, Field(ge=0, le=0.2)]] = Field([0.01, 0.03], min_length=1, max_length=5)


class Ramps(Settings):
    """The [sweep.ramps] table: each channel alone, in even steps."""

    channels: list[Annotated[int, Field(ge=1)]] = Field([], description="Empty for all")
    levels: int = Field(8, ge=1, le=65535)


class Axis(Settings):
    """The drives that one channel takes in a grid."""

    channel: int = Field(ge=1)
    drives: list[Drive] = Field(min_length=1)


class DriveGrid(Settings):
    """The [sweep.drives] table: every combination of the axes' drives."""

    axes: list[Axis] = Field([], max_length=64)
    others: Drive = 0

    @model_validator(mode="after")
    def _check_channels_differ(self) -> Self:
        if len({axis.channel for axis in self.axes}) < len(self.axes):
            raise ValueError("axes lists a channel twice. Give each once.")
        return self


class TargetGrid(Settings):
    """The [sweep.targets] table: every combination of these values. An empty list leaves its quantity free."""

    cct_k: list[Cct] = Field([2700, 4000, 6500], min_length=1)
    duv: list[Duv] = Field([0], min_length=1)
    lux: list[Lux] = Field([50], min_length=1)
    rf: list[Rf] = Field([])
    rg: list[Rg] = Field([])


class Listed(Settings):
    """The [sweep.list] table: points from a file."""

    file: str = ""


class Random(Settings):
    """The [sweep.random] table: mixtures of uniformly drawn drives."""

    count: int = Field(100, ge=1)
    highest_percent: float = Field(50, gt=0, le=100, description="Of full drive")
    seed: int = Field(1, ge=0)


class OverTime(Settings):
    """The [sweep.time] table: one light, read at intervals."""

    drives: list[Drive] = Field([], description="Empty for a quarter of full drive on every channel")
    duration_s: float = Field(3600, ge=0, le=1e8)
    interval_s: float = Field(30, ge=0.001)


class SweepSettings(Settings):
    """The [sweep] table."""

    kind: SweepKind = "ramps"
    cabinet: CabinetName = "test"
    settle_s: float = Field(0, ge=0, le=3600, description="Beyond the lamp's own")
    repeats: int = Field(1, ge=1, le=1000)
    tune: bool = True
    aim: Aim = "smoothness"
    ramps: Ramps = Ramps()
    drives: DriveGrid = DriveGrid()
    targets: TargetGrid = TargetGrid()
    list: Listed = Listed()
    random: Random = Random()
    time: OverTime = OverTime()


class SweepOptions(Settings):
    kind: SweepKind | None = None
    file: str | None = None
    points: list[Any] | None = Field(None, min_length=1, description="Lists of drives, or targets")
    resume: bool = False


class ManualOptions(Settings):
    by_hand: bool = Field(True, description="False for a script, whose waits a simulated rig skips")


class SamplesOptions(Settings):
    names: list[Name] = Field([], max_length=10_000)
    series: list[Name] = Field([], max_length=100, description="Each like cyan-01..70")
    file: str | None = None
    spots: int = Field(1, ge=1, le=20, description="Averaged for each sample")
    calibrate: bool = False
    cabinet: CabinetName | None = Field(None, description="To measure with the meter, under this cabinet's lamp")
    exhibit: Name | None = Field(None, description="Whose ceiling holds in the cabinet, and whose dose is counted")
    max_lux: float | None = Field(None, gt=0, le=100_000, description="The ceiling, for what is no exhibit")
    geometry: Name | None = None
    by_hand: bool = Field(False, description="On a simulated rig, a person answers the prompts")
    resume: bool = False


class SessionOptions(Settings):
    resume: bool = False
    new_visit: bool = False
    pilot: bool = False
    screening: dict[str, Annotated[str, Field(max_length=200)]] = Field({})
