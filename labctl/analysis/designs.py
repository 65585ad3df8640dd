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
from ..study.schedule import typical_schedule
from ..trials.seeds import seeded
from .learning import TRUTHS, StandInLights, learning_curves
from .raters import Raters

STUDIES = 8 * len(TRUTHS)
"""How many are simulated for each design."""
_CONDITIONS_TRIED = (60, 120, 240)
_CONDITIONS_EACH_TRIED = (20, 30, 40, 50, 60, 80, 100, 120, 160)
_MOST_PER_CCT = 100
_MOST_EXHIBITS_EACH = 4
_LARGEST_LATIN_SQUARE = 6
_FEWEST_RATERS = 6  # of a condition, so that its score has a standard error, and an odd observer shows
_MOST_OBSERVERS = 400
_LEAST_VARIANCE = 1e-6  # of a score, so that it has a logarithm


@dataclass(frozen=True)
class ObserverDesign:
    """How many lights a study has, how many observers, and how much each of them rates."""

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
        """Compute the variance of the score of a condition that is not an anchor."""
        share = 1.0
        if self.conditions_each < self.conditions:
            share = (self.conditions_each - self.anchors) / (self.conditions - self.anchors)
        return raters.score_variance(self.observers, share, self.exhibits_each, exhibits)


class JudgedDesign(NamedTuple):
    """A design, and the error that its model had in simulated studies."""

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
        """Whether it matches the present design on each kind of truth, and on average by two standard errors."""
        return max(self.ratio + 2 * self.ratio_se, self.worst_ratio) <= 1


def design_of(study: Study, per_cct: int | None = None, **session_keys: float) -> ObserverDesign:
    """Describe a study's design, with any of these keys changed. It is timed by the schedule that would be run."""
    lights = study.require_lights()
    lights = lights.model_copy(update={"per_cct": per_cct or lights.per_cct})
    session = study.session.model_copy(update=session_keys)
    changed_study = study.model_copy(update={"lights": lights, "session": session})
    return ObserverDesign(
        per_cct=lights.per_cct,
        conditions=lights.count,
        conditions_each=session.conditions_each or lights.count,
        anchors=session.anchors,
        exhibits_each=session.exhibits_each or len(study.exhibits),
        preview_s=session.preview_s,
        observers=study.observers,
        session_s=sum(step.duration_s for step in typical_schedule(changed_study)),
    )


def compare(
    study: Study,
    lamp: Lamp,
    raters: Raters,
    hours: float,
    keep_exhibits: bool,
    seed: int,
    progress: Callable[[int, int], object],
) -> list[JudgedDesign]:
    """Judge the present design, and then each other that takes up to so many hours, with no longer a session.

    Designs with the same number of lights differ only in their scores' noise, so they share one learning curve.
    """
    lights = study.require_lights()
    rng = seeded(seed, "plan")
    with threadpool_limits(1):  # threads only slow down matrices this small
        rated_lights = StandInLights.of(lamp, lights, rng)
        new_lights = StandInLights.of(lamp, lights, rng)
        present = design_of(study)
        designs = [present, *_alternatives(study, present, rated_lights.most_per_cct, hours, keep_exhibits)]
        variances = np.array([each.score_variance(raters, len(study.exhibits)) for each in designs]) + _LEAST_VARIANCE
        sizes, curve_of = np.unique([each.per_cct for each in designs], return_inverse=True)
        light_sets = [rated_lights.chosen(per_cct) for per_cct in sizes]
        variances_by_curve = [variances[curve_of == curve] for curve in range(len(sizes))]
        variance_ranges = [(each.min(), each.max()) for each in variances_by_curve]
        curves = learning_curves(light_sets, variance_ranges, new_lights, raters.spread, STUDIES, rng, progress)
    squared_errors = [
        curves[curve].at(variance) + raters.panel_variance(design.observers)
        for design, curve, variance in zip(designs, curve_of, variances, strict=True)
    ]
    return [_judge(design, each, squared_errors[0]) for design, each in zip(designs, squared_errors, strict=True)]


