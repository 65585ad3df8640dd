"""What a repeated-measures analysis gives. A figure is None where the ratings cannot give it."""

from pydantic import BaseModel

Level = int | float | str
SIGNIFICANCE = 0.05


class FactorEffect(BaseModel):
    """The test of one factor, or of an interaction such as `cct_k:lux`."""

    factor: str
    f: float | None = None
    df_effect: int
    df_error: float | None = None
    """With `df_effect`, before the correction. With missing ratings it is Satterthwaite's, and not a whole number."""
    epsilon: float | None = None
    """Greenhouse and Geisser's, by which both degrees of freedom are multiplied for `p`."""
    p: float | None = None
    p_uncorrected: float | None = None
    eta_squared: float | None = None
    """Partial."""


class LevelMean(BaseModel):
    """The marginal mean of one level of a factor, with its 95% interval."""

    factor: str
    level: Level
    mean: float
    low: float | None
    high: float | None


class PostHocComparison(BaseModel):
    """The difference between two levels of a factor: `first` less `second`."""

    factor: str
    first: Level
    second: Level
    difference: float
    low: float | None
    high: float | None
    """With `low`, the 95% interval of this difference alone."""
    t: float | None
    df: float | None
    p: float | None
    """With Holm's correction for all pairs of this factor's levels."""
    p_uncorrected: float | None


class FactorialResult(BaseModel):
    """The effects of the factors on one scale's ratings."""

    effects: list[FactorEffect] = []
    by_level: list[LevelMean] = []
    post_hoc: list[PostHocComparison] = []
    """For each factor in turn, and last for `condition`."""
    notes: list[str] = []
