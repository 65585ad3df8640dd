"""What the fit of an adjustment gives. Every value is in its axis's own unit."""

from typing import Literal

from pydantic import BaseModel


class MeanWithInterval(BaseModel):
    """A mean over observers, with its 95% interval if there is enough to give one."""

    mean: float
    low: float | None = None
    high: float | None = None


class StartEffect(MeanWithInterval):
    """How much higher a setting is when it starts from above than from below."""

    p: float | None = None


class MeanSetting(MeanWithInterval):
    """Where observers set one condition on one axis. Illuminances are averaged as their logarithms."""

    condition: str
    axis: str
    observers: int
    trials: int
    intervals_from: Literal["observers", "trials"]
    """From the trials of a lone observer, whom alone the intervals then describe."""
    ratio: MeanWithInterval | None
    """For lux: to the fixed light or, if there is none, to the condition."""
    difference: MeanWithInterval | None
    """The same for any other axis."""
    within_sd: float | None
    """Of one observer's repeated settings."""
    between_sd: float | None
    """Of the observers' own true means, which leaves out the noise of their settings."""
    start_effect: StartEffect | None
    at_end: int
    """The settings at an end of the range."""
    predicted: int
    """The settings that no meter has read yet."""
    by_observer: dict[str, float]


class SettingEllipse(BaseModel):
    """The scatter of one condition's settings on two axes, as the ellipse of one standard deviation."""

    condition: str
    of: Literal["all", "within"]
    """All settings about their mean, or each about its own observer's, as MacAdam's ellipses are."""
    axes: tuple[str, str]
    """u_prime and v_prime for any two axes of colour."""
    centre: tuple[float, float]
    covariance: list[list[float]]
    semi_major: float
    semi_minor: float
    angle_deg: float
    """Of the major axis, from the first axis towards the second: 0 to 180."""


class AdjustmentFit(BaseModel):
    """The analysis of an adjustment."""

    trials: int
    is_matched: bool
    """Whether each light was set beside a fixed one."""
    findings: list[str]
    settings: list[MeanSetting]
    ellipses: list[SettingEllipse]
    by_exhibit: dict[str, list[MeanSetting]]
    """Empty unless there are several."""
    notes: list[str]