def _judge(design: ObserverDesign, squares: Floats, present_squares: Floats) -> JudgedDesign:
    """Compare each simulated study's squared error with the present design's.

    The standard errors are to first order: a square root has half the relative error of the mean under it.
    The designs share their truths, so the ratio is the surer figure.
    """
    root_count = len(squares) ** 0.5
    error = squares.mean() ** 0.5
    ratio = (squares.mean() / present_squares.mean()) ** 0.5
    relative_differences = squares / squares.mean() - present_squares / present_squares.mean()
    by_truth = squares.reshape(-1, len(TRUTHS)).mean(axis=0)
    present_by_truth = present_squares.reshape(-1, len(TRUTHS)).mean(axis=0)
    return JudgedDesign(
        design=design,
        error=float(error),
        error_se=float(squares.std(ddof=1) / root_count / 2 / error),
        ratio=float(ratio),
        ratio_se=float(ratio / 2 * np.std(relative_differences, ddof=1) / root_count),
        worst_ratio=float((by_truth / present_by_truth).max() ** 0.5),
    )


def _alternatives(
    study: Study, present: ObserverDesign, reachable_per_cct: int, hours: float, keep_exhibits: bool
) -> Iterator[ObserverDesign]:
    """List the other designs that fit into the hours, and that have every condition rated enough."""
    lights = study.require_lights()
    exhibits = len(study.exhibits)
    # `labctl design` passes over places at the edge of the lamp's reach, so only half of them are counted on.
    most_per_cct = min(_MOST_PER_CCT, reachable_per_cct // 2)
    per_cct_choices = {lights.per_cct}
    for conditions in _CONDITIONS_TRIED:
        per_cct_choices.add(max(min(conditions // len(lights.cct_k), most_per_cct), 1))
    exhibits_each_choices = {present.exhibits_each}
    if not keep_exhibits:
        exhibits_each_choices.update(range(1, min(exhibits, _MOST_EXHIBITS_EACH) + 1))
    for per_cct, exhibits_each in itertools.product(sorted(per_cct_choices), sorted(exhibits_each_choices)):
        for session in _sessions_no_longer(study, present, per_cct, exhibits_each):
            for design in _with_enough_observers(session, exhibits):
                if design.hours <= hours and design != present:
                    yield design


def _sessions_no_longer(
    study: Study, present: ObserverDesign, per_cct: int, exhibits_each: int
) -> Iterator[ObserverDesign]:
    """Try more and more conditions for each observer, until the session is longer than the present one."""
    conditions = study.require_lights().model_copy(update={"per_cct": per_cct}).count
    if conditions < min(present.conditions, _CONDITIONS_TRIED[0]):
        return
    choices = {min(each, conditions) for each in (*_CONDITIONS_EACH_TRIED, present.conditions_each)}
    for conditions_each in sorted(choices):
        is_mostly_anchors = conditions_each < conditions and conditions_each < 2 * present.anchors
        if is_mostly_anchors or conditions_each < study.session.repeats:
            continue
        design = design_of(study, per_cct, conditions_each=conditions_each, exhibits_each=exhibits_each)
        if design.session_s > present.session_s:
            return
        yield design


def _with_enough_observers(design: ObserverDesign, exhibits: int) -> Iterator[ObserverDesign]:
    """Give the design each number of observers that has every condition rated enough, and on every exhibit."""
    step = exhibits if exhibits <= _LARGEST_LATIN_SQUARE else 1  # whole Latin squares, unless they are large
    fewest_raters = max(_FEWEST_RATERS, exhibits / design.exhibits_each)
    for observers in range(step, _MOST_OBSERVERS + 1, step):
        if observers * design.conditions_each / design.conditions >= fewest_raters:
            yield replace(design, observers=observers)
