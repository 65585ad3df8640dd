"""The precision of mean ratings and mean settings: observers differ, and each scatters about their own mean."""

import numpy as np

from ...light.axes import LUX
from ...spectrum import Floats, Ints
from ...study.adjustment_range import AdjustmentRange
from ...trials.questions import ONE_SCALE, Scale
from ..adjusted.settings import PooledSettings
from ..raters import SPAN, Raters
from ..ratings import Ratings, means
from .outlook import Outlook, Sampling, noise_and_assumed

_FEWEST_DEGREES = 4  # of freedom
_USUAL_SHARE_OF_RANGE = 0.05
_SD_SHARE_OF_RANGE = 0.1


def ratings_outlook(name: str, scale: Scale, ratings: Ratings | None, conditions: int, trials: int) -> Outlook:
    """Plan one scale, for an observer who has so many trials on so many conditions."""
    span = scale.high - scale.low
    raters = Raters()
    between = np.linalg.norm([raters.offset, raters.gain * raters.spread, raters.observer_by_condition])
    usual = {
        "between_sd": between * span / SPAN,
        "within_sd": np.hypot(raters.trial * span / SPAN, scale.step / 12**0.5),
    }
    measured = _standard_deviations(ratings.rating, ratings.condition, ratings.observer, usual) if ratings else {}
    noise, assumed = noise_and_assumed(usual, measured)
    samplings = _samplings("fixed", noise, conditions, {trials, conditions, 2 * conditions, 4 * conditions})
    measure = "mean rating" if name == ONE_SCALE else f"mean rating on {name}"
    return Outlook(measure, "", _USUAL_SHARE_OF_RANGE * span, noise, assumed, samplings)


def settings_outlook(span: AdjustmentRange, settings: PooledSettings | None, conditions: int, trials: int) -> Outlook:
    """Plan an adjustment's first axis. Illuminances are taken as their logarithms."""
    axis = span.axes[0]
    extent = float(np.ptp(np.log(span.ends[0]) if axis == LUX else span.ends[0]))
    usual = dict.fromkeys(("between_sd", "within_sd"), _SD_SHARE_OF_RANGE * extent)
    measured = {}
    if settings:
        rows = settings.by("axis")[axis]
        condition, observer = (np.unique(rows[name], return_inverse=True)[1] for name in ("condition", "observer"))
        values = np.log(rows["value"]) if axis == LUX else rows["value"]
        measured = _standard_deviations(values, condition, observer, usual)
        if "within_sd" in measured:  # among whole steps, a few repeats often agree by chance
            measured["within_sd"] = max(measured["within_sd"], settings.step_sizes[axis] / 12**0.5)
    noise, assumed = noise_and_assumed(usual, measured)
    samplings = _samplings("adjust", noise, conditions, {trials, 2 * conditions, 4 * conditions, 8 * conditions})
    unit, per_unit = ("%", 100) if axis == LUX else ("", 1)
    precision = float(f"{_USUAL_SHARE_OF_RANGE * extent * per_unit:.1g}")
    return Outlook(f"mean setting of {axis}", unit, precision, noise, assumed, samplings)


def _samplings(procedure: str, noise: dict[str, float], conditions: int, lengths: set[int]) -> list[Sampling]:
    samplings = []
    for trials in sorted(lengths):
        repeats = trials / conditions
        # With under one trial a condition, only that share of the observers see it.
        variance = noise["between_sd"] ** 2 / min(repeats, 1) + noise["within_sd"] ** 2 / repeats
        samplings.append(Sampling(procedure, trials, variance))
    return samplings


def _standard_deviations(values: Floats, condition: Ints, observer: Ints, usual: dict[str, float]) -> dict[str, float]:
    """Estimate the SDs within and between observers, pooled over the conditions, as far as the answers allow."""
    cells, cell, counts = np.unique([condition, observer], axis=1, return_inverse=True, return_counts=True)
    cell_means = means(cell, values, len(counts))
    of_cell = cells[0]
    measured = {}
    within_freedom = len(values) - len(counts)
    if within_freedom >= _FEWEST_DEGREES:
        measured["within_sd"] = np.sqrt(np.square(values - cell_means[cell]).sum() / within_freedom)
    between_freedom = len(counts) - len(set(of_cell))
    if between_freedom < _FEWEST_DEGREES:
        return measured
    of_means = np.square(cell_means - means(of_cell, cell_means, of_cell.max() + 1)[of_cell]).sum() / between_freedom
    noise_share = np.mean(1 / counts)
    if not measured:  # with no repeats, the two parts are taken to be in their usual proportion
        scale = np.sqrt(of_means / (usual["between_sd"] ** 2 + noise_share * usual["within_sd"] ** 2))
        return {name: float(scale * sd) for name, sd in usual.items()}
    return measured | {"between_sd": np.sqrt(max(of_means - noise_share * measured["within_sd"] ** 2, 0))}
