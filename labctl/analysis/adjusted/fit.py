"""Mean settings, their scatter and the effect of the start. The observer is the unit."""

from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np
from scipy.special import stdtr, stdtrit

from ...light.axes import COLOUR_AXES, LUX
from ...spectrum import Floats
from ..ratings import means
from . import wording
from .results import AdjustmentFit, MeanSetting, MeanWithInterval, SettingEllipse, StartEffect
from .settings import PooledSettings

CHROMATICITY = ("u_prime", "v_prime")
_FEWEST_FREEDOMS_FOR_AN_ELLIPSE = 2


def fit_settings(pooled: PooledSettings) -> AdjustmentFit:
    """Analyse each condition on each axis."""
    settings = _mean_settings(pooled)
    exhibits = pooled.by("exhibit")
    ellipses = [ellipse for own in pooled.by("condition").values() for ellipse in _ellipses(own)]
    return AdjustmentFit(
        trials=len(pooled.trials["trial"]),
        is_matched=pooled.is_matched,
        findings=list(wording.findings(settings, pooled.is_matched)),
        settings=settings,
        ellipses=ellipses,
        by_exhibit={name: _mean_settings(own) for name, own in sorted(exhibits.items()) if len(exhibits) > 1},
        notes=list(wording.notes(settings, pooled)),
    )


def _mean_settings(pooled: PooledSettings) -> list[MeanSetting]:
    return [_mean_setting(rows) for own in pooled.by("condition").values() for rows in own.by("axis").values()]


def _mean_setting(rows: PooledSettings) -> MeanSetting:
    """Summarise one condition on one axis."""
    axis = rows.axes[0]
    is_lux = axis == LUX
    forth: Callable[[Floats], Floats] = np.log if is_lux else np.asarray
    back: Callable[[Floats], Floats] = np.exp if is_lux else np.asarray
    names, observer = np.unique(rows["observer"], return_inverse=True)
    values = forth(rows["value"])
    rounding_sd = rows.step_sizes[axis] / np.sqrt(12)
    least_error = rounding_sd / np.sqrt(len(values))
    setting = _estimate(_units(values, observer), least_error, back)
    relative = _estimate(_units(values - forth(rows["standard"]), observer), least_error, back)
    per_unit = setting.mean if is_lux else 1  # a small difference of logarithms is a share of the mean
    within_sd, between_sd = _standard_deviations(per_unit * values, observer)
    return MeanSetting(
        **dict(setting),
        condition=rows.conditions[0],
        axis=axis,
        observers=len(names),
        trials=len(values),
        intervals_from="observers" if len(names) > 1 else "trials",
        ratio=relative if is_lux else None,
        difference=None if is_lux else relative,
        within_sd=within_sd,
        between_sd=between_sd,
        start_effect=_start_effect(per_unit * values, observer, rows["from_above"], per_unit * rounding_sd),
        at_end=rows["at_end"].sum(),
        predicted=(~rows["is_measured"]).sum(),
        by_observer=dict(zip(names.tolist(), back(means(observer, values, len(names))).tolist(), strict=True)),
    )


def _units(values: Floats, observer: np.ndarray) -> Floats:
    """Give each observer's mean, or a lone observer's own settings."""
    return means(observer, values, observer.max() + 1) if observer.any() else values


def _standard_error(units: Floats, least_error: float) -> float:
    """Compute the mean's standard error. Among whole steps a few observers often agree by chance, so it has a floor."""
    return float(max(units.std(ddof=1) / np.sqrt(len(units)), least_error))


def _estimate(units: Floats, least_error: float, back: Callable[[Floats], Floats] = np.asarray) -> MeanWithInterval:
    """Compute the mean with Student's interval, and take them `back` to the axis's unit."""
    count = len(units)
    if count < 2:
        return MeanWithInterval(mean=back(units)[0])
    half_width = stdtrit(count - 1, 0.975) * _standard_error(units, least_error)
    low, mean, high = back(units.mean() + half_width * np.array([-1, 0, 1]))
    return MeanWithInterval(mean=mean, low=low, high=high)


def _standard_deviations(values: Floats, observer: np.ndarray) -> tuple[float | None, float | None]:
    """Split the scatter into its parts within and between observers, by a one-way random-effects ANOVA."""
    counts = np.bincount(observer)
    if len(values) == len(counts):  # with no repeats, the two cannot be told apart
        return None, None
    own_means = means(observer, values, len(counts))
    within = np.square(values - own_means[observer]).sum() / (len(values) - len(counts))
    if len(counts) < 2:
        return np.sqrt(within), None
    between = counts @ np.square(own_means - values.mean()) / (len(counts) - 1)
    usual_count = (len(values) - counts @ counts / len(values)) / (len(counts) - 1)
    return np.sqrt(within), np.sqrt(max(between - within, 0) / usual_count)


def _start_effect(
    values: Floats, observer: np.ndarray, from_above: np.ndarray, rounding_sd: float
) -> StartEffect | None:
    """Compare the two starting sides within each observer who had both."""
    differences = []
    for each in np.unique(observer):
        above, below = (values[(observer == each) & side] for side in (from_above, ~from_above))
        if above.size and below.size:
            differences.append(above.mean() - below.mean())
    if not differences:
        return None
    units = np.array(differences)
    least_error = 2 * rounding_sd / np.sqrt(len(values))  # of a difference between two halves
    p = None
    if len(units) > 1:
        p = 2 * stdtr(len(units) - 1, -abs(units.mean()) / _standard_error(units, least_error))
    return StartEffect(**dict(_estimate(units, least_error)), p=p)


def plane_of(rows: PooledSettings) -> tuple[tuple[str, str], Floats]:
    """Name the plane of a study with two axes, and give each trial's point in it."""
    first, second = rows.axes
    if {first, second} <= set(COLOUR_AXES):
        return CHROMATICITY, np.column_stack([rows.trials[name] for name in CHROMATICITY])
    return (first, second), rows["value"].reshape(-1, 2)


def _ellipses(rows: PooledSettings) -> Iterator[SettingEllipse]:
    """Describe the scatter of one condition's settings, if it has two axes and enough trials."""
    if len(rows.axes) != 2:
        return
    axes, points = plane_of(rows)
    names, observer = np.unique(rows.trials["observer"], return_inverse=True)
    own_means = np.column_stack([means(observer, column, len(names)) for column in points.T])
    scatters: dict[Literal["all", "within"], tuple[Floats, int]] = {
        "all": (points - points.mean(axis=0), len(points) - 1),
        "within": (points - own_means[observer], len(points) - len(names)),
    }
    for kind, (deviations, freedom) in scatters.items():
        if freedom < _FEWEST_FREEDOMS_FOR_AN_ELLIPSE:
            continue
        covariance = deviations.T @ deviations / freedom
        variances, directions = np.linalg.eigh(covariance)
        semi_minor, semi_major = np.sqrt(np.maximum(variances, 0))
        yield SettingEllipse(
            condition=rows.conditions[0],
            of=kind,
            axes=axes,
            centre=tuple(own_means.mean(axis=0)),
            covariance=covariance.tolist(),
            semi_major=semi_major,
            semi_minor=semi_minor,
            angle_deg=np.degrees(np.arctan2(directions[1, 1], directions[0, 1])) % 180,
        )
