"""Study designs compared: what each costs in observers' time, and the error that its model is expected to have."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ..light.lamp import Lamp
from ..spectrum import Floats
from ..study.config import Study
from ..study.schedule import seeded, typical_schedule
from .learning import TRUTHS, Stock, curves
from .raters import Raters

STUDIES = 8 * len(TRUTHS)
_SPECTRA = (60, 120, 240)
_CONDITIONS_EACH = (20, 30, 40, 50, 60, 80, 100, 120, 160)
_FEWEST_RATERS = 6  # of a condition, so that its score has a standard error, and an odd observer shows
_MOST_OBSERVERS = 400


@dataclass(frozen=True)
class ObserverDesign:
    per_cct: int
    conditions: int
    conditions_each: int
    anchors: int
    exhibits_each: int
    preview_s: float
    observers: int
    session_s: float

    @property
    def hours(self) -> float:
        return self.observers * self.session_s / 3600

    def score_variance(self, raters: Raters, exhibits: int) -> float:
        rest = self.conditions - self.anchors
        share = (self.conditions_each - self.anchors) / rest if self.conditions_each < self.conditions else 1
        return raters.score_variance(self.observers, share, self.exhibits_each, exhibits)


class Judged(NamedTuple):
    design: ObserverDesign
    error: float
    """The RMSE on new lights, against the truth, on a scale of 0-10."""
    error_se: float
    ratio: float
    """To the present design's error."""
    ratio_se: float
    worst_ratio: float
    """On the kind of truth that suits it least."""

    @property
    def is_no_worse(self) -> bool:
        """On average beyond the simulation's own doubt, and on each kind of truth."""
        return max(self.ratio + 2 * self.ratio_se, self.worst_ratio) <= 1


def design_of(study: Study, per_cct: int | None = None, **session: float) -> ObserverDesign:
    """The study's own, or with these keys changed. It is timed by the schedule that would be run."""
    lights = study.require_lights()
    lights, plan = (
        lights.model_copy(update={"per_cct": per_cct or lights.per_cct}),
        study.session.model_copy(update=session),
    )
    session_s = sum(
        step.duration_s for step in typical_schedule(study.model_copy(update={"lights": lights, "session": plan}))
    )
    each = plan.conditions_each or lights.count, plan.anchors, plan.exhibits_each or len(study.exhibits)
    return ObserverDesign(lights.per_cct, lights.count, *each, plan.preview_s, study.observers, session_s)


def compare(
    study: Study,
    lamp: Lamp,
    raters: Raters,
    hours: float,
    keep_exhibits: bool,
    seed: int,
    progress: Callable[[int, int], object],
) -> list[Judged]:
    """The present design, and then each other that takes up to so many hours, with no longer a session."""
    lights, exhibits, rng = study.require_lights(), len(study.exhibits), seeded(seed, "plan")
    with threadpool_limits(1):  # threads only slow down matrices this small
        stock, others = Stock.of(lamp, lights, rng), Stock.of(lamp, lights, rng)
        designs = [now := design_of(study), *_alternatives(study, now, stock.most_per_cct, hours, keep_exhibits)]
        variances = np.array([each.score_variance(raters, exhibits) for each in designs]) + 1e-6
        sizes, size_of = np.unique([each.per_cct for each in designs], return_inverse=True)
        ranges = [(variances[size_of == at].min(), variances[size_of == at].max()) for at in range(len(sizes))]
        learnt = curves([*map(stock.chosen, sizes)], ranges, others, raters.spread, STUDIES, rng, progress)
    squares = [
        learnt[size].at(variance) + raters.panel_variance(design.observers)
        for design, size, variance in zip(designs, size_of, variances, strict=True)
    ]
    return [_judged(design, each, squares[0]) for design, each in zip(designs, squares, strict=True)]


def _judged(design: ObserverDesign, squares: Floats, present: Floats) -> Judged:
    """From each simulated study's squared error. The designs share their truths, so the ratio is the surer figure."""
    error, ratio, root_count = squares.mean() ** 0.5, (squares.mean() / present.mean()) ** 0.5, len(squares) ** 0.5
    ratio_se = ratio / 2 * np.std(squares / squares.mean() - present / present.mean(), ddof=1) / root_count
    theirs, presents = (each.reshape(-1, len(TRUTHS)).mean(axis=0) for each in (squares, present))
    error_se, worst_ratio = squares.std(ddof=1) / root_count / 2 / error, (theirs / presents).max() ** 0.5
    return Judged(design, *map(float, (error, error_se, ratio, ratio_se, worst_ratio)))


def _alternatives(
    study: Study, now: ObserverDesign, reach: int, hours: float, keep_exhibits: bool
) -> Iterator[ObserverDesign]:
    lights, exhibits = study.require_lights(), len(study.exhibits)
    # `design` passes over places at the edge of the lamp's reach, so only half of them are counted on.
    sizes = {lights.per_cct} | {max(min(each // len(lights.cct_k), 100, reach // 2), 1) for each in _SPECTRA}
    shown = [now.exhibits_each] if keep_exhibits else sorted({*range(1, min(exhibits, 4) + 1), now.exhibits_each})
    step = exhibits if exhibits <= 6 else 1  # whole Latin squares, unless they are large
    for per_cct, exhibits_each in itertools.product(sorted(sizes), shown):
        count = lights.model_copy(update={"per_cct": per_cct}).count
        for each in sorted({min(each, count) for each in (*_CONDITIONS_EACH, now.conditions_each)}):
            if (
                count < min(now.conditions, _SPECTRA[0])
                or each < study.session.repeats
                or 2 * now.anchors > each < count
            ):
                continue
            shape = design_of(study, per_cct, conditions_each=each, exhibits_each=exhibits_each)
            if shape.session_s > now.session_s:
                break
            for observers in range(step, _MOST_OBSERVERS + 1, step):
                design, theirs = replace(shape, observers=observers), observers * each / count
                if design.hours <= hours and theirs >= max(_FEWEST_RATERS, exhibits / exhibits_each) and design != now:
                    yield design
